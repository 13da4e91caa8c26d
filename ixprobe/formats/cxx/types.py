"""Parse a C++ type into a tree, from source code or from a demangled name, so that the two can be compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

_TOKEN = re.compile(r"::|&&|\.\.\.|\w+|\S")
_BUILTIN_WORDS = frozenset(
    "void bool char short int long float double signed unsigned wchar_t char8_t char16_t char32_t __int128".split()
)
_IGNORED_WORDS = frozenset("struct class enum union typename register restrict".split())
_DEFAULT_ARGUMENTS = frozenset(
    f"std::{name}" for name in "allocator char_traits less hash equal_to default_delete".split()
)
_INLINE_NAMESPACE = re.compile(r"\b(__cxx11|__1)::")
_MAX_DEPTH = 40
FUNCTION = "()"


class UnreadableType(ValueError):
    """The error for a type that this parser does not understand."""


@dataclass(frozen=True)
class Type:
    """A C++ type: a name, its template arguments, and the qualifiers and pointer marks that follow.

    A function type has the name FUNCTION. Its arguments are its return type and then its parameters.
    """

    name: str
    arguments: tuple["Type", ...] = ()
    marks: tuple[str, ...] = ()  # const, volatile, *, & and &&, innermost first

    @property
    def is_builtin(self) -> bool:
        """Whether the name needs no lookup: a fundamental type, a function type, `...` or a constant."""
        words = self.name.split()
        return self.name in (FUNCTION, "...", "true", "false") or words[0] in _BUILTIN_WORDS or self.name[0].isdigit()

    def as_parameter(self) -> "Type":
        """Return the type without its top-level const and volatile, which are not part of a function's type."""
        marks = list(self.marks)
        while marks and marks[-1] in ("const", "volatile"):
            marks.pop()
        return replace(self, marks=tuple(marks))

    def walk(self) -> Iterator["Type"]:
        """Yield this type and every type nested in it."""
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def __str__(self) -> str:
        marks = "".join(f" {mark}" if mark.isalpha() else mark for mark in self.marks)
        if self.name == FUNCTION:
            result, *parameters = map(str, self.arguments)
            pointer = f"({marks})" if marks else ""
            return f"{result} {pointer}({', '.join(parameters)})"
        if self.arguments:
            return f"{self.name}<{', '.join(map(str, self.arguments))}>{marks}"
        return self.name + marks


def _builtin_name(words: list[str]) -> str:
    """Return a fundamental type as the demangler spells it: `unsigned long` for `long unsigned int`."""
    # `signed` matters only for char, where it makes a distinct type.
    sign = [word for word in words if word == "unsigned" or (word == "signed" and "char" in words)]
    size = [word for word in words if word not in ("signed", "unsigned", "int")]
    size.sort(key=lambda word: word != "long")
    if not size:
        size = ["int"]
    return " ".join([*sign, *size])


class _Parser:
    """A recursive-descent parser for one type. The tokens are stored in reverse, so that the next is the last."""

    def __init__(self, text: str) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token not in _IGNORED_WORDS][::-1]

    def _peek(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self, *wanted: str) -> str:
        """Consume and return the next token if it is one of `wanted`; otherwise return an empty string."""
        return self._tokens.pop() if self._peek() in wanted else ""

    def _take_all(self, *wanted: str) -> list[str]:
        """Consume and return tokens for as long as they are among `wanted`."""
        taken = []
        while token := self._take(*wanted):
            taken.append(token)
        return taken

    def _read_list(self, closing: str, depth: int) -> list[Type]:
        """Read comma-separated types, up to and including the closing bracket."""
        types = []
        while not self._take(closing):
            types.append(self.read(depth + 1))
            if not self._take(",") and self._peek() != closing:
                raise UnreadableType(self._peek())
        return types

    def _read_named_type(self, depth: int) -> Type:
        """Read a qualified name with its template arguments, or a number."""
        name = self._take("::")
        while re.fullmatch(r"\w+|\.\.\.", self._peek()):
            name += self._tokens.pop()
            if not self._take("::"):
                break
            name += "::"
        if not name.strip(":"):
            raise UnreadableType(self._peek())
        if name[0].isdigit():
            return Type(name.rstrip("uUlL"))
        arguments = self._read_list(">", depth) if self._take("<") else []
        # The demangler writes out default arguments that source code omits. The first argument is never a default.
        explicit = [argument for argument in arguments[1:] if argument.name not in _DEFAULT_ARGUMENTS]
        return Type(_INLINE_NAMESPACE.sub("", name), (*arguments[:1], *explicit))

    def _read_base_type(self, depth: int) -> Type:
        """Read a fundamental or named type, with the const and volatile on either side of it."""
        words = self._take_all("const", "volatile", *_BUILTIN_WORDS)
        builtin = [word for word in words if word in _BUILTIN_WORDS]
        base = Type(_builtin_name(builtin)) if builtin else self._read_named_type(depth)
        words += self._take_all("const", "volatile")
        return replace(base, marks=tuple(mark for mark in ("const", "volatile") if mark in words))

    def _read_declarator(self) -> tuple[str, ...]:
        """Read what follows the base type, and return its marks."""
        marks = self._take_all("*", "&", "&&", "const", "volatile")
        if self._peek().isidentifier():  # the parameter's name
            self._tokens.pop()
        if self._take("["):  # an array is passed as a pointer
            while self._tokens and self._tokens.pop() != "]":
                pass
            marks.append("*")
        return tuple(marks)

    def read(self, depth: int = 0) -> Type:
        """Read one type, which may be a function or a pointer to one."""
        if depth > _MAX_DEPTH:
            raise UnreadableType("it nests too deeply")
        base = self._read_base_type(depth)
        base = replace(base, marks=base.marks + self._read_declarator())
        if not self._take("("):
            return base
        marks: tuple[str, ...] = ()
        if self._peek() in ("*", "&"):
            marks = self._read_declarator()
            if not (self._take(")") and self._take("(")):
                raise UnreadableType(self._peek())
        listed = self._read_list(")", depth)
        parameters = (parameter.as_parameter() for parameter in listed if parameter != Type("void"))
        return Type(FUNCTION, (base, *parameters), marks)

    def read_to_end(self) -> Type:
        parsed = self.read()
        if self._tokens:
            raise UnreadableType(self._peek())
        return parsed


def parse(text: str) -> Type | None:
    """Parse a type; return None for one that only a compiler could read, such as a decltype or `A<T>::member`."""
    try:
        return _Parser(text).read_to_end()
    except UnreadableType:
        return None
