"""Demangled C++ names, split into their parts."""

import functools
import importlib
import re
from dataclasses import dataclass
from typing import Any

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
    """`special returns scope::name<template>(parameters) qualifiers`, without ABI tags in scope and name."""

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
        return tuple(map(without_template, self.scope))

    @property
    def is_device_stub(self) -> bool:
        return self.name.startswith(_DEVICE_STUB)

    def is_in(self, namespace: tuple[str, ...]) -> bool:
        return namespace in (self.scope[: len(namespace)], self.bare_scope[: len(namespace)])


@functools.cache
def demangler() -> Any:
    """Late, since importing it runs programs to find the C++ runtime."""
    return importlib.import_module("cxxfilt")


def demangle(mangled: str) -> str:
    """Names that the host's demangler refuses stay as they are."""
    if not mangled.startswith("_Z"):
        return mangled
    cxxfilt = demangler()
    try:
        return str(cxxfilt.default_demangler.demangleb(mangled.encode(), external_only=False).decode())
    except (cxxfilt.InvalidName, cxxfilt.InternalError, UnicodeError):
        return mangled


def _skeleton(text: str) -> str:
    """The text with everything inside brackets blanked by NULs, so that plain searches see the top level only."""
    masked = _NOT_BRACKETS.sub(lambda match: "_" * len(match[0]), text)
    pieces: list[str] = []
    expected: list[str] = []
    copied = 0
    for match in _BRACKET.finditer(masked):
        bracket = match[0]
        if bracket in "<>" and expected and expected[-1] != ">":
            continue  # inside parentheses these may be comparisons, and skipping both keeps the balance
        if bracket in _CLOSERS:
            if not expected:
                pieces.append(masked[copied : match.end()])
                copied = match.end()
            expected.append(_CLOSERS[bracket])
        elif expected and bracket == expected[-1]:
            expected.pop()
            if not expected:
                pieces.append("\0" * (match.start() - copied))
                copied = match.start()
    return "".join(pieces) + masked[copied:]


def _cut(text: str, skeleton: str, separator: str) -> list[str]:
    parts, start = [], 0
    for piece in skeleton.split(separator):
        parts.append(text[start : start + len(piece)].strip())
        start += len(piece) + len(separator)
    return parts


def split_top_level(text: str, separator: str = ",") -> list[str]:
    return _cut(text, _skeleton(text), separator) if text.strip() else []


def without_template(component: str) -> str:
    if not component.endswith(">"):
        return component
    start = _skeleton(component).find("<")
    return component[:start].rstrip() if start > 0 else component


@functools.lru_cache(maxsize=1 << 16)
def split(demangled: str) -> CxxName:
    plain = _PLAIN_FUNCTION.fullmatch(demangled)
    if plain and "operator" not in plain["name"]:  # most names are so, and need no search for brackets
        *scope, name = plain["name"].split("::")
        parameters = tuple(plain["parameters"].split(", ")) if plain["parameters"] else ()
        return CxxName(tuple(scope), name, parameters=parameters, qualifiers=plain["qualifiers"] or "")
    return _split_any(demangled)


def _split_any(demangled: str) -> CxxName:
    text = _CLONE.sub("", _ABI_TAG.sub("", demangled)) if "[" in demangled else demangled
    special = ""
    while prefix := _SPECIAL.match(text):
        special += prefix[0]
        text = text[prefix.end() :]
    skeleton = _skeleton(text)
    returns = ""
    while not special and (wrapped := _RETURNS_POINTER.search(skeleton)):  # void (*name<T>(int))(char)
        inner = text[wrapped.start(1) : wrapped.end(1)]
        declared = inner[re.match(r"(?:[\w:]+::)?[*&]*(?: const)? ?", inner).end() :]  # type: ignore[union-attr]
        if "(" not in declared:
            break
        returns = text[: wrapped.end(1) - len(declared)] + returns + text[wrapped.end(1) :]
        text, skeleton = declared, _skeleton(declared)

    parameters, qualifiers = None, ""
    if (listed := _PARAMETERS.search(skeleton)) and listed.start() and skeleton[listed.start() - 1] != " ":
        parameters = tuple(split_top_level(text[listed.start() + 1 : listed.start(1) - 1]))
        qualifiers = listed[1].strip()
        text, skeleton = text[: listed.start()], skeleton[: listed.start()]

    if conversion := _CONVERSION.search(skeleton):  # the type in `operator a::b const*` belongs to the name
        end = skeleton.find("(\0", conversion.end())
        end = end if end >= 0 else (skeleton + "()").find("()", conversion.end())
        skeleton = skeleton[: conversion.start()] + "_" * (end - conversion.start()) + skeleton[end:]
    if parameters is not None:
        space = re.sub(r"\)( const| volatile| &&?)+::", lambda match: "_" * len(match[0]), skeleton).rfind(" ")
        if space >= 0:
            returns, text, skeleton = text[:space], text[space + 1 :], skeleton[space + 1 :]

    *scope, last = _cut(text, skeleton, "::")
    name = (
        last if _CONVERSION.match(last) and not re.match(r"operator (new|delete)\b", last) else without_template(last)
    )
    return CxxName(tuple(scope), name, last[len(name) :].strip(), parameters, qualifiers, returns, special.strip())
