"""Compare an imported module with its source, to find names created at run time and functions that were replaced."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ixprobe.formats.python import model, runtime_names
from ixprobe.formats.python.model import Definition
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR, SeenRow
from ixprobe.report.model import Replacement
from ixprobe.scanning.stack.importing import LiveModule
from ixprobe.support import paths

# A member as `describe` in scripts/import_packages.py gives it: its kind, and then the details that identify it.
Member = list[Any]


def _to_row(module: str, name: str, member: Member) -> SeenRow:
    """Convert a member's description to a table row."""
    kind, *details = member
    row = SeenRow(module, name, kind)
    if kind == "wrapped":
        return _to_row(module, name, details[0])._replace(is_wrapped="wrapped")
    if kind == "native":
        target, signatures, library, symbol, symbol_library = details
        joined = OVERLOAD_SEPARATOR.join(signatures)
        return row._replace(
            target=target, signatures=joined, library=library, symbol=symbol, symbol_library=symbol_library
        )
    if kind == "function":
        defining_module, function, line = details
        return row._replace(target=f"{defining_module}.{function}", line=str(line))
    if kind in ("module", "op"):
        return row._replace(kind="module", target=details[0])
    if kind == "class" and details[0] != module:
        return row._replace(kind="import", target=".".join(details))
    return row._replace(kind="data" if kind == "data" else "other")


def _is_plainly_defined(value: model.Expression) -> bool:
    """Tell whether a value is a `def` or a `class` without decorators."""
    return isinstance(value, model.Defined) and not value.definition.decorators


def _is_replacement(row: SeenRow, in_source: list[model.Expression], rivals: set[str]) -> bool:
    """Tell whether a name's value at run time has replaced the values that its source assigns.

    A function from a package in `rivals`, such as a plug-in, is a replacement unless the source imports it.
    A wrapper from torch or the standard library is only a decorator's result.
    """
    origin = row.target.partition(".")[0]
    if row.kind == "native" or row.target.startswith("torch.ops."):
        if all(map(_is_plainly_defined, in_source)):
            return True
    elif row.kind != "function" or origin == row.module.partition(".")[0]:
        return False
    for value in in_source:
        if isinstance(value, model.ImportFrom) and paths.is_within(value.module, origin):
            return False
    return origin in rivals


@dataclass
class Additions:
    """The names that importing a module showed beyond its source, and the replacements among them."""

    rivals: set[str]  # the packages that may monkey-patch another package's functions
    rows: list[SeenRow] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)

    def _add(self, owner: Definition | None, row: SeenRow) -> None:
        """Keep a row if the source of its module or class lacks the name, or if the name was replaced."""
        name = row.name.rpartition(".")[2]
        in_source = []
        if owner:
            in_source = [model.unguarded(binding.value) for binding in owner.body.bindings.get(name, ())]
        if not in_source:
            # Python adds names such as `__doc__` to every module and class.
            if not name.startswith("__") or name == "__getattr__" or row.kind == "native":
                self.rows.append(row)
        elif _is_replacement(row, in_source, self.rivals):
            self.rows.append(row._replace(note=f"replaced at import by {row.target.partition('.')[0]}"))
            self.replaced.append(Replacement(f"{row.module}.{row.name}", row.target))

    def _methods(self, module: str, owner: str, members: dict[str, Member]) -> Iterator[SeenRow]:
        """Yield a row for each Python or compiled method of the class named `owner`."""
        for name, member in members.items():
            if member[0] in ("function", "native"):
                yield _to_row(module, f"{owner}.{name}", member)

    def collect(self, module: Definition, live: LiveModule) -> None:
        """Compare an imported module with its source, and keep what the source does not show."""
        for name, members in live.classes.items():
            if name not in module.body.bindings:
                self.rows.append(SeenRow(module.name, name, "open class"))
            for row in self._methods(module.name, name, members):
                self._add(runtime_names.class_in(module, name), row)
        for name, member in live.members.items():
            if name not in live.classes:
                self._add(module, _to_row(module.name, name, member))
