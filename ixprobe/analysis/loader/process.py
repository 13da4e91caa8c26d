"""Which libraries load, why each copy wins, and where each import binds, by glibc's rules."""

import copy
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.loader.search import NotFound, Opened, Place, search
from ixprobe.formats.records import Symbol
from ixprobe.support import paths

C_LIBRARY = "libc.so.6"


class Bound(NamedTuple):
    symbol: Symbol
    provider: Object | None


@dataclass(eq=False)
class Loaded:
    object: Object
    origin: str  # the path that it was opened by
    place: Place
    parent: "Loaded | None" = None
    needs: dict[str, "Loaded | NotFound"] = field(default_factory=dict)
    scope: list["Loaded"] = field(default_factory=list)  # where its imports are sought, in order

    def closure(self) -> list["Loaded"]:
        """Itself and all that it needs, breadth first."""
        found = [self]
        for each in found:
            for need in each.needs.values():
                if isinstance(need, Loaded) and need not in found:
                    found.append(need)
        return found

    @cached_property
    def bindings(self) -> list[Bound]:
        if self.object.library.dump:  # it does not say which libraries it needs, so its imports cannot be judged
            return []
        imports, lacking = self.object.imports, self._lacking_versions()
        pending = {symbol for symbol in imports if not lacking or symbol.version not in lacking}
        providers: dict[Symbol, Object] = {}
        for library in (each.object for each in self.scope if pending):
            offered = library.offered_among(pending)
            providers |= dict.fromkeys(offered, library)
            pending -= offered
        return list(map(Bound, imports, map(providers.get, imports)))

    def _lacking_versions(self) -> set[str]:
        """An import of one of these is served by nothing."""
        sources = {version: self.need(name) for version, name in self._version_sources.items()}
        return {
            version
            for version, source in sources.items()
            if isinstance(source, Loaded) and source.object.lacks_version(version)
        }

    @cached_property
    def unserved(self) -> list[Symbol]:
        """A weak import that nothing serves is null, and no fault."""
        sufficient = self.object.sufficient  # the same runtimes load beside hundreds of files
        if sufficient and sufficient <= {each.object for each in self.scope} and not self._lacking_versions():
            return []
        needed = [each for each in self.bindings if each.symbol.binding != "weak"]
        unserved = [each.symbol for each in needed if each.provider is None]
        if not unserved:
            self.object.sufficient = {each.provider for each in needed if each.provider}
        return unserved

    @cached_property
    def _version_sources(self) -> dict[str, str]:
        needs = reversed(self.object.library.version_needs.items())
        return {version: name for name, versions in needs for version in versions}

    def version_source(self, symbol: Symbol) -> "Loaded | NotFound | None":
        """The library that a versioned import was linked against."""
        name = self._version_sources.get(symbol.version or "")
        return self.need(name) if name else None

    def need(self, name: str) -> "Loaded | NotFound | None":
        if name in self.needs:
            return self.needs[name]
        return next((each for each in self.scope if each.object.library.soname == name), None)


def _filtees_first(libraries: list[Loaded]) -> list[Loaded]:
    """A filter's symbols are sought in the libraries that it names before itself."""
    ordered = []
    for each in libraries:
        library = each.object.library
        filtees = (each.needs.get(name) for name in (*library.filters, *library.auxiliaries))
        ordered += [filtee for filtee in filtees if isinstance(filtee, Loaded)]
        ordered.append(each)
    return ordered


class Process:
    def __init__(self, files: Files, program: Object | None) -> None:
        """It starts as the interpreter, or else as any program does: with the C library."""
        self._files = files
        self._global: list[Loaded] = []
        self._by_name: dict[str, Loaded] = {}
        self._by_file: dict[str, Loaded] = {}
        self._program: Loaded | None = None
        names = list(files.loader.preload if files.loader else ())
        if program:
            self._program = self._admit(program, Place(program.path, "the interpreter"), parent=None)
        else:
            names.append(C_LIBRARY)
        machine = files.host.machine.value if files.host else None
        first = [self._program, *(self._find(name, None, machine) for name in names)]
        self._load([each for each in first if isinstance(each, Loaded)], for_everyone=True)

    def fork(self) -> "Process":
        child = copy.copy(self)
        child._global = list(self._global)
        child._by_name = dict(self._by_name)
        child._by_file = dict(self._by_file)
        return child

    def open(self, wanted: Object, path: str, *, for_everyone: bool = False, rule: str = "the file itself") -> Loaded:
        """As dlopen does; `for_everyone` is RTLD_GLOBAL."""
        loaded = self._admit(wanted, Place(path, rule), parent=None)
        self._load([loaded], for_everyone=for_everyone)
        return loaded

    def _load(self, queue: list[Loaded], *, for_everyone: bool) -> None:
        for each in queue:
            self._find_needs(each)
            queue += [need for need in each.needs.values() if isinstance(need, Loaded) and need not in queue]
        scope = list(dict.fromkeys([*self._global, *_filtees_first(queue)]))
        for each in queue:
            each.scope = each.scope or scope  # what was loaded before stays bound as it was
        if for_everyone:
            self._global = scope

    def _find_needs(self, needer: Loaded) -> None:
        library = needer.object.library
        for name in (*library.needed, *library.filters, *library.auxiliaries):
            if name in needer.needs:
                continue
            need = self._find(name, needer, library.machine)
            is_optional = name in library.auxiliaries and name not in library.needed
            # A stray -f on a link line leaves an auxiliary such as `visibility=hidden`.
            is_gone = isinstance(need, NotFound) and (need.is_absent or not paths.is_shared_object_name(name))
            if not (is_optional and is_gone):
                needer.needs[name] = need

    def _admit(self, found: Object, place: Place, *, parent: Loaded | None) -> Loaded:
        if found.path not in self._by_file:
            folder, name = os.path.split(place.path)
            origin = os.path.join(self._files.resolve(folder or "/"), name)
            self._by_file[found.path] = Loaded(found, origin, place, parent)
            self._by_name.setdefault(found.library.soname or place.path, self._by_file[found.path])
        return self._by_file[found.path]

    def _loaded_by(self, needer: Loaded | None) -> list[Opened]:
        chain = []
        while needer:
            chain.append(needer)
            needer = needer.parent
        if chain and self._program and self._program not in chain:
            chain.append(self._program)
        return [Opened(each.object, each.origin) for each in chain]

    def _find(self, name: str, needer: Loaded | None, machine: object) -> Loaded | NotFound:
        if name not in self._by_name:  # a name that is loaded is never sought again
            found = search(self._files, name, loaded_by=self._loaded_by(needer), machine=machine)
            if isinstance(found, NotFound):
                return found
            self._by_name[name] = self._admit(found.object, found.place, parent=needer)
        return self._by_name[name]
