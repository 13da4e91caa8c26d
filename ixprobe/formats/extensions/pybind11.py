"""pybind11 2 and 3. Two large functions turn its records into Python objects, so the records are read in their place.

Both are local and have no name in a stripped file. Each is known by what it calls, and by what it is given.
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

# The __module__ of the types that pybind11 makes for itself, wherever it is first used.
OWN_TYPES_MARK = b"pybind11_builtins"
# Words of a function_record, and of each argument_record in its vector (attr.h).
_NAME, _FIRST_ARGUMENT, _END_OF_ARGUMENTS, _THUNK, _CAPTURE = 0, 3, 4, 6, 7
_CAPTURE_WORDS, _ARGUMENT_WORDS, _DEFAULT = 3, 4, 2
_RECORD_WORDS = range(12, 24)
_TYPE_RECORD_WORDS = 16
_ALIGNMENTS = frozenset(1 << power for power in range(13))
_MOST_ARGUMENTS = 256
_PARAMETER = re.compile(r"\{([^{}]*)\}")
# pybind11 3 spells a type one way for an argument and another for a result: `@in@out@`.
_TWO_SPELLINGS = re.compile(r"@([^@^$!][^@]*)@([^@]*)@")
_CONSTRUCTED_SELF = "pybind11::detail::value_and_holder"


class _Argument(NamedTuple):
    name: str | None
    has_default: bool


def _record_in(call: Call) -> list[Word] | None:
    """It is passed in a unique_ptr, or bare before version 2.6.2. The optimiser may have changed which."""
    for pointer in (call.memory.load(call.arguments[1]), call.arguments[1]):
        words = call.memory.block(pointer)
        if len(words) in _RECORD_WORDS:
            return words
    return None


def _arguments(memory: Memory, record: list[Word]) -> list[_Argument] | None:
    first, end = record[_FIRST_ARGUMENT], record[_END_OF_ARGUMENTS]
    size = 8 * _ARGUMENT_WORDS
    if not isinstance(first, int) or not isinstance(end, int) or not 0 <= end - first < size * _MOST_ARGUMENTS:
        return None
    rows = (memory.words(address, _ARGUMENT_WORDS) for address in range(first, end, size))
    return [_Argument(name=memory.text(row[_NAME]), has_default=row[_DEFAULT] != 0) for row in rows]


def _parameters(types: list[str], given: list[_Argument], *, is_method: bool) -> Iterator[str]:
    """As pybind11 writes them into the docstring."""
    place = 0
    for kind in types:
        if kind.startswith("*"):
            yield kind
            continue
        argument = given[place] if place < len(given) else _Argument(name=None, has_default=False)
        unnamed = "self" if is_method and place == 0 else f"arg{place - is_method}"
        text = argument.name or unnamed
        if kind != _CONSTRUCTED_SELF:
            text += f": {kind}"
        if argument.has_default:
            text += " = ..."
        yield text
        place += 1


class Pybind11:
    def __init__(
        self, image: Image, api: PythonApi, *, function_makers: Collection[int], class_makers: Collection[int]
    ) -> None:
        self._image, self._api = image, api
        self._function_makers, self._class_makers = function_makers, class_makers
        self.class_registrars: set[int] = set()

    def model_of(self, call: Call) -> Model | None:
        if call.target in self._function_makers and _record_in(call):
            return self._initialize_generic
        if call.target not in self._class_makers:
            return None
        # The second argument is asked first, since an object that is not made yet may lie where a record did.
        if call.arguments[1] != call.arguments[0] and self._is_type_record(call.memory, call.arguments[1]):
            return self._initialize_type
        if self._is_type_record(call.memory, call.arguments[0]):
            return self._make_new_python_type
        return None

    def _type_name(self, memory: Memory, type_info: Word) -> str | None:
        if isinstance(type_info, int) and type_info in self._image.imports:
            mangled = self._image.imports[type_info].removeprefix("_ZTI")
        else:
            mangled = (memory.text(memory.field(type_info, 8)) or "").removeprefix("*")
        lead, _, name = demangle(f"_ZTI{mangled}").partition("typeinfo for ")
        if lead:
            return None
        # The commas of template arguments would read as further parameters.
        return re.sub("<.*,.*>", "<...>", short(name).replace("(anonymous namespace)::", ""))

    def _signature_text(self, call: Call) -> str | None:
        """`({%}, {int}) -> None`, with the C++ type of each `%` from the array that comes with it."""
        text = call.text(2)
        if text is None or not text.startswith("(") or ") -> " not in text:
            return None
        types = iter(call.memory.words(call.arguments[3], text.count("%")))
        return re.sub("%", lambda _: self._type_name(call.memory, next(types)) or "object", text)

    def _signature(self, call: Call, record: list[Word]) -> str:
        text, given = self._signature_text(call), _arguments(call.memory, record)
        if text is None or given is None:
            return ""
        before, _, result = text.rpartition("}) -> " if "}) -> " in text else ") -> ")
        before = re.sub(r"@[$^!]", "", _TWO_SPELLINGS.sub(r"\1", before))
        result = re.sub(r"@[$^!]", "", _TWO_SPELLINGS.sub(r"\2", result))
        parameters = _parameters(_PARAMETER.findall(before + "}"), given, is_method=_is_method(record))
        return f"({', '.join(parameters)}) -> {result}"

    def _initialize_generic(self, call: Call) -> Word:
        record, memory = _record_in(call), call.memory
        assert record
        capture = record[_CAPTURE : _CAPTURE + _CAPTURE_WORDS]
        code = [record[_THUNK], *capture, *memory.block(capture[0])]  # a large capture lies on the heap
        entries = tuple(each for each in code if isinstance(each, int) and self._image.is_callable(each))
        function = next((each for each in entries if each == capture[0]), None)
        overload = Overload(self._signature(call, record), function, entries)
        made = PythonObject("function", memory.text(record[_NAME]), overloads=[overload])
        if memory.block(memory.load(call.arguments[1])) == record:
            memory.store(call.arguments[1], 0)  # the unique_ptr has let go
        memory.store(call.arguments[0], made)
        return None

    def _is_type_record(self, memory: Memory, address: Word) -> bool:
        """It starts with the scope, the name, the C++ type, and that type's size and alignment."""
        scope, name, type_info, size, alignment = memory.words(address, 5)
        if not isinstance(size, int) or not isinstance(alignment, int) or alignment not in _ALIGNMENTS:
            return False
        is_named = (memory.text(name) or "").isidentifier()
        is_plausible = isinstance(scope, Token) or (scope == 0 and is_named)
        return is_plausible and size % alignment == 0 and self._type_name(memory, type_info) is not None

    def _new_class(self, call: Call, record: Word) -> PythonObject:
        words = call.memory.words(record, _TYPE_RECORD_WORDS)
        lists = [word for word in words if isinstance(word, PythonObject) and word.kind == "list"]
        made = PythonObject("class", call.memory.text(words[1]), inherits=not lists or lists[0].has_items)
        if words[0] != 0:
            self._api.set(words[0], made.name, made)
        self.class_registrars.add(call.target or 0)
        return made

    def _make_new_python_type(self, call: Call) -> Word:
        return self._new_class(call, call.arguments[0])

    def _initialize_type(self, call: Call) -> Word:
        """generic_type::initialize, where the other is inlined into it."""
        call.memory.store(call.arguments[0], self._new_class(call, call.arguments[1]))
        return None


def _is_method(record: list[Word]) -> bool:
    """After the capture come its destructor, a byte of policy, and then flags of which is_method is the fifth."""
    flags = values.split(record[_CAPTURE + _CAPTURE_WORDS + 1])[1]
    return bool((flags or 0) & 0x10)
