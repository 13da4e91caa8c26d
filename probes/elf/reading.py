"""Reading one library or dump into its tables. This runs in a worker process."""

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
    why: str


def restored(data: Any) -> Library | Skipped:
    if "why" in data:
        return Skipped(**data)
    return Library(**{**data, "device_code": [DeviceCode(**code) for code in data["device_code"]]})


def read_dump(context: StackContext, file: str, *, name: str, table: str) -> list[Library]:
    with context.open(file) as opened:
        found = dumps.parse(user_text(opened, "the dump"), file)
    if len(found) == 1:
        return [_of_dump(context, *found.values(), name=name, table=table)]
    return [
        _of_dump(context, parsed, name=own_name or name, table=f"{table}#{number}")
        for number, (own_name, parsed) in enumerate(found.items(), 1)
    ]


def _of_dump(context: StackContext, parsed: dumps.ParsedDump, *, name: str, table: str) -> Library:
    exports = sum(symbol.is_export for symbol in parsed.symbols)
    library = Library(name, f"{table}.tsv", exports=exports, imports=len(parsed.symbols) - exports, dump=parsed.dump)
    context.write_table(library.table, parsed.symbols)
    context.gap(name, dumps.coverage(parsed), kind="partial")
    lines = parsed.unread_lines
    if lines:
        context.gap(name, f"{len(lines)} of its lines could not be read, from line {lines[0]}", kind="library")
    return library


def _runs_on_a_card(path: str) -> bool:
    return any(fnmatch.fnmatchcase(path, glob) for vendor in profiles.vendors() for glob in vendor.device_files)


def read_library(context: StackContext, path: str, *, table: str) -> Library | Skipped:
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
        python_versions=marks.python_versions,
        checksum=checksum,
    )


def _checksum(file: BinaryIO) -> str:
    """It tells apart builds and damaged copies, at the speed of reading. It is no guard against forgery."""
    file.seek(0)
    crc = 0
    while chunk := file.read(_CHECKSUM_CHUNK):
        crc = isal_zlib.crc32(chunk, crc)
    return f"{file.tell()}:{crc:08x}"


def _device_code(file: BinaryIO, elf: Layout, imports: list[str]) -> fatbin.Fatbins:
    if elf.section_table_is_cut:
        return fatbin.Fatbins(problem="the file is truncated in its section table, so device code cannot be located")
    found = fatbin.read_fatbins(file, elf)
    bundles = elf.section(offload.SECTION)
    of_hip = offload.read_bundles(file, elf, bundles) if bundles else fatbin.Fatbins()
    problem = found.problem or of_hip.problem or _foreign_device_code(elf, imports)
    return fatbin.Fatbins(found.code + of_hip.code, found.kernels + of_hip.kernels, problem)


def _foreign_device_code(elf: Layout, imports: list[str]) -> str | None:
    """Signs of device code that no reader accounts for."""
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
