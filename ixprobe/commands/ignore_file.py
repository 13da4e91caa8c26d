"""The ignore file: changes and problems that were accepted, each with its reason."""

import fnmatch
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ixprobe.analysis.lookups.changes import Change, Kind
from ixprobe.findings.problem import CAUSES, Problem
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import short
from ixprobe.support.config_yaml import Document, Line, Location, OneOrMore, Section
from ixprobe.support.paths import AnyPath
from ixprobe.support.text import did_you_mean


@dataclass(frozen=True)
class Rule:
    where: str
    name: str
    reason: str
    kind: str | None  # of a change
    cause: str | None  # of a problem
    library: str | None

    def _admits_library(self, path: str) -> bool:
        return not self.library or bool(fnmatch.filter([path, os.path.basename(path)], self.library))

    def _names_any(self, names: Sequence[str]) -> bool:
        return self.name in names or any(fnmatch.fnmatchcase(name, self.name) for name in names)

    def covers(self, change: Change) -> bool:
        if self.cause or self.kind not in (None, change.kind) or not self._admits_library(change.library or ""):
            return False
        names = [change.name, *change.causes]
        if change.kind == "symbol":
            names += [short(change.name), split(change.name).qualified, *change.old]
        return self._names_any(names)

    def accepts(self, problem: Problem) -> bool:
        """A problem of several symbols or files is accepted only with all of them, so that a new one still shows."""
        files = [site.path for site in problem.sites] or [""]
        if self.cause not in (None, problem.cause) or not all(map(self._admits_library, files)):
            return False
        if not problem.comparisons:
            return self._names_any([problem.name])
        symbols = [pair.wanted for pair in problem.comparisons]
        mangled = problem.symbols if len(problem.symbols) == len(symbols) else symbols
        spellings = zip(symbols, map(short, symbols), (split(each).qualified for each in symbols), mangled, strict=True)
        return all(map(self._names_any, spellings))


@dataclass(frozen=True)
class _RuleEntry(Section):
    name: Line
    reason: Line
    kind: Line | None = None
    cause: Line | None = None
    library: Line | None = None


@dataclass(frozen=True)
class _IgnoreFile(Section):
    ignore: OneOrMore[_RuleEntry]


def _rule(entry: _RuleEntry, document: Document, at: Location) -> Rule:
    for key, known in (("kind", get_args(Kind)), ("cause", CAUSES)):
        given = getattr(entry, key)
        if given and given not in known:
            raise document.error(at, f"unknown {key} {given}{did_you_mean(given, known)}")
    return Rule(where=document.where(at), **vars(entry))


def read_rules(path: AnyPath | None) -> list[Rule]:
    """Read an ignore file: a list of rules, alone or under the key `ignore`."""
    if not path:
        return []
    document = Document(Path(path))
    if isinstance(document.data, dict):
        top, entries = ["ignore"], document.validate(_IgnoreFile).ignore
    else:
        top, entries = [], document.validate(list[_RuleEntry])
    return [_rule(entry, document, [*top, index]) for index, entry in enumerate(entries)]


@dataclass(frozen=True)
class Ignored:
    cause: str
    name: str
    reason: str


@dataclass(frozen=True)
class Sifted:
    problems: list[Problem]
    ignored: list[Ignored]


def sift(problems: Sequence[Problem], rules: Sequence[Rule]) -> Sifted:
    sifted = Sifted(problems=[], ignored=[])
    for problem in problems:
        rule = next((rule for rule in rules if rule.accepts(problem)), None)
        if rule:
            sifted.ignored.append(Ignored(problem.cause, problem.name, rule.reason))
        else:
            sifted.problems.append(problem)
    return sifted
