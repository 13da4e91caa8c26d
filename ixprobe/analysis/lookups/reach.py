"""Follow a compiled function's call graph to the vendor symbols and device kernels that it can reach."""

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
    """A reachable symbol, or the reachable kernels of one template. For kernels, `name` is the first in sort order."""

    kind: Literal["symbol", "kernel"]
    name: str
    library: str | None  # None for a symbol that no scanned library exports
    template: str | None = None
    instances: int = 1  # the number of the template's instantiations that are reached


@dataclass(frozen=True)
class Reach:
    """Everything that one compiled function or op can reach."""

    ends: list[Reached]
    gaps: list[Gap]  # the places where the function may reach more than is listed


class _Node(NamedTuple):
    """A node in the call graph of a library."""

    library: str
    address: str


def _template_name(name: str) -> str:
    """Return a kernel's qualified name, without template arguments or parameters."""
    if not name.startswith("_Z"):
        parts = split(name)
        return "::".join((*parts.bare_scope, parts.name))
    # The name was too long to demangle. A mangled name starts with its scopes and its own name, each after its length.
    names = []
    rest = re.sub("^_ZN?", "", name)
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        names.append(rest[length.end() : end])
        rest = rest[end:]
    return "::".join(names) or name


class _CallGraph:
    """The stored call graph and device kernels of one disassembled library."""

    def __init__(self, report: ReportReader, path: str) -> None:
        self._report = report
        self._compiled = report.compiled[path]
        rows = list(report.rows(CallNode, self._compiled.calls)) if self._compiled.calls else []
        self.nodes = {row.node: row for row in rows if row.kind != "export"}
        self.exports = {row.name: row.node for row in rows if row.kind == "export"}

    @cached_property
    def kernels(self) -> list[Kernel]:
        return list(self._report.rows(Kernel, self._compiled.kernels)) if self._compiled.kernels else []


class Reaches:
    """The call graphs of a report's disassembled libraries, joined through their imports and exports.

    An `Offer` is a Python function or an op that a library registers, with its entry points in the call graph.
    """

    def __init__(self, report: ReportReader) -> None:
        self._report = report
        self._libraries: dict[str, Library] = {}  # by path and by alias
        for library in report.libraries:
            self._libraries |= dict.fromkeys([library.path, *library.aliases], library)
        self._call_graphs: dict[str, _CallGraph] = {}
        self._holders: dict[tuple[str, str], tuple[Library | None, str]] = {}
        self._offers: dict[str, list[Offer]] = {}

    def _call_graph(self, path: str) -> _CallGraph:
        if path not in self._call_graphs:
            self._call_graphs[path] = _CallGraph(self._report, path)
        return self._call_graphs[path]

    def _offers_of(self, path: str) -> list[Offer]:
        if path not in self._offers:
            self._offers[path] = self._report.offers(path)
        return self._offers[path]

    def of_op(self, op: str) -> list[Offer]:
        """Return every registration of the op. Any library may implement an op, not only the one that defines it."""
        offers = []
        for path in self._report.compiled:
            offers += [row for row in self._offers_of(path) if row.name == op]
        return offers

    def of_function(self, dotted: str, path: str) -> list[Offer]:
        """Return the registration of each overload of a Python function in the compiled module at `path`.

        A library does not know which package it is in, so the longest matching suffix of the dotted name wins.
        """
        library = self._libraries.get(path)
        rows = [row for row in self._offers_of(library.path if library else path) if row.kind == "function"]
        fitting = [row for row in rows if f".{dotted}".endswith(f".{row.name}")]
        longest = max((row.name for row in fitting), key=len, default=None)
        return [row for row in fitting if row.name == longest]

    def _in_search_order(self, importer: Library) -> list[Library]:
        """Return all libraries, with the importer's direct dependencies (DT_NEEDED) first."""
        needed = set(map(os.path.basename, importer.needed))
        return sorted(self._report.libraries, key=lambda library: needed.isdisjoint(library.names))

    def _find_holder(self, mangled: str, importer: Library) -> tuple[Library | None, str]:
        name = mangled
        for library in (importer, *self._in_search_order(importer)):
            rows = [row for row in self._report.symbols(library, mangled) if row.mangled == mangled]
            if rows:
                name = rows[0].name
            if any(row.is_export for row in rows):
                return library, name
        return None, name

    def holder(self, mangled: str, importer: str) -> tuple[Library | None, str]:
        """Return the library that exports a symbol which `importer` uses, or None; and the demangled name."""
        if (mangled, importer) not in self._holders:
            self._holders[mangled, importer] = self._find_holder(mangled, self._libraries[importer])
        return self._holders[mangled, importer]

    def _successors(self, node: _Node) -> Iterator[_Node]:
        """Yield the nodes that this one calls. An import continues in the library that exports the symbol."""
        row = self._row(node)
        yield from (_Node(node.library, target) for target in row.targets.split())
        if row.kind != "import":
            return
        holder, _ = self.holder(row.name, node.library)
        if holder and holder.path in self._report.compiled:
            exports = self._call_graph(holder.path).exports
            if row.name in exports:
                yield _Node(holder.path, exports[row.name])

    def _row(self, node: _Node) -> CallNode:
        """Return the node's row in its call graph, or an empty row if it has none."""
        return self._call_graph(node.library).nodes.get(node.address) or CallNode(node.address, "", "", "")

    def _symbols(self, nodes: Iterable[_Node]) -> Iterator[Reached]:
        """Yield the symbols of these import nodes, except the common ones of torch and the C and C++ runtimes."""
        for node in nodes:
            mangled = self._row(node).name
            holder, name = self.holder(mangled, node.library)
            is_plumbing = holder is not None and families.is_plumbing(families.of_library(holder.name))
            if not is_plumbing and not families.is_plumbing_import(mangled=mangled, name=name):
                yield Reached("symbol", name, library=holder.path if holder else None)

    def _kernels(self, nodes: Iterable[_Node]) -> Iterator[Reached]:
        """Yield the device kernels of these kernel nodes, grouped by library and template."""
        groups = defaultdict(set)
        for node in nodes:
            index = self._row(node).name  # a kernel node is named by its position in the table of kernels
            kernels = self._call_graph(node.library).kernels
            if index.isdigit() and int(index) < len(kernels):
                name = kernels[int(index)].name
                groups[node.library, _template_name(name)].add(name)
        for (library, template), names in groups.items():
            yield Reached("kernel", min(names), library, template=template, instances=len(names))

    def _gaps(self, subject: str, by_kind: dict[str, list[_Node]], ends: list[Reached]) -> Iterator[Gap]:
        """Yield a gap wherever calls were not followed: dlsym, a function pointer, or a library not disassembled."""
        imports = sorted({self._row(node).name for node in by_kind["import"]})
        for name in filter(families.finds_functions_by_name, imports):
            yield Gap("native", "compiled", subject, f"it can call {name}, so it may reach more than is listed")
        if by_kind["pointer"]:
            yield Gap("native", "compiled", subject, "it calls through a pointer, which is not followed")
        for path in sorted({end.library for end in ends if end.library}):
            if path not in self._report.compiled and not families.is_large_runtime(path):
                why = f"it goes on in {os.path.basename(path)}, and {self._report.why_not_disassembled(path)}"
                yield Gap("native", "compiled", subject, why)

    def from_offers(self, subject: str, offers: Iterable[Offer]) -> Reach:
        """Return what can be reached from the entry points of these offers. `subject` names them in any gap."""
        starts = []
        for offer in offers:
            starts += [_Node(offer.library, entry) for entry in offer.entries.split()]
        by_kind = defaultdict(list)
        for node in closure(starts, self._successors):
            by_kind[self._row(node).kind].append(node)
        ends = {*self._kernels(by_kind["kernel"]), *self._symbols(by_kind["import"])}
        ordered = sorted(ends, key=lambda end: (end.kind, end.template or end.name, end.library or ""))
        return Reach(ordered, gaps=list(self._gaps(subject, by_kind, ordered)))
