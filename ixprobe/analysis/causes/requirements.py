"""Finds unmet requirements between distributions, and chooses the one package that should change for each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory, Need, are_compatible, combined_requirement
from ixprobe.analysis.packages.pip import Pip, public_part
from ixprobe.findings.problem import Fault, Fix, Severity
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
    remedy: Fix = field(compare=False)

    def name(self) -> str:
        return self.target

    def summary(self) -> str:
        return self.statements[0]

    def fix(self) -> Fix:
        return self.remedy

    def details(self) -> list[str]:
        return list(self.statements[1:])

    def to_change(self) -> str | None:
        return self.target


def _is_too_new_for(need: Need, version: str) -> bool:
    """Tell whether a version lies above all that a requirement admits."""
    return not are_compatible([need, Need.of(need.name, f">={public_part(version)}")])


class Requirements:
    """The requirement check for every installed distribution."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._pip = Pip(inventory)
        self._needs = inventory.all_needs
        self._torch = profiles.tensor_library().package

    def _blockers(self, need: Need) -> list[str]:
        """Return the distributions that would break if the required package were changed to satisfy this need."""
        met = filter(self._inventory.is_met, self._inventory.needs_on(need.name))
        return sorted({other.by for other in met if not are_compatible([other, need])})

    def _lags_behind_torch(self, need: Need, torch: Installed) -> bool:
        """Tell whether an add-on asks for an older torch. A serving framework is no add-on: torch follows its pin."""
        is_a_framework = not set(self._inventory.by_name[need.by].modules).isdisjoint(profiles.packages().api)
        return not is_a_framework and _is_too_new_for(need, torch.version)

    def _must_stay(self, need: Need) -> bool:
        """Tell whether the required package is installed and must not change, so that its dependent has to."""
        installed = self._inventory.by_name.get(need.name)
        if installed is None:
            return False
        if not self._pip.may_replace(installed) or self._blockers(need):
            return True
        if need.name != self._torch:
            return False
        unmet = [other for other in self._inventory.needs_on(need.name) if not self._inventory.is_met(other)]
        # If torch has to change anyway, to a version that suits this need, the dependent can stay.
        moving = [other for other in unmet if not self._lags_behind_torch(other, installed)]
        return not any(are_compatible([other, need]) for other in moving)

    def _statement(self, need: Need) -> str:
        """Return a sentence that says what is required and what is installed."""
        requirer = self._inventory.by_name[need.by]
        installed = self._inventory.by_name.get(need.name)
        requires = f"{requirer.name} {requirer.version} requires {need}"
        if installed is None:
            return f"{requires}, which is not installed"
        return f"{requires}, and {self._inventory.version_of(installed)} is installed"

    def _change_dependency(self, name: str, needs: list[Need]) -> Fix:
        """Return advice on changing the required package.

        The command includes the bounds that other packages put on it, as far as they can hold together.
        """
        others = [need for need in self._inventory.needs_on(name) if need not in needs]
        to_satisfy = [needs[0]]
        for other in (*needs[1:], *others):
            if are_compatible([*to_satisfy, other]):
                to_satisfy.append(other)
        requirement = combined_requirement(name, to_satisfy)
        if name == self._torch and self._has_fork_sdk():
            return Fix(f"install the vendor's wheel of {requirement}; PyPI's would not find the device")
        installed = self._inventory.by_name.get(name)
        index_flags = self._pip.index_of_torch(installed) if installed else []
        return Fix.run(self._pip.install(requirement, *index_flags))

    def _has_fork_sdk(self) -> bool:
        """Tell whether the active SDK is of a vendor that has its own fork of torch."""
        return any(vendor.builds.is_own_fork and vendor.name == self._inventory.stack for vendor in profiles.vendors())

    def _change_dependent(self, user: Installed, need: Need) -> Fix:
        """Return advice on changing the package that has the requirement, because the required package must stay."""
        kept = self._inventory.by_name[need.name]
        version = self._inventory.version_of(kept)
        if not self._pip.may_replace(kept):
            return Fix(f"keep {kept.name} {version}, and install the vendor's build of {user.name} for it")
        if not self._pip.may_replace(user) and self._blockers(need):
            return Fix(f"install the vendor's builds of {user.name} and {some(self._blockers(need))} from one release")
        return self._pip.upgrade_to_suit(user, kept)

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

    def unfit_add_ons(self, package: Installed) -> Iterator[UnmetRequirement]:
        """Yield a fault for each add-on, such as jax-cuda12-plugin for jax, in a release that no extra admits.

        pip forgets extras, so it leaves the add-on behind when the package changes, and `pip check` does not notice.
        """
        by_add_on: dict[str, list[Need]] = defaultdict(list)
        for need in self._inventory.needs_under_extras(package):
            if need.name.startswith(f"{package.name}-") and need.name in self._inventory.by_name:
                by_add_on[need.name].append(need)
        for name, needs in by_add_on.items():
            if not any(map(self._inventory.is_met, needs)):
                yield self._fault(name, needs[:1])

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
        skipped: list[Need] = []
        for target in by_target.keys() - remaining.keys():
            skipped += by_target[target]
        for target, needs in remaining.items():
            fault = self._fault(target, needs)
            moot = [self._statement(need) for need in skipped if need.by == target or need.by not in remaining]
            yield replace(fault, statements=(*fault.statements, *sorted(moot)))


def _runs_here(tag: str, markers: Mapping[str, str]) -> bool:
    """Tell whether a wheel's tag, such as cp310-cp310-manylinux_2_28_x86_64, suits the interpreter and the machine."""
    python, _, rest = tag.partition("-")
    abi, _, platform = rest.partition("-")
    own_python = "cp" + markers["python_version"].replace(".", "")
    is_for_one_python = abi.startswith("cp")
    if is_for_one_python and python != own_python:
        return False
    machine = markers["platform_machine"]
    return platform == "any" or not machine or ("linux" in platform and platform.endswith(machine))


def for_other_platforms(inventory: Inventory) -> Iterator[UnmetRequirement]:
    """Yield a fault for each distribution whose wheel is for another Python or machine, as `pip check` does."""
    for installed in inventory.by_name.values():
        if not installed.tags or any(_runs_here(tag, inventory.section.markers) for tag in installed.tags):
            continue
        statement = f"{installed.name} {installed.version} is for another Python or machine: {installed.tags[0]}"
        yield UnmetRequirement(
            target=installed.name, needs=(), statements=(statement,), remedy=Pip(inventory).reinstall(installed)
        )
