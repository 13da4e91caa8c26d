"""The three answers to "is it there?". Absent needs proof."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ixprobe.findings.gap import Gap

Evidence = TypeVar("Evidence", covariant=True)


@dataclass(frozen=True)
class Present(Generic[Evidence]):
    evidence: Evidence


@dataclass(frozen=True)
class Absent:
    read_whole: tuple[str, ...]  # every place where it could have been

    def __post_init__(self) -> None:
        if not self.read_whole:
            raise ValueError("absent needs the record of what was read whole")


@dataclass(frozen=True)
class Unknown:
    gaps: tuple[Gap, ...]  # the places where it may be

    def __post_init__(self) -> None:
        if not self.gaps:
            raise ValueError("unknown needs its gap")

    @classmethod
    def because(cls, gap: Gap) -> "Unknown":
        return cls((gap,))

    @property
    def reason(self) -> str:
        return self.gaps[0].reason


Lookup = Present[Evidence] | Absent | Unknown


def not_found(*, read_whole: Iterable[str], gaps: Iterable[Gap]) -> Absent | Unknown:
    """The answer of a search that found nothing. One gap outweighs all that was read."""
    unread = tuple(dict.fromkeys(gaps))
    if unread:
        return Unknown(unread)
    return Absent(tuple(read_whole))
