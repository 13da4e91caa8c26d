"""Deciding whether a pattern that matches nothing is absent, or may be in something that the scan did not read."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ixprobe.analysis.lookups import ops
from ixprobe.analysis.lookups.exports import Exports
from ixprobe.commands.find.query import CXX_KINDS, Match, Query
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Lookup, Present, Unknown, not_found
from ixprobe.report.model import Library
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths

if TYPE_CHECKING:
    from ixprobe.analysis.python.graph import Graph


def _gaps_of(answer: Lookup[object]) -> tuple[Gap, ...]:
    if isinstance(answer, Unknown):
        return answer.gaps
    return ()


def _is_dotted(name: str) -> bool:
    """Tell whether a name is a dotted Python name, such as vllm.envs."""
    return "." in name and all(map(str.isidentifier, name.split(".")))


class Misses:
    """The judge of the patterns that match nothing in one search. `libraries` are those that --library admits."""

    def __init__(self, report: ReportReader, query: Query, libraries: list[Library]) -> None:
        self._report = report
        self._query = query
        self._libraries = libraries
        self._namespace = (query.namespace or "").rstrip(".:")

    @cached_property
    def _graph(self) -> "Graph":
        from ixprobe.analysis.python.graph import Graph  # imported late, since most searches do not need it

        return Graph(self._report)

    def _required_scope(self, pattern: str) -> str:
        """Return the qualified name that every match must equal or lie in. It is empty if there is none."""
        if self._query.exact and (_is_dotted(pattern) or "::" in pattern):
            return pattern
        return self._namespace

    def _possible_kinds(self, pattern: str) -> set[str]:
        """Return the searched kinds that the pattern could match. Its spelling rules some out, as `::` does Python."""
        kinds = self._query.searched_kinds
        scope = self._required_scope(pattern)
        libraries = self._report.libraries
        if libraries and all(library.dump for library in libraries) and not self._report.packages:
            return kinds & {"symbol", "import"}  # a dump is searched for symbols only
        if scope.startswith("torch.ops"):
            return kinds & {"op"}
        if _is_dotted(scope):
            return kinds & {"python"}
        literal = "" if self._query.regex else pattern
        # An op's name has one `::` and no parameters. `_Z` starts a mangled C++ name.
        if "::" in self._namespace or literal.count("::") > 1 or "(" in literal or literal.startswith("_Z"):
            return kinds & set(CXX_KINDS)
        if "::" in literal:
            return kinds - {"python"}
        return kinds

    def _symbol_gaps(self) -> Iterator[Gap]:
        """Yield the gaps that could hide a symbol of the admitted libraries."""
        yield from _gaps_of(Exports.of(self._report).absence(self._report, symbol=None, among=self._query.covers))

    def _kernel_gaps(self) -> Iterator[Gap]:
        """Yield the gaps that could hide a device kernel."""
        yield from (gap for gap in self._report.gaps("device-code") if self._query.covers(gap.subject))
        if "kernel" not in self._query.kinds:  # a general search finds a kernel by its host function, if at all
            return
        for library in self._libraries:
            has_device_code = any(not code.empty for code in library.device_code)
            if has_device_code and not self._were_kernel_names_read(library):
                yield Gap("elf", "device-code", library.path, "the names of its kernels were not read")

    def _were_kernel_names_read(self, library: Library) -> bool:
        compiled = self._report.compiled.get(library.path)
        if library.kernel_table:
            return True
        return bool(compiled and compiled.kernels and not compiled.unread_kernels)

    def _could_hold_python_names(self, gap: Gap, scope: str) -> bool:
        """Tell whether an unread module could hold a Python name that the search would match."""
        if self._query.library:  # with --library, only compiled modules are searched
            stems = {paths.module_stem(library.path) for library in self._libraries}
            return gap.kind == "compiled" and not stems.isdisjoint(gap.subject.split("."))
        return not scope or paths.is_within(scope, gap.subject) or paths.is_within(gap.subject, scope)

    def _python_gaps(self, pattern: str) -> Iterator[Gap]:
        """Yield the gaps that could hide a Python name."""
        from ixprobe.analysis.python import names

        report = self._report
        scope = self._required_scope(pattern)
        yield from report.not_run("python")
        if pattern and scope == pattern and not self._query.library:  # one qualified name can be looked up directly
            yield from _gaps_of(names.look_up(self._graph, scope))
            return
        yield from (gap for gap in report.gaps("module", "compiled") if self._could_hold_python_names(gap, scope))
        if _is_dotted(scope) or (scope and self._query.kinds):
            yield from _gaps_of(names.look_up(self._graph, scope))

    def _op_gaps(self, pattern: str) -> Iterator[Gap]:
        """Yield the gaps that could hide an op."""
        report = self._report
        scope = self._required_scope(pattern)
        registry = ops.Registry(report)
        namespace = ops.from_python_name(scope).partition("::")[0]
        # Without one of these signs, the namespace is as likely to be a C++ one.
        is_about_ops = scope.startswith("torch.ops.") or self._query.kinds == ["op"] or registry.providers(namespace)
        if namespace and is_about_ops:
            yield from _gaps_of(registry.absence(namespace))
            return
        yield from report.not_run("ops")
        gaps = report.gaps("ops", "library")
        yield from (gap for gap in gaps if self._query.covers(gap.subject) and registry.may_touch(gap, namespace))

    def answer(self, pattern: str) -> Absent | Unknown:
        """Return Absent if no gap could hide a match of the pattern, and otherwise Unknown with those gaps."""
        kinds = self._possible_kinds(pattern)
        gaps: list[Gap] = []
        if kinds & {*CXX_KINDS, "library"}:
            gaps += self._symbol_gaps()
        if "kernel" in kinds:
            gaps += self._kernel_gaps()
        if "python" in kinds:
            gaps += self._python_gaps(pattern)
        if "op" in kinds:
            gaps += self._op_gaps(pattern)
        if not self._query.library:
            gaps += self._report.missed_stack()
        return not_found(read_whole=[self._report.label], gaps=gaps)

    def unlisted(self, pattern: str) -> list[Match]:
        """Return a match for an exact Python name that exists but is in no table, as an inherited or imported one."""
        if not self._query.exact or self._query.library or self._possible_kinds(pattern) != {"python"}:
            return []
        from ixprobe.analysis.python import names

        if not _is_dotted(pattern) or not isinstance(names.look_up(self._graph, pattern), Present):
            return []
        match = Match("python", pattern, type="import")
        return [match] if self._query.in_namespace(match) else []
