"""The fix of a fault in an installed package, as the command that changes the package."""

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
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._inventory = Inventory.of(report)
        self._pip = Pip(self._inventory)
        self._torch = profiles.tensor_library().package

    def _is_for_another_torch(self, fault: Fault) -> bool:
        if isinstance(fault, libraries.ShadowedLibrary):  # two torches cannot share a process, whatever the path
            return families.package_of(fault.soname) == self._torch and self._is_torchs_own(fault.winner)
        is_a_mismatch = isinstance(fault, symbols.SymbolFault) and not isinstance(fault, symbols.NotLinked)
        return is_a_mismatch and fault.provider() == self._torch

    def _is_torchs_own(self, path: str) -> bool:
        owner = self._inventory.owner_of_path(path)
        return owner is not None and owner.name == self._torch and owner.wins

    def _built_for(self, fault: Fault, version: str) -> list[str]:
        sites = {site.path for site in fault.sites}
        binaries = [library for library in self._report.libraries if library.path in sites]
        found = [built_for.of_library(self._report, library) for library in binaries[:1]]
        return [f"it is built for {each}, and {version} is installed" for each in found if each.releases]

    def _against_this_torch(self, fault: Fault, user: Installed) -> Fault:
        assert self._inventory.torch
        version = self._inventory.torch.version
        advice = f"rebuild {user.name} against {self._torch} {version}: {self._pip.rebuild(user)}"
        if not self._pip.may_replace(user):
            advice = f"install the vendor's builds of {user.name} and {self._torch} from one release"
        notes = (*fault.notes, *self._built_for(fault, version))
        return replace(fault, advice=advice, package=user.name, notes=notes, is_mended_by_rebuilding=True)

    def _for_a_binary(self, fault: Fault, user: Installed) -> str:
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
        if isinstance(fault, symbols.SymbolFault) and user.name == self._torch:  # nobody builds that
            return f"reinstall {user.name} with the libraries that it requires: {self._pip.reinstall(user)}"
        if isinstance(fault, symbols.SymbolFault):
            return f"rebuild {user.name} on this stack: {self._pip.rebuild(user)}"
        return ""

    def _oldest_asked_for(self, user: Installed, provider: Installed) -> str | None:
        """The release that the user was written for, if the provider has moved on from it."""
        needs = (need for need in self._inventory.needs_of(user) if need.name == provider.name)
        bounds = [clause.version for need in needs for clause in need.versions if clause.operator in (">=", "~=")]
        series = (*version_key(bounds[0]), 0)[:2] if bounds else None
        if series is None or series >= version_key(provider.version)[:2]:
            return None
        return f"{provider.name}=={series[0]}.{series[1]}.*"

    def _is_pinned(self, provider: Installed) -> bool:
        needs = (need for each in self._inventory.by_name.values() for need in self._inventory.needs_of(each))
        met = (need for need in needs if need.name == provider.name and self._inventory.is_met(need))
        return any(clause.operator == "==" for need in met for clause in need.versions)

    def _between(self, user: Installed, provider: Installed) -> str:
        """Nothing installed says whether the name is newer or older than the provider."""
        has = f"{provider.name} {self._inventory.version_of(provider)}"
        if provider.name == self._torch or not self._pip.may_replace(provider):
            return f"install a {user.name} that was written for {has}, or the {provider.name} that it was written for"
        if any(need.name == provider.name and "==" in str(need.versions) for need in self._inventory.needs_of(user)):
            return f"{user.name} {user.version} itself pins {has}: avoid this feature, or try another {user.name}"
        if self._is_pinned(provider):
            upgrade = self._pip.install("--upgrade", user.name, f"{provider.name}=={provider.version}")
            return f"{has} is pinned, so install a {user.name} that suits it: {upgrade}"
        oldest = self._oldest_asked_for(user, provider)
        if oldest:
            return f"upgrade {user.name} to suit {has}, or go back to what it asks for: {self._pip.install(oldest)}"
        upgrade = self._pip.install("--upgrade", provider.name)
        return f"install the {provider.name} that {user.name} {user.version} was written for; if newer: {upgrade}"

    def _for_a_name(self, fault: Fault, users: list[Installed], provider: Installed) -> str:
        others = [user for user in users if user is not provider]
        is_its_own_name = fault.cause in ("module", "attribute") and not others and bool(users)
        if others and fault.cause in ("attribute", "arguments", "module"):
            return self._between(others[0], provider)
        if is_its_own_name and fault.cause == "module":
            return f"its files do not fit together: {self._pip.reinstall(provider)}"
        return ""

    def advised(self, fault: Fault, users: list[Installed], provider: Installed | None) -> Fault:
        """`users` own the fault's sites, and `provider` what lacks the thing that they want."""
        if fault.advice or fault.severity == "unknown":
            return fault
        user = next((each for each in users if each.name != self._torch), None)
        if user and self._inventory.torch and self._is_for_another_torch(fault):
            return self._against_this_torch(fault, user)
        advice = self._for_a_binary(fault, users[0]) if users else ""
        if provider and not advice:
            advice = self._for_a_name(fault, users, provider)
        return replace(fault, advice=advice)
