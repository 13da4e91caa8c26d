"""`nm -D` output saved as text, mangled or demangled."""

import re
from dataclasses import dataclass

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.records import Dump, Symbol
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import without_colours

# Optional: the file name of `nm -A`, the address, and the size of `nm -S`.
_LINE = re.compile(
    r"(?:\S+:)?\s*(?:([0-9a-fA-F]{8,16})\s+(?:([0-9a-fA-F]{8,16})\s+)?)?([ABCDGRSTUVWiuvwabdgnrst])\s+(\S.*)"
)
_LOOKS_LIKE_A_SYMBOL = re.compile(r"\s*[0-9a-fA-F]{8,16}\b|.*\b_Z[A-Z\d]")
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


def _match(line: str) -> re.Match[str] | None:
    """Only an import has no address; that keeps prose such as "A note" out."""
    match = _LINE.fullmatch(line.rstrip())
    if match and (match[1] or (match[3] in "Uwv" and (line[0].isspace() or _is_name(match[4])))):
        return match
    return None


def _is_name(text: str) -> bool:
    return " " not in text or "(" in text or "::" in text


def is_dump(head: bytes) -> bool:
    """NULs are dropped so that a UTF-16 dump is recognised, and then refused with its cause."""
    lines = without_colours(head.replace(b"\0", b"").decode("ascii", "ignore")).splitlines()
    return any(match and (match[1] or line.startswith(" " * 8)) for line in lines for match in [_match(line)])


def parse(text: str, file: str) -> ParsedDump:
    symbols: set[Symbol] = set()
    letters: set[str] = set()
    unread = []
    libraries = set()
    for number, line in enumerate(without_colours(text).split("\n"), 1):
        if len(line) > limits.NAME_LENGTH:
            raise InputError(f"line {number} is longer than the limit of {limits.NAME_LENGTH:,} characters")
        if header := re.match(r"(\S+\.so[\d.]*):(?:\s|[0-9a-f]{8}|$)", line):
            libraries.add(header[1])
        match = _match(line)
        if not match:
            unread += [number] if _LOOKS_LIKE_A_SYMBOL.match(line) else []
        elif match[3] in _LETTERS:  # the other letters are local symbols, which nothing can link to
            letters.add(match[3])
            symbols.add(_symbol(match))
            if len(symbols) > limits.SYMBOLS_PER_LIBRARY:
                raise InputError(f"more symbols than the limit of {limits.SYMBOLS_PER_LIBRARY:,}")
    if len(libraries) > 1:
        raise InputError(f"it holds {len(libraries)} libraries; save one dump a library, named after it")
    if not symbols:
        raise InputError("it holds no lines of `nm -D`")
    demangled = any(not symbol.mangled for symbol in symbols)
    return ParsedDump(list(symbols), Dump(file, "".join(sorted(letters)), demangled), unread)


def _symbol(match: re.Match[str]) -> Symbol:
    tag = version[0] if (version := _VERSION.search(match[4])) else ""
    text = match[4].removesuffix(tag)
    mangled, name = (text, demangle(text)) if _IDENTIFIER.fullmatch(text) else ("", text)
    size = str(int(match[2], 16)) if match[2] else ""
    return Symbol(mangled, tag, *_LETTERS[match[3]], size, "" if name == mangled else name)


def coverage(parsed: ParsedDump) -> str:
    """What the dump cannot tell. A kind of line that is absent may have been filtered out."""
    types = set(parsed.dump.types)
    kinds = {"strong functions": "T", "weak symbols": "WVu", "data": "BDR", "imports": "Uwv"}
    lacking = [kind for kind, letters in kinds.items() if not types & set(letters)]
    if parsed.dump.demangled:
        lacking.append("mangled names")
    lacking += ["dependencies", "device code"]
    return f"a dump with only {', '.join(parsed.dump.types)} lines: it does not cover {', '.join(lacking)}"
