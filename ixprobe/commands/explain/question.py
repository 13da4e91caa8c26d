"""Why did this error happen?"""

import dataclasses
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.loader import library_causes, problems
from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import Problem
from ixprobe.analysis.loader.process import Loaded, NotFound
from ixprobe.analysis.loader.symbol_causes import Reason
from ixprobe.analysis.loader.verdict import Judge
from ixprobe.commands.explain.python_errors import PythonSide
from ixprobe.findings.gap import Gap
from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.cxx.spelling import short
from ixprobe.formats.logs import LoggedError
from ixprobe.formats.records import Symbol
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.text import some

PYTHON_SIDE = ("op", "attribute", "arguments", "module")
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


def _unseen(cause: str, summary: str, fix: str) -> Problem:
    return Problem(cause, summary, fix, "unknown")


class _NativeSide:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._files = judge, judge.files
        self._stack = [each for each in judge.files.objects if each.library.role == "stack"]

    def _object(self, path: str) -> Object | None:
        found = self._files.look_up(path) if os.path.isabs(path) else None
        return found if isinstance(found, Object) else None

    def _problems_of(self, subject: Object | None) -> list[Problem]:
        return self._judge.judge(subject, subject.path, []).problems if subject else []

    def symbols(self, logged: list[LoggedError]) -> Iterator[Problem]:
        """The file that the log names is checked if it is at hand; else the symbol is held against the whole stack."""
        for file in dict.fromkeys(error.file for error in logged):
            errors = [error for error in logged if error.file == file]
            known = [
                each
                for each in self._problems_of(self._object(file))
                if any(error.name in each.symbols for error in errors)
            ]
            yield from known
            symbols = [_symbol(error) for error in errors if not any(error.name in each.symbols for each in known)]
            if outside := [
                symbol for symbol in symbols if not self._files.host and self._judge.diagnosis.is_outside(symbol)
            ]:
                summary = f"the report does not cover the library of {some([short(each.name) for each in outside])}"
                yield Problem(
                    "absent",
                    summary,
                    "scan the whole host, and explain from that",
                    "unknown",
                    [each.mangled for each in outside],
                )
            symbols = [symbol for symbol in symbols if symbol not in outside]
            reasons = [(symbol, self._judge.diagnosis.reason(symbol, None)) for symbol in symbols]
            needer = os.path.basename(file) if ".so" in file else "the code"
            for unsure in (False, True):
                chosen = [(symbol, reason) for symbol, reason in reasons if self._is_unsure(reason) == unsure]
                yield from self._judge.diagnosis.problems(chosen, needer, "unknown" if unsure else "error")

    def _is_unsure(self, reason: Reason) -> bool:
        if reason.cause == "python-abi":
            return not (self._files.host and self._files.host.python)
        return reason.cause == "absent" and bool(self._files.world.gaps("library") or self._files.world.not_run("elf"))

    def library(self, error: LoggedError) -> Iterator[Problem]:
        if (subject := self._object(error.name)) and (machine := library_causes.wrong_machine(self._files, subject)):
            yield machine  # glibc words another machine's file as a missing one
            return
        needers = [each for each in self._stack if error.name in each.library.needed]
        checked = [
            each for each in self._problems_of(needers[0] if needers else None) if each.cause == "library-missing"
        ]
        if checked := [each for each in checked if each.summary.startswith(f"{error.name} ")]:
            yield checked[0]
            return
        loader = self._files.host.loader if self._files.host else None
        searched = [*loader.library_path, "the loader's cache", *loader.default_folders] if loader else []
        problem = library_causes.missing(
            self._files, NotFound(error.name, searched, None), [each.name for each in needers], []
        )
        places = (
            [*loader.cache.get(error.name, ()), *(f"{folder}/{error.name}" for folder in searched)] if loader else []
        )
        if present := next((each for each in map(self._object, places) if each), None):
            yield _unseen(
                "library-missing",
                f"{error.name} is found here, at {present.path}",
                "run ixprobe in the environment that failed",
            )
        else:
            yield problem if loader or problem.nearest else dataclasses.replace(problem, severity="unknown")

    def link(self, error: LoggedError) -> Iterator[Problem]:
        stem = paths.library_stem(error.name[1:]) if error.name.startswith(":") else f"lib{error.name}"
        held = [each for each in self._files.objects if paths.library_stem(each.path) == stem]
        fix = (
            f"link with {shlex.join(problems.link_flags(held[0].library))}"
            if held
            else f"install {stem}, or name its folder with -L"
        )
        details = [f"the stack has: {each.path}" for each in held[:3]]
        yield Problem(
            "library-missing",
            f"the linker does not find -l{error.name}",
            fix,
            "error" if held else "unknown",
            details=details,
        )

    def version(self, error: LoggedError) -> Iterator[Problem]:
        needer = self._object(error.needer)
        if found := [each for each in self._problems_of(needer) if error.name in each.summary]:
            yield from found
            return
        held = self._object(error.file) or self._files.by_name(error.file)
        if held and held.library.versions and error.name not in held.library.versions:
            provider, wanter = Loaded(held, held.path, "the log"), os.path.basename(error.needer) or "the code"
            yield library_causes.lacking_versions(self._files, provider, [error.name], wanter, [])
        elif held and held.path != error.file and error.name in held.library.versions:
            details = [f"loads: {error.file}", f"would do: {held.path}"]
            yield Problem(
                "shadowed-library",
                f"{error.file} lacks version {error.name}",
                problems.export_path(os.path.dirname(held.path)),
                details=details,
            )
        else:
            yield _unseen(
                "symbol-version",
                f"nothing scanned shows why {error.name} was not found",
                "run ixprobe in the environment that failed",
            )

    def machine(self, error: LoggedError) -> Iterator[Problem]:
        subject = self._object(error.name)
        found = subject and library_causes.wrong_machine(self._files, subject)
        yield found or Problem(
            "machine", f"{error.name} is built for another word size", "use a build for this machine"
        )

    def python(self, error: LoggedError) -> Iterator[Problem]:
        python = self._files.host and self._files.host.python
        ours = f"; {python.path} is {python.version}" if python else ""
        yield Problem(
            "python-abi",
            f"the module is built for Python {error.name}{ours}",
            "rebuild it with the interpreter that imports it",
        )

    def pybind11(self, error: LoggedError) -> Iterator[Problem]:
        tagged = sorted(
            (each for each in self._stack if each.library.pybind11_abi),
            key=lambda each: each.name != "libtorch_python.so",
        )
        clashes = list(filter(None, (library_causes.pybind11_clash(each, tagged[:1]) for each in tagged)))
        fix = (
            "compare the arguments with the listed signatures; `ixprobe check` your own module to compare its pybind11"
        )
        yield from clashes[:5] or [_unseen("pybind11-abi", "the scanned modules agree on pybind11's internals", fix)]

    def device(self, error: LoggedError) -> Iterator[Problem]:
        found = [problem for each in self._stack for problem in library_causes.device_mismatches(self._files, each)]
        summary = "no scanned library lacks code for a device in the report"
        yield from sorted(found, key=lambda each: each.severity)[:10] or [
            _unseen("device-arch", summary, "`ixprobe check` your own extension on the host with the device")
        ]


def _symbol(error: LoggedError) -> Symbol:
    mangled = error.name if error.name.replace(".", "").replace("$", "").isidentifier() else ""
    return Symbol(
        mangled, error.version and f"@{error.version}", "import", "notype", "global", "", demangle(error.name)
    )


def explain_errors(world: ReportReader, logged: Counter[LoggedError]) -> Explained:
    judge, errors = Judge(Files([world])), list(logged)[:_MOST_ERRORS]
    native, python = _NativeSide(judge), PythonSide(judge)
    found = list(native.symbols([error for error in errors if error.kind == "symbol"]))
    for error in errors:
        if error.kind != "symbol":
            found += getattr(python if error.kind in PYTHON_SIDE else native, error.kind)(error)
    if not found:  # a log is full of optional modules that are missing, so they count only when alone
        package = errors[0].name.partition(".")[0]
        found = [_unseen("module", f"{package} was not scanned", f"install it, or scan with --package {package}")]
    gaps = world.gaps("library", "partial") + world.not_run("elf")
    if any(error.kind in PYTHON_SIDE for error in errors):
        gaps += world.gaps("module", "import") + world.not_run("python", "ops")
    if len(logged) > _MOST_ERRORS:
        gaps.append(Gap("explain", "fact", "the log", f"only its first {_MOST_ERRORS} distinct errors were looked at"))
    distinct = list({(each.cause, each.summary, *each.details): each for each in found}.values())
    occurrences = [
        Occurrence(error.kind, ".".join(filter(None, [error.owner, error.name])) or None, times)
        for error, times in logged.items()
    ]
    return Explained(occurrences, distinct, gaps, problems.exit_code(distinct))
