"""Add the names to a module that its source does not show: those found by importing it or in its machine code."""

from collections.abc import Iterable
from typing import NamedTuple

from ixprobe.formats.python import model
from ixprobe.formats.python.model import ANYTHING, PLAIN, Definition, Expression

OVERLOAD_SEPARATOR = " ;; "


class SeenRow(NamedTuple):
    """One such name, as a row of the table python/<package>.seen.tsv."""

    module: str
    name: str  # dotted for a member of a class
    kind: str  # native, function, module, class, open class, import, data, other
    target: str = ""  # the dotted name that it stands for
    is_wrapped: str = ""  # not empty if a wrapper may change its signature
    signatures: str = ""  # a native function's overloads, joined by OVERLOAD_SEPARATOR
    library: str = ""  # the compiled module that defines a native function
    symbol: str = ""  # the symbol of the C or C++ function behind it
    symbol_library: str = ""  # the library that holds that symbol
    line: str = ""  # the line where a Python function's code starts
    note: str = ""  # a remark for the user, such as which package replaced the function


def _expression_for(row: SeenRow, owner: Definition) -> Expression:
    """Convert a row to an expression. A class is also added to the definitions inside `owner`."""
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
        # An open class may have more members than were seen. An unknown base class has the same effect.
        bases: list[Expression] = [ANYTHING] if row.kind == "open class" else []
        definition = Definition(kind="class", short_name=row.name.rpartition(".")[2], parent=owner, bases=bases)
        owner.body.inner.append(definition)
        return model.Defined(definition)
    return PLAIN if row.kind == "data" else ANYTHING


def class_in(owner: Definition, name: str) -> Definition | None:
    """Return the class that a name is last bound to in a module or class, or None if that is no class."""
    bindings = owner.body.bindings.get(name)
    if not bindings:
        return None
    value = bindings[-1].value
    if isinstance(value, model.Defined) and value.definition.is_class:
        return value.definition
    return None


def _owner_at(module: Definition, path: list[str]) -> Definition | None:
    """Follow a path of nested class names from a module. An empty path gives the module itself."""
    owner = module
    for name in path:
        inner = class_in(owner, name)
        if inner is None:
            return None
        owner = inner
    return owner


def apply(module: Definition, rows: Iterable[SeenRow]) -> None:
    """Bind each row's name in the module or in one of its classes. A class's row must precede its members' rows."""
    for row in rows:
        *path, name = row.name.split(".")
        owner = _owner_at(module, path)
        if owner is None:
            continue
        value = _expression_for(row, owner)
        if row.is_wrapped:
            value = model.Wrapped(value)
        # A name that may come from a star import is still resolved from source, which shows both sides of a branch.
        may_be_starred = bool(owner.body.stars) and row.kind != "native" and not row.note
        owner.body.bind_seen(name, value)
        if may_be_starred:
            owner.body.seen.discard(name)
