"""The packages that an error leads to."""

import re
import sys
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.scanning.scan import Focus
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack.site import Site
from ixprobe.support import paths

_IMPORT_STATEMENT = re.compile(r"^[ \t]*(?:from|import) +(\w+)([^(\n]*(?:\([^)]*)?)", re.MULTILINE)


def _package_with(source: Source, site: Site, file: str) -> str | None:
    real = source.resolve(file)
    parts = map(paths.module_stem, real.split("/"))
    for name in filter(str.isidentifier, parts):
        if any(paths.is_under(real, source.resolve(portion)) for portion in site.portions(name)):
            return name
    return None


def _texts(source: Source, focus: Focus) -> Iterator[str]:
    return (source.read_text(file) for file in sorted(focus.files) if file.endswith(".py") and source.is_file(file))


def _supplying_the_words(source: Source, focus: Focus) -> Iterator[str]:
    """A name that is undefined or None may come from an import that failed in silence."""
    for text in _texts(source, focus):
        for package, rest in _IMPORT_STATEMENT.findall(text):
            if not focus.words.isdisjoint([package, *re.findall(r"\w+", rest)]):
                yield package


def in_error(source: Source, site: Site, focus: Focus) -> set[str]:
    by_file = (_package_with(source, site, file) for file in focus.files)
    named = {*focus.packages, *filter(None, by_file), *_supplying_the_words(source, focus)}
    return set(filter(site.winner, named - sys.stdlib_module_names))


def _python_files(source: Source, site: Site, package: str) -> Iterator[str]:
    for portion in site.portions(package):
        if source.is_file(portion):
            yield portion
        for folder, names in source.walk(portion, lambda *_: None):
            yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def files_defining(source: Source, site: Site, package: str, names: frozenset[str]) -> Iterator[str]:
    pattern = re.compile(rf"^\s*(?:class|def|async def) +(?:{'|'.join(map(re.escape, sorted(names)))})\b", re.MULTILINE)
    for file in filter(source.is_file, _python_files(source, site, package)):
        text = source.read_text(file)
        if any(name in text for name in names) and pattern.search(text):
            yield file


def _within_reach(source: Source, site: Site, focus: Focus, named: set[str]) -> list[set[str]]:
    """Where a definition may be: first what the failing files import, then what their packages require."""
    imported = {name for text in _texts(source, focus) for name, _ in _IMPORT_STATEMENT.findall(text)}
    users = [each for each in site.distributions if not named.isdisjoint(site.modules_of(each))]
    required = {re.split(r"[^\w.-]", line)[0].lower().replace("_", "-") for each in users for line in each.requires}
    below = {name for each in site.distributions if each.name in required for name in site.modules_of(each)}
    installed = {name for each in site.distributions for name in site.modules_of(each)}
    return [named | (imported & installed) | set(profiles.packages().api), below]


def defining(source: Source, site: Site, focus: Focus, named: set[str]) -> dict[str, list[str]]:
    """By package, the files that define a class or function of the error."""
    for packages in _within_reach(source, site, focus, named) if focus.definitions else ():
        found = {name: list(files_defining(source, site, name, focus.definitions)) for name in sorted(packages)}
        if any(found.values()):
            return {name: files for name, files in found.items() if files}
    return {}
