"""Requirements that are not met, each put on the one package that is to change."""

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
    cause: str = "requirement"
    severity: Severity = field(default="warning", compare=False)  # until something fails by it
    target: str
    needs: tuple[Need, ...] = field(compare=False)
    statements: tuple[str, ...] = field(compare=False)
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


def _can_hold_together(needs: Sequence[Need]) -> bool:
    """If any version meets them all, then one at or just above a bound does."""
    bounds = [clause.version.removesuffix(".*") for need in needs for clause in need.versions]
    candidates = ["0", *bounds, *(f"{bound}.0.1" for bound in bounds if bound.replace(".", "").isdigit())]
    return any(all(need.admits(version) for need in needs) for version in candidates)


def _pin(name: str, needs: Iterable[Need]) -> str:
    clauses = [str(clause) for need in needs for clause in need.versions]
    exact = [clause for clause in clauses if clause.startswith("==") and "*" not in clause]
    return f"{name}{SpecifierSet(','.join(exact[:1] or clauses))}"


class Requirements:
    def __init__(self, inventory: Inventory, roots: list[str]) -> None:
        """`roots` are the distributions that matter, with all that they require."""
        self._inventory, self._pip = inventory, Pip(inventory)
        self._needs = inventory.needs_below(roots)
        self._torch = profiles.tensor_library().package

    def _holders(self, need: Need) -> list[str]:
        """Those that would break if the required package were changed to suit."""
        everyones = (
            each for installed in self._inventory.by_name.values() for each in self._inventory.needs_of(installed)
        )
        met = (each for each in everyones if each.name == need.name and self._inventory.is_met(each))
        clashing = {each.by for each in met if not _can_hold_together([each, need])}
        mattering = {*(each.by for each in self._needs), *(each.name for each in self._needs)}
        return sorted(name for name in clashing if name in mattering or need.name == self._torch)

    def _must_stay(self, need: Need) -> bool:
        installed = self._inventory.by_name.get(need.name)
        return installed is not None and (not self._pip.may_replace(installed) or bool(self._holders(need)))

    def _statement(self, need: Need) -> str:
        by, installed = self._inventory.by_name[need.by], self._inventory.by_name.get(need.name)
        wants = f"{by.name} {by.version} requires {need}"
        if installed is None:
            return f"{wants}, which is not installed"
        return f"{wants}, and {self._inventory.version_of(installed)} is installed"

    def _to_suit(self, name: str, needs: list[Need]) -> str:
        """Change the required package. The others' bounds on it go into the command, so that it breaks none."""
        others = [need for need in self._needs if need.name == name and need not in needs]
        wanted = [*needs, *others] if _can_hold_together([*needs, *others]) else needs[:1]
        installed = self._inventory.by_name.get(name)
        if name == self._torch and self._is_forks_host():
            return f"install the vendor's wheel of {_pin(name, wanted)}; PyPI's would not find the device"
        return self._pip.install(_pin(name, wanted), *(self._pip.index_of_torch(installed) if installed else ()))

    def _is_forks_host(self) -> bool:
        return any(vendor.builds.is_own_fork and vendor.name == self._inventory.stack for vendor in profiles.vendors())

    def _to_fit(self, user: Installed, need: Need) -> str:
        """Change the package that asks."""
        kept = self._inventory.by_name[need.name]
        version = self._inventory.version_of(kept)
        if not self._pip.may_replace(kept):
            return f"keep {kept.name} {version}, and install the vendor's build of {user.name} for it"
        if not self._pip.may_replace(user):
            return f"install the vendor's builds of {user.name} and {some(self._holders(need))} from one release"
        if self._pip.has_vendors_torch:
            return f"install a {user.name} that admits {kept.name} {version}, with pip's --no-deps"
        # With the other side pinned, pip's resolver finds the release that fits.
        pin = f"{kept.name}=={public_part(kept.version)}"
        return self._pip.install("--upgrade", user.name, pin, *self._pip.index_of_torch(user))

    def _fault(self, target: str, needs: list[Need]) -> UnmetRequirement:
        direct = [need for need in needs if need.name == target]
        statements = [self._statement(need) for need in (*direct, *(each for each in needs if each not in direct))]
        if direct:
            remedy = self._to_suit(target, direct)
        else:
            remedy = self._to_fit(self._inventory.by_name[target], needs[0])
            holders = self._holders(needs[0])
            statements += [f"{needs[0].name} has to stay, for {some(holders)}"] if holders else []
        return UnmetRequirement(target=target, needs=tuple(needs), statements=tuple(statements), remedy=remedy)

    def unmet(self) -> Iterator[UnmetRequirement]:
        by_target: dict[str, list[Need]] = defaultdict(list)
        for need in self._needs:
            if not self._inventory.is_met(need):
                by_target[need.by if self._must_stay(need) else need.name].append(need)
        # A package that is to be replaced takes its own requirements with it.
        standing = {
            target: needs
            for target, needs in by_target.items()
            if any(need.by == target or need.by not in by_target for need in needs)
        }
        for target, needs in (standing or by_target).items():  # in a circle, each would wait for the other
            yield self._fault(target, needs)
