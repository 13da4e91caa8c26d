"""Look up and search the Python modules that a report stores. Each is parsed when it is first needed."""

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

_DECODING_ERRORS: tuple[type[Exception], ...] = (ValueError, *compression.DAMAGED)
# `sys.modules["name"] = ...` or `sys.modules.setdefault("name", ...)`.
_SETS_SYS_MODULES = re.compile(r"""sys\.modules(?:\[\s*['"](\w+)['"]\s*\]\s*=[^=]|\.setdefault\(\s*['"](\w+)['"])""")
_STAR_IMPORT = re.compile(r"import[\s\\]*\*")


def _damaged(module: str) -> InputError:
    return InputError(f"the report's line for the module {module} is damaged")


def from_json(text: str, module: str) -> Any:
    """Parse a JSON cell of a module's row. Raise an InputError that names the module if the cell is damaged."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _damaged(module) from error


def _has_all_words(text: str, words: Sequence[str], *, whole_words: bool) -> bool:
    if not all(word in text for word in words):
        return False
    return not whole_words or all(has_word(text, word) for word in words)


class Modules:
    """The Python modules of a report, by dotted name, with caches of what was parsed and searched."""

    is_of_format_1 = False

    def __init__(self, rows: Iterable[ModuleRow], seen_rows: Iterable[SeenRow] = ()) -> None:
        self.rows = {row.module: row for row in rows}
        self._seen: dict[str, list[SeenRow]] = defaultdict(list)
        for row in seen_rows:
            self._seen[row.module].append(row)
        self._parsed: dict[str, Definition] = {}
        self._texts: dict[str, str] = {}  # each module's source; filled by the first search
        self._search_results: dict[str, list[str]] = {}  # for each text, the modules that contain it
        self._overridden: set[str] = set()  # the modules that `put_in_place` added
        self._star_names: dict[str, set[str]] = {}
        self._star_sources: dict[str, set[str]] = {}
        self._star_answers: dict[tuple[str, str], bool] = {}
        self._indices: dict[str, dict[str, list[str]]] = {}  # module names, by column and by word

    def put_in_place(self, rows: list[ModuleRow], whole_packages: set[str]) -> None:
        """Put modules in the place of the report's, before any is read. The rest of `whole_packages` is dropped."""
        kept = {name: row for name, row in self.rows.items() if name.partition(".")[0] not in whole_packages}
        self.rows = kept | {row.module: row for row in rows}
        self._overridden = {row.module for row in rows}
        self._seen = {name: seen for name, seen in self._seen.items() if name not in self._overridden}

    def add_source(self, name: str, text: str) -> None:
        """Add a module that is no part of the stack. Its empty file name marks it so."""
        self.rows[name] = ModuleRow(name, file="", was_imported="imported")
        self._texts[name] = text

    def text(self, name: str) -> str:
        """Return a module's source, decompressed from its row."""
        if name in self._texts:
            return self._texts[name]
        try:
            packed = base64.b64decode(self.rows[name].source)
            return isal_zlib.decompressobj().decompress(packed, 2 * limits.PYTHON_FILE_BYTES).decode()
        except _DECODING_ERRORS as error:
            raise _damaged(name) from error

    def read(self, name: str) -> Definition:
        """Parse a module, and add the names that were seen at run time. Unlike `get`, it keeps nothing."""
        row = self.rows[name]
        why_open = row.why_open
        try:
            text = self.text(name)
            tree = syntax.parse(text, row.file)
            syntax.unload_bodies(tree)
            module = statements.module_of(tree, text, name=name, file=row.file)
        except syntax.NOT_PARSED as error:  # scanned by a newer Python than this one
            module = Definition(kind="module", short_name=name, file=row.file)
            why_open = f"this Python cannot parse it: {describe(error)}"
        module.why_open = why_open
        module.was_imported = bool(row.was_imported)
        runtime_names.apply(module, self._seen.get(name, ()))
        return module

    def get(self, name: str) -> Definition | None:
        """Return the parsed module, or None if the report does not have it."""
        if name in self.rows and name not in self._parsed:
            self._parsed[name] = self.read(name)
        return self._parsed.get(name)

    def is_listed(self, name: str) -> bool:
        """Tell whether a module's names come from a pasted `dir()` listing."""
        return name in self.rows and self.rows[name].was_imported == tables.LISTED

    def compiled_file(self, name: str) -> str | None:
        """Return the path of an extension module's shared object, or None for any other module."""
        row = self.rows.get(name)
        if row and paths.is_shared_object_name(row.file):
            return row.file
        return None

    def _modules_containing(self, text: str) -> list[str]:
        """Return the sorted names of the modules whose source contains a text."""
        if text not in self._search_results:
            self._texts |= {name: self.text(name) for name in self.rows.keys() - self._texts.keys()}
            self._search_results[text] = sorted(name for name, source in self._texts.items() if text in source)
        return self._search_results[text]

    def mentioning(self, *words: str, within: str = "", whole_words: bool = False) -> Iterator[Definition]:
        """Yield the modules whose source contains all these texts, optionally only `within` one package.

        The other modules are not parsed. Only the first text is searched for in every module, and that result is
        cached, so put first the text that many queries share.
        """
        names = [name for name in self._modules_containing(words[0]) if not within or paths.is_within(name, within)]
        having_all = (name for name in names if _has_all_words(self._texts[name], words, whole_words=whole_words))
        return filter(None, map(self.get, having_all))

    def is_mentioned(self, *words: str) -> bool:
        """Tell whether any module's source contains any of these texts."""
        return any(map(self._modules_containing, words))

    @cached_property
    def _set_in_sys_modules(self) -> set[str]:
        names = set()
        for module in self._modules_containing("sys.modules"):
            for by_assignment, by_setdefault in _SETS_SYS_MODULES.findall(self._texts[module]):
                names.add(by_assignment or by_setdefault)
        return names

    def supply(self, package: str) -> bool:
        """Tell whether some module makes this package importable by adding it to `sys.modules`."""
        return package in self._set_in_sys_modules

    def _index(self, column: str) -> dict[str, list[str]]:
        """Map each word in one column of the rows to the modules that have it there."""
        if column not in self._indices:
            index = self._indices[column] = defaultdict(list)
            for row in self.rows.values():
                for word in getattr(row, column).split():
                    index[word].append(row.module)
        return self._indices[column]

    def _modules_indexed_under(self, column: str, word: str) -> list[Definition]:
        return list(filter(None, map(self.get, self._index(column).get(word, ()))))

    def deriving_from(self, name: str) -> list[Definition]:
        """Return the modules that define a class with a base of this undotted name."""
        return self._modules_indexed_under("bases", name)

    def patching(self, name: str) -> list[Definition]:
        """Return the modules that set this name on something they import or define, or declare it `global`."""
        return self._modules_indexed_under("patches", name)

    def names_of_patching(self, name: str) -> list[str]:
        """Return the names of the same modules, which takes no parsing."""
        return self._index("patches").get(name, [])

    def registering_with(self, name: str) -> list[Definition]:
        """Return the modules that use a decorator, or call a `register*` method, of this name."""
        return self._modules_indexed_under("registers", name)

    def is_set_from_outside(self, attribute: str) -> bool:
        """Tell whether any module sets this attribute on an object other than `self` or `cls`."""
        return attribute in self._index("assigned")

    @cached_property
    def registrations(self) -> dict[str, Registered]:
        """Return the torch ops that each module registers, by module name."""
        return {name: Registered(**from_json(row.ops, name)) for name, row in sorted(self.rows.items()) if row.ops}

    def _has_searchable_text(self, module: str) -> bool:
        """Tell whether a module's text shows all its names, so that a search can spare parsing it."""
        return not self.is_of_format_1 and module in self.rows and module not in self._seen

    def _kept_text(self, module: str) -> str:
        return self._texts.setdefault(module, self.text(module))

    def _may_have_stars(self, module: str) -> bool:
        return not self._has_searchable_text(module) or _STAR_IMPORT.search(self._kept_text(module)) is not None

    def may_define(self, module: str, name: str) -> bool:
        return not self._has_searchable_text(module) or name in self._kept_text(module)

    def _reexported_stars(self, name: str) -> list[str]:
        """Return the modules that this one star-imports, unless a literal `__all__` limits what it passes on."""
        module = self.get(name) if self._may_have_stars(name) else None
        if module is None:
            return []
        exported = module.body.exported
        if exported is not None and ANY_NAME not in exported:
            return []
        return [star.module for star in module.body.stars]

    def _own_star_names(self, module_name: str) -> set[str]:
        """Return the names that a star import takes from a module, without following its own star imports."""
        module = self.get(module_name)
        if module is None:
            return set()
        exported = module.body.exported
        if exported is None:
            return {name for name in module.body.names if not name.startswith("_")}
        if ANY_NAME in exported:  # `__all__` is partly computed, so it may hold any name
            return {name for name in (*module.body.names, *exported) if not name.startswith(("__", ANY_NAME))}
        return set(exported)

    def star_sources(self, module: str) -> set[str]:
        """Return every module from which `from module import *` may bring names, including the module itself."""
        if module not in self._star_sources:
            self._star_sources[module] = closure([module], self._reexported_stars)
        return self._star_sources[module]

    def star_brings(self, module: str, name: str) -> bool:
        """Tell whether `from module import *` brings a name. Only the sources that mention it are parsed."""
        if (module, name) not in self._star_answers:
            sources = (source for source in sorted(self.star_sources(module)) if self.may_define(source, name))
            self._star_answers[module, name] = any(name in self._own_star_names(source) for source in sources)
        return self._star_answers[module, name]

    def star_names(self, module: str) -> set[str]:
        """Return the names that `from module import *` is known to bring."""
        if module not in self._star_names:
            self._star_names[module] = set[str]().union(*map(self._own_star_names, self.star_sources(module)))
        return self._star_names[module]

    def names(self, module: str) -> set[str]:
        """Return a module's global names, including those from star imports."""
        definition = self.get(module)
        if definition is None:
            return set()
        return set(definition.body.names).union(*(self.star_names(star.module) for star in definition.body.stars))

    def source(self, module: str, first: int, last: int) -> list[str]:
        """Return a module's source lines from `first` to `last`, inclusive; none if they are not stored."""
        definition = self.get(module)
        if definition is None or definition.lines is None or not 0 < first <= definition.lines.count:
            return []
        return definition.lines.between(first, last).split("\n")
