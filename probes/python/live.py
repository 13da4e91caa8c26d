"""What importing a module adds to its source: names that source cannot show, and what was put in another's place."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ixprobe.formats.python import model, runtime_names
from ixprobe.formats.python.model import Definition
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR, SeenRow
from ixprobe.report.model import Replacement
from ixprobe.scanning.stack.importing import LiveModule

# As the import script describes a member: its kind, and then what tells it apart.
Member = list[Any]


def _row(module: str, name: str, member: Member) -> SeenRow:
    kind, *rest = member
    row = SeenRow(module, name, kind)
    if kind == "wrapped":
        return _row(module, name, rest[0])._replace(is_wrapped="wrapped")
    if kind == "native":
        target, signatures, library, symbol, holder = rest
        joined = OVERLOAD_SEPARATOR.join(signatures)
        return row._replace(target=target, signatures=joined, library=library, symbol=symbol, symbol_library=holder)
    if kind == "function":
        return row._replace(target=f"{rest[0]}.{rest[1]}", line=str(rest[2]))
    if kind in ("module", "op"):
        return row._replace(kind="module", target=rest[0])
    if kind == "class" and rest[0] != module:
        return row._replace(kind="import", target=".".join(rest))
    return row._replace(kind="data" if kind == "data" else "other")


def _is_plainly_defined(value: model.Expression) -> bool:
    return isinstance(value, model.Defined) and not value.definition.decorators


def _is_replacement(row: SeenRow, written: list[model.Expression], rivals: set[str]) -> bool:
    """A wrapper from torch or the standard library is a decoration, where a plug-in's function is a replacement."""
    home = row.target.partition(".")[0]
    if row.kind == "native" or row.target.startswith("torch.ops."):
        if all(map(_is_plainly_defined, written)):
            return True
    elif row.kind != "function" or home == row.module.partition(".")[0]:
        return False
    is_imported_from_there = any(
        isinstance(each, model.ImportFrom) and each.module.startswith(home) for each in written
    )
    return home in rivals and not is_imported_from_there


@dataclass
class Additions:
    rivals: set[str]  # the packages that may put their own functions in the place of another's
    rows: list[SeenRow] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)

    def _add(self, owner: Definition | None, row: SeenRow) -> None:
        name = row.name.rpartition(".")[2]
        written = [model.unguarded(each.value) for each in owner.body.bindings.get(name, ())] if owner else []
        if not written and (not name.startswith("__") or name == "__getattr__" or row.kind == "native"):
            self.rows.append(row)
        elif written and _is_replacement(row, written, self.rivals):
            self.rows.append(row._replace(note=f"replaced at import by {row.target.partition('.')[0]}"))
            self.replaced.append(Replacement(f"{row.module}.{row.name}", row.target))

    def _methods(self, module: str, owner: str, members: dict[str, Member]) -> Iterator[SeenRow]:
        for name, member in members.items():
            if member[0] in ("function", "native"):
                yield _row(module, f"{owner}.{name}", member)

    def take(self, module: Definition, live: LiveModule) -> None:
        for name, members in live.classes.items():
            if name not in module.body.bindings:
                self.rows.append(SeenRow(module.name, name, "open class"))
            for row in self._methods(module.name, name, members):
                self._add(runtime_names.class_in(module, name), row)
        for name, member in live.members.items():
            if name not in live.classes:
                self._add(module, _row(module.name, name, member))
