"""Faults of a binary's dependencies: a library is missing, is too old, or is the wrong one of several copies."""

import fnmatch
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.loader.attempt import Attempt, Outdated
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Described, Object
from ixprobe.analysis.loader.process import Loaded
from ixprobe.analysis.loader.search import NotFound
from ixprobe.analysis.lookups.linker_flags import link_flags
from ixprobe.findings.problem import Fault, Fix, Site
from ixprobe.formats.cxx.spelling import short
from ixprobe.profiles import families
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.support import paths
from ixprobe.support.text import count, some, version_key


def needer_name(path: str | None) -> str:
    """Return the file name of the binary that needs something, or "the code" if it is not known."""
    return os.path.basename(path or "") or "the code"


def sites_of(needer: str | None) -> tuple[Site, ...]:
    """Return the needing file as a fault's only site. Return no site for None: a log may not name the file."""
    if needer is None:
        return ()
    return (Site(needer),)


def _prepend_to_library_path(folder: str) -> Fix:
    """Return the command that puts a folder first on LD_LIBRARY_PATH."""
    return Fix.run(f"export LD_LIBRARY_PATH={shlex.quote(folder)}:$LD_LIBRARY_PATH")


@dataclass(frozen=True, kw_only=True)
class MissingLibrary(Fault):
    """A dependency that the loader does not find."""

    cause: str = "library-missing"
    soname: str
    blocked_by: str | None  # a folder with the library's name, at which the loader gives up
    searched: tuple[str, ...] = field(compare=False)
    elsewhere: tuple[str, ...]  # copies in folders that are not searched
    other_versions: tuple[str, ...]
    driver_of: Vendor | None = field(default=None, compare=False)  # the vendor whose driver installs it
    setup_script: str | None = field(default=None, compare=False)  # an SDK script that puts a copy on the path

    def name(self) -> str:
        return self.soname

    def summary(self) -> str:
        text = f"{self.soname} is not found"
        if self.sites:
            needers = list(dict.fromkeys(needer_name(site.path) for site in self.sites))
            verb = "needs" if len(needers) == 1 else "need"
            text += f"; {some(needers, 2)} {verb} it"
        if self.wanted:
            text += f" for {count(len(self.wanted), 'symbol')}"
        return text

    def fix(self) -> Fix | str:
        name = os.path.basename(self.soname)
        package = families.package_of(self.soname)
        installed = [path for path in self.elsewhere if ".whl/" not in path]
        vendor = self.driver_of
        if self.blocked_by:
            return f"remove the folder {self.blocked_by}, at which the loader gives up"
        if self.setup_script:
            return Fix.run(f"source {shlex.quote(self.setup_script)}")
        if vendor:  # a copy elsewhere is a link-time stub, or fits only some drivers
            return f"install the {vendor.title} driver, or start the container with the host's GPUs"
        if installed and "/" not in self.soname:
            return _prepend_to_library_path(os.path.dirname(installed[0]))
        if package:
            return f"install a build of {package} that has {name}"
        if self.nearest():
            return f"install the SDK or toolkit that has {name}, or a build of what needs it for {self.nearest()[0]}"
        family = families.of_library(name)
        if family and family.if_missing:
            return family.if_missing
        return f"install {name}, and put its folder on LD_LIBRARY_PATH"

    def details(self) -> list[str]:
        lines = []
        if self.searched:
            lines.append(f"looked in: {some(self.searched, 8)}")
        lines += [f"in a folder that is not searched: {path}" for path in self.elsewhere[:3]]
        return lines + [f"another version: {path}" for path in self.other_versions[:3]]

    def nearest(self) -> list[str]:
        return [*self.elsewhere, *self.other_versions]

    def to_change(self) -> str | None:
        return families.package_of(self.soname) or super().to_change()

    def provider(self) -> str | None:
        return families.package_of(self.soname)

    @property
    def shared_remedy(self) -> str | None:
        """Return a remedy that also supplies related libraries, if there is one. Faults with the same one merge."""
        if self.setup_script:
            return self.setup_script
        family = families.of_library(self.soname)
        if family and not self.nearest() and not self.blocked_by:
            return family.if_missing
        return None


def missing(files: Files, need: NotFound, needer: str | None) -> MissingLibrary:
    """Return the fault for a library that was not found, with the copies and other versions that exist elsewhere."""
    name = os.path.basename(need.name)
    copies = [library.path for library in files.all_named(name)]
    any_version = [library.path for library in files.all_versions_of(name)] or files.listed_versions_of(name)
    return MissingLibrary(
        soname=need.name,
        blocked_by=need.blocked_by,
        searched=need.searched,
        elsewhere=tuple(copies),
        other_versions=tuple(path for path in any_version if path not in copies),
        sites=sites_of(needer),
        driver_of=_driver_vendor(files, name),
        setup_script=_setup_script_for(files, copies),
    )


def _setup_script_for(files: Files, copies: list[str]) -> str | None:
    """Return the SDK's setup script that puts one of these copies on the search path, if there is one."""
    sdk = files.target.section(model.Sdk)
    if sdk is None:
        return None
    for script in sdk.setup_scripts:
        if any(paths.is_under(copy, os.path.dirname(script)) for copy in copies):
            return script
    return None


def _driver_vendor(files: Files, name: str) -> Vendor | None:
    """Return the vendor whose driver installs a library of this name.

    Only the stack's own vendor counts, if it is known: an SDK that imitates another ships its own library of that name.
    """
    stack = files.target.index.summary.stack
    for vendor in profiles.vendors():
        if stack in (None, vendor.name) and any(fnmatch.fnmatchcase(name, glob) for glob in vendor.driver.libraries):
            return vendor
    return None


@dataclass(frozen=True, kw_only=True)
class NotOnLinkPath(Fault):
    """A library that the linker does not find for a -l flag."""

    cause: str = "library-missing"
    stem: str
    as_typed: str  # the text after -l
    copies: tuple[Described, ...]

    def name(self) -> str:
        return self.stem

    def summary(self) -> str:
        return f"the linker does not find -l{self.as_typed}"

    def fix(self) -> str:
        if self.copies:
            return f"link with {shlex.join(link_flags(self.copies[0].library))}"
        return f"install {self.stem}, or name its folder with -L"

    def details(self) -> list[str]:
        return [f"the stack has: {copy.path}" for copy in self.copies[:3]]


def not_on_link_path(files: Files, as_typed: str) -> NotOnLinkPath:
    """Return the fault for a -l flag that the linker could not resolve, with the stack's copies of that library."""
    stem = f"lib{as_typed}"
    if as_typed.startswith(":"):  # -l:libfoo.so.1 gives the exact file name
        stem = paths.library_stem(as_typed[1:])
    copies = tuple(binary.described for binary in files.objects if paths.library_stem(binary.path) == stem)
    fault = NotOnLinkPath(stem=stem, as_typed=as_typed, copies=copies)
    if not copies:  # the linker also accepts static archives, which are not scanned
        return replace(fault, severity="unknown")
    return fault


@dataclass(frozen=True, kw_only=True)
class ShadowedLibrary(Fault):
    """A loaded copy of a library that lacks symbols or versions which another copy has."""

    cause: str = "shadowed-library"
    soname: str
    winner: str
    loser: str
    needer: str | None
    versions: tuple[str, ...] = ()  # the symbol versions that the winner lacks; empty if it lacks `wanted` symbols
    why_it_wins: str = field(default="", compare=False)
    yields_to_library_path: bool = field(default=True, compare=False)  # True if LD_LIBRARY_PATH can change the winner

    def name(self) -> str:
        return self.soname

    def summary(self) -> str:
        lacks = some([short(symbol.name) for symbol in self.wanted])
        if self.versions:
            lacks = f"version {some(self.versions)}"
        return f"the copy of {self.soname} that loads lacks {lacks}, which {needer_name(self.needer)} wants"

    def fix(self) -> Fix:
        if self.yields_to_library_path:
            return _prepend_to_library_path(os.path.dirname(self.loser))
        return Fix.run(f"export LD_PRELOAD={shlex.quote(self.loser)}")

    def details(self) -> list[str]:
        return [f"loads: {self.winner} (by {self.why_it_wins})", f"would do: {self.loser}"]

    def to_change(self) -> str | None:
        return self.winner

    def provider(self) -> str | None:
        return self.winner


def shadowed(winner: Loaded, loser: Object, needer: str | None) -> ShadowedLibrary:
    """Return the fault for a library copy that loads (`winner`) in place of one that would work (`loser`)."""
    why = winner.place.rule
    if winner.parent:
        why += f", for {winner.parent.object.name}"
    return ShadowedLibrary(
        soname=winner.object.soname,
        winner=winner.object.path,
        loser=loser.path,
        needer=needer,
        why_it_wins=why,
        yields_to_library_path=winner.place.yields_to_library_path and winner.parent is not None,
        sites=sites_of(needer),
    )


@dataclass(frozen=True, kw_only=True)
class OldLibrary(Fault):
    """A dependency that lacks required symbol versions, when no other copy has them."""

    cause: str = "symbol-version"
    library: Described
    needer: str | None
    versions: tuple[str, ...]
    why_it_wins: str = field(compare=False)

    def name(self) -> str:
        return self.library.soname

    def summary(self) -> str:
        wants = f"{needer_name(self.needer)} wants version {some(self.versions)} of {self.library.name}"
        return f"{wants}; the highest on offer is {', '.join(self.nearest())}"

    def fix(self) -> str:
        return f"use a newer {self.library.soname}, or rebuild {needer_name(self.needer)} on this stack"

    def details(self) -> list[str]:
        return [f"loads: {self.library.path} (by {self.why_it_wins})"]

    def nearest(self) -> list[str]:
        offered = self.library.library.versions
        return list(dict.fromkeys(_highest_in_series(version, offered) for version in self.versions))

    def provider(self) -> str | None:
        return self.library.path


def _highest_in_series(version: str, offered: Sequence[str]) -> str:
    """Return the highest offered symbol version with the same prefix, such as GLIBCXX_, or "none"."""
    series = version.rstrip("0123456789.")
    in_series = [candidate for candidate in offered if candidate.rstrip("0123456789.") == series]
    return max(in_series, key=version_key, default="none")


def lacking_versions(files: Files, provider: Loaded, versions: tuple[str, ...], needer: str | None) -> Fault:
    """Return the fault for a dependency that lacks symbol versions.

    It is a ShadowedLibrary if another copy has all of them, and otherwise an OldLibrary.
    """
    for other in files.objects:
        if other.is_copy_of(provider.object) and set(versions) <= set(other.library.versions):
            return replace(shadowed(provider, other, needer), versions=versions)
    return OldLibrary(
        library=provider.object.described,
        needer=needer,
        versions=versions,
        why_it_wins=provider.place.rule,
        sites=sites_of(needer),
    )


def outdated_fault(files: Files, outdated: Outdated) -> Fault:
    """Return the fault for a dependency that lacked symbol versions in a load attempt."""
    return lacking_versions(files, outdated.provider, outdated.versions, outdated.needer.object.path)


def dependency_faults(files: Files, attempt: Attempt) -> Iterator[Fault]:
    """Yield a fault for each dependency in a load attempt that is proven absent or lacks symbol versions."""
    for lost in attempt.lost:
        if lost.need.is_absent:
            yield missing(files, lost.need, lost.needer.object.path)
    for outdated in attempt.outdated:
        yield outdated_fault(files, outdated)
