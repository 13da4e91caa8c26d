"""Why did this error happen?"""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ixprobe.analysis import packages
from ixprobe.analysis.python.graph import Graph
from ixprobe.commands.explain import python_errors
from ixprobe.commands.explain.native_errors import NativeErrors
from ixprobe.commands.explain.python_errors import PythonErrors
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault, Problem
from ixprobe.findings.verdict import decide
from ixprobe.formats.logs import LoggedError
from ixprobe.report.model import Fact
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import joined

_MOST_ERRORS = 500


@dataclass(frozen=True)
class Occurrence:
    kind: str
    name: str | None
    times: int


@dataclass(frozen=True)
class Explained:
    errors: list[Occurrence]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int
    _interpreter: Fact | None = None


def is_about_python(error: LoggedError) -> bool:
    return error.kind in ("op", "attribute", "arguments", "module", "init")


def _faults(world: ReportReader, errors: list[LoggedError]) -> list[Fault]:
    graph = Graph(world)
    native, python = NativeErrors(graph.loadability.judge), PythonErrors(graph)
    # By the kinds of formats/logs.py. Symbols are taken together, since one cause often explains many.
    explainers: dict[str, Callable[[LoggedError], Iterable[Fault]]] = {
        "library": native.library,
        "link": native.link,
        "version": native.version,
        "machine": native.machine,
        "python": native.python,
        "pybind11": native.pybind11,
        "device": native.device,
        "op": python.op,
        "attribute": python.attribute,
        "arguments": python.arguments,
        "module": python.module,
        "init": python.init,
    }
    faults = list(native.symbols([error for error in errors if error.kind == "symbol"]))
    for error in errors:
        if error.kind != "symbol":
            faults += explainers[error.kind](error)
    # A log is full of optional modules that are missing, so they count only when alone.
    return faults or [python_errors.not_scanned(errors[0].name, cause="module")]


def _gaps(world: ReportReader, errors: list[LoggedError]) -> list[Gap]:
    gaps = world.gaps("library", "partial") + world.missed_stack() + world.not_run("elf")
    if any(map(is_about_python, errors)):
        gaps += world.gaps("module", "import", "compiled", "ops") + world.not_run("python", "ops")
    return gaps


def _left_open(faults: list[Fault], distinct_errors: int) -> list[Gap]:
    gaps = []
    if distinct_errors > _MOST_ERRORS:
        gaps.append(Gap("explain", "fact", "the log", f"only its first {_MOST_ERRORS} distinct errors were looked at"))
    if all(fault.severity == "warning" for fault in faults):
        gaps.append(Gap("explain", "fact", "the log", "nothing that was scanned is sure to cause its error"))
    return gaps


def explain_errors(world: ReportReader, logged: Counter[LoggedError]) -> Explained:
    errors = list(logged)[:_MOST_ERRORS]
    faults = _faults(world, errors)
    hiding = _left_open(faults, distinct_errors=len(logged))
    return Explained(
        errors=[Occurrence(each.kind, joined(".", each.owner, each.name) or None, n) for each, n in logged.items()],
        problems=packages.root_problems(world, faults),
        gaps=_gaps(world, errors) + hiding,
        exit_code=decide(faults, hiding=hiding).exit_code,
        _interpreter=world.interpreter(),
    )
