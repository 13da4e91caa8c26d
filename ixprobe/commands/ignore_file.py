"""The ignore file, which lists the changes and problems that the user accepts, each with a reason."""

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
    """One entry of an ignore file."""

    where: str  # the entry's place in the file, for messages
    name: str  # an exact name or a glob
    reason: str
    kind: str | None  # the kind of change to match
    cause: str | None  # the cause of problem to match
    library: str | None  # a glob on a file's path or base name

    def _matches_library(self, path: str) -> bool:
        if not self.library:
            return True
        return bool(fnmatch.filter([path, os.path.basename(path)], self.library))

    def _matches_any_name(self, names: Sequence[str]) -> bool:
        return self.name in names or any(fnmatch.fnmatchcase(name, self.name) for name in names)

    def covers(self, change: Change) -> bool:
        """Tell whether this rule matches a change that `diff` found."""
        if self.cause:  # a rule with a cause is only for problems
            return False
        if self.kind not in (None, change.kind):
            return False
        if not self._matches_library(change.library or ""):
            return False
        names = [change.name, *change.causes]
        if change.kind == "symbol":
            names += [short(change.name), split(change.name).qualified, *change.old]
        return self._matches_any_name(names)

    def accepts(self, problem: Problem) -> bool:
        """Tell whether this rule matches a problem.

        It must match every symbol and every file of the problem, so that a new one is still reported.
        """
        if self.cause not in (None, problem.cause):
            return False
        if self.kind and not self.cause:  # a rule with a kind is only for changes
            return False
        files = [site.path for site in problem.sites] or [""]
        if not all(map(self._matches_library, files)):
            return False
        if not problem.comparisons:
            return self._matches_any_name([problem.name])
        symbols = [pair.wanted for pair in problem.comparisons]
        # The mangled names can be paired with the symbols only if every symbol has one.
        mangled_names = problem.symbols if len(problem.symbols) == len(symbols) else symbols
        for symbol, mangled in zip(symbols, mangled_names, strict=True):
            if not self._matches_any_name([symbol, short(symbol), split(symbol).qualified, mangled]):
                return False
        return True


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


def _checked_rule(entry: _RuleEntry, document: Document, at: Location) -> Rule:
    """Return the rule for an entry. Raise an input error if its kind or cause is unknown."""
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
        parent_keys = ["ignore"]
        entries = document.validate(_IgnoreFile).ignore
    else:
        parent_keys = []
        entries = document.validate(list[_RuleEntry])
    return [_checked_rule(entry, document, [*parent_keys, index]) for index, entry in enumerate(entries)]


@dataclass(frozen=True)
class Ignored:
    """A problem that a rule accepted, with the rule's reason."""

    cause: str
    name: str
    reason: str


@dataclass(frozen=True)
class Sifted:
    """The problems that remain to be reported, and those that were ignored."""

    problems: list[Problem]
    ignored: list[Ignored]


def sift(problems: Sequence[Problem], rules: Sequence[Rule]) -> Sifted:
    """Separate the problems that some rule accepts from those that none does."""
    sifted = Sifted(problems=[], ignored=[])
    for problem in problems:
        rule = next((rule for rule in rules if rule.accepts(problem)), None)
        if rule:
            sifted.ignored.append(Ignored(problem.cause, problem.name, rule.reason))
        else:
            sifted.problems.append(problem)
    return sifted
