"""Whether a pattern that matches nothing is absent, or may be in something that was not read."""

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
    return "." in name and all(map(str.isidentifier, name.split(".")))


class Misses:
    def __init__(self, report: ReportReader, query: Query, libraries: list[Library]) -> None:
        self._report, self._query, self._libraries = report, query, libraries
        self._namespace = (query.namespace or "").rstrip(".:")

    @cached_property
    def _graph(self) -> "Graph":
        from ixprobe.analysis.python.graph import Graph  # late, since most searches have no use for it

        return Graph(self._report)

    def _whole_name(self, pattern: str) -> str:
        """What every match must be, or lie in. Empty where it could be anywhere."""
        if self._query.exact and (_is_dotted(pattern) or "::" in pattern):
            return pattern
        return self._namespace

    def _possible_kinds(self, pattern: str) -> set[str]:
        """The spelling of a name can rule kinds out."""
        kinds, whole = self._query.searched_kinds, self._whole_name(pattern)
        libraries = self._report.libraries
        if libraries and all(each.dump for each in libraries) and not self._report.packages:
            return kinds & {"symbol", "import"}  # a dump is searched for symbols only
        if whole.startswith("torch.ops"):
            return kinds & {"op"}
        if _is_dotted(whole):
            return kinds & {"python"}
        literal = "" if self._query.regex else pattern
        if "::" in self._namespace or literal.count("::") > 1 or "(" in literal or literal.startswith("_Z"):
            return kinds & set(CXX_KINDS)
        if "::" in literal:
            return kinds - {"python"}
        return kinds

    def _symbol_gaps(self) -> Iterator[Gap]:
        yield from _gaps_of(Exports.of(self._report).absence(self._report, symbol=None, among=self._query.covers))

    def _kernel_gaps(self) -> Iterator[Gap]:
        yield from (gap for gap in self._report.gaps("device-code") if self._query.covers(gap.subject))
        if "kernel" in self._query.kinds:  # else a kernel is found by its function on the host, if at all
            for library in self._libraries:
                compiled = self._report.compiled.get(library.path)
                is_read = library.kernel_table or (compiled and compiled.kernels and not compiled.unread_kernels)
                if any(not code.empty for code in library.device_code) and not is_read:
                    yield Gap("elf", "device-code", library.path, "the names of its kernels were not read")

    def _could_hold_python_names(self, gap: Gap, whole: str) -> bool:
        if self._query.library:  # that leaves only compiled modules
            stems = {paths.module_stem(library.path) for library in self._libraries}
            return gap.kind == "compiled" and not stems.isdisjoint(gap.subject.split("."))
        return not whole or paths.is_within(whole, gap.subject) or paths.is_within(gap.subject, whole)

    def _python_gaps(self, pattern: str) -> Iterator[Gap]:
        from ixprobe.analysis.python import names

        report, whole = self._report, self._whole_name(pattern)
        yield from report.not_run("python")
        if whole == pattern != "" and not self._query.library:
            yield from _gaps_of(names.look_up(self._graph, whole))
            return
        yield from (gap for gap in report.gaps("module", "compiled") if self._could_hold_python_names(gap, whole))
        if _is_dotted(whole) or (whole and self._query.kinds):
            yield from _gaps_of(names.look_up(self._graph, whole))

    def _op_gaps(self, pattern: str) -> Iterator[Gap]:
        report, whole = self._report, self._whole_name(pattern)
        registry = ops.Registry(report)
        namespace = ops.from_python_name(whole).partition("::")[0]
        # Else it is as likely a namespace of C++.
        is_about_ops = whole.startswith("torch.ops.") or self._query.kinds == ["op"] or registry.providers(namespace)
        if namespace and is_about_ops:
            yield from _gaps_of(registry.absence(namespace))
            return
        yield from report.not_run("ops")
        gaps = report.gaps("ops", "library")
        yield from (gap for gap in gaps if self._query.covers(gap.subject) and registry.may_touch(gap, namespace))

    def answer(self, pattern: str) -> Absent | Unknown:
        kinds, gaps = self._possible_kinds(pattern), list[Gap]()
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
        """A whole name that exists, though no table lists it: it is inherited, or imported for the module's own use."""
        if not self._query.exact or self._query.library or self._possible_kinds(pattern) != {"python"}:
            return []
        from ixprobe.analysis.python import names

        if not _is_dotted(pattern) or not isinstance(names.look_up(self._graph, pattern), Present):
            return []
        return list(filter(self._query.in_namespace, [Match("python", pattern, type="import")]))
