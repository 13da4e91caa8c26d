"""Read symbol dumps: the saved output of `nm -D`, `objdump -T` or `readelf --dyn-syms`, mangled or demangled.

A dump stands in for a library that is not at hand. `other_tools.py` rewrites the lines of objdump and readelf in nm's
format. `lines.py` rejoins lines that a terminal wrapped, and groups them by library. This module turns the lines into
symbols, and describes what a dump does not cover.
"""

import itertools
import re
from dataclasses import dataclass

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.dumps import lines
from ixprobe.formats.records import Dump, Symbol
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import without_colours

_LOOKS_LIKE_A_SYMBOL = re.compile(r"\s*(\d+: )?[0-9a-fA-F]{8,16}\b|.*\b_Z[A-Z\d]")
_HAS_AN_ADDRESS_COLUMN = re.compile(r"[0-9a-fA-F]{8}\s|^ {8,}[Uwv] ")
_VERSION = re.compile(r"@@?[\w.+-]+$")
_IDENTIFIER = re.compile(r"[\w.$]+")
# The role, type and binding that each of nm's type letters stands for.
_LETTERS: dict[str, tuple[str, str, str]] = {
    "T": ("export", "func", "global"),
    "W": ("export", "func", "weak"),
    "V": ("export", "object", "weak"),
    "i": ("export", "ifunc", "global"),
    "u": ("export", "object", "unique"),
    "U": ("import", "notype", "global"),
    "w": ("import", "notype", "weak"),
    "v": ("import", "object", "weak"),
} | dict.fromkeys("ABCDGRS", ("export", "object", "global"))


@dataclass(frozen=True)
class ParsedDump:
    """The symbols of one library in a dump."""

    symbols: list[Symbol]
    dump: Dump
    unread_lines: list[int]  # the numbers of the lines that look like symbols but could not be parsed


def library_name(file_name: str) -> str:
    """Return the library that a dump's file name stands for: `libfoo.so` for `sym_libfoo.so.txt`."""
    return re.sub(r"^(sym_)?(ixpkg_)?|\.txt$", "", file_name, flags=re.IGNORECASE)


def is_dump(head: bytes) -> bool:
    """Tell whether the first bytes of a file look like a symbol dump."""
    # NULs are dropped so that a UTF-16 dump is recognised, and can then be refused with the reason.
    for text in without_colours(head.replace(b"\0", b"").decode("ascii", "ignore")).splitlines():
        if not _HAS_AN_ADDRESS_COLUMN.search(text):
            continue
        symbol = lines.symbol_in(text)
        if symbol and (symbol["address"] or text.startswith(" " * 8)):
            return True
    return False


def _symbol_from_match(match: re.Match[str]) -> Symbol:
    version = _VERSION.search(match["name"])
    tag = version[0] if version else ""
    text = match["name"].removesuffix(tag)
    if _IDENTIFIER.fullmatch(text):
        mangled = text
        name = demangle(text)
    else:  # the tool demangled it, so the mangled name is lost
        mangled = ""
        name = text
    size = str(int(match["size"], 16)) if match["size"] else ""
    demangled = "" if name == mangled else name
    return Symbol(mangled, tag, *_LETTERS[match["letter"]], size, demangled)


def _parse_library(library_lines: list[lines.Line], file: str) -> ParsedDump:
    # The other letters are local symbols, which nothing can link to.
    rows = [line.symbol for line in library_lines if line.symbol and line.symbol["letter"] in _LETTERS]
    if len(rows) > limits.SYMBOLS_PER_LIBRARY:
        raise InputError(f"more symbols than the limit of {limits.SYMBOLS_PER_LIBRARY:,}")
    symbols = set(map(_symbol_from_match, rows))
    letters = {row["letter"] for row in rows}
    unread = [line.number for line in library_lines if line.symbol is None and _LOOKS_LIKE_A_SYMBOL.match(line.text)]
    demangled = any(not symbol.mangled for symbol in symbols)
    return ParsedDump(list(symbols), Dump(file, "".join(sorted(letters)), demangled), unread)


def parse(text: str, file: str) -> dict[str, ParsedDump]:
    """Return a dump's symbols by library name. Raise InputError if it has none.

    A dump of a single library has the empty string as its key, since the dump's file name identifies that library.
    """
    groups = lines.by_library(without_colours(text))
    with_symbols = {name: group for name, group in groups.items() if any(line.symbol for line in group)}
    if len(with_symbols) < 2:
        with_symbols = {"": list(itertools.chain.from_iterable(groups.values()))}
    parsed = {name: _parse_library(group, file) for name, group in with_symbols.items()}
    if not any(library.symbols for library in parsed.values()):
        raise InputError("it holds no lines of `nm -D`")
    return {name: library for name, library in parsed.items() if library.symbols}


def coverage(parsed: ParsedDump) -> str:
    """Describe what a dump does not cover. A kind of symbol that it lacks may have been filtered out."""
    types = set(parsed.dump.types)
    kinds = {"strong functions": "T", "weak symbols": "WVu", "data": "BDR", "imports": "Uwv"}
    lacking = [kind for kind, letters in kinds.items() if not types & set(letters)]
    if parsed.dump.demangled:
        lacking.append("mangled names")
    lacking += ["dependencies", "device code"]
    return f"a dump with only {', '.join(parsed.dump.types)} lines: it does not cover {', '.join(lacking)}"
