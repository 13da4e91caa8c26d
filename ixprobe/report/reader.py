"""Read an open report. Each file is loaded, and checked against its checksum, when a question first needs it."""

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
_MODULE_INIT_PREFIX = "PyInit_"
_IMPORT_CELL = b"\timport\t"
_SEARCH_COST_IN_LINES = 3  # finding one line by a search costs as much as testing this many lines in turn
_MAPPED_FROM_BYTES = limits.MIB
_CACHED_TABLES = 4  # a trace searches the same few tables again and again

Section = TypeVar("Section")
Row = TypeVar("Row", bound=NamedTuple)


def checksum(*pieces: bytes) -> str:
    """Return the SHA-256 of the concatenated pieces, as the index stores it for each file."""
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


@dataclasses.dataclass(frozen=True)
class Target:
    """The setting in which a question assumes that the stack runs: the user's assumptions, and another host."""

    assumptions: Assumptions = dataclasses.field(default_factory=Assumptions)
    host: "ReportReader | None" = None


class ReportReader:
    """Lazy, cached access to the sections and tables of one report. `label` names it in error messages."""

    def __init__(
        self,
        folder: Path,
        label: str,
        index: model.Index,
        sections: dict[str, Any] | None = None,
        *,
        is_fresh: bool = False,
    ) -> None:
        """Wrap a report's folder. `is_fresh` skips the checksums, for a report that this process has just written."""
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
        self._search_cache: dict[str, tuple[bytes, bytes]] = {}  # each table's content, and its lower case

    def read(self, name: str) -> bytes:
        """Return the content of one of the report's files, verified and decompressed."""
        if name + tables.PACKED in self.index.files:
            name += tables.PACKED
        where = f"{self.label}/{name}"
        if name not in self.index.files:
            raise InputError(f"{where}: not listed in {INDEX_FILE}; the report is damaged")
        data = read_file(self.folder / name, where)
        if name not in self._verified:
            _verify(data, self.index.files[name], where)
            self._verified.add(name)
        return _decompress(data, where) if name.endswith(tables.PACKED) else data

    def mapped(self, name: str) -> bytes | mmap.mmap:
        """Return a table for a binary search. A large one is memory-mapped, so that only a few pages are read."""
        if name not in self._verified or (self.folder / name).stat().st_size < _MAPPED_FROM_BYTES:
            return self.read(name)
        with (self.folder / name).open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def has(self, probe: str) -> bool:
        """Tell whether a probe ran successfully, so that its section exists."""
        return self.index.probes.get(probe) == "ok"

    def raw_section(self, probe: str) -> Any:
        """Return a probe's section as plain YAML data, or None if the report has none."""
        if not self.has(probe):
            return None
        return yamlio.load(self.read(f"{probe}.yaml"), f"{self.label}/{probe}.yaml")

    def section(self, kind: type[Section]) -> Section | None:
        """Return the validated section of this class, or None if the report has none."""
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
        """Return the report of the host that `on_host` chose, or None."""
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

    def _host_library_globs(self) -> list[str]:
        """Return globs for the driver libraries that the host supplies.

        With a target host whose devices are known, only the drivers of those devices count.
        """
        image = self.section(model.Image)
        devices = self.section(model.Devices)
        if self.target_host is None or devices is None or devices.count.value is None:
            return image.assumed if image else []
        present_vendors = {device.vendor for device in devices.devices}
        driver_globs: list[str] = []
        for profile in profiles.vendors():
            if profile.vendor in present_vendors:
                driver_globs += profile.driver.libraries
        if image is None:
            return driver_globs
        return [glob for glob in image.assumed if _matches_any(glob, driver_globs)]

    @property
    def assumed_libraries(self) -> list[str]:
        """Return globs for the libraries that count as present: from `--assume-present`, or supplied by the host."""
        return [*self.assumptions.present, *self._host_library_globs()]

    def assumes_library(self, name: str) -> bool:
        """Tell whether a library counts as present although the scan did not see it."""
        return _matches_any(os.path.basename(name), self.assumed_libraries)

    @cached_property
    def libraries(self) -> list[Library]:
        """Return every library that the scan read."""
        elf = self.section(model.Elf)
        return elf.libraries if elf else []

    @cached_property
    def packages(self) -> list[model.Package]:
        """Return the Python packages whose modules were read."""
        python = self.section(model.Python)
        return [package for package in python.packages if package.modules] if python else []

    def gaps(self, *kinds: GapKind) -> list[Gap]:
        """Return the report's gaps of these kinds."""
        return [gap for gap in self.index.gaps if gap.kind in kinds]

    def interpreter(self) -> model.Fact | None:
        """Return the path of the stack's interpreter, and the reason why it was chosen."""
        host = self.section(model.Host)
        if host is None or host.python is None:
            return None
        return model.Fact(host.python.path, host.python.source)

    def missed_stack(self) -> list[Gap]:
        """Return the gap of a scan that found no stack.

        There is none if the user named the interpreter, since that interpreter's packages were read completely.
        """
        gaps = self.gaps("stack")
        if not gaps:
            return []
        host = self.section(model.Host)
        if host and host.python and host.python.was_named:
            return []
        return gaps

    def not_run(self, *probes: str) -> list[Gap]:
        """Return a gap for each of these probes that failed or was left out."""
        failed = {gap.probe: gap for gap in self.gaps("probe")}
        why = "is left out of a brief report" if self.has("brief") else "was not run"
        gaps = []
        for probe in probes:
            if self.index.probes.get(probe) not in ("ok", "not-applicable"):
                gaps.append(failed.get(probe, Gap(probe, "probe", probe, f"the {probe} probe {why}")))
        return gaps

    def parse(self, kind: type[Row], table: str, lines: Iterable[bytes]) -> Iterator[Row]:
        """Yield a row for each of these lines of a table. Raise an InputError for a damaged line."""
        try:
            for line in lines:
                yield kind._make(line.decode().split("\t"))
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.label}/{table}: damaged: {describe(error)}") from error

    def rows(self, kind: type[Row], table: str, containing: str = "") -> Iterator[Row]:
        """Return an iterator over a table's rows.

        `containing` keeps only the rows that have this text, ignoring case, which is far faster than parsing all. Text
        that is not ASCII filters nothing.
        """
        if not containing or not containing.isascii():
            return self.parse(kind, table, self.read(table).splitlines())
        data, lowered = self._with_lower_case(table)
        return self.parse(kind, table, tables.lines_with(data, lowered, containing.lower().encode()))

    def _with_lower_case(self, table: str) -> tuple[bytes, bytes]:
        """Return a table's content and its lower case, from a small cache that drops its oldest entry."""
        if table not in self._search_cache:
            data = self.read(table)
            self._search_cache[table] = (data, data.lower())
            if len(self._search_cache) > _CACHED_TABLES:
                del self._search_cache[next(iter(self._search_cache))]
        return self._search_cache[table]

    def symbols(self, library: Library, containing: str = "") -> Iterator[Symbol]:
        """Return a library's exported and imported symbols, filtered as in `rows`."""
        return self.rows(Symbol, library.table, containing)

    def imports(self, library: Library) -> list[Symbol]:
        """Return the symbols that a library imports.

        Most libraries import the same few symbols, so each distinct line is parsed once and its record is shared.
        """
        if library.table not in self._imports:
            lines = self._import_lines(library)
            new = [line for line in lines if line not in self._import_records]
            self._import_records.update(zip(new, self.parse(Symbol, library.table, new), strict=True))
            self._imports[library.table] = [self._import_records[line] for line in lines]
        return self._imports[library.table]

    def _import_lines(self, library: Library) -> list[bytes]:
        """Return the lines of a library's imports: by a search if they are rare, and else by testing each line."""
        table = self.read(library.table)
        if library.exports > library.imports * _SEARCH_COST_IN_LINES:
            return list(tables.lines_with(table, table, _IMPORT_CELL))
        return [line for line in table.split(b"\n") if _IMPORT_CELL in line]

    def kernels(self, library: Library, containing: str = "") -> Iterator[Kernel]:
        """Return a library's GPU kernels, filtered as in `rows`."""
        table = self.kernel_table(library)
        return self.rows(Kernel, table, containing) if table else iter(())

    @cached_property
    def compiled(self) -> dict[str, model.CompiledLibrary]:
        """Return the libraries whose machine code was read, by path."""
        native = self.section(model.Native)
        return {library.path: library for library in native.libraries} if native else {}

    def kernel_table(self, library: Library) -> str | None:
        """Return the name of a library's kernel table: from its device code, or else from its host code."""
        compiled = self.compiled.get(library.path)
        if library.kernel_table:
            return library.kernel_table
        return compiled.kernels if compiled else None

    def offers(self, library: str) -> list[tables.Offer]:
        """Return the Python names and ops that the machine code of the library at this path registers."""
        if library not in self.compiled:
            return []
        first_cell = tables.encode([[library]])[0].rstrip(b"\n")  # the path, escaped as it is in the table
        lines = tables.lines_starting(self._offers, first_cell + b"\t")
        return list(self.parse(tables.Offer, tables.OFFERS_TABLE, lines))

    @cached_property
    def _offers(self) -> bytes:
        return self.read(tables.OFFERS_TABLE)

    def why_not_disassembled(self, library: str) -> str:
        """Return the reason why the machine code of the library at this path was not read."""
        native = self.section(model.Native)
        if native is None:
            return "the native probe gave no result"
        return native.not_read.get(library, "its machine code was not read")

    def module_names(self, library: Library) -> list[str]:
        """Return the names by which Python could import a library, from its exported `PyInit_<name>` functions."""
        lines = tables.lines_starting(self.mapped(library.table), _MODULE_INIT_PREFIX.encode())
        inits = self.parse(Symbol, library.table, lines)
        return [init.mangled.removeprefix(_MODULE_INIT_PREFIX) for init in inits if init.is_export]

    @staticmethod
    def is_torchs(library: Library) -> bool:
        """Tell whether a library is part of torch itself."""
        torch = profiles.tensor_library()
        is_in_package = _matches_any(library.path, torch.preloading.own)
        return is_in_package or families.package_of(library.name) == torch.package

    def op_registrars(self) -> list[Library]:
        """Return the stack's libraries that call torch to register ops.

        torch's own libraries are left out, since their ops are read from its live registry.
        """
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
        """Return the file of each module in an API table, by module name."""
        if table not in self._module_files:
            data = self.read(table)
            rows = self.parse(tables.PythonName, table, tables.lines_with(data, data, b"\tmodule\t"))
            self._module_files[table] = {row.name: row.file for row in rows if row.kind == "module"}
        return self._module_files[table]

    def names_of(self, package: str, containing: str = "") -> Iterator[tables.PythonName]:
        """Yield the rows of a package's API table, filtered as in `rows`, each with its file filled in."""
        table = tables.api_table(package)
        for row in self.rows(tables.PythonName, table, containing):
            if row.file or self.index.version < 2:  # format 1 stores the file in every row
                yield row
            else:
                file = tables.file_of_its_module(row.name, self._files_of_modules(table))
                yield tables.PythonName(row.name, row.kind, row.signature, file, row.line)

    def python_names(self, containing: str = "") -> Iterator[tables.PythonName]:
        """Yield the rows of every package's API table, filtered as in `rows`."""
        for package in self.packages:
            yield from self.names_of(package.name, containing)

    @cached_property
    def neighbours(self) -> dict[str, tables.Neighbour]:
        """Return what the stack imports from packages that were not read whole, by dotted name."""
        if tables.NEIGHBOURS_TABLE not in self.index.files:
            return {}
        return {row.name: row for row in self.rows(tables.Neighbour, tables.NEIGHBOURS_TABLE)}

    def ops(self, containing: str = "") -> Iterator[tables.Op]:
        """Return the torch ops, filtered as in `rows`."""
        return self.rows(tables.Op, tables.OPS_TABLE, containing) if self.has("ops") else iter(())


def _matches_any(name: str, globs: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, glob) for glob in globs)


def read_file(path: Path, where: str) -> bytes:
    """Read a report's file. Raise an InputError that names `where` if it is missing, too large or unreadable."""
    if not path.is_file():
        raise InputError(f"{where}: missing; the report is incomplete")
    try:
        if path.stat().st_size > limits.TABLE_BYTES:
            raise InputError(f"{where}: larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{where}: {describe(error)}") from error


def _decompress(packed: bytes, where: str) -> bytes:
    try:
        data = compression.decompressed(io.BytesIO(packed), packed).read(limits.TABLE_BYTES + 1)
    except compression.DAMAGED as error:
        raise InputError(f"{where}: damaged: {describe(error)}") from error
    if len(data) > limits.TABLE_BYTES:
        raise InputError(f"{where}: larger than the limit of {limits.TABLE_BYTES // limits.MIB} MiB")
    return data


def _verify(data: bytes, expected: str, where: str) -> None:
    """Raise an InputError, with the likely cause, if the data does not have the expected checksum."""
    if checksum(data) == expected:
        return
    cause = "it was cut or edited"
    if b"\r\n" in data:
        cause = "its line endings were changed to CRLF"
    raise InputError(f"{where}: damaged: {cause}, so its checksum differs from the one in {INDEX_FILE}")
