"""The three results of a lookup: present, absent and unknown. Absent needs proof."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from ixprobe.findings.gap import Gap

Evidence = TypeVar("Evidence", covariant=True)


@dataclass(frozen=True)
class Present(Generic[Evidence]):
    """A successful lookup, with the evidence that was found."""

    evidence: Evidence


@dataclass(frozen=True)
class Absent:
    """A proven absence: every place that could hold the thing was read completely."""

    read_whole: tuple[str, ...]  # every place where it could have been

    def __post_init__(self) -> None:
        if not self.read_whole:
            raise ValueError("absent needs the record of what was read whole")


@dataclass(frozen=True)
class Unknown:
    """A lookup that found nothing, but could not read every place that may hold the thing."""

    gaps: tuple[Gap, ...]  # the places where it may be

    def __post_init__(self) -> None:
        if not self.gaps:
            raise ValueError("unknown needs its gap")

    @classmethod
    def because(cls, gap: Gap) -> "Unknown":
        """Return an unknown result that is caused by one gap."""
        return cls((gap,))

    @property
    def reason(self) -> str:
        """Return the reason of the first gap."""
        return self.gaps[0].reason


Lookup = Present[Evidence] | Absent | Unknown


def not_found(*, read_whole: Iterable[str], gaps: Iterable[Gap]) -> Absent | Unknown:
    """Return the result of a search that found nothing: unknown if there is any gap, and absent otherwise."""
    unread = tuple(dict.fromkeys(gaps))
    if unread:
        return Unknown(unread)
    return Absent(tuple(read_whole))
