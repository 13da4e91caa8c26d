"""Device code, built to the layouts in docs/profiles.md."""

import hashlib
import struct
import zlib

from ixprobe.support.compression import zstd
from support.tools import library


def device_elf(target, kernels, helpers=("helper",)):
    content = f"bi-iluvatar-ilurt--ivcore-{target}".encode()
    note = struct.pack("<III", 9, 3, 10) + b"Iluvatar\0\0\0\0" + b"\x81\xff\xfe\0"
    note += struct.pack("<III", 9, len(content), 11) + b"Iluvatar\0\0\0\0" + content
    strings, symbols = b"\0", bytes(24)
    for name in (*kernels, *helpers):
        symbols += struct.pack("<IBBHQQ", len(strings), 10 if name in kernels else 2, 0, 1, 0, 0)
        strings += name.encode() + b"\0"
    body, table = b"", bytes(64)
    parts = [
        (1, 7, note, 0),
        (7, 2, symbols, 3),
        (15, 3, strings, 0),
        (23, 3, b"\0.note\0.symtab\0.strtab\0.shstrtab\0", 0),
    ]
    for name, kind, data, link in parts:
        table += struct.pack("<IIQQQQIIQQ", name, kind, 0, 0, 64 + len(body), len(data), link, 0, 1, 0)
        body += data
    header = struct.pack(
        "<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1\x42", 3, 248, 1, 0, 0, 64 + len(body), 0, 64, 0, 0, 64, 5, 4
    )
    return header + body + table


def entry(payload, kind=b"\2\2\2"):
    return struct.pack("<Q", len(payload)) + bytes(24) + kind + payload


def container(*entries):
    body = b"".join(entries)
    return struct.pack("<IIQ", 0x20160329, 0x00010000, len(body)) + body + bytes(-len(body) % 8)


def embedding(data):
    """C++ source that puts these bytes in .nv_fatbin."""
    return f'asm(".pushsection .nv_fatbin,\\"a\\"\\n.balign 8\\n.byte {",".join(map(str, data))}\\n.popsection");\n'


def library_with(path, data):
    return library(path, embedding(data) + "int host_side() { return 0; }")


def nvidia_container(*targets):
    """Each target is sm_80, or compute_80:8.7 with the version of its PTX."""
    body = b""
    for target in targets:
        name, _, isa = target.partition(":")
        major, minor = map(int, (isa or "0.0").split("."))
        header = struct.pack("<HHIQ8xHHI", 1 if isa else 2, 0x101, 64, 16, minor, major, int(name.split("_")[1]))
        body += header.ljust(64, b"\0") + bytes(16)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


def hip_code_object(kernels):
    """An ELF file whose dynamic symbols are the kernels and their descriptors."""
    strings, symbols = b"\0", bytes(24)
    for name in (each for kernel in kernels for each in (kernel, f"{kernel}.kd")):
        symbols += struct.pack("<IBBHQQ", len(strings), 0x11, 0, 1, 0, 64)
        strings += name.encode() + b"\0"
    table = bytes(64) + struct.pack("<IIQQQQIIQQ", 0, 11, 0, 0, 64, len(symbols), 2, 0, 1, 24)
    table += struct.pack("<IIQQQQIIQQ", 0, 3, 0, 0, 64 + len(symbols), len(strings), 0, 0, 1, 0)
    at = 64 + len(symbols) + len(strings)
    header = struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1\x40", 3, 224, 1, 0, 0, at, 0, 64, 0, 0, 64, 3, 2)
    return header + symbols + strings + table


def hip_bundle(*targets, kernels=("_Z5scalePf",)):
    ids = [b"host-x86_64-unknown-linux--", *(f"hipv4-amdgcn-amd-amdhsa--{target}".encode() for target in targets)]
    code, header = hip_code_object(kernels), b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids))
    start = len(header) + sum(24 + len(each) for each in ids)
    for place, each in enumerate(ids):
        header += struct.pack("<QQQ", start + len(code) * max(0, place - 1), len(code) * bool(place), len(each)) + each
    return header + code * len(targets)


def compressed_bundle(plain, version, method=1):
    packed, digest = (zlib.compress, zstd.compress)[method](plain), hashlib.md5(plain).digest()[:8]
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(packed), len(plain)),
        3: struct.pack("<QQ", 32 + len(packed), len(plain)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + digest + packed


def hip_embedding(*bundles):
    data = b"".join(bundle + bytes(-len(bundle) % 4096) for bundle in bundles)
    return embedding(data).replace(".nv_fatbin", ".hip_fatbin")
