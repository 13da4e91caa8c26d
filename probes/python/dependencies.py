"""Look up the names that the stack imports from its dependencies, parsing only the modules that each name needs."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ixprobe.report.tables import NEIGHBOURS_TABLE, Neighbour
from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

from . import outlines, rows
from .outlines import Outline

_MOST_REEXPORTS = 8
# A package whose source mentions one of these can create submodules that have no file.
_MAKES_MODULES = ("sys.modules", "meta_path", "__path__")


class _Dependency:
    """An installed package whose modules are parsed on demand."""

    def __init__(self, context: StackContext, name: str) -> None:
        self._context = context
        self._name = name
        self._portions = context.stack.site.portions(name)
        self._outlines: dict[str, Outline | None] = {}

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

    def _outline(self, module: str) -> Outline | None:
        """Return the outline of a module of this package. Return None for another package's, or one without source."""
        if module not in self._outlines:
            file = self._source_file(module) if paths.is_within(module, self._name) else None
            self._outlines[module] = outlines.read(self._context, module, file) if file else None
        return self._outlines[module]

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

    def _lacks(self, module: str, name: str, depth: int = 0) -> bool:
        """Tell whether a module surely lacks a name, following its star imports. Any doubt gives False."""
        outline = self._outline(module)
        if outline is None or outline.is_open or depth > _MOST_REEXPORTS:
            return False
        if name in outline.names or self._exists(f"{module}.{name}"):
            return False
        return all(self._lacks(star, name, depth + 1) for star in outline.stars)

    def _function_row(self, dotted: str, module: str, name: str) -> Neighbour | None:
        """Return the row of the undecorated function that is a name's only value, following re-exports; or None."""
        for _ in range(_MOST_REEXPORTS):
            outline = self._outline(module)
            if outline and name in outline.signatures:
                return Neighbour(dotted, "function", outline.signatures[name], outline.file)
            if outline is None or name not in outline.imports:
                break
            module, name = outline.imports[name]
        return None

    def member(self, module: str, name: str) -> Neighbour | None:
        """Return a row for a module's member if it is a plain function or surely absent, or else None."""
        dotted = f"{module}.{name}"
        outline = self._outline(module)
        if outline and not name.startswith("__") and self._lacks(module, name):
            return Neighbour(dotted, "absent", "", outline.file)
        return self._function_row(dotted, module, name)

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
        module = outlines.parse(self._context, dotted, file)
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
