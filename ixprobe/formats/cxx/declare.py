"""Write a C++ declaration that mangles to an exported symbol, or explain why there is none."""

import re
from collections.abc import Callable

from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import short, uses_cxx11_abi

_KEYWORDS = frozenset(
    "void bool char short int long float double signed unsigned const volatile wchar_t char8_t char16_t char32_t "
    "__int128 __float128 _Float16 _Complex decltype nullptr true false noexcept".split()
)
_NAME = re.compile(r"(?<![\w:])[A-Za-z_]\w*")
_UNSPELLABLE = re.compile(r"\(anonymous|\{lambda|\{unnamed|__vector|\[abi:|_Accum|\brestrict\b")
_STRINGS = re.compile(r"std::(__cxx11::)?(basic_)?(string|list|[io]?stringstream)\b")


class Undeclarable(Exception):
    """The error for a symbol that cannot be declared. Its message gives the reason."""


def depends_on_string_abi(demangled: str) -> int | None:
    """Return the value of _GLIBCXX_USE_CXX11_ABI that a name needs; None if it works with both."""
    if uses_cxx11_abi(demangled):
        return 1
    if _STRINGS.search(demangled):
        return 0
    return None


def _fully_qualified(parameter: str) -> str:
    """Return a parameter type with `::` before each name.

    Without that, `at::Tensor` inside the vendor's namespace could find another `at`.
    """
    text = short(parameter).replace("std::__cxx11::", "std::")
    return _NAME.sub(lambda name: name[0] if name[0] in _KEYWORDS else f"::{name[0]}", text)


def _can_be_written(parameter: str) -> bool:
    """Tell whether a demangled type is valid C++ source, unlike a lambda or a type in an anonymous namespace."""
    return not _UNSPELLABLE.search(parameter) and bool(re.fullmatch(r"[\w:<>,*&()\[\] .-]+", parameter, re.ASCII))


def _refuse_special_forms(name: CxxName, is_class: Callable[[tuple[str, ...]], bool]) -> None:
    """Raise Undeclarable unless the name is a plain free function."""
    if name.parameters is None or name.special:
        raise Undeclarable("it is no function")
    if name.template or any("<" in part for part in name.scope):
        raise Undeclarable("it is a template's instance, whose mangled name depends on the template's own text")
    if name.name.startswith(("operator", "~")) or name.scope[:1] in (("std",), ("__gnu_cxx",)):
        raise Undeclarable("it is an operator, a destructor or part of the standard library")
    if name.qualifiers or any(part[:1].isupper() for part in name.scope) or (name.scope and is_class(name.scope)):
        raise Undeclarable("it is, or by its scope's name may be, a member of a class: include the class's header")
    if not re.fullmatch(r"[\w:]+", name.qualified, re.ASCII) or not all(map(_can_be_written, name.parameters)):
        raise Undeclarable("a part of it has no name in C++")


def declare(demangled: str, returns: str, is_class: Callable[[tuple[str, ...]], bool]) -> str:
    """Return a one-line declaration of a demangled function, inside its namespaces, or raise Undeclarable.

    `returns` is the return type, which the mangled name omits. `is_class` tells whether a scope is a class.
    """
    name = split(demangled)
    _refuse_special_forms(name, is_class)
    tags = re.findall(r"\[abi:(\w+)\]", demangled)
    listed = ", ".join(name.parameters or ())
    if tags and (tags != ["cxx11"] or not _STRINGS.search(returns)):
        raise Undeclarable(
            f"its ABI tag {tags[0]} comes from its return type, and `returns: {returns}` does not give it"
        )
    if returns.endswith(")"):  # a pointer to a function
        returns = f"__typeof__({returns})"
    parameters = ", ".join(map(_fully_qualified, name.parameters or ()))
    # CUDA's handles are pointers to structs that no header defines.
    handles = sorted(set(re.findall(r"(?<![\w:])\w+_st(?=\*)", listed)))
    forward_declarations = "".join(f"struct {handle}; " for handle in handles)
    opening = "".join(f"namespace {part} {{ " for part in name.scope)
    closing = " }" * len(name.scope)
    return f"{forward_declarations}{opening}{returns} {name.name}({parameters});{closing}"


def declare_c(name: str, returns: str, parameters: tuple[str, ...]) -> str:
    """Return the `extern "C"` declaration of a function, or raise Undeclarable."""
    listed = ", ".join(parameters)
    if not re.fullmatch(r"[\w:<>,*&()\[\] .]*", listed, re.ASCII):
        raise Undeclarable("its parameter list is no C")
    return f'extern "C" {returns} {name}({listed});'
