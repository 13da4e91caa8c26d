"""Models of libstdc++'s std::string in both of its ABIs, since names and op schemas are built in such strings."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ixprobe.formats.cxx.names import demangle, split
from ixprobe.formats.extensions.c_library import does_nothing
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.processor import calculate
from ixprobe.formats.machine.values import Word

# In the C++11 ABI a string holds its data pointer, its length, and then its capacity or the text of a short string.
_LENGTH, _CAPACITY = 8, 16
# In the old ABI it holds only the pointer. The length, the capacity and a reference count lie before the text.
_OLD_HEADER = 24
OLD_EMPTY_STRING = "_ZNSs4_Rep20_S_empty_rep_storageE"
_SPARE_ROOM = 256
_NEW_CLASS = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE"


@dataclass(frozen=True)
class _String:
    """A std::string at an address in emulated memory. `is_old` selects the ABI from before C++11."""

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

    def set_field(self, offset: int, value: Word) -> None:
        self.memory.store(calculate("add", self.address, offset, 8), value)

    def write(self, text: bytes | None) -> Word:
        """Replace the string's content, or make it unknown for None. Return the string's address."""
        if text is None:
            self.memory.fill(self.address, None, 8 if self.is_old else 32)
            return self.address
        capacity = len(text) + _SPARE_ROOM
        data = _allocate_buffer(self.memory, capacity) + _OLD_HEADER
        self.memory.put_bytes(data, (*text, 0))
        self.set_field(0, data)
        if self.is_old:
            self.memory.store(data - _OLD_HEADER, len(text))
        else:
            self.set_field(_LENGTH, len(text))
            self.set_field(_CAPACITY, capacity)
        return self.address


def _allocate_buffer(memory: Memory, capacity: Word) -> int:
    """Allocate a text buffer behind a header of the old ABI, and return the header's address."""
    header = memory.allocate(calculate("add", capacity, _OLD_HEADER + 1, 8))
    memory.store(header + 8, capacity)
    memory.store(header + 16, 0)
    return header


def text_of(call: Call, address: Word) -> str | None:
    """Return the text of a std::string that is passed to a function. The function's name tells the ABI."""
    text = _String(call.memory, address, is_old="cxx11" not in call.name).read()
    if text is None:
        return None
    return text.decode(errors="replace")


@dataclass(frozen=True)
class _Method:
    """One call of a std::string member function."""

    this: _String
    parameters: Sequence[str]  # the demangled parameter types
    arguments: Sequence[Word]  # the values, without `this`

    def argument_text(self, skipped: int = 0) -> bytes | None:
        """Return the text given by the arguments after the first `skipped`; None if it is unknown.

        The text may be a string, a C string, a pointer with a length, or one character.
        """
        memory = self.this.memory
        arguments = self.arguments[skipped:]
        types = [parameter for parameter in self.parameters[skipped:] if not parameter.startswith("std::allocator")]
        kinds = list(map(_parameter_kind, types))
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
        """Replace `dropped` characters from `start` on with new text, and return the string's address."""
        old = self.this.read()
        if old is None or new is None or not isinstance(start, int) or not isinstance(dropped, int):
            return self.this.write(None)
        return self.this.write(old[:start] + new + old[start + dropped :])


def _parameter_kind(parameter: str) -> str:
    if "string" in parameter and parameter.endswith("&"):
        return "string"
    if parameter in ("char const*", "char*"):
        return "pointer"
    return parameter


def _mutate(method: _Method) -> Word:
    """Model _M_mutate, which replaces part of a string. Without a source it makes room for its caller to fill."""
    start, dropped, source, size = method.arguments[:4]
    if method.this.is_old:
        # The old ABI has no source parameter, so the third argument is the size.
        size = source
        source = 0
    new = method.this.memory.known_bytes(source, size)
    if source == 0 and isinstance(size, int) and size < _SPARE_ROOM:
        new = bytes(size)
    return method.splice(start, dropped, new)


def _get_or_set_data(method: _Method) -> Word:
    if method.parameters:
        method.this.set_field(0, method.arguments[0])
    return method.this.data


def _set_length(method: _Method) -> Word:
    method.this.set_field(_LENGTH, method.arguments[0])
    method.this.memory.store(calculate("add", method.this.data, method.arguments[0], 8), 0, 1)
    return None


def _copy_chars(method: _Method) -> Word:
    """Model _S_copy_chars. It is static, so its first argument, the destination, is in the place of `this`."""
    first, last = method.arguments[:2]
    method.this.memory.copy(method.this.address, first, calculate("sub", last, first, 8))
    return None


def _assign(method: _Method) -> Word:
    return method.this.write(method.argument_text())


def _append(method: _Method) -> Word:
    return method.splice(method.this.length, 0, method.argument_text())


def _replace(method: _Method) -> Word:
    start, dropped = method.arguments[:2]
    return method.splice(start, dropped, method.argument_text(2))


def _create(method: _Method) -> Word:
    """Model _M_create, which takes a capacity by reference and allocates one byte more for the NUL."""
    capacity = method.this.memory.load(method.arguments[0])
    return method.this.memory.allocate(calculate("add", capacity, 1, 8))


_MEMBERS: dict[str, Callable[[_Method], Word]] = {
    **dict.fromkeys(("basic_string", "assign", "_M_assign", "operator="), _assign),
    **dict.fromkeys(("append", "_M_append", "operator+=", "push_back"), _append),
    **dict.fromkeys(("replace", "_M_replace"), _replace),
    **dict.fromkeys(("c_str", "data", "_M_data", "_Alloc_hider"), _get_or_set_data),
    **dict.fromkeys(("size", "length"), lambda method: method.this.length),
    "insert": lambda method: method.splice(method.arguments[0], 0, method.argument_text(1)),
    "reserve": lambda method: method.this.write(method.this.read()),
    "_M_mutate": _mutate,
    "_M_create": _create,
    # This one is static, so the capacity is in the place of `this`.
    "_S_create": lambda method: _allocate_buffer(method.this.memory, method.this.address),
    "_M_local_data": lambda method: calculate("add", method.this.address, _CAPACITY, 8),
    "_M_capacity": lambda method: method.this.set_field(_CAPACITY, method.arguments[0]),
    "_M_set_length": _set_length,
    "_S_copy_chars": _copy_chars,
}
_RELEASING = ("_M_dispose", "_M_destroy", "~basic_string")


def _concatenation_model(parameters: Sequence[str], is_old: bool) -> Model:
    """Return the model of the operator+ that has these parameter types."""

    def concatenate(call: Call) -> Word:
        result = _String(call.memory, call.result_slot, is_old)
        left, right = (
            _Method(result, [kind], [value]).argument_text()
            for kind, value in zip(parameters, call.after_slot, strict=False)
        )
        if left is None or right is None:
            return result.write(None)
        return result.write(left + right)

    return concatenate


@functools.cache
def model_named(name: str) -> Model | None:
    """Return the model of the std::string member or operator+ with this mangled name, if there is one."""
    is_old = "cxx11" not in name
    is_member = name.replace("_ZNK", "_ZN").startswith(("_ZNSs", f"_Z{_NEW_CLASS}"))
    if not is_member and not name.startswith("_ZStplIcSt11char_traits"):
        return None
    parts = split(demangle(name))
    parameters = parts.parameters or ()
    if not is_member:
        return _concatenation_model(parameters, is_old)
    if parts.name in _RELEASING:
        return does_nothing
    member = _MEMBERS.get(parts.name)
    if member is None or parts.template:
        return None

    def call_member(call: Call) -> Word:
        this = _String(call.memory, call.arguments[0], is_old)
        return member(_Method(this, parameters, call.arguments[1:]))

    return call_member
