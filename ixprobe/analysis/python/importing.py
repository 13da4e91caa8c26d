"""Tell whether importing a module must raise, because of a line in it or in a module that it imports.

A module that the scan really imported is known to work, and is not read for this.
"""

from collections.abc import Container, Iterator

from ixprobe.analysis.python import failing_reads, values
from ixprobe.analysis.python.evaluator import Evaluator
from ixprobe.analysis.python.values import External, Failure, Frame, Missing
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression, Guard


def import_sites(body: model.Body) -> list[model.ImportSite]:
    """Return the imports of a scope in order, with each star import as a plain import of its module."""
    stars = [model.ImportSite(model.Import(star.module), star.guard, star.line) for star in body.stars]
    return sorted([*body.imports, *stars], key=lambda site: site.line)


def with_parents(module: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`, which is the order in which Python imports them."""
    parts = module.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]


class Importing:
    """The resolver's rules for what happens while a module is imported."""

    def __init__(self, resolver: Evaluator) -> None:
        self._resolver = resolver
        self._own_failures: dict[Definition, Failure | None] = {}
        self._sure_imports: dict[Definition, list[model.ImportSite]] = {}
        self._without_failure: set[Definition] = set()  # in their own code, and in all that they import
        self._being_read = 0  # how many modules are being searched for a failure of their own

    def _is_reached(self, guard: Guard, frame: Frame) -> bool:
        """Tell whether the code under a guard runs whenever its scope does, and no test protects it."""
        standing = self._resolver.logic.standing(guard, frame)
        return standing.is_certain and not standing.ruled_out and not standing.tested

    def always_runs(self, guard: Guard, frame: Frame) -> bool:
        """Tell whether the code under a guard is reached, and has nothing to catch its errors."""
        return not any(handler.carries_on for handler in guard.handlers) and self._is_reached(guard, frame)

    def scopes_run_by_import(self, scope: Definition) -> Iterator[Frame]:
        """Yield a module, and the bodies of the classes that it always defines."""
        frame = self._resolver.frame(scope)
        yield frame
        for inner in scope.body.inner:
            if inner.is_class and self.always_runs(inner.guard, frame):
                yield from self.scopes_run_by_import(inner)

    def _modules_named_by(self, imported: Expression) -> Iterator[Definition]:
        """Yield the scanned modules that one import names, parents first, unless the scan imported them."""
        assert isinstance(imported, model.Import | model.ImportFrom)
        modules = self._resolver.modules
        names = with_parents(imported.module)
        if isinstance(imported, model.ImportFrom):
            package = modules.get(imported.module) if f"{imported.module}.{imported.name}" in modules.rows else None
            if package and imported.name not in package.body.names:
                names.append(f"{imported.module}.{imported.name}")
        not_imported = (name for name in names if name in modules.rows and not modules.rows[name].was_imported)
        yield from filter(None, map(modules.get, not_imported))

    def _imports_always_made_by(self, module: Definition) -> list[model.ImportSite]:
        if module not in self._sure_imports:
            frame = self._resolver.frame(module)
            sites = import_sites(module.body)
            self._sure_imports[module] = [site for site in sites if self.always_runs(site.guard, frame)]
        return self._sure_imports[module]

    def modules_run_by(self, imported: Expression, *, known_to_work: Container[Definition]) -> Iterator[Definition]:
        """Yield each module whose code an import always runs, except those known to work and all that they import."""
        modules = [module for module in self._modules_named_by(imported) if module not in known_to_work]
        seen = set(modules)
        for module in modules:
            yield module
            for site in self._imports_always_made_by(module):
                for named in self._modules_named_by(site.value):
                    if named not in seen and named not in known_to_work:
                        seen.add(named)
                        modules.append(named)

    def missing_import(self, imported: Expression, frame: Frame) -> Missing | None:
        """Return the name or the package that an import needs, and that surely is not there."""
        options = self._resolver.evaluate(imported, frame)
        match values.live(options):
            case [External(name)] if isinstance(imported, model.Import | model.ImportFrom):
                package = name.partition(".")[0]
                if imported.module.partition(".")[0] == package and self._resolver.can_import(package) is False:
                    return Missing(package, "ModuleNotFoundError", failing_reads.NOT_INSTALLED)
        missing = values.surely_missing(options)
        return missing if missing and not missing.guarded else None

    def _failing_lines(self, frame: Frame) -> Iterator[Failure]:
        """Yield the lines of a scope that raise if they run."""
        scope = frame.definition
        for site in import_sites(scope.body):
            missing = self.missing_import(site.value, frame) if self._is_reached(site.guard, frame) else None
            if missing:
                yield Failure(missing.error, scope, site.guard, site.line, missing)
        yield from failing_reads.of_attributes(self._resolver, frame)
        yield from failing_reads.of_names(self._resolver, frame)
        for statement in scope.body.raises:
            yield Failure(statement.exception, scope, statement.guard, statement.line)

    def _uncaught_failures(self, frame: Frame) -> Iterator[Failure]:
        """Yield the failures that running a scope must meet, in its own lines or in an import under a `try`."""
        for failure in sorted(self._failing_lines(frame), key=lambda failure: failure.line):
            if not values.absorbs(failure.guard.handlers, failure.error) and self._is_reached(failure.guard, frame):
                yield failure
        for site in import_sites(frame.definition.body):
            if site.guard.handlers and self._is_reached(site.guard, frame):
                inside = self.failure_of(site.value)
                if inside and not values.absorbs(site.guard.handlers, inside.error):
                    yield inside

    def _own_failure(self, module: Definition) -> Failure | None:
        """Return the first line of a module's own code that must raise."""
        if module in self._own_failures:
            return self._own_failures[module]
        self._own_failures[module] = None  # the answer for a `try` in it that leads back to it
        self._being_read += 1
        failures: list[Failure] = []
        try:
            for frame in self.scopes_run_by_import(module):
                failures += self._uncaught_failures(frame)
        finally:
            self._being_read -= 1
        self._own_failures[module] = next(iter(failures), None)
        return self._own_failures[module]

    def failure_of(self, imported: Expression) -> Failure | None:
        """Return a line in the imported code that must raise, or None if there is none."""
        modules = []
        for module in self.modules_run_by(imported, known_to_work=self._without_failure):
            failure = self._own_failure(module)
            if failure:
                return failure
            modules.append(module)
        if not self._being_read:  # otherwise one of them may be the module that is still being read
            self._without_failure.update(modules)
        return None

    def first_circular_import(self, name: str) -> Failure | None:
        """Follow `import name` in a fresh interpreter. Return the import of a name that is not yet defined by then."""
        running: dict[Definition, int] = {}  # the modules that are halfway, each with the line that it is at
        started: set[Definition] = set()

        def run(imported: Expression) -> Iterator[Failure]:
            for module in self._modules_named_by(imported):
                if module in started:
                    continue
                started.add(module)
                for site in self._imports_always_made_by(module):
                    running[module] = site.line
                    yield from run(site.value)
                    if self._is_not_yet_defined(site.value, running):
                        yield Failure("ImportError", module, site.guard, site.line)
                running.pop(module, None)

        return next(run(model.Import(name)), None)

    def _is_not_yet_defined(self, imported: Expression, running: dict[Definition, int]) -> bool:
        """Tell whether an import takes a name from a module that is halfway, and defines it only further down."""
        modules = self._resolver.modules
        if not isinstance(imported, model.ImportFrom) or f"{imported.module}.{imported.name}" in modules.rows:
            return False
        source = next((module for module in running if module.name == imported.module), None)
        if source is None or source.body.stars or source.why_open:
            return False
        bindings = source.body.bindings.get(imported.name, [])
        return bool(bindings) and all(binding.line > running[source] for binding in bindings)
