"""What a log shows and a report does not bear out. These are never errors, unless the log alone proves them."""

from dataclasses import dataclass

from ixprobe.findings.problem import Fault, Severity


@dataclass(frozen=True, kw_only=True)
class FromLog(Fault):
    """`cause` is the one that such an error usually has."""

    subject: str
    observation: str
    next_step: str
    about: str | None = None  # the path or dotted name of what seems to lack something
    similar: tuple[str, ...] = ()
    severity: Severity = "unknown"

    def name(self) -> str:
        return self.subject

    def summary(self) -> str:
        return self.observation

    def fix(self) -> str:
        return self.next_step

    def nearest(self) -> list[str]:
        return list(self.similar)

    def to_change(self) -> str | None:
        return self.about

    def provider(self) -> str | None:
        return self.about
