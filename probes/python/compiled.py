"""List the names in an extension module that was not imported, from what the native probe read in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR, SeenRow
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Offer
from ixprobe.support import paths

_MEMBER_KINDS = ("module", "class", "function", "attribute")


@dataclass(frozen=True)
class CompiledModule:
    """A module that has no source, and its known members."""

    name: str
    file: str
    why_open: str  # why it may have more names than these; empty if the list is complete
    members: list[SeenRow] = field(default_factory=list)


@dataclass(frozen=True)
class _MemberTree:
    """A library's members, by their owner's dotted name and then by their own name. Each overload has a row."""

    file: str
    children: dict[str, dict[str, list[Offer]]]

    def _members(self, owner: Offer, module: str, prefix: str = "") -> Iterator[SeenRow]:
        """Yield a row for each member of a module or class, and for the members of its classes."""
        for name, rows in self.children.get(owner.name, {}).items():
            first = rows[0]
            row = SeenRow(module, prefix + name, kind="other", target=f"{module}.{prefix}{name}")
            if first.kind == "function":
                signatures = [overload.signature for overload in rows]
                if not all(signatures):  # a partial list would look like the complete one
                    signatures = []
                yield row._replace(kind="native", signatures=OVERLOAD_SEPARATOR.join(signatures), library=self.file)
            elif first.kind == "class":
                yield row._replace(kind="open class" if first.doubt else "class")
                yield from self._members(first, module, f"{row.name}.")
            elif first.kind == "module":
                yield row._replace(kind="module")
            else:
                yield row

    def modules(self, module: Offer, dotted: str) -> Iterator[CompiledModule]:
        """Yield a module under the name `dotted`, and then its submodules."""
        why_open = f"it is compiled, and {module.doubt}" if module.doubt else ""
        yield CompiledModule(dotted, self.file, why_open, list(self._members(module, dotted)))
        for name, rows in self.children.get(module.name, {}).items():
            if rows[0].kind == "module":
                yield from self.modules(rows[0], f"{dotted}.{name}")


def modules(report: ReportReader, dotted: str, file: str) -> list[CompiledModule]:
    """Return the module in a compiled file, followed by its submodules.

    If its members could not be read, return it without members and with the reason.
    """
    children: dict[str, dict[str, list[Offer]]] = defaultdict(lambda: defaultdict(list))
    for row in report.offers(file):
        if row.kind in _MEMBER_KINDS:
            owner, _, name = row.name.rpartition(".")
            children[owner][name].append(row)
    own = children[""].get(dotted.rpartition(".")[2])
    if own:
        return list(_MemberTree(file, children).modules(own[0], dotted))
    why = report.why_not_disassembled(file)
    if file in report.compiled:
        why = f"it has no PyInit_{paths.module_stem(file)}"
    return [CompiledModule(dotted, file, why_open=f"it is compiled, and {why}")]
