"""Read HIP device code: clang's offload bundles in the `.hip_fatbin` section.

There is one bundle for each source file, plain or compressed. It holds a code object for each target architecture.
"""

import hashlib
import io
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from ixprobe.formats.cxx.names import demangle
from ixprobe.formats.elf.layout import MAGIC, SHT_DYNSYM, BadElf, Layout, Section, c_string
from ixprobe.formats.fatbin import Fatbins, sorted_architectures
from ixprobe.formats.records import DeviceCode, Kernel
from ixprobe.support import compression, limits

SECTION = ".hip_fatbin"
_VENDOR = "amd"
_PLAIN_MAGIC, _COMPRESSED_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_PLAIN_HEADER = struct.Struct("<24sQ")  # the magic and the number of entries
_ENTRY = struct.Struct("<QQQ")  # the offset from the bundle's start, the size, and the length of the ID that follows
_COMPRESSED_HEADER = struct.Struct("<4sHH")  # the magic, the version and the compression method
# The rest of a compressed bundle's header, by version: the total size (not in version 1), the uncompressed size, and
# the first 8 bytes of the MD5 of the uncompressed bundle.
_SIZE_FIELDS = {1: struct.Struct("<I8s"), 2: struct.Struct("<II8s"), 3: struct.Struct("<QQ8s")}
_ZLIB, _ZSTD = 0, 1
_LARGEST_ZSTD_WINDOW = 31  # as a power of two; clang sizes the window to the bundle
_MOST_ENTRIES, _LONGEST_ID = 1000, 1000
_PADDING_CHUNK = 4096
_DESCRIPTOR_SUFFIX = ".kd"  # each kernel has a descriptor symbol, named as the kernel plus this suffix


class _FileRange(NamedTuple):
    """A range of bytes in a file, with reads that cannot leave it."""

    file: BinaryIO
    start: int
    size: int

    def read(self, offset: int, size: int) -> bytes:
        if offset + size > self.size:
            raise BadElf("it is cut short")
        self.file.seek(self.start + offset)
        return self.file.read(size)


class _Bundle(NamedTuple):
    size: int  # the bytes that it takes up in the section
    kernels: dict[str, list[str]]  # the mangled kernel names, by target architecture


def _kernels_in(code: _FileRange) -> Iterator[str]:
    """Yield the mangled names of the kernels in one code object."""
    if code.read(0, min(len(MAGIC), code.size)) != MAGIC:  # SPIR-V or bitcode, which is compiled later
        return
    image = Layout(code.file, code.start, code.size)
    table = next((section for section in image.sections if section.type == SHT_DYNSYM), None)
    if table is None or table.link >= len(image.sections):
        raise BadElf("one of its code objects has no table of symbols")
    string_table = image.sections[table.link]  # a symbol table's sh_link is the index of its string table
    symbol_format = image.formats.symbol
    names = image.read(string_table.offset, string_table.size, "its names")
    symbols = image.read(table.offset, table.size // symbol_format.size * symbol_format.size, "its symbols")
    for name_offset, _ in symbol_format.iter_unpack(symbols):
        name = c_string(names, name_offset)
        if name.endswith(_DESCRIPTOR_SUFFIX):
            yield name.removesuffix(_DESCRIPTOR_SUFFIX)


def _target_of(entry_id: bytes) -> str | None:
    """Return the target in an entry's ID, such as gfx90a:xnack- in hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-.

    Return None for the host's entry, which is empty.
    """
    text = entry_id.decode(errors="backslashreplace")
    if text.startswith("host-"):
        return None
    # The triple's fourth part is empty or "unknown", and absent before LLVM 13. A generic target has dashes of its own.
    target = text.partition("-amdhsa-")[2].removeprefix("unknown").removeprefix("-")
    if not target or not target.isprintable() or "," in target:
        raise BadElf("one of its entries is for no AMD device")
    return target


def _read_plain_bundle(data: _FileRange) -> _Bundle:
    """Read the uncompressed bundle at the start of `data`."""
    magic, entries = _PLAIN_HEADER.unpack(data.read(0, _PLAIN_HEADER.size))
    if magic != _PLAIN_MAGIC or entries > _MOST_ENTRIES:
        raise BadElf("its header is damaged, or of a form that ixprobe does not know")
    position = _PLAIN_HEADER.size
    end = 0
    kernels = {}
    for _ in range(entries):
        offset, size, id_length = _ENTRY.unpack(data.read(position, _ENTRY.size))
        if id_length > _LONGEST_ID or offset + size > data.size:
            raise BadElf("one of its entries does not fit it")
        target = _target_of(data.read(position + _ENTRY.size, id_length))
        if target and size:
            kernels[target] = list(_kernels_in(_FileRange(data.file, data.start + offset, size)))
        position += _ENTRY.size + id_length
        end = max(end, offset + size)
    return _Bundle(max(end, position), kernels)


def _decompress(packed: bytes, method: int, size: int) -> tuple[bytes, int]:
    """Return the decompressed data, and the number of input bytes that follow the compressed stream."""
    if method not in (_ZLIB, _ZSTD):
        raise BadElf(f"it is compressed by the unknown method {method}")
    window = {int(compression.zstd.DecompressionParameter.window_log_max): _LARGEST_ZSTD_WINDOW}
    decompressor = zlib.decompressobj() if method == _ZLIB else compression.zstd.ZstdDecompressor(options=window)
    try:
        plain = decompressor.decompress(packed, size + 1)  # the extra byte shows data that is longer than stated
    except compression.DAMAGED as error:
        raise BadElf("its compressed data is damaged") from error
    return plain, len(decompressor.unused_data)


def _read_compressed_bundle(data: _FileRange) -> _Bundle:
    """Decompress, verify and read the bundle at the start of `data`."""
    _, version, method = _COMPRESSED_HEADER.unpack(data.read(0, _COMPRESSED_HEADER.size))
    if version not in _SIZE_FIELDS:
        raise BadElf(f"it is compressed in the unknown version {version}")
    size_fields = _SIZE_FIELDS[version]
    header_size = _COMPRESSED_HEADER.size + size_fields.size
    *stated_size, plain_size, digest = size_fields.unpack(data.read(_COMPRESSED_HEADER.size, size_fields.size))
    # Version 1 states no total size, so read more than enough and see where the compressed stream ends.
    size = stated_size[0] if stated_size else min(data.size, header_size + 2 * plain_size)
    if max(size, plain_size) > limits.BUNDLE_BYTES:
        raise BadElf(f"it is larger than the limit of {limits.BUNDLE_BYTES // limits.MIB} MiB")
    plain, left_over = _decompress(data.read(header_size, max(0, size - header_size)), method, plain_size)
    if len(plain) != plain_size or not hashlib.md5(plain, usedforsecurity=False).digest().startswith(digest):
        raise BadElf("its content does not match its checksum")
    if not stated_size:
        size -= left_over
    bundle = _read_plain_bundle(_FileRange(io.BytesIO(plain), 0, plain_size))
    return bundle._replace(size=size)


def _iter_bundles(file: BinaryIO, section: Section) -> Iterator[_Bundle]:
    """Yield each bundle in the section, skipping the zero padding between bundles."""
    position, end = section.offset, section.offset + section.size
    while position < end:
        rest = _FileRange(file, position, end - position)
        ahead = rest.read(0, min(_PADDING_CHUNK, rest.size))
        padding = len(ahead) - len(ahead.lstrip(b"\0"))
        if padding:
            position += padding
            continue
        try:
            if ahead.startswith(_COMPRESSED_MAGIC):
                bundle = _read_compressed_bundle(rest)
            else:
                bundle = _read_plain_bundle(rest)
        except BadElf as error:
            raise BadElf(f"the bundle of device code at byte {position:,} is not read: {error}") from error
        yield bundle
        position += bundle.size


def read_bundles(file: BinaryIO, elf: Layout, section: Section) -> Fatbins:
    """Return a section's architectures and kernels. A damaged bundle ends the reading and sets `problem`."""
    if section.offset + section.size > elf.size:
        return Fatbins(problem=f"{SECTION} runs past the end of the file")
    groups: Counter[tuple[str, ...]] = Counter()
    targets_of: dict[str, set[str]] = defaultdict(set)
    problem = None
    try:
        for bundle in _iter_bundles(file, section):
            groups[tuple(sorted_architectures(set(bundle.kernels)))] += 1
            for target, names in bundle.kernels.items():
                for name in names:
                    targets_of[name].add(target)
    except BadElf as error:
        problem = str(error)
    code = [DeviceCode(_VENDOR, count, list(targets), ptx=[]) for targets, count in groups.most_common() if targets]
    kernels = [
        Kernel(name, ",".join(sorted_architectures(targets)), demangle(name)) for name, targets in targets_of.items()
    ]
    return Fatbins(code, kernels, problem)
