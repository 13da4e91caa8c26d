"""The native probe: the functions, ops and kernels in compiled code, and what they can reach."""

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

from .rows import Read, read_library

_LARGE_RUNTIME = "it is a large runtime library, whose machine code is not read"


def _offering(context: StackContext, report: ReportReader) -> list[Library]:
    """The modules whose names a report lists, and the libraries that register ops."""
    files = set(context.module_files.values())
    modules = [
        library
        for library in report.libraries
        if (library.path in files or context.source == "files") and not library.dump and report.module_names(library)
    ]
    return modules + report.op_registrars()


def _with_their_needs(report: ReportReader, first: list[Library]) -> list[Library]:
    readable = [each for each in report.libraries if not each.dump and not families.is_large_runtime(each.name)]
    places = {name: place for place, library in enumerate(readable) for name in library.names}
    starts = {library.path for library in first}

    def needs(place: int) -> list[int]:
        return [places[name] for name in map(os.path.basename, readable[place].needed) if name in places]

    found = closure((place for place, library in enumerate(readable) if library.path in starts), needs)
    return [readable[place] for place in sorted(found)]


def _holds_any(context: StackContext, library: Library, words: frozenset[str]) -> bool:
    with context.open(library.path) as file:
        elf = Layout(file)
        texts = [elf.read(each.offset, each.size, "its texts") for each in elf.sections if each.name == ".rodata"]
    return not texts or any(word.encode() in text for word in words for text in texts)


def _bearing_on(focus: Focus, context: StackContext, libraries: list[Library]) -> list[Library]:
    """The module that is said to lack a name, and those that may register it: then it is among their bytes."""
    modules = context.module_files.items()
    named = {file for name, file in modules if any(paths.is_within(each, name) for each in focus.modules)}
    return [each for each in libraries if each.path in named or _holds_any(context, each, focus.words)]


def run(context: StackContext) -> Native | None:
    report = context.report_so_far()
    offering = _offering(context, report)
    with_kernels = [each for each in report.libraries if each.role == "stack" and each.device_code]
    libraries = _with_their_needs(report, offering + with_kernels)
    with_reach = context.options.with_kernels
    if not with_reach:
        libraries = [each for each in libraries if each in offering]
    if not offering and not libraries:
        return None
    focus = context.options.focus
    if focus:
        offering = libraries = _bearing_on(focus, context, offering)
    # Only these exports can be where a way from another library goes on.
    imported = {symbol.mangled for library in libraries for symbol in report.imports(library)}
    of_imports = checksum(ascii(sorted(imported)).encode())

    def read(library: Library) -> Read:
        work = functools.partial(read_library, context, library, imported=imported, with_reach=with_reach)
        given = (library.table, with_reach and of_imports)
        return context.cached(library.path, given, work, Read.restored)

    not_read = {each.path: _LARGE_RUNTIME for each in offering if families.is_large_runtime(each.name)}
    compiled: list[CompiledLibrary] = []
    offers: list[tables.Offer] = []
    libraries.sort(key=lambda library: context.files.size(library.path), reverse=True)
    for library, result in context.each_in_memory(read, libraries, lambda library: context.files.size(library.path)):
        if isinstance(result, Failure):
            not_read[library.path] = f"its machine code could not be read: {result.reason}"
        else:
            compiled.append(result.library)
            offers += result.offers
    context.write_table(tables.OFFERS_TABLE, offers)
    return Native(libraries=sorted(compiled, key=lambda each: each.path), not_read=dict(sorted(not_read.items())))


probe = Probe("native", run, "functions, ops and kernels, from machine code", requires=("elf",))
