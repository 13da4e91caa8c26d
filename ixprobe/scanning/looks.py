"""Every path of this host that a scan looked at, and how it was then, so that one can tell later if any has changed."""

import contextlib
import os
import stat
from dataclasses import dataclass, field

from ixprobe.scanning import cache

_ABSENT = ""
_MADE_ON_READING = ("/proc/", "/sys/")  # their times tell nothing


def _state(status: os.stat_result | None, *, is_listed: bool = False) -> str:
    """What is in a folder matters only if it was listed."""
    if status is None:
        return _ABSENT
    if is_listed or stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
        return str(cache.stamp(status))
    return f"{status.st_mode} {status.st_uid} {status.st_gid}"


def status_of(path: str) -> os.stat_result | None:
    """Of a link itself, unless the path ends in a slash."""
    with contextlib.suppress(OSError, ValueError):
        return os.lstat(path)
    return None


@dataclass
class Looks:
    states: dict[str, str] = field(default_factory=dict)  # a listed folder ends in a slash
    are_repeatable: bool = True  # the same files would give the same result
    refused: set[str] = field(default_factory=set)  # libraries that are there, and that an import could not load

    def add(self, path: str, status: os.stat_result | None, *, read_at: float | None = None) -> None:
        """`read_at` is for a path that was read before its status was taken."""
        if path.startswith(_MADE_ON_READING):
            return
        state = self.states.setdefault(path, _state(status, is_listed=path.endswith("/")))
        if status and state.startswith("(") and cache.is_young(status, now=read_at):
            self.are_repeatable = False

    def add_listing(self, folder: str, *, read_at: float | None = None) -> None:
        path = os.path.join(folder, "")
        self.add(path, status_of(path), read_at=read_at)

    def take(self, other: "Looks") -> None:
        agree = all(self.states.setdefault(path, state) == state for path, state in other.states.items())
        self.refused |= other.refused
        self.are_repeatable = self.are_repeatable and other.are_repeatable and agree

    def still_hold(self) -> bool:
        states = self.states.items()
        return all(_state(status_of(path), is_listed=path.endswith("/")) == state for path, state in states)
