"""What is known of a test, and of the guard around a piece of code."""

from typing import NamedTuple

from ixprobe.analysis.python.values import Constant, Data, Maybe


class Truth(NamedTuple):
    holds: bool | None
    because: str = ""
    tested: frozenset[str] = frozenset()  # the names that exist if it holds

    def as_value(self) -> Maybe:
        if self.holds is None:
            return Maybe(Data(tested=self.tested))
        return Maybe(Constant(self.holds, self.because, self.tested))


class Standing(NamedTuple):
    """Of a guard."""

    ruled_out: str = ""
    open_conditions: tuple[str, ...] = ()
    tested: frozenset[str] = frozenset()
    facts: frozenset[tuple[object, bool]] = frozenset()  # what its tests say of local variables

    @property
    def condition(self) -> str:
        return " and ".join(self.open_conditions)
