"""Where things lie in an ELF file. Only headers are read, so memory does not follow the file's size."""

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


class BadElf(InputError):
    """The file is cut short or inconsistent."""


class Segment(NamedTuple):
    type: int
    offset: int
    address: int
    size: int


class Section(NamedTuple):
    name: str
    type: int
    offset: int
    size: int
    link: int
    address: int


@dataclass(frozen=True)
class Formats:
    """The struct layouts of one ELF class and byte order."""

    wide: bool
    order: str

    def of(self, wide: str, narrow: str = "") -> struct.Struct:
        return struct.Struct(self.order + (wide if self.wide or not narrow else narrow))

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
        """The name's offset and the info byte of a symbol, for the kernels in device code."""
        return self.of("IB19x", "I8xB3x")


class Layout:
    """An ELF file, or one embedded at `start` in another."""

    def __init__(self, file: BinaryIO, start: int = 0, size: int | None = None) -> None:
        self._file, self._start = file, start
        self.size = file.seek(0, 2) if size is None else size
        self.ident = self.read(0, 16, "the ELF header")
        if self.ident[:4] != MAGIC or self.ident[4] not in (1, 2) or self.ident[5] not in (1, 2):
            raise BadElf("not an ELF file")
        self.formats = Formats(self.ident[4] == 2, "<" if self.ident[5] == 1 else ">")
        header = self.formats.header.unpack(self.read(0, self.formats.header.size, "the ELF header"))
        self.file_type: int = header[1]
        self.machine_code: int = header[2]
        self._segments_at, self._sections_at = header[5:7]
        self._segment_count, _, self._section_count, self._names_index = header[10:14]

    @property
    def machine(self) -> str:
        name = _MACHINES.get(self.machine_code, f"machine-{self.machine_code}")
        if name == "ppc64":
            return "ppc64le" if self.formats.order == "<" else name
        narrow = "-32" if not self.formats.wide and name not in ("i386", "arm", "ppc") else ""
        return name + narrow + ("-be" if self.formats.order == ">" and name != "ppc" else "")

    def read(self, offset: int, size: int, what: str) -> bytes:
        if offset + size > self.size:
            raise BadElf(f"truncated: {what} ends at byte {offset + size:,}, and the file has {self.size:,}")
        if size > limits.TABLE_BYTES:
            raise BadElf(f"{what} is larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
        self._file.seek(self._start + offset)
        return self._file.read(size)

    @cached_property
    def segments(self) -> list[Segment]:
        layout = self.formats.segment
        rows = layout.iter_unpack(self.read(self._segments_at, self._segment_count * layout.size, "the segment table"))
        skip = 1 if self.formats.wide else 0  # ELF64 puts the flags second
        return [Segment(row[0], row[1 + skip], row[2 + skip], row[4 + skip]) for row in rows]

    @property
    def section_table_is_cut(self) -> bool:
        return bool(self._sections_at + self._section_count * self.formats.section.size > self.size)

    @cached_property
    def sections(self) -> list[Section]:
        """Empty where the table is stripped or unusable; the loader does not need it."""
        if not self._sections_at or self._names_index >= self._section_count:
            return []
        layout = self.formats.section
        try:
            rows = list(layout.iter_unpack(self.read(self._sections_at, self._section_count * layout.size, "sections")))
            names = self.read(rows[self._names_index][4], rows[self._names_index][5], "section names")
        except BadElf:
            return []
        return [Section(c_string(names, row[0]), row[1], row[4], row[5], row[6], row[3]) for row in rows]

    def section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name and section.type != SHT_NOBITS), None)

    def dynamic_strings(self) -> bytes:
        """Return the bytes of .dynstr, to search for a name without parsing. Empty without section headers."""
        section = self.section(".dynstr")
        if section is None:
            return b""
        return self.read(section.offset, section.size, "its names")

    def chunks(self, section: Section, overlap: int) -> Iterator[bytes]:
        """A section in pieces that overlap, so that a search misses nothing shorter than the overlap."""
        step = 8 * limits.MIB
        for start in range(0, section.size, step):
            yield self.read(section.offset + start, min(step + overlap, section.size - start), section.name)

    def notes(self, offset: int, size: int) -> Iterator[tuple[bytes, int, bytes]]:
        """Owner, type and content of each note."""
        data, header, position = self.read(offset, size, "a note"), self.formats.of("III"), 0
        while position + header.size <= len(data):
            owner_size, content_size, kind = header.unpack_from(data, position)
            owner_at = position + header.size
            content_at = owner_at + aligned(owner_size, 4)
            yield (
                data[owner_at : owner_at + owner_size].rstrip(b"\0"),
                kind,
                data[content_at : content_at + content_size],
            )
            position = content_at + aligned(content_size, 4)

    def build_id(self) -> str | None:
        for segment in self.segments:
            if segment.type == PT_NOTE and segment.size <= limits.MIB and segment.offset + segment.size <= self.size:
                for owner, kind, content in self.notes(segment.offset, segment.size):
                    if (owner, kind) == (b"GNU", _NT_GNU_BUILD_ID):
                        return content.hex()
        return None


def aligned(number: int, boundary: int) -> int:
    return -(-number // boundary) * boundary


def c_string(data: bytes, start: int) -> str:
    end = data.find(b"\0", start, start + limits.NAME_LENGTH)
    return data[start : max(end, start)].decode(errors="backslashreplace")
