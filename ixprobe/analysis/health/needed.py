"""Which modules a stack cannot do without."""

from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import uses
from ixprobe.analysis.python.graph import Graph
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.support import paths


class Needed:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._inventory = graph, Inventory.of(graph.report)

    def _starting_points(self) -> list[str]:
        """Dotted names that a user, the framework or its platform starts from."""
        report, setting = self._graph.report, self._graph.resolver.setting
        python = report.section(model.Python)
        plugins = [each for each in (python.plugins if python else ()) if not setting.excludes_package(each.package)]
        packages = [each.name for each in report.packages if not setting.excludes_package(each.name)]
        owners = filter(None, map(self._inventory.owner_of_module, packages))
        has_own_platform = setting.profile is not None and setting.plugin is None
        return [
            profiles.tensor_library().package,
            *packages,
            *(plugin.target.partition(":")[0] for plugin in plugins),
            *(script for owner in owners for script in owner.scripts if script.partition(".")[0] == owner.name),
            *profiles.packages().imports,
            *(name for names in profiles.entry_points() for name in names),
            *profiles.wrapper_modules(),
            *(setting.profile.classes if setting.profile and has_own_platform else ()),
        ]

    @cached_property
    def _roots(self) -> set[str]:
        starts = self._starting_points()
        on_the_way = {name for name in self._graph.modules.rows if any(paths.is_within(each, name) for each in starts)}
        return on_the_way | set(starts)

    def is_a_start(self, module: str) -> bool:
        return module.partition(":")[0] in self._roots

    @cached_property
    def _imported(self) -> set[str]:
        return uses.surely_imported(self._graph, self._roots)

    def module(self, name: str) -> bool:
        return self.is_a_start(name) or name in self._imported

    def package(self, top: str) -> bool:
        """One whose Python is not read, by whether a needed module imports it."""
        return any(name.partition(".")[0] == top for name in self._imported)

    def library(self, path: str) -> bool:
        """torch's own, a needed module, or one that such a module needs by name."""
        report = self._graph.report
        libraries = [each for each in report.libraries if each.path == path]
        if any(families.package_of(each.name) == profiles.tensor_library().package for each in libraries):
            return True
        names = {name for each in libraries for name in each.names}
        needers = {path, *(each.path for each in report.libraries if not names.isdisjoint(each.needed))}
        return any(self.module(row.module) for row in self._graph.modules.rows.values() if row.file in needers)

    @cached_property
    def distributions(self) -> set[str]:
        """Those that were read, and all that they require."""
        stack = self._inventory.section.stack
        return {*stack, *(need.name for need in self._inventory.needs_below(stack))}
