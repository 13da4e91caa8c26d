"""Compiling a manifest's targets. A file reaches the output folder only once `check` has passed it."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from ixprobe.analysis.binding.manifest import Manifest, Target
from ixprobe.analysis.binding.result import Binding, Bindings, torch_kwargs
from ixprobe.analysis.loader.problems import Problem, link_flags, merged_flags
from ixprobe.analysis.loader.verdict import FileVerdict
from ixprobe.commands.build import compile_extension
from ixprobe.findings.gap import Gap
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import children
from ixprobe.support import errors, limits, paths
from ixprobe.support.errors import InputError
from ixprobe.support.scratch import Scratch, replacing
from ixprobe.support.text import did_you_mean, without_colours

_MOST_ERROR_LINES = 40
_Unbuilt = Literal["failed", "unknown"]


@dataclass(frozen=True)
class BuiltTarget:
    name: str
    status: Literal["built", "skipped", "failed", "unknown"]
    optional: bool
    path: str | None = None
    reason: str | None = None
    compiler_output: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


@dataclass(frozen=True)
class Built:
    targets: list[BuiltTarget]
    kernels: dict[str, Binding]
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int


class _Lack(NamedTuple):
    status: _Unbuilt
    reason: str


def _goes_by(path: str, name: str) -> bool:
    return bool({name, f"lib{name}"} & {os.path.basename(path), paths.module_stem(path)})


def absent_source(target: Target) -> str | None:
    for source in target.sources:
        if not source.optional and not source.path.is_file():
            beside = os.listdir(source.path.parent) if source.path.parent.is_dir() else []
            hint = did_you_mean(source.path.name, beside) or "; add it, or mark it `optional: true`"
            return f"{source.where}: the source {source.path} does not exist{hint}"
    return None


def check_manifest(manifest: Manifest) -> None:
    """Before anything slow is done. An optional target without its sources is skipped later."""
    if not manifest.targets:
        raise InputError(f"{manifest.path}: it has no targets to build; `ixprobe bind` writes the bindings alone")
    for target in manifest.targets:
        if not target.optional and (absent := absent_source(target)):
            raise InputError(absent)


def interpreter(report: ReportReader, chosen: str | os.PathLike[str] | None) -> str:
    host = report.section(model.Host)
    named = chosen or (host and host.python and host.python.path) or "python3"
    if not (found := shutil.which(named)):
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


class Builder:
    def __init__(
        self, bindings: Bindings, report: ReportReader, python: str, check: Callable[[str], FileVerdict]
    ) -> None:
        self._bindings, self._report, self._python, self._check = bindings, report, python, check
        sdk = report.section(model.Sdk)
        self._toolchain = sdk.toolchain if sdk else model.Toolchain([], [], [], [])

    def _library(self, name: str) -> model.Library | None:
        named = (each for each in self._report.libraries if _goes_by(each.path, name))
        return min(named, key=lambda each: each.role != "stack", default=None)

    def _was_sought(self, need: str) -> bool:
        """Whether the scan would have found this need if the host had it."""
        report = self._report
        if need.lower() == "device":
            devices = report.section(model.Devices)
            return bool(devices and devices.count.value == 0)
        if need.lower() in ("cutlass", "compiler"):
            sdk = report.section(model.Sdk)
            return bool(sdk and (sdk.stack if sdk.root.value else report.index.summary.source != "files"))
        return not report.not_run("elf") and not any(_goes_by(gap.subject, need) for gap in report.gaps("library"))

    def _lack(self, target: Target) -> _Lack | None:
        return min(self._lacks(target), key=lambda lack: lack.status == "unknown", default=None)

    def _lacks(self, target: Target) -> Iterator[_Lack]:
        build = self._bindings.build
        present = {"cutlass": build.cutlass, "compiler": build.compiler, "device": build.architectures}
        for need in target.needs:
            if present.get(need.lower(), self._library(need)):
                continue
            if self._was_sought(need):
                yield _Lack("failed", f"it needs {need}, which was not found")
            else:
                yield _Lack("unknown", f"it needs {need}, which the report does not cover")
        for name in target.kernels:
            binding = self._bindings.kernels[name]
            if binding.status in ("missing", "unknown") and not binding.optional:
                status: _Unbuilt = "unknown" if binding.status == "unknown" else "failed"
                yield _Lack(status, f"its kernel {name} is {binding.status}")
        if not build.compiler and any(each.path.suffix == ".cu" and not each.optional for each in target.sources):
            if self._was_sought("compiler"):
                yield _Lack("failed", "it has device code, and no device compiler was found")
            else:
                yield _Lack("unknown", "it has device code, and the report does not cover a device compiler")
        if absent := absent_source(target):
            yield _Lack("failed", absent)

    def _request(self, target: Target, output: Path, folder: Path) -> dict[str, object]:
        build, toolchain = self._bindings.build, self._toolchain
        can_compile_device_code = build.compiler and build.architectures
        wanted = [
            each.path
            for each in target.sources
            if not each.optional or (each.path.is_file() and (each.path.suffix != ".cu" or can_compile_device_code))
        ]
        named = [
            link_flags(found)
            if (found := self._library(name))
            else [*(f"-L{each}" for each in toolchain.library_dirs), f"-l{name}"]
            for name in target.libraries
        ]
        ldflags = merged_flags([*(self._bindings.kernels[name].link_flags for name in target.kernels), *named])
        has_device_code = any(path.suffix == ".cu" for path in wanted)
        arguments = torch_kwargs(
            [str(output.absolute()), *target.include_dirs, *build.include_dirs],
            [*build.cflags, *target.flags["cflags"]],
            [*build.cflags, *build.device_flags, *target.flags["cuda_cflags"]],
            [*ldflags, *[f"-L{each}" for each in toolchain.library_dirs] * has_device_code, *target.flags["ldflags"]],
        )
        sources = [_plain_name(path, folder, number) for number, path in enumerate(wanted)]
        return {
            "name": target.name,
            "sources": sources,
            "build_directory": str(folder),
            "path": toolchain.python_dirs,
            **arguments,
        }

    def _environment(self) -> dict[str, str]:
        """ninja is often installed beside the interpreter."""
        environment, build = dict(os.environ), self._bindings.build
        for name, folders in (
            ("PATH", [os.path.dirname(self._python)]),
            ("LD_LIBRARY_PATH", self._toolchain.library_dirs),
            ("PYTHONPATH", []),
        ):
            environment[name] = ":".join(
                [*map(os.path.abspath, filter(None, environment.get(name, "").split(":"))), *folders]
            )
        return {"CUDA_HOME": build.root, **environment} if build.root and build.compiler else environment

    def _checked(self, made: Path, output: Path, target: Target) -> FileVerdict:
        if not any("ORIGIN" in flag for flag in target.flags["ldflags"]):
            return self._check(str(made))
        # Only beside its final place does $ORIGIN lead where it will.
        with tempfile.NamedTemporaryFile(dir=output, prefix=f".{target.name}.", suffix=".so") as trial:
            return self._check(shutil.copy(made, trial.name))

    def build(self, target: Target, output: Path) -> BuiltTarget:
        result = BuiltTarget(target.name, "failed", target.optional)
        if lack := self._lack(target):
            return replace(result, status="skipped" if target.optional else lack.status, reason=lack.reason)
        scratch, final = Scratch(), output / f"{target.name}.so"
        command = [self._python, compile_extension.__file__, json.dumps(self._request(target, output, scratch.path))]
        outcome, made = children.run(command, limits.BUILD_SECONDS, self._environment()), scratch.path / final.name
        if cause := outcome.stderr.partition(compile_extension.NO_TORCH)[2].strip():
            advice = "name the stack's interpreter with --python, or mend this one"
            return replace(result, reason=f"{self._python} {compile_extension.NO_TORCH}{cause}; {advice}")
        if outcome.failure or not made.is_file():
            return replace(result, reason="it did not compile", compiler_output=_errors(outcome))
        verdict = self._checked(made, output, target)
        if verdict.verdict == "ok":
            with replacing(final) as draft:
                shutil.copy(made, draft)
            return replace(
                result,
                status="built",
                path=str(final),
                reason="; ".join(verdict.notes) or None,
                problems=verdict.problems,
            )
        if verdict.verdict == "unknown":
            return replace(
                result,
                status="unknown",
                reason=f"the report does not cover {', '.join(verdict.not_covered) or 'all that it needs'}",
                problems=verdict.problems,
            )
        return replace(result, reason="it compiled, but would not load", problems=verdict.problems)


def _errors(outcome: children.Outcome) -> list[str]:
    """The compiler's words, without ninja's long command lines."""
    lines = without_colours(outcome.stderr or outcome.stdout or str(outcome.failure)).splitlines()
    told = [line for line in lines if not re.search(r"-DTORCH_EXTENSION_NAME|^ninja: |^FAILED: |^\[\d+/\d+\]", line)]
    first = next((place for place, line in enumerate(told) if re.search(r"error\b", line)), max(0, len(told) - 3))
    return told[max(0, first - 2) :][:_MOST_ERROR_LINES]


def build_all(
    manifest: Manifest, bindings: Bindings, builder: Builder, output: Path, starting: Callable[[str], None]
) -> Built:
    targets = []
    for target in manifest.targets:
        starting(target.name)
        targets.append(builder.build(target, output))
    # An optional target may be skipped; once it is tried, its failure is a failure.
    statuses = {target.status for target in targets}
    code = errors.exit_code(
        "failed" in statuses or bindings.exit_code == errors.NO,
        "unknown" in statuses or bindings.exit_code == errors.UNKNOWN,
    )
    return Built(targets, bindings.kernels, bindings.warnings, bindings.gaps, code)
