"""The errors that ixprobe knows, picked out of a log, each with its traceback."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ixprobe.findings.problem import Site
from ixprobe.formats import log_text
from ixprobe.support import limits
from ixprobe.support.errors import InputError


class Form(NamedTuple):
    kind: str
    phrase: str  # looked for first, since most lines of a long log hold none
    pattern: str
    name: str = ""  # where the pattern has no group for it


_FILE = r"(?:(?<![^\s'\"(=])(?P<file>[^\s:'\"(=]+): )?"
_PATH = r"(?<![^\s'\"(])(?P<name>[^\s:'\"(]+)"
_QUOTED = r"[`'‘](?P<name>.+?)['’]"  # noqa: RUF001 (compilers quote so in UTF-8 locales)
_CALLEE = r"(?<![\w.:>])(?P<name>[\w.:<>]+)\(\) "
_FORMS = [
    Form("lookup", "AttributeError", r"AttributeError: (?P<file>[^\s:]+): undefined symbol: (?P<name>\w+)"),
    Form(
        "symbol",
        "undefined symbol",
        _FILE + r"undefined symbol: (?P<name>[\w.$]+)(?:, version (?P<version>[\w.]+))?(?=$|[^\w:(<$.])",
    ),
    Form("symbol", "undefined symbol", r"undefined symbol: (?P<name>(?:\w+ for )?\w+(?:::|\(|<).*?)\s*$"),
    Form("symbol", "undefined reference", r"undefined reference to (?:symbol )?" + _QUOTED),
    Form("symbol", "not defined in file", _FILE + r"symbol (?P<name>[\w.$]+),? version (?P<version>\S+) not defined"),
    Form("library", "cannot open shared", _PATH + ": cannot open shared object file"),
    Form("library", "not found in the system path", r"(?P<name>lib[\w-]+\.so)\S* not found in the system path"),
    Form("damaged", ".so", _PATH + ": (?:file too short|invalid ELF header)"),
    Form("link", " -l", r"(?:cannot find|unable to find library) -l(?P<name>:?[\w.+-]+)"),
    Form("version", "not found", _FILE + rf"version {_QUOTED} not found(?: \(required by (?P<needer>[^)]+)\))?"),
    Form("machine", "wrong ELF class", _PATH + ": wrong ELF class"),
    Form("python", "compiled for Python", r"compiled for Python (?P<name>\d+\.\d+)"),
    Form("module", "No module named", r"No module named '(?P<name>[\w.]+)'"),
    Form("init", "export function", r"does not define module export function \(PyInit_(?P<name>\w+)\)"),
    Form("pybind11", "incompatible", r"\b(?P<name>\w+)\(\): incompatible (?:function|constructor) arguments"),
    Form(
        "attribute", "has no attribute", r"module '?(?P<owner>[\w.]+)'?(?: from '.*')? has no attribute '?(?P<name>\w+)"
    ),
    Form(
        "attribute",
        "cannot import name",
        r"cannot import name '(?P<name>\w+)' from (?:partially initialized module )?'(?P<owner>[\w.]+)'",
    ),
    Form("none", "'NoneType' object", r"'NoneType' object (?:is not callable|has no attribute '(?P<name>\w+)')"),
    Form("member", "has no attribute", r"'(?:[\w.]+\.)?(?P<owner>\w+)'(?: object)? has no attribute '(?P<name>\w+)'"),
    Form("member", "has no attribute", r"AttributeError: (?P<owner>[A-Z]\w+) has no attribute (?P<name>\w+)"),
    Form("name", "is not defined", r"NameError: name '(?P<name>\w+)' is not defined"),
    Form("stub", "NotImplementedError", r"(?<!raise )(?<!except )\bNotImplementedError(?::|\s*$)"),
    Form(
        "arguments",
        "argument",
        _CALLEE + r"(?:takes .{1,60} given|takes no |got an unexpected keyword argument '(?P<keyword>\w+)'"
        r"|got multiple values|missing \d+ required|is missing value for argument)",
    ),
    Form("requirement", " is required for ", r"(?P<name>[\w.-]+)[<>=!~][^\s]* is required for a normal functioning"),
    Form("requirement", "No package metadata", r"No package metadata was found for (?P<name>[\w.-]+)"),
    Form("refusal", "ImportError: ", r"(?<!raise )\bImportError: \S"),
]
_BARE_SYMBOL = re.compile(
    r"(?P<name>_Z[\w.$]+|\w*[a-z\d](?:[A-Z]|_)\w+|[\w:]+::[\w:~]+(?:\(.*\))?)(?:@@?(?P<version>[\w.]+))?"
)
_FRAME = re.compile(r'File "(?P<path>[^"<]+)", line (?P<line>\d{1,9})')
_ANY_ERROR = re.compile(
    r"\b[\w.]*(?:Error|Exception): \S.*|\S*: (?:fatal )?error: .*|Segmentation fault.*|out of memory.*"
)
_OVERLOAD = re.compile(r"\d+\. [\w.]*(\(.*)")
_MOST_SKIPPED, _MOST_FRAMES, _LINES_OF_A_CALL = 50, 60, 40


class LoggedError(NamedTuple):
    kind: str
    name: str = ""
    file: str = ""
    version: str = ""
    needer: str = ""
    owner: str = ""
    keyword: str = ""


class FailedCall(NamedTuple):
    """As pybind11 lists it."""

    signatures: list[str]
    invoked_with: str


@dataclass
class Log:
    errors: Counter[LoggedError] = field(default_factory=Counter)  # in order
    frames: dict[LoggedError, list[Site]] = field(default_factory=dict)  # of its first traceback, the outermost first
    lines: dict[LoggedError, str] = field(default_factory=dict)
    code: dict[LoggedError, str] = field(default_factory=dict)  # the line of source that raised it
    calls: dict[LoggedError, FailedCall] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)

    def skip(self, text: str) -> None:
        if len(self.skipped) < _MOST_SKIPPED and text not in self.skipped:
            self.skipped.append(text)


def _error_in(line: str, forms: Sequence[Form]) -> LoggedError | None:
    for form in forms:
        match = form.phrase in line and re.search(form.pattern, line)
        if match:
            parts = {key: value for key, value in match.groupdict("").items() if key in LoggedError._fields}
            if form.kind == "late-lookup":  # a profile's pattern, whose first group is the name
                return LoggedError(form.kind, match[1])
            if form.kind == "symbol" and "@" in parts["name"]:
                parts["name"], _, parts["version"] = parts["name"].replace("@@", "@").partition("@")
            return LoggedError(form.kind, **{**parts, "name": (parts.get("name") or form.name).rstrip(".")})
    return None


def _failed_call(after: list[str]) -> FailedCall:
    text, _, invoked = "\n".join(after).partition("Invoked with: ")
    return FailedCall(signatures=_OVERLOAD.findall(text), invoked_with=re.split(r"\n\s*\n|\n(?=[A-Z])", invoked)[0])


def _is_source_code(lines: list[str], number: int) -> bool:
    """A traceback quotes the `raise` under its frame, words and all."""
    is_under_a_frame = number > 0 and _FRAME.search(lines[number - 1]) is not None
    return is_under_a_frame and re.search(r"\braise |\bwarn\w*\(", lines[number]) is not None


def read_log(text: str, more_forms: Sequence[Form] = ()) -> Log:
    """`more_forms` are a vendor's or a framework's, and are tried first."""
    if "\0" in text[:100]:
        raise InputError("the log is binary or UTF-16; save it as UTF-8 text")
    lines, log = [line[: limits.NAME_LENGTH] for line in log_text.lines_of(text)], Log()
    bare = _BARE_SYMBOL.fullmatch("\n".join(lines).strip()) if len(text) < limits.NAME_LENGTH else None
    if bare and not _error_in(bare[0], [*more_forms, *_FORMS]):
        return Log(Counter([LoggedError("symbol", **bare.groupdict(""))]))
    forms, frames, code = [*more_forms, *_FORMS], list[Site](), ""
    # One search spares a search for each form that has no phrase.
    may_match = re.compile("|".join(re.escape(form.phrase) or f"(?:{form.pattern})" for form in forms))
    for number, line in enumerate(lines):
        frame = _FRAME.search(line) if 'File "' in line else None
        if frame or "Traceback (" in line:
            frames = [*frames[-_MOST_FRAMES:], Site(frame["path"], int(frame["line"]))] if frame else []
            code = lines[number + 1] if frame and number + 1 < len(lines) else ""
            continue
        error = _error_in(line, forms) if may_match.search(line) and not _is_source_code(lines, number) else None
        other = _ANY_ERROR.search(line) if re.search("rror|xception|fault|memory", line) else None
        if error:
            log.errors[error] += 1
            log.lines.setdefault(error, other[0] if other else line.strip())
            log.frames[error] = log.frames.get(error) or frames
            log.code.setdefault(error, code if frames else "")
            if error.kind == "pybind11" and error not in log.calls:
                log.calls[error] = _failed_call(lines[number : number + _LINES_OF_A_CALL])
        elif other and not _is_source_code(lines, number):
            log.skip(other[0].strip()[:300])
        if other and re.match(r"[\w.]*(Error|Exception): ", other[0]) and not _is_source_code(lines, number):
            frames = []
    return log
