"""A C++ declaration that mangles to an exported name, or the reason that there is none."""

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
    """The message says why."""


def depends_on_string_abi(demangled: str) -> int | None:
    """The value of _GLIBCXX_USE_CXX11_ABI that a name needs, if it needs one."""
    if uses_cxx11_abi(demangled):
        return 1
    if _STRINGS.search(demangled):
        return 0
    return None


def _from_the_top(parameter: str) -> str:
    """Inside the vendor's namespace, `at::Tensor` could find another `at`."""
    text = short(parameter).replace("std::__cxx11::", "std::")
    return _NAME.sub(lambda name: name[0] if name[0] in _KEYWORDS else f"::{name[0]}", text)


def _refuse_special_forms(name: CxxName, is_class: Callable[[tuple[str, ...]], bool]) -> None:
    if name.parameters is None or name.special:
        raise Undeclarable("it is no function")
    if name.template or any("<" in part for part in name.scope):
        raise Undeclarable("it is a template's instance, whose mangled name depends on the template's own text")
    if name.name.startswith(("operator", "~")) or name.scope[:1] in (("std",), ("__gnu_cxx",)):
        raise Undeclarable("it is an operator, a destructor or part of the standard library")
    if name.qualifiers or any(part[:1].isupper() for part in name.scope) or (name.scope and is_class(name.scope)):
        raise Undeclarable("it is, or by its scope's name may be, a member of a class: include the class's header")
    if not re.fullmatch(r"[\w:]+", name.qualified, re.ASCII) or any(
        _UNSPELLABLE.search(each) or not re.fullmatch(r"[\w:<>,*&()\[\] .-]+", each, re.ASCII)
        for each in name.parameters
    ):
        raise Undeclarable("a part of it has no name in C++")


def declare(demangled: str, returns: str, is_class: Callable[[tuple[str, ...]], bool]) -> str:
    name = split(demangled)
    _refuse_special_forms(name, is_class)
    tags = re.findall(r"\[abi:(\w+)\]", demangled)
    listed = ", ".join(name.parameters or ())
    if tags and (tags != ["cxx11"] or not _STRINGS.search(returns)):
        raise Undeclarable(
            f"its ABI tag {tags[0]} comes from its return type, and `returns: {returns}` does not give it"
        )
    returns = f"__typeof__({returns})" if returns.endswith(")") else returns  # a pointer to a function
    parameters = ", ".join(map(_from_the_top, name.parameters or ()))
    # CUDA's handles are pointers to structs that no header defines.
    handles = "".join(f"struct {each}; " for each in sorted(set(re.findall(r"(?<![\w:])\w+_st(?=\*)", listed))))
    opening = "".join(f"namespace {part} {{ " for part in name.scope)
    return f"{handles}{opening}{returns} {name.name}({parameters});{' }' * len(name.scope)}"


def declare_c(name: str, returns: str, parameters: tuple[str, ...]) -> str:
    listed = ", ".join(parameters)
    if not re.fullmatch(r"[\w:<>,*&()\[\] .]*", listed, re.ASCII):
        raise Undeclarable("its parameter list is no C")
    return f'extern "C" {returns} {name}({listed});'
