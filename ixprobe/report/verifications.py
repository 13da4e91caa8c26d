"""The results of `verify`: one YAML file, verified.yaml. Its JSON Schema is generated from these classes."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ixprobe.support import limits, yamlio
from ixprobe.support.errors import InputError
from ixprobe.support.records import typed
from ixprobe.support.scratch import replacing
from ixprobe.support.text import read_user_text

VERIFICATION_VERSION = 1
FILE_NAME = "verified.yaml"
_MARK = re.compile(rb"""^\W*kind"?: *['"]?verification\b""", re.MULTILINE)
_HEAD_BYTES = 256

Sizes = dict[str, bool | int | float | str]
CaseStatus = Literal["passed", "wrong", "refused", "crashed", "hung", "not-run"]
Status = Literal["crashed", "hung", "wrong", "limited", "passed", "not-run"]
FAILURES = ("crashed", "hung", "wrong")


@dataclass(frozen=True)
class CaseResult:
    sizes: Sizes
    status: CaseStatus
    error: float | None = None  # of the worst row, in epsilons of the dtype
    latency_ms: float | None = None  # the median
    spread_ms: float | None = None  # the interquartile range
    reference_ms: float | None = None
    message: str | None = None


@dataclass(frozen=True)
class DeviceUsed:
    device: str  # as torch names it
    model: str
    torch: str  # its version
    clock: str


@dataclass(frozen=True)
class CandidateResult:
    id: str
    name: str
    status: Status
    reason: str | None = None  # where it fails, or why it did not run
    call: str | None = None  # the form in which it was called
    form: int | None = None  # which of the profiles' forms for its name that was
    is_form_confirmed: bool = True  # False for a profile's form that no device had confirmed
    right_order: str | None = None  # another order of its arguments, in which it is right
    speedup: float | None = None  # over the reference; the geometric mean of its cases
    imports: list[str] = field(default_factory=list)  # the modules that register it, for an op
    definition: str = ""  # a digest of its entry in the manifest, its operation and its cases
    files: dict[str, str] = field(default_factory=dict)  # the fingerprints of its libraries and adapters, by path
    cases: list[CaseResult] = field(default_factory=list)

    @property
    def is_right(self) -> bool:
        """Tell whether it ran, and was right on every case that it took."""
        return self.status in ("passed", "limited")


@dataclass(frozen=True)
class KernelResult:
    operation: str | None
    device: DeviceUsed | None
    candidates: list[CandidateResult]


@dataclass(frozen=True)
class Verification:
    kind: Literal["verification"]
    version: int
    kernels: dict[str, KernelResult]
    ixprobe: str
    created: str  # last and required, so that a cut file is noticed


def looks_like_verification(path: Path) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return _MARK.search(file.read(_HEAD_BYTES)) is not None


def read(path: Path) -> Verification:
    if os.path.exists(path) and not looks_like_verification(path):
        raise InputError(f"{path}: not a result of `ixprobe verify`")
    data = yamlio.load(read_user_text(path, limits.YAML_BYTES), str(path))
    if isinstance(data, dict) and data.get("version") != VERIFICATION_VERSION:
        raise InputError(f"{path}: format {data.get('version')}, and this ixprobe reads format {VERIFICATION_VERSION}")
    verification = typed(Verification, data, str(path))
    if not verification.created.endswith("Z"):
        raise InputError(f"{path}: it is cut short")
    return verification


def write(verification: Verification, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(yamlio.dump(verification), encoding="utf-8")
