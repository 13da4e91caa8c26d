"""What the user says of the stack beyond its report: `--platform`, `--assume` and `--assume-present`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ixprobe.support.errors import InputError

Assumed = Mapping[str, object] | Sequence[str]


@dataclass(frozen=True)
class Assumptions:
    platform: str | None = None
    values: dict[str, str] = field(default_factory=dict)
    present: tuple[str, ...] = ()  # globs on the names of libraries that only the target host has

    def __bool__(self) -> bool:
        """Whether chains may go another way than the scan stored."""
        return bool(self.platform or self.values)


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals or not name.strip():
        raise InputError(f"--assume {text}: write NAME=VALUE, such as VLLM_USE_DEEP_GEMM=0")
    return name.strip(), value.strip()


def assumptions(platform: str | None, assume: Assumed, present: Sequence[str] = ()) -> Assumptions:
    if isinstance(assume, str):
        assume = [assume]
    if isinstance(assume, Mapping):
        assume = [f"{name}={value}" for name, value in assume.items()]
    return Assumptions(platform and platform.lower(), dict(map(_pair, assume)), tuple(present))
