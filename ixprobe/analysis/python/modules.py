"""The outlines in a report, each parsed when it is first needed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ixprobe.formats.python.outline import ANY_NAME, OutlineRow, Scope, SourceRow
from ixprobe.report import tables
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError
from ixprobe.support.paths import is_shared_object_name


@dataclass(eq=False)
class Definition:
    """A module, class or function. There is one object for each, so identity is equality."""

    scope: Scope
    parent: "Definition | None" = None
    _inner: dict[int, "Definition"] = field(default_factory=dict, repr=False)

    @cached_property
    def name(self) -> str:
        return f"{self.parent.name}.{self.scope['name']}" if self.parent else self.scope["name"]

    @cached_property
    def module(self) -> "Definition":
        return self.parent.module if self.parent else self

    @property
    def is_class(self) -> bool:
        return "bases" in self.scope

    @property
    def is_function(self) -> bool:
        return "signature" in self.scope

    def inner(self, scope: Scope) -> "Definition":
        if id(scope) not in self._inner:
            self._inner[id(scope)] = Definition(scope, self)
        return self._inner[id(scope)]

    def members(self) -> Iterator["Definition"]:
        """The functions and classes defined directly in it."""
        for bindings in self.scope.get("names", {}).values():
            for value, _, _ in bindings:
                if isinstance(value, list) and value[0] in ("def", "class"):
                    yield self.inner(value[1])

    def walk(self) -> Iterator["Definition"]:
        yield self
        for member in self.members():
            yield from member.walk()


def _parse(text: str, module: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the report's line for the module {module} is damaged") from error


class Modules:
    def __init__(self, rows: Iterable[OutlineRow], report: ReportReader | None = None) -> None:
        self.rows = {row.module: row for row in rows}
        self._report = report
        self._parsed: dict[str, Definition] = {}
        self._sources: dict[str, list[str]] = {}

    @classmethod
    def of(cls, report: ReportReader) -> "Modules":
        names = [tables.outline_table(package.name) for package in report.packages]
        return cls((row for name in names for row in report.rows(OutlineRow, name)), report)

    def get(self, name: str) -> Definition | None:
        if name in self.rows and name not in self._parsed:
            self._parsed[name] = Definition(_parse(self.rows[name].outline, name))
        return self._parsed.get(name)

    def compiled_file(self, name: str) -> str | None:
        row = self.rows.get(name)
        module = row and '.so"' in row.outline and self.get(name)
        if module and is_shared_object_name(module.scope["file"]):
            return module.scope["file"]
        return None

    def holding(self, text: str) -> Iterator[Definition]:
        """The modules whose outline has this text in it, which spares parsing the others."""
        names = sorted(name for name, row in self.rows.items() if text in row.outline)
        return filter(None, map(self.get, names))

    def _index(self, column: str) -> dict[str, list[str]]:
        index = defaultdict(list)
        for row in self.rows.values():
            for word in getattr(row, column).split():
                index[word].append(row.module)
        return dict(index)

    @cached_property
    def deriving_from(self) -> dict[str, list[str]]:
        return self._index("bases")

    @cached_property
    def patching(self) -> dict[str, list[str]]:
        return self._index("patches")

    @cached_property
    def using_op(self) -> dict[str, list[str]]:
        return self._index("ops")

    def star_names(self, module: str, seen: frozenset[str] = frozenset()) -> set[str]:
        """What `from module import *` is known to bring."""
        found = self.get(module)
        if not found or module in seen:
            return set()
        listed = found.scope.get("exported")
        if listed is None:
            return {name for name in self.names(module, seen) if not name.startswith("_")}
        computed = (
            {name for name in self.names(module, seen) if not name.startswith("__")} if ANY_NAME in listed else set()
        )
        return computed | set(listed) - {ANY_NAME}

    def names(self, module: str, seen: frozenset[str] = frozenset()) -> set[str]:
        scope: Any = found.scope if (found := self.get(module)) else {}
        return set(scope.get("names", ())).union(
            *(self.star_names(star[0], seen | {module}) for star in scope.get("stars", ()))
        )

    @cached_property
    def _source_rows(self) -> dict[str, str]:
        names = [tables.source_table(each.name) for each in self._report.packages] if self._report else []
        return dict(row for name in names if self._report for row in self._report.rows(SourceRow, name))

    def source(self, module: str, first: int, last: int) -> list[str]:
        if module not in self._sources:
            self._sources[module] = _parse(self._source_rows.get(module, "[]"), module)
        return self._sources[module][first - 1 : last]
