"""Read NVIDIA and Iluvatar CoreX device code in the `.nv_fatbin` section.

The section is a series of containers, and each container is a series of entries: machine code, PTX or bitcode. A
section can be gigabytes long, so it is walked from header to header and never loaded whole.
"""

import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import SHT_NOTE, SHT_SYMTAB, BadElf, Layout, aligned, c_string
from ixprobe.formats.records import DeviceCode, Kernel
from ixprobe.support.text import version_key

SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_CONTAINER = struct.Struct("<IHHQ")  # the magic, the version, the header's size and the body's size
_PADDING_CHUNK = 4096

_NVIDIA_MAGIC = 0xBA55ED50
# The kind, the header's size, the payload's size, the minor and major version, the SM number and the flags.
_NVIDIA_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _CUBIN, _LTO_IR, _MERCURY = 1, 2, 8, 16
_COMPRESSED = 0x2000 | 0x8000  # LZ4, Zstandard
_UNPACKED_SIZE = struct.Struct("<56xQ")  # a field in the header of a compressed entry
_LARGEST_STUB = 2048
_ARCH_SUFFIXES = {0x100000: "a", 0x200000: "f"}  # by flag, as in sm_90a and sm_100f

_COREX_MAGIC = 0x20160329
_COREX_ENTRY = struct.Struct("<Q24s3s")  # the payload's size, zeros, and the kind
_COREX_ELF, _COREX_BITCODE = b"\2\2\2", b"\2\1\2"
_COREX_ARCH_NOTE, _COREX_KERNEL_TYPE = 11, 10


@dataclass
class Fatbins:
    """The device code of one library."""

    code: list[DeviceCode] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    problem: str | None = None  # the reason why some of it could not be read


class _Group(NamedTuple):
    """The properties by which containers are grouped into one DeviceCode."""

    vendor: str
    machine_code: frozenset[str]
    ptx: frozenset[str] = frozenset()
    empty: bool = False
    ptx_isa: str | None = None


class _Walker:
    """A pass over one section, which collects its architectures, kernels and problems."""

    def __init__(self, file: BinaryIO, elf: Layout) -> None:
        self._file = file
        self._elf = elf
        self.groups: Counter[_Group] = Counter()  # the number of containers in each group
        self.kernels: dict[str, set[str]] = defaultdict(set)  # the architectures, by mangled name; CoreX only
        self.problems: list[str] = []

    def _unpack(self, layout: struct.Struct, position: int, end: int, what: str) -> tuple[int, ...]:
        """Read a header that must end before `end`. `what` names it in the error message."""
        if position + layout.size > end:
            raise BadElf(f"{what} at byte {position:,} is cut short")
        return layout.unpack(self._elf.read(position, layout.size, what))

    def walk(self, start: int, end: int) -> None:
        """Read every container between two file offsets."""
        position = start
        while position < end:
            ahead = self._elf.read(position, min(_PADDING_CHUNK, end - position), "the device code")
            if not any(ahead[:8]):  # containers are aligned to 8 bytes, and zeros may lie between them
                zeros = len(ahead) - len(ahead.lstrip(b"\0"))
                position += max(8, zeros // 8 * 8)
                continue
            magic, _, header_size, size = self._unpack(_CONTAINER, position, end, "a container")
            if magic not in (_NVIDIA_MAGIC, _COREX_MAGIC):
                raise BadElf(f"a container at byte {position:,} has the unknown magic {magic:#x}")
            body = position + (header_size if magic == _NVIDIA_MAGIC else _CONTAINER.size)
            if body < position + _CONTAINER.size or body + size > end:
                raise BadElf(f"a container at byte {position:,} runs past the end of its section")
            try:
                if magic == _NVIDIA_MAGIC:
                    self._read_nvidia_container(body, body + size)
                else:
                    self._read_corex_container(body, body + size)
            except BadElf as error:  # the container's size still leads to the next one
                self.problems.append(str(error))
            position = start + aligned(body + size - start, 8)

    def _read_nvidia_container(self, position: int, end: int) -> None:
        machine_code = set()
        ptx = set()
        isa_versions = set()
        empty = True
        while position < end:
            kind, header_size, size, minor, major, sm, flags = self._unpack(_NVIDIA_ENTRY, position, end, "an entry")
            if header_size < _NVIDIA_ENTRY.size or position + header_size + size > end:
                raise BadElf(f"an entry at byte {position:,} does not fit its container")
            suffix = "".join(letter for flag, letter in _ARCH_SUFFIXES.items() if flags & flag)
            number = f"{sm}{suffix}"
            if kind in (_CUBIN, _MERCURY):
                machine_code.add(f"sm_{number}")
            elif kind == _PTX:
                ptx.add(f"compute_{number}")
                isa_versions.add(f"{major}.{minor}")
            elif kind != _LTO_IR:  # LTO IR is input for the linker, and no driver runs it
                raise BadElf(f"an entry at byte {position:,} is of the unknown kind {kind}")
            empty = empty and kind == _CUBIN and self._is_stub(position, header_size, size, flags)
            position += header_size + size
        if machine_code or ptx:
            isa = max(isa_versions, key=version_key, default=None)
            self.groups[_Group("nvidia", frozenset(machine_code), frozenset(ptx), empty, isa)] += 1

    def _is_stub(self, position: int, header_size: int, size: int, flags: int) -> bool:
        """Tell whether an entry is a cubin without code, such as nvcc's link step adds."""
        if flags & _COMPRESSED:  # it is not decompressed: it counts as a stub if it is too small to hold a kernel
            if header_size < _UNPACKED_SIZE.size:
                return False
            (unpacked_size,) = self._unpack(_UNPACKED_SIZE, position, position + header_size, "an entry")
            return 0 < unpacked_size < _LARGEST_STUB
        if size >= 4 * _LARGEST_STUB:
            return False
        try:
            sections = Layout(self._file, position + header_size, size).sections
        except BadElf:
            return False
        return bool(sections) and not any(section.name.startswith(".text") for section in sections)

    def _read_corex_container(self, position: int, end: int) -> None:
        architectures = set()
        while position < end:
            size, zeros, kind = _COREX_ENTRY.unpack(self._elf.read(position, _COREX_ENTRY.size, "an entry"))
            payload = position + _COREX_ENTRY.size
            if any(zeros) or kind not in (_COREX_ELF, _COREX_BITCODE) or payload + size > end:
                raise BadElf(
                    f"a CoreX entry at byte {position:,} is damaged or has a layout that ixprobe does not know"
                )
            if kind == _COREX_ELF:
                architectures.add(self._read_corex_image(Layout(self._file, payload, size)))
            position = payload + size
        if not architectures:
            raise BadElf(f"a CoreX container ending at byte {end:,} holds no machine code, and bitcode is not read")
        self.groups[_Group("iluvatar", frozenset(architectures))] += 1

    def _read_corex_image(self, image: Layout) -> str:
        """Record the kernels of a CoreX device ELF image, and return its architecture."""
        target = _corex_target(image)
        symbols = next((section for section in image.sections if section.type == SHT_SYMTAB), None)
        if not target or not symbols or symbols.link >= len(image.sections):
            raise BadElf("a CoreX device image has no architecture note or no symbol table")
        architecture = f"ivcore{int(target[1])}{int(target[2])}"
        strings = image.sections[symbols.link]  # a symbol table's sh_link is the index of its string table
        layout = image.formats.symbol
        names = image.read(strings.offset, strings.size, "device symbol names")
        entries = image.read(symbols.offset, symbols.size // layout.size * layout.size, "device symbols")
        for name_offset, info in layout.iter_unpack(entries):
            if info & 0xF == _COREX_KERNEL_TYPE:  # the low four bits of st_info are the symbol's type
                self.kernels[c_string(names, name_offset)].add(architecture)
        return architecture


def _corex_target(image: Layout) -> re.Match[bytes] | None:
    """Match the major and minor architecture numbers in a CoreX image's first architecture note."""
    notes = []
    for section in image.sections:
        if section.type != SHT_NOTE:
            continue
        for owner, kind, content in image.notes(section.offset, section.size):
            if (owner, kind) == (b"Iluvatar", _COREX_ARCH_NOTE):
                notes.append(content)
    if not notes:
        return None
    return re.search(rb"ivcore-(\d+)-(\d+)-\d+", notes[0])


def sorted_architectures(architectures: frozenset[str] | set[str]) -> list[str]:
    """Sort architectures by their numbers, so that sm_90 comes before sm_100."""
    return sorted(architectures, key=lambda name: (version_key(name), name))


def _summarize(problems: list[str]) -> str | None:
    """Return the first problem, with a count of the others."""
    if not problems:
        return None
    if len(problems) == 1:
        return problems[0]
    return problems[0] + f" (and {len(problems) - 1:,} more)"


def read_fatbins(file: BinaryIO, elf: Layout) -> Fatbins:
    """Return the device code in the first of SECTIONS that a library has. Damage sets `problem` in the result."""
    walker = _Walker(file, elf)
    if section := next(filter(None, map(elf.section, SECTIONS)), None):
        try:
            walker.walk(section.offset, section.offset + section.size)
        except BadElf as error:
            walker.problems.append(str(error))
    code = [
        DeviceCode(vendor, count, sorted_architectures(machine_code), sorted_architectures(ptx), empty, ptx_isa)
        for (vendor, machine_code, ptx, empty, ptx_isa), count in walker.groups.items()
    ]
    code.sort(key=lambda group: (-group.containers, group.machine_code, group.ptx, group.empty, group.ptx_isa or ""))
    kernels = [
        Kernel(name, ",".join(sorted_architectures(architectures)), demangle(name))
        for name, architectures in walker.kernels.items()
    ]
    return Fatbins(code, kernels, _summarize(walker.problems))
