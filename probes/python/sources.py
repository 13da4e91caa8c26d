"""Reading the files of the stack's modules, in workers."""

import functools
from collections.abc import Iterator, Mapping

from ixprobe import ProbeContext
from ixprobe.scanning.groundwork import Groundwork
from ixprobe.scanning.probe import Failure
from ixprobe.scanning.stack.importing import LiveModule

from . import rows
from .rows import ModuleRows

_MOST_MODULES_TO_PARSE_ALL = 200  # for one error


def _is_skimmed(ground: Groundwork, name: str, file: str) -> bool:
    focus = ground.options.focus
    if focus is None or name in focus.modules or file in focus.files or not file.endswith(".py"):
        return False
    return len(ground.python_files.get(name.partition(".")[0], ())) > _MOST_MODULES_TO_PARSE_ALL


def _each(
    context: ProbeContext, files: Mapping[str, str], live: Mapping[str, LiveModule]
) -> Iterator[tuple[str, ModuleRows | Failure]]:
    ground = Groundwork(context)
    packages, focus = {*ground.stack.plugin_packages, *ground.stack.api_packages}, ground.options.focus

    def read(name: str) -> ModuleRows:
        file = files[name]
        skimmed = focus and _is_skimmed(ground, name, file) and rows.unless_mentioning(context, name, file, focus.words)
        work = functools.partial(rows.read, context, name, file, live=live.get(name), packages=packages)
        given = (name, live.get(name), sorted(packages), ground.options.is_for_one_question)
        return skimmed or ground.remembered(file, given, work, ModuleRows.restored)

    return context.each(read, sorted(files))


def while_importing(context: ProbeContext) -> dict[str, ModuleRows | Failure]:
    """As many as there is time for. Most modules are never imported, and those few are read again."""
    ground, found = Groundwork(context), dict[str, ModuleRows | Failure]()
    if not ground.is_still_importing:
        return found
    everything = (pair for modules in ground.python_files.values() for pair in modules.items())
    for name, result in _each(context, {name: file for name, file in everything if file.endswith(".py")}, live={}):
        found[name] = result
        if not ground.is_still_importing:
            break
    return found


def read_all(
    context: ProbeContext, files: Mapping[str, str], early: Mapping[str, ModuleRows | Failure]
) -> dict[str, ModuleRows]:
    live = Groundwork(context).imports.modules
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
