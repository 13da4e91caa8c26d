"""Where a call can lead: on into a function, or to an end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ixprobe.analysis.python.kernels import Kernel
from ixprobe.analysis.python.values import Frame, Remark
from ixprobe.formats.python.model import Definition, Handlers
from ixprobe.report.model import LeafStatus

# Of an unknown leaf. To those of an unresolved value it adds `framework`, which is plain torch.
Weight = Literal["", "unscanned", "dynamic", "minor", "framework"]


@dataclass(frozen=True)
class Leaf:
    name: str
    status: LeafStatus
    library: str | None = None
    detail: str | None = None
    kernel: Kernel | None = None
    nearest: tuple[str, ...] = ()
    weight: Weight = ""
    error: str = ""  # what a failing call raises
    guarded: bool = False  # where the name was bound, whatever the call
    definition: Definition | None = None
    missing: str = ""  # the start of its name, where that is what is absent
    unset_because: str = ""  # of a missing global: the fact that rules out the branch which would set it
    package: str = ""  # one that was not scanned

    @property
    def does_work(self) -> bool:
        """As against plain torch calls, and unknown objects' methods that are hardly kernels."""
        return self.weight not in ("minor", "framework")


class Edge(NamedTuple):
    target: Frame | Leaf
    line: int = 0
    condition: str = ""  # what is open of it
    handlers: Handlers = ()
    tested: frozenset[str] = frozenset()
    inferred: bool = False
    call: int = 0  # edges of one call are its alternatives
    via: str = ""  # the op that a Python function serves
    ruled_out: str = ""

    @property
    def is_conditional(self) -> bool:
        return bool(self.condition) and not isinstance(self.condition, Remark)


@dataclass(frozen=True)
class Arguments:
    positional: int = -1  # where * or ** hides their number
    keywords: Sequence[str] = ()
