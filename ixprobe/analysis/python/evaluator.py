"""The interfaces through which the resolver's rule sets call the resolver and each other.

Python's semantics are recursive: a call's result depends on a class's attribute, which depends on a condition, which
depends on a call. To avoid import cycles, each rule set gets an `Evaluator`, and none imports another's class.
The methods are documented where they are implemented.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Protocol, TypeVar

from ixprobe.analysis.python.conditions import Standing, Truth
from ixprobe.analysis.python.memo import Memo
from ixprobe.analysis.python.platform import Setting
from ixprobe.analysis.python.values import (
    Class,
    Constant,
    Container,
    Failure,
    Frame,
    Function,
    Instance,
    Maybe,
    Module,
    Value,
)
from ixprobe.findings.lookup import Lookup
from ixprobe.formats.python import model
from ixprobe.formats.python.model import Definition, Expression, Guard
from ixprobe.report.python_modules import Modules
from ixprobe.report.tables import Neighbour

Made = TypeVar("Made", bound=Expression)


class NamespaceRules(Protocol):
    """Imports and module globals; see `namespaces.py`."""

    def member(self, module_name: str, name: str, error: str = "AttributeError") -> list[Maybe]: ...

    def module(self, name: str) -> list[Maybe]: ...

    def patched(self, owner: Module | Class, name: str) -> Iterator[Maybe]: ...


class ClassRules(Protocol):
    """Classes and their instances; see `classes.py`."""

    def is_enum(self, definition: Definition) -> bool: ...

    def members_of_enum(self, definition: Definition) -> list[Instance]: ...

    def receiver(self, method: Definition) -> Instance | Class | None: ...

    def scanned_order(self, definition: Definition) -> list[Definition]: ...

    def surely_lacks(self, owner: Class | Instance, name: str) -> bool: ...

    def subclasses(self, definition: Definition) -> list[Definition]: ...

    def methods_run_by_call(self, instance: Instance) -> list[Maybe]: ...


class ContainerRules(Protocol):
    """Tuples, lists and dicts; see `containers.py`."""

    def element(self, value: Value) -> list[Maybe]: ...

    def item(self, value: Value, key: list[Value]) -> list[Maybe]: ...

    def method(self, container: Container, name: str, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def values_for_key(self, container: Value, key: str) -> list[Value]: ...


class LogicRules(Protocol):
    """Conditions; see `logic.py`."""

    def as_constant(self, value: Value) -> Constant | None: ...

    def standing(self, guard: Guard, frame: Frame) -> Standing: ...

    def is_import_fallback(self, guard: Guard, frame: Frame) -> bool: ...

    def truth(self, test: Expression, frame: Frame) -> Truth: ...


class CallRules(Protocol):
    """Return values; see `call_results.py`."""

    def frame_of(self, function: Function, call: model.Call | None = None, caller: Frame | None = None) -> Frame: ...

    def returned(
        self, function: Function, call: model.Call | None = None, caller: Frame | None = None
    ) -> list[Maybe]: ...


class StandardLibraryRules(Protocol):
    """Functions that were not scanned; see `standard_library.py`."""

    def first_argument(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def wrapped_functions(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def has_attribute(self, owner: Value, name: str) -> Truth: ...

    def is_installed(self, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def result(self, name: str, call: model.Call, frame: Frame) -> list[Maybe]: ...


class ImportRules(Protocol):
    """Whether importing a module raises; see `importing.py`."""

    def failure_of(self, imported: Expression) -> Failure | None: ...


class FrameworkRules(Protocol):
    """The dispatch rules in a framework's profile; see `frameworks.py`."""

    def why_excluded(self, definition: Definition) -> str: ...

    def instances(self, cls: Class) -> list[Maybe]: ...

    def member(self, module: str, name: str) -> list[Maybe]: ...

    def platform_answer(self, test: str, call: model.Call, frame: Frame) -> list[Maybe]: ...

    def result(self, function: Definition, call: model.Call, frame: Frame) -> list[Maybe]: ...


class Evaluator(Protocol):
    """The resolver as its rule sets see it; see `resolver.Resolver`."""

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

    @property
    def importing(self) -> ImportRules: ...

    def frame(
        self, definition: Definition, receiver: Instance | Class | None = None, closure: Frame | None = None
    ) -> Frame: ...

    def synthetic(self, key: Hashable, make: Callable[[], Made]) -> Made: ...

    def evaluate(self, expression: Expression, frame: Frame) -> list[Maybe]: ...

    def attribute(self, value: Value, name: str) -> list[Maybe]: ...

    def attributes(self, owners: Iterable[Maybe], name: str) -> list[Maybe]: ...

    def named(self, dotted: str) -> list[Maybe]: ...

    def can_import(self, package: str) -> bool | None: ...

    def look_up_op(self, name: str) -> Lookup[object] | None: ...
