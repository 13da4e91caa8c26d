"""Searching a table of symbols for readable text, whether or not its names are demangled yet."""

import functools
import re
from collections.abc import Iterator

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.records import NOT_DEMANGLED
from ixprobe.report import tables
from ixprobe.support.text import printable

_MARK = f"\t{NOT_DEMANGLED}".encode()
_WORD = re.compile(r"(?<!\w)(?P<word>[A-Za-z_]\w*)(?P<is_scope>(?=::))?", re.ASCII)
# The Itanium ABI spells every name out, but for these, which have codes or which the demangler adds.
_NOT_SPELLED = re.compile(
    r"std|allocator|char_traits|(basic_)?(string|istream|ostream|iostream)|operator|new|delete|co_await"
    r"|void|bool|w?char\d*(_t)?|(un)?signed|short|int|long|float|double|half|auto|decimal\d+|_Float\w+|_Complex"
    r"|__(int128|float\d+|fp16|bf16|vector)"
    r"|const|volatile|restrict|decltype|nullptr|sizeof|noexcept|throw|true|false|anonymous|namespace|lambda|unnamed|type"
    r"|typeinfo|name|fn|for|construction|vtable|VTT|guard|variable|TLS|init|wrapper|function|non|virtual|thunk|to|abi"
    r"|covariant|return|reference|temporary|transaction|clone|hidden|alias|template|parameter|object|in"
)


@functools.lru_cache(maxsize=1024)
def mangled_trace(text: str) -> bytes:
    """What a mangled name must hold if its readable form holds the text; empty where nothing is sure."""
    traces = [""]
    for found in _WORD.finditer(text):
        word = found["word"]
        if not _NOT_SPELLED.fullmatch(word):
            # A scope is asked for by its whole name, and that is mangled after its length.
            traces.append(f"{len(word)}{word}" if found["is_scope"] is not None else word)
    return max(traces, key=len).encode()


def readable(line: bytes) -> bytes:
    if not line.endswith(_MARK):
        return line
    mangled = line.partition(b"\t")[0].decode(errors="replace")
    name = demangle(mangled)
    return line.removesuffix(NOT_DEMANGLED.encode()) + (b"" if name == mangled else printable(name).encode())


def _awaits_demangling(table: bytes) -> bool:
    """Its first C++ name tells."""
    return next(tables.lines_starting(table, b"_Z"), b"").endswith(_MARK)


def may_hold(table: bytes, text: str) -> bool:
    if _awaits_demangling(table):
        return mangled_trace(text) in table
    return text.encode(errors="replace") in table


def holding(table: bytes, text: str) -> Iterator[bytes]:
    """The lines, each with its readable name."""
    needle = text.encode(errors="replace")
    if not _awaits_demangling(table):
        return tables.lines_with(table, table, needle)
    likely = map(readable, tables.lines_with(table, table, mangled_trace(text)))
    return (line for line in likely if needle in line)
