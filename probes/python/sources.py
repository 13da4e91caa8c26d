"""Reading the files of the stack's modules, in workers."""

import functools
from collections.abc import Iterator, Mapping

from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.scanning.stack_context import StackContext

from . import rows
from .rows import ModuleRows


def _each(
    context: StackContext, files: Mapping[str, str], live: Mapping[str, LiveModule]
) -> Iterator[tuple[str, ModuleRows | Failure]]:
    packages = context.stack.read_packages

    def read(name: str) -> ModuleRows:
        work = functools.partial(rows.read, context, name, files[name], live=live.get(name), packages=packages)
        given = (name, live.get(name), sorted(packages))
        return context.cached(files[name], given, work, ModuleRows.restored)

    return context.each(read, sorted(files))


def while_importing(context: StackContext) -> dict[str, ModuleRows | Failure]:
    """As many as there is time for. Most modules are never imported, and those few are read again."""
    found = dict[str, ModuleRows | Failure]()
    if not context.is_still_importing:
        return found
    with_source = {name: file for name, file in context.module_files.items() if file.endswith(".py")}
    for name, result in _each(context, with_source, live={}):
        found[name] = result
        if not context.is_still_importing:
            break
    return found


def read_all(
    context: StackContext, files: Mapping[str, str], early: Mapping[str, ModuleRows | Failure]
) -> dict[str, ModuleRows]:
    live = context.imports.modules
    results = {name: early[name] for name in files if name in early and name not in live}
    results |= _each(context, {name: file for name, file in files.items() if name not in results}, live)
    found = {}
    for name, result in results.items():
        if isinstance(result, Failure):
            result = rows.unread(name, files[name], f"could not be read: {result.reason}")
        if result.problem:
            context.gap(name, result.problem, kind="module")
        found[name] = result
    return found
