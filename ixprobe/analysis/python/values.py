"""What an expression may stand for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ixprobe.analysis.python.modules import Definition, Modules
from ixprobe.findings.lookup import Absent
from ixprobe.formats.python.outline import AFTER_IMPORT, Binding, Expression


@dataclass(frozen=True)
class Module:
    name: str


@dataclass(frozen=True)
class Class:
    definition: Definition
    exact: bool = True  # False where only an annotation names it, so that a subclass may stand in


@dataclass(frozen=True)
class Instance:
    definition: Definition
    exact: bool = True


@dataclass(frozen=True)
class Super:
    after: Definition
    receiver: Instance | Class


@dataclass(frozen=True)
class Function:
    definition: Definition
    receiver: Instance | Class | None = None
    wrapped: bool = False  # its signature may not be the one that a caller meets


@dataclass(frozen=True)
class Native:
    name: str
    signatures: tuple[str, ...]
    library: str
    symbol: str
    symbol_library: str
    is_bound: bool = False  # its first parameter is filled by the object that it was taken from


@dataclass(frozen=True)
class External:
    """A name in a package that was not scanned."""

    name: str


@dataclass(frozen=True)
class Missing:
    name: str
    error: Literal["AttributeError", "ImportError", "ModuleNotFoundError", "NameError"]
    proof: Absent
    guarded: bool = False


@dataclass(frozen=True)
class Unresolved:
    """`unscanned`: a fuller scan could tell. `dynamic`: only a run could. `minor`: that, and hardly a kernel."""

    name: str
    reason: str
    weight: Literal["unscanned", "dynamic", "minor"] = "dynamic"
    library: str | None = None


Value = Module | Class | Instance | Super | Function | Native | External | Missing | Unresolved


class Maybe(NamedTuple):
    """One possible value. An `inferred` one comes from a subclass of an annotated type, and may never occur."""

    value: Value
    condition: str = ""
    inferred: bool = False


class Frame(NamedTuple):
    definition: Definition
    receiver: Instance | Class | None = None
    line: int = AFTER_IMPORT  # bindings from this line on have not happened yet


class Evaluator(Protocol):
    """What the class hierarchy needs of the resolver that owns it."""

    modules: Modules

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]: ...
    def bound(self, bindings: Iterable[Binding], frame: Frame) -> Iterator[Maybe]: ...
    def attribute(self, value: Value, name: str) -> list[Maybe]: ...
    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]: ...
    def result(self, value: Value) -> Iterable[Maybe]: ...


_ALSO_CAUGHT_BY = {
    "ModuleNotFoundError": ("ImportError",),
    "NotImplementedError": ("RuntimeError",),
}


def absorbs(handlers: tuple[str, ...] | list[str], error: str) -> bool:
    """Whether the first handler that catches an error carries on."""
    catching = (error, "Exception", "BaseException", *_ALSO_CAUGHT_BY.get(error, ()))
    return any(name in catching for name in handlers if f"!{error}" not in handlers[: handlers.index(name)])
