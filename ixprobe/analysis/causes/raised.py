"""The fault for a package's own error, whose cause no rule knows."""

from dataclasses import dataclass, field

from ixprobe.findings.problem import Fault, Fix


@dataclass(frozen=True, kw_only=True)
class RaisedError(Fault):
    """An error that a package raised, in its own words. Its site is the line that raised it."""

    cause: str = "failed"
    raiser: str  # the distribution, or else the top-level package
    message: str
    quotes_an_error: bool = field(default=True, compare=False)  # False if `message` tells of a crash or a hang
    about: str | None = None  # the path or dotted name of what seems to lack something
    own_advice: Fix | None = field(default=None, compare=False)  # what the message or its traceback suggests

    def name(self) -> str:
        return self.raiser

    def summary(self) -> str:
        if self.quotes_an_error:
            return f"{self.raiser} raises {self.message}"
        return self.message

    def details(self) -> list[str]:
        return [f"at {site.path}:{site.line}" for site in self.sites[:1]]

    def fix(self) -> Fix | str:
        if self.own_advice:
            return self.own_advice
        return (
            f"ixprobe knows no cause for this error; check what {self.raiser} was given, or try another release of it"
        )

    def to_change(self) -> str | None:
        return self.raiser

    def provider(self) -> str | None:
        return self.about
