"""Explain an error that no pattern knows, by holding its traceback against the faults that `doctor` finds by reading.

If none of those fits, the fault is the package's own error, with the condition under which its source raises it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ixprobe.analysis.causes import environment, installs, records, requirements
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.raised import RaisedError
from ixprobe.analysis.load_check import bundled
from ixprobe.analysis.log_errors import failing_line, own_advice
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.root_causes.blame import Blame
from ixprobe.analysis.root_causes.version_fixes import VersionFixes
from ixprobe.findings.problem import Fault, Fix, Site
from ixprobe.formats.logs import Log, LoggedError
from ixprobe.report import model
from ixprobe.report.model import Installed
from ixprobe.support import paths
from ixprobe.support.text import has_word

_ABOUT_DEVICES = re.compile(r"(?i)cuda|gpu|device|nvml|\bhip|rocm|platform")
_ABOUT_COMPILING = re.compile(r"(?i)compiler|\b(gcc|clang|cc)\b|Python\.h")
_ABOUT_A_LIBRARY = re.compile(r"(?i)\blib|library")
_INSTALL_A_LIBRARY = "install that library with the system's package manager, such as apt or dnf"
# Errors that come from a file, the network or the user's rights, and so not from the version of a package.
_OF_A_DAMAGED_FILE = ("DatabaseError", "JSONDecodeError", "UnpicklingError", "BadZipFile", "EOFError")
_OF_THE_SURROUNDINGS = re.compile("^OSError|Permission|FileNotFound|Connect|Timeout|HTTP|URL|SSL")
_READ_OF_A_VARIABLE = re.compile(r"""\b(?:environ\[|environ\.get\(|getenv\()["'](\w+)["']""")
_IMPORTED_MODULE = re.compile(r'File "(?P<path>[^"]+)", line \d+, in <module>')


class RaisedErrors:
    """The rules for the errors that are left when every other rule has been tried."""

    def __init__(self, graph: Graph, log: Log, tried: str | None) -> None:
        self._graph = graph
        self._report = graph.report
        self._log = log
        self._tried = tried  # the package whose trial wrote the log, if one did
        self._inventory = Inventory.of(graph.report)

    def _owners(self, frames: list[Site]) -> list[Installed]:
        """Return the distributions in a traceback, the innermost first."""
        owners = filter(None, (self._inventory.owner(frame.path) for frame in reversed(frames)))
        return list({owner.name: owner for owner in owners}.values())

    def _of_files(self, owners: list[Installed], frames: list[Site]) -> Iterator[Fault]:
        """Yield the lost, damaged or overwritten files of the package that raised, or those in the traceback."""
        for fault in records.faults(self._inventory):
            is_in_the_traceback = any(frame.path.endswith(fault.files) for frame in frames)
            if is_in_the_traceback or (owners and fault.distribution == owners[0].name):
                yield fault

    def _of_metadata(self, message: str) -> Iterator[Fault]:
        """Yield the left-over metadata folders of the distributions whose version the message is about."""
        words = message.lower().replace("_", "-")
        for orphan in installs.orphans(self._inventory):
            if has_word(words, orphan.name()) and re.search("version|none", words):
                yield orphan

    def _of_the_host(self, text: str) -> Iterator[Fault]:
        """Yield the faults of libraries, the compiler and the devices that the traceback's words point to."""
        for shadowed in bundled.shadowed(self._graph.loadability.judge):
            if paths.library_stem(shadowed.soname).removeprefix("lib").lower() in text.lower():
                yield shadowed
        if _ABOUT_COMPILING.search(text):
            yield from environment.missing_toolchain(self._report)
        devices = self._report.section(model.Devices)
        if devices and _ABOUT_DEVICES.search(text):
            yield from Driver(self._report, devices).why_it_offers_no_device()
            yield from environment.invalid_overrides(self._report)

    def _variables_read(self, error: LoggedError) -> list[str]:
        """Return the environment variables that installed packages read in a traceback's last two frames."""
        variables = []
        for frame in self._log.tracebacks.get(error, "").split('File "')[1:][-2:]:
            path, _, source = frame.partition('"')
            if self._inventory.owner(path):
                variables += _READ_OF_A_VARIABLE.findall(source)
        return variables

    def _of_variables(self, error: LoggedError) -> Iterator[Fault]:
        """Yield the fault of an environment variable that the failing line reads: it is not set, or is refused."""
        for variable in self._variables_read(error):
            if error.name == "KeyError" and has_word(error.message, variable):
                yield environment.UnsetVariable(variable=variable)
            elif error.name == "ValueError":
                yield environment.RefusedVariable(variable=variable)

    def _of_requirements(self, owners: list[Installed], message: str, *, is_starting: bool) -> Iterator[Fault]:
        """Yield the unmet requirements between the traceback's packages, or on one that the message names."""
        names = [owner.name for owner in owners]
        for fault in Blame(self._report).unmet:
            for need in fault.needs:
                is_named = has_word(message.lower().replace("_", "-"), need.name)
                if need.by in names and (need.name in names or is_named or (is_starting and need.by == names[0])):
                    yield fault

    def _of_add_ons(self, owners: list[Installed], *, is_starting: bool) -> Iterator[Fault]:
        """Yield the add-ons of the traceback's packages that are of another release than their package asks for."""
        if not (is_starting or self._tried):  # later on, the error may as well be the user's
            return
        for owner in owners:
            yield from requirements.Requirements(self._inventory).unfit_add_ons(owner)

    def _being_imported(self, error: LoggedError) -> list[Installed]:
        """Return the distributions whose import was under way when an error was raised."""
        files = _IMPORTED_MODULE.findall(self._log.tracebacks.get(error, ""))
        owners = [self._inventory.owner(path) for path in files if not path.endswith("__main__.py")]
        return list(filter(None, owners))

    def _is_starting(self, error: LoggedError) -> bool:
        return bool(self._being_imported(error))

    def known_cause(self, error: LoggedError) -> list[Fault]:
        """Return the first fault of the install or the host that fits an error's traceback."""
        frames = self._log.frames.get(error, [])
        owners = self._owners(frames)
        line = self._log.lines[error]
        last_lines = "\n".join(self._log.tracebacks.get(error, line).splitlines()[-5:])
        last_words = re.sub(r'File "[^"]*-packages/', "", last_lines)  # the environment's own path says nothing
        is_starting = self._is_starting(error)
        candidates = [
            *self._of_files(owners, frames),
            *self._of_metadata(line),
            *self._of_variables(error),
            *self._of_the_host(last_words),
            *self._of_requirements(owners, line, is_starting=is_starting),
            *self._of_add_ons(owners, is_starting=is_starting),
        ]
        return [replace(fault, severity="error", notes=(f"so: {line}",)) for fault in candidates[:1]]

    def _own_advice(self, error: LoggedError) -> Fix | None:
        """Return what an error's message says to do."""
        commands = own_advice.commands_in(self._log.whole_message(error), self._inventory)
        return commands or own_advice.sentence_in(self._log.lines[error].partition(": ")[2])

    def _damaged_file_advice(self, error: LoggedError) -> Fix | None:
        """Return the fix for an error that a reader raises on a damaged file."""
        if error.name not in _OF_A_DAMAGED_FILE:
            return None
        user = self._owners(self._log.frames.get(error, []))[-1:]
        reader = user[0].name if user else "it"
        return Fix(f"data that {reader} reads is damaged; if that is a cache or a download, move it aside")

    def _mismatch_advice(self, error: LoggedError) -> Fix | None:
        """Return the fix for an error that one package raises when another calls it.

        The caller has to require it, or to be starting. Otherwise the fault may be in what the user passed.
        """
        owners = self._owners(self._log.frames.get(error, []))
        if len(owners) < 2 or _OF_THE_SURROUNDINGS.search(error.name):
            return None
        callee, caller = owners[:2]
        is_required = any(need.by == caller.name for need in self._inventory.needs_on(callee.name))
        imported = self._being_imported(error)
        if callee in imported:  # an error during its own import is the callee's alone
            return None
        if not is_required and caller not in imported:
            return None
        fix = VersionFixes(self._inventory).between(caller, callee)
        return fix.after(f"{caller.name} made the call, and the two may not suit each other")

    def own_error(self, error: LoggedError) -> list[Fault]:
        """Return the package's own error, or nothing if no installed package raised it."""
        frames = self._log.frames.get(error, [])
        own_frames = [frame for frame in frames if self._inventory.owner(frame.path)]
        was_raised_by_the_user = bool(frames) and frames[-1] not in own_frames and "/lib/python" not in frames[-1].path
        raiser = self._owners(frames)[0].name if own_frames else self._tried
        if raiser is None or (was_raised_by_the_user and not self._tried):
            return []
        line = self._log.lines[error].replace("ixprobe_trials.", "")
        advice = self._own_advice(error)
        notes = list(failing_line.why_it_raises(self._graph, frames))
        search = failing_line.library_search(self._graph, frames)
        if search and _ABOUT_A_LIBRARY.search(line):
            notes.append(f"it looks for a system library: {search}")
            advice = advice or Fix(_INSTALL_A_LIBRARY)
        is_sure = self._tried or advice or self._is_starting(error)
        fault = RaisedError(
            raiser=raiser,
            message=line,
            own_advice=advice or self._damaged_file_advice(error) or self._mismatch_advice(error),
            severity="error" if is_sure else "unknown",  # later on, it may be the fault of what it was given
            sites=tuple(own_frames[-1:]),
            notes=tuple(notes),
        )
        return [fault]
