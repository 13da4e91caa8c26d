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

    def covers(self, change: Change) -> bool:
        if self.kind not in (None, change.kind):
            return False
        if self.library and not fnmatch.filter(
            [change.library or "", os.path.basename(change.library or "")], self.library
        ):
            return False
        names = [change.name, *change.causes]
        names += [short(change.name), split(change.name).qualified, *change.old] if change.kind == "symbol" else []
        return self.name in names or any(fnmatch.fnmatchcase(name, self.name) for name in names)


def read_rules(path: Path) -> list[Rule]:
    top = handwritten.read(path)
    rules = []
    for entry in (top.mapping(["ignore"], ["ignore"])["ignore"] if top.is_mapping else top).items():
        given = {
            key: value.text()
            for key, value in entry.mapping(["name", "reason", "kind", "library"], ["name", "reason"]).items()
        }
        if given.get("kind", "fact") not in get_args(Kind):
            raise entry.error(f"unknown kind {given['kind']}{did_you_mean(given['kind'], get_args(Kind))}")
        rules.append(Rule(entry.where, given["name"], given["reason"], given.get("kind"), given.get("library")))
    return rules
