"""Reading the inventory's files, and adding those that they need, until nothing is new."""

import functools
import os
from collections import Counter, defaultdict
from collections.abc import Iterable

from ixprobe.formats import dumps
from ixprobe.formats.cxx.names import demangler
from ixprobe.formats.elf.parsing import load_lief
from ixprobe.formats.elf.search_path import expand_origin
from ixprobe.report.model import Library, Loader
from ixprobe.scanning.probe_context import Failure
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support.text import printable

from .inventory import Inventory
from .reading import Skipped, read_dump, read_library, restored

_NO_LOADER = Loader(library_path=[], preload=[], default_folders=[], cache={})
_LONGEST_TABLE_NAME = 180


class Collector:
    def __init__(self, context: StackContext) -> None:
        self._context = context
        self.inventory = Inventory(context)
        self.libraries: dict[str, Library] = {}
        self.not_found: dict[str, set[str]] = defaultdict(set)  # a needed name, and who needs it
        self._loader = _NO_LOADER
        if context.source != "files":
            self._loader = context.loader
        self._tables: dict[str, str] = {}
        self._taken = {"files"}
        self._inherited: dict[str, set[str]] = defaultdict(set)  # RPATH folders, from those that load a file
        self._program_rpath: set[str] = set()

    def _table_for(self, name: str) -> str:
        plain = printable(os.path.basename(name)).replace("\\", "_")
        stem = plain.encode()[:_LONGEST_TABLE_NAME].decode(errors="ignore")
        table, attempt = stem, 1
        while table.lower() in self._taken:  # a report may be unpacked where names are case-blind
            attempt += 1
            table = f"{stem}~{attempt}"
        self._taken.add(table.lower())
        return f"elf/{table}"

    def _cache_key(self, path: str) -> object:
        return self._tables[path], self._context.options.checksums

    def read_new(self) -> None:
        context, inventory = self._context, self.inventory
        dump_names = _dump_names(inventory.dumps)
        new = sorted({*inventory.names, *inventory.dumps} - self._tables.keys())
        self._tables |= {path: self._table_for(dump_names.get(path, path)) for path in new}
        if not all(context.is_cached(path, self._cache_key(path)) for path in new):
            demangler()  # these imports are slow, so they happen once here and not in every worker
            load_lief()

        def read(path: str) -> Library | list[Library] | Skipped:
            if path in dump_names:
                return read_dump(context, path, name=dump_names[path], table=self._tables[path])
            work = functools.partial(read_library, context, path, table=self._tables[path])
            return context.cached(path, self._cache_key(path), work, restored)

        # Largest first, so that no worker is left alone with a giant at the end.
        new.sort(key=context.files.size, reverse=True)
        for path, result in context.each_in_memory(read, new, bytes_of=context.files.size):
            if isinstance(result, Failure):
                context.gap(path, result.reason, kind="library")
            elif isinstance(result, Skipped):
                inventory.skipped[path] = result.why
            elif isinstance(result, Library):
                self.libraries[path] = result
            else:
                self.libraries |= {f"{path}#{library.path}": library for library in result}

    def add_copies(self, name: str, folders: Iterable[str] = ()) -> list[str]:
        """Every copy that the loader might pick, since `check` must know the losers too."""
        places = [name]
        if "/" not in name:
            searched = (*folders, *self._loader.library_path, *self._loader.default_folders)
            places = [*(f"{folder}/{name}" for folder in searched), *self._loader.cache.get(name, [])]
        present = [place for place in places if os.path.isabs(place) and self.inventory.has(place)]
        return list(filter(None, map(self.inventory.add, present)))

    def follow_needs(self) -> None:
        """Until no file, name or inherited RPATH is new."""
        followed: dict[str, tuple[int, int]] = {}
        while True:
            self.read_new()
            linked = [path for path, library in self.libraries.items() if not library.dump]
            state = {path: (len(self.inventory.names[path]), len(self._inherited[path])) for path in linked}
            stale = [path for path in sorted(state) if followed.get(path) != state[path]]
            if not stale:
                return
            followed = state
            for path in stale:
                self._follow(self.libraries[path])

    def _expanded(self, library: Library, entries: list[str]) -> set[str]:
        """Among loose files, only $ORIGIN leads anywhere."""
        if self._loader is _NO_LOADER:
            entries = [entry for entry in entries if "ORIGIN" in entry]
        folders = {os.path.dirname(name) for name in self.inventory.names[library.path]}
        opened_as = {f"{self._context.files.resolve(folder)}/{library.name}" for folder in folders}
        return {expand_origin(entry, name) for entry in entries for name in opened_as}

    def _follow(self, library: Library) -> None:
        rpath = self._expanded(library, library.rpath)
        python = self._context.stack.python
        if python and library.path == python.executable:
            self._program_rpath |= rpath  # a program's RPATH serves all that it loads
        inherited = self._inherited[library.path] | self._program_rpath | rpath
        folders = sorted(inherited | self._expanded(library, library.runpath or []))
        for needed in (*library.needed, *library.filters, *library.auxiliaries):
            names = self._expanded(library, [needed]) or [needed]
            copies = [copy for name in names for copy in self.add_copies(name, folders)]
            for copy in copies:
                self._inherited[copy] |= inherited
            if copies or needed in library.auxiliaries:
                self.not_found[needed].discard(library.path)
            else:
                self.not_found[needed].add(library.path)


def _dump_names(files: set[str]) -> dict[str, str]:
    """A dump stands for the library in its name. Equal names are told apart by their folders, or else their files."""
    names = {file: dumps.library_name(os.path.basename(file)) for file in files}
    for file in _clashing(names):
        names[file] = f"{os.path.dirname(file)}/{names[file]}"
    for file in _clashing(names):
        names[file] = file
    return names


def _clashing(names: dict[str, str]) -> list[str]:
    uses = Counter(names.values())
    return [file for file, name in names.items() if uses[name] > 1]
