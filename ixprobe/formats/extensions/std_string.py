"""libstdc++'s std::string, in both of its ABIs, since names and schemas are built in one."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ixprobe.formats.cxx.names import demangle, split
from ixprobe.formats.extensions.c_library import does_nothing
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.processor import calculated
from ixprobe.formats.machine.values import Word

# The new ABI has the pointer, the length, and then the capacity or a short text itself.
_LENGTH, _CAPACITY = 8, 16
# The old one has only the pointer. The length, the capacity and a count of users lie before the text.
_OLD_HEADER = 24
OLD_EMPTY_STRING = "_ZNSs4_Rep20_S_empty_rep_storageE"
_SPARE_ROOM = 256
_NEW_CLASS = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"


@dataclass(frozen=True)
class _String:
    memory: Memory
    address: Word
    is_old: bool

    @property
    def data(self) -> Word:
        return self.memory.load(self.address)

    @property
    def length(self) -> Word:
        if self.is_old:
            return self.memory.field(self.data, -_OLD_HEADER)
        return self.memory.field(self.address, _LENGTH)

    def read(self) -> bytes | None:
        return self.memory.known_bytes(self.data, self.length)

    def put_field(self, offset: int, value: Word) -> None:
        self.memory.store(calculated("add", self.address, offset, 8), value)

    def write(self, text: bytes | None) -> Word:
        if text is None:
            self.memory.fill(self.address, None, 8 if self.is_old else 32)
            return self.address
        capacity = len(text) + _SPARE_ROOM
        data = _new_text(self.memory, capacity) + _OLD_HEADER
        self.memory.put_bytes(data, (*text, 0))
        self.put_field(0, data)
        if self.is_old:
            self.memory.store(data - _OLD_HEADER, len(text))
        else:
            self.put_field(_LENGTH, len(text))
            self.put_field(_CAPACITY, capacity)
        return self.address


def _new_text(memory: Memory, capacity: Word) -> int:
    header = memory.allocate(calculated("add", capacity, _OLD_HEADER + 1, 8))
    memory.store(header + 8, capacity)
    memory.store(header + 16, 0)
    return header


def text_of(call: Call, address: Word) -> str | None:
    """Of a string that is passed to a function. The function's name tells the ABI."""
    text = _String(call.memory, address, is_old="cxx11" not in call.name).read()
    if text is None:
        return None
    return text.decode(errors="replace")


@dataclass(frozen=True)
class _Method:
    """One call of a member."""

    this: _String
    parameters: Sequence[str]
    arguments: Sequence[Word]

    def given_text(self, skipped: int = 0) -> bytes | None:
        """What the parameters from one on stand for, in the forms that all members share."""
        memory, arguments = self.this.memory, self.arguments[skipped:]
        kinds = [_kind(each) for each in self.parameters[skipped:] if not each.startswith("std::allocator")]
        if not kinds:
            return b""
        if kinds == ["string"]:
            return _String(memory, arguments[0], self.this.is_old).read()
        if kinds == ["pointer"]:
            return memory.c_string(arguments[0])
        if kinds == ["pointer", "unsigned long"]:
            return memory.known_bytes(arguments[0], arguments[1])
        if kinds == ["char"] and isinstance(arguments[0], int):
            return bytes([arguments[0] & 0xFF])
        return None

    def splice(self, start: Word, dropped: Word, new: bytes | None) -> Word:
        old = self.this.read()
        if old is None or new is None or not isinstance(start, int) or not isinstance(dropped, int):
            return self.this.write(None)
        return self.this.write(old[:start] + new + old[start + dropped :])


def _kind(parameter: str) -> str:
    if "string" in parameter and parameter.endswith("&"):
        return "string"
    if parameter in ("char const*", "char*"):
        return "pointer"
    return parameter


def _mutate(method: _Method) -> Word:
    """It makes room. Where it is given no text, its caller fills that in."""
    start, dropped, source, size = method.arguments[:4]
    if method.this.is_old:
        source, size = 0, source
    new = method.this.memory.known_bytes(source, size)
    if source == 0 and isinstance(size, int) and size < _SPARE_ROOM:
        new = bytes(size)
    return method.splice(start, dropped, new)


def _data(method: _Method) -> Word:
    if method.parameters:
        method.this.put_field(0, method.arguments[0])
    return method.this.data


def _set_length(method: _Method) -> Word:
    method.this.put_field(_LENGTH, method.arguments[0])
    method.this.memory.store(calculated("add", method.this.data, method.arguments[0], 8), 0, 1)
    return None


def _copy_chars(method: _Method) -> Word:
    """It is static, so its first argument stands where `this` would."""
    first, last = method.arguments[:2]
    method.this.memory.copy(method.this.address, first, calculated("sub", last, first, 8))
    return None


_MEMBERS: dict[str, Callable[[_Method], Word]] = {
    **dict.fromkeys(("basic_string", "assign", "_M_assign", "operator="), lambda it: it.this.write(it.given_text())),
    **dict.fromkeys(
        ("append", "_M_append", "operator+=", "push_back"), lambda it: it.splice(it.this.length, 0, it.given_text())
    ),
    **dict.fromkeys(
        ("replace", "_M_replace"), lambda it: it.splice(it.arguments[0], it.arguments[1], it.given_text(2))
    ),
    **dict.fromkeys(("c_str", "data", "_M_data", "_Alloc_hider"), _data),
    **dict.fromkeys(("size", "length"), lambda it: it.this.length),
    "insert": lambda it: it.splice(it.arguments[0], 0, it.given_text(1)),
    "reserve": lambda it: it.this.write(it.this.read()),
    "_M_mutate": _mutate,
    "_M_create": lambda it: it.this.memory.allocate(calculated("add", it.this.memory.load(it.arguments[0]), 1, 8)),
    "_S_create": lambda it: _new_text(it.this.memory, it.this.address),
    "_M_local_data": lambda it: calculated("add", it.this.address, _CAPACITY, 8),
    "_M_capacity": lambda it: it.this.put_field(_CAPACITY, it.arguments[0]),
    "_M_set_length": _set_length,
    "_S_copy_chars": _copy_chars,
}
_RELEASING = ("_M_dispose", "_M_destroy", "~basic_string")


def _concatenation(parameters: Sequence[str], is_old: bool) -> Model:
    def concatenate(call: Call) -> Word:
        result = _String(call.memory, call.result_slot, is_old)
        left, right = (
            _Method(result, [kind], [value]).given_text()
            for kind, value in zip(parameters, call.after_slot, strict=False)
        )
        if left is None or right is None:
            return result.write(None)
        return result.write(left + right)

    return concatenate


@functools.cache
def model_named(name: str) -> Model | None:
    is_old = "cxx11" not in name
    is_member = name.replace("_ZNK", "_ZN").startswith(("_ZNSs", f"_Z{_NEW_CLASS}"))
    if not is_member and not name.startswith("_ZStplIcSt11char_traits"):
        return None
    parts = split(demangle(name))
    parameters = parts.parameters or ()
    if not is_member:
        return _concatenation(parameters, is_old)
    if parts.name in _RELEASING:
        return does_nothing
    member = _MEMBERS.get(parts.name)
    if member is None or parts.template:
        return None
    return lambda call: member(_Method(_String(call.memory, call.arguments[0], is_old), parameters, call.arguments[1:]))
