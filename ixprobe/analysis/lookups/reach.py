"""Which vendor symbols and device kernels can this compiled function reach?"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from ixprobe.findings.gap import Gap
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Kernel
from ixprobe.profiles import families
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import CallNode, Offer
from ixprobe.support.graphs import closure


@dataclass(frozen=True)
class Reached:
    """A symbol, or the kernels of one template. `name` is that of the first."""

    kind: Literal["symbol", "kernel"]
    name: str
    library: str | None  # None for a symbol that no scanned library exports
    template: str | None = None
    instances: int = 1


@dataclass(frozen=True)
class Reach:
    ends: list[Reached]
    gaps: list[Gap]  # where it may reach more


class _Node(NamedTuple):
    library: str
    address: str


def _template_of(name: str) -> str:
    if not name.startswith("_Z"):
        parts = split(name)
        return "::".join((*parts.bare_scope, parts.name))
    # Too long for the demangler. It starts with its scopes and name, each after its length.
    names, rest = [], re.sub("^_ZN?", "", name)
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(names) or name


class _Calls:
    """One library's table."""

    def __init__(self, report: ReportReader, path: str) -> None:
        self._report, self._compiled = report, report.compiled[path]
        rows = list(report.rows(CallNode, self._compiled.calls)) if self._compiled.calls else []
        self.nodes = {row.node: row for row in rows if row.kind != "export"}
        self.exports = {row.name: row.node for row in rows if row.kind == "export"}

    @cached_property
    def kernels(self) -> list[Kernel]:
        return list(self._report.rows(Kernel, self._compiled.kernels)) if self._compiled.kernels else []


class Reaches:
    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._libraries = {name: each for each in report.libraries for name in (each.path, *each.aliases)}
        self._tables: dict[str, _Calls] = {}
        self._holders: dict[tuple[str, str], tuple[Library | None, str]] = {}
        self._offers: dict[str, list[Offer]] = {}

    def _calls(self, path: str) -> _Calls:
        if path not in self._tables:
            self._tables[path] = _Calls(self._report, path)
        return self._tables[path]

    def _offers_of(self, path: str) -> list[Offer]:
        if path not in self._offers:
            self._offers[path] = self._report.offers(path)
        return self._offers[path]

    def of_op(self, op: str) -> list[Offer]:
        """Any library may implement an op, whichever defines it."""
        return [row for path in self._report.compiled for row in self._offers_of(path) if row.name == op]

    def of_function(self, dotted: str, path: str) -> list[Offer]:
        """The library knows its functions only from its module's own name on."""
        library = self._libraries.get(path)
        rows = [row for row in self._offers_of(library.path if library else path) if row.kind == "function"]
        fitting = [row for row in rows if f".{dotted}".endswith(f".{row.name}")]
        longest = max((row.name for row in fitting), key=len, default=None)
        return [row for row in fitting if row.name == longest]

    def _in_search_order(self, importer: Library) -> list[Library]:
        needed = set(map(os.path.basename, importer.needed))
        return sorted(self._report.libraries, key=lambda library: needed.isdisjoint(library.names))

    def holder(self, mangled: str, importer: str) -> tuple[Library | None, str]:
        """The library that exports a symbol which another uses, and the symbol's name."""
        if (mangled, importer) not in self._holders:
            own = self._libraries[importer]
            found: tuple[Library | None, str] = (None, mangled)
            for library in (own, *self._in_search_order(own)):
                rows = [row for row in self._report.symbols(library, mangled) if row.mangled == mangled]
                if any(row.is_export for row in rows):
                    found = (library, rows[0].name)
                    break
                if rows:
                    found = (None, rows[0].name)
            self._holders[mangled, importer] = found
        return self._holders[mangled, importer]

    def _next(self, node: _Node) -> Iterator[_Node]:
        row = self._row(node)
        yield from (_Node(node.library, target) for target in row.targets.split())
        if row.kind != "import":
            return
        holder, _ = self.holder(row.name, node.library)
        if holder and holder.path in self._report.compiled and row.name in self._calls(holder.path).exports:
            yield _Node(holder.path, self._calls(holder.path).exports[row.name])

    def _row(self, node: _Node) -> CallNode:
        return self._calls(node.library).nodes.get(node.address) or CallNode(node.address, "", "", "")

    def _symbols(self, nodes: Iterable[_Node]) -> Iterator[Reached]:
        for node in nodes:
            mangled = self._row(node).name
            holder, name = self.holder(mangled, node.library)
            is_plumbing = holder is not None and families.is_plumbing(families.of_library(holder.name))
            if not is_plumbing and not families.is_plumbing_import(mangled=mangled, name=name):
                yield Reached("symbol", name, library=holder.path if holder else None)

    def _kernels(self, nodes: Iterable[_Node]) -> Iterator[Reached]:
        groups = defaultdict(set)
        for node in nodes:
            line, kernels = self._row(node).name, self._calls(node.library).kernels
            if line.isdigit() and int(line) < len(kernels):
                name = kernels[int(line)].name
                groups[node.library, _template_of(name)].add(name)
        for (library, template), names in groups.items():
            yield Reached("kernel", min(names), library, template=template, instances=len(names))

    def _gaps(self, subject: str, by_kind: dict[str, list[_Node]], ends: list[Reached]) -> Iterator[Gap]:
        imports = sorted({self._row(node).name for node in by_kind["import"]})
        for name in filter(families.finds_functions_by_name, imports):
            yield Gap("native", "compiled", subject, f"it can call {name}, so it may reach more than is listed")
        if by_kind["pointer"]:
            yield Gap("native", "compiled", subject, "it calls through a pointer, which is not followed")
        for path in sorted({end.library for end in ends if end.library and end.library not in self._report.compiled}):
            if not families.is_large_runtime(path):
                why = f"it goes on in {os.path.basename(path)}, and {self._report.why_not_disassembled(path)}"
                yield Gap("native", "compiled", subject, why)

    def from_offers(self, subject: str, offers: Iterable[Offer]) -> Reach:
        starts = [_Node(row.library, entry) for row in offers for entry in row.entries.split()]
        by_kind = defaultdict(list)
        for node in closure(starts, self._next):
            by_kind[self._row(node).kind].append(node)
        ends = {*self._kernels(by_kind["kernel"]), *self._symbols(by_kind["import"])}
        ordered = sorted(ends, key=lambda end: (end.kind, end.template or end.name, end.library or ""))
        return Reach(ordered, gaps=list(self._gaps(subject, by_kind, ordered)))
