"""The faults that only a model can have: the stack lacks its architecture, or refuses one of its values."""

from dataclasses import dataclass, field

from ixprobe.findings.problem import Fault


@dataclass(frozen=True, kw_only=True)
class UnknownArchitecture(Fault):
    """An architecture that the framework has no class for."""

    cause: str = "architecture"
    framework: str
    architecture: str
    observation: str
    remedy: str
    similar: tuple[str, ...] = field(default=(), compare=False)

    def name(self) -> str:
        return self.architecture

    def summary(self) -> str:
        return self.observation

    def details(self) -> list[str]:
        return [f"it has {', '.join(self.similar)}; one serves only if the layers are the same"] if self.similar else []

    def nearest(self) -> list[str]:
        return list(self.similar)

    def fix(self) -> str:
        return self.remedy

    def to_change(self) -> str | None:
        return self.framework


@dataclass(frozen=True, kw_only=True)
class PassedLimit(Fault):
    """A value of the model or of the command line at which the stack's own code raises an error."""

    cause: str = "limit"
    raiser: str  # the layer, or else the framework
    message: str
    remedy: str = field(compare=False)

    def name(self) -> str:
        return self.raiser

    def summary(self) -> str:
        return f"{self.raiser} refuses this model: {self.message}"

    def fix(self) -> str:
        return self.remedy
