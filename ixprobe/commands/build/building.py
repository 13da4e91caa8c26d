"""Compiling a manifest's targets. A file reaches the output folder only once `check` has passed it."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ixprobe import profiles
from ixprobe.analysis.binding.manifest import SourceFile, Target
from ixprobe.analysis.binding.result import Binding, Bindings, torch_kwargs
from ixprobe.analysis.lookups.linker_flags import link_flags, merged_flags
from ixprobe.analysis.user_code.code import Code
from ixprobe.commands import inputs
from ixprobe.commands.build import compile_extension, needs
from ixprobe.commands.check.binaries import check_binaries
from ixprobe.commands.check.result import FileVerdict
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem, Severity
from ixprobe.findings.verdict import decide
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import children
from ixprobe.scanning.probe_context import Outcome
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath
from ixprobe.support.scratch import Scratch, replacing
from ixprobe.support.text import without_colours

_MOST_ERROR_LINES = 40
# An optional target may be skipped; once it is tried, its failure is a failure.
_SEVERITIES: dict[str, Severity] = {"failed": "error", "unknown": "unknown"}


@dataclass(frozen=True)
class BuiltTarget:
    name: str
    status: Literal["built", "skipped", "failed", "unknown"]
    optional: bool
    path: str | None = None
    reason: str | None = None
    compiler_output: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def severity(self) -> Severity | None:
        return _SEVERITIES.get(self.status)


@dataclass(frozen=True)
class Built:
    targets: list[BuiltTarget]
    kernels: dict[str, Binding]
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int


def interpreter(report: ReportReader, chosen: AnyPath | None) -> str:
    scanned = report.interpreter()
    named = str(chosen or (scanned and scanned.value) or "python3")
    found = shutil.which(named)
    if not found:
        raise InputError(f"{named}: no such program here; name the stack's interpreter with --python")
    return os.path.abspath(found)


def _plain_name(source: Path, folder: Path, number: int) -> str:
    """torch does not quote sources for ninja, so an awkward path is reached through a file that includes it."""
    path = os.path.abspath(source)
    if re.fullmatch(r"[\w/.+-]+", path, re.ASCII):
        return path
    (folder / f"source{number}").symlink_to(os.path.dirname(path))
    stand_in = folder / f"unit{number}{source.suffix}"
    stand_in.write_text(f"#include <{folder}/source{number}/{source.name}>\n")
    return str(stand_in)


def _errors(outcome: Outcome) -> list[str]:
    """The compiler's words, without ninja's long command lines."""
    lines = without_colours(outcome.stderr or outcome.stdout or str(outcome.failure)).splitlines()
    told = [line for line in lines if not re.search(r"-DTORCH_EXTENSION_NAME|^ninja: |^FAILED: |^\[\d+/\d+\]", line)]
    first = next((place for place, line in enumerate(told) if re.search(r"error\b", line)), max(0, len(told) - 3))
    return told[max(0, first - 2) :][:_MOST_ERROR_LINES]


def _appended(variable: str, folders: list[str]) -> str:
    """Absolute, since the compiler runs in another folder."""
    entries = [os.path.abspath(entry) for entry in os.environ.get(variable, "").split(":") if entry]
    return ":".join([*entries, *folders])


class Builder:
    def __init__(self, bindings: Bindings, report: ReportReader, *, python: str, output: Path) -> None:
        self._bindings, self._report, self._python, self._output = bindings, report, python, output
        self._build = bindings.build
        sdk = report.section(model.Sdk)
        self._toolchain = sdk.toolchain if sdk else model.Toolchain([], [], [], [])

    def _takes(self, source: SourceFile) -> bool:
        if not source.optional:
            return True
        can_compile_device_code = bool(self._build.compiler and self._build.architectures)
        return source.path.is_file() and (can_compile_device_code or not needs.is_device_source(source.path))

    def _link_flags(self, target: Target, *, has_device_code: bool) -> list[str]:
        sdk_folders = [f"-L{folder}" for folder in self._toolchain.library_dirs]
        groups = [self._bindings.kernels[name].link_flags for name in target.kernels]
        for name in target.libraries:
            library = needs.library_named(self._report, name)
            groups.append(link_flags(library) if library else [*sdk_folders, f"-l{name}"])
        flags = merged_flags(groups)
        if has_device_code:
            flags += sdk_folders
        return flags + target.flags["ldflags"]

    def _request(self, target: Target, folder: Path) -> dict[str, object]:
        build = self._build
        sources = [source.path for source in target.sources if self._takes(source)]
        arguments = torch_kwargs(
            folders=[str(self._output.absolute()), *target.include_dirs, *build.include_dirs],
            cflags=[*build.cflags, *target.flags["cflags"]],
            cuda_cflags=[*build.cflags, *build.device_flags, *target.flags["cuda_cflags"]],
            ldflags=self._link_flags(target, has_device_code=any(map(needs.is_device_source, sources))),
        )
        return {
            "name": target.name,
            "sources": [_plain_name(path, folder, number) for number, path in enumerate(sources)],
            "build_directory": str(folder),
            "path": self._toolchain.python_dirs,
            **arguments,
        }

    def _environment(self) -> dict[str, str]:
        environment = {
            **os.environ,
            "PATH": _appended("PATH", [os.path.dirname(self._python)]),  # ninja is often beside the interpreter
            "LD_LIBRARY_PATH": _appended("LD_LIBRARY_PATH", self._toolchain.library_dirs),
            "PYTHONPATH": _appended("PYTHONPATH", []),
        }
        if self._build.root and self._build.compiler:
            compilers = (each.compiler for each in profiles.vendors() if each.name == self._build.stack)
            own = next((each.root_variable for each in compilers if each), None)
            environment.setdefault(own or profiles.tensor_library().building.root_variable, self._build.root)
        return environment

    def _check(self, file: str) -> FileVerdict:
        """Against this host, where it was built and linked, whatever the report covers."""
        root = self._build.root
        if root and not os.path.isdir(root):
            root = None
        host = inputs.this_host(self._python, inputs.HostScan(loading=[file], sdk=root))
        return check_binaries(Code(binaries=[file]), read=host, target=host).files[0]

    def _check_in_place(self, made: Path, target: Target) -> FileVerdict:
        if not any("ORIGIN" in flag for flag in target.flags["ldflags"]):
            return self._check(str(made))
        # Only beside its final place does $ORIGIN lead where it will.
        with tempfile.NamedTemporaryFile(dir=self._output, prefix=f".{target.name}.", suffix=".so") as trial:
            return self._check(shutil.copy(made, trial.name))

    def _keep_if_it_loads(self, made: Path, target: Target) -> BuiltTarget:
        checked = self._check_in_place(made, target)
        result = BuiltTarget(target.name, "failed", target.optional, problems=checked.problems)
        if checked.verdict == "fails":
            return replace(result, reason="it compiled, but would not load")
        if checked.verdict == "unknown":
            unread = ", ".join(checked.not_covered) or "all that it needs"
            return replace(result, status="unknown", reason=f"it compiled, but {unread} could not be checked")
        final = self._output / made.name
        with replacing(final) as draft:
            shutil.copy(made, draft)
        return replace(result, status="built", path=str(final), reason="; ".join(checked.notes) or None)

    def _compile(self, target: Target) -> BuiltTarget:
        failed = BuiltTarget(target.name, "failed", target.optional)
        scratch = Scratch()
        command = [self._python, compile_extension.__file__, json.dumps(self._request(target, scratch.path))]
        outcome = children.run(command, limits.BUILD_SECONDS, self._environment())
        without_torch = outcome.stderr.partition(compile_extension.NO_TORCH)[2].strip()
        if without_torch:
            advice = "name the stack's interpreter with --python, or mend this one"
            return replace(failed, reason=f"{self._python} {compile_extension.NO_TORCH}{without_torch}; {advice}")
        made = scratch.path / f"{target.name}.so"
        if outcome.failure or not made.is_file():
            return replace(failed, reason="it did not compile", compiler_output=_errors(outcome))
        return self._keep_if_it_loads(made, target)

    def _build_one(self, target: Target) -> BuiltTarget:
        lack = needs.first_lack(target, self._bindings, self._report)
        if lack and target.optional:
            return BuiltTarget(target.name, "skipped", optional=True, reason=lack.reason)
        if lack:
            return BuiltTarget(target.name, lack.status, optional=False, reason=lack.reason)
        return self._compile(target)

    def build_all(self, targets: list[Target], starting: Callable[[str], None]) -> Built:
        built = []
        for target in targets:
            starting(target.name)
            built.append(self._build_one(target))
        bindings = self._bindings
        return Built(
            targets=built,
            kernels=bindings.kernels,
            warnings=bindings.warnings,
            gaps=bindings.gaps,
            exit_code=decide([*built, *bindings.kernels.values()]).exit_code,
        )
