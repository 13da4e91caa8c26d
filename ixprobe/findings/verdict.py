"""The one rule that gives a verdict and an exit code."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Unknown
from ixprobe.findings.problem import Severity


@dataclass(frozen=True)
class Verdict:
    word: Literal["ok", "fails", "unknown"]
    exit_code: int


OK = Verdict("ok", exit_code=0)
FAILS = Verdict("fails", exit_code=1)
UNKNOWN = Verdict("unknown", exit_code=3)


class Graded(Protocol):
    """A fault or a problem; also a change, a binding or a target, which can fail an answer as those do."""

    @property
    def severity(self) -> Severity | None: ...


def severity_if_required(answer: Lookup[object]) -> Severity | None:
    """What it means that something is needed, and this is what is known of it."""
    if isinstance(answer, Absent):
        return "error"
    if isinstance(answer, Unknown):
        return "unknown"
    return None


def decide(
    findings: Iterable[Graded] = (), *, required: Iterable[Lookup[object]] = (), blocking_gaps: Iterable[Gap] = ()
) -> Verdict:
    """An error outweighs what could not be told, and a warning counts for nothing.

    `required` are the lookups of what has to be there. `blocking_gaps` are only those gaps that could hide an error.
    """
    severities = {each.severity for each in findings} | set(map(severity_if_required, required))
    if "error" in severities:
        return FAILS
    if "unknown" in severities or list(blocking_gaps):
        return UNKNOWN
    return OK
