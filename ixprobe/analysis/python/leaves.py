"""The types of the call graph: an `Edge` leads from a call site to another function's frame, or to a `Leaf`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ixprobe.analysis.python.kernels import Kernel
from ixprobe.analysis.python.values import Frame, Remark
from ixprobe.formats.python.model import Definition, Handlers
from ixprobe.report.model import LeafStatus

# How much a call that was not followed matters: the weights of `values.Unresolved`, and `framework` for plain torch.
Weight = Literal["", "unscanned", "dynamic", "minor", "framework"]


@dataclass(frozen=True)
class Leaf:
    """The end of a call chain, such as a kernel, an op, a missing name or a call that cannot be followed."""

    name: str
    status: LeafStatus
    library: str | None = None
    detail: str | None = None
    kernel: Kernel | None = None
    nearest: tuple[str, ...] = ()  # existing names that are similar to a missing one
    weight: Weight = ""
    error: str = ""  # the exception that a failing call raises
    guarded: bool = False  # True if the lookup of the name is protected, wherever the call is
    definition: Definition | None = None
    missing: str = ""  # the leading part of `name` that does not exist; empty for a missing op
    unset_because: str = ""  # for a missing global, the fact that rules out the branch which would set it
    package: str = ""  # the package of a name that was not scanned
    is_left_as_none: bool = False  # True for a missing name whose import was caught, where None is used in its place

    @property
    def raises(self) -> bool:
        """Tell whether this is a missing name or a call that does not fit."""
        return self.status in ("missing", "mismatch")

    @property
    def does_work(self) -> bool:
        """Tell whether this is neither a plain torch call nor an unknown method that is unlikely to be a kernel."""
        return self.weight not in ("minor", "framework")


class Edge(NamedTuple):
    """One possible target of a call site."""

    target: Frame | Leaf
    line: int = 0
    condition: str = ""  # the text of the tests that could not be decided
    handlers: Handlers = ()  # the `except` clauses around the call
    tested: frozenset[str] = frozenset()  # the dotted names that tests around the call have shown to exist
    inferred: bool = False  # True if the target is a guess
    call: int = 0  # the index of the call site, which alternative targets share; -1 for an import or a read
    via: str = ""  # the op that the target implements, for an op written in Python
    ruled_out: str = ""  # the reason why this edge cannot be taken; empty if it can
    scope: Definition | None = None  # the code that `line` is in, if that is not the caller, as for an import's error

    @property
    def is_conditional(self) -> bool:
        """Tell whether the edge depends on an undecided test. A remark does not count as one."""
        return bool(self.condition) and not isinstance(self.condition, Remark)


@dataclass(frozen=True)
class Arguments:
    """The shape of a call's arguments, for checking against a signature."""

    positional: int = -1  # their number; -1 if `*` or `**` hides it
    keywords: Sequence[str] = ()
