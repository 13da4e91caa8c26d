"""Read the inventory's files, and add their dependencies until no new one is found."""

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
    """The libraries that have been read, and the state of the search for their dependencies."""

    def __init__(self, context: StackContext) -> None:
        self._context = context
        self.inventory = Inventory(context)
        self.libraries: dict[str, Library] = {}
        self.not_found: dict[str, set[str]] = defaultdict(set)  # a needed name, and who needs it
        self._loader = _NO_LOADER
        if context.source != "files":
            self._loader = context.loader
        self._tables: dict[str, str] = {}  # the table name of each file that has been read
        self._taken_table_names = {"files"}  # elf/files.tsv is the inventory's table
        self._inherited_rpath: dict[str, set[str]] = defaultdict(set)  # by file, from the files that load it
        self._program_rpath: set[str] = set()

    def _new_table_name(self, name: str) -> str:
        """Return an unused table name for a library, made from its file name."""
        plain = printable(os.path.basename(name)).replace("\\", "_")
        stem = plain.encode()[:_LONGEST_TABLE_NAME].decode(errors="ignore")
        table = stem
        attempt = 1
        while table.lower() in self._taken_table_names:  # a report may land on a case-insensitive file system
            attempt += 1
            table = f"{stem}~{attempt}"
        self._taken_table_names.add(table.lower())
        return f"elf/{table}"

    def _cache_inputs(self, path: str) -> object:
        """Return what the result of reading a file depends on, besides the file itself."""
        return self._tables[path], self._context.options.checksums

    def read_new(self) -> None:
        """Read the inventory's unread files in workers. A file that fails becomes a gap."""
        context = self._context
        inventory = self.inventory
        dump_names = _dump_names(inventory.dumps)
        new = sorted({*inventory.names, *inventory.dumps} - self._tables.keys())
        self._tables |= {path: self._new_table_name(dump_names.get(path, path)) for path in new}
        if not all(context.is_cached(path, self._cache_inputs(path)) for path in new):
            demangler()  # these imports are slow, so they happen once here and not in every worker
            load_lief()

        def read(path: str) -> Library | list[Library] | Skipped:
            if path in dump_names:
                return read_dump(context, path, name=dump_names[path], table=self._tables[path])
            work = functools.partial(read_library, context, path, table=self._tables[path])
            return context.cached(path, self._cache_inputs(path), work, restored)

        # Largest first, so that the workers finish at about the same time.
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
        """Add every copy of a library that the loader might pick, and return their real paths in search order.

        `folders` are searched first. `check` needs the copies that lose too.
        """
        places = [name]
        if "/" not in name:  # the loader does not search for a name with a slash
            searched = (*folders, *self._loader.library_path, *self._loader.default_folders)
            places = []
            for folder in filter(os.path.isabs, searched):
                special = (f"{folder}/{subfolder}/{name}" for subfolder in self._loader.subfolders or ())
                places += [*filter(self._context.files.is_file, special), f"{folder}/{name}"]
            places += self._loader.cache.get(name, [])
        present = [place for place in places if os.path.isabs(place) and self.inventory.has(place)]
        return list(filter(None, map(self.inventory.add, present)))

    def follow_needs(self) -> None:
        """Add and read dependencies until no file, alias or inherited RPATH folder is new.

        A library is searched again when it gains an alias or an RPATH folder, since either may lead to more files.
        """
        followed: dict[str, tuple[int, int]] = {}
        while True:
            self.read_new()
            linked = [path for path, library in self.libraries.items() if not library.dump]
            state = {path: (len(self.inventory.names[path]), len(self._inherited_rpath[path])) for path in linked}
            stale = [path for path in sorted(state) if followed.get(path) != state[path]]
            if not stale:
                return
            followed = state
            for path in stale:
                self._add_needs_of(self.libraries[path])

    def _expand_entries(self, library: Library, entries: list[str]) -> set[str]:
        """Expand $ORIGIN in run path entries or needed names, for each folder that the library was found in.

        In a scan of given files, only the entries with $ORIGIN are kept, since the others refer to some host.
        """
        if self._loader is _NO_LOADER:
            entries = [entry for entry in entries if "ORIGIN" in entry]
        folders = {os.path.dirname(name) for name in self.inventory.names[library.path]}
        opened_as = {f"{self._context.files.resolve(folder)}/{library.name}" for folder in folders}
        expanded: set[str] = set()
        for entry in entries:
            expanded.update(expand_origin(entry, name) for name in opened_as)
        return expanded

    def _add_needs_of(self, library: Library) -> None:
        """Add the copies of each library that this one needs, and note the names that are not found."""
        rpath = self._expand_entries(library, library.rpath)
        python = self._context.stack.python
        if python and library.path == python.executable:
            self._program_rpath |= rpath  # a program's RPATH serves all that it loads
        # RPATH also applies to the dependencies of dependencies. RUNPATH applies only to direct ones.
        inherited = self._inherited_rpath[library.path] | self._program_rpath | rpath
        folders = sorted(inherited | self._expand_entries(library, library.runpath or []))
        for needed in (*library.needed, *library.filters, *library.auxiliaries):
            names = self._expand_entries(library, [needed]) or [needed]
            copies: list[str] = []
            for name in names:
                copies += self.add_copies(name, folders)
            for copy in copies:
                self._inherited_rpath[copy] |= inherited
            if copies or needed in library.auxiliaries:  # a DT_AUXILIARY library is optional
                self.not_found[needed].discard(library.path)
            else:
                self.not_found[needed].add(library.path)


def _dump_names(files: set[str]) -> dict[str, str]:
    """Return the library name that each dump file stands for, taken from the file's name.

    Equal names get their folder as a prefix. If they are still equal, the file's path is used.
    """
    names = {file: dumps.library_name(os.path.basename(file)) for file in files}
    for file in _files_with_equal_names(names):
        names[file] = f"{os.path.dirname(file)}/{names[file]}"
    for file in _files_with_equal_names(names):
        names[file] = file
    return names


def _files_with_equal_names(names: dict[str, str]) -> list[str]:
    uses = Counter(names.values())
    return [file for file, name in names.items() if uses[name] > 1]
