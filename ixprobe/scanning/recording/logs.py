"""Read the hook's logs, and turn them into the processes of a run."""

import ast
import contextlib
import functools
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Site
from ixprobe.profiles import families
from ixprobe.report import runs
from ixprobe.support import paths
from ixprobe.support.secrets import redact_message

_LONGEST_ERROR = 300
_NO_TOTALS: Any = ({}, {}, 0, 0)
_NO_PYTHON = (
    "no Python process was seen. If a launch script sets PYTHONPATH, make it keep the old value: "
    "PYTHONPATH=DIR:$PYTHONPATH. A Python that is started with -I, -E or -S, or in a container, is not recorded"
)


@dataclass
class Recorded:
    """Everything that the hook recorded in one run."""

    processes: list[runs.Process] = field(default_factory=list)
    packages: dict[str, str] = field(default_factory=dict)  # the path of each of the stack's packages that ran
    gaps: list[Gap] = field(default_factory=list)


def _read_literals(path: Path) -> Iterator[Any]:
    """Yield the Python literal on each line of a file, or nothing if the file is missing."""
    if not path.exists():
        return
    for line in path.read_text().splitlines():
        with contextlib.suppress(SyntaxError, ValueError):  # the last line of a process that was killed
            yield ast.literal_eval(line)


def _definitions(node: ast.AST, scope: str) -> Iterator[tuple[int, str]]:
    """Yield the first line and the qualified name of each function and class under a node."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            # `co_firstlineno` is the line of the first decorator.
            first_line = min(part.lineno for part in (child, *child.decorator_list))
            yield first_line, f"{scope}{child.name}"
            yield from _definitions(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, scope)


@functools.cache
def _names_by_line(file: str) -> dict[int, str]:
    """Return the qualified names of a file's definitions by first line; empty if it cannot be parsed."""
    try:
        return dict(_definitions(ast.parse(Path(file).read_bytes()), scope=""))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return {}


class _Log:
    """The log of one process, with its rows grouped by kind."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.rows: dict[str, list[Any]] = defaultdict(list)
        for kind, *values in _read_literals(path):
            self.rows[kind].append(values)
        self._files: dict[str, str] = dict(self.rows["module"])

    def _first_values(self, kind: str) -> list[str]:
        """Return the sorted, distinct values in the first column of the rows of one kind."""
        return sorted({values[0] for values in self.rows[kind]})

    def _qualified_name(self, name: str) -> str:
        """Turn `module:line:name`, which the hook logs on Python 3.10, into a dotted name. Other names pass."""
        module, _, rest = name.partition(":")
        line, _, bare = rest.partition(":")
        if not line.isdigit():
            return name
        names = _names_by_line(self._files.get(module, ""))
        return f"{module}.{names.get(int(line), bare)}"

    def _calls(self) -> dict[str, dict[str, list[str]]]:
        """Return the callees, by layer and then by caller."""
        calls: dict[str, dict[str, list[str]]] = {}
        distinct = {tuple(map(self._qualified_name, row)) for row in self.rows["call"]}
        for layer, caller, callee in sorted(distinct):
            calls.setdefault(layer, {}).setdefault(caller, []).append(callee)
        return calls

    def _failed_imports(self) -> Iterator[runs.FailedImport]:
        """Yield the imports that failed without ending the program, with secrets removed from their errors."""
        errors = {(name, line): text for name, line, text in self.rows["error"]}
        for name, module, file, line in self.rows["import"]:
            text = errors.get((name, line), "")
            if text not in self._first_values("fatal"):  # the program has already printed that one
                error = " ".join(redact_message(text, self.rows["setting"]).split())[:_LONGEST_ERROR]
                yield runs.FailedImport(name, by=module, site=Site(file, line), error=error)

    def packages(self) -> Iterator[tuple[str, str]]:
        """Yield the name and path of the top-level package of each module that ran."""
        for module, file in self._files.items():
            package = module.partition(".")[0]
            depth = module.count(".")
            if file.endswith("__init__.py"):
                depth += 1
            path = Path(file)
            if 0 < depth <= len(path.parents):
                path = path.parents[depth - 1]
            if paths.module_stem(path.name) == package:
                yield package, os.path.abspath(path)

    def _add_profile(self, process: runs.Process) -> runs.Process:
        """Return the process with its ops, and with the kernels and times from the profiler's totals."""
        totals = next(_read_literals(self._path.with_suffix(".totals")), _NO_TOTALS)
        op_counts, kernel_totals, seconds, of_seconds = totals
        compiled = {name for name, is_compiled in self.rows["op"] if is_compiled and not families.is_torchs_op(name)}
        op_names = sorted({*op_counts, *self._first_values("op")})
        ops = [runs.Op(name, op_counts.get(name), name in compiled) for name in op_names]
        kernels = []
        for (op, name), (count, nanoseconds) in sorted(kernel_totals.items()):
            kernels.append(runs.Kernel(name, op or None, count, nanoseconds / 1000))
        profile = None
        if self.rows["profiling"]:
            is_whole = process.ended and not self.rows["window"]  # a "window" row means that the profiler paused
            profile = runs.Profile(round(seconds, 2), round(of_seconds, 2), is_whole=is_whole)
        return replace(process, ops=ops, kernels=kernels, profile=profile)

    def process(self, libraries: set[str]) -> runs.Process:
        """Return the record of this process. `libraries` are those that were seen in it from outside."""
        calls = self._calls()
        layers = {name: list(bases) for name, bases in sorted(self.rows["layer"])}
        non_functions = {
            *layers,
            *self._first_values("compiled"),
            *self._first_values("triton"),
            *self._first_values("op"),
        }
        callees: set[str] = set()
        for by_caller in calls.values():
            callees.update(*by_caller.values())
        process = runs.Process(
            python=next(iter(self._first_values("process")), ""),
            ended=bool(self.rows["end"]),
            torch_on_device=next(iter(self._first_values("device")), None),
            functions=sorted(callees - non_functions),
            compiled=self._first_values("compiled"),
            triton=self._first_values("triton"),
            libraries=sorted({*libraries, *self._first_values("library")}),
            failed_imports=list(self._failed_imports()),
            layers=layers,
            calls=calls,
        )
        return self._add_profile(process)


def _add_process(processes: list[runs.Process], new: runs.Process) -> None:
    """Add a process, or count it as a copy of an equal one that has no profiler counts.

    A program may start the same helper process any number of times.
    """
    for index, known in enumerate(processes):
        has_counts = known.kernels or any(op.count for op in known.ops)
        if not has_counts and replace(known, copies=1, profile=None) == replace(new, profile=None):
            processes[index] = replace(known, copies=known.copies + 1)
            return
    processes.append(new)


def read(folder: Path, libraries: dict[str, set[str]]) -> Recorded:
    """Read all logs in the hook's folder. `libraries` holds the libraries seen from outside, by log name."""
    recorded = Recorded()
    reasons = []
    for path in sorted(folder.glob("*.log")):
        log = _Log(path)
        _add_process(recorded.processes, log.process(libraries.get(path.stem, set())))
        recorded.packages |= dict(log.packages())
        reasons += [values[0] for values in log.rows["gap"]]
        recorded.gaps += [Gap("record", "ops", "ops and kernels", values[0]) for values in log.rows["unprofiled"]]
    if (folder / "not-installed").exists():
        why = redact_message((folder / "not-installed").read_text())
        reasons.append(f"a Python could not load the hook, and was not recorded: {why}")
    elif (folder / "too-old").exists():
        reasons.append("a Python older than 3.10 ran, and was not recorded")
    elif not recorded.processes:
        reasons.append(_NO_PYTHON)
    run_gaps = [Gap("record", "fact", "the run", reason) for reason in reasons]
    recorded.gaps = list(dict.fromkeys(run_gaps + recorded.gaps))
    return recorded
