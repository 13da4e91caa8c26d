"""Collect the ops that a library registers with torch, through torch::Library or the C functions of the stable ABI."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.extensions import std_string
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.values import Token, Word

# Every call of these must have been followed before an op is reported as absent. The last two are not read.
DEFINES = re.compile(
    r"_ZNR?5torch7Library4_def\w+|aoti_torch_library_def\w*|torch_library_def\w*"
    r"|_ZN3c1017RegisterOperators\w*[rR]egisterOp\w+|_ZN3c1010Dispatcher11registerDef\w+"
)
IMPLEMENTS = re.compile(r"_ZNR?5torch7Library5_impl\w+|(aoti_)?torch_library_impl")
# `namespace::name.overload(arguments) -> results`, where only the name is required.
_SCHEMA = re.compile(r"\s*(?:(\w+)\s*::\s*)?(\w+)(?:\.(\w+))?\s*(\(.*)?", re.DOTALL | re.ASCII)
# A CppFunction starts with a dispatch key, a functor on the heap, and up to three pointers to code.
_CPP_FUNCTION_WORDS = 5
_SCHEMA_SIZE, _OLD_SCHEMA_SIZE = 120, 72  # of a FunctionSchema, with each string ABI


@dataclass(frozen=True)
class Registration:
    """One definition (`def`) or implementation (`impl`) of an op."""

    name: str  # namespace::name
    overload: str
    schema: str | None  # empty where torch infers it; None where this is only an implementation
    function: int | None = None  # the C++ function that was bound
    entries: tuple[int, ...] = ()  # the addresses of all functions in which a call may start


@dataclass(eq=False)
class _Library(Token):
    """A stand-in for a torch::Library, or for its handle in the stable ABI."""

    namespace: str | None


@dataclass
class TorchOps:
    """The op registrations seen during a walk, and the models that record them."""

    image: Image
    registrations: list[Registration] = field(default_factory=list)
    namespaces: set[str] = field(default_factory=set)  # the namespaces that the library defines ops in
    unread: list[str | None] = field(default_factory=list)  # the namespace of each definition that was not understood
    _last_parsed: str | None = None

    def model_named(self, name: str) -> Model | None:
        """Return the model of the torch function with this mangled name, if there is one."""
        if re.match(r"_ZN5torch7LibraryC[12]ENS0_4Kind", name):
            return self._construct_library
        if re.match(r"_ZN5torch3jit(11parseSchema|17parseSchemaOrName)E", name):
            return self._parse_schema
        if name.startswith("aoti_torch_library_init_"):
            return self._init_stable_library
        if DEFINES.fullmatch(name):
            return self._define
        if IMPLEMENTS.fullmatch(name):
            return self._implement
        return None

    def _construct_library(self, call: Call) -> Word:
        # The stand-in is stored inside the object, so that it survives when the object is moved.
        call.memory.store(call.arguments[0], _Library(std_string.text_of(call, call.arguments[2])))
        return None

    def _init_stable_library(self, call: Call) -> Word:
        handle_index = 4 if call.name.endswith("_impl") else 3
        call.memory.store(call.arguments[handle_index], _Library(call.text(0)))
        return 0

    def _parse_schema(self, call: Call) -> Word:
        """Remember a schema's text for the next definition.

        The schema object is moved around before it is defined, but nothing else is parsed in between.
        """
        self._last_parsed = std_string.text_of(call, call.after_slot[0])
        call.memory.fill(call.result_slot, None, _SCHEMA_SIZE if "cxx11" in call.name else _OLD_SCHEMA_SIZE)
        return call.result_slot

    @staticmethod
    def _library_namespace(call: Call) -> str | None:
        """Return the namespace of the library that a call's first argument is, or points to."""
        for library in (call.arguments[0], call.memory.load(call.arguments[0])):
            if isinstance(library, _Library):
                return library.namespace
        return None

    def _bound_code(self, call: Call) -> tuple[int | None, tuple[int, ...]]:
        """Return the bound function, if a functor holds a pointer to it, and all functions where a call may start."""
        functor_words: list[Word] = []
        if call.name.startswith("_Z"):
            words = call.memory.words(call.arguments[2], _CPP_FUNCTION_WORDS)
            for word in words:
                functor_words += call.memory.block(word)
        else:  # the stable ABI passes a plain function pointer
            words = [call.arguments[2]]
        candidates = (*functor_words, *words)
        entries = tuple(word for word in candidates if isinstance(word, int) and self.image.is_callable(word))
        function = next((entry for entry in entries if entry in functor_words), None)
        return function, entries

    def _namespace_of_op(self, call: Call, schema: re.Match[str] | None) -> str | None:
        """Return the namespace that a schema names, or else that of the library."""
        if schema and schema[1]:
            return schema[1]
        return self._library_namespace(call)

    def _define(self, call: Call) -> Word:
        text = self._last_parsed
        self._last_parsed = None
        if not call.name.startswith("_Z"):  # the stable ABI passes the schema as a C string
            text = call.text(1)
        schema = _SCHEMA.fullmatch(text or "")
        namespace = self._namespace_of_op(call, schema)
        if namespace:
            self.namespaces.add(namespace)
        if schema is None or not namespace:
            self.unread.append(namespace)
            return _success(call)
        function = None
        entries: tuple[int, ...] = ()
        if "CppFunction" in call.name:
            function, entries = self._bound_code(call)
        _, name, overload, signature = schema.groups(default="")
        registration = Registration(f"{namespace}::{name}", overload, _normalize_spaces(signature), function, entries)
        self.registrations.append(registration)
        return _success(call)

    def _implement(self, call: Call) -> Word:
        schema = _SCHEMA.fullmatch(call.text(1) or "")
        namespace = self._namespace_of_op(call, schema)
        if schema and namespace:
            _, name, overload, _ = schema.groups(default="")
            function, entries = self._bound_code(call)
            self.registrations.append(Registration(f"{namespace}::{name}", overload, None, function, entries))
        return _success(call)


def _success(call: Call) -> Word:
    """Return the result of a successful registration: `this` in C++, and the status 0 in the stable ABI."""
    if call.name.startswith("_Z"):
        return call.arguments[0]
    return 0


def _normalize_spaces(schema: str) -> str:
    """Return a schema with standard spacing, such as `(Tensor a, int b) -> Tensor`."""
    schema = re.sub(r"(?<=\() | (?=[),])", "", " ".join(schema.split()))
    return re.sub(r"\) ?-> ?", ") -> ", re.sub(r", ?", ", ", schema))
