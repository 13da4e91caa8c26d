"""The output of `nm -D`, `objdump -T` or `readelf --dyn-syms`, saved as text, mangled or demangled."""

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
    symbols: list[Symbol]
    dump: Dump
    unread_lines: list[int]


def library_name(file_name: str) -> str:
    return re.sub(r"^(sym_)?(ixpkg_)?|\.txt$", "", file_name, flags=re.IGNORECASE)


def is_dump(head: bytes) -> bool:
    """NULs are dropped so that a UTF-16 dump is recognised, and then refused with its cause."""
    texts = without_colours(head.replace(b"\0", b"").decode("ascii", "ignore")).splitlines()
    texts = [text for text in texts if _HAS_AN_ADDRESS_COLUMN.search(text)]
    symbols = ((text, lines.symbol_in(text)) for text in texts)
    return any(symbol and (symbol["address"] or text.startswith(" " * 8)) for text, symbol in symbols)


def _symbol(match: re.Match[str]) -> Symbol:
    version = _VERSION.search(match["name"])
    tag = version[0] if version else ""
    text = match["name"].removesuffix(tag)
    mangled, name = (text, demangle(text)) if _IDENTIFIER.fullmatch(text) else ("", text)
    size = str(int(match["size"], 16)) if match["size"] else ""
    return Symbol(mangled, tag, *_LETTERS[match["letter"]], size, "" if name == mangled else name)


def _of_one_library(own: list[lines.Line], file: str) -> ParsedDump:
    # The other letters are local symbols, which nothing can link to.
    rows = [line.symbol for line in own if line.symbol and line.symbol["letter"] in _LETTERS]
    if len(rows) > limits.SYMBOLS_PER_LIBRARY:
        raise InputError(f"more symbols than the limit of {limits.SYMBOLS_PER_LIBRARY:,}")
    symbols, letters = set(map(_symbol, rows)), {row["letter"] for row in rows}
    unread = [line.number for line in own if line.symbol is None and _LOOKS_LIKE_A_SYMBOL.match(line.text)]
    demangled = any(not symbol.mangled for symbol in symbols)
    return ParsedDump(list(symbols), Dump(file, "".join(sorted(letters)), demangled), unread)


def parse(text: str, file: str) -> dict[str, ParsedDump]:
    """By library, where it holds several. One that the file's name stands for has the empty name."""
    groups = lines.by_library(without_colours(text))
    with_symbols = {name: own for name, own in groups.items() if any(line.symbol for line in own)}
    if len(with_symbols) < 2:
        with_symbols = {"": [line for own in groups.values() for line in own]}
    parsed = {name: _of_one_library(own, file) for name, own in with_symbols.items()}
    if not any(each.symbols for each in parsed.values()):
        raise InputError("it holds no lines of `nm -D`")
    return {name: each for name, each in parsed.items() if each.symbols}


def coverage(parsed: ParsedDump) -> str:
    """What the dump cannot tell. A kind of line that is absent may have been filtered out."""
    types = set(parsed.dump.types)
    kinds = {"strong functions": "T", "weak symbols": "WVu", "data": "BDR", "imports": "Uwv"}
    lacking = [kind for kind, letters in kinds.items() if not types & set(letters)]
    if parsed.dump.demangled:
        lacking.append("mangled names")
    lacking += ["dependencies", "device code"]
    return f"a dump with only {', '.join(parsed.dump.types)} lines: it does not cover {', '.join(lacking)}"
