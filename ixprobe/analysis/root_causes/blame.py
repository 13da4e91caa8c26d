"""Traces a fault in a file or a name back to the fault of the install that causes it.

The install's fault is reported, and the original fault becomes its evidence.
"""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.causes import installs, records
from ixprobe.analysis.causes.flavours import Flavours, OtherFlavour, Wish
from ixprobe.analysis.causes.libraries import MissingLibrary, OldLibrary, ShadowedLibrary
from ixprobe.analysis.causes.requirements import Requirements, UnmetRequirement
from ixprobe.analysis.causes.symbols import SymbolFault
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.inventory import Inventory, Need
from ixprobe.analysis.root_causes.package_fixes import Remedies
from ixprobe.findings.problem import Fault, Severity, merged
from ixprobe.profiles import families
from ixprobe.report.model import Installed, Library
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_NAME_CAUSES = ("attribute", "module", "op", "arguments", "undefined-name", "stub")
_INSTALL_FAULTS = (
    installs.ShadowedPackage,
    installs.OrphanedMetadata,
    records.RecordFault,
    installs.TwoInstalls,
    OtherFlavour,
    UnmetRequirement,
)
# When one change fixes several faults, the fault with the earliest of these causes is the one that is shown.
_MOST_INFORMATIVE_FIRST = (
    "flavour",
    "requirement",
    "python-abi",
    "cxx11-abi",
    "shadowed-library",
    "signature",
    "absent",
)
_MOST_EVIDENCE = 3  # the number of notes that a cause takes over from its evidence


def _is_load_fault(fault: Fault) -> bool:
    """Tell whether the fault is an unresolved symbol, or a missing, outdated or shadowed library."""
    return isinstance(fault, SymbolFault | MissingLibrary | OldLibrary | ShadowedLibrary)


def _was_overwritten(fault: Fault, shared: records.SharedFiles) -> bool:
    """Tell whether the fault is a missing name that one of the overwritten files may have had."""
    return fault.cause == "attribute" and records.may_have_lost(shared, fault.name())


def _with_evidence(cause: Fault, evidence: Fault) -> Fault:
    """Return the cause with the severity, sites, symbols and notes of the fault that follows from it."""
    severity: Severity = evidence.severity
    # A scan does not start in the user's folder, so it may find a name that the copy in the logged run lacked.
    shadowing_explains_log = isinstance(evidence, FromLog) and isinstance(cause, installs.ShadowedPackage)
    if evidence.was_met or shadowing_explains_log:
        severity = "error"
    notes = evidence.notes[:_MOST_EVIDENCE]
    if not isinstance(evidence, FromLog):
        notes = (f"so: {evidence.summary()}", *notes)
    return replace(cause, severity=severity, sites=cause.sites + evidence.sites, wanted=evidence.wanted, notes=notes)


class Blame:
    """The search for root causes among one report's distributions."""

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._inventory = Inventory.of(report)
        self._flavours = Flavours(report)
        self._remedies = Remedies(report)
        self._torch = profiles.tensor_library().package

    def _users(self, fault: Fault) -> list[Installed]:
        """Return the distributions that own the fault's sites, each once."""
        owners = {}
        for site in fault.sites:
            owner = self._inventory.owner(site.path)
            if owner:
                owners[owner.path] = owner
        return list(owners.values())

    def _site_libraries(self, fault: Fault) -> list[Library]:
        """Return the libraries that are sites of the fault."""
        site_paths = {site.path for site in fault.sites}
        return [library for library in self._report.libraries if library.path in site_paths]

    def _provider(self, fault: Fault) -> Installed | None:
        """Return the distribution that lacks what the fault's sites want."""
        return self._inventory.owner(fault.provider() or "")

    @cached_property
    def unmet(self) -> list[UnmetRequirement]:
        """Return the unmet requirements of all installed distributions."""
        return list(Requirements(self._inventory).unmet())

    @cached_property
    def _shadowed(self) -> list[installs.ShadowedPackage]:
        return list(installs.shadowed(self._inventory))

    def _shadowing_causes(self, fault: Fault) -> Iterator[Fault]:
        """Yield each shadowed package that explains the fault: the winning copy lacks a name, or has a failing file."""
        provider = fault.provider() or ""
        involved_paths = [provider, *(site.path for site in fault.sites)]
        for shadowed in self._shadowed:
            shadow = shadowed.shadow
            winner = self._inventory.owner_of_path(shadow.winner)
            if winner and pip.is_vendors_build(winner.version):  # a vendor's build is meant to win
                continue
            lacks_the_name = paths.is_within(provider, shadow.module) and fault.cause in _NAME_CAUSES
            has_the_file = any(paths.is_under(path, shadow.winner) for path in involved_paths)
            is_stray = shadow.winning_distribution is None
            is_broken_provider = provider == shadow.module and shadowed.severity == "error"
            if lacks_the_name or (has_the_file and is_stray) or is_broken_provider:
                yield shadowed

    def _file_causes(self, fault: Fault) -> Iterator[Fault]:
        """Yield the faults of lost, damaged or overwritten files that explain the fault."""
        for cause in self._record_faults:
            if isinstance(cause, records.SharedFiles) and _was_overwritten(fault, cause):
                yield records.restoring_the_overwritten(self._inventory, cause)
            elif cause.may_cause(fault) or self._lacks_a_symbol_in(fault, cause.files):
                yield cause

    def _lacks_a_symbol_in(self, fault: Fault, files: Iterable[str]) -> bool:
        """Tell whether an unresolved symbol belongs to the family of one of these libraries, as ncclX does to NCCL."""
        wanted = [families.of_symbol(mangled=symbol.mangled, name=symbol.name) for symbol in fault.wanted]
        libraries = (families.of_library(os.path.basename(file)) for file in files if paths.is_shared_object_name(file))
        return bool(wanted) and any(family and family in wanted for family in libraries)

    @cached_property
    def _record_faults(self) -> list[records.RecordFault]:
        return list(records.faults(self._inventory))

    def _wanted_torch(self, fault: Fault, user: Installed) -> Wish | None:
        """Return the build of torch that `user` is for, if the fault could come from having another build."""
        if isinstance(fault, MissingLibrary):
            runtime = built_for.runtime_needed([fault.soname])
            is_absent_runtime = runtime is not None and not fault.elsewhere
            if not built_for.flavour_with(fault.soname) and not is_absent_runtime:
                return None
        elif fault.provider() != self._torch and fault.cause != "op":
            return None
        return self._flavours.wish_of(user)

    def _user_flavour_cause(self, fault: Fault, user: Installed) -> Fault | None:
        """Return the flavour mismatch between torch and `user`, if there is one that explains the fault."""
        wish = self._wanted_torch(fault, user)
        if wish is None:
            return None
        # A CPU-only build loads with any torch. It only lacks its GPU ops.
        if wish.flavour == "cpu" and fault.cause != "op":
            return None
        return self._flavours.of_wish(wish, user)

    def _flavour_causes(self, fault: Fault) -> Iterator[Fault]:
        """Yield the flavour mismatches that explain the fault: between torch and a package, or torch and the host."""
        host_mismatch = self._flavours.against_the_host()
        provider = self._provider(fault)
        users = [user for user in self._users(fault) if user.name != self._torch]
        if fault.cause == "op" and provider:
            users = [provider]
        if _is_load_fault(fault) or fault.cause == "op":
            for user in users:
                mismatch = self._user_flavour_cause(fault, user)
                if mismatch:
                    yield mismatch
        flavour = built_for.flavour_with(fault.name())
        if flavour and not users:
            mismatch = self._flavours.of_wish(Wish(flavour), user=None)
            if mismatch:
                yield mismatch
        if host_mismatch and host_mismatch.severity == "error":
            if provider and provider.name == self._torch:
                yield host_mismatch
            if self._is_code_for_torchs_vendor(fault):
                yield host_mismatch

    def _is_code_for_torchs_vendor(self, fault: Fault) -> bool:
        """Tell whether the fault is missing device code, in a library that is for the same vendor as torch.

        Such a library goes with that torch, whichever distribution installed it.
        """
        vendor = self._inventory.vendor_of_torch
        if fault.cause != "device-arch" or vendor is None:
            return False
        for library in self._site_libraries(fault):
            if any(code.vendor == vendor.vendor for code in library.device_code):
                return True
        return False

    def _ships_missing_library(self, fault: Fault, distribution: str) -> bool:
        """Tell whether the distribution is the vendor's wheel for the missing library, judging by their names.

        For example, nvidia-cublas-cu12 ships libcublasLt.so.12, and nvidia-cuda-runtime ships libcudart.
        """
        if not isinstance(fault, MissingLibrary):
            return False
        stem = paths.library_stem(fault.soname)
        for vendor in profiles.vendors():
            if any(fnmatch.fnmatchcase(distribution, glob) for glob in vendor.builds.distributions):
                component = vendor.builds.wheel_of.get(stem, stem.removeprefix("lib").lower())
                words = re.sub(r"-cu\d+$", "", distribution).split("-")[1:]  # without the vendor and the CUDA version
                return bool(words) and component.startswith(words[-1])
        return False

    def _linked_packages(self, fault: Fault) -> set[str]:
        """Return the distributions whose libraries the fault's files link to.

        A symbol that no library exports probably belongs to another release of one of them.
        """
        needed_names: set[str] = set()
        for library in self._site_libraries(fault):
            needed_names.update(library.needed)
        packages = set()
        for library in self._report.libraries:
            if not needed_names.isdisjoint(library.names):
                owner = self._inventory.owner_of_path(library.path)
                if owner:
                    packages.add(owner.name)
        return packages

    def _need_explains(self, fault: Fault, need: Need, users: set[str], provider: str, linked: set[str]) -> bool:
        """Tell whether an unmet requirement explains the fault.

        `users` own the fault's sites, `provider` lacks what they want, and `linked` are the packages that they link to.
        """
        if need.by in users and (need.name == provider or need.name in linked):
            return True
        if need.by == provider and need.name in users:
            return True
        # A binary can break on a version that any package pins, as torch pins the libraries below it.
        if _is_load_fault(fault) and need.name == provider and provider != self._torch:
            return True
        # A package may fail to register its ops with another torch than it requires.
        if fault.cause == "op" and need.by == provider and need.name == self._torch:
            return True
        return self._ships_missing_library(fault, need.name)

    def _requirement_causes(self, fault: Fault) -> Iterator[Fault]:
        """Yield the unmet requirements that explain the fault."""
        provider = self._provider(fault)
        users = {user.name for user in self._users(fault)}
        linked = set()
        if provider:
            provider_name = provider.name
        else:  # no installed distribution provides it, so its name is guessed from the top-level module
            top_level = (fault.provider() or "").partition(".")[0]
            provider_name = top_level.replace("_", "-").lower()
            if isinstance(fault, SymbolFault):
                linked = self._linked_packages(fault)
        for unmet in self.unmet:
            for need in unmet.needs:
                if self._need_explains(fault, need, users, provider_name, linked):
                    yield unmet
            # A fault inside a package that has to be replaced goes away with that package.
            if users == {unmet.target} and any(need.name == unmet.target for need in unmet.needs):
                yield unmet

    def _cause_of(self, fault: Fault) -> Fault | None:
        """Return the first fault of the install that explains this one. Install and driver faults have no cause."""
        if isinstance(fault, _INSTALL_FAULTS) or fault.cause in ("driver", "environment", "toolchain"):
            return None
        rules = (self._shadowing_causes, self._file_causes, self._flavour_causes, self._requirement_causes)
        for rule in rules:
            for cause in rule(fault):
                return cause
        return None

    def _root_cause_or_advice(self, fault: Fault) -> Fault:
        """Return the install's fault that causes this one, or else this fault with a fix in terms of packages."""
        cause = self._cause_of(fault)
        if cause:
            return _with_evidence(cause, fault)
        return self._remedies.add_advice(fault, self._users(fault), self._provider(fault))

    def root_causes(self, faults: Iterable[Fault]) -> list[Fault]:
        """Replace each fault by its root cause, and merge those that one change would fix."""
        if not self._inventory.by_name and not self._inventory.section.shadows:
            return list(faults)
        return _one_for_each_change(merged(map(self._root_cause_or_advice, faults)))


def _rank(fault: Fault) -> int:
    """Return a sort key that puts the most informative cause first."""
    if fault.cause in _MOST_INFORMATIVE_FIRST:
        return _MOST_INFORMATIVE_FIRST.index(fault.cause)
    return len(_MOST_INFORMATIVE_FIRST)


def _remedy_key(fault: Fault) -> object:
    """Return a key that is equal for the faults that one reinstall or one other remedy would fix."""
    if isinstance(fault, OtherFlavour | UnmetRequirement):
        return fault.target
    if fault.is_mended_by_rebuilding:
        return fault.package
    if isinstance(fault, MissingLibrary) and fault.shared_remedy:
        return fault.shared_remedy
    return fault


def _one_for_each_change(faults: list[Fault]) -> list[Fault]:
    """Merge the faults that one change would fix. Guesses stay apart from proven faults."""
    groups: dict[tuple[object, bool], list[Fault]] = {}
    for fault in faults:
        key = (_remedy_key(fault), fault.severity == "unknown")
        groups.setdefault(key, []).append(fault)
    combined = []
    for group in groups.values():
        combined += merged(_restate_as_most_informative(group))
    return combined


def _restate_as_most_informative(group: list[Fault]) -> Iterator[Fault]:
    """Yield the group's most informative fault, then a copy of it for each other fault, so that they merge into one.

    A copy carries the other fault's severity, sites and symbols, and its summary as a note.
    """
    main = min(group, key=_rank)
    yield main
    for other in group:
        if other is not main:
            notes = (f"also: {other.summary()}",)
            yield replace(main, severity=other.severity, sites=other.sites, wanted=other.wanted, notes=notes)
