"""One spelling for C++ types that demanglers, string ABIs and people write differently."""

import functools
import re

_CXX11_MARK = re.compile(r"__cxx11::|\[abi:cxx11\]")
_STRING = re.compile(r"std::(__cxx11::)?basic_string<char, ?std::char_traits<char>, ?std::allocator<char> ?>")
_STREAM = re.compile(r"std::basic_(ostream|istream|iostream)<char, ?std::char_traits<char> ?>")
_ALLOCATOR = re.compile(r"std::vector<((?:[^<>]|<(?:[^<>]|<[^<>]*>)*>)+), std::allocator<\1>>")


def tidy(text: str) -> str:
    """The same for every demangler. The two string ABIs stay apart."""
    if ">" not in text:
        return text
    if "std::" in text:
        text = _STREAM.sub(r"std::\1", _STRING.sub(lambda match: f"std::{match[1] or ''}string", text))
    return re.sub(r"> (?=>)", ">", text).replace("string >", "string>").replace("stream >", "stream>")


@functools.lru_cache(maxsize=1 << 16)
def _canonical(text: str) -> str:
    return _CXX11_MARK.sub("", tidy(text))


def canonical(text: str) -> str:
    """Equal for the two string ABIs."""
    return _canonical(text) if ">" in text or "cxx11" in text else text


def short(text: str) -> str:
    """For reading: without the default allocators that nobody writes."""
    text = tidy(text)
    return _ALLOCATOR.sub(r"std::vector<\1>", text) if "allocator" in text and len(text) < 2000 else text


def uses_cxx11_abi(text: str) -> bool:
    return _CXX11_MARK.search(text) is not None


_TYPE_WORDS = "const|volatile|char|short|int|long|double|__int128|_Complex"
_ALIASES = {"int64_t": "long", "uint64_t": "unsigned long", "size_t": "unsigned long", "int32_t": "int"}
_ALIASES |= {
    "uint32_t": "unsigned int",
    "int8_t": "signed char",
    "uint8_t": "unsigned char",
    "torch::Tensor": "at::Tensor",
}


def as_typed(parameter: str) -> tuple[str, ...]:
    """Equal for a demangler's `at::Tensor const&` and a person's `const at::Tensor &`."""
    text = re.sub(r"(?:std::)?([\w:]+)", lambda name: _ALIASES.get(name[1], name[0]), short(canonical(parameter)))
    text = re.sub(r"\bunsigned\b(?! (char|short|int|long|__int128))", "unsigned int", text)
    text = re.sub(r"(?<=[<,(]) ?const ([\w: ]+?) ?(?=[*&,>])", r"\1 const", text)
    text = re.sub(rf"(?<=[\w>*&]) ?(?<=[ *&])(?!(?:{_TYPE_WORDS})$)(?<!^const )\w+$", "", text)  # the parameter's name
    tokens = re.findall(r"\w+|\S", text)
    if tokens[:1] == ["const"]:
        end = len(tokens)
        while tokens[end - 1] in ("*", "&") or (end > 1 and tokens[end - 1] == "const"):
            end -= 1
        tokens = [*tokens[1:end], "const", *tokens[end:]]
    return tuple(tokens[:-1] if tokens[-1:] == ["const"] else tokens)
