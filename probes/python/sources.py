"""Reading the files of the stack's modules, in workers."""

import functools
from collections.abc import Iterator, Mapping

from ixprobe import ProbeContext
from ixprobe.scanning.probe import Failure
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.scanning.stack_context import Groundwork

from . import rows
from .rows import ModuleRows


def _each(
    context: ProbeContext, files: Mapping[str, str], live: Mapping[str, LiveModule]
) -> Iterator[tuple[str, ModuleRows | Failure]]:
    ground = Groundwork(context)
    packages = ground.stack.read_packages

    def read(name: str) -> ModuleRows:
        work = functools.partial(rows.read, context, name, files[name], live=live.get(name), packages=packages)
        given = (name, live.get(name), sorted(packages), ground.options.is_for_one_question)
        return ground.remembered(files[name], given, work, ModuleRows.restored)

    return context.each(read, sorted(files.keys() - ground.skimmed.keys()))


def while_importing(context: ProbeContext) -> dict[str, ModuleRows | Failure]:
    """As many as there is time for. Most modules are never imported, and those few are read again."""
    ground, found = Groundwork(context), dict[str, ModuleRows | Failure]()
    if not ground.is_still_importing:
        return found
    with_source = {name: file for name, file in ground.module_files.items() if file.endswith(".py")}
    for name, result in _each(context, with_source, live={}):
        found[name] = result
        if not ground.is_still_importing:
            break
    return found


def read_all(
    context: ProbeContext, files: Mapping[str, str], early: Mapping[str, ModuleRows | Failure]
) -> dict[str, ModuleRows]:
    ground = Groundwork(context)
    live = ground.imports.modules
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
