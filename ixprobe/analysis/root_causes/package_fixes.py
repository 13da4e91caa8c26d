"""Rewrites the fix for a fault in an installed package as advice on that package, with a pip command if possible."""

import shlex
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes import files, libraries, symbols
from ixprobe.analysis.lookups.linker_flags import link_flags
from ixprobe.analysis.packages import built_for
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.findings.problem import Fault
from ixprobe.profiles import families
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import version_key


class Remedies:
    """The advice for faults in one report's distributions.

    A "user" is a distribution that owns a site of the fault. The "provider" is the one that lacks what the user wants.
    """

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._inventory = Inventory.of(report)
        self._pip = Pip(self._inventory)
        self._torch = profiles.tensor_library().package

    def _is_for_another_torch(self, fault: Fault) -> bool:
        """Tell whether the fault shows that a binary was built against another torch than the installed one."""
        if isinstance(fault, libraries.ShadowedLibrary):  # two torches cannot share a process, whatever the path
            return families.package_of(fault.soname) == self._torch and self._belongs_to_torch(fault.winner)
        is_a_mismatch = isinstance(fault, symbols.SymbolFault) and not isinstance(fault, symbols.NotLinked)
        return is_a_mismatch and fault.provider() == self._torch

    def _belongs_to_torch(self, path: str) -> bool:
        """Tell whether a file belongs to the torch that Python imports."""
        owner = self._inventory.owner_of_path(path)
        return owner is not None and owner.name == self._torch and owner.wins

    def _built_for_notes(self, fault: Fault, version: str) -> list[str]:
        """Return a note on the torch releases that the fault's first binary is built for, if its imports tell."""
        site_paths = {site.path for site in fault.sites}
        binary = next((library for library in self._report.libraries if library.path in site_paths), None)
        if binary is None:
            return []
        build = built_for.of_library(self._report, binary)
        if not build.releases:
            return []
        return [f"it is built for {build}, and {version} is installed"]

    def _advise_rebuild(self, fault: Fault, user: Installed) -> Fault:
        """Return the fault with the advice to rebuild the user against the installed torch."""
        assert self._inventory.torch
        version = self._inventory.torch.version
        advice = f"rebuild {user.name} against {self._torch} {version}: {self._pip.rebuild(user)}"
        if not self._pip.may_replace(user):
            advice = f"install the vendor's builds of {user.name} and {self._torch} from one release"
        notes = (*fault.notes, *self._built_for_notes(fault, version))
        return replace(fault, advice=advice, package=user.name, notes=notes, is_mended_by_rebuilding=True)

    def _binary_advice(self, fault: Fault, user: Installed) -> str:
        """Return the advice for a fault in one of the user's binaries, or "" if the fault's own fix is enough."""
        if isinstance(fault, symbols.NotLinked):
            flags = shlex.join(link_flags(fault.holder.library))
            return f"rebuild {user.name} with {flags}; until then, export LD_PRELOAD={shlex.quote(fault.holder.path)}"
        if isinstance(fault, files.OtherPython | files.OtherMachine | symbols.PythonApiLacking):
            return f"install the build of {user.name} for this Python and machine: {self._pip.reinstall(user)}"
        if isinstance(fault, files.NoLibrary | files.OtherInitName):
            return self._pip.reinstall(user)
        if isinstance(fault, files.NoDeviceCode) and not fault.needless_variable:
            return f"install or compile a build of {user.name} for {fault.architecture}"
        if isinstance(fault, libraries.OldLibrary):
            return f"use a newer {fault.library.soname}, or build {user.name} on this host: {self._pip.rebuild(user)}"
        if isinstance(fault, symbols.SymbolFault) and user.name == self._torch:  # users do not rebuild torch
            return f"reinstall {user.name} with the libraries that it requires: {self._pip.reinstall(user)}"
        if isinstance(fault, symbols.SymbolFault):
            return f"rebuild {user.name} on this stack: {self._pip.rebuild(user)}"
        return ""

    def _oldest_required_series(self, user: Installed, provider: Installed) -> str | None:
        """Return a pin on the minor release in the user's lower bound, if the installed provider is of a later one.

        That is probably the release that the user was written for.
        """
        lower_bounds = []
        for need in self._inventory.needs_of(user):
            if need.name == provider.name:
                lower_bounds += [clause.version for clause in need.versions if clause.operator in (">=", "~=")]
        if not lower_bounds:
            return None
        series = (*version_key(lower_bounds[0]), 0)[:2]  # a bound of "4" means 4.0
        if series >= version_key(provider.version)[:2]:
            return None
        return f"{provider.name}=={series[0]}.{series[1]}.*"

    def _is_pinned(self, provider: Installed) -> bool:
        """Tell whether any distribution pins the provider with `==`, and the installed version meets that pin."""
        for installed in self._inventory.by_name.values():
            for need in self._inventory.needs_of(installed):
                if need.name != provider.name or not self._inventory.is_met(need):
                    continue
                if any(clause.operator == "==" for clause in need.versions):
                    return True
        return False

    def _version_advice(self, user: Installed, provider: Installed) -> str:
        """Return the advice for a user that was written for another release of the provider.

        Nothing installed tells whether the missing name is newer or older than the provider.
        """
        current = f"{provider.name} {self._inventory.version_of(provider)}"
        if provider.name == self._torch or not self._pip.may_replace(provider):
            return (
                f"install a {user.name} that was written for {current}, or the {provider.name} that it was written for"
            )
        if any(need.name == provider.name and "==" in str(need.versions) for need in self._inventory.needs_of(user)):
            return f"{user.name} {user.version} itself pins {current}: avoid this feature, or try another {user.name}"
        if self._is_pinned(provider):
            upgrade = self._pip.install("--upgrade", user.name, f"{provider.name}=={provider.version}")
            return f"{current} is pinned, so install a {user.name} that suits it: {upgrade}"
        oldest = self._oldest_required_series(user, provider)
        if oldest:
            return f"upgrade {user.name} to suit {current}, or go back to what it asks for: {self._pip.install(oldest)}"
        upgrade = self._pip.install("--upgrade", provider.name)
        return f"install the {provider.name} that {user.name} {user.version} was written for; if newer: {upgrade}"

    def _name_advice(self, fault: Fault, users: list[Installed], provider: Installed) -> str:
        """Return the advice for a missing Python name or an unfit call, or "" if the fault's own fix is enough."""
        other_users = [user for user in users if user is not provider]
        if other_users and fault.cause in ("attribute", "arguments", "module"):
            return self._version_advice(other_users[0], provider)
        if users and not other_users and fault.cause == "module":  # the package lacks one of its own modules
            return f"its files do not fit together: {self._pip.reinstall(provider)}"
        return ""

    def add_advice(self, fault: Fault, users: list[Installed], provider: Installed | None) -> Fault:
        """Return the fault with advice on which package to change, unless it has advice or is only a guess."""
        if fault.advice or fault.severity == "unknown":
            return fault
        torch_user = next((user for user in users if user.name != self._torch), None)
        if torch_user and self._inventory.torch and self._is_for_another_torch(fault):
            return self._advise_rebuild(fault, torch_user)
        advice = self._binary_advice(fault, users[0]) if users else ""
        if provider and not advice:
            advice = self._name_advice(fault, users, provider)
        return replace(fault, advice=advice)
