"""Each error of a log to the rules for its kind."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.log_errors import late_lookups, python_errors, without_report
from ixprobe.analysis.log_errors.frame_errors import FrameErrors
from ixprobe.analysis.log_errors.install_errors import InstallErrors
from ixprobe.analysis.log_errors.log_reader import MOST_ERRORS, is_about_python
from ixprobe.analysis.log_errors.native_errors import NativeErrors
from ixprobe.analysis.log_errors.python_errors import PythonErrors
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.graph import Graph
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.logs import Log, LoggedError
from ixprobe.support import paths

_OF_LOADING = ("symbol", "library", "version", "machine", "python", "damaged", "init", "module")
_MAY_FOLLOW_FROM_LOADING = ("op", "name", "none", "attribute", "backend", "flavour")


@dataclass
class Explanation:
    faults: list[Fault] = field(default_factory=list)
    not_ours: list[str] = field(default_factory=list)


class Explainer:
    def __init__(self, graph: Graph, log: Log) -> None:
        self._report, self._log = graph.report, log
        self._inventory = Inventory.of(graph.report)
        self._native, self._python = NativeErrors(graph.loadability.judge), PythonErrors(graph)
        self._in_frames, self._install = FrameErrors(graph), InstallErrors(graph.report)

    def _pybind11(self, error: LoggedError) -> list[Fault]:
        unconfirmed = FromLog(
            cause="arguments",
            subject=error.name,
            observation=f"the types given to {error.name} fit none of its signatures",
            next_step="compare them; if they look alike, `ixprobe check` the module to compare its pybind11",
        )
        unfit = self._python.listed_call(error, self._log.calls.get(error))
        return unfit or self._native.clashes_in_pybind11() or [unconfirmed]

    def _by_its_kind(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        native, python, in_frames, install = self._native, self._python, self._in_frames, self._install
        rules: dict[str, Callable[[], list[Fault]]] = {
            "library": lambda: native.library(error, near=frames[-1].path if frames else ""),
            "lookup": lambda: native.lookup(error),
            "late-lookup": lambda: late_lookups.explain(self._report, error.name, self._log.lines[error]),
            "damaged": lambda: native.damaged(error),
            "link": lambda: native.link(error),
            "version": lambda: native.version(error),
            "machine": lambda: native.machine(error),
            "python": lambda: native.python(error),
            "pybind11": lambda: self._pybind11(error),
            "op": lambda: python.op(error),
            "attribute": lambda: python.attribute(error),
            "arguments": lambda: python.arguments(error),
            "module": lambda: python.module(error, frames),
            "init": lambda: python.init(error),
            "name": lambda: in_frames.name(error, frames),
            "none": lambda: in_frames.none(frames),
            "stub": lambda: in_frames.stub(frames) or in_frames.refusal(error, frames),
            "refusal": lambda: in_frames.refusal(error, frames),
            "member": lambda: in_frames.member(error),
            "driver": lambda: install.driver(error, frames),
            "flavour": lambda: install.flavour(error, frames),
            "backend": lambda: install.backend(error),
            "requirement": lambda: install.requirement(error),
            "numpy": lambda: install.numpy(error, frames),
        }
        return rules[error.kind]()

    def _callers(self, fault: Fault, frames: list[Site]) -> tuple[Site, ...]:
        """The last frame, the last one outside the package at fault, and any in a copy that shadows another."""
        provider = self._inventory.owner(fault.provider() or "")
        owned = [frame for frame in frames if self._inventory.owner(frame.path) not in (None, provider)]
        winners = [shadow.winner for shadow in self._inventory.section.shadows]
        shadowing = [frame for frame in frames if any(paths.is_under(frame.path, each) for each in winners)]
        is_inside = bool(frames) and provider is not None and self._inventory.owner(frames[-1].path) is provider
        return (*frames[-1:], *([] if is_inside and fault.cause == "module" else owned[-1:]), *shadowing[-1:])

    def _placed(self, fault: Fault, error: LoggedError) -> Fault:
        is_about_a_name = is_about_python(error) or error.kind in ("requirement", "numpy")
        if not is_about_a_name or any(site.line is None for site in fault.sites):  # then a binary is the place
            return fault
        callers = self._callers(fault, self._log.frames.get(error, []))
        told = {(site.path.rpartition("/")[2], site.line) for site in fault.sites}
        new = [site for site in callers if (site.path.rpartition("/")[2], site.line) not in told]
        notes = tuple(f"raised at {site.path}:{site.line}" for site in callers[:1] if site in new)
        was_met = fault.was_met or error.kind != "attribute"
        return replace(fault, sites=fault.sites + tuple(new), notes=fault.notes + notes, was_met=was_met)

    def _has_no_stack(self) -> bool:
        """Neither a stack nor anything that the log names is here."""
        if not self._report.missed_stack() or self._inventory.section.stack:
            return False
        named = {path for error in self._log.errors for path in (error.file, error.needer)}
        return not self._report.packages and named.isdisjoint(library.path for library in self._report.libraries)

    def _earlier_failure(self, error: LoggedError, found: dict[LoggedError, list[Fault]]) -> LoggedError | None:
        """A load that failed before, of something that this error names."""
        frames = self._log.frames.get(error, [])
        owner = self._inventory.owner(frames[-1].path) if frames else None
        words = {error.owner, error.name, *(owner.modules if owner and error.kind != "attribute" else ())} - {""}
        for earlier in list(found)[: list(found).index(error)]:
            if earlier.kind in _OF_LOADING and not words.isdisjoint(
                re.findall(r"\w+", self._log.lines.get(earlier, ""))
            ):
                return earlier
        return None

    def _fold_chains(self, found: dict[LoggedError, list[Fault]]) -> set[LoggedError]:
        """A swallowed import failure shows later as a missing op or name. Returns the errors that follow from one."""
        following = set()
        for error, faults in found.items():
            is_open = all(fault.severity != "error" or fault.cause in ("op", "undefined-name") for fault in faults)
            earlier = (
                self._earlier_failure(error, found) if error.kind in _MAY_FOLLOW_FROM_LOADING and is_open else None
            )
            if earlier and found[earlier]:
                note = f"and so, later: {self._log.lines.get(error, error.name)}"
                found[earlier] = [replace(fault, notes=(*fault.notes, note)) for fault in found[earlier]]
                following.add(error)
        return following

    def _faults_by_error(self, errors: list[LoggedError]) -> dict[LoggedError, list[Fault]]:
        # Symbols are taken together, since one cause often explains many.
        symbols = [error for error in errors if error.kind == "symbol"]
        guessing = self._has_no_stack()
        of_symbols = {} if guessing else self._native.symbols(symbols)
        found = {}
        for error in errors:
            faults = list(without_report.causes_of(error)) if guessing else of_symbols.get(error, [])
            faults = faults or self._by_its_kind(error, self._log.frames.get(error, []))
            found[error] = [self._placed(fault, error) for fault in faults]
        return found

    def explain(self) -> Explanation:
        found = self._faults_by_error(list(self._log.errors)[:MOST_ERRORS])
        following = self._fold_chains(found)
        faults = [fault for error, each in found.items() if error not in following for fault in each]
        unexplained = [error for error, each in found.items() if not each and error not in following]
        modules = [error for error in unexplained if error.kind == "module"]
        # A log is full of optional modules that are missing, so they count only when alone.
        if modules and not faults:
            unexplained.remove(modules[-1])
            faults = [self._placed(python_errors.not_scanned(modules[-1].name, cause="module"), modules[-1])]
        return Explanation(faults, not_ours=[self._log.lines.get(error, error.name) for error in unexplained])
