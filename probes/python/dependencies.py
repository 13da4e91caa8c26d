"""Look up the names that the stack imports from its dependencies, parsing only the modules that each name needs."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ixprobe.formats.python import model, module_index, statements, syntax
from ixprobe.formats.python.model import Definition
from ixprobe.report.tables import NEIGHBOURS_TABLE, Neighbour
from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

from . import rows

_MOST_REEXPORTS = 8
# A package whose source mentions one of these can create submodules that have no file.
_MAKES_MODULES = ("sys.modules", "meta_path", "__path__")


class _Dependency:
    """An installed package whose modules are parsed on demand."""

    def __init__(self, context: StackContext, name: str) -> None:
        self._context = context
        self._name = name
        self._portions = context.stack.site.portions(name)
        self._parsed: dict[str, Definition | None] = {}

    def _base_paths(self, module: str) -> list[str]:
        """Return a module's possible paths without a suffix, one for each portion of the package."""
        inner = module.split(".")[1:]
        return [os.path.join(portion, *inner) for portion in self._portions]

    def _source_file(self, module: str) -> str | None:
        """Return a module's .py file, or None if it has none."""
        for base in self._base_paths(module):
            for file in (f"{base}/__init__.py", f"{base}.py", base):  # a top-level module's portion is its file
                if file.endswith(".py") and self._context.files.is_file(file):
                    return file
        return None

    def _exists(self, module: str) -> bool:
        """Tell whether a module exists as source, a folder, bytecode or an extension module. A stub does not count."""
        bases = self._base_paths(module)
        if any(map(self._context.files.exists, bases)):
            return True
        for base in bases:
            files = self._context.glob(os.path.dirname(base), f"{os.path.basename(base)}.*")
            if any(not file.endswith(".pyi") for file in files):
                return True
        return False

    def _parse(self, module: str) -> Definition | None:
        """Parse a module's source. Return None if it has none, or if it cannot be read."""
        file = self._source_file(module)
        if file is None:
            return None
        try:
            source = rows.source_of(self._context, file)
            tree = syntax.parse(source, module)
        except rows.UNREADABLE:
            return None
        definition = statements.module_of(tree, source, name=module, file=file)
        definition.why_open = module_index.why_open(tree, source)
        return definition

    def _module(self, module: str) -> Definition | None:
        """Return a module of this package, parsed once. Return None for a module of another package."""
        if module not in self._parsed:
            self._parsed[module] = self._parse(module) if paths.is_within(module, self._name) else None
        return self._parsed[module]

    def _may_make_modules(self, module: str) -> bool:
        """Tell whether a module may have submodules that have no file."""
        file = self._source_file(module)
        if file is None:  # a compiled module may, and a namespace package has parts elsewhere
            return True
        text = self._context.files.read_text(file)
        return not file.endswith("__init__.py") or any(sign in text for sign in _MAKES_MODULES)

    def absent_module(self, module: str) -> Neighbour | None:
        """Return a row for the first part of a dotted module name that is surely missing, or None."""
        parts = module.split(".")
        for length in range(2, len(parts) + 1):
            child = ".".join(parts[:length])
            if self._exists(child):
                continue
            parent = ".".join(parts[: length - 1])
            if self._may_make_modules(parent):
                return None
            parent_file = self._source_file(parent)
            return Neighbour(child, "absent module", "", parent_file) if parent_file else None
        return None

    def _lacks(self, module: Definition | None, name: str, depth: int = 0) -> bool:
        """Tell whether a module surely lacks a name, following its star imports. Any doubt gives False."""
        if module is None or module.why_open or depth > _MOST_REEXPORTS:
            return False
        if self._exists(f"{module.name}.{name}"):
            return False
        body = module.body
        if name in body.bindings or "__getattr__" in body.bindings or module.may_mention(f"global {name}"):
            return False
        return all(self._lacks(self._module(star.module), name, depth + 1) for star in body.stars)

    def _find_function(self, module: Definition | None, name: str, depth: int = 0) -> Definition | None:
        """Return the undecorated function that is a name's only value, following re-exports; or None."""
        if module is None or depth >= _MOST_REEXPORTS:
            return None
        bindings = module.body.bindings.get(name, [])
        if len(bindings) != 1:
            return None
        value = bindings[0].value
        if isinstance(value, model.ImportFrom):
            return self._find_function(self._module(value.module), value.name, depth + 1)
        if isinstance(value, model.Defined) and value.definition.is_function and not value.definition.decorators:
            return value.definition
        return None

    def member(self, module_name: str, name: str) -> Neighbour | None:
        """Return a row for a module's member if it is a plain function or surely absent, or else None."""
        module = self._module(module_name)
        dotted = f"{module_name}.{name}"
        function = self._find_function(module, name)
        if function:
            return Neighbour(dotted, "function", function.signature, function.module.file)
        if module and not name.startswith("__") and self._lacks(module, name):
            return Neighbour(dotted, "absent", "", module.file)
        return None

    def look_up(self, imported: str) -> Neighbour | None:
        """Return the row for an import that is written as `module` or `module:name`, or None if it needs none."""
        module, _, name = imported.partition(":")
        absent = self.absent_module(module)
        if absent:
            return absent
        if name:
            return self.member(module, name)
        return None

    def _module_name(self, file: str) -> str:
        """Return the dotted name of the module in a file, or an empty string if the file is outside the package."""
        portions = [self._context.files.resolve(portion) for portion in self._portions]
        for portion in portions:
            if paths.is_under(file, portion):
                relative = os.path.relpath(file, os.path.dirname(portion))
                return relative.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return ""

    def defined_in(self, file: str, names: Iterable[str]) -> Iterator[Neighbour]:
        """Yield a file's undecorated functions that have one of these names, or belong to a definition that has."""
        dotted = self._module_name(file)
        if not paths.is_within(dotted, self._name):
            return
        module = self._parse(dotted)
        if module is None:
            return
        for name in names:
            for definition in module.walk(name):
                parent_name = definition.parent.short_name if definition.parent else None
                is_named = name in (definition.short_name, parent_name)
                if definition.is_function and is_named and not definition.decorators:
                    yield Neighbour(definition.name, "function", definition.signature, file)


def _rows_for_error(context: StackContext) -> Iterator[Neighbour]:
    """Yield the rows for a logged error: the names that an import showed absent, and the functions that it names."""
    for name, file in context.imports.absent.items():
        yield Neighbour(name, "absent", "", file)
    definitions = context.options.focus.definitions if context.options.focus else ()
    for package, files in context.stack.defining_files.items():
        if package in context.stack.api_packages:  # it is read whole
            continue
        for file in files:
            yield from _Dependency(context, package).defined_in(file, definitions)


def _imported_names(context: StackContext, modules: Iterable[rows.ModuleRows]) -> set[str]:
    """Return what the modules import from other packages, each as `module` or `module:name`."""
    imported: set[str] = set()
    for module in modules:
        imported |= module.foreign
    focus = context.options.focus
    if focus is None:
        return imported
    # A scan for an error needs only the imports that the error mentions.
    mentioned = {name for name in imported if any(word in name for word in focus.words)}
    return {*focus.modules, *mentioned}


def _by_package(context: StackContext, imported: set[str]) -> dict[str, list[str]]:
    """Group imported names by their package, for the installed packages that the scan does not read whole."""
    stack = context.stack
    distributed = stack.site.modules_of_all(stack.site.distributions)
    by_package = defaultdict(list)
    for name in sorted(imported):
        package = rows.package_of(name)
        if package in distributed and package not in stack.api_packages:
            by_package[package].append(name)
    return by_package


def write_table(context: StackContext, modules: Iterable[rows.ModuleRows]) -> None:
    """Look up what the modules import from their dependencies. Only functions and absent names get a row."""
    stack = context.stack
    if not stack.python:
        return
    by_package = _by_package(context, _imported_names(context, modules))

    def look_up(package: str) -> list[Neighbour]:
        return list(filter(None, map(_Dependency(context, package).look_up, by_package[package])))

    table = set(_rows_for_error(context))
    for _, result in context.each(look_up, list(filter(stack.site.winner, by_package))):
        if not isinstance(result, Failure):
            table.update(result)
    if table:
        context.write_table(NEIGHBOURS_TABLE, table)
