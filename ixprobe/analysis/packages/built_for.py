"""Infers which torch a binary was built for, from its dependencies and imported symbols."""

import fnmatch
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet

from ixprobe import profiles
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined, version_key


@dataclass(frozen=True)
class BuiltFor:
    """The torch releases, flavour (CPU, CUDA, ROCm and so on) and runtime that a binary was built for."""

    releases: str  # a range such as ">=2.3,<2.8"; empty if no imported symbol limits it
    flavour: str | None
    runtime_major: str | None

    def __str__(self) -> str:
        torch = joined(" ", profiles.tensor_library().package, self.releases)
        if not self.flavour:
            return torch
        return joined(" with ", torch, joined(" ", title(self.flavour), self.runtime_major))


def title(flavour: str) -> str:
    """Return a flavour's name as it is shown to the user, such as "ROCm" for "rocm"."""
    platform = profiles.platforms().known.get(flavour)
    if platform and platform.title:
        return platform.title
    return flavour.upper()


def flavour_with(soname: str) -> str | None:
    """Return the torch flavour that alone ships a library of this name, if there is one."""
    for name, platform in profiles.platforms().known.items():
        if any(fnmatch.fnmatchcase(os.path.basename(soname), glob) for glob in platform.torch_libraries):
            return name
    return None


def runtime_needed(sonames: Iterable[str]) -> tuple[str, str] | None:
    """Return the platform and major version of the first GPU runtime library among the sonames.

    For example, libcudart.so.12 gives ("cuda", "12").
    """
    for name in sonames:
        for vendor in profiles.vendors():
            if not vendor.driver.runtime_library:
                continue
            match = re.match(vendor.driver.runtime_library, name)
            if match and vendor.platform:
                return vendor.platform, match[1]
    return None


def _intersect_ranges(ranges: Iterable[str]) -> str:
    """Return one version range made of the highest `>=` bound and the lowest `<` bound of the given ranges."""
    lower_bounds = []
    upper_bounds = []
    for version_range in ranges:
        for clause in SpecifierSet(version_range):
            if clause.operator == ">=":
                lower_bounds.append(str(clause))
            elif clause.operator == "<":
                upper_bounds.append(str(clause))
    lower = max(lower_bounds, key=version_key, default=None)
    upper = min(upper_bounds, key=version_key, default=None)
    return joined(",", lower, upper)


def of_library(report: ReportReader, library: Library) -> BuiltFor:
    """Infer which torch a library was built for."""
    releases_by_symbol = profiles.tensor_library().dated_symbols
    imported = (symbol.mangled for symbol in report.imports(library))
    platform, major = runtime_needed(library.needed) or (None, None)
    flavours = filter(None, map(flavour_with, library.needed))
    return BuiltFor(
        releases=_intersect_ranges(releases_by_symbol[name] for name in imported if name in releases_by_symbol),
        flavour=next(flavours, platform),
        runtime_major=major,
    )
