"""What the resolver's rule sets may ask of the resolver, and of each other.

Python's semantics are recursive: a call's result depends on a class's attribute, which depends on a condition, which
depends on a call. So each rule set gets an `Evaluator`, and none imports another's class.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Protocol, TypeVar

from ixprobe.analysis.python.conditions import Standing, Truth
from ixprobe.analysis.python.memo import Memo
from ixprobe.analysis.python.platform import Setting
from ixprobe.analysis.python.values import Class, Constant, Container, Frame, Function, Instance, Maybe, Module, Value
from ixprobe.findings.lookup import Lookup
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression, Guard
from ixprobe.report.python_modules import Modules
from ixprobe.report.tables import Neighbour

Made = TypeVar("Made", bound=Expression)


class NamespaceRules(Protocol):
    """The names of modules; see `namespaces.py`."""

    def member(self, module_name: str, name: str, error: str = "AttributeError") -> list[Maybe]: ...

    def module(self, name: str) -> list[Maybe]: ...

    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]: ...


class ClassRules(Protocol):
    """Classes and their instances; see `classes.py`."""

    def is_enum(self, definition: Definition) -> bool: ...

    def members_of_enum(self, definition: Definition) -> list[Instance]: ...

    def receiver(self, method: Definition) -> Instance | Class | None: ...

    def scanned_order(self, definition: Definition) -> list[Definition]: ...

    def subclasses(self, definition: Definition) -> list[Definition]: ...

    def when_called(self, instance: Instance) -> list[Maybe]: ...


class ContainerRules(Protocol):
    """Tuples, lists and dicts; see `containers.py`."""

    def element(self, value: Value) -> list[Maybe]: ...

    def item(self, value: Value, key: list[Value]) -> list[Maybe]: ...

    def method(self, container: Container, name: str, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def written_under(self, container: Value, key: str) -> list[Value]: ...


class LogicRules(Protocol):
    """Conditions; see `logic.py`."""

    def as_constant(self, value: Value) -> Constant | None: ...

    def standing(self, guard: Guard, frame: Frame) -> Standing: ...

    def truth(self, test: Expression, frame: Frame) -> Truth: ...


class CallRules(Protocol):
    """What a call returns; see `call_results.py`."""

    def returned(
        self, function: Function, call: model.Call | None = None, caller: Frame | None = None
    ) -> list[Maybe]: ...


class StandardLibraryRules(Protocol):
    """Functions that were not scanned; see `standard_library.py`."""

    def first(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def functions_given(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def is_installed(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def result(self, name: str, call: model.Call, frame: Frame) -> list[Maybe]: ...


class FrameworkRules(Protocol):
    """The dispatch rules in a framework's profile; see `frameworks.py`."""

    def excludes(self, definition: Definition) -> str: ...

    def instances(self, made: Class) -> list[Maybe]: ...

    def member(self, module: str, name: str) -> list[Maybe]: ...

    def platform_answer(self, test: str, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def result(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]: ...


class Evaluator(Protocol):
    """Implemented by `resolver.Resolver`."""

    modules: Modules
    setting: Setting
    memo: Memo
    neighbours: dict[str, Neighbour]

    @property
    def namespaces(self) -> NamespaceRules: ...

    @property
    def classes(self) -> ClassRules: ...

    @property
    def containers(self) -> ContainerRules: ...

    @property
    def logic(self) -> LogicRules: ...

    @property
    def results(self) -> CallRules: ...

    @property
    def standard(self) -> StandardLibraryRules: ...

    @property
    def frameworks(self) -> FrameworkRules: ...

    def frame(
        self, definition: Definition, receiver: Instance | Class | None = None, closure: Frame | None = None
    ) -> Frame: ...

    def made(self, key: Hashable, make: Callable[[], Made]) -> Made: ...

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]: ...

    def attribute(self, value: Value, name: str) -> list[Maybe]: ...

    def attributes(self, found: Iterable[Maybe], name: str) -> list[Maybe]: ...

    def named(self, dotted: str) -> list[Maybe]: ...

    def can_import(self, package: str) -> bool | None: ...

    def op_behind(self, name: str) -> Lookup[object] | None: ...
