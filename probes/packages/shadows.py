"""Find the packages that `import` does not reach, because something of the same name comes first on the path."""

import dataclasses
import os
import sys
from collections.abc import Iterable, Iterator

from ixprobe.report.model import WORKING_DIRECTORY, Installed, Shadow
from ixprobe.scanning.stack.error_packages import packages_imported_in
from ixprobe.scanning.stack.site import Hit, Site
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

_STANDARD_LIBRARY = "python"
# Python has these before it looks at a script's folder, so nothing there hides them.
_LOADED_AT_STARTUP = frozenset("abc codecs encodings genericpath io os posixpath site stat zipimport".split())


def _site_at_startup(context: StackContext) -> Site:
    """Return the search path of the user's Python, with the working directory and the script's folder first.

    Python adds neither if PYTHONSAFEPATH is set.
    """
    site = context.stack.site
    focus = context.options.focus
    if context.start is None or context.environment.get("PYTHONSAFEPATH"):
        return site
    if focus and focus.script_folder and focus.script_folder != context.start.folder:
        site = site.with_first(focus.script_folder, "the script's folder")
    if context.start.folder in site.folders:
        return site
    return site.with_first(context.start.folder, WORKING_DIRECTORY)


def _belongs_to(context: StackContext, hit: Hit, installed: Installed) -> bool:
    """Tell whether a hit lies in a distribution's install folder, or in its editable project."""
    resolve = context.files.resolve
    if installed.editable and hit.is_regular and paths.is_under(resolve(hit.path), resolve(installed.editable)):
        return True
    return resolve(hit.folder) == installed.site


def _what_winner_lacks(context: StackContext, winner: Hit, loser: Hit) -> str | None:
    """Name something that the shadowed package has and the winner lacks, or return None if nothing is evident."""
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
    """Return the module that is named like the distribution, or else its only module.

    Wheels also ship folders such as `tests`, which nobody means to import.
    """
    named = [name for name in installed.modules if name.lower() == installed.name.replace("-", "_")]
    if named or len(installed.modules) > 1:
        return named
    return installed.modules


def _shadowed_in_distribution(
    context: StackContext, site: Site, own: Installed, others: list[Installed]
) -> Iterator[Shadow]:
    """Yield a Shadow for each main module of `own` that something earlier on the path hides."""
    for module in _main_modules(own):
        hits = site.hits(module)
        loser = next((hit for hit in hits if hit.is_regular and _belongs_to(context, hit, own)), None)
        if loser is None or loser is hits[0]:
            continue
        rivals = (other for other in others if module in other.modules and _belongs_to(context, hits[0], other))
        yield Shadow(
            module=module,
            distribution=own.name,
            winner=hits[0].path,
            place=hits[0].why,
            loser=loser.path,
            lacks=_what_winner_lacks(context, hits[0], loser),
            winning_distribution=next((other.name for other in rivals), None),
            losing_version=own.version,
        )


def _shadowed_in_standard_library(context: StackContext, site: Site) -> Iterator[Shadow]:
    """Yield a Shadow for each standard module that a user's file hides, such as a random.py.

    Only the folders before the standard library, which is the folder with os.py, can hold such a file.
    """
    for folder in site.folders:
        if context.files.is_file(f"{folder}/os.py"):
            return
        stems = {paths.module_stem(file) for file in context.glob(folder, "*.py")}
        for module in sorted(stems & sys.stdlib_module_names - _LOADED_AT_STARTUP):
            winner, *others = site.hits(module)
            for loser in others:
                if context.files.is_file(f"{loser.folder}/os.py"):
                    yield Shadow(module, _STANDARD_LIBRARY, winner.path, place=winner.why, loser=loser.path, lacks=None)


def _imported_by_installed_code(context: StackContext, files: Iterable[str]) -> set[str]:
    """Return the packages that these files import, leaving out the files that are the user's own."""
    site = context.stack.site
    imported: set[str] = set()
    for file in files:
        if file.endswith(".py") and "-packages/" in file:
            imported |= packages_imported_in(site.text(file))
    return imported


def _stray_modules(context: StackContext, site: Site) -> Iterator[Shadow]:
    """Yield a Shadow for each user's file or folder that a logged error's code takes for an absent package."""
    focus = context.options.focus
    if focus is None:
        return
    for module in sorted(focus.packages & _imported_by_installed_code(context, focus.files)):
        if context.stack.site.hits(module) or module in sys.stdlib_module_names:
            continue
        for winner in site.hits(module)[:1]:
            yield Shadow(module, distribution=module, winner=winner.path, place=winner.why, loser="", lacks=None)


def _free_name(context: StackContext, path: str) -> str:
    """Return an unused path that the shadowing file or folder can be renamed to."""
    folder, name = os.path.split(path)
    return paths.free_name(f"{folder}/my_{name}", context.files.exists)


def find(context: StackContext, installed: list[Installed]) -> list[Shadow]:
    """Return the shadowed modules of the installed distributions and of the standard library."""
    site = _site_at_startup(context)
    shadows: list[Shadow] = []
    for distribution in installed:
        shadows += _shadowed_in_distribution(context, site, distribution, installed)
    shadows += _shadowed_in_standard_library(context, site)
    shadows += _stray_modules(context, site)
    return [dataclasses.replace(shadow, free_name=_free_name(context, shadow.winner)) for shadow in shadows]
