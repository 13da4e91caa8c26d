"""The ignore file: changes that were accepted, each with its reason."""

import fnmatch
import os
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from ixprobe.commands.diff.comparing.changes import Change, Kind
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import short
from ixprobe.support import handwritten
from ixprobe.support.text import did_you_mean


@dataclass(frozen=True)
class Rule:
    where: str
    name: str
    reason: str
    kind: str | None
    library: str | None

    def _admits_library(self, path: str) -> bool:
        return not self.library or bool(fnmatch.filter([path, os.path.basename(path)], self.library))

    def covers(self, change: Change) -> bool:
        if self.kind not in (None, change.kind) or not self._admits_library(change.library or ""):
            return False
        names = [change.name, *change.causes]
        if change.kind == "symbol":
            names += [short(change.name), split(change.name).qualified, *change.old]
        return self.name in names or any(fnmatch.fnmatchcase(name, self.name) for name in names)


def _rule(entry: handwritten.Entry) -> Rule:
    keys = entry.mapping(allowed=["name", "reason", "kind", "library"], required=["name", "reason"])
    given = {key: value.text() for key, value in keys.items()}
    kind = given.get("kind")
    if kind and kind not in get_args(Kind):
        raise entry.error(f"unknown kind {kind}{did_you_mean(kind, get_args(Kind))}")
    return Rule(where=entry.where, name=given["name"], reason=given["reason"], kind=kind, library=given.get("library"))


def read_rules(path: Path) -> list[Rule]:
    listed = handwritten.read(path)
    if listed.is_mapping:
        listed = listed.mapping(allowed=["ignore"], required=["ignore"])["ignore"]
    return list(map(_rule, listed.items()))
