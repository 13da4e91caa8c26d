"""Find the errors that ixprobe can explain in a log, each with its traceback."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ixprobe.findings.problem import Site
from ixprobe.formats import log_text
from ixprobe.support import limits
from ixprobe.support.errors import InputError


class Form(NamedTuple):
    """A pattern for one kind of error message. Its named groups fill the fields of a LoggedError."""

    kind: str
    phrase: str  # plain text that the line must contain; a fast check, since most lines match no form
    pattern: str
    name: str = ""  # the error's name, if the pattern captures none


_FILE = r"(?:(?<![^\s'\"(=])(?P<file>[^\s:'\"(=]+): )?"
_PATH = r"(?<![^\s'\"(])(?P<name>[^\s:'\"(]+)"
_QUOTED = r"[`'‘](?P<name>.+?)['’]"  # noqa: RUF001 (compilers quote so in UTF-8 locales)
_CALLEE = r"(?<![\w.:>])(?P<name>[\w.:<>]+)\(\) "
# The first form that matches a line wins, so specific forms come before general ones.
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
    Form("stack", "executable stack", _PATH + ": cannot enable executable stack"),
    Form("nodlopen", "dlopen()ed", _PATH + r": shared object cannot be dlopen\(\)ed"),
    Form("tls", "static TLS", _PATH + ": cannot allocate memory in static TLS block"),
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
    Form(
        "none",
        "'NoneType' object",
        r"'NoneType' object (?:is not (?:call|subscript)able|has no attribute '(?P<name>\w+)')",
    ),
    # Like None, `object` may stand in for a class that was not imported.
    Form("none", "takes no arguments", r"\b(?:object\(\)|NoneType) takes no arguments"),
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
# A symbol that was pasted alone: a mangled name, a C name or a qualified C++ name, perhaps with its version.
_BARE_SYMBOL = re.compile(
    r"(?P<name>_Z[\w.$]+|\w*[a-z\d](?:[A-Z]|_)\w+|[\w:]+::[\w:~]+(?:\(.*\))?)(?:@@?(?P<version>[\w.]+))?"
)
_FRAME = re.compile(r'File "(?P<path>[^"<]+)", line (?P<line>\d{1,9})')
_ANY_ERROR = re.compile(
    r"\b[\w.]*(?:Error|Exception): \S.*|\S*: (?:fatal )?error: .*|Segmentation fault.*|out of memory.*"
)
# The line that ends a traceback.
_EXCEPTION = re.compile(r"(?<![\w.])(?P<name>[\w.]*(?:Error|Exception|Exit|NotFound))(?:: (?P<message>.*)|$)")
_NO_FAULT_OF_THE_STACK = re.compile(r"(?i)out ?of ?memory|MemoryError|No space left")
_CRASH_FRAME = re.compile(r'File "(?P<path>/[^"]+)", line (?P<line>\d{1,9}) in ')  # as faulthandler prints it
_OVERLOAD = re.compile(r"\d+\. [\w.]*(\(.*)")  # a numbered signature in pybind11's error message
_NEW_RECORD = re.compile(r'Traceback \(|above exception|File "|(?i:warning|notice)|INFO|DEBUG|ERROR|Error: ')
_MOST_FURTHER_LINES = 10
_LONGEST_CHAIN = 20
_MOST_SKIPPED = 50
_MOST_FRAMES = 60
_MOST_PYBIND11_MESSAGE_LINES = 40


class LoggedError(NamedTuple):
    """A recognized error message, split into its parts. A part that the message lacks is empty."""

    kind: str  # the kind of the Form that matched
    name: str = ""  # the symbol, library, module, attribute or function that the error is about
    file: str = ""  # the binary that the message names first
    version: str = ""  # a symbol version
    needer: str = ""  # the binary that requires that version
    owner: str = ""  # the module or class that lacks the attribute
    keyword: str = ""  # an unexpected keyword argument
    message: str = ""  # the words of an error that matches no form, whose kind is `raised`


class FailedCall(NamedTuple):
    """The overloads and the actual arguments that pybind11 lists when a call matches no overload."""

    signatures: list[str]
    invoked_with: str


@dataclass
class Log:
    """The errors that were found in a log, and the context of each."""

    errors: Counter[LoggedError] = field(default_factory=Counter)  # occurrence counts, in order of first appearance
    # each error's first traceback, outermost frame first
    frames: dict[LoggedError, list[Site]] = field(default_factory=dict)
    lines: dict[LoggedError, str] = field(default_factory=dict)  # each error's message
    code: dict[LoggedError, str] = field(default_factory=dict)  # the source line that raised each error
    tracebacks: dict[LoggedError, str] = field(default_factory=dict)  # the text from each error's first frame on
    raised_from: dict[LoggedError, LoggedError] = field(default_factory=dict)  # the error before each in a chain
    further_lines: dict[LoggedError, str] = field(default_factory=dict)  # the rest of a message of several lines
    calls: dict[LoggedError, FailedCall] = field(default_factory=dict)
    skipped: list[str] = field(default_factory=list)  # error messages that match no form

    def whole_message(self, error: LoggedError) -> str:
        """Return an error's message, with the lines that seem to continue it."""
        return f"{self.lines[error]}\n{self.further_lines.get(error, '')}"

    @cached_property
    def _links(self) -> dict[LoggedError, list[LoggedError]]:
        links = defaultdict(list)
        for later, earlier in self.raised_from.items():
            links[later].append(earlier)
            links[earlier].append(later)
        return links

    def chain_of(self, error: LoggedError) -> list[LoggedError]:
        """Return an error, and those that were raised while it was handled or that led to it."""
        chain = [error]
        for member in chain:  # it grows as it is walked
            if len(chain) > _LONGEST_CHAIN:
                break
            chain += [other for other in self._links[member] if other not in chain]
        return chain

    def skip(self, text: str) -> None:
        """Record an error message that matches no form, unless it is a repeat or the list is full."""
        if len(self.skipped) < _MOST_SKIPPED and text not in self.skipped:
            self.skipped.append(text)


def _error_in(line: str, forms: Sequence[Form]) -> LoggedError | None:
    """Parse a line with the first form that matches it."""
    for form in forms:
        if form.phrase not in line:
            continue
        match = re.search(form.pattern, line)
        if not match:
            continue
        if form.kind == "late-lookup":  # a profile's pattern, whose first group is the name
            return LoggedError(form.kind, match[1])
        parts = {key: value for key, value in match.groupdict("").items() if key in LoggedError._fields}
        if form.kind == "symbol" and "@" in parts["name"]:  # name@VERSION or name@@VERSION
            parts["name"], _, parts["version"] = parts["name"].replace("@@", "@").partition("@")
        name = parts.get("name") or form.name
        parts["name"] = name.rstrip(".")
        return LoggedError(form.kind, **parts)
    return None


def _failed_call(lines: list[str]) -> FailedCall:
    """Parse pybind11's "incompatible function arguments" message, which starts at the first of these lines."""
    overloads, _, rest = "\n".join(lines).partition("Invoked with: ")
    # The arguments end at a blank line, or at a line that starts with a capital letter.
    arguments = re.split(r"\n\s*\n|\n(?=[A-Z])", rest)[0]
    return FailedCall(signatures=_OVERLOAD.findall(overloads), invoked_with=arguments)


def _further_lines(lines: list[str], number: int) -> str:
    """Return the lines after an exception's first one, up to where the log goes on with something else."""
    following = lines[number + 1 : number + 1 + _MOST_FURTHER_LINES]
    return "\n".join(itertools.takewhile(lambda line: not _NEW_RECORD.search(line), following))


def _is_source_code(lines: list[str], number: int) -> bool:
    """Tell whether a line is a `raise` or `warn` statement that a traceback quotes, and so is not an error itself."""
    is_under_a_frame = number > 0 and 'File "' in lines[number - 1] and _FRAME.search(lines[number - 1]) is not None
    return is_under_a_frame and re.search(r"\braise |\bwarn\w*\(", lines[number]) is not None


def _bare_symbol(lines: list[str], forms: Sequence[Form]) -> LoggedError | None:
    """Return an undefined-symbol error if the whole log is just the name of a symbol."""
    match = _BARE_SYMBOL.fullmatch("\n".join(lines).strip())
    if not match or _error_in(match[0], forms):
        return None
    return LoggedError("symbol", **match.groupdict(""))


def _any_error_in(line: str) -> str | None:
    """Return the part of a line that looks like an error message, whether or not a form matches it."""
    if not re.search("rror|xception|fault|memory", line):  # much faster than _ANY_ERROR
        return None
    match = _ANY_ERROR.search(line)
    return match[0] if match else None


def _raised_in(line: str, frame_column: int) -> LoggedError | None:
    """Return the exception that ends a traceback in this line, unless it only says that a resource ran out."""
    match = _EXCEPTION.search(line) if re.search("rror|xception|Exit|NotFound", line) else None
    if match is None or _NO_FAULT_OF_THE_STACK.search(line):
        return None
    if match["message"] is None and match.start() > frame_column:  # source, such as `import MeanSquaredError`
        return None
    return LoggedError("raised", match["name"].rpartition(".")[2], message=(match["message"] or "").strip()[:600])


def innermost_frame_of_crash(text: str) -> list[Site]:
    """Return the line that was running when an interpreter crashed or hung, as a list of at most one."""
    frames = (Site(frame["path"], int(frame["line"])) for frame in _CRASH_FRAME.finditer(text))
    return [frame for frame in frames if "/importlib/" not in frame.path][:1]


class _Reader:
    """The state of reading a log from top to bottom."""

    def __init__(self, lines: list[str], forms: Sequence[Form]) -> None:
        self.log = Log()
        self._lines = lines
        self._forms = forms
        # One combined search rules out most lines. A form that has no phrase contributes its whole pattern.
        self._may_match = re.compile("|".join(re.escape(form.phrase) or f"(?:{form.pattern})" for form in forms))
        self._frames: list[Site] = []  # the traceback so far
        self._first_line = 0  # where it starts
        self._frame_column = 0  # how far its frames are indented
        self._code = ""  # the source line under its last frame
        self._last_error: LoggedError | None = None
        self._being_handled: LoggedError | None = None  # the error that the next one is chained to

    def _add_frame(self, frame: Site, number: int) -> None:
        if not self._frames:
            self._first_line = number
        self._frames = [*self._frames[-_MOST_FRAMES:], frame]
        self._frame_column = self._lines[number].find('File "')
        self._code = "".join(self._lines[number + 1 : number + 2])

    def _add_error(self, error: LoggedError, number: int, message: str | None) -> None:
        """Record an error with the traceback that precedes it."""
        log = self.log
        log.errors[error] += 1
        log.lines.setdefault(error, message or self._lines[number].strip())
        if not log.frames.get(error):
            log.frames[error] = self._frames
            start = max(self._first_line, number - 4 * _MOST_FRAMES) if self._frames else number
            log.tracebacks[error] = "\n".join(self._lines[start : number + 1])
            log.further_lines[error] = _further_lines(self._lines, number) if self._frames else ""
        log.code.setdefault(error, self._code if self._frames else "")
        if error.kind == "pybind11" and error not in log.calls:
            log.calls[error] = _failed_call(self._lines[number : number + _MOST_PYBIND11_MESSAGE_LINES])
        if self._being_handled:
            log.raised_from.setdefault(error, self._being_handled)
        elif error.kind == "toolchain" and self._last_error and not self._frames:
            log.raised_from.setdefault(error, self._last_error)  # that error's message quotes the build's output
        self._last_error = error

    def _read_message(self, line: str, number: int) -> None:
        """Read a line that is no part of a traceback's frames."""
        error = _error_in(line, self._forms) if self._may_match.search(line) else None
        if self._frames and not error:
            error = _raised_in(line, self._frame_column)
        message = _any_error_in(line)
        if error:
            self._add_error(error, number, message)
        elif message:
            self.log.skip(message.strip()[:300])
        if (error and error.kind == "raised") or re.match(r"[\w.]*(Error|Exception): ", message or ""):
            self._frames = []  # the exception's own line ends its traceback
            self._being_handled = None

    def read(self) -> Log:
        """Collect the errors in the lines."""
        for number, line in enumerate(self._lines):
            if 'File "' in line and (frame := _FRAME.search(line)):
                self._add_frame(Site(frame["path"], int(frame["line"])), number)
            elif "Traceback (" in line:
                self._frames = []
            elif "above exception" in line:  # "During handling of the above exception", or "was the direct cause"
                self._being_handled = self._last_error
            elif not _is_source_code(self._lines, number):
                self._read_message(line, number)
        return self.log


def read_log(text: str, more_forms: Sequence[Form] = ()) -> Log:
    """Parse a log, or a symbol name alone. `more_forms` are a vendor's or a framework's, and are tried first."""
    text = text.lstrip("\0")  # logrotate's copytruncate leaves NULs in the place of the old lines
    if "\0" in text[:100]:
        raise InputError("the log is binary or UTF-16; save it as UTF-8 text")
    lines = [line[: limits.NAME_LENGTH] for line in log_text.lines_of(text)]
    forms = [*more_forms, *_FORMS]
    if len(text) < limits.NAME_LENGTH and (error := _bare_symbol(lines, forms)):
        return Log(Counter([error]))
    return _Reader(lines, forms).read()
