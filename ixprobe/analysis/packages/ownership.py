"""Which package a file or a dotted name belongs to, so that a problem can name what to change."""

import os
import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_WHEEL = re.compile(r"([^/-]+)-[^/]+\.whl/")


def _of_path(report: ReportReader, path: str) -> str | None:
    wheel = _WHEEL.search(path)
    if wheel:
        return canonicalize_name(wheel[1])
    for package in report.packages:
        if any(paths.is_under(path, copy.path) for copy in package.copies):
            return _distribution(report, package.name)
    sdk = report.section(model.Sdk)
    for installed in sdk.packages if sdk else ():
        # Only the site folder's last name is compared, since links may lead to it.
        site = os.path.basename(os.path.dirname(installed.source))
        if f"/{site}/{installed.name.replace('-', '_')}/" in path:
            return installed.name
    return None


def _distribution(report: ReportReader, package: str) -> str:
    """Its own name stands in where no metadata was recorded."""
    python, sdk = report.section(model.Python), report.section(model.Sdk)
    for plugin in python.plugins if python else ():
        if plugin.package == package:
            return plugin.distribution
    if sdk and any(each.name == canonicalize_name(package) for each in sdk.packages):
        return canonicalize_name(package)
    return package


def owner(report: ReportReader, where: str) -> str | None:
    installed = Inventory.of(report).owner(where)
    if installed:
        return installed.name
    if "/" in where:
        return _of_path(report, where)
    if not where or paths.is_shared_object_name(where):  # a dump, or a bare name in a log
        return None
    return _distribution(report, where.partition(".")[0])


def shadowed_copies(report: ReportReader, names: Iterable[str]) -> list[str]:
    """Why an edit may have no effect: every copy of these names' packages, where one loses."""
    tops = {name.partition(".")[0] for name in names}
    lines = []
    for package in report.packages:
        if package.name in tops and not all(copy.wins for copy in package.copies):
            lines += [
                f"{'imported' if copy.wins else 'shadowed'} copy: {copy.path} ({copy.why})" for copy in package.copies
            ]
    return lines
