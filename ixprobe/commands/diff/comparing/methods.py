"""Changes in how a class's function is reached: as a method, a property, a static method or a class method."""

import re
from collections.abc import Iterator

from ixprobe.analysis.lookups.changes import Both, Change
from ixprobe.formats.python.model import Definition
from ixprobe.report.python_modules import Modules

_KIND_BY_DECORATOR = {
    "property": "property",
    "cached_property": "property",
    "staticmethod": "static method",
    "classmethod": "class method",
}
_CLASS_OR_DECORATED = re.compile(r"class \w+|@[\w.]*(?:property|staticmethod|classmethod)\b|def \w+")


def _outline(text: str) -> list[str]:
    """Return the classes and decorated functions in a text. If two outlines are equal, no function changed its kind."""
    found = _CLASS_OR_DECORATED.findall(text)
    pairs = zip(["", *found], found, strict=False)
    return [word for before, word in pairs if before.startswith("@") or not word.startswith("def ")]


def _kinds(scope: Definition) -> dict[str, str]:
    """Return the kind of each function in a scope's classes, by its dotted name."""
    kinds: dict[str, str] = {}
    for inner in scope.body.inner:
        if inner.is_class:
            kinds |= _kinds(inner)
        elif scope.is_class:
            named = (kind for decorator, kind in _KIND_BY_DECORATOR.items() if inner.is_decorated(decorator))
            kinds.setdefault(inner.name, next(named, "method"))  # a property's setter comes after it
    return kinds


def _breaks_callers(old: str, new: str) -> bool:
    """Tell whether a use of the old kind can fail. A static method and a class method are called alike."""
    return "property" in (old, new) or new == "method"


def _may_differ(sides: Both[Modules], module: str) -> bool:
    if sides.old.rows[module].source == sides.new.rows[module].source:
        return False
    old, new = sides.map(lambda modules: _outline(modules.text(module)))
    return old != new and any(word.startswith("@") for word in (*old, *new))


def changes_of_kind(sides: Both[Modules]) -> Iterator[Change]:
    """Yield a change for each function that both sides have, as another kind of method."""
    if sides.old.is_of_format_1 or sides.new.is_of_format_1:
        return
    for module in sorted(sides.old.rows.keys() & sides.new.rows.keys()):
        if not _may_differ(sides, module):
            continue
        old, new = (_kinds(modules.read(module)) for modules in sides)
        for name in sorted(old.keys() & new.keys()):
            if old[name] == new[name]:
                continue
            is_private = name.rpartition(".")[2].startswith("_")
            yield Change(
                kind="python",
                change="changed",
                name=name,
                breaking=_breaks_callers(old[name], new[name]) and not is_private,
                old=[old[name]],
                new=[new[name]],
                detail=f"{old[name]} -> {new[name]}",
                folded="private names" if is_private else None,
            )
