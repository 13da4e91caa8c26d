"""A shared object as the loader would lay it out at address 0, with its relocations applied."""

import bisect
import mmap
from collections.abc import Iterator
from functools import cached_property
from typing import Any, BinaryIO, NamedTuple

from ixprobe.formats.elf.layout import PT_LOAD, BadElf, Layout, Section
from ixprobe.formats.elf.parsing import parse_shared_object, text_of

# Each import gets a made-up address from here on, so that a pointer to it is a number like any other.
FIRST_IMPORT = 1 << 44
_IMPORT_SPACING = 4096
# The loader's function that finds a thread's variable through a descriptor. It changes no register but its result.
TLS_RESOLVER = FIRST_IMPORT - 1
_TLS_DESCRIPTOR = {"x86_64": 36, "aarch64": 1031}
_HEADER_SIZE = 64
_STT_FUNC = 2
_RELATIVE = {"x86_64": 8, "aarch64": 1027}
# 64 (ABS64), GLOB_DAT and JUMP_SLOT, in each processor's ABI.
_BY_SYMBOL = {"x86_64": (1, 6, 7), "aarch64": (257, 1025, 1026)}
MACHINES = tuple(_RELATIVE)
# Version 1, with the encodings that every linker writes: a 4-byte count, and pairs of offsets from the header.
_UNWIND_HEADER = b"\x01\x1b\x03\x3b"


class DynamicSymbol(NamedTuple):
    name: str
    address: int
    is_function: bool


def _dynamic_symbol(index: int, symbol: Any) -> DynamicSymbol:
    address = symbol.value
    if not symbol.shndx:
        address = FIRST_IMPORT + index * _IMPORT_SPACING
    return DynamicSymbol(text_of(symbol.name), address, is_function=symbol.information & 0xF == _STT_FUNC)


class Image:
    def __init__(self, file: BinaryIO) -> None:
        self.elf = Layout(file)
        self.machine = self.elf.machine
        if self.machine not in MACHINES:
            raise BadElf(f"machine code for {self.machine} is not read")
        self._file = file
        self.text = self._required(".text")
        # Mapped, since the segment with the strings also holds gigabytes of device code.
        self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._segments = [each for each in self.elf.segments if each.type == PT_LOAD]
        self._constants = self.sections_named(".rodata")
        zeroed = (range(each.address, each.address + each.size) for each in self.elf.sections if each.name == ".bss")
        self.variables = next(zeroed, range(0))  # those that start as zero

    def _required(self, name: str) -> Section:
        section = self.elf.section(name)
        if section is None:
            raise BadElf(f"it has no section header for {name}")
        if section.offset + section.size > self.elf.size:
            raise BadElf(f"truncated in {name}")
        return section

    def content(self, section: Section, record_size: int = 1) -> bytes:
        return self.elf.read(section.offset, section.size // record_size * record_size, section.name)

    def sections_named(self, *starts: str) -> list[Section]:
        return [section for section in self.elf.sections if section.name.startswith(starts)]

    def bytes_at(self, address: int, size: int) -> bytes:
        """Fewer than asked for where the segment ends."""
        for segment in self._segments:
            into = address - segment.address
            if 0 <= into < segment.size:
                return self.data[segment.offset + into : segment.offset + min(into + size, segment.size)]
        return b""

    def word_at(self, address: int) -> int | None:
        if address in self.relocated:
            return self.relocated[address]
        # The ELF header lies at 0, but code that reads there has followed a null pointer.
        if address < _HEADER_SIZE or address >= FIRST_IMPORT:
            return None
        data = self.bytes_at(address, 8)
        if data:
            return int.from_bytes(data, "little")
        if address in self.variables:
            return 0
        return None

    def words_in(self, section: Section) -> list[int]:
        addresses = range(section.address, section.address + len(self.content(section, 8)), 8)
        return [word for word in map(self.word_at, addresses) if word]

    @cached_property
    def _linked(self) -> tuple[list[DynamicSymbol], dict[int, int]]:
        """Read the symbols and relocations together, so that lief's copy of the file can be freed."""
        binary = parse_shared_object(self._file, relocations=True)
        symbols = [_dynamic_symbol(index, symbol) for index, symbol in enumerate(binary.dynamic_symbols)]
        return symbols, self._relocated_words(binary, symbols)

    @property
    def symbols(self) -> list[DynamicSymbol]:
        return self._linked[0]

    @cached_property
    def relocated(self) -> dict[int, int]:
        """The value that the loader writes at each relocated address."""
        return self._linked[1]

    @cached_property
    def imports(self) -> dict[int, str]:
        return {each.address: each.name for each in self.symbols if each.address > FIRST_IMPORT}

    @cached_property
    def exported_functions(self) -> dict[str, int]:
        return {each.name: each.address for each in self.symbols if each.is_function and each.address < FIRST_IMPORT}

    @cached_property
    def names(self) -> dict[int, str]:
        return {address: name for name, address in self.exported_functions.items()} | self.imports

    def _relocated_words(self, binary: Any, symbols: list[DynamicSymbol]) -> dict[int, int]:
        words = {}
        for relocation in (*binary.dynamic_relocations, *binary.pltgot_relocations):
            # Packed relative ones (RELR) need no work: their addend lies in place, and the base is 0.
            if not relocation.is_rela:
                continue
            symbol_index, kind = divmod(relocation.r_info(binary.header.identity_class), 1 << 32)
            if kind == _RELATIVE[self.machine]:
                words[relocation.address] = relocation.addend
            elif kind == _TLS_DESCRIPTOR[self.machine]:
                words[relocation.address] = TLS_RESOLVER
            elif kind in _BY_SYMBOL[self.machine] and symbol_index < len(symbols):
                words[relocation.address] = symbols[symbol_index].address + relocation.addend
        return words

    def _unwound_functions(self) -> list[int]:
        """The unwinder's search table lists every function, and stripping leaves it."""
        section = self.elf.section(".eh_frame_hdr")
        table = self.content(section, 4) if section else b""
        if section is None or not table.startswith(_UNWIND_HEADER):
            raise BadElf("it has no unwind table that tells where its functions are")
        return [section.address + offset for offset in memoryview(table).cast("i")[3::2]]

    @cached_property
    def function_starts(self) -> list[int]:
        found = {*self._unwound_functions(), *self.exported_functions.values(), *self.initializers, self.text.address}
        return sorted(filter(self.is_code, found))

    @cached_property
    def functions(self) -> frozenset[int]:
        return frozenset(self.function_starts)

    @cached_property
    def initializers(self) -> list[int]:
        """What the loader calls, in order."""
        return [word for section in self.sections_named(".init_array", ".ctors") for word in self.words_in(section)]

    def is_code(self, address: int) -> bool:
        return 0 <= address - self.text.address < self.text.size

    def is_callable(self, address: object) -> bool:
        return address in self.functions or address in self.imports

    def constant_text(self, address: int, longest: int) -> bytes | None:
        """None unless it lies among the constants."""
        for section in self._constants:
            if 0 <= address - section.address < section.size:
                start = section.offset + address - section.address
                end = self.data.find(b"\0", start, start + longest)
                return self.data[start:end] if end >= 0 else None
        return None

    def function_around(self, address: int) -> range:
        """With the padding after it."""
        starts = self.function_starts
        following = bisect.bisect_right(starts, address)
        if following == len(starts):
            return range(starts[-1], self.text.address + self.text.size)
        return range(starts[max(following - 1, 0)], starts[following])

    def texts_holding(self, part: bytes) -> Iterator[int]:
        """The addresses of the constant strings with this in them, and of the part itself, which may be one."""
        for section in self._constants:
            end = section.offset + section.size
            position = self.data.find(part, section.offset, end)
            while position >= 0:
                start = max(self.data.rfind(b"\0", section.offset, position) + 1, section.offset)
                yield from (section.address + each - section.offset for each in (start, position))
                position = self.data.find(part, position + 1, end)
