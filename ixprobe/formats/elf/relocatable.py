"""Read the symbols of object files, and list the members of static archives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from ixprobe.formats.elf.layout import SHT_SYMTAB, BadElf, Layout, aligned
from ixprobe.formats.elf.parsing import parse_object_file, text_of

ARCHIVE_MAGIC, THIN_ARCHIVE_MAGIC = b"!<arch>\n", b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60
_ET_REL = 1
_LOCAL, _WEAK = 0, 2  # symbol bindings, the high four bits of st_info
_LLVM_BITCODE_MAGIC = b"BC\xc0\xde"


@dataclass
class ObjectFile:
    """The non-local symbols of one object file, by mangled name."""

    machine: str
    defined: set[str] = field(default_factory=set)
    undefined: dict[str, bool] = field(default_factory=dict)  # the value tells whether the reference is weak


class Member(NamedTuple):
    """A file in a static archive."""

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
    symbols = [
        _Symbol(text_of(symbol.name), binding=symbol.information >> 4, is_defined=bool(symbol.shndx))
        for symbol in binary.symtab_symbols
    ]
    if len(symbols) != declared:
        raise BadElf("it is no object file, or is cut short")
    return symbols


def read_object(file: BinaryIO, start: int = 0, size: int | None = None) -> ObjectFile:
    """Return the symbols of the object file at offset `start`. Raise BadElf if it is not one, or has only LTO code."""
    file.seek(start)
    if file.read(4) == _LLVM_BITCODE_MAGIC:
        raise BadElf("it is LLVM bitcode; compile it without -flto")
    elf = Layout(file, start, size)
    if elf.file_type != _ET_REL or not elf.sections:
        raise BadElf("it is no object file, or is cut short")
    object_file = ObjectFile(elf.machine)
    for symbol in _static_symbols(elf):
        if symbol.binding == _LOCAL:
            continue
        if symbol.is_defined:
            object_file.defined.add(symbol.name)
        else:
            object_file.undefined[symbol.name] = symbol.binding == _WEAK
    if "__gnu_lto_slim" in object_file.defined:
        raise BadElf("it holds only link-time code; compile it without -flto, or with -ffat-lto-objects")
    return object_file


def members(file: BinaryIO) -> Iterator[Member]:
    """Yield the members of a GNU archive. Raise BadElf if it is damaged."""
    end = file.seek(0, 2)
    file.seek(0)
    is_thin = file.read(8) == THIN_ARCHIVE_MAGIC
    position = 8
    long_names = b""
    while position < end:
        file.seek(position)
        header = file.read(_MEMBER_HEADER_BYTES)
        name = header[:16].decode(errors="replace").strip()
        size = header[48:58].strip()
        if header[58:] != b"`\n" or not size.isdigit():
            raise BadElf(f"the archive is damaged or cut short at byte {position:,}")
        start = position + _MEMBER_HEADER_BYTES
        # `/` and `/SYM64/` are the symbol index, and `//` holds the names that are too long for a header.
        is_special = name in ("/", "//", "/SYM64/")
        stored = int(size) if is_special or not is_thin else 0
        if start + stored > end:
            raise BadElf(f"the archive is cut short in the member at byte {position:,}")
        if name == "//":
            long_names = file.read(stored)
        elif name.startswith("/") and name[1:].isdigit():  # an offset into the long names
            offset = int(name[1:])
            name = long_names[offset : offset + 4096].partition(b"\n")[0].decode(errors="replace")
        if not is_special:
            yield Member(name.rstrip("/"), None if is_thin else start, int(size))
        position = aligned(start + stored, 2)  # each header starts at an even offset
