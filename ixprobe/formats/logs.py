"""The errors that ixprobe knows, picked out of a log."""

import re
from collections import Counter
from typing import NamedTuple

from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import without_colours

_FILE = r"(?:(?<![^\s'\"(=])(?P<file>[^\s:'\"(=]+): )?"
_QUOTED = r"[`'‘](?P<name>.+?)['’]"  # noqa: RUF001 (compilers quote so in UTF-8 locales)
# Each form has a phrase to look for first, since most lines of a long log hold none.
_FORMS = [
    (
        "symbol",
        "undefined symbol",
        _FILE + r"undefined symbol: (?P<name>[\w.$]+)(?:, version (?P<version>[\w.]+))?(?=$|[^\w:(<$.])",
    ),
    ("symbol", "undefined symbol", r"undefined symbol: (?P<name>(?:\w+ for )?\w+(?:::|\(|<).*?)\s*$"),
    ("symbol", "undefined reference", r"undefined reference to (?:symbol )?" + _QUOTED),
    ("symbol", "not defined in file", _FILE + r"symbol (?P<name>[\w.$]+),? version (?P<version>\S+) not defined"),
    ("library", "cannot open shared", r"(?<![^\s'\"(])(?P<name>[^\s:'\"(]+): cannot open shared object file"),
    ("link", " -l", r"(?:cannot find|unable to find library) -l(?P<name>:?[\w.+-]+)"),
    ("version", "not found", _FILE + rf"version {_QUOTED} not found(?: \(required by (?P<needer>[^)]+)\))?"),
    ("machine", "wrong ELF class", r"(?<![^\s'\"(])(?P<name>[^\s:'\"(]+): wrong ELF class"),
    ("python", "compiled for Python", r"compiled for Python (?P<name>\d+\.\d+)"),
    ("module", "No module named", r"No module named '(?P<name>[\w.]+)'"),
    ("init", "export function", r"does not define module export function \(PyInit_(?P<name>\w+)\)"),
    ("pybind11", "incompatible", r"\b(?P<name>\w+)\(\): incompatible (?:function|constructor) arguments"),
    ("device", "no kernel image", r"no kernel image is available"),
    ("op", "_OpNamespace", r"'_OpNamespace' '(?P<owner>\w+)' object has no attribute '(?P<name>\w+)'"),
    ("op", "perator", r"[oO]perator (?P<owner>\w+)::(?P<name>\w+)(?: does not exist|$)"),
    ("attribute", "has no attribute", r"module '(?P<owner>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    ("attribute", "cannot import name", r"cannot import name '(?P<name>\w+)' from '(?P<owner>[\w.]+)'"),
    (
        "arguments",
        "argument",
        r"(?:(?<![\w.:])(?P<name>[\w.:]+)\(\) )?(?:expected at most \d+ argument\(s\) but received \d+)",
    ),
    (
        "arguments",
        "argument",
        r"(?<![\w.:])(?P<name>[\w.:]+)\(\) (?:takes .{1,60} given|got an unexpected keyword argument '\w+'"
        r"|missing \d+ required|is missing value for argument)",
    ),
]
_BARE_SYMBOL = re.compile(
    r"(?P<name>_Z[\w.$]+|\w*[a-z\d](?:[A-Z]|_)\w+|[\w:]+::[\w:~]+(?:\(.*\))?)(?:@@?(?P<version>[\w.]+))?"
)


class LoggedError(NamedTuple):
    kind: str
    name: str = ""
    file: str = ""
    version: str = ""
    needer: str = ""
    owner: str = ""


def pick_errors(text: str) -> Counter[LoggedError]:
    """Each distinct error, in order, with how often it occurs."""
    if "\0" in text[:100]:
        raise InputError("the log is binary or UTF-16; save it as UTF-8 text")
    text = without_colours(text)
    if bare := len(text) < limits.NAME_LENGTH and _BARE_SYMBOL.fullmatch(text.strip()):
        return Counter([LoggedError("symbol", **bare.groupdict(""))])
    found: Counter[LoggedError] = Counter()
    for line in text.splitlines():
        for kind, phrase, pattern in _FORMS:
            if phrase in line and (match := re.search(pattern, line[: limits.NAME_LENGTH])):
                parts = match.groupdict("")
                if kind == "symbol" and "@" in parts["name"]:
                    parts["name"], _, parts["version"] = parts["name"].replace("@@", "@").partition("@")
                found[LoggedError(kind, **{**parts, "name": parts.get("name", "").rstrip(".")})] += 1
                break
    if not found:
        raise InputError("the text holds no load, link, attribute or op error that ixprobe knows, and is no symbol")
    return found
