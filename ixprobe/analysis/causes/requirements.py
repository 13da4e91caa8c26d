"""Finds unmet requirements between distributions, and chooses the one package that should change for each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory, Need
from ixprobe.analysis.packages.pip import Pip, public_part
from ixprobe.findings.problem import Fault, Severity
from ixprobe.report.model import Installed
from ixprobe.support.text import some


@dataclass(frozen=True, kw_only=True)
class UnmetRequirement(Fault):
    """The unmet requirements that changing one distribution would fix."""

    cause: str = "requirement"
    severity: Severity = field(default="warning", compare=False)  # an error once it explains a failure
    target: str  # the distribution to change
    needs: tuple[Need, ...] = field(compare=False)
    statements: tuple[str, ...] = field(compare=False)  # the summary, and then the details
    remedy: str = field(compare=False)

    def name(self) -> str:
        return self.target

    def summary(self) -> str:
        return self.statements[0]

    def fix(self) -> str:
        return self.remedy

    def details(self) -> list[str]:
        return list(self.statements[1:])

    def to_change(self) -> str | None:
        return self.target


def _are_compatible(needs: Sequence[Need]) -> bool:
    """Tell whether some version satisfies all the requirements.

    If any version does, then so does 0, a bound, or a version just above a bound. Only those are tried.
    """
    bounds = []
    for need in needs:
        bounds += [clause.version.removesuffix(".*") for clause in need.versions]
    just_above = [f"{bound}.0.1" for bound in bounds if bound.replace(".", "").isdigit()]
    return any(_satisfies_all(version, needs) for version in ("0", *bounds, *just_above))


def _satisfies_all(version: str, needs: Sequence[Need]) -> bool:
    return all(need.admits(version) for need in needs)


def _combined_requirement(name: str, needs: Iterable[Need]) -> str:
    """Return one requirement for pip: the first exact pin among the needs, or else all their bounds."""
    clauses = []
    for need in needs:
        clauses += [str(clause) for clause in need.versions]
    exact = [clause for clause in clauses if clause.startswith("==") and "*" not in clause]
    if exact:
        clauses = exact[:1]
    return f"{name}{SpecifierSet(','.join(clauses))}"


class Requirements:
    """The requirement check for some distributions (`roots`) and everything that they require."""

    def __init__(self, inventory: Inventory, roots: list[str]) -> None:
        self._inventory = inventory
        self._pip = Pip(inventory)
        self._needs = inventory.transitive_needs(roots)
        self._torch = profiles.tensor_library().package

    def _blockers(self, need: Need) -> list[str]:
        """Return the distributions that would break if the required package were changed to satisfy this need.

        Only the roots and their requirements count, except for torch, where every installed distribution does.
        """
        conflicting = set()
        for installed in self._inventory.by_name.values():
            for other in self._inventory.needs_of(installed):
                if other.name == need.name and self._inventory.is_met(other) and not _are_compatible([other, need]):
                    conflicting.add(other.by)
        if need.name == self._torch:
            return sorted(conflicting)
        relevant = {other.by for other in self._needs} | {other.name for other in self._needs}
        return sorted(conflicting & relevant)

    def _must_stay(self, need: Need) -> bool:
        """Tell whether the required package is installed and must not change: it is a vendor's, or others need it."""
        installed = self._inventory.by_name.get(need.name)
        if installed is None:
            return False
        return not self._pip.may_replace(installed) or bool(self._blockers(need))

    def _statement(self, need: Need) -> str:
        """Return a sentence that says what is required and what is installed."""
        requirer = self._inventory.by_name[need.by]
        installed = self._inventory.by_name.get(need.name)
        requires = f"{requirer.name} {requirer.version} requires {need}"
        if installed is None:
            return f"{requires}, which is not installed"
        return f"{requires}, and {self._inventory.version_of(installed)} is installed"

    def _change_dependency(self, name: str, needs: list[Need]) -> str:
        """Return advice on changing the required package.

        The command includes the bounds that other packages put on it, if all can hold, so that it breaks none of them.
        """
        others = [need for need in self._needs if need.name == name and need not in needs]
        to_satisfy = [*needs, *others]
        if not _are_compatible(to_satisfy):
            to_satisfy = needs[:1]
        requirement = _combined_requirement(name, to_satisfy)
        if name == self._torch and self._has_fork_sdk():
            return f"install the vendor's wheel of {requirement}; PyPI's would not find the device"
        installed = self._inventory.by_name.get(name)
        index_flags = self._pip.index_of_torch(installed) if installed else []
        return self._pip.install(requirement, *index_flags)

    def _has_fork_sdk(self) -> bool:
        """Tell whether the active SDK is of a vendor that has its own fork of torch."""
        return any(vendor.builds.is_own_fork and vendor.name == self._inventory.stack for vendor in profiles.vendors())

    def _change_dependent(self, user: Installed, need: Need) -> str:
        """Return advice on changing the package that has the requirement, because the required package must stay."""
        kept = self._inventory.by_name[need.name]
        version = self._inventory.version_of(kept)
        if not self._pip.may_replace(kept):
            return f"keep {kept.name} {version}, and install the vendor's build of {user.name} for it"
        if not self._pip.may_replace(user):
            return f"install the vendor's builds of {user.name} and {some(self._blockers(need))} from one release"
        if self._pip.has_vendors_torch:
            return f"install a {user.name} that admits {kept.name} {version}, with pip's --no-deps"
        # With the other side pinned, pip's resolver finds the release that fits.
        pin = f"{kept.name}=={public_part(kept.version)}"
        return self._pip.install("--upgrade", user.name, pin, *self._pip.index_of_torch(user))

    def _fault(self, target: str, needs: list[Need]) -> UnmetRequirement:
        """Return the fault for the needs that changing `target` would fix: requirements on it, and its own."""
        on_target = [need for need in needs if need.name == target]
        of_target = [need for need in needs if need.name != target]
        statements = [self._statement(need) for need in (*on_target, *of_target)]
        if on_target:
            remedy = self._change_dependency(target, on_target)
        else:
            remedy = self._change_dependent(self._inventory.by_name[target], needs[0])
            blockers = self._blockers(needs[0])
            if blockers:
                statements.append(f"{needs[0].name} has to stay, for {some(blockers)}")
        return UnmetRequirement(target=target, needs=tuple(needs), statements=tuple(statements), remedy=remedy)

    def unmet(self) -> Iterator[UnmetRequirement]:
        """Yield one fault for each distribution that has to change."""
        by_target: dict[str, list[Need]] = defaultdict(list)
        for need in self._needs:
            if not self._inventory.is_met(need):
                target = need.by if self._must_stay(need) else need.name
                by_target[target].append(need)
        # Skip a target that only other targets require: their requirements change when they are replaced.
        remaining = {}
        for target, needs in by_target.items():
            if any(need.by == target or need.by not in by_target for need in needs):
                remaining[target] = needs
        if not remaining:  # in a dependency cycle every target would be skipped
            remaining = by_target
        for target, needs in remaining.items():
            yield self._fault(target, needs)
