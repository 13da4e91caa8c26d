"""The symbols of object files, alone or in a static archive."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from ixprobe.formats.elf.layout import SHT_SYMTAB, BadElf, Layout, aligned
from ixprobe.formats.elf.parsing import parse_object_file, text_of

ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC = b"!<arch>\n", b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60
_ET_REL = 1
_LOCAL, _WEAK = 0, 2


@dataclass
class ObjectFile:
    machine: str
    defined: set[str] = field(default_factory=set)
    undefined: dict[str, bool] = field(default_factory=dict)  # whether each is weak


class Member(NamedTuple):
    name: str
    start: int | None  # None in a thin archive, whose members are files beside it
    size: int


class _Symbol(NamedTuple):
    """A copy of what we use of lief's symbol, which is valid only as long as its binary lives."""

    name: str
    binding: int
    is_defined: bool


def _static_symbols(elf: Layout) -> list[_Symbol]:
    """Return the symbols of .symtab, after checking that lief read them all."""
    declared = sum(section.size for section in elf.sections if section.type == SHT_SYMTAB) // elf.formats.symbol.size
    binary = parse_object_file(elf.read(0, elf.size, "the object file"))
    symbols = [_Symbol(text_of(each.name), each.information >> 4, bool(each.shndx)) for each in binary.symtab_symbols]
    if len(symbols) != declared:
        raise BadElf("it is no object file, or is cut short")
    return symbols


def read_object(file: BinaryIO, start: int = 0, size: int | None = None) -> ObjectFile:
    file.seek(start)
    if file.read(4) == b"BC\xc0\xde":
        raise BadElf("it is LLVM bitcode; compile it without -flto")
    elf = Layout(file, start, size)
    if elf.file_type != _ET_REL or not elf.sections:
        raise BadElf("it is no object file, or is cut short")
    found = ObjectFile(elf.machine)
    for symbol in _static_symbols(elf):
        if symbol.binding == _LOCAL:
            continue
        if symbol.is_defined:
            found.defined.add(symbol.name)
        else:
            found.undefined[symbol.name] = symbol.binding == _WEAK
    if "__gnu_lto_slim" in found.defined:
        raise BadElf("it holds only link-time code; compile it without -flto, or with -ffat-lto-objects")
    return found


def members(file: BinaryIO) -> Iterator[Member]:
    """Of a GNU archive. `/` is its index, and `//` holds the names that are too long for a header."""
    end = file.seek(0, 2)
    file.seek(0)
    is_thin, position, long_names = file.read(8) == THIN_ARCHIVE_MAGIC, 8, b""
    while position < end:
        file.seek(position)
        header = file.read(_MEMBER_HEADER_BYTES)
        name, size = header[:16].decode(errors="replace").strip(), header[48:58].strip()
        if header[58:] != b"`\n" or not size.isdigit():
            raise BadElf(f"the archive is damaged or cut short at byte {position:,}")
        start, is_special = position + _MEMBER_HEADER_BYTES, name in ("/", "//", "/SYM64/")
        stored = int(size) if is_special or not is_thin else 0
        if start + stored > end:
            raise BadElf(f"the archive is cut short in the member at byte {position:,}")
        if name == "//":
            long_names = file.read(stored)
        elif name.startswith("/") and name[1:].isdigit():
            name = long_names[int(name[1:]) : int(name[1:]) + 4096].partition(b"\n")[0].decode(errors="replace")
        if not is_special:
            yield Member(name.rstrip("/"), None if is_thin else start, int(size))
        position = aligned(start + stored, 2)
