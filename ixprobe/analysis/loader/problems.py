"""A finding: one root cause, with all the symbols that it explains."""

import os
import shlex
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.report.model import Library
from ixprobe.support import errors

Severity = Literal["error", "warning", "unknown"]


@dataclass(frozen=True)
class Comparison:
    wanted: str
    offered: str | None = None
    library: str | None = None
    difference: str | None = None


@dataclass(frozen=True)
class Problem:
    """With the severity `unknown`, it is the likely cause if what was not scanned does not help."""

    cause: str
    summary: str
    fix: str
    severity: Severity = "error"
    symbols: list[str] = field(default_factory=list)
    nearest: list[str] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    details: list[str] = field(default_factory=list)


def exit_code(problems: list[Problem]) -> int:
    return errors.UNKNOWN if all(problem.severity == "unknown" for problem in problems) else errors.NO


def link_flags(library: Library) -> list[str]:
    """`-l:` names the exact file, which serves versioned libraries and Python modules alike."""
    if library.dump:
        return [f"-l:{library.name}" if ".so" in library.name else f"-l{library.name.removeprefix('lib')}"]
    folder = os.path.dirname(library.path)
    rpath = ["-Xlinker", f"-rpath={folder}"] if "," in folder else [f"-Wl,-rpath,{folder}"]  # -Wl splits at commas
    return [f"-L{folder}", f"-l:{library.name}", *rpath]


def merged_flags(groups: list[list[str]]) -> list[str]:
    """Each library's link flags once, in order. -Xlinker pairs with the word after it."""
    flags = [flag for group in dict.fromkeys(map(tuple, groups)) for flag in group]
    return flags if "-Xlinker" in flags else list(dict.fromkeys(flags))


def export_path(folder: str) -> str:
    return f"export LD_LIBRARY_PATH={shlex.quote(folder)}:$LD_LIBRARY_PATH"
