"""Faults that a distribution's RECORD shows: its files are gone, are cut short, or were overwritten by another's."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.findings.problem import Fault, Fix, Severity
from ixprobe.report.model import Clash, Installed
from ixprobe.support import paths
from ixprobe.support.text import count, some


def _module_of(file: str) -> str:
    """Return the dotted name of a file that is given relative to site-packages."""
    path = os.path.join(os.path.dirname(file), paths.module_stem(file))
    return path.removesuffix("/__init__").replace("/", ".")


def is_about(fault: Fault, file: str) -> bool:
    """Tell whether a fault is in a file, or about that file or a name that it should have."""
    name = fault.name()
    if os.path.basename(name) == os.path.basename(file) and paths.is_shared_object_name(file):
        return True
    if _module_of(file) in (name, name.rpartition(".")[0]):
        return True
    involved = [fault.provider() or "", *(site.path for site in fault.sites)]
    return any(path.endswith(f"/{file}") for path in involved)


@dataclass(frozen=True, kw_only=True)
class RecordFault(Fault):
    """A fault of some files of one distribution. It is a warning until something needs one of them."""

    cause: str = "overwritten"
    severity: Severity = field(default="warning", compare=False)
    distribution: str
    files: tuple[str, ...]  # relative to site-packages
    remedy: Fix = field(compare=False)

    def name(self) -> str:
        return self.distribution

    def fix(self) -> Fix:
        return self.remedy

    def to_change(self) -> str | None:
        return self.distribution

    def may_cause(self, other: Fault) -> bool:
        """Tell whether another fault is about one of these files."""
        return any(is_about(other, file) for file in self.files)


@dataclass(frozen=True, kw_only=True)
class LostFiles(RecordFault):
    """An installed distribution whose code has been deleted, as when one that shared its files was uninstalled."""

    def name(self) -> str:
        if self.cause == "library-missing":
            return os.path.basename(self.files[0])
        return self.distribution

    def summary(self) -> str:
        if len(self.files) > 2:
            return f"{self.distribution} is installed, but {count(len(self.files), 'file')} of it are gone"
        names = [os.path.basename(file) if self.cause == "library-missing" else file for file in self.files]
        return f"{self.distribution} is installed, but its {' and '.join(names)} is gone"

    def details(self) -> list[str]:
        return [f"gone: {some(self.files)}"] if len(self.files) > 2 else []


@dataclass(frozen=True, kw_only=True)
class CutFiles(RecordFault):
    """An installed distribution with Python files that are shorter than it installed them, and do not parse."""

    def summary(self) -> str:
        return f"{some(self.files, 2)} of {self.distribution} is cut short, and no longer parses"


@dataclass(frozen=True, kw_only=True)
class SharedFiles(RecordFault):
    """Files that two distributions wrote, each with its own content. `distribution` is the one to keep."""

    other: str
    written_last: str | None = field(compare=False)  # the distribution whose bytes are there now

    def summary(self) -> str:
        files = self.files[0] if len(self.files) == 1 else count(len(self.files), "file")
        return f"{self.distribution} and {self.other} both wrote {files}"

    def details(self) -> list[str]:
        lines = [f"the bytes there now are {self.written_last}'s"] if self.written_last else []
        if len(self.files) > 1:
            lines.append(f"shared: {some(self.files)}")
        return lines


def _lost_files(inventory: Inventory, installed: Installed) -> LostFiles:
    only_libraries = all(map(paths.is_shared_object_name, installed.lost))
    cannot_be_imported = any(f"{module}/__init__.py" in installed.lost for module in installed.modules)
    return LostFiles(
        cause="library-missing" if only_libraries else "overwritten",
        severity="error" if cannot_be_imported else "warning",
        distribution=installed.name,
        files=tuple(installed.lost),
        remedy=Pip(inventory).reinstall(installed),
    )


def _is_a_device_build(name: str) -> bool:
    return re.search(profiles.system().device_build_names, name) is not None


def _shared_files(inventory: Inventory, clash: Clash) -> SharedFiles:
    """Return the fault for two distributions that overlap. One that is required stays, or else one for a device."""

    def claim_to_stay(name: str) -> tuple[bool, bool, bool]:
        return bool(inventory.needs_on(name)), _is_a_device_build(name), name == clash.written_last

    other, kept = sorted(clash.owners, key=claim_to_stay)
    # A device build that a CPU build has overwritten still imports, and silently runs on the CPU.
    device_builds = list(filter(_is_a_device_build, clash.owners))
    has_lost_its_device = len(device_builds) == 1 and clash.written_last not in (None, *device_builds)
    if has_lost_its_device and kept not in device_builds:
        other, kept = kept, other
    return SharedFiles(
        severity="error" if has_lost_its_device else "warning",
        distribution=kept,
        other=other,
        files=tuple(clash.files),
        written_last=clash.written_last,
        remedy=_keep_only(inventory, kept, other),
    )


def _keep_only(inventory: Inventory, kept: str, other: str) -> Fix:
    """Return the fix that leaves one of two overlapping distributions. Removing the other deletes the shared files."""
    pip = Pip(inventory)
    reinstall = pip.reinstall(inventory.by_name[kept])
    if not reinstall.commands or not pip.may_replace(inventory.by_name[other]):
        return reinstall.after(f"uninstall {other}, then")
    words = f"keep only the one that you need; this keeps {kept}, without what only {other} has"
    return Fix(words, (pip.uninstall(other), *reinstall.commands))


def may_have_lost(fault: SharedFiles, dotted: str) -> bool:
    """Tell whether a missing name may have been in an overwritten file. A compiled module can fill its package."""
    for file in fault.files:
        package = os.path.dirname(file).replace("/", ".")
        if paths.is_shared_object_name(file) and paths.is_within(dotted, package):
            return True
        if _module_of(file) == dotted.rpartition(".")[0]:
            return True
    return False


def restoring_the_overwritten(inventory: Inventory, fault: SharedFiles) -> SharedFiles:
    """Return the fault with the fix that brings back what was overwritten, for a program that needs it."""
    if fault.distribution != fault.written_last:
        return fault
    remedy = _keep_only(inventory, fault.other, fault.distribution)
    if inventory.needs_on(fault.distribution):  # uninstalling it would break a requirement
        remedy = Pip(inventory).reinstall(inventory.by_name[fault.other]).after(f"write {fault.other}'s files last")
    return replace(fault, distribution=fault.other, other=fault.distribution, remedy=remedy)


def faults(inventory: Inventory) -> Iterator[RecordFault]:
    """Yield the faults of every distribution's files."""
    for installed in inventory.by_name.values():
        if installed.lost:
            yield _lost_files(inventory, installed)
        if installed.cut:
            remedy = Pip(inventory).reinstall(installed)
            yield CutFiles(severity="error", distribution=installed.name, files=tuple(installed.cut), remedy=remedy)
    for clash in inventory.section.clashes:
        yield _shared_files(inventory, clash)


def is_intended(inventory: Inventory, fault: RecordFault) -> bool:
    """Tell whether both distributions of an overlap are required, so that the owner can remove neither."""
    if not isinstance(fault, SharedFiles) or fault.severity == "error":
        return False
    return bool(inventory.needs_on(fault.distribution) and inventory.needs_on(fault.other))
