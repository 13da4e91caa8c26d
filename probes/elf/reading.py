"""Read one library or `nm` dump, and write its tables. This runs in a worker process."""

import fnmatch
import re
from dataclasses import dataclass
from typing import Any, BinaryIO

from isal import isal_zlib

from ixprobe import profiles
from ixprobe.formats import dumps, fatbin, offload
from ixprobe.formats.elf.layout import MAGIC, BadElf, Layout
from ixprobe.formats.elf.module_marks import read_marks
from ixprobe.formats.elf.symbols import read_linking
from ixprobe.formats.records import DeviceCode
from ixprobe.report.model import Library
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.text import user_text

_CHECKSUM_CHUNK = 120 * 1024  # below the size at which malloc maps fresh pages
_SECTIONS_READ = (*fatbin.SECTIONS, offload.SECTION)
_LINKER_SCRIPT = re.compile(rb"\b(INPUT|GROUP)\s*\(")


@dataclass(frozen=True)
class Skipped:
    """The result for a file that is named like a library, but that the host's loader never loads as one."""

    why: str


def restored(data: Any) -> Library | Skipped:
    """Rebuild a result of `read_library` from its JSON form in the cache."""
    if "why" in data:
        return Skipped(**data)
    return Library(**{**data, "device_code": [DeviceCode(**code) for code in data["device_code"]]})


def read_dump(context: StackContext, file: str, *, name: str, table: str) -> list[Library]:
    """Read a dump, write its symbol tables, and return a Library for each library that it lists."""
    with context.open(file) as opened:
        by_library = dumps.parse(user_text(opened, "the dump"), file)
    if len(by_library) == 1:
        return [_library_from_dump(context, *by_library.values(), name=name, table=table)]
    libraries = []
    for number, (own_name, parsed) in enumerate(by_library.items(), 1):
        libraries.append(_library_from_dump(context, parsed, name=own_name or name, table=f"{table}#{number}"))
    return libraries


def _library_from_dump(context: StackContext, parsed: dumps.ParsedDump, *, name: str, table: str) -> Library:
    """Write one dumped library's symbols, record gaps for what a dump cannot show, and return the library."""
    exports = sum(symbol.is_export for symbol in parsed.symbols)
    library = Library(name, f"{table}.tsv", exports=exports, imports=len(parsed.symbols) - exports, dump=parsed.dump)
    context.write_table(library.table, parsed.symbols)
    context.gap(name, dumps.coverage(parsed), kind="partial")
    lines = parsed.unread_lines
    if lines:
        context.gap(name, f"{len(lines)} of its lines could not be read, from line {lines[0]}", kind="library")
    return library


def _runs_on_a_card(path: str) -> bool:
    """Tell whether a vendor's profile lists this file as code for the accelerator's own processor."""
    for vendor in profiles.vendors():
        for glob in vendor.device_files:
            if fnmatch.fnmatchcase(path, glob):
                return True
    return False


def read_library(context: StackContext, path: str, *, table: str) -> Library | Skipped:
    """Read an ELF file, write its tables of symbols and kernels, and return its record.

    `table` is the name of those tables without a suffix. Raise BadElf if the file is damaged or is not ELF.
    """
    if _runs_on_a_card(path):
        return Skipped("it runs on the card, and not on the host")
    with context.open(path) as file:
        head = file.read(4096)
        if not head:
            raise BadElf("the file is empty")
        if not head.startswith(MAGIC) and _LINKER_SCRIPT.search(head):
            return Skipped("a linker script")
        if not head.startswith(MAGIC):
            raise BadElf("not an ELF file")
        elf = Layout(file)
        linking = read_linking(file)
        imports = [row[0] for row in linking.rows if row[2] == "import"]
        device = _device_code(file, elf, imports)
        marks = read_marks(elf, set(imports))
        build_id = elf.build_id()
        checksum = _checksum(file) if context.options.checksums else None
    context.write_table(f"{table}.tsv", linking.rows)
    kernel_table = None
    if device.kernels:
        kernel_table = f"{table}.kernels.tsv"
        context.write_table(kernel_table, device.kernels)
    if device.problem:
        context.gap(path, device.problem, kind="device-code")
    return Library(
        path=path,
        table=f"{table}.tsv",
        exports=len(linking.rows) - len(imports),
        imports=len(imports),
        soname=linking.soname,
        machine=elf.machine,
        build_id=build_id,
        needed=linking.needed,
        rpath=linking.rpath,
        runpath=linking.runpath,
        versions=linking.versions,
        version_needs=linking.version_needs,
        pybind11_abi=marks.pybind11_abi,
        device_code=device.code,
        kernel_table=kernel_table,
        filters=linking.filters,
        auxiliaries=linking.auxiliaries,
        no_default_folders=linking.no_default_folders,
        refuses_dlopen=linking.refuses_dlopen,
        executable_stack=linking.executable_stack,
        static_tls_bytes=linking.static_tls_bytes,
        python_versions=marks.python_versions,
        checksum=checksum,
    )


def _checksum(file: BinaryIO) -> str:
    """Return a file's size and CRC-32.

    That tells builds and damaged copies apart at the speed of reading. It does not protect against forgery.
    """
    file.seek(0)
    crc = 0
    while chunk := file.read(_CHECKSUM_CHUNK):
        crc = isal_zlib.crc32(chunk, crc)
    return f"{file.tell()}:{crc:08x}"


def _device_code(file: BinaryIO, elf: Layout, imports: list[str]) -> fatbin.Fatbins:
    """Return a library's device code and kernels, from its CUDA fatbins and its HIP offload bundles."""
    if elf.section_table_is_cut:
        return fatbin.Fatbins(problem="the file is truncated in its section table, so device code cannot be located")
    cuda = fatbin.read_fatbins(file, elf)
    bundles = elf.section(offload.SECTION)
    hip = offload.read_bundles(file, elf, bundles) if bundles else fatbin.Fatbins()
    problem = cuda.problem or hip.problem or _unreadable_device_code(elf, imports)
    return fatbin.Fatbins(cuda.code + hip.code, cuda.kernels + hip.kernels, problem)


def _unreadable_device_code(elf: Layout, imports: list[str]) -> str | None:
    """Return the reason for a gap if a library has signs of device code that ixprobe cannot read."""
    signs = profiles.system()
    for section in elf.sections:
        if section.name not in _SECTIONS_READ and re.search(signs.device_code_sections, section.name):
            return f"its device code in {section.name} is of a format that ixprobe does not read"
    registers = any(map(re.compile(signs.device_code_registrars).match, imports))
    if registers and not elf.sections:
        return "it registers device code, which cannot be located without section headers"
    if registers and not any(map(elf.section, _SECTIONS_READ)):
        return "it registers device code, which is in no section that ixprobe reads"
    return None
