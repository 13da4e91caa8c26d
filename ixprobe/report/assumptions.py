"""The user's assumptions about a stack, from `--platform`, `--assume` and `--assume-present`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ixprobe.support.errors import InputError

Assumed = Mapping[str, object] | Sequence[str]


@dataclass(frozen=True)
class Assumptions:
    """Facts that the user supplies, and that the report does not hold."""

    platform: str | None = None
    values: dict[str, str] = field(default_factory=dict)  # from each `--assume NAME=VALUE`
    present: tuple[str, ...] = ()  # globs for the names of libraries that only the target host has

    def __bool__(self) -> bool:
        """Tell whether call chains may differ from those that the scan stored. `present` does not affect them."""
        return bool(self.platform or self.values)


def _parse_assumption(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not equals or not name.strip():
        raise InputError(f"--assume {text}: write NAME=VALUE, such as VLLM_USE_DEEP_GEMM=0")
    return name.strip(), value.strip()


def assumptions(platform: str | None, assume: Assumed, present: Sequence[str] = ()) -> Assumptions:
    """Build Assumptions from option values. `assume` is a mapping, or one or more NAME=VALUE strings."""
    if isinstance(assume, str):
        assume = [assume]
    if isinstance(assume, Mapping):
        assume = [f"{name}={value}" for name, value in assume.items()]
    if platform:
        platform = platform.lower()
    return Assumptions(platform, dict(map(_parse_assumption, assume)), tuple(present))
