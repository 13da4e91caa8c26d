"""Which libraries load, why each copy wins, and where each import binds, by glibc's rules."""

import copy
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ixprobe.analysis.loader.files import Absence, Files, Object
from ixprobe.formats.elf.search_path import expand_origin
from ixprobe.formats.records import Symbol

_MACHINE_TOKEN = re.compile(r"\$\{?(LIB|PLATFORM)\b")  # only the real loader knows what these expand to


@dataclass(frozen=True)
class NotFound:
    name: str
    searched: list[str]
    doubt: str | None  # why it may exist after all


@dataclass(eq=False)
class Loaded:
    object: Object
    origin: str  # the path that it was opened by
    rule: str
    parent: "Loaded | None" = None
    needs: dict[str, "Loaded | NotFound"] = field(default_factory=dict)
    scope: list["Loaded"] = field(default_factory=list)

    def closure(self) -> list["Loaded"]:
        """Itself and all that it needs, breadth first."""
        found = [self]
        for each in found:
            found += [
                need
                for need in dict.fromkeys(x for x in each.needs.values() if isinstance(x, Loaded))
                if need not in found
            ]
        return found

    @cached_property
    def bindings(self) -> list[tuple[Symbol, Object | None]]:
        return [(symbol, self._provider(symbol)) for symbol in self.object.imports]

    def _provider(self, symbol: Symbol) -> Object | None:
        source = self.version_source(symbol) if symbol.tag else None
        if isinstance(source, Loaded) and source.object.lacks_version(symbol.version):
            return None
        return next((each.object for each in self.scope if each.object.offers(symbol)), None)

    def version_source(self, symbol: Symbol) -> "Loaded | NotFound | None":
        """The library that a versioned import was linked against."""
        needs = self.object.library.version_needs
        return self.need(next((name for name in needs if symbol.version in needs[name]), ""))

    def need(self, name: str) -> "Loaded | NotFound | None":
        return self.needs.get(name) or next((each for each in self.scope if each.object.library.soname == name), None)


class Process:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.program: Loaded | None = None
        self._global: list[Loaded] = []
        self._by_name: dict[str, Loaded] = {}
        self._by_file: dict[str, Loaded] = {}

    def fork(self) -> "Process":
        child = copy.copy(self)
        child._global, child._by_name, child._by_file = list(self._global), dict(self._by_name), dict(self._by_file)
        return child

    def start(self, program: Object | None) -> "Process":
        """With the interpreter, or else as any program starts: with the C library."""
        self.program = self._admit(program, program.path, "the interpreter", None) if program else None
        machine = self.files.host.machine.value if self.files.host else None
        names = [*(self.files.host.loader.preload if self.files.host else ()), *["libc.so.6"] * (not program)]
        found = [self.program, *(self._find(name, None, machine) for name in names)]
        self._open([each for each in found if isinstance(each, Loaded)], shared=True)
        return self

    def open(self, wanted: Object, path: str, shared: bool = False, rule: str = "the file itself") -> Loaded:
        """As dlopen does; `shared` is RTLD_GLOBAL."""
        loaded = self._admit(wanted, path, rule, None)
        self._open([loaded], shared)
        return loaded

    def _open(self, queue: list[Loaded], shared: bool) -> None:
        for each in queue:
            for name in each.object.library.needed:
                if name not in each.needs:
                    each.needs[name] = self._find(name, each, each.object.library.machine)
                if isinstance(need := each.needs[name], Loaded) and need not in queue:
                    queue.append(need)
        scope = list(dict.fromkeys([*self._global, *queue]))
        for each in queue:
            each.scope = each.scope or scope
        self._global = scope if shared else self._global

    def _admit(self, found: Object, path: str, rule: str, parent: Loaded | None) -> Loaded:
        if found.path not in self._by_file:
            origin = os.path.join(self.files.resolve(os.path.dirname(path) or "/"), os.path.basename(path))
            loaded = self._by_file[found.path] = Loaded(found, origin, rule, parent)
            self._by_name.setdefault(found.library.soname or path, loaded)
        return self._by_file[found.path]

    def _places(self, name: str, needer: Loaded | None) -> Iterator[tuple[str, str]]:
        """Each path to try, with the rule that leads there."""
        if "/" in name:
            yield expand_origin(name, needer.origin if needer else "/"), "named by its path"
            return

        def listed(owner: Loaded, entries: list[str], kind: str) -> Iterator[tuple[str, str]]:
            return (
                (f"{expand_origin(each, owner.origin)}/{name}", f"{kind} of {owner.object.name}")
                for each in entries
                if each
            )

        if needer and needer.object.library.runpath is None:
            chain: list[Loaded] = [needer]
            while chain[-1].parent:
                chain.append(chain[-1].parent)
            for owner in dict.fromkeys([*chain, *filter(None, [self.program])]):
                yield from listed(
                    owner, owner.object.library.rpath if owner.object.library.runpath is None else [], "RPATH"
                )
        loader = self.files.host.loader if self.files.host else None
        yield from ((f"{folder}/{name}", "LD_LIBRARY_PATH") for folder in (loader.library_path if loader else ()))
        yield from listed(needer, needer.object.library.runpath or [], "RUNPATH") if needer else ()
        if loader:
            yield from ((path, "the loader's cache") for path in loader.cache.get(name, ()))
            yield from ((f"{folder}/{name}", "a default folder") for folder in loader.default_folders)

    def _find(self, name: str, needer: Loaded | None, machine: object) -> Loaded | NotFound:
        if name in self._by_name:
            return self._by_name[name]
        searched, doubt = [], None
        for path, rule in self._places(name, needer):
            found = (
                self.files.look_up(path) if os.path.isabs(path) and not _MACHINE_TOKEN.search(path) else Absence.UNKNOWN
            )
            searched.append(os.path.normpath(os.path.dirname(path)))
            if isinstance(found, Object) and found.library.machine in (machine, None):
                return self._by_name.setdefault(name, self._admit(found, path, rule, needer))
            if found is Absence.UNREAD:  # the loader stops at the first file, whatever it holds
                return NotFound(name, searched, f"{path} could not be read")
            if found is Absence.UNKNOWN:
                doubt = doubt or f"the report does not cover {os.path.dirname(path)}"
        if not self.files.host:
            if loose := self.files.by_name(name):
                return self._by_name.setdefault(
                    name, self._admit(loose, loose.path, "in the report by that name", needer)
                )
            doubt = "the report does not cover it"
        return NotFound(name, list(dict.fromkeys(searched)), doubt)
