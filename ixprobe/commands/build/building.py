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
# ninja's progress lines, and the compiler command lines that it repeats.
_NINJA_LINE = re.compile(r"-DTORCH_EXTENSION_NAME|^ninja: |^FAILED: |^\[\d+/\d+\]")
# The severity of each status. An optional target may be skipped, but if it is compiled and fails, that is an error.
_SEVERITIES: dict[str, Severity] = {"failed": "error", "unknown": "unknown"}


@dataclass(frozen=True)
class BuiltTarget:
    """The outcome of building one target."""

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
    """The result of `build`."""

    targets: list[BuiltTarget]
    kernels: dict[str, Binding]
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int


def interpreter(report: ReportReader, chosen: AnyPath | None) -> str:
    """Return the absolute path of the Python to build with: the chosen one, else the report's, else python3."""
    scanned = report.interpreter()
    if chosen:
        name = str(chosen)
    elif scanned and scanned.value:
        name = str(scanned.value)
    else:
        name = "python3"
    path = shutil.which(name)
    if not path:
        raise InputError(f"{name}: no such program here; name the stack's interpreter with --python")
    return os.path.abspath(path)


def _ninja_safe_path(source: Path, folder: Path, number: int) -> str:
    """Return a path for a source file that needs no quoting, since torch does not quote sources for ninja.

    For a path with special characters, this writes a wrapper file in `folder` that includes the real source.
    """
    path = os.path.abspath(source)
    if re.fullmatch(r"[\w/.+-]+", path, re.ASCII):
        return path
    (folder / f"source{number}").symlink_to(os.path.dirname(path))
    wrapper = folder / f"unit{number}{source.suffix}"
    wrapper.write_text(f"#include <{folder}/source{number}/{source.name}>\n")
    return str(wrapper)


def _first_error_index(lines: list[str]) -> int:
    """Return the index of the first line that mentions an error; if none does, that of the third last line."""
    for index, line in enumerate(lines):
        if re.search(r"error\b", line):
            return index
    return max(0, len(lines) - 3)


def _compiler_errors(outcome: Outcome) -> list[str]:
    """Return the compiler's output from two lines before its first error, without ninja's own lines."""
    output = without_colours(outcome.stderr or outcome.stdout or str(outcome.failure))
    lines = [line for line in output.splitlines() if not _NINJA_LINE.search(line)]
    start = max(0, _first_error_index(lines) - 2)
    return lines[start : start + _MOST_ERROR_LINES]


def _extended_search_path(variable: str, folders: list[str]) -> str:
    """Return a variable such as PATH with folders appended."""
    # Its entries are made absolute, since the compiler runs in another folder.
    entries = [os.path.abspath(entry) for entry in os.environ.get(variable, "").split(":") if entry]
    return ":".join([*entries, *folders])


class Builder:
    """The compiler and checker of one manifest's targets."""

    def __init__(self, bindings: Bindings, report: ReportReader, *, python: str, output: Path) -> None:
        self._bindings = bindings
        self._report = report
        self._python = python
        self._output = output
        self._build = bindings.build
        sdk = report.section(model.Sdk)
        self._toolchain = sdk.toolchain if sdk else model.Toolchain([], [], [], [])

    def _includes_source(self, source: SourceFile) -> bool:
        """Tell whether to compile a source. An optional one must exist, and be possible to compile here."""
        if not source.optional:
            return True
        can_compile_device_code = bool(self._build.compiler and self._build.architectures)
        return source.path.is_file() and (can_compile_device_code or not needs.is_device_source(source.path))

    def _link_flags(self, target: Target, *, has_device_code: bool) -> list[str]:
        """Return the linker flags for a target's kernels and libraries, followed by its own `ldflags`."""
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
        """Return the argument for the `compile_extension` script, which builds the target in `folder`."""
        build = self._build
        sources = [source.path for source in target.sources if self._includes_source(source)]
        arguments = torch_kwargs(
            folders=[str(self._output.absolute()), *target.include_dirs, *build.include_dirs],
            cflags=[*build.cflags, *target.flags["cflags"]],
            cuda_cflags=[*build.cflags, *build.device_flags, *target.flags["cuda_cflags"]],
            ldflags=self._link_flags(target, has_device_code=any(map(needs.is_device_source, sources))),
        )
        return {
            "name": target.name,
            "sources": [_ninja_safe_path(path, folder, number) for number, path in enumerate(sources)],
            "build_directory": str(folder),
            "path": self._toolchain.python_dirs,
            **arguments,
        }

    def _root_variable(self) -> str:
        """Return the name of the variable from which torch's extension builder takes the SDK's root."""
        for vendor in profiles.vendors():
            if vendor.name == self._build.stack and vendor.compiler and vendor.compiler.root_variable:
                return vendor.compiler.root_variable
        return profiles.tensor_library().building.root_variable

    def _environment(self) -> dict[str, str]:
        """Return the environment of the compile script, with the SDK's libraries and root added."""
        environment = {
            **os.environ,
            "PATH": _extended_search_path(
                "PATH", [os.path.dirname(self._python)]
            ),  # ninja is often beside the interpreter
            "LD_LIBRARY_PATH": _extended_search_path("LD_LIBRARY_PATH", self._toolchain.library_dirs),
            "PYTHONPATH": _extended_search_path("PYTHONPATH", []),
        }
        if self._build.root and self._build.compiler:
            environment.setdefault(self._root_variable(), self._build.root)
        return environment

    def _check(self, file: str) -> FileVerdict:
        """Check whether a file loads on this host, where it was built and linked, whatever the report covers."""
        root = self._build.root
        if root and not os.path.isdir(root):
            root = None
        host = inputs.this_host(self._python, inputs.HostScan(loading=[file], sdk=root))
        return check_binaries(Code(binaries=[file]), read=host, target=host).files[0]

    def _check_in_place(self, extension: Path, target: Target) -> FileVerdict:
        """Check a new extension. If its run path uses $ORIGIN, check a temporary copy in the output folder."""
        if not any("ORIGIN" in flag for flag in target.flags["ldflags"]):
            return self._check(str(extension))
        # $ORIGIN expands to the file's own folder, so the check is right only in the final folder.
        with tempfile.NamedTemporaryFile(dir=self._output, prefix=f".{target.name}.", suffix=".so") as trial:
            return self._check(shutil.copy(extension, trial.name))

    def _install_if_it_loads(self, extension: Path, target: Target) -> BuiltTarget:
        """Check a compiled extension, and copy it to the output folder if it passes."""
        checked = self._check_in_place(extension, target)
        result = BuiltTarget(target.name, "failed", target.optional, problems=checked.problems)
        if checked.verdict == "fails":
            return replace(result, reason="it compiled, but would not load")
        if checked.verdict == "unknown":
            unread = ", ".join(checked.not_covered) or "all that it needs"
            return replace(result, status="unknown", reason=f"it compiled, but {unread} could not be checked")
        final = self._output / extension.name
        with replacing(final) as draft:
            shutil.copy(extension, draft)
        return replace(result, status="built", path=str(final), reason="; ".join(checked.notes) or None)

    def _compile(self, target: Target) -> BuiltTarget:
        """Compile a target in a temporary folder, then check and install it."""
        failed = BuiltTarget(target.name, "failed", target.optional)
        scratch = Scratch()
        command = [self._python, compile_extension.__file__, json.dumps(self._request(target, scratch.path))]
        outcome = children.run(command, limits.BUILD_SECONDS, self._environment())
        import_error = outcome.stderr.partition(compile_extension.NO_TORCH)[2].strip()
        if import_error:
            advice = "name the stack's interpreter with --python, or mend this one"
            return replace(failed, reason=f"{self._python} {compile_extension.NO_TORCH}{import_error}; {advice}")
        extension = scratch.path / f"{target.name}.so"
        if outcome.failure or not extension.is_file():
            return replace(failed, reason="it did not compile", compiler_output=_compiler_errors(outcome))
        return self._install_if_it_loads(extension, target)

    def _build_one(self, target: Target) -> BuiltTarget:
        """Build a target if its needs are met. If they are not, an optional target is skipped."""
        lack = needs.first_lack(target, self._bindings, self._report)
        if lack and target.optional:
            return BuiltTarget(target.name, "skipped", optional=True, reason=lack.reason)
        if lack:
            return BuiltTarget(target.name, lack.status, optional=False, reason=lack.reason)
        return self._compile(target)

    def build_all(self, targets: list[Target], starting: Callable[[str], None]) -> Built:
        """Build the targets in order. `starting` is called with each target's name before it is built."""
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
