"""A parameter's type as a tree, from a person's spelling or a demangler's, so that the two can be compared."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

_TOKEN = re.compile(r"::|&&|\.\.\.|\w+|\S")
_BUILTIN_WORDS = frozenset(
    "void bool char short int long float double signed unsigned wchar_t char8_t char16_t char32_t __int128".split()
)
_NOISE = frozenset("struct class enum union typename register restrict".split())
_DEFAULT_ARGUMENTS = frozenset(
    f"std::{name}" for name in "allocator char_traits less hash equal_to default_delete".split()
)
_INLINE_NAMESPACE = re.compile(r"\b(__cxx11|__1)::")
_DEEPEST = 40
FUNCTION = "()"


class UnreadableType(ValueError):
    pass


@dataclass(frozen=True)
class Type:
    """A function's type is named FUNCTION, and its arguments are its result and then its parameters."""

    name: str
    arguments: tuple["Type", ...] = ()
    marks: tuple[str, ...] = ()  # const, volatile, *, & and &&, innermost first

    @property
    def is_builtin(self) -> bool:
        """Or a number, as a template's argument."""
        words = self.name.split()
        return self.name in (FUNCTION, "...", "true", "false") or words[0] in _BUILTIN_WORDS or self.name[0].isdigit()

    def as_parameter(self) -> "Type":
        """A parameter's own const is no part of its function's type."""
        marks = list(self.marks)
        while marks and marks[-1] in ("const", "volatile"):
            marks.pop()
        return replace(self, marks=tuple(marks))

    def walk(self) -> Iterator["Type"]:
        yield self
        for argument in self.arguments:
            yield from argument.walk()

    def __str__(self) -> str:
        marks = "".join(f" {mark}" if mark.isalpha() else mark for mark in self.marks)
        if self.name == FUNCTION:
            result, *parameters = map(str, self.arguments)
            return f"{result} {f'({marks})' if marks else ''}({', '.join(parameters)})"
        if self.arguments:
            return f"{self.name}<{', '.join(map(str, self.arguments))}>{marks}"
        return self.name + marks


def _builtin(words: list[str]) -> str:
    """As the demangler spells it: `long unsigned int` is `unsigned long`."""
    sign = [word for word in words if word == "unsigned" or (word == "signed" and "char" in words)]
    size = sorted((word for word in words if word not in ("signed", "unsigned", "int")), key=lambda w: w != "long")
    return " ".join([*sign, *(size or ["int"])])


class _Reader:
    def __init__(self, text: str) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token not in _NOISE][::-1]

    def _next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._next() in wanted else ""

    def _take_all(self, *wanted: str) -> list[str]:
        return list(iter(lambda: self._take(*wanted), ""))

    def _listed(self, closing: str, depth: int) -> list[Type]:
        found = []
        while not self._take(closing):
            found.append(self.read(depth + 1))
            if not self._take(",") and self._next() != closing:
                raise UnreadableType(self._next())
        return found

    def _named(self, depth: int) -> Type:
        name = self._take("::")
        while re.fullmatch(r"\w+|\.\.\.", self._next()):
            name += self._tokens.pop()
            if not self._take("::"):
                break
            name += "::"
        if not name.strip(":"):
            raise UnreadableType(self._next())
        if name[0].isdigit():
            return Type(name.rstrip("uUlL"))
        arguments = self._listed(">", depth) if self._take("<") else []
        given = [each for place, each in enumerate(arguments) if not place or each.name not in _DEFAULT_ARGUMENTS]
        return Type(_INLINE_NAMESPACE.sub("", name), tuple(given))

    def _base(self, depth: int) -> Type:
        words = self._take_all("const", "volatile", *_BUILTIN_WORDS)
        builtin = [word for word in words if word in _BUILTIN_WORDS]
        base = Type(_builtin(builtin)) if builtin else self._named(depth)
        words += self._take_all("const", "volatile")
        return replace(base, marks=tuple(mark for mark in ("const", "volatile") if mark in words))

    def _declarator(self) -> tuple[str, ...]:
        marks = self._take_all("*", "&", "&&", "const", "volatile")
        if self._next().isidentifier():  # the parameter's name
            self._tokens.pop()
        if self._take("["):  # an array is passed as a pointer
            while self._tokens and self._tokens.pop() != "]":
                pass
            marks.append("*")
        return tuple(marks)

    def read(self, depth: int = 0) -> Type:
        if depth > _DEEPEST:
            raise UnreadableType("it nests too deeply")
        base = self._base(depth)
        base = replace(base, marks=base.marks + self._declarator())
        if not self._take("("):
            return base
        marks: tuple[str, ...] = ()
        if self._next() in ("*", "&"):
            marks = self._declarator()
            if not (self._take(")") and self._take("(")):
                raise UnreadableType(self._next())
        parameters = (each.as_parameter() for each in self._listed(")", depth) if each != Type("void"))
        return Type(FUNCTION, (base, *parameters), marks)

    def whole(self) -> Type:
        found = self.read()
        if self._tokens:
            raise UnreadableType(self._next())
        return found


def parse(text: str) -> Type | None:
    """None for what only a compiler could read, such as a decltype or a member of a template's instance."""
    try:
        return _Reader(text).whole()
    except UnreadableType:
        return None
