"""Locate the segments, sections and notes of an ELF file. Only headers are read, so large files need little memory."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import BinaryIO, NamedTuple

from ixprobe.support import limits
from ixprobe.support.errors import InputError

MAGIC = b"\x7fELF"
PT_LOAD, PT_DYNAMIC, PT_NOTE = 1, 2, 4
SHT_SYMTAB, SHT_STRTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 3, 7, 8, 11

_MACHINES = {3: "i386", 8: "mips", 20: "ppc", 21: "ppc64", 22: "s390", 40: "arm", 62: "x86_64", 183: "aarch64"}
_MACHINES |= {190: "cuda", 243: "riscv", 248: "iluvatar", 258: "loongarch"}
_NT_GNU_BUILD_ID = 3
_ALWAYS_32_BIT = ("i386", "arm", "ppc")


class BadElf(InputError):
    """The error for a file that is not ELF, is truncated or inconsistent, or cannot be analysed."""


class Segment(NamedTuple):
    """A program header. `size` is the size in the file (p_filesz)."""

    type: int
    offset: int
    address: int
    size: int


class Section(NamedTuple):
    """A section header."""

    name: str
    type: int
    offset: int
    size: int
    link: int
    address: int


@dataclass(frozen=True)
class Formats:
    """The struct layouts of one ELF class and byte order."""

    wide: bool  # True for ELF64
    order: str  # the byte order, as a prefix for `struct`

    def of(self, wide: str, narrow: str = "") -> struct.Struct:
        """Return the struct for this class: `wide` for ELF64, and `narrow` for ELF32 if that differs."""
        if narrow and not self.wide:
            return struct.Struct(self.order + narrow)
        return struct.Struct(self.order + wide)

    @property
    def header(self) -> struct.Struct:
        return self.of("16sHHIQQQIHHHHHH", "16sHHIIIIIHHHHHH")

    @property
    def segment(self) -> struct.Struct:
        return self.of("IIQQQQQQ", "IIIIIIII")

    @property
    def section(self) -> struct.Struct:
        return self.of("IIQQQQIIQQ", "IIIIIIIIII")

    @property
    def symbol(self) -> struct.Struct:
        """The layout of a symbol table entry. It unpacks only st_name and st_info."""
        return self.of("IB19x", "I8xB3x")


class Layout:
    """The headers of an ELF file, which may be embedded at offset `start` in another file."""

    def __init__(self, file: BinaryIO, start: int = 0, size: int | None = None) -> None:
        self._file = file
        self._start = start
        self.size = file.seek(0, 2) if size is None else size
        self.ident = self.read(0, 16, "the ELF header")
        # Byte 4 is the class (1: 32-bit, 2: 64-bit), and byte 5 the byte order (1: little-endian, 2: big-endian).
        if self.ident[:4] != MAGIC or self.ident[4] not in (1, 2) or self.ident[5] not in (1, 2):
            raise BadElf("not an ELF file")
        self.formats = Formats(wide=self.ident[4] == 2, order="<" if self.ident[5] == 1 else ">")
        header = self.formats.header.unpack(self.read(0, self.formats.header.size, "the ELF header"))
        self.file_type: int = header[1]
        self.machine_code: int = header[2]
        self._segment_table_offset, self._section_table_offset = header[5:7]
        self._segment_count, _, self._section_count, self._names_index = header[10:14]

    @property
    def machine(self) -> str:
        """The architecture's name, such as x86_64, with `-32` or `-be` for a variant that the name does not imply."""
        name = _MACHINES.get(self.machine_code, f"machine-{self.machine_code}")
        is_big_endian = self.formats.order == ">"
        if name == "ppc64":
            return name if is_big_endian else "ppc64le"
        suffix = ""
        if not self.formats.wide and name not in _ALWAYS_32_BIT:
            suffix += "-32"
        if is_big_endian and name != "ppc":
            suffix += "-be"
        return name + suffix

    def read(self, offset: int, size: int, what: str) -> bytes:
        """Return the bytes at an offset. Raise BadElf, naming `what`, if they pass the file's end or the size limit."""
        if offset + size > self.size:
            raise BadElf(f"truncated: {what} ends at byte {offset + size:,}, and the file has {self.size:,}")
        if size > limits.TABLE_BYTES:
            raise BadElf(f"{what} is larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
        self._file.seek(self._start + offset)
        return self._file.read(size)

    @cached_property
    def segments(self) -> list[Segment]:
        layout = self.formats.segment
        table = self.read(self._segment_table_offset, self._segment_count * layout.size, "the segment table")
        skip = 1 if self.formats.wide else 0  # ELF64 puts the flags second
        return [
            Segment(type=row[0], offset=row[1 + skip], address=row[2 + skip], size=row[4 + skip])
            for row in layout.iter_unpack(table)
        ]

    @property
    def section_table_is_cut(self) -> bool:
        """Whether the section header table runs past the end of the file."""
        return bool(self._section_table_offset + self._section_count * self.formats.section.size > self.size)

    @cached_property
    def sections(self) -> list[Section]:
        """The section headers. Empty if their table is stripped or unusable, since the loader does not need it."""
        if not self._section_table_offset or self._names_index >= self._section_count:
            return []
        layout = self.formats.section
        try:
            table = self.read(self._section_table_offset, self._section_count * layout.size, "sections")
            rows = list(layout.iter_unpack(table))
            names_offset, names_size = rows[self._names_index][4:6]
            names = self.read(names_offset, names_size, "section names")
        except BadElf:
            return []
        return [
            Section(c_string(names, name_offset), kind, offset, size, link, address)
            for name_offset, kind, _flags, address, offset, size, link, *_ in rows
        ]

    def section(self, name: str) -> Section | None:
        """Return the first section with this name that has content in the file."""
        for section in self.sections:
            if section.name == name and section.type != SHT_NOBITS:
                return section
        return None

    def dynamic_strings(self) -> bytes:
        """Return the bytes of .dynstr, to search for a name without parsing. Empty without section headers."""
        section = self.section(".dynstr")
        if section is None:
            return b""
        return self.read(section.offset, section.size, "its names")

    def chunks(self, section: Section, overlap: int) -> Iterator[bytes]:
        """Yield a section in overlapping pieces, so that a search misses no match shorter than the overlap."""
        step = 8 * limits.MIB
        for start in range(0, section.size, step):
            yield self.read(section.offset + start, min(step + overlap, section.size - start), section.name)

    def notes(self, offset: int, size: int) -> Iterator[tuple[bytes, int, bytes]]:
        """Yield the owner, type and content of each note in a range of the file."""
        data = self.read(offset, size, "a note")
        header = self.formats.of("III")
        position = 0
        while position + header.size <= len(data):
            owner_size, content_size, kind = header.unpack_from(data, position)
            owner_start = position + header.size
            content_start = owner_start + aligned(owner_size, 4)  # the owner and the content are padded to 4 bytes
            owner = data[owner_start : owner_start + owner_size].rstrip(b"\0")
            yield owner, kind, data[content_start : content_start + content_size]
            position = content_start + aligned(content_size, 4)

    def build_id(self) -> str | None:
        """Return the GNU build ID in hexadecimal; None if the file has none."""
        for segment in self.segments:
            if segment.type == PT_NOTE and segment.size <= limits.MIB and segment.offset + segment.size <= self.size:
                for owner, kind, content in self.notes(segment.offset, segment.size):
                    if (owner, kind) == (b"GNU", _NT_GNU_BUILD_ID):
                        return content.hex()
        return None


def aligned(number: int, boundary: int) -> int:
    """Round a number up to a multiple of `boundary`."""
    return -(-number // boundary) * boundary


def c_string(data: bytes, start: int) -> str:
    """Return the NUL-terminated string at an offset; an empty string if it does not end within the length limit."""
    end = data.find(b"\0", start, start + limits.NAME_LENGTH)
    return data[start : max(end, start)].decode(errors="backslashreplace")
