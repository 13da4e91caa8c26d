"""Stand-ins for the Python objects that a module's init function creates, and readers of the C structs behind them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Token, Word

# Offsets and numbers from Python's methodobject.h, object.h and typeslots.h. All are part of its stable ABI except
# the offsets in a static type, which are the same in every Python 3.
_METHOD_SIZE, _METHOD_CODE, _METHOD_FLAGS = 32, 8, 16
_SIGNATURES_BY_FLAGS = {0x4: "()", 0x8: "(object, /)"}  # METH_NOARGS, METH_O
_TYPE_NAME, _TYPE_METHODS = 24, 232
_SPEC_SLOTS, _SLOT_OF_METHODS = 24, 64
_MAX_ENTRIES = 100_000


@dataclass(frozen=True)
class Overload:
    """One implementation of a Python function. pybind11 allows several under one name."""

    signature: str  # empty if unknown
    function: int | None  # the C or C++ function that was bound
    entries: tuple[int, ...]  # the addresses of all functions in which a call may start


@dataclass(eq=False)
class PythonObject(Token):
    """A Python object, with only the state that decides which names a module has."""

    kind: Literal["module", "class", "function", "str", "list", "dict", "other"] = "other"
    name: str | None = None  # for a str, its text
    members: dict[str, "PythonObject"] = field(default_factory=dict)
    overloads: list[Overload] = field(default_factory=list)
    owner: "PythonObject | None" = None  # for a __dict__, the object that it belongs to
    has_items: bool = False  # for a list
    inherits: bool = True  # for a class, whether it may have base classes
    doubts: int = 0  # the number of times that it may have gained a name that could not be read

    @property
    def attribute_holder(self) -> "PythonObject":
        """The object whose members change with this one's: the owner of a __dict__, or else this object."""
        if self.owner is None:
            return self
        return self.owner


def function_at(memory: Memory, definition: Word, *, is_method: bool = False) -> PythonObject:
    """Return the function that the PyMethodDef at an address defines."""
    code = memory.field(definition, _METHOD_CODE)
    flags = memory.field(definition, _METHOD_FLAGS, 4)
    signature = ""
    if isinstance(flags, int) and not is_method:
        signature = _SIGNATURES_BY_FLAGS.get(flags, "")
    overload = Overload(signature, function=None, entries=())
    if isinstance(code, int):
        overload = Overload(signature, function=code, entries=(code,))
    return PythonObject("function", memory.text(memory.load(definition)), overloads=[overload])


def add_methods(memory: Memory, owner: PythonObject, table: Word) -> None:
    """Add the functions in a PyMethodDef array to a module or class. Count a doubt if it cannot be read whole."""
    if table == 0:
        return
    if not isinstance(table, int):
        owner.doubts += 1
        return
    for definition in range(table, table + _MAX_ENTRIES * _METHOD_SIZE, _METHOD_SIZE):
        if memory.load(definition) == 0:  # a null name ends the array
            return
        function = function_at(memory, definition, is_method=owner.kind == "class")
        if function.name is None:
            break
        owner.members[function.name] = function
    owner.doubts += 1


def slots(memory: Memory, table: Word) -> Iterator[tuple[Word, Word]]:
    """Yield the number and value of each PyType_Slot or PyModuleDef_Slot in an array. Stop after an unknown number."""
    if table == 0:
        return
    for index in range(_MAX_ENTRIES):
        number = memory.field(table, 16 * index, 4)
        if number == 0:
            return
        yield number, memory.field(table, 16 * index + 8)
        if not isinstance(number, int):
            return


def _new_class(memory: Memory, name: Word) -> PythonObject:
    """Return a class named by the last part of a C string such as "module.Class"."""
    dotted = memory.text(name) or ""
    return PythonObject("class", dotted.rpartition(".")[2] or None)


def static_type_at(memory: Memory, address: int) -> PythonObject:
    """Return the class that the static PyTypeObject at an address defines."""
    new_class = _new_class(memory, memory.field(address, _TYPE_NAME))
    add_methods(memory, new_class, memory.field(address, _TYPE_METHODS))
    return new_class


def type_from_spec(memory: Memory, spec: Word) -> PythonObject:
    """Return the class that a PyType_Spec defines."""
    new_class = _new_class(memory, memory.load(spec))
    for number, value in slots(memory, memory.field(spec, _SPEC_SLOTS)):
        if number == _SLOT_OF_METHODS:
            add_methods(memory, new_class, value)
    return new_class
