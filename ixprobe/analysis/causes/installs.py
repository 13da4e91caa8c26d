"""Faults of an installed distribution: it is shadowed on sys.path, or is installed twice."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip, is_vendors_build
from ixprobe.findings.problem import Fault, Fix, Severity, Site
from ixprobe.report.model import WORKING_DIRECTORY, Installed, Shadow
from ixprobe.support import paths


@dataclass(frozen=True, kw_only=True)
class ShadowedPackage(Fault):
    """A distribution's module that `import` does not reach, because another file or folder comes first."""

    cause: str = "shadowed-package"
    shadow: Shadow
    uninstall: str = ""  # the command that removes the winning distribution

    def name(self) -> str:
        return self.shadow.module

    def summary(self) -> str:
        shadow = self.shadow
        return f"`import {shadow.module}` takes {shadow.winner}, from {shadow.place}"

    def details(self) -> list[str]:
        if not self.shadow.loser:
            return [f"no {self.shadow.module} is installed, so this passes for it"]
        version = f" ({self.shadow.losing_version})" if self.shadow.losing_version else ""
        lines = [f"it hides {self.shadow.loser}{version}"]
        if self.shadow.lacks:
            lines.append(f"what wins lacks {self.shadow.lacks}")
        return lines

    def fix(self) -> Fix:
        shadow = self.shadow
        new_name = shadow.free_name or _suggest_new_path(shadow.winner)
        rename = (shlex.join(["mv", "-nT", shadow.winner, new_name]),)
        if paths.is_under(shadow.loser, shadow.winner):  # renaming the checkout would break its editable install
            return Fix(f"keep your program outside {os.path.dirname(shadow.winner)}, and run it from another folder")
        if shadow.place == WORKING_DIRECTORY:
            return Fix("rename it, or run your program from another folder", rename)
        if shadow.place == "PYTHONPATH":
            return Fix(f"take {os.path.dirname(shadow.winner)} off PYTHONPATH, if the hidden copy is the one you want")
        if shadow.winning_distribution:
            return Fix("remove the copy that wins", (self.uninstall,))
        return Fix("rename it", rename)

    def to_change(self) -> str | None:
        return self.shadow.distribution


def _suggest_new_path(path: str) -> str:
    """Suggest a new path for a file or folder, so that it stops shadowing a module."""
    folder, name = os.path.split(path)
    return f"{folder}/my_{name}"


def _severity(inventory: Inventory, shadow: Shadow) -> Severity:
    """Return "error" if a public build hides a vendor's, or if a stray file wins and lacks part of the real package.

    Any other second copy is a warning, since it is often intended: a checkout, or a vendor's package on PYTHONPATH.
    """
    winner = inventory.owner_of_path(shadow.winner)
    winner_is_public = winner is not None and not is_vendors_build(winner.version)
    if winner_is_public and is_vendors_build(shadow.losing_version or ""):
        return "error"
    if shadow.lacks and shadow.winning_distribution is None:
        return "error"
    return "warning"


def shadowed(inventory: Inventory) -> Iterator[ShadowedPackage]:
    """Yield a fault for each module that is shadowed on sys.path."""
    for shadow in inventory.section.shadows:
        yield ShadowedPackage(
            shadow=shadow,
            uninstall=Pip(inventory).uninstall(shadow.winning_distribution or ""),
            severity=_severity(inventory, shadow),
            sites=(Site(shadow.winner),),
        )


@dataclass(frozen=True, kw_only=True)
class TwoInstalls(Fault):
    """Two versions of one distribution in the same site folder, where they have written the same files."""

    cause: str = "shadowed-package"
    severity: Severity = field(default="warning", compare=False)
    winner: Installed = field(compare=False)
    loser: Installed = field(compare=False)
    remedy: Fix

    def name(self) -> str:
        return self.winner.name

    def summary(self) -> str:
        both = " and ".join(f"{installed.name} {installed.version}" for installed in (self.winner, self.loser))
        return f"{both} are both installed in {self.winner.site}"

    def fix(self) -> Fix:
        return self.remedy

    def to_change(self) -> str | None:
        return self.winner.name


def duplicates(inventory: Inventory) -> Iterator[TwoInstalls]:
    """Yield a fault for each distribution that is installed in two versions in one site folder."""
    for loser in inventory.section.distributions:
        winner = inventory.by_name[loser.name]
        if not loser.wins and loser.site == winner.site and loser.version != winner.version:
            reinstall = Pip(inventory).reinstall(winner)
            remedy = reinstall.after(f"remove {shlex.quote(loser.path)}, then")
            if reinstall.commands:  # the stale metadata is set aside, and not deleted
                remedy = Fix.run(shlex.join(["mv", "-nT", loser.path, f"{loser.path}.stale"]), *reinstall.commands)
            yield TwoInstalls(winner=winner, loser=loser, remedy=remedy)


@dataclass(frozen=True, kw_only=True)
class OrphanedMetadata(Fault):
    """A .dist-info folder without METADATA. Python finds it by its name, and may then give None as the version."""

    cause: str = "shadowed-package"
    severity: Severity = field(default="warning", compare=False)
    path: str

    def name(self) -> str:
        return canonicalize_name(os.path.basename(self.path).partition("-")[0])

    def summary(self) -> str:
        return f"{self.path} has no METADATA, so Python may find no version of {self.name()}"

    def fix(self) -> Fix:
        return Fix("set it aside", (shlex.join(["mv", "-nT", self.path, f"{self.path}.stale"]),))

    def to_change(self) -> str | None:
        return self.name()


def orphans(inventory: Inventory) -> list[OrphanedMetadata]:
    """Return a fault for each metadata folder that is left over beside the real one of its distribution."""
    found = [OrphanedMetadata(path=path) for path in inventory.section.orphans]
    return [fault for fault in found if fault.name() in inventory.by_name]
