"""The fault for an error that a log shows, but the report does not confirm."""

from dataclasses import dataclass

from ixprobe.findings.problem import Fault, Fix, Severity


@dataclass(frozen=True, kw_only=True)
class FromLog(Fault):
    """An unconfirmed error from a log.

    `cause` is the usual cause of such an error. The severity is "error" only if the log alone proves the fault.
    """

    subject: str
    observation: str
    next_step: Fix | str
    about: str | None = None  # the path or dotted name of what seems to lack something
    similar: tuple[str, ...] = ()  # existing names that resemble the subject
    severity: Severity = "unknown"

    def name(self) -> str:
        return self.subject

    def summary(self) -> str:
        return self.observation

    def fix(self) -> Fix | str:
        return self.next_step

    def nearest(self) -> list[str]:
        return list(self.similar)

    def to_change(self) -> str | None:
        return self.about

    def provider(self) -> str | None:
        return self.about
