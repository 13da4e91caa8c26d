"""Read the files of the stack's modules in worker processes."""

import functools
from collections.abc import Iterator, Mapping

from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.scanning.stack_context import StackContext

from . import rows
from .rows import ModuleRows


def _read_in_workers(
    context: StackContext, files: Mapping[str, str], live: Mapping[str, LiveModule]
) -> Iterator[tuple[str, ModuleRows | Failure]]:
    """Yield each module's name with its rows or its failure, using the cache where possible."""
    packages = context.stack.read_packages

    def read(name: str) -> ModuleRows:
        work = functools.partial(rows.read, context, name, files[name], live=live.get(name), packages=packages)
        inputs = (name, live.get(name), sorted(packages))
        return context.cached(files[name], inputs, work, ModuleRows.restored)

    return context.each(read, sorted(files))


def read_while_importing(context: StackContext) -> dict[str, ModuleRows | Failure]:
    """Read source files for as long as the background import runs, and return the results.

    Most modules are never imported. `read_all` reads the few that are a second time, with what the import showed.
    """
    results = dict[str, ModuleRows | Failure]()
    if not context.is_still_importing:
        return results
    with_source = {name: file for name, file in context.module_files.items() if file.endswith(".py")}
    for name, result in _read_in_workers(context, with_source, live={}):
        results[name] = result
        if not context.is_still_importing:
            break
    return results


def read_all(
    context: StackContext, files: Mapping[str, str], early: Mapping[str, ModuleRows | Failure]
) -> dict[str, ModuleRows]:
    """Return the rows of every module, and record a gap for each unreadable one.

    The `early` results are reused for the modules that were not imported.
    """
    live = context.imports.modules
    results = {name: early[name] for name in files if name in early and name not in live}
    remaining = {name: file for name, file in files.items() if name not in results}
    results |= _read_in_workers(context, remaining, live)
    by_module = {}
    for name, result in results.items():
        if isinstance(result, Failure):
            result = rows.unread(name, files[name], f"could not be read: {result.reason}")
        if result.problem:
            context.gap(name, result.problem, kind="module")
        by_module[name] = result
    return by_module
