"""Read and write a recorded run: the YAML file that `ixprobe record` makes.

docs/schemas/run.schema.json is generated from these classes, and publishes each class docstring as a description.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Site
from ixprobe.support import limits, yamlio
from ixprobe.support.errors import InputError
from ixprobe.support.records import typed
from ixprobe.support.scratch import replacing
from ixprobe.support.text import read_user_text

RUN_VERSION = 1
OUTSIDE = ""  # a key in Process.calls: as a layer, no layer; as a caller, code outside the stack or the layer
_KIND_IS_RUN = re.compile(rb"""^\W*kind"?: *['"]?run\b""", re.MULTILINE)
_HEAD_BYTES = 256


# A GPU kernel that was launched, with its number of launches and its time on the device.
@dataclass(frozen=True)
class Kernel:
    name: str
    op: str | None  # null for a launch outside any op: by Triton, a compiled function or a CUDA graph
    count: int
    device_us: float


# A torch op that was called.
@dataclass(frozen=True)
class Op:
    name: str
    count: int | None  # null where the profiler did not see it
    compiled: bool = False  # defined by compiled code outside torch


# An import that raised an exception during the run.
@dataclass(frozen=True)
class FailedImport:
    name: str
    by: str  # the importing module
    site: Site
    error: str


@dataclass(frozen=True)
class Profile:
    """`seconds` of the time since torch was ready lie in the profiler's windows."""

    seconds: float  # the time that the profiler covered
    of_seconds: float  # the whole time since torch was ready
    is_whole: bool


# What was observed in one Python process of the run.
@dataclass(frozen=True)
class Process:
    python: str
    ended: bool  # false if it crashed or was killed
    copies: int = 1  # the number of processes in which the same was observed
    torch_on_device: str | None = None  # torch's version, if torch used a device
    functions: list[str] = field(default_factory=list)
    compiled: list[str] = field(default_factory=list)
    triton: list[str] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    profile: Profile | None = None
    libraries: list[str] = field(default_factory=list)
    failed_imports: list[FailedImport] = field(default_factory=list)
    layers: dict[str, list[str]] = field(default_factory=dict)  # each class whose `forward` ran, with its bases
    calls: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # callees, by innermost layer and caller


# A layer that ran other code in place of its native kernel.
@dataclass(frozen=True)
class Fallback:
    layer: str
    took: str  # the function that did the work
    instead_of: str  # the native function or op that did not run
    why: str | None
    processes: list[int]  # indices into Run.processes
    fix: str | None = None


# The whole file.
@dataclass(frozen=True)
class Run:
    kind: Literal["run"]
    version: int
    program: str
    exit_code: int  # the negated signal number if a signal killed the program
    packages: dict[str, str]  # the stack's packages that ran, with their paths
    fallbacks: list[Fallback]
    gaps: list[Gap]
    processes: list[Process]
    ixprobe: str
    created: str  # last and required, so that a truncated file is noticed


def looks_like_run(path: Path) -> bool:
    """Tell whether a path is a readable file that has `kind: run` near its start."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _KIND_IS_RUN.search(file.read(_HEAD_BYTES)) is not None


def read(path: Path) -> Run:
    """Load and validate a run. Raise an InputError if it is not a complete run of this format version."""
    if os.path.exists(path) and not looks_like_run(path):
        raise InputError(f"{path}: not a run; make one with `ixprobe record`")
    data = yamlio.load(read_user_text(path, limits.YAML_BYTES), str(path))
    if isinstance(data, dict) and data.get("version") != RUN_VERSION:
        raise InputError(f"{path}: run format {data.get('version')}, and this ixprobe reads format {RUN_VERSION}")
    run = typed(Run, data, str(path))
    if not run.created.endswith("Z"):
        raise InputError(f"{path}: it is cut short")
    return run


def write(run: Run, path: Path) -> None:
    """Write a run atomically."""
    with replacing(path) as draft:
        draft.write_text(yamlio.dump(run), encoding="utf-8")
