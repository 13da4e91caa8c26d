"""Text helpers for building messages, cleaning output, and reading the user's text files."""

import difflib
import io
import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.secrets import redact

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_DEVICE_UUID = re.compile(r"\b(GPU|MIG)-[0-9a-fA-F][0-9a-fA-F-]{5,}")


def unicode_only(text: str) -> str:
    """Return valid Unicode, in which the undecodable bytes of a file name are written as hexadecimal escapes."""
    if text.isascii():
        return text
    # Python decodes such a byte 0xNN to the lone surrogate U+DCNN.
    return text.encode(errors="backslashreplace").decode().replace("\\udc", "\\x")


def printable(text: str) -> str:
    """Redact the text and escape its control characters, so that it cannot steer a terminal or split a row."""
    text = redact(text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in unicode_only(text))


def without_colours(text: str) -> str:
    """Remove ANSI escape sequences, such as colour codes."""
    return _COLOUR_CODE.sub("", text)


def without_uuids(text: str) -> str:
    """Hide the UUIDs of GPUs and MIG instances."""
    return _DEVICE_UUID.sub(r"\1-(hidden)", text)


def count(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in "1 file" or "1,200 files". Give `plural` if it is irregular."""
    if number == 1:
        return f"{number:,} {noun}"
    return f"{number:,} {plural or noun + 's'}"


def joined(separator: str, *parts: str | None) -> str:
    """Join the parts, leaving out those that are empty or None."""
    return separator.join(part for part in parts if part)


def some(items: Sequence[str], most: int = 3) -> str:
    """List the first items and count the rest, as in "a, b, c and 2 more"."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return "; did you mean X?" to append to a message, or an empty string if no known word is close."""
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""


def choices_hint(word: str, known: Collection[str]) -> str:
    """Return a hint to append to a message: the closest known word or, if none is close, all of them."""
    return did_you_mean(word, known) or f"; choose from {', '.join(known)}"


def version_key(text: str) -> tuple[int, ...]:
    """Return the numbers in a version string, for sorting and comparing."""
    return tuple(int(number) for number in re.findall(r"\d{1,18}", text))


def user_text(file: BinaryIO, name: str, most_bytes: int = limits.TEXT_FILE_BYTES) -> str:
    """Read and close a text file that a person saved: UTF-8 with or without a BOM, and with any line ending."""
    too_large = InputError(f"{name}: larger than the limit of {most_bytes // limits.MIB} MiB")
    if os.fstat(file.fileno()).st_size > most_bytes:
        raise too_large
    with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as decoded:
        text = decoded.read(most_bytes + 1)
    if len(text) > most_bytes:  # a pipe states no size
        raise too_large
    if "\0" in text:
        raise InputError(f"{name}: binary or UTF-16; save it as UTF-8 text")
    return text


def read_user_text(path: Path, most_bytes: int = limits.TEXT_FILE_BYTES) -> str:
    """Read the file at a path as `user_text` does. Raise an InputError if it cannot be read."""
    try:
        with path.open("rb") as file:
            return user_text(file, str(path), most_bytes)
    except OSError as error:
        raise InputError(f"{path}: {describe(error)}") from error


def with_article(word: str) -> str:
    """Put "a" or "an" before a word, by its first letter."""
    return f"an {word}" if word[:1].lower() in "aeiou" else f"a {word}"


def has_word(text: str, word: str) -> bool:
    """Tell whether the text contains the word as a whole name, and not only as part of a longer one."""
    if word not in text:
        return False
    # A pattern that starts with plain text is found many times faster than one that starts with \b.
    before = rf"(?<!\w{re.escape(word)})" if word[:1].isidentifier() else ""
    after = r"\b" if word[-1:].isidentifier() else ""
    return re.search(re.escape(word) + before + after, text) is not None
