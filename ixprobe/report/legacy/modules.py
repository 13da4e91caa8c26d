"""The Python modules of a format 1 report, which kept an outline of each module and not its source."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe.formats.python.model import Definition
from ixprobe.report.legacy import outline
from ixprobe.report.python_modules import Modules, from_json
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import ModuleRow


class OutlineRow1(NamedTuple):
    """A module in format 1, which kept an outline and, apart from it, the lines of each function."""

    module: str
    bases: str
    patches: str
    ops: str
    outline: str


class SourceRow1(NamedTuple):
    module: str
    lines: str


def outline_table_1(package: str) -> str:
    return f"python/{package}.calls.tsv"


def source_table_1(package: str) -> str:
    return f"python/{package}.source.tsv"


def has_outlines(report: ReportReader) -> bool:
    return any(outline_table_1(package.name) in report.index.files for package in report.packages)


class OutlinedModules(Modules):
    is_of_format_1 = True

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        stored = [row for each in report.packages for row in report.rows(OutlineRow1, outline_table_1(each.name))]
        self._outlines = {row.module: row.outline for row in stored}
        files = {row.name: row.file for row in report.python_names("\tmodule\t") if row.kind == "module"}
        super().__init__(
            ModuleRow(row.module, files.get(row.module, ""), bases=row.bases, patches=row.patches) for row in stored
        )

    def _text(self, name: str) -> str:
        return super()._text(name) if name in self._placed else self._outlines[name]

    def _read(self, name: str) -> Definition:
        if name in self._placed:
            return super()._read(name)
        return outline.module_of(from_json(self._outlines[name], name))

    def mentioning(self, *words: str, within: str = "", whole_words: bool = False) -> Iterator[Definition]:
        """An outline keeps the parts of a dotted name apart."""
        return super().mentioning(*(part for word in words for part in word.strip("( ").split(".")), within=within)

    @cached_property
    def _sources(self) -> dict[str, str]:
        names = [source_table_1(each.name) for each in self._report.packages]
        return dict(row for name in names for row in self._report.rows(SourceRow1, name))

    def source(self, module: str, first: int, last: int) -> list[str]:
        if module in self._placed:
            return super().source(module, first, last)
        lines: list[str] = from_json(self._sources.get(module, "[]"), module)
        return lines[first - 1 : last]
