"""An index of the distributions in a report: their files, modules, versions and requirements."""

import contextlib
import os
import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.specifiers import Specifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from ixprobe import profiles
from ixprobe.profiles.model import Vendor
from ixprobe.report import model, tables
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.text import version_key

_NO_PACKAGES = model.Packages(distributions=[], markers={}, torch=None, shadows=[], stack=[], requested=[])
_ONLY_FOR_AN_EXTRA = re.compile(r"""; *extra *== *['"][\w.-]+['"]$""")
_EXTRA = re.compile(r"""\bextra *== *['"]([\w.-]+)""")
_INVENTORIES: "weakref.WeakKeyDictionary[ReportReader, Inventory]" = weakref.WeakKeyDictionary()


@dataclass(frozen=True)
class Need:
    """A requirement of one distribution on another, whose environment marker holds on this host."""

    by: str  # the distribution that has the requirement
    name: str  # the required distribution, by its canonical name
    versions: SpecifierSet
    extras: frozenset[str]

    @staticmethod
    def of(name: str, versions: str) -> "Need":
        """Return a requirement that no distribution states, such as the one that a fix would impose."""
        return Need(by="", name=name, versions=SpecifierSet(versions), extras=frozenset())

    def admits(self, version: str) -> bool:
        """Tell whether a version satisfies the requirement. A version that cannot be parsed is accepted."""
        try:
            return self.versions.contains(Version(version), prereleases=True)
        except InvalidVersion:
            return True

    def __str__(self) -> str:
        return f"{self.name}{self.versions}"


def are_compatible(needs: Sequence[Need]) -> bool:
    """Tell whether some version satisfies all the requirements.

    If any version does, then so does 0, a bound, or a version just above a bound. Only those are tried.
    """
    bounds = []
    for need in needs:
        bounds += [clause.version.removesuffix(".*") for clause in need.versions]
    releases = [re.split(r"\.?[a-z+]", bound)[0] for bound in bounds]  # 0.9.2 for 0.9.2rc1
    just_above = [f"{release}.0.1" for release in releases if release.replace(".", "").isdigit()]
    return any(all(need.admits(version) for need in needs) for version in ("0", *bounds, *just_above))


def combined_requirement(name: str, needs: Sequence[Need]) -> str:
    """Return one requirement for pip: the first exact pin among the needs, or else all their bounds that matter."""
    clauses: list[Specifier] = []
    for need in needs:
        clauses += need.versions
    exact = [clause for clause in clauses if clause.operator == "==" and "*" not in clause.version]
    if exact:
        return f"{name}{exact[0]}"
    lower = [clause for clause in clauses if clause.operator == ">="]
    kept = [clause for clause in clauses if clause.operator != ">="]
    kept += sorted(lower, key=lambda clause: Version(clause.version))[-1:]
    return f"{name}{SpecifierSet(','.join(map(str, kept)))}"


def _links_in(report: ReportReader) -> dict[str, str]:
    entries = report.rows(tables.FileEntry, tables.FILES_TABLE) if report.has("elf") and report.has("packages") else ()
    return {entry.path: entry.target for entry in entries if entry.kind == "link"}


class Inventory:
    """The installed distributions of one report."""

    def __init__(
        self, section: model.Packages, stack: str | None, python: str | None, links: Mapping[str, str]
    ) -> None:
        self._links = links  # the symbolic links that the scan met, with their targets
        self.python = python  # the path of the environment's interpreter
        self.stack = stack  # the name of the active SDK's profile
        self.section = section
        self.torch = section.torch
        # Of two distributions with the same name, this holds the one that Python finds first.
        self.by_name = {installed.name: installed for installed in section.distributions if installed.wins}
        self._needs: dict[tuple[str, str], list[Need]] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Inventory":
        """Return the report's inventory, which is built once. It is empty if the report has no packages section."""
        if report not in _INVENTORIES:
            host = report.section(model.Host)
            python = host.python.path if host and host.python else None
            section = report.section(model.Packages) or _NO_PACKAGES
            _INVENTORIES[report] = cls(section, report.index.summary.stack, python, _links_in(report))
        return _INVENTORIES[report]

    @cached_property
    def _by_path(self) -> dict[str, Installed]:
        """Map each owned file or folder to its distribution. Of two owners, the one that Python uses is kept."""
        owners: dict[str, Installed] = {}
        for installed in sorted(self.section.distributions, key=lambda installed: installed.wins):
            owners |= {f"{installed.site}/{owned}": installed for owned in installed.owns}
            if installed.editable:
                owners[installed.editable.rstrip("/")] = installed
        return owners

    def _owner_of_real_path(self, path: str) -> Installed | None:
        while path not in self._by_path and path != os.path.dirname(path):
            path = os.path.dirname(path)
        return self._by_path.get(path)

    def owner_of_path(self, path: str) -> Installed | None:
        """Return the distribution that installed the path or a parent of it. A traceback's path may have links."""
        owner = self._owner_of_real_path(path)
        if owner is None and os.path.isabs(path):
            with contextlib.suppress(OSError):  # a loop of links
                owner = self._owner_of_real_path(paths.resolve(path, self._links.get))
        return owner

    def owner_of_module(self, dotted: str) -> Installed | None:
        """Return the distribution that provides a module.

        Several may share a namespace package such as `nvidia`. Then prefer the one that is named like the top-level
        package, and after it the one that owns the module's path.
        """
        top_level = dotted.partition(".")[0]
        candidates = [installed for installed in self.by_name.values() if top_level in installed.modules]
        for installed in candidates:
            if installed.name == canonicalize_name(top_level):
                return installed
        path = dotted.replace(".", "/")
        for installed in candidates:
            if any(paths.is_under(path, owned.removesuffix(".py")) for owned in installed.owns):
                return installed
        return next(iter(candidates), None)

    def owner(self, where: str) -> Installed | None:
        """Return the distribution for a path, a dotted module name, or a distribution's name."""
        if "/" in where:
            return self.owner_of_path(where) or self._owner_of_foreign_path(where)
        if not where or paths.is_shared_object_name(where):
            return None
        return self.owner_of_module(where) or self.by_name.get(canonicalize_name(where))

    def _owner_of_foreign_path(self, path: str) -> Installed | None:
        """Return the owner of a path in a site-packages folder that is not this environment's, by its top-level name.

        A log may come from a host that mounts this environment at another path.
        """
        _, in_site, relative_path = path.rpartition("-packages/")
        if not in_site:
            return None
        own_sites = tuple(installed.site for installed in self.section.distributions)
        if os.path.dirname(path).startswith(own_sites):
            return None
        return self.owner_of_module(paths.module_stem(relative_path.partition("/")[0]))

    def _stated_needs(self, installed: Installed, extra: str) -> Iterator[Need]:
        """Yield the requirements in a distribution's metadata whose markers hold, given this extra."""
        for line in installed.requires:
            if not extra and _ONLY_FOR_AN_EXTRA.search(line):
                continue  # most lines belong to an extra, and parsing one is slow
            with contextlib.suppress(ValueError, KeyError):  # pip also skips a requirement that it cannot read
                requirement = Requirement(line)
                if requirement.marker is None or requirement.marker.evaluate({**self.section.markers, "extra": extra}):
                    name = canonicalize_name(requirement.name)
                    yield Need(installed.name, name, requirement.specifier, frozenset(requirement.extras))

    def _implied_needs(self, installed: Installed, stated: list[Need]) -> list[Need]:
        """Return the pin on torch that a torch adapter implies, if its metadata states none.

        An adapter's version starts with the version of the torch that it is for.
        """
        torch = profiles.tensor_library().package
        adapters = [vendor.builds.adapter.distribution for vendor in profiles.vendors() if vendor.builds.adapter]
        release = re.match(r"\d+\.\d+\.\d+", installed.version)
        if installed.name not in adapters or release is None or any(need.name == torch for need in stated):
            return []
        return [Need(installed.name, torch, SpecifierSet(f"=={release[0]}"), frozenset())]

    def needs_of(self, installed: Installed, extra: str = "") -> list[Need]:
        """Return a distribution's direct requirements when it is installed with this extra."""
        key = (installed.path, extra)
        if key not in self._needs:
            stated = list(self._stated_needs(installed, extra))
            self._needs[key] = stated + self._implied_needs(installed, stated)
        return self._needs[key]

    def needs_under_extras(self, installed: Installed) -> list[Need]:
        """Return the requirements that a distribution has under any of its extras."""
        needs: list[Need] = []
        for extra in dict.fromkeys(_EXTRA.findall("\n".join(installed.requires))):
            needs += self.needs_of(installed, extra)
        return list(dict.fromkeys(needs))

    def transitive_needs(self, names: list[str]) -> list[Need]:
        """Return the direct and indirect requirements of these distributions, including the extras asked for."""
        queue = [(name, "") for name in names]  # each a distribution and one extra; it grows as it is walked
        queued = set(queue)
        needs: dict[Need, None] = {}
        for name, extra in queue:
            if name not in self.by_name:
                continue
            for need in self.needs_of(self.by_name[name], extra):
                needs[need] = None
                for needed_extra in ("", *sorted(need.extras)):
                    if (need.name, needed_extra) not in queued:
                        queued.add((need.name, needed_extra))
                        queue.append((need.name, needed_extra))
        return list(needs)

    @cached_property
    def all_needs(self) -> list[Need]:
        """Return the requirements of every installed distribution, those of the stack first."""
        return self.transitive_needs([*self.section.stack, *self.by_name])

    def needs_on(self, name: str) -> list[Need]:
        """Return what all installed distributions require of this one."""
        return [need for need in self.all_needs if need.name == name and need.by != name]

    def is_met(self, need: Need) -> bool:
        """Tell whether the required distribution is installed in a version that satisfies the requirement."""
        installed = self.by_name.get(need.name)
        if installed is None:
            return False
        return need.admits(installed.version) or need.admits(self.version_of(installed))

    def pins_an_older(self, user: Installed, provider: str) -> bool:
        """Tell whether a distribution requires exactly one release of another, and a later one is installed."""
        installed = self.by_name.get(provider)
        if installed is None:
            return False
        for need in self.needs_of(user):
            if need.name == provider and not self.is_met(need):
                pins = [clause.version for clause in need.versions if clause.operator == "=="]
                return any(version_key(pin) < version_key(installed.version) for pin in pins)
        return False

    def version_of(self, installed: Installed) -> str:
        """Return a distribution's version.

        For torch this is the version that torch itself reports, since its metadata may lack the local part (+cu128).
        """
        if self.torch and installed.name == profiles.tensor_library().package:
            return self.torch.version
        return installed.version

    @cached_property
    def vendor_of_torch(self) -> Vendor | None:
        """Return the vendor that torch is built for, or else the vendor whose torch adapter is installed."""
        if self.torch and self.torch.flavour:
            for vendor in profiles.vendors():
                if vendor.platform == self.torch.flavour:
                    return vendor
        for vendor in profiles.vendors():
            adapter = vendor.builds.adapter
            if adapter and adapter.distribution in self.by_name:
                return vendor
        return None
