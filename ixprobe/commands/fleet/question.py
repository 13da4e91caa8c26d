"""Grouping the hosts whose traits are equal, and listing how each group differs from the largest."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ixprobe.analysis.packages import fingerprint
from ixprobe.commands.fleet import hosts, traits
from ixprobe.commands.fleet.traits import Trait
from ixprobe.findings import verdict
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.support import progress
from ixprobe.support.errors import InputError, describe


@dataclass(frozen=True)
class Difference:
    """One trait in which a group differs from the largest group."""

    name: str
    value: str | None  # None if this group lacks the trait
    usual: str | None  # the largest group's value; None if that group lacks the trait


@dataclass(frozen=True)
class Group:
    """Hosts whose traits are all equal."""

    hosts: list[str]
    differences: list[Difference]
    problems: list[Problem]  # the problems of its first host


@dataclass(frozen=True)
class Fleet:
    """The result of `fleet`."""

    groups: list[Group]  # the largest first
    usual: dict[str, str]  # the facts of the largest group
    gaps: list[Gap]  # the hosts that gave no report, or one that could not be read
    exit_code: int


@dataclass
class _HostGroup:
    """A group while the reports are being read, with all of its traits."""

    traits: list[Trait]
    problems: list[Problem]
    hosts: list[str] = field(default_factory=list)


def _natural_sort_key(name: str) -> list[str]:
    """Return a sort key that orders numbers by value, so that gpu-9 comes before gpu-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class _Grouper:
    """A collection of hosts, sorted into groups as they are added."""

    def __init__(self) -> None:
        self.groups: dict[str, _HostGroup] = {}  # by a checksum of the traits
        self._by_content: dict[str, _HostGroup] = {}  # by a checksum of the report, so equal ones are analysed once
        self._interned_traits: dict[Trait, Trait] = {}  # groups share most traits, so each is stored once

    def _group_of(self, report: ReportReader) -> _HostGroup:
        """Return the group with this report's traits, creating it if there is none."""
        host = traits.of_report(report)
        values = sorted((trait.name, trait.value) for trait in host.traits)
        key = checksum(repr(values).encode())
        if key not in self.groups:
            interned = [self._interned_traits.setdefault(trait, trait) for trait in host.traits]
            self.groups[key] = _HostGroup(interned, host.problems)
        return self.groups[key]

    def add(self, name: str, report: ReportReader) -> None:
        """Add a host to its group."""
        index = report.index
        for file in index.files:  # reading a file verifies its checksum
            report.read(file)
        content = checksum(repr((index.files, index.gaps, index.probes, index.summary)).encode())
        if content not in self._by_content:
            self._by_content[content] = self._group_of(report)
        self._by_content[content].hosts.append(name)


def _was_not_compared(own: Trait | None, usual: Trait | None) -> bool:
    """Tell whether a library has a checksum in one group and only a stand-in in the other. A gap reports that."""
    if own is None or usual is None or not own.name.startswith(traits.LIBRARY):
        return False
    return own.value.startswith(fingerprint.WITHOUT_CHECKSUM) != usual.value.startswith(fingerprint.WITHOUT_CHECKSUM)


def _differences(group: _HostGroup, usual: dict[str, Trait]) -> Iterator[Difference]:
    """Yield the traits in which a group differs from the usual one.

    A difference that follows from another is left out, such as the libraries of a package whose version differs.
    """
    own = {trait.name: trait for trait in group.traits}
    differing = {}
    for name, trait in (usual | own).items():
        if _value(own, name) != _value(usual, name):
            differing[name] = trait
    for name in sorted(differing, key=_kind_rank):
        if differing[name].belongs_to in differing or _was_not_compared(own.get(name), usual.get(name)):
            continue
        yield Difference(name, value=_value(own, name), usual=_value(usual, name))


def _value(by_name: dict[str, Trait], name: str) -> str | None:
    return by_name[name].value if name in by_name else None


def _kind_rank(name: str) -> int:
    """Return a trait's place in the output: 0 for a fact, then packages, problems, gaps and libraries."""
    prefixes = (traits.PACKAGE, traits.PROBLEM, traits.GAP, traits.LIBRARY)
    for rank, prefix in enumerate(prefixes, 1):
        if name.startswith(prefix):
            return rank
    return 0


def _read_all(reports: dict[str, Path]) -> tuple[list[_HostGroup], list[Gap]]:
    """Read and group all reports. Return the groups, and a gap for each report that could not be read."""
    grouper = _Grouper()
    gaps = []
    for done, name in enumerate(sorted(reports, key=_natural_sort_key)):
        progress.report("fleet", done, len(reports))
        try:
            grouper.add(name, hosts.open_host(reports[name]))
        except (InputError, OSError) as error:
            gaps.append(Gap("fleet", "fact", name, describe(error)))
    return list(grouper.groups.values()), gaps


def _size_and_health(group: _HostGroup) -> tuple[int, int]:
    """Return a sort key that puts larger groups first, and among equal ones that with fewer problems and gaps."""
    return -len(group.hosts), sum(trait.name.startswith((traits.PROBLEM, traits.GAP)) for trait in group.traits)


def compare(reports: dict[str, Path], silent_hosts: list[Gap]) -> Fleet:
    """Group the hosts, and compare each group with the largest. The verdict fails if there is more than one group."""
    groups, gaps = _read_all(reports)
    if not groups:
        raise InputError(f"none of the reports could be read: {gaps[0].reason}")
    gaps += silent_hosts
    groups.sort(key=_size_and_health)
    usual = {trait.name: trait for trait in groups[0].traits}
    outcome = verdict.FAILS if len(groups) > 1 else verdict.decide(blocking_gaps=gaps)
    return Fleet(
        groups=[Group(group.hosts, list(_differences(group, usual)), group.problems) for group in groups],
        usual={name: trait.value for name, trait in usual.items() if _kind_rank(name) == 0},
        gaps=gaps,
        exit_code=outcome.exit_code,
    )
