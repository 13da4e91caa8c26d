"""Finds the package that a file or a dotted name belongs to, so that a problem can name what to change."""

import os
import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_WHEEL = re.compile(r"([^/-]+)-[^/]+\.whl/")


def _guess_owner_of_path(report: ReportReader, path: str) -> str | None:
    """Return the package of a path that no metadata claims, by its wheel's name or by the folder that it is in."""
    wheel = _WHEEL.search(path)
    if wheel:
        return canonicalize_name(wheel[1])
    for package in report.packages:
        if any(paths.is_under(path, copy.path) for copy in package.copies):
            return _distribution(report, package.name)
    sdk = report.section(model.Sdk)
    if sdk is None:
        return None
    for installed in sdk.packages:
        # Only the last part of the site folder's path is compared, since symbolic links may lead to it.
        site = os.path.basename(os.path.dirname(installed.source))
        if f"/{site}/{installed.name.replace('-', '_')}/" in path:
            return installed.name
    return None


def _distribution(report: ReportReader, package: str) -> str:
    """Return the distribution of an importable package, or the package's own name if none is recorded."""
    python = report.section(model.Python)
    sdk = report.section(model.Sdk)
    if python:
        for plugin in python.plugins:
            if plugin.package == package:
                return plugin.distribution
    if sdk and any(installed.name == canonicalize_name(package) for installed in sdk.packages):
        return canonicalize_name(package)
    return package


def owner(report: ReportReader, where: str) -> str | None:
    """Return the name of the distribution that a path or dotted name belongs to, if that can be told."""
    installed = Inventory.of(report).owner(where)
    if installed:
        return installed.name
    if "/" in where:
        return _guess_owner_of_path(report, where)
    if not where or paths.is_shared_object_name(where):  # a dump, or a bare name in a log
        return None
    return _distribution(report, where.partition(".")[0])


def shadowed_copies(report: ReportReader, names: Iterable[str]) -> list[str]:
    """Describe every copy of the packages that contain these names, if one of the copies is shadowed.

    A shadowed copy explains why an edit has no effect.
    """
    top_levels = {name.partition(".")[0] for name in names}
    lines = []
    for package in report.packages:
        if package.name not in top_levels or all(copy.wins for copy in package.copies):
            continue
        for copy in package.copies:
            state = "imported" if copy.wins else "shadowed"
            lines.append(f"{state} copy: {copy.path} ({copy.why})")
    return lines
