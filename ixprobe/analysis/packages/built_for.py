"""Which torch a binary was built for, from what it needs and imports."""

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
    releases: str  # such as ">=2.3,<2.8"; empty where nothing dates it
    flavour: str | None
    runtime_major: str | None

    def __str__(self) -> str:
        torch = joined(" ", profiles.tensor_library().package, self.releases)
        return joined(" with ", torch, self.flavour and joined(" ", title(self.flavour), self.runtime_major))


def title(flavour: str) -> str:
    known = profiles.platforms().known.get(flavour)
    return (known and known.title) or flavour.upper()


def flavour_with(soname: str) -> str | None:
    """The only flavour of torch that has a library of this name."""
    for name, platform in profiles.platforms().known.items():
        if any(fnmatch.fnmatchcase(os.path.basename(soname), glob) for glob in platform.torch_libraries):
            return name
    return None


def runtime_needed(sonames: Iterable[str]) -> tuple[str, str] | None:
    """A platform, and the major version of its runtime."""
    for name in sonames:
        for vendor in profiles.vendors():
            match = vendor.driver.runtime_library and re.match(vendor.driver.runtime_library, name)
            if match and vendor.platform:
                return vendor.platform, match[1]
    return None


def _tightest(ranges: Iterable[str]) -> str:
    clauses = [clause for each in ranges for clause in SpecifierSet(each)]
    lower = max((each for each in clauses if each.operator == ">="), key=_of_clause, default=None)
    upper = min((each for each in clauses if each.operator == "<"), key=_of_clause, default=None)
    return ",".join(str(each) for each in (lower, upper) if each)


def _of_clause(clause: object) -> tuple[int, ...]:
    return version_key(str(clause))


def of_library(report: ReportReader, library: Library) -> BuiltFor:
    dated = profiles.tensor_library().dated_symbols
    imported = (symbol.mangled for symbol in report.imports(library))
    platform, major = runtime_needed(library.needed) or (None, None)
    return BuiltFor(
        releases=_tightest(dated[name] for name in imported if name in dated),
        flavour=next(filter(None, map(flavour_with, library.needed)), platform),
        runtime_major=major,
    )
