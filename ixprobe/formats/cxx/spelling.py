"""Normalise the spelling of C++ types, which differs between demanglers, string ABIs and programmers."""

import functools
import re

_CXX11_MARK = re.compile(r"__cxx11::|\[abi:cxx11\]")
_STRING = re.compile(r"std::(__cxx11::)?basic_string<char, ?std::char_traits<char>, ?std::allocator<char> ?>")
_STREAM = re.compile(r"std::basic_(ostream|istream|iostream)<char, ?std::char_traits<char> ?>")
_ALLOCATOR = re.compile(r"std::vector<((?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)+), std::allocator<\1>>")


def tidy(text: str) -> str:
    """Return a name in one spelling for all demanglers, such as `std::string`. The two string ABIs stay distinct."""
    if ">" not in text:
        return text
    if "std::" in text:
        text = _STRING.sub(lambda match: f"std::{match[1] or ''}string", text)
        text = _STREAM.sub(r"std::\1", text)
    return re.sub(r"> (?=>)", ">", text).replace("string >", "string>").replace("stream >", "stream>")


@functools.lru_cache(maxsize=1 << 16)
def _canonical(text: str) -> str:
    return _CXX11_MARK.sub("", tidy(text))


def canonical(text: str) -> str:
    """Return a name in a spelling that is the same for both string ABIs."""
    if ">" not in text and "cxx11" not in text:  # nothing would change, so keep it out of the cache
        return text
    return _canonical(text)


def short(text: str) -> str:
    """Return a name for display: tidied, and without the default allocator of std::vector."""
    text = tidy(text)
    if "allocator" in text and len(text) < 2000:  # the pattern is slow on long names
        return _ALLOCATOR.sub(r"std::vector<\1>", text)
    return text


def uses_cxx11_abi(text: str) -> bool:
    """Tell whether a demangled name has a mark of libstdc++'s C++11 ABI."""
    return _CXX11_MARK.search(text) is not None


_TYPE_WORDS = "const|volatile|char|short|int|long|double|__int128|_Complex"
_ALIASES = {"int64_t": "long", "uint64_t": "unsigned long", "size_t": "unsigned long", "int32_t": "int"}
_ALIASES |= {
    "uint32_t": "unsigned int",
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "torch::Tensor": "at::Tensor",
}


def _move_leading_const(tokens: list[str]) -> list[str]:
    """Move a leading `const` behind the base type, where the demangler writes it."""
    if tokens[:1] != ["const"]:
        return tokens
    end = len(tokens)
    while tokens[end - 1] in ("*", "&") or (end > 1 and tokens[end - 1] == "const"):
        end -= 1
    return [*tokens[1:end], "const", *tokens[end:]]


def as_typed(parameter: str) -> tuple[str, ...]:
    """Return a parameter's type as tokens that are equal for `at::Tensor const&` and `const at::Tensor &x`."""
    text = re.sub(r"(?:std::)?([\w:]+)", lambda name: _ALIASES.get(name[1], name[0]), short(canonical(parameter)))
    text = re.sub(r"\bunsigned\b(?! (char|short|int|long|__int128))", "unsigned int", text)
    text = re.sub(r"(?<=[<,(]) ?const ([\w: ]+?) ?(?=[*&,>])", r"\1 const", text)  # `<const T>` becomes `<T const>`
    text = re.sub(rf"(?<=[\w>*&]) ?(?<=[ *&])(?!(?:{_TYPE_WORDS})$)(?<!^const )\w+$", "", text)  # the parameter's name
    tokens = _move_leading_const(re.findall(r"\w+|\S", text))
    if tokens[-1:] == ["const"]:  # a top-level const is not part of the function's type
        tokens.pop()
    return tuple(tokens)
