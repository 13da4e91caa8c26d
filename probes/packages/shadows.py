"""Distributions whose files `import` does not take, because something of the same name comes first."""

import dataclasses
import os
import sys
from collections.abc import Iterator

from ixprobe.report.model import WORKING_DIRECTORY, Installed, Shadow
from ixprobe.scanning.stack.site import Hit, Site
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

_STANDARD_LIBRARY = "python"


def _as_the_user_starts_it(context: StackContext) -> Site:
    site, focus = context.stack.site, context.options.focus
    if context.start is None or context.environment.get("PYTHONSAFEPATH"):
        return site
    if focus and focus.script_folder and focus.script_folder != context.start.folder:
        site = site.with_first(focus.script_folder, "the script's folder")
    if context.start.folder in site.folders:
        return site
    return site.with_first(context.start.folder, WORKING_DIRECTORY)


def _is_own(context: StackContext, hit: Hit, installed: Installed) -> bool:
    resolve = context.files.resolve
    if installed.editable and hit.is_regular and paths.is_under(resolve(hit.path), resolve(installed.editable)):
        return True
    return resolve(hit.folder) == installed.site


def _lacking(context: StackContext, winner: Hit, loser: Hit) -> str | None:
    """What shows that the winner cannot stand in for the loser."""
    if not winner.is_regular:
        return "__init__.py"
    if not context.files.is_dir(loser.path):
        return None
    if not context.files.is_dir(winner.path):
        return "the package's modules"
    compiled = [os.path.basename(path) for path in context.glob(loser.path, "*.so")]
    if compiled and not context.glob(winner.path, "*.so"):
        return compiled[0]
    return None


def _main_modules(installed: Installed) -> list[str]:
    """Wheels also ship folders such as `tests`, which nobody means to import."""
    named = [name for name in installed.modules if name.lower() == installed.name.replace("-", "_")]
    if named or len(installed.modules) > 1:
        return named
    return installed.modules


def _of_distribution(context: StackContext, site: Site, own: Installed, others: list[Installed]) -> Iterator[Shadow]:
    for module in _main_modules(own):
        hits = site.hits(module)
        loser = next((hit for hit in hits if hit.is_regular and _is_own(context, hit, own)), None)
        if loser is None or loser is hits[0]:
            continue
        rivals = (each for each in others if module in each.modules and _is_own(context, hits[0], each))
        yield Shadow(
            module=module,
            distribution=own.name,
            winner=hits[0].path,
            place=hits[0].why,
            loser=loser.path,
            lacks=_lacking(context, hits[0], loser),
            winning_distribution=next((each.name for each in rivals), None),
            losing_version=own.version,
        )


def _of_standard_library(context: StackContext, site: Site) -> Iterator[Shadow]:
    """A user's own random.py or tokenize.py. Only a folder that comes before the library can hold one."""
    for folder in site.folders:
        if context.files.is_file(f"{folder}/os.py"):
            return
        stems = {paths.module_stem(file) for file in context.glob(folder, "*.py")}
        for module in sorted(stems & sys.stdlib_module_names):
            winner, *others = site.hits(module)
            for loser in (hit for hit in others if context.files.is_file(f"{hit.folder}/os.py")):
                yield Shadow(module, _STANDARD_LIBRARY, winner.path, place=winner.why, loser=loser.path, lacks=None)


def _free_name(context: StackContext, path: str) -> str:
    folder, name = os.path.split(path)
    return paths.free_name(f"{folder}/my_{name}", context.files.exists)


def find(context: StackContext, installed: list[Installed]) -> list[Shadow]:
    site = _as_the_user_starts_it(context)
    found = [shadow for each in installed for shadow in _of_distribution(context, site, each, installed)]
    found += _of_standard_library(context, site)
    return [dataclasses.replace(shadow, free_name=_free_name(context, shadow.winner)) for shadow in found]
