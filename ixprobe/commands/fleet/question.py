"""Which hosts differ from the rest, and how?"""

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
    name: str
    value: str | None  # None where the group lacks it
    usual: str | None  # the largest group's


@dataclass(frozen=True)
class Group:
    hosts: list[str]
    differences: list[Difference]
    problems: list[Problem]  # of its first host


@dataclass(frozen=True)
class Fleet:
    groups: list[Group]  # the largest first
    usual: dict[str, str]  # the facts of the largest group
    gaps: list[Gap]  # the reports that could not be read
    exit_code: int


@dataclass
class _Alike:
    traits: list[Trait]
    problems: list[Problem]
    hosts: list[str] = field(default_factory=list)


def _natural(name: str) -> list[str]:
    """gpu-9 before gpu-10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


class _Grouper:
    def __init__(self) -> None:
        self.groups: dict[str, _Alike] = {}
        self._by_content: dict[str, _Alike] = {}
        self._shared: dict[Trait, Trait] = {}  # groups hold the same few thousand, each once

    def _group_of(self, report: ReportReader) -> _Alike:
        host = traits.of_report(report)
        key = checksum(repr(sorted((each.name, each.value) for each in host.traits)).encode())
        if key not in self.groups:
            self.groups[key] = _Alike([self._shared.setdefault(each, each) for each in host.traits], host.problems)
        return self.groups[key]

    def add(self, name: str, report: ReportReader) -> None:
        index = report.index
        for file in index.files:  # which holds each against its checksum
            report.read(file)
        content = checksum(repr((index.files, index.gaps, index.probes, index.summary)).encode())
        if content not in self._by_content:
            self._by_content[content] = self._group_of(report)
        self._by_content[content].hosts.append(name)


def _was_not_compared(own: Trait | None, usual: Trait | None) -> bool:
    """A build ID is no checksum. The group's gap says so."""
    if own is None or usual is None or not own.name.startswith(traits.LIBRARY):
        return False
    return own.value.startswith(fingerprint.WITHOUT_CHECKSUM) != usual.value.startswith(fingerprint.WITHOUT_CHECKSUM)


def _differences(group: _Alike, usual: dict[str, Trait]) -> Iterator[Difference]:
    """The libraries of a package of another version follow from that, and are left out."""
    own = {trait.name: trait for trait in group.traits}
    values = {name: trait.value for name, trait in own.items()}
    differing = {
        name: trait
        for name, trait in (usual | own).items()
        if name not in usual or values.get(name) != usual[name].value
    }
    for name, trait in sorted(differing.items(), key=lambda pair: _rank(pair[0])):
        if trait.belongs_to not in differing and not _was_not_compared(own.get(name), usual.get(name)):
            yield Difference(name, value=values.get(name), usual=usual[name].value if name in usual else None)


def _rank(name: str) -> int:
    kinds = (traits.PACKAGE, traits.PROBLEM, traits.GAP, traits.LIBRARY)
    return next((place for place, kind in enumerate(kinds, 1) if name.startswith(kind)), 0)


def _read_all(reports: dict[str, Path]) -> tuple[list[_Alike], list[Gap]]:
    grouper, gaps = _Grouper(), []
    for done, name in enumerate(sorted(reports, key=_natural)):
        progress.report("fleet", done, len(reports))
        try:
            grouper.add(name, hosts.open_host(reports[name]))
        except (InputError, OSError) as error:
            gaps.append(Gap("fleet", "fact", name, describe(error)))
    return list(grouper.groups.values()), gaps


def _size_and_health(group: _Alike) -> tuple[int, int]:
    """Of two groups of one size, the one with less wrong is taken for the usual one."""
    return -len(group.hosts), sum(trait.name.startswith((traits.PROBLEM, traits.GAP)) for trait in group.traits)


def compare(reports: dict[str, Path]) -> Fleet:
    alike, gaps = _read_all(reports)
    if not alike:
        raise InputError(f"none of the reports could be read: {gaps[0].reason}")
    alike.sort(key=_size_and_health)
    usual = {trait.name: trait for trait in alike[0].traits}
    return Fleet(
        groups=[Group(each.hosts, list(_differences(each, usual)), each.problems) for each in alike],
        usual={name: trait.value for name, trait in usual.items() if _rank(name) == 0},
        gaps=gaps,
        exit_code=(verdict.FAILS if len(alike) > 1 else verdict.decide(blocking_gaps=gaps)).exit_code,
    )
