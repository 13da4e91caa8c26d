"""Device code in `.nv_fatbin`, found by walking headers. Sections reach gigabytes and are never loaded whole."""

import re
import struct
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import BinaryIO

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import SHT_NOTE, SHT_SYMTAB, BadElf, Layout, aligned, c_string
from ixprobe.formats.records import DeviceCode, Kernel
from ixprobe.support.text import version_key

SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_CONTAINER = struct.Struct("<IHHQ")
_PADDING_CHUNK = 4096

_NVIDIA_MAGIC = 0xBA55ED50
_NVIDIA_ENTRY = struct.Struct("<H2xIQ8xHHI8xQ")
_PTX, _CUBIN, _LTO_IR, _MERCURY = 1, 2, 8, 16
_COMPRESSED = 0x2000 | 0x8000  # LZ4, Zstandard
_UNPACKED_SIZE = struct.Struct("<56xQ")
_LARGEST_STUB = 2048
_ARCH_SUFFIXES = {0x100000: "a", 0x200000: "f"}

_COREX_MAGIC = 0x20160329
_COREX_ENTRY = struct.Struct("<Q24s3s")
_COREX_ELF, _COREX_BITCODE = b"\2\2\2", b"\2\1\2"
_COREX_ARCH_NOTE, _COREX_KERNEL_TYPE = 11, 10


@dataclass
class Fatbins:
    code: list[DeviceCode] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    problem: str | None = None


class _Walker:
    def __init__(self, file: BinaryIO, elf: Layout) -> None:
        self._file, self._elf = file, elf
        self.groups: Counter[tuple[str, frozenset[str], frozenset[str], bool, str | None]] = Counter()
        self.kernels: dict[str, set[str]] = defaultdict(set)
        self.problems: list[str] = []

    def _unpack(self, layout: struct.Struct, position: int, end: int, what: str) -> tuple[int, ...]:
        if position + layout.size > end:
            raise BadElf(f"{what} at byte {position:,} is cut short")
        return layout.unpack(self._elf.read(position, layout.size, what))

    def walk(self, start: int, end: int) -> None:
        position = start
        while position < end:
            ahead = self._elf.read(position, min(_PADDING_CHUNK, end - position), "the device code")
            if not any(ahead[:8]):
                position += max(8, (len(ahead) - len(ahead.lstrip(b"\0"))) // 8 * 8)
                continue
            magic, _, header_size, size = self._unpack(_CONTAINER, position, end, "a container")
            if magic not in (_NVIDIA_MAGIC, _COREX_MAGIC):
                raise BadElf(f"a container at byte {position:,} has the unknown magic {magic:#x}")
            body = position + (header_size if magic == _NVIDIA_MAGIC else _CONTAINER.size)
            if body < position + _CONTAINER.size or body + size > end:
                raise BadElf(f"a container at byte {position:,} runs past the end of its section")
            try:
                (self._nvidia if magic == _NVIDIA_MAGIC else self._corex)(body, body + size)
            except BadElf as error:  # the container's size still leads to the next one
                self.problems.append(str(error))
            position = start + aligned(body + size - start, 8)

    def _nvidia(self, position: int, end: int) -> None:
        machine_code, ptx, empty = set(), set(), True
        isa_versions = set()
        while position < end:
            kind, header_size, size, minor, major, sm, flags = self._unpack(_NVIDIA_ENTRY, position, end, "an entry")
            if header_size < _NVIDIA_ENTRY.size or position + header_size + size > end:
                raise BadElf(f"an entry at byte {position:,} does not fit its container")
            number = f"{sm}{''.join(suffix for flag, suffix in _ARCH_SUFFIXES.items() if flags & flag)}"
            if kind in (_CUBIN, _MERCURY):
                machine_code.add(f"sm_{number}")
            elif kind == _PTX:
                ptx.add(f"compute_{number}")
                isa_versions.add(f"{major}.{minor}")
            elif kind != _LTO_IR:  # input for the linker, which no driver runs
                raise BadElf(f"an entry at byte {position:,} is of the unknown kind {kind}")
            empty = empty and kind == _CUBIN and self._is_stub(position, header_size, size, flags)
            position += header_size + size
        if machine_code or ptx:
            isa = max(isa_versions, key=version_key, default=None)
            self.groups["nvidia", frozenset(machine_code), frozenset(ptx), empty, isa] += 1

    def _is_stub(self, position: int, header_size: int, size: int, flags: int) -> bool:
        """nvcc's link step adds a cubin without code. A compressed one is told by its size, too small for a kernel."""
        if flags & _COMPRESSED:
            fits = header_size >= _UNPACKED_SIZE.size
            return (
                fits
                and 0 < self._unpack(_UNPACKED_SIZE, position, position + header_size, "an entry")[0] < _LARGEST_STUB
            )
        try:
            sections = Layout(self._file, position + header_size, size).sections if size < 4 * _LARGEST_STUB else []
        except BadElf:
            return False
        return bool(sections) and not any(section.name.startswith(".text") for section in sections)

    def _corex(self, position: int, end: int) -> None:
        architectures = set()
        while position < end:
            size, zeros, kind = _COREX_ENTRY.unpack(self._elf.read(position, _COREX_ENTRY.size, "an entry"))
            payload = position + _COREX_ENTRY.size
            if any(zeros) or kind not in (_COREX_ELF, _COREX_BITCODE) or payload + size > end:
                raise BadElf(
                    f"a CoreX entry at byte {position:,} is damaged or has a layout that ixprobe does not know"
                )
            if kind == _COREX_ELF:
                architectures.add(self._corex_image(Layout(self._file, payload, size)))
            position = payload + size
        if not architectures:
            raise BadElf(f"a CoreX container ending at byte {end:,} holds no machine code, and bitcode is not read")
        self.groups["iluvatar", frozenset(architectures), frozenset(), False, None] += 1

    def _corex_image(self, image: Layout) -> str:
        targets = [
            re.search(rb"ivcore-(\d+)-(\d+)-\d+", content)
            for section in image.sections
            if section.type == SHT_NOTE
            for owner, kind, content in image.notes(section.offset, section.size)
            if (owner, kind) == (b"Iluvatar", _COREX_ARCH_NOTE)
        ]
        symbols = next((section for section in image.sections if section.type == SHT_SYMTAB), None)
        if not targets or not targets[0] or not symbols or symbols.link >= len(image.sections):
            raise BadElf("a CoreX device image has no architecture note or no symbol table")
        architecture = f"ivcore{int(targets[0][1])}{int(targets[0][2])}"
        strings, layout = image.sections[symbols.link], image.formats.symbol
        names = image.read(strings.offset, strings.size, "device symbol names")
        entries = image.read(symbols.offset, symbols.size // layout.size * layout.size, "device symbols")
        for name, info in layout.iter_unpack(entries):
            if info & 0xF == _COREX_KERNEL_TYPE:
                self.kernels[c_string(names, name)].add(architecture)
        return architecture


def in_order(architectures: frozenset[str] | set[str]) -> list[str]:
    return sorted(architectures, key=lambda name: (version_key(name), name))


def read_fatbins(file: BinaryIO, elf: Layout) -> Fatbins:
    walker = _Walker(file, elf)
    if section := next(filter(None, map(elf.section, SECTIONS)), None):
        try:
            walker.walk(section.offset, section.offset + section.size)
        except BadElf as error:
            walker.problems.append(str(error))
    code = [
        DeviceCode(vendor, n, in_order(sass), in_order(ptx), empty, isa)
        for (vendor, sass, ptx, empty, isa), n in walker.groups.items()
    ]
    code.sort(key=lambda group: (-group.containers, group.machine_code, group.ptx, group.empty, group.ptx_isa or ""))
    kernels = [Kernel(name, ",".join(in_order(found)), demangle(name)) for name, found in walker.kernels.items()]
    more = f" (and {len(walker.problems) - 1:,} more)" if len(walker.problems) > 1 else ""
    return Fatbins(code, kernels, walker.problems[0] + more if walker.problems else None)
