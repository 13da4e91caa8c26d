"""Ops that a library registers with torch: through torch::Library, or through the C functions of the stable ABI."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.extensions import std_string
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.values import Token, Word

# Every call of these must have been followed before an op is called absent. The last two are not read at all.
DEFINES = re.compile(
    r"_ZNR?5torch7Library4_def\w+|aoti_torch_library_def\w*|torch_library_def\w*"
    r"|_ZN3c1017RegisterOperators\w*[rR]egisterOp\w+|_ZN3c1010Dispatcher11registerDef\w+"
)
IMPLEMENTS = re.compile(r"_ZNR?5torch7Library5_impl\w+|(aoti_)?torch_library_impl")
_SCHEMA = re.compile(r"\s*(?:(\w+)\s*::\s*)?(\w+)(?:\.(\w+))?\s*(\(.*)?", re.DOTALL | re.ASCII)
# A CppFunction starts with a dispatch key, a functor on the heap, and up to three pointers to code.
_CPP_FUNCTION_WORDS = 5
_SCHEMA_SIZE, _OLD_SCHEMA_SIZE = 120, 72  # of a FunctionSchema, with each string ABI


@dataclass(frozen=True)
class Registration:
    name: str  # namespace::name
    overload: str
    schema: str | None  # empty where torch infers it; None where this is only an implementation
    function: int | None = None
    entries: tuple[int, ...] = ()


@dataclass(eq=False)
class _Library(Token):
    namespace: str | None


@dataclass
class TorchOps:
    image: Image
    registrations: list[Registration] = field(default_factory=list)
    namespaces: set[str] = field(default_factory=set)  # those that it defines ops in
    unread: list[str | None] = field(default_factory=list)  # the namespace of each definition that was not understood
    _last_parsed: str | None = None

    def model_named(self, name: str) -> Model | None:
        if re.match(r"_ZN5torch7LibraryC[12]ENS0_4Kind", name):
            return self._construct
        if re.match(r"_ZN5torch3jit(11parseSchema|17parseSchemaOrName)E", name):
            return self._parse
        if name.startswith("aoti_torch_library_init_"):
            return self._open
        if DEFINES.fullmatch(name):
            return self._define
        if IMPLEMENTS.fullmatch(name):
            return self._implement
        return None

    def _construct(self, call: Call) -> Word:
        # In the object itself, so that it goes along when the object is moved.
        call.memory.store(call.arguments[0], _Library(std_string.text_of(call, call.arguments[2])))
        return None

    def _open(self, call: Call) -> Word:
        place_of_handle = 4 if call.name.endswith("_impl") else 3
        call.memory.store(call.arguments[place_of_handle], _Library(call.text(0)))
        return 0

    def _parse(self, call: Call) -> Word:
        """The schema object is moved about before it is defined, but nothing else is parsed in between."""
        self._last_parsed = std_string.text_of(call, call.after_slot[0])
        call.memory.fill(call.result_slot, None, _SCHEMA_SIZE if "cxx11" in call.name else _OLD_SCHEMA_SIZE)
        return call.result_slot

    @staticmethod
    def _namespace(call: Call) -> str | None:
        for library in (call.arguments[0], call.memory.load(call.arguments[0])):
            if isinstance(library, _Library):
                return library.namespace
        return None

    def _code_of(self, call: Call) -> tuple[int | None, tuple[int, ...]]:
        """The function that was given, if it is kept as a pointer, and all the code that a call starts in."""
        words, held = [call.arguments[2]], []
        if call.name.startswith("_Z"):
            words = call.memory.words(call.arguments[2], _CPP_FUNCTION_WORDS)
            held = [inner for word in words for inner in call.memory.block(word)]
        entries = tuple(each for each in (*held, *words) if isinstance(each, int) and self.image.is_callable(each))
        return next((each for each in entries if each in held), None), entries

    def _define(self, call: Call) -> Word:
        text, self._last_parsed = self._last_parsed, None
        if not call.name.startswith("_Z"):
            text = call.text(1)
        found = _SCHEMA.fullmatch(text or "")
        namespace = (found and found[1]) or self._namespace(call)
        if namespace:
            self.namespaces.add(namespace)
        if found is None or not namespace:
            self.unread.append(namespace)
            return _success(call)
        function, entries = None, tuple[int, ...]()
        if "CppFunction" in call.name:
            function, entries = self._code_of(call)
        name = f"{namespace}::{found[2]}"
        self.registrations.append(Registration(name, found[3] or "", _tidied(found[4] or ""), function, entries))
        return _success(call)

    def _implement(self, call: Call) -> Word:
        found = _SCHEMA.fullmatch(call.text(1) or "")
        namespace = (found and found[1]) or self._namespace(call)
        if found and namespace:
            self.registrations.append(
                Registration(f"{namespace}::{found[2]}", found[3] or "", None, *self._code_of(call))
            )
        return _success(call)


def _success(call: Call) -> Word:
    if call.name.startswith("_Z"):
        return call.arguments[0]
    return 0


def _tidied(schema: str) -> str:
    schema = re.sub(r"(?<=\() | (?=[),])", "", " ".join(schema.split()))
    return re.sub(r"\) ?-> ?", ") -> ", re.sub(r", ?", ", ", schema))
