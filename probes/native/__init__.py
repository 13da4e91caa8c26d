"""The native probe: the Python functions, torch ops and kernels in machine code, and the calls between them.

This module chooses the libraries: extension modules, libraries that register ops or hold device code, and their
dependencies. Large runtime libraries are left out. `rows` reads each one in a worker process, and builds its
tables. What a library registers with Python or torch is called its offers.
"""

import functools
import os

from ixprobe.formats.elf.layout import Layout
from ixprobe.profiles import families
from ixprobe.report import tables
from ixprobe.report.model import CompiledLibrary, Library, Native
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.scan import Focus
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths
from ixprobe.support.graphs import closure

from .rows import LibraryRows, read_library

_LARGE_RUNTIME = "it is a large runtime library, whose machine code is not read"


def _libraries_with_offers(context: StackContext, report: ReportReader) -> list[Library]:
    """Return the extension modules whose names the report lists, and the libraries that register ops."""
    files = set(context.module_files.values())
    modules = []
    for library in report.libraries:
        is_listed = library.path in files or context.source == "files"
        if is_listed and not library.dump and report.module_names(library):
            modules.append(library)
    return modules + report.op_registrars()


def _add_dependencies(report: ReportReader, first: list[Library]) -> list[Library]:
    """Return these libraries and all that they need, directly or not. Dumps and large runtimes are left out."""
    readable = [
        library for library in report.libraries if not library.dump and not families.is_large_runtime(library.name)
    ]
    index_by_name = {}
    for index, library in enumerate(readable):
        for name in library.names:
            index_by_name[name] = index

    def needs(index: int) -> list[int]:
        needed = map(os.path.basename, readable[index].needed)
        return [index_by_name[name] for name in needed if name in index_by_name]

    first_paths = {library.path for library in first}
    starts = [index for index, library in enumerate(readable) if library.path in first_paths]
    return [readable[index] for index in sorted(closure(starts, needs))]


def _contains_any_word(context: StackContext, library: Library, words: frozenset[str]) -> bool:
    """Tell whether a library's .rodata holds any of the words. Without that section it may, so return True."""
    with context.open(library.path) as file:
        elf = Layout(file)
        sections = [section for section in elf.sections if section.name == ".rodata"]
        texts = [elf.read(section.offset, section.size, "its texts") for section in sections]
    if not texts:
        return True
    for word in words:
        encoded = word.encode()
        if any(encoded in text for text in texts):
            return True
    return False


def _relevant_to_error(focus: Focus, context: StackContext, libraries: list[Library]) -> list[Library]:
    """Keep the modules that are said to lack a name, and the libraries whose strings hold a word of the error."""
    named_files = set()
    for name, file in context.module_files.items():
        if any(paths.is_within(module, name) for module in focus.modules):
            named_files.add(file)
    return [
        library
        for library in libraries
        if library.path in named_files or _contains_any_word(context, library, focus.words)
    ]


def run(context: StackContext) -> Native | None:
    """Read the chosen libraries' machine code and write its tables, or return None if there are no such libraries."""
    report = context.report_so_far()
    offering = _libraries_with_offers(context, report)
    with_device_code = [library for library in report.libraries if library.role == "stack" and library.device_code]
    libraries = _add_dependencies(report, offering + with_device_code)
    with_reach = context.options.with_kernels
    if not with_reach:
        libraries = [library for library in libraries if library in offering]
    if not offering and not libraries:
        return None
    focus = context.options.focus
    if focus:
        offering = libraries = _relevant_to_error(focus, context, offering)
    # A call chain can enter a library from another only through an export that one of them imports.
    imported: set[str] = set()
    for library in libraries:
        imported.update(symbol.mangled for symbol in report.imports(library))
    imports_checksum = checksum(ascii(sorted(imported)).encode())

    def read(library: Library) -> LibraryRows:
        work = functools.partial(read_library, context, library, imported=imported, with_reach=with_reach)
        inputs = (library.table, with_reach and imports_checksum)
        return context.cached(library.path, inputs, work, LibraryRows.restored)

    def size_of(library: Library) -> int:
        return context.files.size(library.path)

    not_read = {library.path: _LARGE_RUNTIME for library in offering if families.is_large_runtime(library.name)}
    compiled: list[CompiledLibrary] = []
    offers: list[tables.Offer] = []
    libraries.sort(key=size_of, reverse=True)  # largest first, so that the workers finish at about the same time
    for library, result in context.each_in_memory(read, libraries, size_of):
        if isinstance(result, Failure):
            not_read[library.path] = f"its machine code could not be read: {result.reason}"
        else:
            compiled.append(result.library)
            offers += result.offers
    context.write_table(tables.OFFERS_TABLE, offers)
    return Native(libraries=sorted(compiled, key=lambda library: library.path), not_read=dict(sorted(not_read.items())))


probe = Probe("native", run, "functions, ops and kernels, from machine code", requires=("elf",))
