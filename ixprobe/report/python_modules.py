"""The modules in a report, each parsed when it is first needed."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from isal import isal_zlib

from ixprobe.formats.python import runtime_names, statements, syntax
from ixprobe.formats.python.model import ANY_NAME, Definition
from ixprobe.formats.python.registrations import Registered
from ixprobe.formats.python.runtime_names import SeenRow
from ixprobe.report import tables
from ixprobe.report.tables import ModuleRow
from ixprobe.support import compression, limits, paths
from ixprobe.support.errors import InputError, describe
from ixprobe.support.graphs import closure
from ixprobe.support.text import has_word

_NOT_UNPACKED: tuple[type[Exception], ...] = (ValueError, *compression.DAMAGED)
_SUPPLYING = re.compile(r"""sys\.modules(?:\[\s*['"](\w+)['"]\s*\]\s*=[^=]|\.setdefault\(\s*['"](\w+)['"])""")


def _damaged(module: str) -> InputError:
    return InputError(f"the report's line for the module {module} is damaged")


def from_json(text: str, module: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _damaged(module) from error


def _has_all(text: str, words: Sequence[str], *, whole_words: bool) -> bool:
    return all(word in text for word in words) and (not whole_words or all(has_word(text, word) for word in words))


class Modules:
    is_of_format_1 = False

    def __init__(self, rows: Iterable[ModuleRow], seen_rows: Iterable[SeenRow] = ()) -> None:
        self.rows = {row.module: row for row in rows}
        self._seen: dict[str, list[SeenRow]] = defaultdict(list)
        for row in seen_rows:
            self._seen[row.module].append(row)
        self._parsed: dict[str, Definition] = {}
        self._texts: dict[str, str] = {}
        self._holders: dict[str, list[str]] = {}
        self._placed: set[str] = set()
        self._star_names: dict[str, set[str]] = {}
        self._indices: dict[str, dict[str, list[str]]] = {}

    def put_in_place(self, rows: list[ModuleRow]) -> None:
        """Other packages, or other copies of these. Only before any module is read."""
        tops = {row.module.partition(".")[0] for row in rows}
        kept = {name: row for name, row in self.rows.items() if name.partition(".")[0] not in tops}
        self.rows = kept | {row.module: row for row in rows}
        self._placed = {row.module for row in rows}

    def _text(self, name: str) -> str:
        if name in self._texts:
            return self._texts[name]
        try:
            packed = base64.b64decode(self.rows[name].source)
            return isal_zlib.decompressobj().decompress(packed, 2 * limits.PYTHON_FILE_BYTES).decode()
        except _NOT_UNPACKED as error:
            raise _damaged(name) from error

    def _read(self, name: str) -> Definition:
        row = self.rows[name]
        why_open = row.why_open
        try:
            text = self._text(name)
            module = statements.module_of(syntax.parse(text, row.file), text, name=name, file=row.file)
        except syntax.NOT_PARSED as error:  # scanned by a newer Python than this one
            module = Definition(kind="module", short_name=name, file=row.file)
            why_open = f"this Python cannot parse it: {describe(error)}"
        module.why_open, module.was_imported = why_open, bool(row.was_imported)
        runtime_names.apply(module, self._seen.get(name, ()))
        return module

    def get(self, name: str) -> Definition | None:
        if name in self.rows and name not in self._parsed:
            self._parsed[name] = self._read(name)
        return self._parsed.get(name)

    def is_listed(self, name: str) -> bool:
        return name in self.rows and self.rows[name].was_imported == tables.LISTED

    def compiled_file(self, name: str) -> str | None:
        row = self.rows.get(name)
        if row and paths.is_shared_object_name(row.file):
            return row.file
        return None

    def _holding(self, text: str) -> list[str]:
        if text not in self._holders:
            self._texts |= {name: self._text(name) for name in self.rows.keys() - self._texts.keys()}
            self._holders[text] = sorted(name for name, source in self._texts.items() if text in source)
        return self._holders[text]

    def mentioning(self, *words: str, within: str = "", whole_words: bool = False) -> Iterator[Definition]:
        """The modules whose source has all these texts in it, which spares parsing the others.

        Only the first is sought in every module, and only once, so it should be the one that questions share.
        """
        names = [name for name in self._holding(words[0]) if not within or paths.is_within(name, within)]
        having_all = (name for name in names if _has_all(self._texts[name], words, whole_words=whole_words))
        return filter(None, map(self.get, having_all))

    def is_mentioned(self, *words: str) -> bool:
        """Whether any module's source has one of these texts."""
        return any(map(self._holding, words))

    @cached_property
    def _supplied(self) -> set[str]:
        texts = (self._texts[name] for name in self._holding("sys.modules"))
        return {assigned or defaulted for text in texts for assigned, defaulted in _SUPPLYING.findall(text)}

    def supply(self, package: str) -> bool:
        """Whether any of them sets this name in `sys.modules`."""
        return package in self._supplied

    def _index(self, column: str) -> dict[str, list[str]]:
        if column not in self._indices:
            index = self._indices[column] = defaultdict(list)
            for row in self.rows.values():
                for word in getattr(row, column).split():
                    index[word].append(row.module)
        return self._indices[column]

    def _listed(self, column: str, word: str) -> list[Definition]:
        return list(filter(None, map(self.get, self._index(column).get(word, ()))))

    def deriving_from(self, name: str) -> list[Definition]:
        return self._listed("bases", name)

    def patching(self, name: str) -> list[Definition]:
        return self._listed("patches", name)

    def registering_with(self, name: str) -> list[Definition]:
        return self._listed("registers", name)

    def is_set_from_outside(self, attribute: str) -> bool:
        return attribute in self._index("assigned")

    @cached_property
    def registrations(self) -> dict[str, Registered]:
        return {name: Registered(**from_json(row.ops, name)) for name, row in sorted(self.rows.items()) if row.ops}

    def _starred_through(self, name: str) -> list[str]:
        """The modules whose names a star import of this one passes on."""
        module = self.get(name)
        if module is None or ANY_NAME not in (module.body.exported if module.body.exported is not None else [ANY_NAME]):
            return []
        return [star.module for star in module.body.stars]

    def _offered_by_itself(self, name: str) -> set[str]:
        module = self.get(name)
        if module is None:
            return set()
        listed, own = module.body.exported, module.body.names
        if listed is None:
            return {each for each in own if not each.startswith("_")}
        if ANY_NAME in listed:
            return {each for each in (*own, *listed) if not each.startswith(("__", ANY_NAME))}
        return set(listed)

    def star_sources(self, module: str) -> set[str]:
        return closure([module], self._starred_through)

    def star_names(self, module: str) -> set[str]:
        """What `from module import *` is known to bring."""
        if module not in self._star_names:
            self._star_names[module] = set[str]().union(*map(self._offered_by_itself, self.star_sources(module)))
        return self._star_names[module]

    def names(self, module: str) -> set[str]:
        found = self.get(module)
        if found is None:
            return set()
        return set(found.body.names).union(*(self.star_names(star.module) for star in found.body.stars))

    def source(self, module: str, first: int, last: int) -> list[str]:
        found = self.get(module)
        if found is None or found.lines is None or not 0 < first <= found.lines.count:
            return []
        return found.lines.between(first, last).split("\n")
