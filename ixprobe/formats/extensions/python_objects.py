"""The Python objects that a module's init function makes, as far as its names depend on them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Token, Word

# Offsets and numbers from Python's methodobject.h, object.h and typeslots.h. All are part of its stable ABI but
# those of a static type, which have not moved since Python 3.0.
_METHOD_SIZE, _METHOD_CODE, _METHOD_FLAGS = 32, 8, 16
_SIGNATURES_BY_FLAGS = {0x4: "()", 0x8: "(object, /)"}  # METH_NOARGS, METH_O
_TYPE_NAME, _TYPE_METHODS = 24, 232
_SPEC_SLOTS, _SLOT_OF_METHODS = 24, 64
_MOST_ENTRIES = 100_000


@dataclass(frozen=True)
class Overload:
    signature: str  # empty if unknown
    function: int | None  # the C or C++ function that was bound
    entries: tuple[int, ...]  # all the code that a call starts in


@dataclass(eq=False)
class PythonObject(Token):
    kind: Literal["module", "class", "function", "str", "list", "dict", "other"] = "other"
    name: str | None = None  # for a str, its text
    members: dict[str, "PythonObject"] = field(default_factory=dict)
    overloads: list[Overload] = field(default_factory=list)
    owner: "PythonObject | None" = None  # of a __dict__
    has_items: bool = False
    inherits: bool = True
    doubts: int = 0  # how often it may have got a name that was not read


def function_at(memory: Memory, definition: Word, *, is_method: bool = False) -> PythonObject:
    """From a PyMethodDef."""
    code, flags = memory.field(definition, _METHOD_CODE), memory.field(definition, _METHOD_FLAGS, 4)
    signature = ""
    if isinstance(flags, int) and not is_method:
        signature = _SIGNATURES_BY_FLAGS.get(flags, "")
    overload = Overload(signature, function=None, entries=())
    if isinstance(code, int):
        overload = Overload(signature, function=code, entries=(code,))
    return PythonObject("function", memory.text(memory.load(definition)), overloads=[overload])


def add_methods(memory: Memory, owner: PythonObject, table: Word) -> None:
    """From an array of PyMethodDef, which ends with a null name."""
    if table == 0:
        return
    if not isinstance(table, int):
        owner.doubts += 1
        return
    for definition in range(table, table + _MOST_ENTRIES * _METHOD_SIZE, _METHOD_SIZE):
        if memory.load(definition) == 0:
            return
        function = function_at(memory, definition, is_method=owner.kind == "class")
        if function.name is None:
            break
        owner.members[function.name] = function
    owner.doubts += 1


def slots(memory: Memory, table: Word) -> Iterator[tuple[Word, Word]]:
    """The numbers and values in an array of slots. One that cannot be read is the last."""
    for place in range(_MOST_ENTRIES if table != 0 else 0):
        number = memory.field(table, 16 * place, 4)
        if number == 0:
            return
        yield number, memory.field(table, 16 * place + 8)
        if not isinstance(number, int):
            return


def _named_class(memory: Memory, name: Word) -> PythonObject:
    return PythonObject("class", (memory.text(name) or "").rpartition(".")[2] or None)


def static_type_at(memory: Memory, address: int) -> PythonObject:
    made = _named_class(memory, memory.field(address, _TYPE_NAME))
    add_methods(memory, made, memory.field(address, _TYPE_METHODS))
    return made


def type_from_spec(memory: Memory, spec: Word) -> PythonObject:
    made = _named_class(memory, memory.load(spec))
    for number, value in slots(memory, memory.field(spec, _SPEC_SLOTS)):
        if number == _SLOT_OF_METHODS:
            add_methods(memory, made, value)
    return made
