"""Pass each error of a log to the rule for its kind, and combine the faults that the rules find."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.causes import dlopen
from ixprobe.analysis.causes.python import NotInstalled
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.log_errors import late_lookups, own_advice, python_errors, without_report
from ixprobe.analysis.log_errors.frame_errors import FrameErrors
from ixprobe.analysis.log_errors.install_errors import InstallErrors
from ixprobe.analysis.log_errors.log_reader import MOST_ERRORS, is_about_python
from ixprobe.analysis.log_errors.native_errors import NativeErrors
from ixprobe.analysis.log_errors.python_errors import PythonErrors
from ixprobe.analysis.log_errors.raised_errors import RaisedErrors
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.logs import Log, LoggedError
from ixprobe.support import paths

# Kinds of LoggedError: a failed load or import, and what may follow later if that failure was caught.
_REFUSALS = ("stack", "nodlopen", "tls")
_LOAD_FAILURES = ("symbol", "library", "version", "machine", "python", "damaged", *_REFUSALS, "init", "module")
_MAY_FOLLOW_FROM_LOADING = ("op", "name", "none", "attribute", "backend", "flavour")
_MOST_LAST_ERRORS = 5


@dataclass
class Explanation:
    """The result of explaining one log."""

    faults: list[Fault] = field(default_factory=list)
    not_ours: list[str] = field(default_factory=list)  # the log lines of the errors that no fault explains
    explained: list[str] = field(default_factory=list)  # the log lines of the others


def _file_and_line(site: Site) -> tuple[str, int | None]:
    """Return a site's file name and line. The folder is left out, since it may differ between a log and a report."""
    return site.path.rpartition("/")[2], site.line


def _is_a_root_cause(fault: Fault) -> bool:
    """Tell whether the fault is a proven error of a kind that an earlier failed import would not explain."""
    return fault.severity == "error" and fault.cause not in ("op", "undefined-name")


class Explainer:
    """The explanation of one log against one report."""

    def __init__(self, graph: Graph, log: Log, tried: str | None = None) -> None:
        """`tried` is the package whose trial wrote the log. Its last error then surely happened in this stack."""
        self._report = graph.report
        self._log = log
        self._inventory = Inventory.of(graph.report)
        self._native = NativeErrors(graph.loadability.judge)
        self._python = PythonErrors(graph)
        self._in_frames = FrameErrors(graph)
        self._install = InstallErrors(graph.report)
        self._raised = RaisedErrors(graph, log, tried)
        self._was_tried = tried is not None

    def _pybind11(self, error: LoggedError) -> list[Fault]:
        """Explain pybind11's `incompatible function arguments`: a wrong call, or modules with different ABIs."""
        unconfirmed = FromLog(
            cause="arguments",
            subject=error.name,
            observation=f"the types given to {error.name} fit none of its signatures",
            next_step="compare them; if they look alike, `ixprobe check` the module to compare its pybind11",
        )
        faults = self._python.listed_call(error, self._log.calls.get(error))
        if not faults:
            faults = self._native.clashes_in_pybind11()
        return faults or [unconfirmed]

    def _apply_rule(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Return the faults that the rule for this kind of error finds. Undefined symbols are handled elsewhere."""
        native = self._native
        python = self._python
        in_frames = self._in_frames
        install = self._install
        rules: dict[str, Callable[[], list[Fault]]] = {
            "library": lambda: native.library(error, near=frames[-1].path if frames else ""),
            "lookup": lambda: native.lookup(error),
            "late-lookup": lambda: late_lookups.explain(self._report, error.name, self._log.lines[error]),
            "damaged": lambda: native.damaged(error),
            "stack": lambda: [dlopen.ExecutableStack(path=native.path_of(error.name))],
            "nodlopen": lambda: [dlopen.RefusedByDlopen(path=native.path_of(error.name))],
            "tls": lambda: [dlopen.TooMuchStaticTls(path=native.path_of(error.name))],
            "link": lambda: native.link(error),
            "version": lambda: native.version(error),
            "machine": lambda: native.machine(error),
            "python": lambda: native.python(error),
            "pybind11": lambda: self._pybind11(error),
            "op": lambda: python.op(error),
            "attribute": lambda: python.attribute(error),
            "arguments": lambda: python.arguments(error, frames),
            "module": lambda: python.module(error, frames),
            "init": lambda: python.init(error),
            "name": lambda: in_frames.name(error, frames),
            "none": lambda: in_frames.none(frames),
            "stub": lambda: in_frames.stub(frames) or in_frames.refusal(error, frames),
            "refusal": lambda: in_frames.refusal(error, frames),
            "raised": list,  # see `_last_resort`
            "toolchain": lambda: install.toolchain(error),
            "member": lambda: in_frames.member(error),
            "driver": lambda: install.driver(error, frames),
            "flavour": lambda: install.flavour(error, frames),
            "backend": lambda: install.backend(error),
            "requirement": lambda: install.requirement(error),
            "numpy": lambda: install.numpy(error, frames),
        }
        return rules[error.kind]()

    def _relevant_frames(self, fault: Fault, frames: list[Site]) -> list[Site]:
        """Return the traceback frames that are worth showing with a fault.

        They are the last frame, the last one in an installed package other than the one at fault, and the last one
        in a copy of a package that shadows another.
        """
        if "::" in fault.name():  # torch only passes on the call of an op
            torch = self._inventory.by_name.get(profiles.tensor_library().package)
            frames = [frame for frame in frames if torch is None or self._inventory.owner(frame.path) is not torch]
        if not frames:
            return []
        relevant = [frames[-1]]
        provider = self._inventory.owner(fault.provider() or "")
        raised_in_provider = provider is not None and self._inventory.owner(frames[-1].path) is provider
        # A package that fails to import one of its own modules does so for any caller.
        if not (raised_in_provider and fault.cause == "module"):
            in_others = [frame for frame in frames if self._inventory.owner(frame.path) not in (None, provider)]
            relevant += in_others[-1:]
        winners = [shadow.winner for shadow in self._inventory.section.shadows]
        shadowing = [frame for frame in frames if any(paths.is_under(frame.path, winner) for winner in winners)]
        return relevant + shadowing[-1:]

    def _add_traceback_sites(self, fault: Fault, error: LoggedError) -> Fault:
        """Add the relevant frames of the error's traceback to the fault's sites, and note where it was raised."""
        is_about_a_name = is_about_python(error) or error.kind in ("requirement", "numpy")
        is_in_a_binary = any(site.line is None for site in fault.sites)
        if not is_about_a_name or is_in_a_binary:
            return fault
        frames = self._relevant_frames(fault, self._log.frames.get(error, []))
        known = {_file_and_line(site) for site in fault.sites}
        new_sites = tuple(frame for frame in frames if _file_and_line(frame) not in known)
        notes = fault.notes
        if frames and frames[0] in new_sites:
            notes += (f"raised at {frames[0].path}:{frames[0].line}",)
        was_met = fault.was_met or error.kind != "attribute"
        return replace(fault, sites=fault.sites + new_sites, notes=notes, was_met=was_met)

    def _with_advice_of_its_chain(self, fault: Fault, error: LoggedError) -> Fault:
        """Give a missing package the pip command from the error that was raised in place of this one, if it has one."""
        if not isinstance(fault, NotInstalled) or fault.advice:
            return fault
        messages = "\n".join(map(self._log.whole_message, self._log.chain_of(error)))
        return replace(fault, advice=own_advice.commands_in(messages, self._inventory) or "")

    def _has_no_stack(self) -> bool:
        """Tell whether the report has no stack, no package, and none of the libraries that the log names."""
        if not self._report.missed_stack() or self._inventory.section.stack or self._report.packages:
            return False
        named: set[str] = set()
        for error in self._log.errors:
            named.update((error.file, error.needer))
        return named.isdisjoint(library.path for library in self._report.libraries)

    def _earlier_failure(self, error: LoggedError, errors: list[LoggedError]) -> LoggedError | None:
        """Return the first earlier load failure whose log line mentions this error's name, owner or package."""
        frames = self._log.frames.get(error, [])
        owner = self._inventory.owner(frames[-1].path) if frames else None
        words = {error.owner, error.name}
        if owner and error.kind != "attribute":
            words.update(owner.modules)
        for earlier in errors[: errors.index(error)]:
            if earlier.kind not in _LOAD_FAILURES:
                continue
            if not words.isdisjoint(re.findall(r"\w+", self._log.lines.get(earlier, ""))):
                return earlier
        return None

    def _fold_consequences(self, faults_by_error: dict[LoggedError, list[Fault]]) -> set[LoggedError]:
        """Return the errors that follow from an earlier load failure, and add each as a note to that one's faults.

        An import failure that was caught often shows later as a missing op or name.
        """
        consequences = set()
        for error, faults in faults_by_error.items():
            if error.kind not in _MAY_FOLLOW_FROM_LOADING or any(map(_is_a_root_cause, faults)):
                continue
            earlier = self._earlier_failure(error, list(faults_by_error))
            if earlier and faults_by_error[earlier]:
                note = f"and so, later: {self._log.lines.get(error, error.name)}"
                faults_by_error[earlier] = [
                    replace(fault, notes=(*fault.notes, note)) for fault in faults_by_error[earlier]
                ]
                consequences.add(error)
        return consequences

    def _faults_by_error(self, errors: list[LoggedError]) -> dict[LoggedError, list[Fault]]:
        """Return the faults of each error, in the log's order. Without a stack to check against, they are guesses."""
        must_guess = self._has_no_stack()
        symbol_faults: dict[LoggedError, list[Fault]] = {}
        if not must_guess:  # undefined symbols are checked together, since one cause often explains many
            symbol_faults = self._native.symbols([error for error in errors if error.kind == "symbol"])
        faults_by_error = {}
        for error in errors:
            if must_guess:
                faults = list(without_report.causes_of(error))
            else:
                faults = symbol_faults.get(error, [])
            if not faults:
                faults = self._apply_rule(error, self._log.frames.get(error, []))
            faults = [self._with_advice_of_its_chain(fault, error) for fault in faults]
            faults_by_error[error] = [self._add_traceback_sites(fault, error) for fault in faults]
        return faults_by_error

    def _first_raised(self, raised: list[LoggedError]) -> dict[LoggedError, list[Fault]]:
        """Return the first of several tracebacks with its fault, unless a later one was raised while handling it."""
        first = raised[0]
        if self._was_tried or len(raised) < 2 or first in self._log.raised_from.values():
            return {}
        note = "this error comes first in the log, and the last one may follow from it"
        faults = [replace(fault, notes=(*fault.notes, note)) for fault in self._raised.own_error(first)]
        return {first: faults} if faults else {}

    def _last_resort(self, unexplained: list[LoggedError], *, has_guesses: bool) -> dict[LoggedError, list[Fault]]:
        """Return the likeliest errors with their faults, for a log in which no rule has proven any."""
        raised = [error for error in unexplained if error.kind != "module" and self._log.frames.get(error)]
        if self._was_tried:
            raised = list(self._log.errors)
        for error in raised[-_MOST_LAST_ERRORS:]:
            cause = self._raised.known_cause(error)
            if cause:
                return {error: cause}
        if has_guesses and not self._was_tried:
            return {}
        # Logs are full of missing optional modules. So the last one counts, and only if nothing else was found.
        missing_modules = [error for error in unexplained if error.kind == "module"]
        own = self._raised.own_error(raised[-1]) if raised else []
        if own and (own[0].severity == "error" or not missing_modules):
            return self._first_raised(raised) | {raised[-1]: own}
        for last in missing_modules[-1:]:
            return {last: [self._add_traceback_sites(python_errors.not_scanned(last.name, cause="module"), last)]}
        return {}

    def _chained_to(self, explained: list[LoggedError]) -> set[LoggedError]:
        """Return the errors that belong to the same failure as an explained one."""
        chained: set[LoggedError] = set()
        for error in explained:
            chained.update(self._log.chain_of(error))
        return chained

    def _lines_of(self, errors: list[LoggedError]) -> list[str]:
        return [self._log.lines.get(error, error.name) for error in errors]

    def explain(self) -> Explanation:
        """Return the faults behind the log's errors, and the errors that remain unexplained."""
        faults_by_error = self._faults_by_error(list(self._log.errors)[:MOST_ERRORS])
        consequences = self._fold_consequences(faults_by_error)
        faults: list[Fault] = []
        unexplained = []
        for error, its_faults in faults_by_error.items():
            if error in consequences:
                continue
            faults += its_faults
            if not its_faults:
                unexplained.append(error)
        if not any(fault.severity == "error" for fault in faults):
            last_resort = self._last_resort(unexplained, has_guesses=bool(faults))
            unexplained = [error for error in unexplained if error not in last_resort]
            faults = [*itertools.chain(*last_resort.values()), *faults]
        explained = [error for error in faults_by_error if error not in unexplained]
        # An error that no form knows is often only another link in the chain of an explained one.
        chained = self._chained_to(explained)
        unexplained = [error for error in unexplained if error not in chained]
        return Explanation(faults, not_ours=self._lines_of(unexplained), explained=self._lines_of(explained))
