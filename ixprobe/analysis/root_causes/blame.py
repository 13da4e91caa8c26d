"""From a fault in a file or a name to the fault of the install that it follows from. The first becomes evidence."""

import fnmatch
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.causes import installs
from ixprobe.analysis.causes.flavours import Flavours, OtherFlavour, Wish
from ixprobe.analysis.causes.libraries import MissingLibrary, OldLibrary, ShadowedLibrary
from ixprobe.analysis.causes.requirements import Requirements, UnmetRequirement
from ixprobe.analysis.causes.symbols import SymbolFault
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.packages import built_for, pip
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.root_causes.package_fixes import Remedies
from ixprobe.findings.problem import Fault, Severity, merged
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_ABOUT_NAMES = ("attribute", "module", "op", "arguments", "undefined-name", "stub")
_OF_THE_INSTALL = (installs.ShadowedPackage, installs.LostFiles, installs.TwoInstalls, OtherFlavour, UnmetRequirement)
_MOST_EVIDENCE = 3


def _is_of_loading(fault: Fault) -> bool:
    return isinstance(fault, SymbolFault | MissingLibrary | OldLibrary | ShadowedLibrary)


def _with_evidence(cause: Fault, evidence: Fault) -> Fault:
    severity: Severity = evidence.severity
    # A scan does not start where the user does, so it may well find a name that the winning copy lacks.
    if evidence.was_met or (isinstance(evidence, FromLog) and isinstance(cause, installs.ShadowedPackage)):
        severity = "error"
    told = () if isinstance(evidence, FromLog) else (f"so: {evidence.summary()}",)
    notes = (*told, *evidence.notes[:_MOST_EVIDENCE])
    return replace(cause, severity=severity, sites=cause.sites + evidence.sites, wanted=evidence.wanted, notes=notes)


class Blame:
    def __init__(self, report: ReportReader) -> None:
        self._report, self._inventory = report, Inventory.of(report)
        self._flavours, self._remedies = Flavours(report), Remedies(report)
        self._torch = profiles.tensor_library().package
        self._unmet: dict[tuple[str, ...], list[UnmetRequirement]] = {}

    def _users(self, fault: Fault) -> list[Installed]:
        owners = filter(None, (self._inventory.owner(site.path) for site in fault.sites))
        return list({owner.path: owner for owner in owners}.values())

    def _provider(self, fault: Fault) -> Installed | None:
        return self._inventory.owner(fault.provider() or "")

    def unmet(self, more: Iterable[str] = ()) -> list[UnmetRequirement]:
        """Of the stack, and of these distributions beside it."""
        roots = tuple(sorted({*self._inventory.section.stack, *more}))
        if roots not in self._unmet:
            self._unmet[roots] = list(Requirements(self._inventory, list(roots)).unmet())
        return self._unmet[roots]

    @cached_property
    def _shadowed(self) -> list[installs.ShadowedPackage]:
        return list(installs.shadowed(self._inventory))

    def _wrong_copy(self, fault: Fault) -> Iterator[Fault]:
        """A name is missing from a copy that was not meant, or a file of that copy fails."""
        where = fault.provider() or ""
        for shadowed in self._shadowed:
            shadow, winner = shadowed.shadow, self._inventory.owner_of_path(shadowed.shadow.winner)
            if winner and pip.is_vendors_build(winner.version):  # that one is meant to win
                continue
            is_its_name = paths.is_within(where, shadow.module) and fault.cause in _ABOUT_NAMES
            is_its_file = any(paths.is_under(path, shadow.winner) for path in (where, *(s.path for s in fault.sites)))
            is_stray = shadow.winning_distribution is None
            if is_its_name or (is_its_file and is_stray) or (where == shadow.module and shadowed.severity == "error"):
                yield shadowed

    def _deleted(self, fault: Fault) -> Iterator[Fault]:
        name = os.path.basename(fault.name())
        for installed in self._inventory.by_name.values():
            as_library = isinstance(fault, MissingLibrary) and name in map(os.path.basename, installed.lost)
            modules = (os.path.join(os.path.dirname(file), paths.module_stem(file)) for file in installed.lost)
            if as_library or (fault.cause == "module" and name.replace(".", "/") in modules):
                yield installs.lost_files(self._inventory, installed)

    def _wish_in(self, fault: Fault, user: Installed) -> Wish | None:
        """What the fault shows of the torch that its file was built for."""
        if isinstance(fault, MissingLibrary):
            runtime = built_for.runtime_needed([fault.soname])
            if not built_for.flavour_with(fault.soname) and (runtime is None or fault.elsewhere):
                return None
        elif fault.provider() != self._torch and fault.cause != "op":
            return None
        return self._flavours.wish_of(user)

    def _other_flavour(self, fault: Fault) -> Iterator[Fault]:
        by_the_host, provider = self._flavours.against_the_host(), self._provider(fault)
        users = [user for user in self._users(fault) if user.name != self._torch]
        if fault.cause == "op" and provider:
            users = [provider]
        for user in users if _is_of_loading(fault) or fault.cause == "op" else ():
            wish = self._wish_in(fault, user)
            # What is built for the CPU alone runs with any torch, though without its GPU ops.
            if wish and (wish.flavour != "cpu" or fault.cause == "op"):
                yield from filter(None, [self._flavours.of_wish(wish, user)])
        flavour = built_for.flavour_with(fault.name())
        if flavour and not users:
            yield from filter(None, [self._flavours.of_wish(Wish(flavour), user=None)])
        if by_the_host and by_the_host.severity == "error" and provider and provider.name == self._torch:
            yield by_the_host
        if by_the_host and by_the_host.severity == "error" and self._is_for_torchs_own_devices(fault):
            yield by_the_host

    def _is_for_torchs_own_devices(self, fault: Fault) -> bool:
        """Code for the devices that torch is built for goes with that torch, whoever brought it."""
        vendor, sites = self._inventory.vendor_of_torch, {site.path for site in fault.sites}
        codes = (code for each in self._report.libraries if each.path in sites for code in each.device_code)
        return (
            fault.cause == "device-arch" and vendor is not None and any(code.vendor == vendor.vendor for code in codes)
        )

    def _is_its_wheel(self, fault: Fault, distribution: str) -> bool:
        """nvidia-cublas-cu12 for libcublasLt.so.12, and nvidia-cuda-runtime for libcudart."""
        if not isinstance(fault, MissingLibrary):
            return False
        stem = paths.library_stem(fault.soname)
        for vendor in profiles.vendors():
            if any(fnmatch.fnmatchcase(distribution, glob) for glob in vendor.builds.distributions):
                part = vendor.builds.wheel_of.get(stem, stem.removeprefix("lib").lower())
                words = re.sub(r"-cu\d+$", "", distribution).split("-")[1:]
                return bool(words) and part.startswith(words[-1])
        return False

    def _linked_packages(self, fault: Fault) -> set[str]:
        """A symbol that nothing has belongs to some release of what its file links to."""
        sites = {site.path for site in fault.sites}
        needed = {name for each in self._report.libraries if each.path in sites for name in each.needed}
        linked = (each.path for each in self._report.libraries if not needed.isdisjoint(each.names))
        return {owner.name for owner in map(self._inventory.owner_of_path, linked) if owner}

    def _requirement(self, fault: Fault) -> Iterator[Fault]:
        provider, users = self._provider(fault), {user.name for user in self._users(fault)}
        wanted = provider.name if provider else (fault.provider() or "").partition(".")[0].replace("_", "-").lower()
        linked = self._linked_packages(fault) if isinstance(fault, SymbolFault) and not provider else set()
        for unmet in self.unmet({*users, *([provider.name] if provider else ())}):
            for need in unmet.needs:
                is_between_them = (need.by in users and need.name == wanted) or (
                    need.by == wanted and need.name in users
                )
                # Binaries break by a version that any package pins, as torch pins the libraries under it.
                is_of_its_library = _is_of_loading(fault) and need.name == wanted and wanted != self._torch
                is_of_its_ops = fault.cause == "op" and need.by == wanted and need.name == self._torch
                is_between_them = is_between_them or (need.by in users and need.name in linked)
                if is_between_them or is_of_its_library or is_of_its_ops or self._is_its_wheel(fault, need.name):
                    yield unmet
            # What fails inside a package that has to be replaced goes away with it.
            if users == {unmet.target} and any(need.name == unmet.target for need in unmet.needs):
                yield unmet

    def _cause_of(self, fault: Fault) -> Fault | None:
        if isinstance(fault, _OF_THE_INSTALL) or fault.cause == "driver":
            return None
        rules = (self._wrong_copy, self._deleted, self._other_flavour, self._requirement)
        return next((cause for rule in rules for cause in rule(fault)), None)

    def _with_its_install(self, fault: Fault) -> Fault:
        cause = self._cause_of(fault)
        if cause:
            return _with_evidence(cause, fault)
        return self._remedies.advised(fault, self._users(fault), self._provider(fault))

    def at_the_root(self, faults: Iterable[Fault]) -> list[Fault]:
        if not self._inventory.by_name and not self._inventory.section.shadows:
            return list(faults)
        return _one_for_each_change(merged(map(self._with_its_install, faults)))


def _rank(fault: Fault) -> int:
    order = ("flavour", "requirement", "python-abi", "cxx11-abi", "shadowed-library", "signature", "absent")
    return order.index(fault.cause) if fault.cause in order else len(order)


def _change_of(fault: Fault) -> object:
    """Faults that one reinstall mends have the same."""
    if isinstance(fault, OtherFlavour | UnmetRequirement):
        return fault.target
    if fault.is_mended_by_rebuilding:
        return fault.package
    if isinstance(fault, MissingLibrary) and fault.shared_remedy:
        return fault.shared_remedy
    return fault


def _one_for_each_change(faults: list[Fault]) -> list[Fault]:
    groups: dict[tuple[object, bool], list[Fault]] = {}
    for fault in faults:
        groups.setdefault((_change_of(fault), fault.severity == "unknown"), []).append(fault)
    return [fault for same in groups.values() for fault in merged(_under_the_most_telling(same))]


def _under_the_most_telling(same: list[Fault]) -> Iterator[Fault]:
    first = min(same, key=_rank)
    yield first
    for other in same:
        if other is not first:
            notes = (f"also: {other.summary()}",)
            yield replace(first, severity=other.severity, sites=other.sites, wanted=other.wanted, notes=notes)
