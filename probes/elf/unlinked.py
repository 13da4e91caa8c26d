"""Find libraries on the loader's path that nothing links to, but that may define a symbol that is imported."""

import os
import re
from collections.abc import Iterable, Iterator

from ixprobe.profiles import families
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

# A library's symbols usually start with its name: a C++ namespace, or a C prefix as in numa_available and PMIx_Init.
_PREFIX = re.compile(r"_ZN\d+([A-Za-z]{3,})|([A-Za-z][a-z]{2,}|[A-Z]{3,})[_A-Z]")
_MOST_PER_PREFIX = 3


def _prefixes(names: Iterable[str]) -> set[str]:
    """Return the lower-case prefixes of these symbol names, each of which may be a library's name."""
    matches = filter(None, map(_PREFIX.match, set(names)))
    return {(match[1] or match[2]).lower() for match in matches}


def _unversioned_imports(report: ReportReader, libraries: Iterable[Library]) -> Iterator[str]:
    """Yield the symbols that extension modules import without a version, except weak ones.

    Extension modules are the files that are linked with undefined symbols allowed. A symbol with a version was found
    in a library at link time.
    """
    for library in libraries:
        if library.dump or families.is_large_runtime(library.name) or not _is_extension(library):
            continue
        for symbol in report.imports(library):
            if not symbol.tag and symbol.binding != "weak":
                yield symbol.mangled


def _is_extension(library: Library) -> bool:
    return paths.module_suffix(library.path) is not None


def _loadable_libraries(context: StackContext) -> dict[str, str]:
    """Return the libraries in LD_LIBRARY_PATH and ld.so.cache by file name, each with the loader's first choice."""
    loader = context.loader
    files: list[str] = []
    for folder in loader.library_path:
        files += context.glob(folder, "lib*.so*")
    files += [cached[0] for cached in loader.cache.values() if cached]
    by_name: dict[str, str] = {}
    for path in files:
        by_name.setdefault(os.path.basename(path), path)
    return by_name


def _short_name(file: str) -> str:
    """Return a library's name in lower case, without `lib` and `.so`: `numa` for libnuma.so.1."""
    return paths.library_stem(file).removeprefix("lib").lower()


def likely_providers(context: StackContext, report: ReportReader, libraries: Iterable[Library]) -> Iterator[str]:
    """Yield unread libraries that are named like the prefix of an unversioned import, or of a symbol in the error."""
    focus = context.options.focus
    already_read = list(libraries)
    symbols = list(focus.symbols) if focus else []
    symbols += _unversioned_imports(report, already_read)
    wanted = _prefixes(symbols)
    for library in already_read:
        wanted.difference_update(map(_short_name, library.names))
    by_prefix: dict[str, list[str]] = {}
    for name, path in _loadable_libraries(context).items():
        prefix = re.sub(r"[-_\d].*", "", _short_name(name))
        by_prefix.setdefault(prefix, []).append(path)
    for prefix in sorted(wanted & by_prefix.keys()):
        shortest = sorted(by_prefix[prefix], key=len)[:_MOST_PER_PREFIX]
        yield from filter(context.files.is_file, shortest)
