"""The python probe: each package's copies, names and source, from its files and, on a host, from importing it.

`sources` reads the modules in workers, and `rows` turns each one into table rows. `live` adds what an import showed.
`compiled` lists the names in extension modules that were not imported, and `listed` those in a listing that the
user pasted. `dependencies` looks up the names that the stack imports from other packages.
This module joins their results, and writes three tables for each package.
"""

import os
from collections.abc import Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.formats.python.redaction import SWITCH_VALUE
from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.report import tables
from ixprobe.report.model import Copy, FailedImport, Package, Plugin, Python, Replacement
from ixprobe.report.python_modules import Modules
from ixprobe.report.tables import PythonName
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack import importing
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths, secrets

from . import compiled, dependencies, listed, rows, sources
from .rows import ModuleRows


def _module_files(context: StackContext) -> dict[str, str]:
    """Return the file of each module, including the submodules that only importing an extension module showed."""
    files = context.module_files
    # A compiled module's submodules have no file of their own.
    for name, live in context.imports.modules.items():
        if live.file.endswith(".so"):
            files.setdefault(name, context.files.resolve(live.file))
    return files


def _star_imported_names(modules: Modules, name: str, known: set[str]) -> Iterator[PythonName]:
    """Yield a row for each new name that a module gets by `from x import *`, and add the name to `known`."""
    module = modules.get(name)
    assert module
    for star in reversed(module.body.stars):  # a later import overrides an earlier one
        for imported in modules.star_names(star.module):
            dotted = f"{name}.{imported}"
            if dotted not in known:
                known.add(dotted)
                yield PythonName(dotted, "import", f"{star.module}.{imported}", module.file, str(star.line))


def _omit_module_file(row: PythonName, files: dict[str, str]) -> PythonName:
    """Blank a row's file if it is that of its module. Paths would otherwise be half of the table's size."""
    if row.kind == "module" or row.file != tables.file_of_its_module(row.name, files):
        return row
    return PythonName(row.name, row.kind, row.signature, "", row.line)


def _write_tables(context: StackContext, package: str, own: dict[str, ModuleRows], modules: Modules) -> None:
    """Write a package's tables of names, modules and run-time names. `own` has its modules; `modules` has all."""
    names: list[PythonName] = []
    seen: list[SeenRow] = []
    for module_rows in own.values():
        names += module_rows.names
        seen += module_rows.seen
    known = {name.name for name in names if name.kind != "module"}
    for module, module_rows in own.items():
        if module_rows.has_stars:
            names += _star_imported_names(modules, module, known)
    files = {module: module_rows.module.file for module, module_rows in own.items()}
    context.write_table(tables.api_table(package), (_omit_module_file(row, files) for row in names))
    context.write_table(tables.module_table(package), (module_rows.module for module_rows in own.values()))
    context.write_table(tables.seen_table(package), seen)


def _switches(context: StackContext) -> dict[str, str | None]:
    """Return the environment variables that configure the frameworks.

    A value is kept only if it is one such as 1, false or cpu, and never for a key or a token.
    """
    prefixes = tuple(switch.prefix for switch in profiles.switches())
    variables = {}
    for name, value in sorted(context.environment.items()):
        if name.startswith(prefixes):
            is_harmless = SWITCH_VALUE.fullmatch(value) or value in profiles.platforms().known
            variables[name] = value if is_harmless and not secrets.is_secret_name(name) else None
    return variables


def _note_unread_packages(context: StackContext) -> None:
    """Record a gap for each --package that was not found, and for each archive on the import path."""
    for name in set(context.stack.requested) - context.python_files.keys():
        context.gap(name, "no such package is on the target interpreter's path", kind="module")
    for archive in filter(context.files.is_file, context.stack.site.folders):
        context.gap(archive, "it is on the interpreter's path, and an archive is not read")


def _note_import_failures(context: StackContext) -> None:
    """Record a gap for each failed import, and for each plug-in that has no files and no failed import."""
    # The ops probe reports torch's failure. A missing plug-in that fails to import is a problem, and not a gap.
    missing_plugins = context.stack.plugin_packages - context.python_files.keys()
    for step, reason in context.imports.failures.items():
        if step not in (profiles.tensor_library().package, importing.REPORT_OPS, *missing_plugins):
            context.gap(step, reason, kind="import")
    for package in missing_plugins - context.imports.failures.keys():
        if context.source == "files" or context.imports.modules:
            context.gap(package, "an entry point names it, and its files were not found", kind="module")


def _loose_modules(context: StackContext, files: dict[str, str]) -> dict[str, str]:
    """Return the given extension modules that lie outside any package, by the name in their `PyInit_` symbol."""
    if context.source != "files":
        return {}
    report = context.report_so_far()
    in_packages = set(files.values())
    folders = [os.path.dirname(file) for name, file in files.items() if "." not in name and "/__init__." in file]
    loose: dict[str, str] = {}
    for library in report.libraries:
        if library.dump or library.path in in_packages:
            continue
        if any(paths.is_under(library.path, folder) for folder in folders):
            continue
        for name in filter(str.isidentifier, report.module_names(library)):
            if name in loose or name in files:
                context.gap(name, f"{library.path} is another module of this name, and is not listed", kind="compiled")
            else:
                loose[name] = library.path
    return loose


def _read_compiled(context: StackContext, files: dict[str, str]) -> dict[str, ModuleRows]:
    """Return the rows of the extension modules that were not imported, from what their machine code shows."""
    report = context.report_so_far()
    read: dict[str, ModuleRows] = {}
    for name, file in files.items():
        if not paths.is_shared_object_name(file) or name in context.imports.modules:
            continue
        modules = compiled.modules(report, name, context.files.resolve(file))
        read |= {module.name: rows.of_compiled(module) for module in modules}
        incomplete = [module for module in modules if module.why_open]
        if modules[0].why_open:  # a gap for the whole file would be repeated for each submodule
            incomplete = modules[:1]
        for module in incomplete:
            context.gap(module.name, module.why_open, kind="compiled")
    return read


def _copies(context: StackContext, package: str, loose: dict[str, str]) -> list[Copy]:
    """Return a package's copies. A loose module has only the file that was given."""
    if package in loose:
        return [Copy(loose[package], version=None, wins=True, why="given as a path")]
    return context.copies(package)


def _with_its_answer(context: StackContext, plugin: Plugin) -> Plugin:
    """Note whether a platform plug-in named its platform when the scan called it."""
    if plugin.group != profiles.platforms().plugin_group:
        return plugin
    return replace(plugin, is_active=context.imports.returns_a_value.get(plugin.target))


def run(context: StackContext) -> Python | None:
    """Read every module of the stack's packages, and write their tables. Return None if there is nothing to read."""
    stack = context.stack
    files = _module_files(context)
    loose = _loose_modules(context, files)
    pasted = listed.modules(context, read_packages={*stack.api_packages, *loose})
    if not stack.api_packages and not loose and not pasted and not context.options.focus:
        return None
    _note_unread_packages(context)
    _note_import_failures(context)
    read = _read_compiled(context, files | loose)
    read |= sources.read_all(context, {name: file for name, file in files.items() if name not in read})
    read |= {module.name: rows.of_listed(module) for module in pasted}
    loose |= {module.name: module.file for module in pasted if "." not in module.name}
    seen: list[SeenRow] = []
    replaced: list[Replacement] = []
    for module_rows in read.values():
        seen += module_rows.seen
        replaced += module_rows.replaced
    modules = Modules([module_rows.module for module_rows in read.values()], seen)
    packages = []
    for package in sorted({*stack.api_packages, *loose}):
        own = {name: module_rows for name, module_rows in read.items() if paths.is_within(name, package)}
        if own:
            _write_tables(context, package, own, modules)
        packages.append(
            Package(
                name=package,
                copies=_copies(context, package, loose),
                plugin=package in stack.plugin_packages,
                requested=package in context.stack.requested,
                modules=len(own),
                imported=package in context.imports.modules,
            )
        )
    dependencies.write_table(context, read.values())
    return Python(
        packages=packages,
        replaced=sorted(replaced, key=lambda replacement: replacement.name),
        plugins=[_with_its_answer(context, plugin) for plugin in stack.plugins],
        installed=stack.site.top_level_names() if stack.python else None,
        switches=_switches(context),
        failed_imports=[FailedImport(step, frames) for step, frames in sorted(context.imports.frames.items())],
    )


# Other probes go first, as this one has to wait for the imports.
probe = Probe(
    "python",
    run,
    "Python APIs, copies of packages, and what each function calls",
    after=("elf", "native", "packages"),
)
