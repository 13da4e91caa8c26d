"""A report on disk, read piece by piece as questions need it."""

import copy
import dataclasses
import fnmatch
import hashlib
import io
import mmap
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ixprobe import profiles
from ixprobe.findings.gap import Gap, GapKind
from ixprobe.formats.records import Kernel, Symbol
from ixprobe.profiles import families
from ixprobe.report import model, tables
from ixprobe.report.assumptions import Assumptions
from ixprobe.report.model import Library
from ixprobe.support import compression, limits, yamlio
from ixprobe.support.errors import InputError, describe
from ixprobe.support.records import typed
from ixprobe.support.scratch import Scratch

INDEX_FILE = "report.yaml"
_MODULE_INIT = "PyInit_"
_IMPORT = b"\timport\t"
_LINES_A_SEARCH = 3  # looking at this many costs as much as finding one
_MAPPED_FROM_BYTES = limits.MIB
_TABLES_KEPT = 4  # a trace searches the same few again and again

Section = TypeVar("Section")
Row = TypeVar("Row", bound=NamedTuple)


def checksum(*pieces: bytes) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class Target:
    """Where a question takes the scanned stack to run, beyond what its report says."""

    assumptions: Assumptions = dataclasses.field(default_factory=Assumptions)
    host: "ReportReader | None" = None


class ReportReader:
    def __init__(
        self,
        folder: Path,
        label: str,
        index: model.Index,
        sections: dict[str, Any] | None = None,
        *,
        is_fresh: bool = False,
    ) -> None:
        """A fresh report is one that this process has just written, whose files need no checking."""
        self.folder = folder
        self.label = label
        self.index = index
        self._target = Target()
        self.scratch: Scratch | None = None  # keeps a temporary folder alive
        self._sections = dict(sections or {})
        self._verified = set(index.files if is_fresh else ())
        self._module_files: dict[str, dict[str, str]] = {}
        self._imports: dict[str, list[Symbol]] = {}
        self._import_records: dict[bytes, Symbol] = {}
        self._searched: dict[str, tuple[bytes, bytes]] = {}

    def read(self, name: str) -> bytes:
        if name + tables.PACKED in self.index.files:
            name += tables.PACKED
        where = f"{self.label}/{name}"
        if name not in self.index.files:
            raise InputError(f"{where}: not listed in {INDEX_FILE}; the report is damaged")
        data = read_file(self.folder / name, where)
        if name not in self._verified:
            _verify(data, self.index.files[name], where)
            self._verified.add(name)
        return _unpacked(data, where) if name.endswith(tables.PACKED) else data

    def mapped(self, name: str) -> bytes | mmap.mmap:
        """For bisecting a table, which reads only a few pages of a large one."""
        if name not in self._verified or (self.folder / name).stat().st_size < _MAPPED_FROM_BYTES:
            return self.read(name)
        with (self.folder / name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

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

    @property
    def assumptions(self) -> Assumptions:
        return self._target.assumptions

    @property
    def target_host(self) -> "ReportReader | None":
        return self._target.host

    def _view(self, target: Target) -> "ReportReader":
        view = copy.copy(self)  # it shares what has been read from disk
        view._target = target
        return view

    def assuming(self, assumptions: Assumptions) -> "ReportReader":
        """Return a view of this report that answers under the user's assumptions."""
        return self._view(dataclasses.replace(self._target, assumptions=assumptions))

    def on_host(self, host: "ReportReader", devices: model.Devices) -> "ReportReader":
        """Return a view that answers as if this stack ran on another host, and saw these devices there."""
        view = self._view(dataclasses.replace(self._target, host=host))
        view._sections = {**self._sections, "devices": devices}
        return view

    def _brought_by_the_host(self) -> list[str]:
        image, devices = self.section(model.Image), self.section(model.Devices)
        if self.target_host is None or devices is None or devices.count.value is None:
            return image.assumed if image else []
        present = {device.vendor for device in devices.devices}
        of_drivers = [glob for each in profiles.vendors() if each.vendor in present for glob in each.driver.libraries]
        if image is None:
            return of_drivers
        return [glob for glob in image.assumed if any(fnmatch.fnmatchcase(glob, each) for each in of_drivers)]

    @property
    def assumed_libraries(self) -> list[str]:
        """Globs on those that the user vouches for, or that a container is given when it starts."""
        return [*self.assumptions.present, *self._brought_by_the_host()]

    def assumes_library(self, name: str) -> bool:
        return any(fnmatch.fnmatchcase(os.path.basename(name), glob) for glob in self.assumed_libraries)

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

    def interpreter(self) -> model.Fact | None:
        """Its path, and why it was chosen."""
        host = self.section(model.Host)
        if host is None or host.python is None:
            return None
        return model.Fact(host.python.path, host.python.source)

    def missed_stack(self) -> list[Gap]:
        """The gap of a scan that found no stack, unless the user named the interpreter: that one was read whole."""
        gaps = self.gaps("stack")
        if not gaps:
            return []
        host = self.section(model.Host)
        if host and host.python and host.python.was_named:
            return []
        return gaps

    def not_run(self, *probes: str) -> list[Gap]:
        """A gap for each of these probes that failed or was left out."""
        failed = {gap.probe: gap for gap in self.gaps("probe")}
        why = "is left out of a brief report" if self.has("brief") else "was not run"
        return [
            failed.get(probe, Gap(probe, "probe", probe, f"the {probe} probe {why}"))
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

    def imports(self, library: Library) -> list[Symbol]:
        """Most libraries import the same few names, so each line is parsed once and its record shared."""
        if library.table not in self._imports:
            lines = self._import_lines(library)
            new = [line for line in lines if line not in self._import_records]
            self._import_records.update(zip(new, self.parse(Symbol, library.table, new), strict=True))
            self._imports[library.table] = [self._import_records[line] for line in lines]
        return self._imports[library.table]

    def _import_lines(self, library: Library) -> list[bytes]:
        table = self.read(library.table)
        if library.exports > library.imports * _LINES_A_SEARCH:
            return list(tables.lines_with(table, table, _IMPORT))
        return [line for line in table.split(b"\n") if _IMPORT in line]

    def kernels(self, library: Library, containing: str = "") -> Iterator[Kernel]:
        table = self.kernel_table(library)
        return self.rows(Kernel, table, containing) if table else iter(())

    @cached_property
    def compiled(self) -> dict[str, model.CompiledLibrary]:
        """The libraries whose machine code was read, by path."""
        native = self.section(model.Native)
        return {library.path: library for library in native.libraries} if native else {}

    def kernel_table(self, library: Library) -> str | None:
        """From its device code, or else from the host code that registers that."""
        compiled = self.compiled.get(library.path)
        return library.kernel_table or (compiled.kernels if compiled else None)

    def offers(self, library: str) -> list[tables.Offer]:
        if library not in self.compiled:
            return []
        lines = tables.lines_starting(self._offers, tables.encode([[library]])[0].rstrip(b"\n") + b"\t")
        return list(self.parse(tables.Offer, tables.OFFERS_TABLE, lines))

    @cached_property
    def _offers(self) -> bytes:
        return self.read(tables.OFFERS_TABLE)

    def why_not_disassembled(self, library: str) -> str:
        native = self.section(model.Native)
        if native is None:
            return "the native probe gave no result"
        return native.not_read.get(library, "its machine code was not read")

    def module_names(self, library: Library) -> list[str]:
        """The names that Python could import a library by, which its init functions give."""
        lines = tables.lines_starting(self.mapped(library.table), _MODULE_INIT.encode())
        inits = self.parse(Symbol, library.table, lines)
        return [init.mangled.removeprefix(_MODULE_INIT) for init in inits if init.is_export]

    @staticmethod
    def is_torchs(library: Library) -> bool:
        torch = profiles.tensor_library()
        is_in_package = any(fnmatch.fnmatchcase(library.path, glob) for glob in torch.preloading.own)
        return is_in_package or families.package_of(library.name) == torch.package

    def op_registrars(self) -> list[Library]:
        """The stack's libraries that call torch to register ops. torch's own are left to its live registry."""
        torch = profiles.tensor_library()
        registrars = []
        for library in self.libraries:
            if library.role != "stack" or library.dump or self.is_torchs(library):
                continue
            imported = " ".join(symbol.mangled for symbol in self.imports(library))
            if any(part in imported for part in torch.op_registrars):
                registrars.append(library)
        return registrars

    def _files_of_modules(self, table: str) -> dict[str, str]:
        if table not in self._module_files:
            data = self.read(table)
            rows = self.parse(tables.PythonName, table, tables.lines_with(data, data, b"\tmodule\t"))
            self._module_files[table] = {row.name: row.file for row in rows if row.kind == "module"}
        return self._module_files[table]

    def names_of(self, package: str, containing: str = "") -> Iterator[tables.PythonName]:
        table = tables.api_table(package)
        for row in self.rows(tables.PythonName, table, containing):
            if row.file or self.index.version < 2:
                yield row
            else:
                file = tables.file_of_its_module(row.name, self._files_of_modules(table))
                yield tables.PythonName(row.name, row.kind, row.signature, file, row.line)

    def python_names(self, containing: str = "") -> Iterator[tables.PythonName]:
        for package in self.packages:
            yield from self.names_of(package.name, containing)

    @cached_property
    def neighbours(self) -> dict[str, tables.Neighbour]:
        if tables.NEIGHBOURS_TABLE not in self.index.files:
            return {}
        return {row.name: row for row in self.rows(tables.Neighbour, tables.NEIGHBOURS_TABLE)}

    def ops(self, containing: str = "") -> Iterator[tables.Op]:
        return self.rows(tables.Op, tables.OPS_TABLE, containing) if self.has("ops") else iter(())


def read_file(path: Path, where: str) -> bytes:
    if not path.is_file():
        raise InputError(f"{where}: missing; the report is incomplete")
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{where}: larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{where}: {describe(error)}") from error


def _unpacked(packed: bytes, where: str) -> bytes:
    try:
        data = compression.decompressed(io.BytesIO(packed), packed).read(limits.TABLE_BYTES + 1)
    except compression.DAMAGED as error:
        raise InputError(f"{where}: damaged: {describe(error)}") from error
    if len(data) > limits.TABLE_BYTES:
        raise InputError(f"{where}: larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
    return data


def _verify(data: bytes, expected: str, where: str) -> None:
    if checksum(data) == expected:
        return
    cause = "it was cut or edited"
    if b"\r\n" in data:
        cause = "its line endings were changed to CRLF"
    raise InputError(f"{where}: damaged: {cause}, so its checksum differs from the one in {INDEX_FILE}")
