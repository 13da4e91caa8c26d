"""From the hook's logs to the processes of a run."""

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
    processes: list[runs.Process] = field(default_factory=list)
    packages: dict[str, str] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)


def _literals(path: Path) -> Iterator[Any]:
    for line in path.read_text().splitlines() if path.exists() else ():
        with contextlib.suppress(SyntaxError, ValueError):  # the last line of a process that was killed
            yield ast.literal_eval(line)


def _definitions(node: ast.AST, scope: str) -> Iterator[tuple[int, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield min(each.lineno for each in (child, *child.decorator_list)), f"{scope}{child.name}"
            yield from _definitions(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from _definitions(child, scope)


@functools.cache
def _names_by_line(file: str) -> dict[int, str]:
    try:
        return dict(_definitions(ast.parse(Path(file).read_bytes()), scope=""))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return {}


class _Log:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.rows: dict[str, list[Any]] = defaultdict(list)
        for kind, *values in _literals(path):
            self.rows[kind].append(values)
        self._files: dict[str, str] = dict(self.rows["module"])

    def _firsts(self, kind: str) -> list[str]:
        return sorted({values[0] for values in self.rows[kind]})

    def _qualified(self, name: str) -> str:
        """Python 3.10 gave a function's module, line and bare name."""
        module, _, rest = name.partition(":")
        line, _, bare = rest.partition(":")
        if not line.isdigit():
            return name
        return f"{module}.{_names_by_line(self._files.get(module, '')).get(int(line), bare)}"

    def _calls(self) -> dict[str, dict[str, list[str]]]:
        calls: dict[str, dict[str, list[str]]] = {}
        for layer, caller, callee in sorted({tuple(map(self._qualified, row)) for row in self.rows["call"]}):
            calls.setdefault(layer, {}).setdefault(caller, []).append(callee)
        return calls

    def _failed_imports(self) -> Iterator[runs.FailedImport]:
        errors = {(name, line): text for name, line, text in self.rows["error"]}
        for name, module, file, line in self.rows["import"]:
            text = errors.get((name, line), "")
            if text not in self._firsts("fatal"):  # the program has told of that one
                error = " ".join(redact_message(text, self.rows["setting"]).split())[:_LONGEST_ERROR]
                yield runs.FailedImport(name, by=module, site=Site(file, line), error=error)

    def packages(self) -> Iterator[tuple[str, str]]:
        for module, file in self._files.items():
            depth = module.count(".") + file.endswith("__init__.py")
            place = Path(file).parents[depth - 1] if 0 < depth <= len(Path(file).parents) else Path(file)
            if paths.module_stem(place.name) == module.partition(".")[0]:
                yield module.partition(".")[0], os.path.abspath(place)

    def _profiled(self, process: runs.Process) -> runs.Process:
        counts, kernels, seconds, of_seconds = next(_literals(self._path.with_suffix(".totals")), _NO_TOTALS)
        compiled = {name for name, is_compiled in self.rows["op"] if is_compiled and not families.is_torchs_op(name)}
        profile = runs.Profile(
            round(seconds, 2), round(of_seconds, 2), is_whole=process.ended and not self.rows["window"]
        )
        return replace(
            process,
            ops=[runs.Op(name, counts.get(name), name in compiled) for name in sorted({*counts, *self._firsts("op")})],
            kernels=[runs.Kernel(name, op or None, n, ns / 1000) for (op, name), (n, ns) in sorted(kernels.items())],
            profile=profile if self.rows["profiling"] else None,
        )

    def process(self, libraries: set[str]) -> runs.Process:
        calls, layers = self._calls(), {name: list(bases) for name, bases in sorted(self.rows["layer"])}
        others = {*layers, *self._firsts("compiled"), *self._firsts("triton"), *self._firsts("op")}
        callees = {callee for callers in calls.values() for names in callers.values() for callee in names}
        process = runs.Process(
            python=next(iter(self._firsts("process")), ""),
            ended=bool(self.rows["end"]),
            torch_on_device=next(iter(self._firsts("device")), None),
            functions=sorted(callees - others),
            compiled=self._firsts("compiled"),
            triton=self._firsts("triton"),
            libraries=sorted({*libraries, *self._firsts("library")}),
            failed_imports=list(self._failed_imports()),
            layers=layers,
            calls=calls,
        )
        return self._profiled(process)


def _add(processes: list[runs.Process], new: runs.Process) -> None:
    """A program may start the same helper without end."""
    for place, known in enumerate(processes):
        is_counted = known.kernels or any(op.count for op in known.ops)
        if not is_counted and replace(known, copies=1, profile=None) == replace(new, profile=None):
            processes[place] = replace(known, copies=known.copies + 1)
            return
    processes.append(new)


def read(folder: Path, libraries: dict[str, set[str]]) -> Recorded:
    recorded, reasons = Recorded(), []
    for path in sorted(folder.glob("*.log")):
        log = _Log(path)
        _add(recorded.processes, log.process(libraries.get(path.stem, set())))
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
    of_the_run = [Gap("record", "fact", "the run", reason) for reason in reasons]
    recorded.gaps = list(dict.fromkeys(of_the_run + recorded.gaps))
    return recorded
