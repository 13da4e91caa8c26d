"""The results of evaluating one test (`Truth`) and all the tests around a piece of code (`Standing`)."""

from typing import NamedTuple

from ixprobe.analysis.python.values import Constant, Data, Maybe

# In `Standing.tested`, this says that an error here may never be seen: a context manager may swallow it, or the code
# may be meant for another version of Python. Such a failure is unknown, and not a fault.
UNDECIDED = "?"


class Truth(NamedTuple):
    """The outcome of a test."""

    holds: bool | None  # None if the test is open: it cannot be decided without running the code
    because: str = ""  # the fact that decides it
    tested: frozenset[str] = frozenset()  # the dotted names that exist if it holds, as after `hasattr`

    def as_value(self) -> Maybe:
        """Return the outcome as a value: a boolean constant, or unknown data if the test is open."""
        if self.holds is None:
            return Maybe(Data(tested=self.tested))
        return Maybe(Constant(self.holds, self.because, self.tested))


class Standing(NamedTuple):
    """The combined outcome of the tests that must pass for a piece of code to run."""

    ruled_out: str = ""  # the reason why the code cannot run; empty if it can
    open_conditions: tuple[str, ...] = ()  # the source text of the tests that could not be decided
    tested: frozenset[str] = frozenset()  # the dotted names that exist if the code runs
    facts: frozenset[tuple[object, bool]] = frozenset()  # what the tests imply about local variables
    is_certain: bool = True  # False if any test is open, even one that is not shown

    @property
    def condition(self) -> str:
        """Return the open conditions as one text."""
        return " and ".join(self.open_conditions)
