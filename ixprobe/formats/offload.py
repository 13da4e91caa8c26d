"""HIP's device code: clang's offload bundles in `.hip_fatbin`, plain or compressed, one for each source file."""

import hashlib
import io
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import MAGIC, SHT_DYNSYM, BadElf, Layout, Section, c_string
from ixprobe.formats.fatbin import Fatbins, in_order
from ixprobe.formats.records import DeviceCode, Kernel
from ixprobe.support import compression, limits

SECTION = ".hip_fatbin"
_VENDOR = "amd"
_PLAIN_MAGIC, _COMPRESSED_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_PLAIN_HEADER = struct.Struct("<24sQ")
_ENTRY = struct.Struct("<QQQ")  # the offset from the bundle's start, the size, and the length of the ID that follows
_COMPRESSED_HEADER = struct.Struct("<4sHH")
# By version: the size with the header, which version 1 lacks; the plain size; the start of the plain bundle's MD5.
_SIZES = {1: struct.Struct("<I8s"), 2: struct.Struct("<II8s"), 3: struct.Struct("<QQ8s")}
_ZLIB, _ZSTD = 0, 1
_LARGEST_ZSTD_WINDOW = 31  # as a power of two; clang sizes the window to the bundle
_MOST_ENTRIES, _LONGEST_ID = 1000, 1000
_PADDING_CHUNK = 4096
_DESCRIPTOR = ".kd"  # each kernel has an object of its name with this ending


class _Bytes(NamedTuple):
    """A stretch of a file, which starts with a bundle."""

    file: BinaryIO
    start: int
    size: int

    def read(self, offset: int, size: int) -> bytes:
        if offset + size > self.size:
            raise BadElf("it is cut short")
        self.file.seek(self.start + offset)
        return self.file.read(size)


class _Bundle(NamedTuple):
    size: int
    kernels: dict[str, list[str]]  # by target


def _kernels_in(code: _Bytes) -> Iterator[str]:
    if code.read(0, min(len(MAGIC), code.size)) != MAGIC:  # SPIR-V or bitcode, which is compiled later
        return
    image = Layout(code.file, code.start, code.size)
    table = next((section for section in image.sections if section.type == SHT_DYNSYM), None)
    if table is None or table.link >= len(image.sections):
        raise BadElf("one of its code objects has no table of symbols")
    strings, symbol = image.sections[table.link], image.formats.symbol
    texts = image.read(strings.offset, strings.size, "its names")
    rows = symbol.iter_unpack(image.read(table.offset, table.size // symbol.size * symbol.size, "its symbols"))
    names = (c_string(texts, offset) for offset, _ in rows)
    yield from (name.removesuffix(_DESCRIPTOR) for name in names if name.endswith(_DESCRIPTOR))


def _target_of(entry_id: bytes) -> str | None:
    """As in hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-. None for the host's entry, which is empty."""
    text = entry_id.decode(errors="backslashreplace")
    if text.startswith("host-"):
        return None
    # Before LLVM 13 one dash stood there, and a generic target has dashes of its own.
    target = text.partition("-amdhsa-")[2].removeprefix("-")
    if not target or not target.isprintable() or "," in target:
        raise BadElf("one of its entries is for no AMD device")
    return target


def _plain(data: _Bytes) -> _Bundle:
    magic, entries = _PLAIN_HEADER.unpack(data.read(0, _PLAIN_HEADER.size))
    if magic != _PLAIN_MAGIC or entries > _MOST_ENTRIES:
        raise BadElf("its header is damaged, or of a form that ixprobe does not know")
    position, end, kernels = _PLAIN_HEADER.size, 0, {}
    for _ in range(entries):
        offset, size, id_length = _ENTRY.unpack(data.read(position, _ENTRY.size))
        if id_length > _LONGEST_ID or offset + size > data.size:
            raise BadElf("one of its entries does not fit it")
        target = _target_of(data.read(position + _ENTRY.size, id_length))
        if target and size:
            kernels[target] = list(_kernels_in(_Bytes(data.file, data.start + offset, size)))
        position += _ENTRY.size + id_length
        end = max(end, offset + size)
    return _Bundle(max(end, position), kernels)


def _unpacked(packed: bytes, method: int, size: int) -> tuple[bytes, int]:
    """With the number of packed bytes that are left over."""
    if method not in (_ZLIB, _ZSTD):
        raise BadElf(f"it is compressed by the unknown method {method}")
    window = {int(compression.zstd.DecompressionParameter.window_log_max): _LARGEST_ZSTD_WINDOW}
    unpacker = zlib.decompressobj() if method == _ZLIB else compression.zstd.ZstdDecompressor(options=window)
    try:
        return unpacker.decompress(packed, size + 1), len(unpacker.unused_data)
    except compression.DAMAGED as error:
        raise BadElf("its compressed data is damaged") from error


def _compressed(data: _Bytes) -> _Bundle:
    _, version, method = _COMPRESSED_HEADER.unpack(data.read(0, _COMPRESSED_HEADER.size))
    if version not in _SIZES:
        raise BadElf(f"it is compressed in the unknown version {version}")
    header_size = _COMPRESSED_HEADER.size + _SIZES[version].size
    *stated, plain_size, digest = _SIZES[version].unpack(data.read(_COMPRESSED_HEADER.size, _SIZES[version].size))
    size = stated[0] if stated else min(data.size, header_size + 2 * plain_size)
    if max(size, plain_size) > limits.BUNDLE_BYTES:
        raise BadElf(f"it is larger than the limit of {limits.BUNDLE_BYTES // limits.MIB} MiB")
    plain, left_over = _unpacked(data.read(header_size, max(0, size - header_size)), method, plain_size)
    if len(plain) != plain_size or not hashlib.md5(plain, usedforsecurity=False).digest().startswith(digest):
        raise BadElf("its content does not match its checksum")
    return _plain(_Bytes(io.BytesIO(plain), 0, plain_size))._replace(size=size if stated else size - left_over)


def _bundles(file: BinaryIO, section: Section) -> Iterator[_Bundle]:
    position, end = section.offset, section.offset + section.size
    while position < end:
        rest = _Bytes(file, position, end - position)
        ahead = rest.read(0, min(_PADDING_CHUNK, rest.size))
        padding = len(ahead) - len(ahead.lstrip(b"\0"))
        if padding:
            position += padding
            continue
        try:
            bundle = _compressed(rest) if ahead.startswith(_COMPRESSED_MAGIC) else _plain(rest)
        except BadElf as error:
            raise BadElf(f"the bundle of device code at byte {position:,} is not read: {error}") from error
        yield bundle
        position += bundle.size


def read_bundles(file: BinaryIO, elf: Layout, section: Section) -> Fatbins:
    if section.offset + section.size > elf.size:
        return Fatbins(problem=f"{SECTION} runs past the end of the file")
    groups: Counter[tuple[str, ...]] = Counter()
    targets_of: dict[str, set[str]] = defaultdict(set)
    problem = None
    try:
        for bundle in _bundles(file, section):
            groups[tuple(in_order(set(bundle.kernels)))] += 1
            for target, names in bundle.kernels.items():
                for name in names:
                    targets_of[name].add(target)
    except BadElf as error:
        problem = str(error)
    return Fatbins(
        code=[
            DeviceCode(_VENDOR, number, list(targets), ptx=[]) for targets, number in groups.most_common() if targets
        ],
        kernels=[Kernel(name, ",".join(in_order(found)), demangle(name)) for name, found in targets_of.items()],
        problem=problem,
    )
