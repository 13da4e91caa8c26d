"""The python probe: each package's copies, API and call outlines, from source and, on a host, from importing it."""

import os
from collections.abc import Iterator

from ixprobe import Probe
from ixprobe.analysis.python.modules import Modules
from ixprobe.report import tables
from ixprobe.report.model import Copy, Package, Python
from ixprobe.report.tables import PythonName
from ixprobe.scanning import workers
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.stack import discovery as stacks
from ixprobe.scanning.stack import importing, python_files
from ixprobe.scanning.stack.site import Site

from . import outlines as python_outlines
from .outlines import ModuleRows


def _read_all(scan: Scan, files: dict[str, str]) -> dict[str, ModuleRows]:
    live = scan.once(importing.find).modules
    stack = scan.once(stacks.find)
    rivals = {*stack.plugins.values(), *stack.api_packages}

    def read(name: str) -> ModuleRows:
        return python_outlines.read(scan, name, files[name], live.get(name), rivals)

    found = {}
    for done, (name, rows) in enumerate(workers.each(read, sorted(files), scan.options.jobs), 1):
        scan.options.progress("python", done, len(files))
        if isinstance(rows, workers.Failure):
            rows = python_outlines.unread(name, files[name], f"{files[name]} could not be read: {rows.reason}")
        if rows.problem:
            scan.gap("module", name, rows.problem)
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


def _copies(scan: Scan, name: str) -> list[Copy]:
    copies = scan.once(stacks.find).site.copies(name)
    here = Site(scan.source, {os.getcwd(): ""}).copies(name) if scan.source.kind == "host" and copies else []
    listed = {scan.source.resolve(copy.path) for copy in copies}
    why = "in the working directory: it wins only in a Python that is started there"
    real = [copy for copy in here if scan.source.glob(copy.path, "__init__.py") or scan.source.is_file(copy.path)]
    return copies + [
        Copy(copy.path, copy.version, False, why) for copy in real if scan.source.resolve(copy.path) not in listed
    ]


def run(scan: Scan) -> Python | None:
    stack, by_package = scan.once(stacks.find), scan.once(python_files.find)
    for name in set(scan.options.packages) - set(by_package):
        scan.gap("module", name, "no such package is on the target interpreter's path")
    if not stack.api_packages:
        return None
    imports = scan.once(importing.find)
    for step, reason in imports.failures.items():
        if step not in ("torch", "<ops>"):  # those are the ops probe's
            scan.gap("import", step, reason)
    files = {name: file for modules in by_package.values() for name, file in modules.items()}
    # A compiled module's submodules have no file of their own.
    files |= {
        name: scan.source.resolve(each.file)
        for name, each in imports.modules.items()
        if name not in files and each.file.endswith(".so")
    }
    read = _read_all(scan, files)
    modules = Modules(rows.outline for rows in read.values())

    packages = []
    for package in stack.api_packages:
        own = {name: rows for name, rows in read.items() if name.partition(".")[0] == package}
        names = [name for rows in own.values() for name in rows.names]
        known = {name.name for name in names if name.kind != "module"}
        names += [each for name, rows in own.items() if rows.has_stars for each in _starred_names(modules, name, known)]
        if own:
            scan.write_table(tables.api_table(package), names)
            scan.write_table(tables.outline_table(package), (rows.outline for rows in own.values()))
            scan.write_table(tables.source_table(package), (rows.source for rows in own.values() if rows.source))
        is_plugin = package in stack.plugins.values()
        packages.append(
            Package(
                package,
                _copies(scan, package),
                is_plugin,
                package in scan.options.packages,
                len(own),
                package in imports.modules,
            )
        )
    replaced = [replacement for rows in read.values() for replacement in rows.replaced]
    return Python(packages, sorted(replaced, key=lambda each: each.name))


probe = Probe("python", with_scan(run), "Python APIs, copies of packages, and what each function calls", after=("elf",))
