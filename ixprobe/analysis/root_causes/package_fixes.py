"""Rewrites the fix for a fault in an installed package as advice on that package, with a pip command if possible."""

import shlex
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.causes import files, libraries, records, symbols
from ixprobe.analysis.lookups.linker_flags import link_flags
from ixprobe.analysis.packages import built_for
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.analysis.root_causes.version_fixes import VersionFixes
from ixprobe.findings.problem import Fault, Fix
from ixprobe.profiles import families
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import some

_CAUSES_OF_A_CHANGED_FILE = ("attribute", "arguments", "failed", "undefined-name")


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

    def _cannot_be_rebuilt(self, user: Installed) -> bool:
        """Tell whether a package is published only as wheels, or would still require an older torch after a build."""
        return user.name in profiles.tensor_library().companions or self._inventory.pins_an_older(user, self._torch)

    def _advise_rebuild(self, fault: Fault, user: Installed) -> Fault:
        """Return the fault with the advice to rebuild the user against the installed torch."""
        assert self._inventory.torch
        version = self._inventory.torch.version
        advice = self._pip.rebuild(user).after(f"rebuild {user.name} against {self._torch} {version}")
        if not self._pip.may_replace(user):
            advice = Fix(f"install the vendor's builds of {user.name} and {self._torch} from one release")
        elif self._cannot_be_rebuilt(user):
            advice = self._pip.upgrade_to_suit(user, self._inventory.by_name[self._torch])
        notes = (*fault.notes, *self._built_for_notes(fault, version))
        return replace(fault, advice=advice, package=user.name, notes=notes, is_mended_by_rebuilding=True)

    def _binary_advice(self, fault: Fault, user: Installed) -> Fix | str:
        """Return the advice for a fault in one of the user's binaries, or "" if the fault's own fix is enough."""
        if isinstance(fault, symbols.NotLinked):
            flags = shlex.join(link_flags(fault.holder.library))
            preload = f"export LD_PRELOAD={shlex.quote(fault.holder.path)}"
            return Fix(f"rebuild {user.name} with {flags}; until then", (preload,))
        if isinstance(fault, files.OtherPython | files.OtherMachine | symbols.PythonApiLacking):
            return self._pip.reinstall(user).after(f"install the build of {user.name} for this Python and machine")
        if isinstance(fault, files.NoLibrary | files.OtherInitName):
            return self._pip.reinstall(user)
        if isinstance(fault, files.NoDeviceCode) and not fault.needless_variable:
            return f"install or compile a build of {user.name} for {fault.architecture}"
        if isinstance(fault, libraries.OldLibrary):
            return self._pip.rebuild(user).after(
                f"use a newer {fault.library.soname}, or build {user.name} on this host"
            )
        if isinstance(fault, symbols.SymbolFault) and user.name == self._torch:  # users do not rebuild torch
            return self._pip.reinstall_with_requirements(user).after(f"reinstall {user.name} with its libraries")
        if isinstance(fault, symbols.SymbolFault):
            return self._pip.rebuild(user).after(f"rebuild {user.name} on this stack")
        return ""

    def _name_advice(self, fault: Fault, users: list[Installed], provider: Installed) -> Fix | str:
        """Return the advice for a missing Python name or an unfit call, or "" if the fault's own fix is enough."""
        if fault.cause not in ("attribute", "arguments", "module"):
            return ""
        other_users = [user for user in users if user is not provider]
        if other_users:
            return VersionFixes(self._inventory).between(other_users[0], provider)
        if not users and fault.cause == "attribute" and not fault.nearest():
            source = f"that module comes from {provider.name} {provider.version}"
            return f"{source}: install the distribution or version that you meant, or guard the call with hasattr"
        if users and fault.cause == "module":  # the package lacks one of its own modules
            return self._advise_on_own_module(provider)
        return ""

    def _advise_on_own_module(self, provider: Installed) -> Fix:
        """Return the advice for a package that imports a module of its own, which it does not have."""
        if provider.editable:
            return self._pip.reinstall(provider).after("its checkout is not built, or its files do not fit together")
        words = f"{provider.name} {provider.version} was installed without that module: try another release or build"
        return Fix(words)

    def add_advice(self, fault: Fault, users: list[Installed], provider: Installed | None) -> Fault:
        """Return the fault with advice on which package to change, unless it has advice or is only a guess."""
        if fault.advice or fault.severity == "unknown":
            return fault
        for owner in filter(None, [provider, *users]):
            changed = [file for file in owner.changed if records.is_about(fault, file)]
            if changed and fault.cause in _CAUSES_OF_A_CHANGED_FILE:
                words = f"{some(changed, 2)} was changed after it was installed; mend it, or give up the change"
                return replace(fault, advice=self._pip.reinstall(owner).after(words), package=owner.name)
        torch_user = next((user for user in users if user.name != self._torch), None)
        if torch_user and self._inventory.torch and self._is_for_another_torch(fault):
            return self._advise_rebuild(fault, torch_user)
        advice = self._binary_advice(fault, users[0]) if users else ""
        if provider and not advice:
            advice = self._name_advice(fault, users, provider)
        return replace(fault, advice=advice)
