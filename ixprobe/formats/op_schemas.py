"""Torch op schemas and namespaces as they lie in a binary. What is not found here may still be registered."""

import re
from collections.abc import Iterator

from ixprobe.formats.elf.layout import Layout

_MOST_SCHEMA_BYTES = 4096
_TYPE = (
    r"(?:Tensor|Scalar\w*|Sym\w+|int|float|bool|str|complex|Device|Generator|Layout|MemoryFormat|Stream|Any|Dict"
    r"|__torch__[\w.]*)"
)
_TYPED = rf"{_TYPE}(?:\([^()]*\)|\[\d*\]|[!?])*"
_SCHEMA = re.compile(r"(?:(\w+)::)?([A-Za-z_]\w*)(?:\.(\w+))?(\((?:[^()]|\([^()]*\))*\))\s*$", re.ASCII)
_FIRST_PARAMETER = re.compile(rf"\(\s*(\)|\*\s*,|{_TYPED}\s*\w)")
_RETURNS = re.compile(rf"\s*(\(\s*\)|{_TYPED}( \w+)?|\((\s*{_TYPED}( \w+)?\s*,?)+\))\s*")
# The static functions that TORCH_LIBRARY defines; the mangled length tells where the namespace ends.
_REGISTRAR = re.compile(rb"_ZL(\d{1,3})(TORCH_LIBRARY_(FRAGMENT_)?(?:static_)?init_)(\w+)")


def parse(before: str, after: str) -> tuple[str, str, str] | None:
    """Name, overload and schema from the text on both sides of an arrow. The compiler may have cut the result off."""
    match = _SCHEMA.search(before)
    if not match or not _FIRST_PARAMETER.match(match[4]):
        return None
    returns = after.strip() if _RETURNS.fullmatch(after[:300]) else ""
    if not returns and (match[4] == "()" or before[: match.start()].endswith((" ", ".", ">"))):
        return None  # as likely a piece of C++ in a message
    parameters = re.sub(r",\s*", ", ", re.sub(r"(?<=\() | (?=[),])", "", " ".join(match[4].split())))
    return "::".join(filter(None, match.group(1, 2))), match[3] or "", f"{parameters} -> {returns}".rstrip()


def schemas(elf: Layout) -> Iterator[tuple[str, str, str]]:
    section = elf.section(".rodata")
    for chunk in elf.chunks(section, _MOST_SCHEMA_BYTES) if section else ():
        for arrow in re.finditer(rb"\) {0,40}->", chunk):
            start = chunk.rfind(b"\0", max(0, arrow.start() - _MOST_SCHEMA_BYTES), arrow.start()) + 1
            end = chunk.find(b"\0", arrow.end(), arrow.end() + 300)
            if (start or arrow.start() < _MOST_SCHEMA_BYTES) and b"(" in (before := chunk[start : arrow.start() + 1]):
                after = chunk[arrow.end() : max(end, arrow.end())]
                if found := parse(before.decode("latin-1"), after.decode("latin-1")):
                    yield found


def namespaces(elf: Layout) -> set[str]:
    found, section = set(), elf.section(".strtab")
    for chunk in elf.chunks(section, 1024) if section else ():
        for match in _REGISTRAR.finditer(chunk):
            name = match[4][: int(match[1]) - len(match[2])].decode()
            found.add(name.rpartition("_")[0] if match[3] else name)
    return found - {""}
