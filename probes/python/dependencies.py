"""The names that the stack imports from other installed packages. Only the modules on the way to each are read."""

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
# A package with one of these can make up submodules that have no file.
_MAKES_MODULES = ("sys.modules", "meta_path", "__path__")


class _Package:
    def __init__(self, context: StackContext, name: str) -> None:
        self._context, self._name = context, name
        self._portions = context.stack.site.portions(name)
        self._parsed: dict[str, Definition | None] = {}

    def _places(self, module: str) -> list[str]:
        inner = module.split(".")[1:]
        return [os.path.join(portion, *inner) for portion in self._portions]

    def _file(self, module: str) -> str | None:
        files = (file for place in self._places(module) for file in (f"{place}/__init__.py", f"{place}.py", place))
        return next((file for file in files if file.endswith(".py") and self._context.files.is_file(file)), None)

    def _is_there(self, module: str) -> bool:
        """In any form: source, a folder, bytecode or a compiled module."""
        places = self._places(module)
        beside = (self._context.glob(os.path.dirname(place), f"{os.path.basename(place)}.*") for place in places)
        return any(map(self._context.files.exists, places)) or any(not f.endswith(".pyi") for fs in beside for f in fs)

    def _read(self, module: str) -> Definition | None:
        file = self._file(module)
        try:
            source = rows.source_of(self._context, file) if file else ""
            tree = syntax.parse(source, module)
        except rows.UNREADABLE:
            return None
        read = statements.module_of(tree, source, name=module, file=file or "")
        read.why_open = module_index.why_open(tree, source)
        return read if file else None

    def _module(self, module: str) -> Definition | None:
        if module not in self._parsed:
            self._parsed[module] = self._read(module) if paths.is_within(module, self._name) else None
        return self._parsed[module]

    def _may_make_modules(self, module: str) -> bool:
        file = self._file(module)
        if file is None:  # a compiled module may, and a namespace package has parts elsewhere
            return True
        text = self._context.files.read_text(file)
        return not file.endswith("__init__.py") or any(sign in text for sign in _MAKES_MODULES)

    def absent_module(self, module: str) -> Neighbour | None:
        """The first part of the name that has no file."""
        parts = module.split(".")
        for length in range(2, len(parts) + 1):
            inner, outer = ".".join(parts[:length]), ".".join(parts[: length - 1])
            if not self._is_there(inner):
                known = None if self._may_make_modules(outer) else self._file(outer)
                return Neighbour(inner, "absent module", "", known) if known else None
        return None

    def _lacks(self, module: Definition | None, name: str, depth: int = 0) -> bool:
        if module is None or module.why_open or depth > _MOST_REEXPORTS or self._is_there(f"{module.name}.{name}"):
            return False
        body = module.body
        if name in body.bindings or "__getattr__" in body.bindings or module.may_mention(f"global {name}"):
            return False
        return all(self._lacks(self._module(star.module), name, depth + 1) for star in body.stars)

    def _function(self, module: Definition | None, name: str, depth: int = 0) -> Definition | None:
        """Where the name surely is one plain function."""
        bindings = module.body.bindings.get(name, []) if module and depth < _MOST_REEXPORTS else []
        value = bindings[0].value if len(bindings) == 1 else None
        if isinstance(value, model.ImportFrom):
            return self._function(self._module(value.module), value.name, depth + 1)
        if isinstance(value, model.Defined) and value.definition.is_function and not value.definition.decorators:
            return value.definition
        return None

    def member(self, module_name: str, name: str) -> Neighbour | None:
        module, dotted = self._module(module_name), f"{module_name}.{name}"
        function = self._function(module, name)
        if function:
            return Neighbour(dotted, "function", function.signature, function.module.file)
        if module and not name.startswith("__") and self._lacks(module, name):
            return Neighbour(dotted, "absent", "", module.file)
        return None

    def look_up(self, imported: str) -> Neighbour | None:
        module, _, name = imported.partition(":")
        return self.absent_module(module) or (self.member(module, name) if name else None)

    def defined_in(self, file: str, names: Iterable[str]) -> Iterator[Neighbour]:
        """The functions and methods of these names."""
        real = [self._context.files.resolve(portion) for portion in self._portions]
        folder = next((os.path.dirname(each) for each in real if paths.is_under(file, each)), None)
        inner = os.path.relpath(file, folder).removesuffix(".py").removesuffix("/__init__") if folder else ""
        dotted = inner.replace("/", ".")
        module = self._read(dotted) if paths.is_within(dotted, self._name) else None
        for name in names if module else ():
            for each in module.walk(name) if module else ():
                is_meant = name in (each.short_name, each.parent and each.parent.short_name)
                if each.is_function and is_meant and not each.decorators:
                    yield Neighbour(each.name, "function", each.signature, file)


def _of_the_error(context: StackContext) -> Iterator[Neighbour]:
    yield from (Neighbour(name, "absent", "", file) for name, file in context.imports.absent.items())
    definitions = context.options.focus.definitions if context.options.focus else ()
    for package, files in context.stack.defining_files.items():
        for file in files if package not in context.stack.api_packages else ():
            yield from _Package(context, package).defined_in(file, definitions)


def _imported_names(context: StackContext, modules: Iterable[rows.ModuleRows]) -> set[str]:
    """Return what the modules import from other packages, each as `module` or `module:name`."""
    imported = {name for module in modules for name in module.foreign}
    focus = context.options.focus
    if focus is None:
        return imported
    return {*focus.modules, *(name for name in imported if any(word in name for word in focus.words))}


def _by_package(context: StackContext, imported: set[str]) -> dict[str, list[str]]:
    """Group imported names by their package, for the installed packages that the scan does not read whole."""
    stack = context.stack
    distributed = {name for each in stack.site.distributions for name in stack.site.modules_of(each)}
    by_package = defaultdict(list)
    for name in sorted(imported):
        package = name.partition(":")[0].partition(".")[0]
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
        return list(filter(None, map(_Package(context, package).look_up, by_package[package])))

    found = set(_of_the_error(context))
    for _, result in context.each(look_up, list(filter(stack.site.winner, by_package))):
        if not isinstance(result, Failure):
            found.update(result)
    if found:
        context.write_table(NEIGHBOURS_TABLE, found)
