"""Names that a module's source does not show: an import saw them, or they were read in machine code."""

from collections.abc import Iterable
from typing import NamedTuple

from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANYTHING, PLAIN, Definition, Expression

OVERLOAD_SEPARATOR = " ;; "


class SeenRow(NamedTuple):
    module: str
    name: str  # dotted, where it is in a class
    kind: str  # native, function, module, class, open class, import, data, other
    target: str = ""  # the dotted name that it stands for
    is_wrapped: str = ""
    signatures: str = ""
    library: str = ""
    symbol: str = ""
    symbol_library: str = ""
    line: str = ""  # where a function's code starts
    note: str = ""


def _expression(row: SeenRow, owner: Definition) -> Expression:
    module, _, name = row.target.rpartition(".")
    if row.kind == "native":
        signatures = tuple(filter(None, row.signatures.split(OVERLOAD_SEPARATOR)))
        return model.NativeFunction(row.target, signatures, row.library, row.symbol, row.symbol_library)
    if row.kind == "function":
        return model.SeenFunction(module, name, int(row.line) if row.line.isdigit() else 0, row.note)
    if row.kind == "module":
        return model.Import(row.target)
    if row.kind == "import":
        return model.ImportFrom(module, name)
    if row.kind in ("class", "open class"):
        bases: list[Expression] = [ANYTHING] if row.kind == "open class" else []
        made = Definition(kind="class", short_name=row.name.rpartition(".")[2], parent=owner, bases=bases)
        owner.body.inner.append(made)
        return model.Defined(made)
    return PLAIN if row.kind == "data" else ANYTHING


def class_in(owner: Definition, name: str) -> Definition | None:
    for binding in owner.body.bindings.get(name, [])[-1:]:
        if isinstance(binding.value, model.Defined) and binding.value.definition.is_class:
            return binding.value.definition
    return None


def apply(module: Definition, rows: Iterable[SeenRow]) -> None:
    """A class's row must come before those of its members."""
    for row in rows:
        *path, name = row.name.split(".")
        owner: Definition | None = module
        for part in path:
            owner = owner and class_in(owner, part)
        if owner is None:
            continue
        value = _expression(row, owner)
        if row.is_wrapped:
            value = model.Wrapped(value)
        # What a star import brings is worked out from source, where both sides of a branch count.
        may_be_starred = bool(owner.body.stars) and row.kind != "native" and not row.note
        owner.body.bind_seen(name, value)
        if may_be_starred:
            owner.body.seen.discard(name)
