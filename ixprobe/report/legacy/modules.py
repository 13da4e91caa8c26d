"""Serve the Python modules of a format 1 report, which stores an outline of each module and not its source."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ixprobe.formats.python.model import Definition
from ixprobe.report.legacy import outline
from ixprobe.report.python_modules import Modules, from_json
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import ModuleRow


class OutlineRow1(NamedTuple):
    """A row of format 1's module table. `outline` is JSON."""

    module: str
    bases: str
    patches: str
    ops: str
    outline: str


class SourceRow1(NamedTuple):
    """A row of format 1's source table. `lines` is a JSON list, which holds the lines of the module's functions."""

    module: str
    lines: str


def outline_table_1(package: str) -> str:
    """Return the name of a package's table of OutlineRow1 rows."""
    return f"python/{package}.calls.tsv"


def source_table_1(package: str) -> str:
    """Return the name of a package's table of SourceRow1 rows."""
    return f"python/{package}.source.tsv"


def has_outlines(report: ReportReader) -> bool:
    """Tell whether a report stores its Python modules as format 1 outlines."""
    return any(outline_table_1(package.name) in report.index.files for package in report.packages)


class OutlinedModules(Modules):
    """Modules that are read from outlines. Those that `put_in_place` adds are read from source as usual."""

    is_of_format_1 = True

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        stored: list[OutlineRow1] = []
        for package in report.packages:
            stored += report.rows(OutlineRow1, outline_table_1(package.name))
        self._outlines = {row.module: row.outline for row in stored}
        files = {row.name: row.file for row in report.python_names("\tmodule\t") if row.kind == "module"}
        super().__init__(
            ModuleRow(row.module, files.get(row.module, ""), bases=row.bases, patches=row.patches) for row in stored
        )

    def text(self, name: str) -> str:
        return super().text(name) if name in self._overridden else self._outlines[name]

    def read(self, name: str) -> Definition:
        if name in self._overridden:
            return super().read(name)
        return outline.module_of(from_json(self._outlines[name], name))

    def mentioning(self, *words: str, within: str = "", whole_words: bool = False) -> Iterator[Definition]:
        """Search for each part of a dotted name separately, since an outline may store the parts apart."""
        parts: list[str] = []
        for word in words:
            parts += word.strip("( ").split(".")
        return super().mentioning(*parts, within=within)

    @cached_property
    def _sources(self) -> dict[str, str]:
        sources = {}
        for package in self._report.packages:
            for row in self._report.rows(SourceRow1, source_table_1(package.name)):
                sources[row.module] = row.lines
        return sources

    def source(self, module: str, first: int, last: int) -> list[str]:
        if module in self._overridden:
            return super().source(module, first, last)
        lines: list[str] = from_json(self._sources.get(module, "[]"), module)
        return lines[first - 1 : last]
