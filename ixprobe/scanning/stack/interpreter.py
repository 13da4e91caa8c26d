"""Choose the Python interpreter that the stack runs under. It need not be the one that runs ixprobe."""

import dataclasses
import glob
import json
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ixprobe import profiles
from ixprobe.report.model import Interpreter
from ixprobe.scanning import children
from ixprobe.scanning.scan import BadRequest, Scan
from ixprobe.scanning.scripts.ask_interpreter import MARK
from ixprobe.scanning.stack import image_python
from ixprobe.scanning.stack.site import Site
from ixprobe.support import paths


@dataclass(frozen=True)
class _Candidate:
    """A command that may be the stack's interpreter, and the reason to try it."""

    command: str
    why: str
    is_own: bool = False  # in ixprobe's own virtual environment, which may hold nothing else


@dataclass(frozen=True)
class _Inspected:
    """An interpreter, and the packages of the stack that it can import."""

    python: Interpreter
    packages: list[str]


def python_path(environment: Mapping[str, str], absolute: Callable[[str], str] = os.path.abspath) -> list[str]:
    """Return the entries of PYTHONPATH as absolute paths.

    Empty entries are dropped: they come from `x:$UNSET`, and would mean the working directory.
    """
    return [absolute(entry) for entry in environment.get("PYTHONPATH", "").split(":") if entry]


def _is_in_own_environment(command: str) -> bool:
    """Tell whether a command lies in the virtual environment that runs ixprobe."""
    if sys.prefix == sys.base_prefix:
        return False
    return paths.is_under(os.path.realpath(os.path.dirname(command)), os.path.realpath(sys.prefix))


def _candidate(command: str, why: str) -> _Candidate:
    return _Candidate(command, why, is_own=_is_in_own_environment(command))


def _path_folders() -> list[str]:
    """Return the absolute folders on PATH, except those of ixprobe's own virtual environment."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return [folder for folder in folders if not _is_in_own_environment(f"{folder}/python3")]


def _first_on_path(name: str) -> list[_Candidate]:
    """Return the first program of this name on PATH, as a list of at most one candidate."""
    command = shutil.which(name, path=os.pathsep.join(_path_folders()))
    if command is None:
        return []
    return [_candidate(command, f"{name} on PATH")]


def _activated_environment() -> list[_Candidate]:
    """Return the Python of the activated virtual or conda environment, as a list of at most one candidate."""
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        command = os.path.join(os.environ.get(variable, ""), "bin/python3")
        if os.path.isabs(command) and os.path.isfile(command):
            return [_candidate(command, f"${variable}")]
    return []


def _all_on_path() -> list[_Candidate]:
    """Return every Python binary on PATH, such as a vendor's python3.10 beside the system's python3."""
    files: list[str] = []
    for folder in _path_folders():
        files += sorted(glob.glob(f"{glob.escape(folder)}/python*"))
    pythons = [file for file in files if re.fullmatch(r"python(3(\.\d+t?)?)?", os.path.basename(file))]
    # A version manager's shims are scripts, slow to start and mostly inactive.
    return [_candidate(file, "further on PATH") for file in pythons if _is_binary(file)]


def _is_binary(file: str) -> bool:
    """Tell whether a file is readable and does not start with a `#!` line."""
    try:
        with open(file, "rb") as program:
            return program.read(2) != b"#!"
    except OSError:
        return False


class _Inspector:
    """A helper that asks interpreters about themselves, and looks for the stack's packages on their paths."""

    def __init__(self, scan: Scan, sdk_folders: Sequence[str]) -> None:
        self._scan = scan
        self._sdk_folders = sdk_folders
        requested = [name.replace("-", "_") for name in scan.options.packages]
        self._stack_packages = sorted({*profiles.packages().marks_a_stack, *requested})
        self._answers: dict[tuple[str, str], Interpreter | str] = {}

    def _ask(self, command: str) -> Interpreter | str:
        """Run an interpreter and return its description of itself, or a text that says why it gave none."""
        environment = {**os.environ, "PYTHONPATH": ":".join(python_path(os.environ))}
        outcome = children.run(
            self._scan.python_command(command, "ask_interpreter"), self._scan.options.timeout, environment
        )
        answer = re.search(f"^{MARK}(.*)", outcome.stdout, re.MULTILINE)
        if not answer and outcome.failure:
            return outcome.why()
        if not answer:
            return "did not answer as Python 3 does"
        path, version, suffixes, folders, headers = json.loads(answer[1])
        return Interpreter(
            path=path,
            executable=self._scan.source.resolve(path),
            version=version,
            extension_suffixes=suffixes,
            search_path=list(filter(self._scan.source.exists, folders)),
            source="",
            headers=headers,
        )

    def answer(self, candidate: _Candidate) -> Interpreter | str:
        """Return a candidate's description or the reason for its failure, running each interpreter only once."""
        # Virtual environments share one binary, so the folder is part of the key. Within a folder, the names that
        # lead to the same file are one interpreter.
        command = os.path.abspath(candidate.command)
        key = (os.path.realpath(os.path.dirname(command)), os.path.realpath(command))
        if key not in self._answers:
            self._answers[key] = self._ask(command)
        answer = self._answers[key]
        if isinstance(answer, str):
            return answer
        return dataclasses.replace(answer, source=candidate.why)

    def inspect(self, python: Interpreter, *, is_own: bool = False) -> _Inspected:
        """Find which of the stack's packages an interpreter can import."""
        folders = [*python.search_path, *self._sdk_folders]
        if is_own:
            # Every interpreter sees these folders, and ixprobe's own would lack their packages' dependencies.
            shared = {*python_path(os.environ), *self._sdk_folders}
            folders = [folder for folder in folders if folder not in shared]
        site = Site(self._scan.source, dict.fromkeys(folders, ""), python.extension_suffixes)
        return _Inspected(python, packages=list(filter(site.is_usable, self._stack_packages)))

    def inspect_all(self, candidates: Iterable[_Candidate]) -> Iterator[_Inspected]:
        """Yield each candidate that runs, with its packages of the stack."""
        for candidate in candidates:
            answer = self.answer(candidate)
            if isinstance(answer, Interpreter):
                yield self.inspect(answer, is_own=candidate.is_own)


def _best_interpreter(choices: Iterable[_Inspected]) -> Interpreter | None:
    """Return the first interpreter with the most packages of the stack, or None if none has any."""
    best = max(choices, key=lambda choice: len(choice.packages), default=None)
    if best is None or not best.packages:
        return None
    return dataclasses.replace(best.python, source=f"{best.python.source}, which has {', '.join(best.packages)}")


def _named_on_host(inspector: _Inspector, named: str) -> Interpreter:
    """Return the interpreter that --python names. Raise BadRequest if it is missing or does not answer."""
    command = shutil.which(named)
    if not command:
        raise BadRequest(f"--python {named}: no such program")
    answer = inspector.answer(_Candidate(command, "--python"))
    if isinstance(answer, str):
        raise BadRequest(f"--python {named}: {answer}")
    return answer


def _choose_on_host(scan: Scan, inspector: _Inspector) -> Interpreter | None:
    """Choose the host's interpreter: the best in the first group that has the stack, or else the default one."""
    own = _candidate(sys.executable, "the one that runs ixprobe")
    usual = [*_first_on_path("python3"), own]
    activated = _activated_environment()
    others = [*_first_on_path("python"), *_all_on_path()]
    for candidates in (activated, usual, others):
        best = _best_interpreter(inspector.inspect_all(candidates))
        if best:
            return best
    fallback = next((candidate for candidate in activated if not candidate.is_own), usual[0])
    answer = inspector.answer(fallback)
    if isinstance(answer, str):
        scan.gap("fact", fallback.command, f"the interpreter {answer}")
        return None
    return answer


def _image_interpreters(scan: Scan, places: Iterable[tuple[str, str]]) -> Iterator[Interpreter]:
    """Yield the interpreter at each path in the image that has one. Each path comes with the reason to try it."""
    for path, why in places:
        pythonpath = python_path(scan.environment, scan.source.absolute)
        python = image_python.interpreter_at(scan.source, path, why, pythonpath)
        if python:
            yield python


def _which_in_image(scan: Scan, name: str) -> list[str]:
    """Return every file of this name on the image's PATH. A name with a slash is only made absolute."""
    if "/" in name:
        return [scan.source.absolute(name)]
    folders = filter(None, scan.environment.get("PATH", "").split(":"))
    files = [scan.source.absolute(f"{folder}/{name}") for folder in folders]
    return list(filter(scan.source.is_file, files))


def _named_in_image(scan: Scan, named: str) -> Interpreter:
    """Return the interpreter that --python names inside the image. Raise BadRequest if there is none."""
    files = [*_which_in_image(scan, named)[:1], os.path.join("/", named)]
    python = next(_image_interpreters(scan, [(file, "--python") for file in files]), None)
    if python is None:
        raise BadRequest(f"--python {named}: no Python 3 at that path inside the image")
    return python


def _python_in_command(scan: Scan) -> str | None:
    """Return the Python that the image's command names, directly or in the `#!` line of its script."""
    start = scan.source.start
    if start is None or not start.command:
        return None
    files = _which_in_image(scan, start.command[0])
    if not files:
        return None
    program = image_python.shebang_program(scan.source, files[0])
    if not os.path.basename(program).startswith("python"):
        return None
    return next(iter(_which_in_image(scan, program)), None)


def _default_pythons(scan: Scan) -> Iterator[tuple[str, str]]:
    """Yield the path of each Python that a container would start by default, with the reason."""
    in_command = _python_in_command(scan)
    if in_command:
        yield in_command, "the image's command"
    for name in ("python3", "python"):
        files = _which_in_image(scan, name)
        if files:
            yield files[0], f"{name} on the image's PATH"


def _choose_in_image(scan: Scan, inspector: _Inspector) -> Interpreter | None:
    """Choose the interpreter that a container would start, unless only another one has the stack."""
    defaults = list(_image_interpreters(scan, _default_pythons(scan)))
    files = _which_in_image(scan, "python3")
    for pattern in image_python.PLACES:
        files += scan.source.glob("/", pattern)
    others = list(_image_interpreters(scan, [(file, "a python3 in the image") for file in dict.fromkeys(files)]))
    for pythons in (defaults[:1], defaults, others):
        best = _best_interpreter(map(inspector.inspect, pythons))
        if best:
            return best
    return next(iter(defaults + others), None)


def find(scan: Scan, sdk_folders: Sequence[str]) -> Interpreter | None:
    """Return the stack's interpreter, or None if there is none or only given files are scanned.

    `sdk_folders` hold packages that any interpreter can reach through PYTHONPATH.
    """
    named = scan.options.python
    inspector = _Inspector(scan, sdk_folders)
    if scan.source.kind == "files":
        return None
    if scan.source.kind == "image" and named:
        return dataclasses.replace(_named_in_image(scan, named), named=True)
    if scan.source.kind == "image":
        return _choose_in_image(scan, inspector)
    if named:
        return dataclasses.replace(_named_on_host(inspector, named), named=True)
    return _choose_on_host(scan, inspector)
