"""The python probe: each package's copies, API and call outlines, from source and, on a host, from importing it."""

import os
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.formats.python.redaction import SWITCH_VALUE
from ixprobe.report import tables
from ixprobe.report.model import Copy, FailedImport, Package, Python
from ixprobe.report.python_modules import Modules
from ixprobe.report.tables import PythonName
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.stack import importing
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths, secrets

from . import compiled, dependencies, listed, rows, sources
from .rows import ModuleRows


def _module_files(context: StackContext) -> dict[str, str]:
    files = context.module_files
    # A compiled module's submodules have no file of their own.
    for name, live in context.imports.modules.items():
        if live.file.endswith(".so"):
            files.setdefault(name, context.files.resolve(live.file))
    return files


def _starred_names(modules: Modules, name: str, known: set[str]) -> Iterator[PythonName]:
    module = modules.get(name)
    assert module
    for star in reversed(module.body.stars):
        for brought in modules.star_names(star.module):
            full = f"{name}.{brought}"
            if full not in known:
                known.add(full)
                yield PythonName(full, "import", f"{star.module}.{brought}", module.file, str(star.line))


def _without_the_usual_file(row: PythonName, files: dict[str, str]) -> PythonName:
    """Paths would be half of the table."""
    if row.kind == "module" or row.file != tables.file_of_its_module(row.name, files):
        return row
    return PythonName(row.name, row.kind, row.signature, "", row.line)


def _write_tables(context: StackContext, package: str, own: dict[str, ModuleRows], modules: Modules) -> None:
    names = [name for each in own.values() for name in each.names]
    known = {name.name for name in names if name.kind != "module"}
    for module, each in own.items():
        if each.has_stars:
            names += _starred_names(modules, module, known)
    files = {name: each.module.file for name, each in own.items()}
    context.write_table(tables.api_table(package), (_without_the_usual_file(row, files) for row in names))
    context.write_table(tables.module_table(package), (each.module for each in own.values()))
    context.write_table(tables.seen_table(package), (row for each in own.values() for row in each.seen))


def _switches(context: StackContext) -> dict[str, str | None]:
    """A key or a token is not named at all, and of any other variable only a value such as 1 or false is kept."""
    prefixes = tuple(each.prefix for each in profiles.switches())
    found = {}
    for name, value in sorted(context.environment.items()):
        if name.startswith(prefixes) and not secrets.is_secret_name(name):
            found[name] = value if SWITCH_VALUE.fullmatch(value) else None
    return found


def _note_unread_packages(context: StackContext) -> None:
    for name in set(context.stack.requested) - context.python_files.keys():
        context.gap(name, "no such package is on the target interpreter's path", kind="module")
    for archive in filter(context.files.is_file, context.stack.site.folders):
        context.gap(archive, "it is on the interpreter's path, and an archive is not read")


def _note_import_failures(context: StackContext) -> None:
    # The ops probe tells of torch. A plug-in that is gone is a problem, and leaves nothing unread.
    gone = context.stack.plugin_packages - context.python_files.keys()
    for step, reason in context.imports.failures.items():
        if step not in (profiles.tensor_library().package, importing.REPORT_OPS, *gone):
            context.gap(step, reason, kind="import")
    for package in gone - context.imports.failures.keys():
        if context.source == "files" or context.imports.modules:
            context.gap(package, "an entry point names it, and its files were not found", kind="module")


def _loose_modules(context: StackContext, files: dict[str, str]) -> dict[str, str]:
    """Among given files, a compiled module outside any package goes by the name in its PyInit_."""
    if context.source != "files":
        return {}
    report, in_packages = context.report_so_far(), set(files.values())
    folders = [os.path.dirname(file) for name, file in files.items() if "." not in name and "/__init__." in file]
    loose: dict[str, str] = {}
    for library in report.libraries:
        if library.dump or library.path in in_packages or any(paths.is_under(library.path, each) for each in folders):
            continue
        for name in filter(str.isidentifier, report.module_names(library)):
            if name in loose or name in files:
                context.gap(name, f"{library.path} is another module of this name, and is not listed", kind="compiled")
            else:
                loose[name] = library.path
    return loose


def _read_compiled(context: StackContext, files: dict[str, str]) -> dict[str, ModuleRows]:
    """Where an import saw a module, that wins."""
    report, found = context.report_so_far(), dict[str, ModuleRows]()
    for name, file in files.items():
        if paths.is_shared_object_name(file) and name not in context.imports.modules:
            modules = compiled.modules(report, name, context.files.resolve(file))
            found |= {module.name: rows.of_compiled(module) for module in modules}
            doubted = [module for module in modules if module.why_open]
            # A doubt about the whole file would be told again for each submodule.
            for module in doubted[:1] if modules[0].why_open else doubted:
                context.gap(module.name, module.why_open, kind="compiled")
    return found


def _copies(context: StackContext, package: str, loose: dict[str, str]) -> list[Copy]:
    if package in loose:
        return [Copy(loose[package], version=None, wins=True, why="given as a path")]
    return context.copies(package)


def run(context: StackContext) -> Python | None:
    stack = context.stack
    early = sources.while_importing(context)
    files = _module_files(context)
    loose = _loose_modules(context, files)
    pasted = listed.modules(context, read_packages={*stack.api_packages, *loose})
    if not stack.api_packages and not loose and not pasted and not context.options.focus:
        return None
    _note_unread_packages(context)
    _note_import_failures(context)
    read = _read_compiled(context, files | loose)
    read |= sources.read_all(context, {name: file for name, file in files.items() if name not in read}, early)
    read |= {module.name: rows.of_listed(module) for module in pasted}
    loose |= {module.name: module.file for module in pasted if "." not in module.name}
    seen = [row for each in read.values() for row in each.seen]
    modules = Modules([each.module for each in read.values()], seen)
    packages = []
    for package in sorted({*stack.api_packages, *loose}):
        own = {name: each for name, each in read.items() if paths.is_within(name, package)}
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
    replaced = [replacement for each in read.values() for replacement in each.replaced]
    return Python(
        packages=packages,
        replaced=sorted(replaced, key=lambda each: each.name),
        plugins=stack.plugins,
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
