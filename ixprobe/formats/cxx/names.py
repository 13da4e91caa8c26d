"""Demangle C++ names, and split them into scope, name, parameters and other parts."""

import functools
import importlib
import re
from dataclasses import dataclass
from typing import Any

# The prefixes that the demangler gives to symbols that the compiler generates.
_SPECIAL = re.compile(
    r"(?:(?:construction )?vtable|VTT|typeinfo(?: name| fn)?|guard variable|TLS (?:init|wrapper) function"
    r"|reference temporary #\d+|(?:non-)?transaction clone|hidden alias|template parameter object) for "
    r"|(?:non-virtual|virtual|covariant return) thunk to "
)
# Brackets that open or close nothing: operator names, arrows, and comparisons in template arguments.
_NOT_BRACKETS = re.compile(
    r"\boperator(?:\(\)|\[\]|<=>|<<=?|>>=?|->\*?|[<>]=?|,| (?:new|delete)(?:\[\])?|\"\" ?)(?: (?=<))?"
    r"|\(anonymous namespace\)|->|(?<=\))(?:<<|<=|>=|<)(?=[(\w])"
)
_BRACKET = re.compile(r"[<>()\[\]{}]")
_CLOSERS = {"<": ">", "(": ")", "[": "]", "{": "}"}
# The next two patterns match a skeleton, in which the text inside brackets is NULs.
_PARAMETERS = re.compile(r"\(\0*\)((?: const| volatile| restrict| &&| &)*)$")
_RETURNS_POINTER = re.compile(r" \((\0+)\) ?(?:\(\0*\)|\[\0*\])[ a-z&]*$")
_CONVERSION = re.compile(r"\boperator (?=[\w(])")
_ABI_TAG = re.compile(r"\[abi:\w+\]")
_CLONE = re.compile(r"( \[clone [^\]]*\])+$")
_PLAIN_PARAMETER = r"\w(?:[\w:*& ]*[\w*&])?"
_PLAIN_FUNCTION = re.compile(
    rf"(?P<name>\w+(?:::~?\w+)*)\((?P<parameters>{_PLAIN_PARAMETER}(?:, {_PLAIN_PARAMETER})*)?\)"
    r"(?: (?P<qualifiers>const))?"
)
_DEVICE_STUB = "__device_stub_"


@dataclass(frozen=True)
class CxxName:
    """The parts of a demangled name: `special returns scope::name<template>(parameters) qualifiers`.

    ABI tags are removed. `parameters` is None for a name without a parameter list, such as a variable's.
    """

    scope: tuple[str, ...]
    name: str
    template: str = ""
    parameters: tuple[str, ...] | None = None
    qualifiers: str = ""
    returns: str = ""
    special: str = ""

    @property
    def qualified(self) -> str:
        return "::".join((*self.scope, self.name))

    @property
    def bare_scope(self) -> tuple[str, ...]:
        """The scope without template arguments."""
        return tuple(map(without_template, self.scope))

    @property
    def is_device_stub(self) -> bool:
        """Whether this is the host function that a CUDA or HIP compiler generates to launch a kernel."""
        return self.name.startswith(_DEVICE_STUB)

    def is_in(self, namespace: tuple[str, ...]) -> bool:
        """Tell whether the scope starts with a namespace or class, with or without its template arguments."""
        return namespace in (self.scope[: len(namespace)], self.bare_scope[: len(namespace)])


@functools.cache
def demangler() -> Any:
    """Import and return cxxfilt. The import is deferred, since it runs programs to find the C++ runtime."""
    return importlib.import_module("cxxfilt")


def demangle(mangled: str) -> str:
    """Return the demangled form of a symbol, or the symbol itself if the host's demangler rejects it."""
    if not mangled.startswith("_Z"):
        return mangled
    cxxfilt = demangler()
    try:
        return str(cxxfilt.default_demangler.demangleb(mangled.encode(), external_only=False).decode())
    except (cxxfilt.InvalidName, cxxfilt.InternalError, UnicodeError):
        return mangled


def _skeleton(text: str) -> str:
    """Return the text with everything inside brackets replaced by NULs, so that searches see only the top level.

    The result has the same length, so an index into it is also an index into the text.
    """
    masked = _NOT_BRACKETS.sub(lambda match: "_" * len(match[0]), text)
    pieces: list[str] = []
    expected_closers: list[str] = []
    copied = 0
    for match in _BRACKET.finditer(masked):
        bracket = match[0]
        if bracket in "<>" and expected_closers and expected_closers[-1] != ">":
            continue  # inside parentheses these may be comparisons, and skipping both keeps the balance
        if bracket in _CLOSERS:
            if not expected_closers:
                pieces.append(masked[copied : match.end()])
                copied = match.end()
            expected_closers.append(_CLOSERS[bracket])
        elif expected_closers and bracket == expected_closers[-1]:
            expected_closers.pop()
            if not expected_closers:
                pieces.append("\0" * (match.start() - copied))
                copied = match.start()
    return "".join(pieces) + masked[copied:]


def _split_by_skeleton(text: str, skeleton: str, separator: str) -> list[str]:
    """Split a text wherever its skeleton has the separator, and strip the parts."""
    parts = []
    start = 0
    for piece in skeleton.split(separator):
        parts.append(text[start : start + len(piece)].strip())
        start += len(piece) + len(separator)
    return parts


def split_top_level(text: str, separator: str = ",") -> list[str]:
    """Split a text at the separators that are outside all brackets. Blank text has no parts."""
    if not text.strip():
        return []
    return _split_by_skeleton(text, _skeleton(text), separator)


def without_template(component: str) -> str:
    """Return one component of a name without its template arguments: `vector` for `vector<int>`."""
    if not component.endswith(">"):
        return component
    start = _skeleton(component).find("<")
    return component[:start].rstrip() if start > 0 else component


@functools.lru_cache(maxsize=1 << 16)
def split(demangled: str) -> CxxName:
    """Split a demangled name into its parts."""
    plain = _PLAIN_FUNCTION.fullmatch(demangled)
    if plain and "operator" not in plain["name"]:  # the fast path: most names need no search for brackets
        *scope, name = plain["name"].split("::")
        parameters = tuple(plain["parameters"].split(", ")) if plain["parameters"] else ()
        return CxxName(tuple(scope), name, parameters=parameters, qualifiers=plain["qualifiers"] or "")
    return _split_general(demangled)


def _split_special_prefix(text: str) -> tuple[str, str]:
    """Return the leading phrases such as `vtable for `, and the rest of the name."""
    special = ""
    while prefix := _SPECIAL.match(text):
        special += prefix[0]
        text = text[prefix.end() :]
    return special, text


def _unwrap_returned_pointer(text: str, skeleton: str) -> tuple[str, str, str]:
    """Take off a return type that surrounds the function, as in `void (*name<T>(int))(char)`.

    Return that type, which is empty if there is none, and the remaining text with its skeleton.
    """
    returns = ""
    while wrapped := _RETURNS_POINTER.search(skeleton):
        inner = text[wrapped.start(1) : wrapped.end(1)]
        declared = inner[re.match(r"(?:[\w:]+::)?[*&]*(?: const)? ?", inner).end() :]  # type: ignore[union-attr]
        if "(" not in declared:
            break
        returns = text[: wrapped.end(1) - len(declared)] + returns + text[wrapped.end(1) :]
        text = declared
        skeleton = _skeleton(declared)
    return returns, text, skeleton


def _mask_conversion_type(skeleton: str) -> str:
    """Hide the type in `operator a::b const*`, so that its spaces and `::` do not split the name."""
    conversion = _CONVERSION.search(skeleton)
    if not conversion:
        return skeleton
    end = skeleton.find("(\0", conversion.end())
    if end < 0:
        end = (skeleton + "()").find("()", conversion.end())
    return skeleton[: conversion.start()] + "_" * (end - conversion.start()) + skeleton[end:]


def _end_of_return_type(skeleton: str) -> int:
    """Return the index of the space between the return type and the name; -1 if there is no return type."""
    # The scope of a local name may be a function with qualifiers, as in `A::f() const::g`. Those spaces do not count.
    return re.sub(r"\)( const| volatile| &&?)+::", lambda match: "_" * len(match[0]), skeleton).rfind(" ")


def _split_general(demangled: str) -> CxxName:
    """Split any demangled name, including templates, operators and compiler-generated symbols."""
    text = demangled
    if "[" in text:
        text = _CLONE.sub("", _ABI_TAG.sub("", text))
    special, text = _split_special_prefix(text)
    skeleton = _skeleton(text)
    returns = ""
    if not special:
        returns, text, skeleton = _unwrap_returned_pointer(text, skeleton)

    parameters = None
    qualifiers = ""
    parameter_list = _PARAMETERS.search(skeleton)
    # After a space, the parentheses belong to a function type such as `void (int)`.
    if parameter_list and parameter_list.start() and skeleton[parameter_list.start() - 1] != " ":
        opening = parameter_list.start()
        parameters = tuple(split_top_level(text[opening + 1 : parameter_list.start(1) - 1]))
        qualifiers = parameter_list[1].strip()
        text = text[:opening]
        skeleton = skeleton[:opening]

    skeleton = _mask_conversion_type(skeleton)
    if parameters is not None:
        space = _end_of_return_type(skeleton)
        if space >= 0:
            returns = text[:space]
            text = text[space + 1 :]
            skeleton = skeleton[space + 1 :]

    *scope, last = _split_by_skeleton(text, skeleton, "::")
    is_conversion = _CONVERSION.match(last) and not re.match(r"operator (new|delete)\b", last)
    name = last if is_conversion else without_template(last)
    template = last[len(name) :].strip()
    return CxxName(tuple(scope), name, template, parameters, qualifiers, returns, special.strip())
