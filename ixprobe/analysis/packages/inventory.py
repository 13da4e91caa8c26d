"""The distributions in a report."""

import contextlib
import os
import re
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

_NOTHING = model.Packages(distributions=[], markers={}, torch=None, shadows=[], stack=[], requested=[])
_ONLY_FOR_AN_EXTRA = re.compile(r"""; *extra *== *['"][\w.-]+['"]$""")
_MADE: "weakref.WeakKeyDictionary[ReportReader, Inventory]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Need:
    """A requirement whose marker holds."""

    by: str
    name: str
    versions: SpecifierSet
    extras: frozenset[str]

    def admits(self, version: str) -> bool:
        """A version that cannot be compared is given the benefit of the doubt."""
        try:
            return self.versions.contains(Version(version), prereleases=True)
        except InvalidVersion:
            return True

    def __str__(self) -> str:
        return f"{self.name}{self.versions}"


class Inventory:
    def __init__(self, section: model.Packages, stack: str | None, python: str | None) -> None:
        self.python = python  # the path of the environment's interpreter
        self.stack = stack  # the name of the active SDK's profile
        self.section = section
        self.torch = section.torch
        self.by_name = {each.name: each for each in section.distributions if each.wins}
        self._needs: dict[tuple[str, str], list[Need]] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Inventory":
        """Empty for a report of files, and for one without the packages probe."""
        if report not in _MADE:
            host = report.section(model.Host)
            python = host.python.path if host and host.python else None
            _MADE[report] = cls(report.section(model.Packages) or _NOTHING, report.index.summary.stack, python)
        return _MADE[report]

    @cached_property
    def _by_path(self) -> dict[str, Installed]:
        owners: dict[str, Installed] = {}
        for each in sorted(self.section.distributions, key=lambda each: each.wins):
            owners |= {f"{each.site}/{owned}": each for owned in each.owns}
            if each.editable:
                owners[each.editable.rstrip("/")] = each
        return owners

    def owner_of_path(self, path: str) -> Installed | None:
        while path not in self._by_path and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self._by_path.get(path)

    def owner_of_module(self, dotted: str) -> Installed | None:
        """In a namespace that several share, such as `nvidia`, the deeper names decide."""
        path = dotted.replace(".", "/")
        sharing = [each for each in self.by_name.values() if dotted.partition(".")[0] in each.modules]
        deeper = [each for each in sharing if any(paths.is_under(path, own.removesuffix(".py")) for own in each.owns)]
        named = [each for each in sharing if each.name == canonicalize_name(dotted.partition(".")[0])]
        return next(iter(named + deeper + sharing), None)

    def owner(self, where: str) -> Installed | None:
        """Of a path, a dotted name, or a distribution's own name."""
        if "/" in where:
            return self.owner_of_path(where) or self._by_the_path_of_another_host(where)
        if not where or paths.is_shared_object_name(where):
            return None
        return self.owner_of_module(where) or self.by_name.get(canonicalize_name(where))

    def _by_the_path_of_another_host(self, path: str) -> Installed | None:
        """A log may come from another mount of this environment."""
        _, in_site, inside = path.rpartition("-packages/")
        if not in_site or os.path.dirname(path).startswith(tuple(each.site for each in self.section.distributions)):
            return None
        return self.owner_of_module(paths.module_stem(inside.partition("/")[0]))

    def _holding(self, installed: Installed, extra: str) -> Iterator[Need]:
        for line in installed.requires:
            if not extra and _ONLY_FOR_AN_EXTRA.search(line):
                continue  # most lines are such, and parsing one is slow
            with contextlib.suppress(ValueError, KeyError):  # pip, too, goes on without what it cannot read
                wanted = Requirement(line)
                if wanted.marker is None or wanted.marker.evaluate({**self.section.markers, "extra": extra}):
                    name = canonicalize_name(wanted.name)
                    yield Need(installed.name, name, wanted.specifier, frozenset(wanted.extras))

    def _implied(self, installed: Installed, stated: list[Need]) -> list[Need]:
        """An adapter's version starts with that of its torch, whether or not its metadata says so."""
        torch = profiles.tensor_library().package
        adapters = [each.builds.adapter.distribution for each in profiles.vendors() if each.builds.adapter]
        release = re.match(r"\d+\.\d+\.\d+", installed.version)
        if installed.name not in adapters or release is None or any(need.name == torch for need in stated):
            return []
        return [Need(installed.name, torch, SpecifierSet(f"=={release[0]}"), frozenset())]

    def needs_of(self, installed: Installed, extra: str = "") -> list[Need]:
        key = (installed.path, extra)
        if key not in self._needs:
            stated = list(self._holding(installed, extra))
            self._needs[key] = stated + self._implied(installed, stated)
        return self._needs[key]

    def needs_below(self, names: list[str]) -> list[Need]:
        """Those of these distributions and of all that they require, with the extras that are asked for."""
        asked = [(name, "") for name in names]
        found: dict[Need, None] = {}
        for name, extra in asked:
            for need in self.needs_of(self.by_name[name], extra) if name in self.by_name else ():
                found[need] = None
                asked += [(need.name, each) for each in ("", *sorted(need.extras)) if (need.name, each) not in asked]
        return list(found)

    def is_met(self, need: Need) -> bool:
        installed = self.by_name.get(need.name)
        if installed is None:
            return False
        return need.admits(installed.version) or need.admits(self.version_of(installed))

    def version_of(self, installed: Installed) -> str:
        """torch's own word has the flavour that its metadata may lack."""
        if self.torch and installed.name == profiles.tensor_library().package:
            return self.torch.version
        return installed.version

    @cached_property
    def vendor_of_torch(self) -> Vendor | None:
        flavour = self.torch.flavour if self.torch else None
        by_build = (vendor for vendor in profiles.vendors() if flavour and vendor.platform == flavour)
        adapted = (
            each
            for each in profiles.vendors()
            if each.builds.adapter and each.builds.adapter.distribution in self.by_name
        )
        return next(by_build, None) or next(adapted, None)
