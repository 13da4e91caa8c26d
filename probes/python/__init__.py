"""The python probe: each package's copies, API and call outlines, from source and, on a host, from importing it."""

from collections.abc import Iterator

from ixprobe import Probe, ProbeContext, profiles
from ixprobe.analysis.python.modules import Modules
from ixprobe.report import tables
from ixprobe.report.model import Copy, Package, Python
from ixprobe.report.tables import PythonName
from ixprobe.scanning.groundwork import Groundwork
from ixprobe.scanning.probe import Failure
from ixprobe.scanning.stack import importing
from ixprobe.support import paths

from . import compiled, outlines
from .outlines import ModuleRows


def _module_files(context: ProbeContext) -> dict[str, str]:
    ground = Groundwork(context)
    files = {name: file for modules in ground.python_files.values() for name, file in modules.items()}
    # A compiled module's submodules have no file of their own.
    for name, live in ground.imports.modules.items():
        if live.file.endswith(".so"):
            files.setdefault(name, context.files.resolve(live.file))
    return files


def _read_all(context: ProbeContext, files: dict[str, str]) -> dict[str, ModuleRows]:
    ground = Groundwork(context)
    live = ground.imports.modules
    rivals = {*ground.stack.plugin_packages, *ground.stack.api_packages}

    def read(name: str) -> ModuleRows:
        return outlines.read(context, name, files[name], live=live.get(name), rivals=rivals)

    found = {}
    for name, rows in context.each(read, sorted(files)):
        if isinstance(rows, Failure):
            rows = outlines.unread(name, files[name], f"could not be read: {rows.reason}")
        if rows.problem:
            context.gap(name, rows.problem, kind="module")
        found[name] = rows
    return found


def _starred_names(modules: Modules, name: str, known: set[str]) -> Iterator[PythonName]:
    module = modules.get(name)
    assert module
    for source, _, line in reversed(module.scope["stars"]):
        for brought in modules.star_names(source):
            if (full := f"{name}.{brought}") not in known:
                known.add(full)
                yield PythonName(full, "import", f"{source}.{brought}", module.scope["file"], str(line))


def _write_tables(context: ProbeContext, package: str, own: dict[str, ModuleRows], modules: Modules) -> None:
    names = [name for rows in own.values() for name in rows.names]
    known = {name.name for name in names if name.kind != "module"}
    for module, rows in own.items():
        if rows.has_stars:
            names += _starred_names(modules, module, known)
    context.write_table(tables.api_table(package), names)
    context.write_table(tables.outline_table(package), (rows.outline for rows in own.values()))
    context.write_table(tables.source_table(package), (rows.source for rows in own.values() if rows.source))


def _note_unread_packages(context: ProbeContext) -> None:
    ground = Groundwork(context)
    for name in set(ground.options.packages) - ground.python_files.keys():
        context.gap(name, "no such package is on the target interpreter's path", kind="module")
    for archive in filter(context.files.is_file, ground.stack.site.folders):
        context.gap(archive, "it is on the interpreter's path, and an archive is not read")


def _note_import_failures(context: ProbeContext) -> None:
    ground = Groundwork(context)
    # The ops probe tells of torch. A plug-in that is gone is a problem, and leaves nothing unread.
    gone = ground.stack.plugin_packages - ground.python_files.keys()
    for step, reason in ground.imports.failures.items():
        if step not in (profiles.tensor_library().package, importing.REPORT_OPS, *gone):
            context.gap(step, reason, kind="import")
    for package in gone - ground.imports.failures.keys():
        if context.source == "files" or ground.imports.modules:
            context.gap(package, "an entry point names it, and its files were not found", kind="module")


def _loose_modules(context: ProbeContext, files: dict[str, str]) -> dict[str, str]:
    """Among given files, a compiled module outside any package goes by the name in its PyInit_."""
    if context.source != "files":
        return {}
    report, in_packages = Groundwork(context).report_so_far(), set(files.values())
    loose: dict[str, str] = {}
    for library in report.libraries:
        if library.dump or library.path in in_packages:
            continue
        for name in filter(str.isidentifier, report.module_names(library)):
            if name in loose or name in files:
                context.gap(name, f"{library.path} is another module of this name, and is not listed", kind="compiled")
            else:
                loose[name] = library.path
    return loose


def _read_compiled(context: ProbeContext, files: dict[str, str]) -> dict[str, ModuleRows]:
    """Where an import saw a module, that wins."""
    ground = Groundwork(context)
    report, found = ground.report_so_far(), dict[str, ModuleRows]()
    for name, file in files.items():
        if paths.is_shared_object_name(file) and name not in ground.imports.modules:
            scopes = compiled.scopes(report, name, context.files.resolve(file))
            found |= {scope["name"]: outlines.of_compiled(scope) for scope in scopes}
            doubts = [scope for scope in scopes if "open" in scope]
            # A doubt about the whole file would be told again for each submodule.
            for scope in doubts[:1] if scopes[0] in doubts else doubts:
                context.gap(scope["name"], scope["open"], kind="compiled")
    return found


def _copies(ground: Groundwork, package: str, loose: dict[str, str]) -> list[Copy]:
    if package in loose:
        return [Copy(loose[package], version=None, wins=True, why="given as a path")]
    return ground.copies(package)


def run(context: ProbeContext) -> Python | None:
    ground = Groundwork(context)
    stack = ground.stack
    files = _module_files(context)
    loose = _loose_modules(context, files)
    if not stack.api_packages and not loose:
        return None
    _note_unread_packages(context)
    _note_import_failures(context)
    read = _read_compiled(context, files | loose)
    read |= _read_all(context, {name: file for name, file in files.items() if name not in read})
    modules = Modules(rows.outline for rows in read.values())
    packages = []
    for package in sorted({*stack.api_packages, *loose}):
        own = {name: rows for name, rows in read.items() if paths.is_within(name, package)}
        if own:
            _write_tables(context, package, own, modules)
        packages.append(
            Package(
                name=package,
                copies=_copies(ground, package, loose),
                plugin=package in stack.plugin_packages,
                requested=package in ground.options.packages,
                modules=len(own),
                imported=package in ground.imports.modules,
            )
        )
    replaced = [replacement for rows in read.values() for replacement in rows.replaced]
    return Python(packages=packages, replaced=sorted(replaced, key=lambda each: each.name), plugins=stack.plugins)


probe = Probe("python", run, "Python APIs, copies of packages, and what each function calls", after=("elf", "native"))
