"""Decides which modules, libraries and distributions a stack cannot work without."""

from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import uses
from ixprobe.analysis.python.graph import Graph
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.support import paths


class Needed:
    """The parts of a stack that using it must load."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._inventory = Inventory.of(graph.report)

    def _starting_points(self) -> list[str]:
        """Return the dotted names that a user, the framework or its platform imports first."""
        report = self._graph.report
        setting = self._graph.resolver.setting
        packages = [package.name for package in report.packages if not setting.excludes_package(package.name)]
        names = [profiles.tensor_library().package, *packages]
        python = report.section(model.Python)
        if python:
            for plugin in python.plugins:
                if not setting.excludes_package(plugin.package):
                    names.append(plugin.target.partition(":")[0])
        for package in packages:
            owner = self._inventory.owner_of_module(package)
            if owner:
                names += [script for script in owner.scripts if script.partition(".")[0] == owner.name]
        names += profiles.packages().imports
        for aliases in profiles.entry_points():
            names += aliases
        names += profiles.wrapper_modules()
        if setting.profile and setting.plugin is None:  # the framework's own platform classes are in use
            names += setting.profile.classes
        return names

    @cached_property
    def _roots(self) -> set[str]:
        """Return the starting points, and the modules and packages that contain them."""
        starts = self._starting_points()
        roots = set(starts)
        for module in self._graph.modules.rows:
            if any(paths.is_within(start, module) for start in starts):
                roots.add(module)
        return roots

    def is_starting_point(self, module: str) -> bool:
        """Tell whether a module, or the module of a `module:function` target, is a starting point or contains one."""
        return module.partition(":")[0] in self._roots

    @cached_property
    def _imported(self) -> set[str]:
        """Return the modules that importing the starting points always imports."""
        return uses.surely_imported(self._graph, self._roots)

    def module(self, name: str) -> bool:
        """Tell whether a module is a starting point, or is always imported by one."""
        return self.is_starting_point(name) or name in self._imported

    def package(self, top_level: str) -> bool:
        """Tell whether a needed module imports anything from this top-level package, whose source need not be read."""
        return any(name.partition(".")[0] == top_level for name in self._imported)

    def library(self, path: str) -> bool:
        """Tell whether a library is torch's own, is a needed module, or is a direct dependency of a needed module."""
        libraries = self._graph.report.libraries
        names: set[str] = set()
        for library in libraries:
            if library.path != path:
                continue
            if families.package_of(library.name) == profiles.tensor_library().package:
                return True
            names.update(library.names)
        dependents = {library.path for library in libraries if not names.isdisjoint(library.needed)}
        files = {path, *dependents}
        return any(self.module(row.module) for row in self._graph.modules.rows.values() if row.file in files)

    @cached_property
    def stack(self) -> list[str]:
        """Return the distributions that the scan read, and the frameworks, whose source it may not have read."""
        frameworks = filter(None, map(self._inventory.owner_of_module, profiles.packages().marks_a_stack))
        return [*self._inventory.section.stack, *(installed.name for installed in frameworks)]

    @cached_property
    def distributions(self) -> set[str]:
        """Return the stack's distributions, and all that they require."""
        return {*self.stack, *(need.name for need in self._inventory.transitive_needs(self.stack))}
