"""What `sys` and `os` say about the interpreter that will run the analysed code."""

from typing import NamedTuple

from ixprobe.analysis.python.values import Constant, Maybe
from ixprobe.support.text import version_key

_ON_LINUX = {"sys.platform": "linux", "os.name": "posix"}
# Where a report has no interpreter, a test of the version is decided only if it gives one answer for all of these.
_POSSIBLE_MINOR_VERSIONS = range(7, 20)
VERSION_ATTRIBUTES = ("version_info", "hexversion")


class VersionInfo(NamedTuple):
    """The first members of `sys.version_info`."""

    major: int
    minor: int
    micro: int
    releaselevel: str = "final"


def _versions(version: str | None) -> list[Maybe]:
    """Return the values that `sys.version_info` may have."""
    if version:
        major, minor, micro = (*version_key(version), 0, 0, 0)[:3]
        return [Maybe(Constant(VersionInfo(major, minor, micro), f"Python is {version}"))]
    options = []
    for minor in _POSSIBLE_MINOR_VERSIONS:
        for micro in (0, 99):
            options.append(Maybe(Constant(VersionInfo(3, minor, micro), "Python is 3.7 or later")))
    return options


def value_of(dotted: str, version: str | None) -> list[Maybe]:
    """Return the values of a name of the standard library, if it is such a fact. `version` is the interpreter's."""
    if dotted == "sys.version_info":
        return _versions(version)
    if dotted in _ON_LINUX:
        return [Maybe(Constant(_ON_LINUX[dotted], "the system is Linux"))]
    return []
