"""Libraries on the loader's path that nothing needs, and that an import may have been meant to come from."""

import os
import re
from collections.abc import Iterable, Iterator

from ixprobe.profiles import families
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

# C libraries put their name before their functions': numa_available, ibv_open_device, PMIx_Init.
_PREFIX = re.compile(r"_ZN\d+([A-Za-z]{3,})|([A-Za-z][a-z]{2,}|[A-Z]{3,})[_A-Z]")
_MOST_PER_PREFIX = 3


def _prefixes(names: Iterable[str]) -> set[str]:
    found = filter(None, map(_PREFIX.match, set(names)))
    return {(match[1] or match[2]).lower() for match in found}


def _unversioned_imports(report: ReportReader, libraries: Iterable[Library]) -> Iterator[str]:
    """Only extensions are linked with names left open, and a name that was found has its library's version."""
    for library in libraries:
        if not library.dump and not families.is_large_runtime(library.name) and _is_extension(library):
            yield from (each.mangled for each in report.imports(library) if not each.tag and each.binding != "weak")


def _is_extension(library: Library) -> bool:
    return paths.module_suffix(library.path) is not None


def _on_the_loaders_path(context: StackContext) -> dict[str, str]:
    """By file name; the first that the loader would take."""
    loader = context.loader
    on_path = (path for folder in loader.library_path for path in context.glob(folder, "lib*.so*"))
    found: dict[str, str] = {}
    for path in (*on_path, *(places[0] for places in loader.cache.values() if places)):
        found.setdefault(os.path.basename(path), path)
    return found


def likely_holders(context: StackContext, report: ReportReader, libraries: Iterable[Library]) -> Iterator[str]:
    focus, read = context.options.focus, list(libraries)
    wanted = _prefixes([*(focus.symbols if focus else ()), *_unversioned_imports(report, read)])
    wanted -= {paths.library_stem(name).removeprefix("lib").lower() for each in read for name in each.names}
    stems: dict[str, list[str]] = {}
    for name, path in _on_the_loaders_path(context).items():
        stems.setdefault(re.sub(r"[-_\d].*", "", paths.library_stem(name).removeprefix("lib").lower()), []).append(path)
    for prefix in sorted(wanted & stems.keys()):
        yield from filter(context.files.is_file, sorted(stems[prefix], key=len)[:_MOST_PER_PREFIX])
