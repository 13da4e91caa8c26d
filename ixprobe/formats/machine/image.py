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
# The made-up address of the loader's resolver for TLS descriptors. It changes no register but its result.
TLS_RESOLVER = FIRST_IMPORT - 1
_HEADER_SIZE = 64
_STT_FUNC = 2
# Relocation types in each processor's ABI.
_TLS_DESCRIPTOR = {"x86_64": 36, "aarch64": 1031}
_RELATIVE = {"x86_64": 8, "aarch64": 1027}
_BY_SYMBOL = {"x86_64": (1, 6, 7), "aarch64": (257, 1025, 1026)}  # 64 (ABS64), GLOB_DAT and JUMP_SLOT
MACHINES = tuple(_RELATIVE)
# .eh_frame_hdr version 1, with the encodings that every linker writes: a 4-byte count, and pairs of 4-byte offsets.
_UNWIND_HEADER = b"\x01\x1b\x03\x3b"


class DynamicSymbol(NamedTuple):
    """An entry of .dynsym. An import has a made-up address."""

    name: str
    address: int
    is_function: bool


def _dynamic_symbol(index: int, symbol: Any) -> DynamicSymbol:
    address = symbol.value
    if not symbol.shndx:  # SHN_UNDEF: an import
        address = FIRST_IMPORT + index * _IMPORT_SPACING
    return DynamicSymbol(text_of(symbol.name), address, is_function=symbol.information & 0xF == _STT_FUNC)


class Image:
    """The memory image of a shared object, with its symbols and function boundaries."""

    def __init__(self, file: BinaryIO) -> None:
        self.elf = Layout(file)
        self.machine = self.elf.machine
        if self.machine not in MACHINES:
            raise BadElf(f"machine code for {self.machine} is not read")
        self._file = file
        self.text = self._required_section(".text")
        # Use mmap, since the segment with the strings may also hold gigabytes of device code.
        self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._segments = [segment for segment in self.elf.segments if segment.type == PT_LOAD]
        self._constants = self.sections_named(".rodata")
        self.bss = self._bss_addresses()

    def _bss_addresses(self) -> range:
        """Return the addresses of the global variables that start as zero."""
        for section in self.elf.sections:
            if section.name == ".bss":
                return range(section.address, section.address + section.size)
        return range(0)

    def _required_section(self, name: str) -> Section:
        section = self.elf.section(name)
        if section is None:
            raise BadElf(f"it has no section header for {name}")
        if section.offset + section.size > self.elf.size:
            raise BadElf(f"truncated in {name}")
        return section

    def content(self, section: Section, record_size: int = 1) -> bytes:
        """Return a section's bytes, cut to a whole number of records."""
        return self.elf.read(section.offset, section.size // record_size * record_size, section.name)

    def sections_named(self, *prefixes: str) -> list[Section]:
        """Return the sections whose names start with one of the prefixes."""
        return [section for section in self.elf.sections if section.name.startswith(prefixes)]

    def bytes_at(self, address: int, size: int) -> bytes:
        """Return the file's bytes at a virtual address; fewer than `size` if the segment ends first."""
        for segment in self._segments:
            offset = address - segment.address
            if 0 <= offset < segment.size:
                return self.data[segment.offset + offset : segment.offset + min(offset + size, segment.size)]
        return b""

    def word_at(self, address: int) -> int | None:
        """Return the word at an address as it is after loading; None if the file does not tell."""
        if address in self.relocated:
            return self.relocated[address]
        # The ELF header lies at 0, but code that reads there has followed a null pointer.
        if address < _HEADER_SIZE or address >= FIRST_IMPORT:
            return None
        data = self.bytes_at(address, 8)
        if data:
            return int.from_bytes(data, "little")
        if address in self.bss:
            return 0
        return None

    def words_in(self, section: Section) -> list[int]:
        """Return a section's non-zero words, with relocations applied."""
        addresses = range(section.address, section.address + len(self.content(section, 8)), 8)
        return [word for word in map(self.word_at, addresses) if word]

    @cached_property
    def _symbols_and_relocations(self) -> tuple[list[DynamicSymbol], dict[int, int]]:
        """Read the symbols and relocations together, so that lief's copy of the file can be freed."""
        binary = parse_shared_object(self._file, relocations=True)
        symbols = [_dynamic_symbol(index, symbol) for index, symbol in enumerate(binary.dynamic_symbols)]
        return symbols, self._relocated_words(binary, symbols)

    @property
    def symbols(self) -> list[DynamicSymbol]:
        """The dynamic symbols, in the order of their table."""
        return self._symbols_and_relocations[0]

    @cached_property
    def relocated(self) -> dict[int, int]:
        """The value that the loader writes at each relocated address."""
        return self._symbols_and_relocations[1]

    @cached_property
    def imports(self) -> dict[int, str]:
        """The name of each imported symbol, by its made-up address."""
        return {symbol.address: symbol.name for symbol in self.symbols if symbol.address > FIRST_IMPORT}

    @cached_property
    def exported_functions(self) -> dict[str, int]:
        """The address of each exported function, by its mangled name."""
        defined = (symbol for symbol in self.symbols if symbol.address < FIRST_IMPORT)
        return {symbol.name: symbol.address for symbol in defined if symbol.is_function}

    @cached_property
    def names(self) -> dict[int, str]:
        """The mangled name of each exported function and each import, by address."""
        return {address: name for name, address in self.exported_functions.items()} | self.imports

    def _relocated_words(self, binary: Any, symbols: list[DynamicSymbol]) -> dict[int, int]:
        """Apply the dynamic relocations, and return the resulting words by address."""
        words = {}
        for relocation in (*binary.dynamic_relocations, *binary.pltgot_relocations):
            # Packed relative relocations (RELR) need no work: the addend is stored in place, and the base is 0.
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

    def _functions_in_unwind_table(self) -> list[int]:
        """Return the function addresses in .eh_frame_hdr, which lists local functions too and survives stripping."""
        section = self.elf.section(".eh_frame_hdr")
        table = self.content(section, 4) if section else b""
        if section is None or not table.startswith(_UNWIND_HEADER):
            raise BadElf("it has no unwind table that tells where its functions are")
        # Three header words come first. Then each pair gives the offsets of a function and of its unwind record.
        return [section.address + offset for offset in memoryview(table).cast("i")[3::2]]

    @cached_property
    def function_starts(self) -> list[int]:
        """The start address of every known function in .text, in ascending order."""
        starts = {
            *self._functions_in_unwind_table(),
            *self.exported_functions.values(),
            *self.initializers,
            self.text.address,
        }
        return sorted(filter(self.is_code, starts))

    @cached_property
    def functions(self) -> frozenset[int]:
        """The addresses of `function_starts`, as a set."""
        return frozenset(self.function_starts)

    @cached_property
    def initializers(self) -> list[int]:
        """The static constructors that the loader calls, in the order in which they run."""
        functions: list[int] = []
        for section in self.sections_named(".ctors"):  # DT_INIT runs these first, from last to first
            functions += reversed(self.words_in(section))
        for section in self.sections_named(".init_array"):
            functions += self.words_in(section)
        return functions

    def is_code(self, address: int) -> bool:
        """Tell whether an address lies in .text."""
        return 0 <= address - self.text.address < self.text.size

    def is_callable(self, address: object) -> bool:
        """Tell whether a value is the start of a function or the address of an import."""
        return address in self.functions or address in self.imports

    def constant_text(self, address: int, longest: int) -> bytes | None:
        """Return the C string at an address in .rodata; None if it lies elsewhere or is too long."""
        for section in self._constants:
            if 0 <= address - section.address < section.size:
                start = section.offset + address - section.address
                end = self.data.find(b"\0", start, start + longest)
                return self.data[start:end] if end >= 0 else None
        return None

    def function_around(self, address: int) -> range:
        """Return the address range of the function that contains an address, with the padding after it."""
        starts = self.function_starts
        following = bisect.bisect_right(starts, address)
        if following == len(starts):
            return range(starts[-1], self.text.address + self.text.size)
        return range(starts[max(following - 1, 0)], starts[following])

    def strings_containing(self, part: bytes) -> Iterator[int]:
        """Yield two addresses for each occurrence of `part` in .rodata: its string's start, and its own.

        The linker merges string tails, so the occurrence may be a string in its own right.
        """
        for section in self._constants:
            end = section.offset + section.size
            position = self.data.find(part, section.offset, end)
            while position >= 0:
                start = max(self.data.rfind(b"\0", section.offset, position) + 1, section.offset)
                yield section.address + start - section.offset
                yield section.address + position - section.offset
                position = self.data.find(part, position + 1, end)
