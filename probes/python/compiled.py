"""The outline of a compiled module that was not imported, from what the native probe read in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.formats.python.outline import ALWAYS, AT_RUN_TIME, OPAQUE, Expression, Scope
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Offer
from ixprobe.support import paths

_MEMBER_KINDS = ("module", "class", "function", "attribute")


def empty_scope(name: str) -> Scope:
    return Scope(name=name, names={}, calls=[], contexts=[["", [], []]])


@dataclass(frozen=True)
class _Tree:
    """A library's members, by the dotted name of what holds them."""

    file: str
    children: dict[str, dict[str, list[Offer]]]

    def _value(self, rows: list[Offer], dotted: str) -> Expression:
        first = rows[0]
        if first.kind == "function":
            signatures = [row.signature for row in rows]
            return ["native", dotted, signatures if all(signatures) else [], self.file, "", ""]
        if first.kind == "module":
            return ["import", dotted]
        if first.kind == "class":
            bases = [OPAQUE] if first.doubt else []
            made = self._scope(first, dotted) | Scope(name=dotted.rpartition(".")[2], line=0, span=[0, 0], bases=bases)
            return ["class", made]
        return OPAQUE

    def _scope(self, owner: Offer, dotted: str) -> Scope:
        scope = empty_scope(dotted)
        for name, rows in self.children.get(owner.name, {}).items():
            scope["names"][name] = [[self._value(rows, f"{dotted}.{name}"), ALWAYS, AT_RUN_TIME]]
        return scope

    def modules(self, module: Offer, dotted: str) -> Iterator[Scope]:
        scope = self._scope(module, dotted) | Scope(file=self.file)
        if module.doubt:
            scope["open"] = f"it is compiled, and {module.doubt}"
        yield scope
        for name, rows in self.children.get(module.name, {}).items():
            if rows[0].kind == "module":
                yield from self.modules(rows[0], f"{dotted}.{name}")


def scopes(report: ReportReader, dotted: str, file: str) -> list[Scope]:
    """The module's own, and then those of its submodules."""
    children: dict[str, dict[str, list[Offer]]] = defaultdict(lambda: defaultdict(list))
    for row in report.offers(file):
        if row.kind in _MEMBER_KINDS:
            owner, _, name = row.name.rpartition(".")
            children[owner][name].append(row)
    own = children[""].get(dotted.rpartition(".")[2])
    if own:
        return list(_Tree(file, children).modules(own[0], dotted))
    why = (
        f"it has no PyInit_{paths.module_stem(file)}" if file in report.compiled else report.why_not_disassembled(file)
    )
    return [empty_scope(dotted) | Scope(file=file, open=f"it is compiled, and {why}")]
