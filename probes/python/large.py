"""Large packages in a scan for one question. Their modules are skimmed, and parsed when the question leads to them."""

import contextlib
from collections.abc import Iterator

from ixprobe import ProbeContext
from ixprobe.scanning.probe import Failure
from ixprobe.scanning.scan import Focus
from ixprobe.scanning.stack_context import Groundwork
from ixprobe.support.text import has_word

from . import rows
from .rows import ModuleRows

MOST_MODULES_TO_PARSE_ALL = 200


def _sources(context: ProbeContext) -> Iterator[tuple[str, str, str]]:
    """Each module's name, file and text."""
    large = (each for each in Groundwork(context).python_files.values() if len(each) > MOST_MODULES_TO_PARSE_ALL)
    for name, file in (pair for modules in large for pair in modules.items()):
        if file.endswith(".py"):
            with contextlib.suppress(*rows.UNREADABLE):  # reading it in full tells of that
                yield name, file, rows.source_of(context, file)


def _beside_the_error(context: ProbeContext, focus: Focus) -> dict[str, ModuleRows]:
    """Those that hold none of its words are not even surveyed."""
    found = {}
    for name, file, text in _sources(context):
        is_named = name in focus.modules or file in focus.files
        if not is_named and not any(has_word(text, word) for word in focus.words):
            Groundwork(context).skimmed[name] = text
            found[name] = rows.unparsed(name, file)
    return found


def _surveyed(context: ProbeContext) -> dict[str, ModuleRows]:
    """One that only parsing can survey is left out, and so is read in full."""
    ground, found = Groundwork(context), {}
    sources = {name: (file, text) for name, file, text in _sources(context)}

    def survey(name: str) -> ModuleRows:
        return rows.skimmed(name, *sources[name], ground.stack.read_packages)

    for name, result in context.each(survey, list(sources)):
        if not isinstance(result, Failure):
            ground.skimmed[name] = sources[name][1]
            found[name] = result
    return found


def skim(context: ProbeContext) -> dict[str, ModuleRows]:
    options = Groundwork(context).options
    if options.focus:
        return _beside_the_error(context, options.focus)
    if options.skims:
        return _surveyed(context)
    return {}


def with_what_was_seen(context: ProbeContext, skimmed: dict[str, ModuleRows]) -> dict[str, ModuleRows]:
    ground, found = Groundwork(context), dict(skimmed)
    if ground.options.focus:
        return found
    live = ground.imports.modules

    def add(name: str) -> ModuleRows:
        return rows.with_what_was_seen(skimmed[name], ground.skimmed[name], live[name], ground.stack.read_packages)

    for name, result in context.each(add, sorted(skimmed.keys() & live.keys())):
        if isinstance(result, Failure):
            del found[name], ground.skimmed[name]
        else:
            found[name] = result
    return found
