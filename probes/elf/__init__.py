"""The elf probe: every shared object of the stack, and the libraries that they need."""

import dataclasses
import importlib
import os
from collections import Counter, defaultdict
from collections.abc import Iterable

from ixprobe import Probe
from ixprobe.formats import dumps
from ixprobe.formats.elf.search_path import expand_origin
from ixprobe.profiles import profiles
from ixprobe.report.model import Elf, Library, Loader
from ixprobe.report.tables import FILES_TABLE
from ixprobe.scanning import workers
from ixprobe.scanning.context import Scan, with_scan
from ixprobe.scanning.stack import discovery as stacks
from ixprobe.scanning.stack.loader_paths import find_loader
from ixprobe.support import paths
from ixprobe.support.text import printable

from .inventory import Inventory
from .reading import Reading, read_dump, read_library

# Any extension may need these, so a report must cover them to be of use to `check`.
_RUNTIMES = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1", "libdl.so.2", "libpthread.so.0", "librt.so.1")
_NO_LOADER = Loader([], [], [], {})


class _Collector:
    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self.inventory = Inventory(scan)
        self.libraries: dict[str, Library] = {}
        self.not_found: dict[str, set[str]] = defaultdict(set)
        self._loader = _NO_LOADER if scan.source.kind == "files" else scan.once(find_loader)
        self._tables: dict[str, str] = {}
        self._taken = {"files"}
        self._inherited: dict[str, set[str]] = defaultdict(set)

    def _table_for(self, name: str) -> str:
        stem = printable(os.path.basename(name)).replace("\\", "_").encode()[:180].decode(errors="ignore")
        table, attempt = stem, 1
        while table.lower() in self._taken:  # a report may be unpacked where names are case-blind
            attempt += 1
            table = f"{stem}~{attempt}"
        self._taken.add(table.lower())
        return f"elf/{table}"

    def read_new(self) -> None:
        """Largest first, so that no worker is left alone with a giant at the end."""
        scan, inventory = self.scan, self.inventory
        dump_names = _dump_names(inventory.dumps)
        new = sorted({*inventory.names, *inventory.dumps} - self._tables.keys())
        self._tables |= {path: self._table_for(dump_names.get(path, path)) for path in new}
        if set(new) - inventory.dumps:
            importlib.import_module("ixprobe.formats.elf.symbols")  # once here, not in every worker

        def read(path: str) -> Reading:
            if path in dump_names:
                return read_dump(scan, path, dump_names[path], self._tables[path])
            return read_library(scan, path, self._tables[path])

        new.sort(key=scan.source.size, reverse=True)
        for done, (path, reading) in enumerate(workers.each(read, new, scan.options.jobs), 1):
            scan.options.progress("elf", done, len(new))
            if isinstance(reading, workers.Failure):
                scan.gap("library", path, reading.reason)
            elif reading.library is None:
                inventory.skipped[path] = reading.skipped
            else:
                self.libraries[path] = reading.library
                scan.files |= reading.files
                for kind, reason in reading.gaps:
                    scan.gap(kind, reading.library.path, reason)

    def add_copies(self, name: str, folders: Iterable[str] = ()) -> list[str]:
        """Every copy that the loader might pick, since `check` must know the losers too."""
        loader = self._loader
        searched = (*folders, *loader.library_path, *loader.default_folders)
        places = [name] if "/" in name else [*(f"{folder}/{name}" for folder in searched), *loader.cache.get(name, [])]
        present = [place for place in places if os.path.isabs(place) and self.inventory.has(place)]
        return list(filter(None, map(self.inventory.add, present)))

    def follow_needs(self) -> None:
        """Until no file, name or inherited RPATH is new. Among loose files, only $ORIGIN leads anywhere."""
        followed: dict[str, tuple[int, int]] = {}
        while True:
            self.read_new()
            state = {path: (len(self.inventory.names[path]), len(self._inherited[path])) for path in self._elf_files()}
            stale = [path for path in sorted(state) if followed.get(path) != state[path]]
            if not stale:
                return
            followed = state
            for path in stale:
                self._follow(self.libraries[path])

    def _elf_files(self) -> list[str]:
        return [path for path, library in self.libraries.items() if not library.dump]

    def _follow(self, library: Library) -> None:
        names = {os.path.dirname(name): name for name in self.inventory.names[library.path]}.values()
        origins = {self.scan.source.resolve(os.path.dirname(name)) + "/_" for name in names}

        def expand(entries: list[str]) -> set[str]:
            usable = [entry for entry in entries if self._loader is not _NO_LOADER or "ORIGIN" in entry]
            return {expand_origin(entry, origin) for entry in usable for origin in origins}

        python = self.scan.once(stacks.find).python
        inherited = self._inherited[library.path] | self._inherited[""] | expand(library.rpath)
        if python and library.path == python.executable:
            self._inherited[""] |= expand(library.rpath)  # a program's RPATH serves all that it loads
        folders = sorted(inherited | expand(library.runpath or []))
        for needed in library.needed:
            copies = [copy for name in expand([needed]) or [needed] for copy in self.add_copies(name, folders)]
            for copy in copies:
                self._inherited[copy] |= inherited
            (self.not_found[needed].discard if copies else self.not_found[needed].add)(library.path)


def _dump_names(files: set[str]) -> dict[str, str]:
    """A dump stands for the library in its name; equal names are told apart by their folders."""
    names = {file: dumps.library_name(os.path.basename(file)) for file in files}
    uses = Counter(names.values())
    placed = {file: name if uses[name] == 1 else f"{os.path.dirname(file)}/{name}" for file, name in names.items()}
    uses = Counter(placed.values())
    return {file: name if uses[name] == 1 else file for file, name in placed.items()}


def _add_stack(collector: _Collector) -> None:
    inventory, stack = collector.inventory, collector.scan.once(stacks.find)
    tops = [stack.root.path] if stack.root else []
    left_out = {name for each in profiles() for name in each.packages.never_linked if collector.scan.options.loading}
    tops += filter(None, (stack.site.winner(name) for name in stack.library_packages if name not in left_out))
    if not tops and stack.python and not collector.scan.options.loading:
        tops = [folder for folder in stack.python.search_path if folder.endswith("lib-dynload")]
    if not tops and not collector.scan.options.loading and collector.scan.source.kind == "image":
        collector.scan.gap("fact", "--root", "no SDK or Python was found in it; is it the image's top folder?")
    for top in tops:
        if collector.scan.source.is_dir(top):
            inventory.walk(top)
        elif paths.is_shared_object_name(top):
            inventory.add(top)


def run(scan: Scan) -> Elf:
    collector = _Collector(scan)
    inventory, on_host = collector.inventory, scan.source.kind != "files"
    for path in (*scan.source.given, *scan.options.loading):
        inventory.add_given(path)
    if on_host:
        _add_stack(collector)
    in_stack = {*inventory.names, *inventory.dumps}
    if on_host:
        if python := scan.once(stacks.find).python:
            inventory.add(python.executable)
        for name in (*_RUNTIMES, *scan.once(find_loader).preload):
            collector.add_copies(name)
    if on_host or scan.options.loading:
        collector.follow_needs()
    collector.read_new()
    scan.write_table(FILES_TABLE, inventory.entries())

    libraries = [
        dataclasses.replace(
            library,
            role="stack" if path in in_stack else "dependency",
            aliases=sorted({os.path.normpath(name) for name in inventory.names.get(path, ())} - {path}),
        )
        for path, library in collector.libraries.items()
    ]
    provided = {name for library in libraries for name in (library.name, library.soname)}
    not_found = {name: sorted(users) for name, users in collector.not_found.items() if users and name not in provided}
    return Elf(
        sorted(libraries, key=lambda library: library.path),
        dict(sorted(inventory.skipped.items())),
        dict(sorted(not_found.items())),
    )


probe = Probe("elf", with_scan(run), "exports, imports, linking facts and device code of shared libraries")
