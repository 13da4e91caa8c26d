"""A report on disk, read piece by piece as questions need it."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ixprobe.findings.gap import Gap, GapKind
from ixprobe.formats.records import Kernel, Symbol
from ixprobe.report import model, tables
from ixprobe.report.model import Library
from ixprobe.support import limits, yamlio
from ixprobe.support.errors import InputError, describe
from ixprobe.support.records import typed
from ixprobe.support.scratch import Scratch

INDEX_FILE = "report.yaml"
_TABLES_KEPT = 4  # a trace searches the same few again and again

Section = TypeVar("Section")
Row = TypeVar("Row", bound=NamedTuple)


def checksum(*pieces: bytes) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


class ReportReader:
    def __init__(self, folder: Path, label: str, index: model.Index, sections: dict[str, Any] | None = None) -> None:
        self.folder = folder
        self.label = label
        self.index = index
        self.scratch: Scratch | None = None  # keeps a temporary folder alive
        self._sections = dict(sections or {})
        self._verified: set[str] = set()
        self._searched: dict[str, tuple[bytes, bytes]] = {}

    def read(self, name: str) -> bytes:
        where = f"{self.label}/{name}"
        if name not in self.index.files:
            raise InputError(f"{where}: not listed in {INDEX_FILE}; the report is damaged")
        data = _read_file(self.folder / name, where)
        if name not in self._verified:
            if checksum(data) != self.index.files[name]:
                cause = "its line endings were changed to CRLF" if b"\r\n" in data else "it was cut or edited"
                raise InputError(f"{where}: damaged: {cause}, so its checksum differs from the one in {INDEX_FILE}")
            self._verified.add(name)
        return data

    def has(self, probe: str) -> bool:
        return self.index.probes.get(probe) == "ok"

    def raw_section(self, probe: str) -> Any:
        return yamlio.load(self.read(f"{probe}.yaml"), f"{self.label}/{probe}.yaml") if self.has(probe) else None

    def section(self, kind: type[Section]) -> Section | None:
        probe = next(name for name, known in model.SECTIONS.items() if known is kind)
        if probe not in self._sections and self.has(probe):
            self._sections[probe] = typed(kind, self.raw_section(probe), f"{self.label}/{probe}.yaml")
        section: Section | None = self._sections.get(probe)
        return section

    @cached_property
    def libraries(self) -> list[Library]:
        elf = self.section(model.Elf)
        return elf.libraries if elf else []

    @cached_property
    def packages(self) -> list[model.Package]:
        """The Python packages whose contents were read."""
        python = self.section(model.Python)
        return [package for package in python.packages if package.modules] if python else []

    def gaps(self, *kinds: GapKind) -> list[Gap]:
        return [gap for gap in self.index.gaps if gap.kind in kinds]

    def not_run(self, *probes: str) -> list[Gap]:
        """A gap for each of these probes that failed or was left out."""
        failed = {gap.probe: gap for gap in self.gaps("probe")}
        return [
            failed.get(probe, Gap(probe, "probe", probe, f"the {probe} probe was not run"))
            for probe in probes
            if self.index.probes.get(probe) not in ("ok", "not-applicable")
        ]

    def parse(self, kind: type[Row], table: str, lines: Iterable[bytes]) -> Iterator[Row]:
        try:
            for line in lines:
                yield kind._make(line.decode().split("\t"))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label}/{table}: damaged: {describe(error)}") from error

    def rows(self, kind: type[Row], table: str, containing: str = "") -> Iterator[Row]:
        """A table's records; or, far faster, just those that hold some ASCII text in either case."""
        if not containing or not containing.isascii():
            return self.parse(kind, table, self.read(table).splitlines())
        data, lowered = self._searched[table] = self._searched.get(table) or self._with_lower_case(table)
        if len(self._searched) > _TABLES_KEPT:
            del self._searched[next(iter(self._searched))]
        return self.parse(kind, table, tables.lines_with(data, lowered, containing.lower().encode()))

    def _with_lower_case(self, table: str) -> tuple[bytes, bytes]:
        return (data := self.read(table)), data.lower()

    def symbols(self, library: Library, containing: str = "") -> Iterator[Symbol]:
        return self.rows(Symbol, library.table, containing)

    def kernels(self, library: Library, containing: str = "") -> Iterator[Kernel]:
        return self.rows(Kernel, library.kernel_table, containing) if library.kernel_table else iter(())

    def python_names(self, containing: str = "") -> Iterator[tables.PythonName]:
        for package in self.packages:
            yield from self.rows(tables.PythonName, tables.api_table(package.name), containing)

    def ops(self, containing: str = "") -> Iterator[tables.Op]:
        return self.rows(tables.Op, tables.OPS_TABLE, containing) if self.has("ops") else iter(())


def _read_file(path: Path, where: str) -> bytes:
    if not path.is_file():
        raise InputError(f"{where}: missing; the report is incomplete")
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{where}: larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{where}: {describe(error)}") from error


def read_index(folder: Path, label: str) -> model.Index:
    where = f"{label}/{INDEX_FILE}"
    data = yamlio.load(_read_file(folder / INDEX_FILE, where), where)
    version = data.get("version", 1) if isinstance(data, dict) else 1
    if version != model.FORMAT_VERSION:
        raise InputError(
            f"{where}: format version {version}, and this ixprobe reads version {model.FORMAT_VERSION}; "
            "a newer report needs a newer ixprobe"
        )
    return typed(model.Index, {**data, "version": version} if isinstance(data, dict) else data, where)


def open_folder(folder: Path, label: str) -> ReportReader:
    index = read_index(folder, label)
    for name in index.files:
        if os.path.isabs(name) or ".." in name.split("/"):
            raise InputError(f"{label}/{INDEX_FILE}: damaged: it lists {name}, which is outside the report")
        if not os.path.isfile(folder / name):
            raise InputError(f"{label}/{name}: missing; the report is incomplete")
    return ReportReader(folder, label, index)
