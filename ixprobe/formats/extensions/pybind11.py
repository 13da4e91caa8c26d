"""Read the functions and classes that a module binds with pybind11 2 or 3.

Two large pybind11 functions turn its records into Python objects: cpp_function::initialize_generic and
make_new_python_type. The models here read the records instead of emulating them. Both functions are local and have no
name in a stripped file, so each is recognised by what it calls and by its arguments.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.cxx.spelling import short
from ixprobe.formats.extensions.python_api import PythonApi
from ixprobe.formats.extensions.python_objects import Overload, PythonObject
from ixprobe.formats.machine import values
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Token, Word

# The __module__ of pybind11's internal types, which it creates wherever it is first used.
OWN_TYPES_MARK = b"pybind11_builtins"
# Word indices and sizes in a function_record, and in each argument_record of its vector (attr.h).
_NAME, _FIRST_ARGUMENT, _END_OF_ARGUMENTS, _THUNK, _CAPTURE = 0, 3, 4, 6, 7
_CAPTURE_WORDS, _ARGUMENT_WORDS, _DEFAULT = 3, 4, 2
_RECORD_WORDS = range(12, 24)  # the accepted sizes of a function_record
_TYPE_RECORD_WORDS = 16
_ALIGNMENTS = frozenset(1 << power for power in range(13))
_MAX_ARGUMENTS = 256
_PARAMETER = re.compile(r"\{([^{}]*)\}")
# pybind11 3 spells a type one way for an argument and another for a result: `@in@out@`.
_TWO_SPELLINGS = re.compile(r"@([^@^$!][^@]*)@([^@]*)@")
_CONSTRUCTED_SELF = "pybind11::detail::value_and_holder"  # the type of `self` in a constructor


class _Argument(NamedTuple):
    name: str | None
    has_default: bool


def _function_record(call: Call) -> list[Word] | None:
    """Return the words of the function_record in a call's second argument; None if there is none.

    It is passed in a unique_ptr, or as a raw pointer before version 2.6.2. The optimiser may also unwrap it.
    """
    for pointer in (call.memory.load(call.arguments[1]), call.arguments[1]):
        words = call.memory.block(pointer)
        if len(words) in _RECORD_WORDS:
            return words
    return None


def _declared_arguments(memory: Memory, record: list[Word]) -> list[_Argument] | None:
    """Return the arguments that `py::arg` declared in a function_record; None if they cannot be read."""
    first, end = record[_FIRST_ARGUMENT], record[_END_OF_ARGUMENTS]
    size = 8 * _ARGUMENT_WORDS
    if not isinstance(first, int) or not isinstance(end, int) or not 0 <= end - first < size * _MAX_ARGUMENTS:
        return None
    rows = (memory.words(address, _ARGUMENT_WORDS) for address in range(first, end, size))
    return [_Argument(name=memory.text(row[_NAME]), has_default=row[_DEFAULT] != 0) for row in rows]


def _format_parameters(types: list[str], arguments: list[_Argument], *, is_method: bool) -> Iterator[str]:
    """Yield each parameter as pybind11 writes it into the docstring, such as `x: int = ...`."""
    index = 0
    for type_name in types:
        if type_name.startswith("*"):  # *args or **kwargs
            yield type_name
            continue
        argument = arguments[index] if index < len(arguments) else _Argument(name=None, has_default=False)
        text = argument.name or _default_name(index, is_method=is_method)
        if type_name != _CONSTRUCTED_SELF:
            text += f": {type_name}"
        if argument.has_default:
            text += " = ..."
        yield text
        index += 1


def _default_name(index: int, *, is_method: bool) -> str:
    """Return the name that pybind11 gives to a parameter without a `py::arg`."""
    if not is_method:
        return f"arg{index}"
    if index == 0:
        return "self"
    return f"arg{index - 1}"


class Pybind11:
    """The models of pybind11's registration functions.

    `function_makers` and `class_makers` are the candidates: the callers of the C API that creates functions and types.
    """

    def __init__(
        self, image: Image, api: PythonApi, *, function_makers: Collection[int], class_makers: Collection[int]
    ) -> None:
        self._image = image
        self._api = api
        self._function_makers = function_makers
        self._class_makers = class_makers
        self.class_registrars: set[int] = set()  # the class makers that turned out to be pybind11's

    def model_of(self, call: Call) -> Model | None:
        """Return the model for a call that passes a function_record or a type_record to pybind11, if it is one."""
        if call.target in self._function_makers and _function_record(call):
            return self._initialize_generic
        if call.target not in self._class_makers:
            return None
        # Test the second argument first: the first may be an unconstructed object in the memory of an old record.
        if call.arguments[1] != call.arguments[0] and self._is_type_record(call.memory, call.arguments[1]):
            return self._initialize_type
        if self._is_type_record(call.memory, call.arguments[0]):
            return self._make_new_python_type
        return None

    def _type_name(self, memory: Memory, type_info: Word) -> str | None:
        """Return the C++ name of the type that a std::type_info describes; None if it is not a type_info."""
        if isinstance(type_info, int) and type_info in self._image.imports:
            mangled = self._image.imports[type_info].removeprefix("_ZTI")
        else:
            # The name follows the vtable pointer. GCC starts the name of a local type with `*`.
            mangled = (memory.text(memory.field(type_info, 8)) or "").removeprefix("*")
        unexpected_prefix, _, name = demangle(f"_ZTI{mangled}").partition("typeinfo for ")
        if unexpected_prefix:
            return None
        # The commas of template arguments would read as further parameters.
        return re.sub("<.*,.*>", "<...>", short(name).replace("(anonymous namespace)::", ""))

    def _signature_text(self, call: Call) -> str | None:
        """Return the signature template, such as `({%}, {int}) -> None`, with each `%` replaced by its C++ type.

        The template is the call's third argument, and the array of type_info pointers is the fourth.
        """
        text = call.text(2)
        if text is None or not text.startswith("(") or ") -> " not in text:
            return None
        types = iter(call.memory.words(call.arguments[3], text.count("%")))
        return re.sub("%", lambda _: self._type_name(call.memory, next(types)) or "object", text)

    def _signature(self, call: Call, record: list[Word]) -> str:
        """Return a function's signature in Python's syntax; an empty string if it cannot be read."""
        text = self._signature_text(call)
        arguments = _declared_arguments(call.memory, record)
        if text is None or arguments is None:
            return ""
        arrow = "}) -> " if "}) -> " in text else ") -> "
        before, _, result = text.rpartition(arrow)
        before = re.sub(r"@[$^!]", "", _TWO_SPELLINGS.sub(r"\1", before))
        result = re.sub(r"@[$^!]", "", _TWO_SPELLINGS.sub(r"\2", result))
        parameters = _format_parameters(_PARAMETER.findall(before + "}"), arguments, is_method=_is_method(record))
        return f"({', '.join(parameters)}) -> {result}"

    def _initialize_generic(self, call: Call) -> Word:
        """Model cpp_function::initialize_generic: create the Python function and store it in `this`."""
        memory = call.memory
        record = _function_record(call)
        assert record
        capture = record[_CAPTURE : _CAPTURE + _CAPTURE_WORDS]
        code = [record[_THUNK], *capture, *memory.block(capture[0])]  # a large capture lies on the heap
        entries = tuple(word for word in code if isinstance(word, int) and self._image.is_callable(word))
        # When a plain function is bound, the capture starts with the pointer to it.
        function = next((entry for entry in entries if entry == capture[0]), None)
        overload = Overload(self._signature(call, record), function, entries)
        new_function = PythonObject("function", memory.text(record[_NAME]), overloads=[overload])
        if memory.block(memory.load(call.arguments[1])) == record:
            memory.store(call.arguments[1], 0)  # release the unique_ptr
        memory.store(call.arguments[0], new_function)
        return None

    def _is_type_record(self, memory: Memory, address: Word) -> bool:
        """Tell whether an address holds a type_record: a scope, a name, a type_info, a size and an alignment."""
        scope, name, type_info, size, alignment = memory.words(address, 5)
        if not isinstance(size, int) or not isinstance(alignment, int) or alignment not in _ALIGNMENTS:
            return False
        is_named = (memory.text(name) or "").isidentifier()
        is_plausible = isinstance(scope, Token) or (scope == 0 and is_named)
        return is_plausible and size % alignment == 0 and self._type_name(memory, type_info) is not None

    def _new_class(self, call: Call, record: Word) -> PythonObject:
        """Create the class that a type_record describes, and add it to its scope."""
        words = call.memory.words(record, _TYPE_RECORD_WORDS)
        scope, name = words[:2]
        # The first Python list in the record holds the base classes.
        lists = [word for word in words if isinstance(word, PythonObject) and word.kind == "list"]
        new_class = PythonObject("class", call.memory.text(name), inherits=not lists or lists[0].has_items)
        if scope != 0:
            self._api.set(scope, new_class.name, new_class)
        self.class_registrars.add(call.target or 0)
        return new_class

    def _make_new_python_type(self, call: Call) -> Word:
        return self._new_class(call, call.arguments[0])

    def _initialize_type(self, call: Call) -> Word:
        """Model generic_type::initialize, for builds that inline make_new_python_type into it."""
        call.memory.store(call.arguments[0], self._new_class(call, call.arguments[1]))
        return None


def _is_method(record: list[Word]) -> bool:
    """Tell whether a function_record has its is_method flag set."""
    # After the capture come its destructor, a byte of policy, and a byte of flags in which is_method is the fifth bit.
    flags = values.split(record[_CAPTURE + _CAPTURE_WORDS + 1])[1]
    return flags is not None and bool(flags & 0x10)
