"""Split a dump into lines: rejoin those that a terminal wrapped, match their symbols, and group them by library."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ixprobe.formats.dumps.other_tools import as_nm
from ixprobe.support import limits
from ixprobe.support.errors import InputError

# A line of nm. The file name of `nm -A`, the address, and the size of `nm -S` are optional.
_SYMBOL = re.compile(
    r"(?:\S+:)?\s*(?:(?P<address>[0-9a-fA-F]{8,16})\s+(?:(?P<size>[0-9a-fA-F]{8,16})\s+)?)?"
    r"(?P<letter>[ABCDGRSTUVWiuvwabdgnrst])\s+(?P<name>\S.*)"
)
_SOURCE_LOCATION = re.compile(r"(?:\t| +(?=/))[^\t]*:\d+(?: \(discriminator \d+\))?$")  # of `nm -l`
# The heading before each file's symbols, as nm, objdump and readelf print it, or as people write it with `echo`.
_HEADING = re.compile(
    r"[\s#=*>\[-]*(?:File: )?(?P<library>[^\s:\[@]+\.so(?:\.\d[\d.]*)?)(?::(?:\s.*|[0-9a-f]{8}.*)?|[\s=*<\]-]*)"
)
_PIECE_OF_A_NAME = re.compile(r"[\w.$@]+")
_NARROWEST_TERMINAL = 60


class Line(NamedTuple):
    """One line of a dump, after unwrapping."""

    number: int
    text: str
    symbol: re.Match[str] | None  # with the groups address, size, letter and name; None for other text


def _looks_like_a_name(text: str) -> bool:
    return " " not in text or "(" in text or "::" in text


def symbol_in(text: str) -> re.Match[str] | None:
    """Match a line of nm, objdump or readelf as a symbol; return None for any other text."""
    line = as_nm(text.rstrip())
    may_have_location = line[-1:] in "0123456789)" and ":" in line
    match = _SYMBOL.fullmatch(_SOURCE_LOCATION.sub("", line) if may_have_location else line)
    if match is None or "[...]" in line:  # readelf cuts long names without -W
        return None
    # Only an import may lack an address. That keeps out prose such as "A note".
    is_an_import = match["letter"] in "Uwv" and (text[0].isspace() or _looks_like_a_name(match["name"]))
    if match["address"] or is_an_import:
        return match
    return None


def _is_continuation(start: str, rest: str) -> bool:
    """Tell whether `rest` continues a line that filled the terminal, instead of being a prompt or a heading."""
    is_a_version = "@" in start and _PIECE_OF_A_NAME.fullmatch(rest)  # a version may be named like a library
    if symbol_in(rest) or (_HEADING.fullmatch(rest) and not is_a_version) or not rest.strip():
        return False
    if start.count("(") > start.count(")"):  # the parameter list is still open
        return True
    if "::" in start and "(" not in start and "$ " not in rest:  # the parameter list may be still to come
        return True
    return rest.startswith((" const", "@")) or _PIECE_OF_A_NAME.fullmatch(rest.rstrip()) is not None


def _unwrap(lines: list[str]) -> Iterator[Line]:
    """Yield the lines with wrapped ones rejoined. The longest line is taken as the terminal's width."""
    width = max(map(len, lines))
    may_be_wrapped = width >= _NARROWEST_TERMINAL
    index = 0
    while index < len(lines):
        number = index + 1
        text = lines[index]
        index += 1
        while may_be_wrapped and index < len(lines):
            if len(lines[index - 1]) != width or not _is_continuation(text, lines[index]):
                break
            text += lines[index]
            index += 1
            if len(text) > limits.NAME_LENGTH:
                break
        if len(text) > limits.NAME_LENGTH:
            raise InputError(f"line {number} is longer than the limit of {limits.NAME_LENGTH:,} characters")
        yield Line(number, text, symbol_in(text))


def by_library(text: str) -> dict[str, list[Line]]:
    """Group a dump's lines by the library in the last heading. Lines before any heading have the key ""."""
    groups: dict[str, list[Line]] = {}
    library = ""
    for line in _unwrap(text.split("\n")):
        heading = _HEADING.fullmatch(line.text) if ".so" in line.text else None
        if heading:
            library = heading["library"]
        if line.symbol or not heading:  # with `nm -A`, each line is both a heading and a symbol
            groups.setdefault(library, []).append(line)
    return groups
