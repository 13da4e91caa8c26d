"""The one rule that gives a verdict and an exit code."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Unknown
from ixprobe.findings.problem import Severity


@dataclass(frozen=True)
class Verdict:
    """The overall answer of a command, as a word and as an exit code."""

    word: Literal["ok", "fails", "unknown"]
    exit_code: int


OK = Verdict("ok", exit_code=0)
FAILS = Verdict("fails", exit_code=1)
UNKNOWN = Verdict("unknown", exit_code=3)


class Graded(Protocol):
    """Anything with a severity: a fault, a problem, a change, a binding or a build target."""

    @property
    def severity(self) -> Severity | None: ...


def severity_if_required(answer: Lookup[object]) -> Severity | None:
    """Return the severity of a lookup result for something that is required, or None if it is present."""
    if isinstance(answer, Absent):
        return "error"
    if isinstance(answer, Unknown):
        return "unknown"
    return None


def decide(
    findings: Iterable[Graded] = (), *, required: Iterable[Lookup[object]] = (), blocking_gaps: Iterable[Gap] = ()
) -> Verdict:
    """Return the verdict: FAILS with any error, else UNKNOWN with an unknown finding or a blocking gap, else OK.

    Warnings do not count. `required` are the lookups of things that must be present. `blocking_gaps` are only
    those gaps that could hide an error.
    """
    severities = {finding.severity for finding in findings} | set(map(severity_if_required, required))
    if "error" in severities:
        return FAILS
    if "unknown" in severities or list(blocking_gaps):
        return UNKNOWN
    return OK
