"""The lines of a dump as the tool meant them: unwrapped, in nm's form, and each under its library."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ixprobe.formats.dumps.other_tools import as_nm
from ixprobe.support import limits
from ixprobe.support.errors import InputError

# Optional: the file name of `nm -A`, the address, and the size of `nm -S`.
_SYMBOL = re.compile(
    r"(?:\S+:)?\s*(?:(?P<address>[0-9a-fA-F]{8,16})\s+(?:(?P<size>[0-9a-fA-F]{8,16})\s+)?)?"
    r"(?P<letter>[ABCDGRSTUVWiuvwabdgnrst])\s+(?P<name>\S.*)"
)
_SOURCE_PLACE = re.compile(r"(?:\t| +(?=/))[^\t]*:\d+(?: \(discriminator \d+\))?$")  # of `nm -l`
# As nm, objdump and readelf head each file's symbols, and as people do with `echo`.
_HEADING = re.compile(
    r"[\s#=*>\[-]*(?:File: )?(?P<library>[^\s:\[@]+\.so(?:\.\d[\d.]*)?)(?::(?:\s.*|[0-9a-f]{8}.*)?|[\s=*<\]-]*)"
)
_PIECE_OF_A_NAME = re.compile(r"[\w.$@]+")
_NARROWEST_TERMINAL = 60


class Line(NamedTuple):
    number: int
    text: str
    symbol: re.Match[str] | None


def _is_name(text: str) -> bool:
    return " " not in text or "(" in text or "::" in text


def symbol_in(text: str) -> re.Match[str] | None:
    """Only an import has no address; that keeps prose such as "A note" out."""
    line = as_nm(text.rstrip())
    match = _SYMBOL.fullmatch(_SOURCE_PLACE.sub("", line) if line[-1:] in "0123456789)" and ":" in line else line)
    if match is None or "[...]" in line:  # readelf cuts long names without -W
        return None
    is_an_import = match["letter"] in "Uwv" and (text[0].isspace() or _is_name(match["name"]))
    return match if match["address"] or is_an_import else None


def _goes_on(start: str, rest: str) -> bool:
    """Whether a line is the rest of one that filled the terminal, and not a prompt or a title after it."""
    is_a_version = "@" in start and _PIECE_OF_A_NAME.fullmatch(rest)  # which may be named like a library
    if symbol_in(rest) or (_HEADING.fullmatch(rest) and not is_a_version) or not rest.strip():
        return False
    is_open = start.count("(") > start.count(")") or ("::" in start and "(" not in start and "$ " not in rest)
    return is_open or rest.startswith((" const", "@")) or _PIECE_OF_A_NAME.fullmatch(rest.rstrip()) is not None


def _unwrapped(lines: list[str]) -> Iterator[Line]:
    width, place = max(map(len, lines)), 0
    while place < len(lines):
        number, text = place + 1, lines[place]
        place += 1
        while (
            place < len(lines)
            and len(lines[place - 1]) == width >= _NARROWEST_TERMINAL
            and _goes_on(text, lines[place])
        ):
            text, place = text + lines[place], place + 1
            if len(text) > limits.NAME_LENGTH:
                break
        if len(text) > limits.NAME_LENGTH:
            raise InputError(f"line {number} is longer than the limit of {limits.NAME_LENGTH:,} characters")
        yield Line(number, text, symbol_in(text))


def by_library(text: str) -> dict[str, list[Line]]:
    """What no heading names is under the empty name."""
    found: dict[str, list[Line]] = {}
    library = ""
    for line in _unwrapped(text.split("\n")):
        heading = _HEADING.fullmatch(line.text) if ".so" in line.text else None
        library = heading["library"] if heading else library
        if line.symbol or not heading:
            found.setdefault(library, []).append(line)
    return found
