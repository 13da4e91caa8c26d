"""Find the packages that a logged error involves, so that a scan for that error reads them."""

import re
from collections.abc import Iterator

from ixprobe import profiles
from ixprobe.formats import dist_info
from ixprobe.formats.python import standard_modules
from ixprobe.scanning.scan import Focus
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack.site import Site
from ixprobe.support import paths

# Captures the top-level package, and the rest of the statement with any names in parentheses.
_IMPORT_STATEMENT = re.compile(r"^[ \t]*(?:from|import) +(\w+)([^(\n]*(?:\([^)]*)?)", re.MULTILINE)


def _package_containing(source: Source, site: Site, file: str) -> str | None:
    """Return the installed top-level package or module that a file belongs to, or None."""
    real = source.resolve(file)
    parts = map(paths.module_stem, real.split("/"))
    for name in filter(str.isidentifier, parts):
        if any(paths.is_under(real, source.resolve(portion)) for portion in site.portions(name)):
            return name
    return None


def packages_imported_in(text: str) -> set[str]:
    """Return the top-level packages that a Python file's import statements name."""
    return {package for package, _ in _IMPORT_STATEMENT.findall(text)}


def _traceback_sources(source: Source, focus: Focus) -> Iterator[str]:
    """Yield the text of each Python file in the error's traceback."""
    for file in sorted(focus.files):
        if file.endswith(".py") and source.is_file(file):
            yield source.read_text(file)


def _packages_supplying_words(source: Source, focus: Focus) -> Iterator[str]:
    """Yield the packages of those imports in the traceback's files that mention a word of the error.

    A name that is undefined or None may come from an import that failed silently.
    """
    for text in _traceback_sources(source, focus):
        for package, rest in _IMPORT_STATEMENT.findall(text):
            if not focus.words.isdisjoint([package, *re.findall(r"\w+", rest)]):
                yield package


def packages_in_error(source: Source, site: Site, focus: Focus) -> set[str]:
    """Return the installed packages that the error names, passes through, or imports one of its words from."""
    by_file = (_package_containing(source, site, file) for file in focus.files)
    named = {*focus.packages, *filter(None, by_file), *_packages_supplying_words(source, focus)}
    return {name for name in named if site.winner(name) and not standard_modules.has(name)}


def _python_files(source: Source, site: Site, package: str) -> Iterator[str]:
    """Yield the .py files of a package, or the one file of a top-level module."""
    for portion in site.portions(package):
        if source.is_file(portion):
            yield portion
        for folder, names in source.walk(portion, lambda *_: None):
            yield from (f"{folder}/{name}" for name in names if name.endswith(".py"))


def _files_defining(source: Source, site: Site, package: str, names: frozenset[str]) -> Iterator[str]:
    """Yield the files of a package that define a class or function with one of these names."""
    alternatives = "|".join(map(re.escape, sorted(names)))
    pattern = re.compile(rf"^\s*(?:class|def|async def) +(?:{alternatives})\b", re.MULTILINE)
    for file in filter(source.is_file, _python_files(source, site, package)):
        text = source.read_text(file)
        if any(name in text for name in names) and pattern.search(text):
            yield file


def _required_distributions(site: Site, packages: set[str]) -> set[str]:
    """Return the names of the direct dependencies of the distributions that provide these packages."""
    required = set()
    for distribution in site.distributions:
        if packages.isdisjoint(site.modules_of(distribution)):
            continue
        for requirement in distribution.requires:
            name = dist_info.required_name(requirement)
            required.add(name.lower().replace("_", "-"))
    return required


def _packages_to_search(source: Source, site: Site, focus: Focus, named: set[str]) -> list[set[str]]:
    """Return two sets of packages to search for a definition, the likelier set first.

    The first has the `named` packages, those that the traceback's files import, and the profiles' API packages.
    The second has the dependencies of the `named` packages.
    """
    imported: set[str] = set()
    for text in _traceback_sources(source, focus):
        imported |= packages_imported_in(text)
    required = _required_distributions(site, named)
    dependencies = site.modules_of_all(metadata for metadata in site.distributions if metadata.name in required)
    installed = site.modules_of_all(site.distributions)
    return [named | (imported & installed) | set(profiles.packages().api), dependencies]


def defining_files(source: Source, site: Site, focus: Focus, named: set[str]) -> dict[str, list[str]]:
    """Return the files that define a class or function of the error, by package."""
    if not focus.definitions:
        return {}
    for packages in _packages_to_search(source, site, focus, named):
        by_package = {}
        for package in sorted(packages):
            files = list(_files_defining(source, site, package, focus.definitions))
            if files:
                by_package[package] = files
        if by_package:
            return by_package
    return {}
