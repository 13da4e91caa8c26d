"""Reading the files of the stack's modules, in workers."""

import contextlib
import functools
from collections.abc import Iterator, Mapping

from ixprobe import ProbeContext
from ixprobe.scanning.groundwork import Groundwork
from ixprobe.scanning.probe import Failure
from ixprobe.scanning.scan import Focus
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.support.text import has_word

from . import rows
from .rows import ModuleRows

_MOST_MODULES_TO_PARSE_ALL = 200  # for one error


def _beside_the_error(context: ProbeContext, focus: Focus) -> Iterator[tuple[str, str]]:
    """The modules of large packages that hold none of its words, each with its text."""
    large = (each for each in Groundwork(context).python_files.values() if len(each) > _MOST_MODULES_TO_PARSE_ALL)
    for name, file in (pair for modules in large for pair in modules.items()):
        if name in focus.modules or file in focus.files or not file.endswith(".py"):
            continue
        with contextlib.suppress(*rows.UNREADABLE):  # reading it in full tells of that
            text = rows.source_of(context, file)
            if not any(has_word(text, word) for word in focus.words):
                yield name, text


def skim(context: ProbeContext) -> None:
    """These are parsed only if a question leads to them."""
    ground = Groundwork(context)
    if ground.options.focus:
        ground.skimmed.update(_beside_the_error(context, ground.options.focus))


def _each(
    context: ProbeContext, files: Mapping[str, str], live: Mapping[str, LiveModule]
) -> Iterator[tuple[str, ModuleRows | Failure]]:
    ground = Groundwork(context)
    packages = {*ground.stack.plugin_packages, *ground.stack.api_packages}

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
    found = {name: rows.unparsed(name, files[name]) for name in ground.skimmed}
    for name, result in results.items():
        if isinstance(result, Failure):
            result = rows.unread(name, files[name], f"could not be read: {result.reason}")
        if result.problem:
            context.gap(name, result.problem, kind="module")
        found[name] = result
    return found
