"""Choosing the Python that the stack runs under. It may or may not be the one that runs ixprobe."""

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
    command: str
    why: str
    is_own: bool = False  # an environment that may hold nothing but ixprobe


@dataclass(frozen=True)
class _Holder:
    python: Interpreter
    packages: list[str]  # those of the stack that it has


def python_path(environment: Mapping[str, str], absolute: Callable[[str], str] = os.path.abspath) -> list[str]:
    """PYTHONPATH without its empty entries, which come from `x:$UNSET` and would mean the working directory."""
    return [absolute(entry) for entry in environment.get("PYTHONPATH", "").split(":") if entry]


def _is_in_own_environment(command: str) -> bool:
    if sys.prefix == sys.base_prefix:
        return False
    return paths.is_under(os.path.realpath(os.path.dirname(command)), os.path.realpath(sys.prefix))


def _candidate(command: str, why: str) -> _Candidate:
    return _Candidate(command, why, is_own=_is_in_own_environment(command))


def _path_outside() -> list[str]:
    folders = filter(os.path.isabs, os.get_exec_path())
    return [folder for folder in folders if not _is_in_own_environment(f"{folder}/python3")]


def _on_path(name: str) -> list[_Candidate]:
    found = shutil.which(name, path=os.pathsep.join(_path_outside()))
    if found is None:
        return []
    return [_candidate(found, f"{name} on PATH")]


def _active() -> list[_Candidate]:
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        command = os.path.join(os.environ.get(variable, ""), "bin/python3")
        if os.path.isabs(command) and os.path.isfile(command):
            return [_candidate(command, f"${variable}")]
    return []


def _further_on_path() -> list[_Candidate]:
    """Such as a vendor's python3.10 beside the system's python3."""
    files = [file for folder in _path_outside() for file in sorted(glob.glob(f"{glob.escape(folder)}/python*"))]
    named = [file for file in files if re.fullmatch(r"python(3(\.\d+)?)?", os.path.basename(file))]
    # A version manager's shims are scripts, slow to start and mostly inactive.
    return [_candidate(file, "further on PATH") for file in named if _is_binary(file)]


def _is_binary(file: str) -> bool:
    try:
        with open(file, "rb") as program:
            return program.read(2) != b"#!"
    except OSError:
        return False


class _Chooser:
    def __init__(self, scan: Scan, sdk_folders: Sequence[str]) -> None:
        self._scan = scan
        self._sdk_folders = sdk_folders
        self._sought = sorted(
            {*profiles.packages().marks_a_stack, *(name.replace("-", "_") for name in scan.options.packages)}
        )
        self._answers: dict[tuple[str, str], Interpreter | str] = {}

    def _ask(self, command: str) -> Interpreter | str:
        """The interpreter's own account, or else why it gave none."""
        environment = {**os.environ, "PYTHONPATH": ":".join(python_path(os.environ))}
        outcome = children.run(
            self._scan.python_command(command, "ask_interpreter"), self._scan.options.timeout, environment
        )
        answer = re.search(f"^{MARK}(.*)", outcome.stdout, re.MULTILINE)
        if not answer and outcome.failure:
            return outcome.why()
        if not answer:
            return "did not answer as Python 3 does"
        path, version, suffixes, folders = json.loads(answer[1])
        return Interpreter(
            path=path,
            executable=self._scan.source.resolve(path),
            version=version,
            extension_suffixes=suffixes,
            search_path=list(filter(self._scan.source.exists, folders)),
            source="",
        )

    def answer(self, candidate: _Candidate) -> Interpreter | str:
        # An environment is known by its folder; the names in it that lead to one file are one interpreter.
        command = os.path.abspath(candidate.command)
        key = (os.path.realpath(os.path.dirname(command)), os.path.realpath(command))
        if key not in self._answers:
            self._answers[key] = self._ask(command)
        answer = self._answers[key]
        if isinstance(answer, str):
            return answer
        return dataclasses.replace(answer, source=candidate.why)

    def holder(self, python: Interpreter, *, is_own: bool = False) -> _Holder:
        folders = [*python.search_path, *self._sdk_folders]
        if is_own:
            # Every interpreter sees these, and ixprobe's own would lack what they depend on.
            shared = {*python_path(os.environ), *self._sdk_folders}
            folders = [folder for folder in folders if folder not in shared]
        site = Site(self._scan.source, dict.fromkeys(folders, ""), python.extension_suffixes)
        return _Holder(python, packages=list(filter(site.is_usable, self._sought)))

    def holders(self, candidates: Iterable[_Candidate]) -> Iterator[_Holder]:
        for candidate in candidates:
            answer = self.answer(candidate)
            if isinstance(answer, Interpreter):
                yield self.holder(answer, is_own=candidate.is_own)


def _with_most_of_the_stack(holders: Iterable[_Holder]) -> Interpreter | None:
    """Among equals, the first."""
    best = max(holders, key=lambda holder: len(holder.packages), default=None)
    if best is None or not best.packages:
        return None
    return dataclasses.replace(best.python, source=f"{best.python.source}, which has {', '.join(best.packages)}")


def _named_on_host(chooser: _Chooser, named: str) -> Interpreter:
    command = shutil.which(named)
    if not command:
        raise BadRequest(f"--python {named}: no such program")
    answer = chooser.answer(_Candidate(command, "--python"))
    if isinstance(answer, str):
        raise BadRequest(f"--python {named}: {answer}")
    return answer


def _on_host(scan: Scan, chooser: _Chooser) -> Interpreter | None:
    own = _candidate(sys.executable, "the one that runs ixprobe")
    usual = [*_on_path("python3"), own]
    for candidates in (_active(), usual, [*_on_path("python"), *_further_on_path()]):
        found = _with_most_of_the_stack(chooser.holders(candidates))
        if found:
            return found
    fallback = next((each for each in _active() if not each.is_own), usual[0])
    answer = chooser.answer(fallback)
    if isinstance(answer, str):
        scan.gap("fact", fallback.command, f"the interpreter {answer}")
        return None
    return answer


def _at(scan: Scan, path: str, why: str) -> Interpreter | None:
    first = python_path(scan.environment, scan.source.absolute)
    return image_python.interpreter_at(scan.source, path, why, first)


def _on_images_path(scan: Scan, name: str) -> list[str]:
    if "/" in name:
        return [scan.source.absolute(name)]
    folders = filter(None, scan.environment.get("PATH", "").split(":"))
    return list(filter(scan.source.is_file, (scan.source.absolute(f"{folder}/{name}") for folder in folders)))


def _named_in_image(scan: Scan, named: str) -> Interpreter:
    places = [*_on_images_path(scan, named)[:1], os.path.join("/", named)]
    python = next(filter(None, (_at(scan, path, "--python") for path in places)), None)
    if python is None:
        raise BadRequest(f"--python {named}: no Python 3 at that path inside the image")
    return python


def _started_by_the_image(scan: Scan) -> Iterator[tuple[str, str]]:
    """The Python that its command names, or that the command's script names in its first line."""
    for word in scan.source.start.command[:1] if scan.source.start else ():
        for path in _on_images_path(scan, word)[:1]:
            program = image_python.behind_script(scan.source, path)
            if os.path.basename(program).startswith("python"):
                yield from ((each, "the image's command") for each in _on_images_path(scan, program)[:1])
    for name in ("python3", "python"):
        yield from ((path, f"{name} on the image's PATH") for path in _on_images_path(scan, name)[:1])


def _in_image(scan: Scan, chooser: _Chooser) -> Interpreter | None:
    """The one that a container would start, unless only another has the stack."""
    started = list(filter(None, (_at(scan, path, why) for path, why in _started_by_the_image(scan))))
    places = [
        *_on_images_path(scan, "python3"),
        *(path for each in image_python.PLACES for path in scan.source.glob("/", each)),
    ]
    others = list(filter(None, (_at(scan, path, "a python3 in the image") for path in dict.fromkeys(places))))
    for pythons in (started[:1], started, others):
        found = _with_most_of_the_stack(map(chooser.holder, pythons))
        if found:
            return found
    return next(iter(started + others), None)


def find(scan: Scan, sdk_folders: Sequence[str]) -> Interpreter | None:
    """`sdk_folders` hold packages that any interpreter can reach through PYTHONPATH."""
    named = scan.options.python
    chooser = _Chooser(scan, sdk_folders)
    if scan.source.kind == "files":
        return None
    if scan.source.kind == "image" and named:
        return dataclasses.replace(_named_in_image(scan, named), named=True)
    if scan.source.kind == "image":
        return _in_image(scan, chooser)
    if named:
        return dataclasses.replace(_named_on_host(chooser, named), named=True)
    return _on_host(scan, chooser)
