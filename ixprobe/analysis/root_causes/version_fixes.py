"""Chooses which of two packages to move, when one uses a name or a call that the other does not have.

The "user" has the failing line, and the "provider" lacks what it wants. Either the provider has dropped the name, so
that the user lags, or it does not have the name yet, so that it lags itself. No command breaks a met requirement.
"""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory, Need, are_compatible, combined_requirement
from ixprobe.analysis.packages.pip import Pip, public_part
from ixprobe.findings.problem import Fix
from ixprobe.formats import dist_info
from ixprobe.report.model import Installed
from ixprobe.support.text import version_key


def _series(version: str) -> tuple[int, ...]:
    """Return the major and minor number. A version of "4" means 4.0."""
    return (*version_key(version), 0, 0)[:2]


def _is_a_framework(installed: Installed) -> bool:
    return not set(installed.modules).isdisjoint(profiles.packages().api)


def _has_wheels(provider: Installed, versions: str) -> bool:
    """Guess whether older releases install. One old series of a compiled package may lack a wheel for this Python."""
    is_compiled = any(not tag.endswith("-any") for tag in provider.tags)
    return not (is_compiled and versions.startswith("=="))


class VersionFixes:
    """The fixes for a mismatch between two installed distributions."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._pip = Pip(inventory)

    def _met_needs_on(self, installed: Installed) -> list[Need]:
        return list(filter(self._inventory.is_met, self._inventory.needs_on(installed.name)))

    def move(self, installed: Installed, versions: str) -> str | None:
        """Return the command that moves a package into a range, or None if that breaks another or replaces torch."""
        needs = [Need.of(installed.name, versions), *self._met_needs_on(installed)]
        is_torch = installed.name == profiles.tensor_library().package
        if is_torch or installed.editable or not self._pip.may_replace(installed) or not are_compatible(needs):
            return None
        return self._pip.install(combined_requirement(installed.name, needs))

    def bring_back(self, requirement: str, user: Installed) -> Fix:
        """Return the fix for a module that a distribution has dropped. `requirement` names the releases with it."""
        wanted = Requirement(requirement)
        provider = self._inventory.by_name.get(wanted.name)
        go_back = self.move(provider, str(wanted.specifier)) if provider else self._pip.install(requirement)
        if go_back:
            return Fix(f"upgrade {user.name}, or install a {wanted.name} that still has it", (go_back,))
        assert provider
        return self._pip.upgrade_to_suit(user, provider).after(f"{provider.name} has dropped it, and has to stay")

    def install_as_listed(self, package: str, user: Installed) -> Fix | None:
        """Return the fix for an absent package that the user lists, under whatever extra or marker."""
        for line in user.requires:
            if canonicalize_name(dist_info.required_name(line)) == canonicalize_name(package):
                command = self._pip.install(line.partition(";")[0].strip())
                return Fix(f"install what {user.name} lists for it", (command,))
        return None

    def _upgrade_both(self, user: Installed, provider: Installed) -> Fix:
        """Return the fix that works whichever side lags, as the newest releases mostly suit each other."""
        upgrade_user = self._pip.upgrade_to_suit(user, provider)
        if not upgrade_user.commands or self._pip.index_of_torch(user):
            return upgrade_user.after(
                f"either side may lag: upgrade {user.name} first, and else change {provider.name}"
            )
        within_the_others = combined_requirement(provider.name, self._met_needs_on(provider))
        command = self._pip.install("--upgrade", user.name, within_the_others)
        return Fix(f"either {user.name} or {provider.name} may lag, so upgrade both", (command,))

    def _stated_by(self, user: Installed, provider: Installed) -> list[Need]:
        return [need for need in self._inventory.needs_on(provider.name) if need.by == user.name]

    def _range_written_for(self, user: Installed, provider: Installed) -> str | None:
        """Return the older releases of the provider that the user was probably written for, by its lower bound."""
        lower_bounds = []
        for need in self._stated_by(user, provider):
            lower_bounds += [clause.version for clause in need.versions if clause.operator in (">", ">=", "~=")]
        if not lower_bounds:
            return None
        major, minor = _series(lower_bounds[0])
        installed = _series(provider.version)
        if major < installed[0]:  # names are dropped with a major release
            return f"<{installed[0]}"
        if (major, minor) < installed:
            return f"=={major}.{minor}.*"
        return None

    def between(self, user: Installed, provider: Installed) -> Fix:
        """Return the fix for a user that was written for another release of the provider."""
        current = f"{provider.name} {self._inventory.version_of(provider)}"
        if not self._pip.may_replace(provider):
            return Fix(f"install a {user.name} that was written for {current}, or the {provider.name} that it wants")
        if any("==" in str(need.versions) for need in self._stated_by(user, provider)):
            pins = f"{user.name} {user.version} itself pins {current}"
            return Fix(f"{pins}: avoid this feature, or try another {user.name}")
        older = self._range_written_for(user, provider)
        go_back = self.move(provider, older) if older else None
        upgrade_user = self._pip.upgrade_to_suit(user, provider)
        if older and go_back and (_is_a_framework(user) or _has_wheels(provider, older)):
            return Fix(f"upgrade {user.name} to suit {current}, or go back to what it was written for", (go_back,))
        if go_back:
            return upgrade_user.after(f"{user.name} was written for {provider.name}{older}, so upgrade {user.name}")
        go_forward = self.move(provider, f">{public_part(provider.version)}")
        if older or go_forward is None:
            return upgrade_user.after(f"other requirements hold {current}, so {user.name} has to suit it")
        # A framework runs ahead of the kernel libraries that it does not require.
        if _is_a_framework(user) and not _is_a_framework(provider):
            return Fix(f"either side may lag: upgrade {provider.name} first, and else {user.name}", (go_forward,))
        return self._upgrade_both(user, provider)
