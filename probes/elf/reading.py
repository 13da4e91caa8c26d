"""Reading one library or dump into its tables. This runs in a worker process."""

import re
from dataclasses import dataclass, field
from typing import BinaryIO

from ixprobe.findings.gap import GapKind
from ixprobe.formats import dumps
from ixprobe.formats.elf.layout import MAGIC, BadElf, Layout
from ixprobe.formats.fatbin import Fatbins, read_fatbins
from ixprobe.report.model import Library
from ixprobe.scanning.context import Scan
from ixprobe.support.text import read_user_text

_PYBIND11_TAG = re.compile(rb"__pybind11_internals_v\d+\w{0,200}__")
_LINKER_SCRIPT = re.compile(rb"\b(INPUT|GROUP)\s*\(")


@dataclass(frozen=True)
class Reading:
    library: Library | None = None
    skipped: str = ""
    files: dict[str, str] = field(default_factory=dict)
    gaps: list[tuple[GapKind, str]] = field(default_factory=list)


def read_dump(scan: Scan, file: str, name: str, table: str) -> Reading:
    parsed = dumps.parse(read_user_text(scan.source.local_file(file), shown_as="the dump"), file)
    exports = sum(symbol.is_export for symbol in parsed.symbols)
    library = Library(name, f"{table}.tsv", exports, len(parsed.symbols) - exports, dump=parsed.dump)
    gaps: list[tuple[GapKind, str]] = [("partial", dumps.coverage(parsed))]
    if lines := parsed.unread_lines:
        gaps.append(("library", f"{len(lines)} of its lines could not be read, from line {lines[0]}"))
    return Reading(library, files=scan.write_table(library.table, parsed.symbols), gaps=gaps)


def read_library(scan: Scan, path: str, table: str) -> Reading:
    from ixprobe.formats.elf.symbols import read_linking

    with scan.source.open(path) as file:
        head = file.read(4096)
        if not head.startswith(MAGIC):
            if _LINKER_SCRIPT.search(head):
                return Reading(skipped="a linker script")
            raise BadElf("not an ELF file" if head else "the file is empty")
        elf = Layout(file)
        linking = read_linking(elf)
        imports = {row[0] for row in linking.rows if row[2] == "import"}
        fatbins = _device_code(file, elf, imports)
        import_count = sum(row[2] == "import" for row in linking.rows)
        library = Library(
            path,
            f"{table}.tsv",
            exports=len(linking.rows) - import_count,
            imports=import_count,
            soname=linking.soname,
            machine=elf.machine,
            build_id=elf.build_id(),
            needed=linking.needed,
            rpath=linking.rpath,
            runpath=linking.runpath,
            versions=linking.versions,
            version_needs=linking.version_needs,
            pybind11_abi=_pybind11_tag(elf) if "PyCapsule_New" in imports else None,
            device_code=fatbins.code,
            kernel_table=f"{table}.kernels.tsv" if fatbins.kernels else None,
        )
    files = scan.write_table(library.table, linking.rows)
    if library.kernel_table:
        files |= scan.write_table(library.kernel_table, fatbins.kernels)
    return Reading(library, files=files, gaps=[("device-code", fatbins.problem)] if fatbins.problem else [])


def _device_code(file: BinaryIO, elf: Layout, imports: set[str]) -> Fatbins:
    if elf.section_table_is_cut:
        return Fatbins(problem="the file is truncated in its section table, so device code cannot be located")
    if not elf.sections and "__cudaRegisterFatBinary" in imports:
        return Fatbins(problem="it registers device code, which cannot be located without section headers")
    return read_fatbins(file, elf)


def _pybind11_tag(elf: Layout) -> str | None:
    section = elf.section(".rodata")
    for chunk in elf.chunks(section, 256) if section else ():
        if match := _PYBIND11_TAG.search(chunk):
            return match[0].decode()
    return None
