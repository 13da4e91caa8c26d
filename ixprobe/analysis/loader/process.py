"""A simulated process: which libraries load, why each copy wins, and where each import binds, by glibc's rules."""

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
    """An import and the library that it binds to, if any."""

    symbol: Symbol
    provider: Object | None


@dataclass(eq=False)
class Loaded:
    """A library in a process, with its dependencies and its lookup scope."""

    object: Object
    origin: str  # the path that it was opened by
    place: Place
    parent: "Loaded | None" = None  # the library that first needed it; None if it was opened directly
    needs: dict[str, "Loaded | NotFound"] = field(default_factory=dict)  # its direct dependencies, by needed name
    scope: list["Loaded"] = field(default_factory=list)  # the libraries that its imports are looked up in, in order

    def closure(self) -> list["Loaded"]:
        """Return this library and all its direct and indirect dependencies, breadth first."""
        libraries = [self]
        for library in libraries:  # the list grows as it is walked
            for dependency in library.needs.values():
                if isinstance(dependency, Loaded) and dependency not in libraries:
                    libraries.append(dependency)
        return libraries

    @cached_property
    def bindings(self) -> list[Bound]:
        """Pair each import with the first library in the lookup scope that offers it."""
        if self.object.library.dump:  # a dump does not list its dependencies, so its imports cannot be resolved
            return []
        imports = self.object.imports
        missing_versions = self._missing_versions()
        pending = {symbol for symbol in imports if not missing_versions or symbol.version not in missing_versions}
        providers: dict[Symbol, Object] = {}
        for loaded in self.scope:
            if not pending:
                break
            offered = loaded.object.offered_among(pending)
            providers |= dict.fromkeys(offered, loaded.object)
            pending -= offered
        return list(map(Bound, imports, map(providers.get, imports)))

    def _missing_versions(self) -> set[str]:
        """Return the symbol versions that this library requires and the loaded dependency does not define.

        An import of such a version binds to nothing.
        """
        missing = set()
        for version, name in self._version_sources.items():
            source = self.need(name)
            if isinstance(source, Loaded) and source.object.lacks_version(version):
                missing.add(version)
        return missing

    @cached_property
    def unresolved(self) -> list[Symbol]:
        """Return the imports that bind to nothing. Weak imports are left out, since the loader sets them to null."""
        # The same runtimes load beside hundreds of files, so the providers from an earlier success are tried first.
        known = self.object.known_providers
        if known and known <= {loaded.object for loaded in self.scope} and not self._missing_versions():
            return []
        required = [bound for bound in self.bindings if bound.symbol.binding != "weak"]
        unresolved = [bound.symbol for bound in required if bound.provider is None]
        if not unresolved:
            self.object.known_providers = {bound.provider for bound in required if bound.provider}
        return unresolved

    @cached_property
    def _version_sources(self) -> dict[str, str]:
        """Map each required symbol version to the name of the first dependency that it is required from."""
        sources = {}
        for name, versions in reversed(self.object.library.version_needs.items()):
            for version in versions:
                sources[version] = name
        return sources

    def version_source(self, symbol: Symbol) -> "Loaded | NotFound | None":
        """Return the library that a versioned import was linked against, or None if that is not known."""
        name = self._version_sources.get(symbol.version or "")
        return self.need(name) if name else None

    def need(self, name: str) -> "Loaded | NotFound | None":
        """Return the direct dependency of this name, or else the library in the lookup scope with this soname."""
        if name in self.needs:
            return self.needs[name]
        return next((loaded for loaded in self.scope if loaded.object.library.soname == name), None)


def _filtees_first(libraries: list[Loaded]) -> list[Loaded]:
    """Insert the filtees of each library before it.

    The loader looks up a filter library's symbols first in the libraries that DT_FILTER and DT_AUXILIARY name.
    """
    ordered = []
    for loaded in libraries:
        library = loaded.object.library
        for name in (*library.filters, *library.auxiliaries):
            filtee = loaded.needs.get(name)
            if isinstance(filtee, Loaded):
                ordered.append(filtee)
        ordered.append(loaded)
    return ordered


class Process:
    """The loader's state in one process: the loaded libraries and the global scope."""

    def __init__(self, files: Files, program: Object | None) -> None:
        """Load the program and the host's preloaded libraries. Without a program, load the C library instead."""
        self._files = files
        self._global_scope: list[Loaded] = []
        self._by_name: dict[str, Loaded] = {}
        self._by_file: dict[str, Loaded] = {}
        self._program: Loaded | None = None
        names = list(files.loader.preload) if files.loader else []
        at_startup = []
        if program:
            self._program = self._register(program, Place(program.path, "the interpreter"), parent=None)
            at_startup.append(self._program)
        else:
            names.append(C_LIBRARY)
        machine = files.host.machine.value if files.host else None
        for name in names:
            library = self._find(name, None, machine)
            if isinstance(library, Loaded):
                at_startup.append(library)
        self._load(at_startup, rtld_global=True)

    def fork(self) -> "Process":
        """Return a copy that can open more libraries without adding them to this process."""
        child = copy.copy(self)
        child._global_scope = list(self._global_scope)
        child._by_name = dict(self._by_name)
        child._by_file = dict(self._by_file)
        return child

    def open(self, binary: Object, path: str, *, rtld_global: bool = False, rule: str = "the file itself") -> Loaded:
        """Load a library and its dependencies, as dlopen does. `rule` tells the user why it was loaded."""
        loaded = self._register(binary, Place(path, rule), parent=None)
        self._load([loaded], rtld_global=rtld_global)
        return loaded

    def _load(self, queue: list[Loaded], *, rtld_global: bool) -> None:
        """Load the dependencies of the queued libraries breadth first, and give each new library its lookup scope."""
        for loaded in queue:  # the queue grows as it is walked
            self._find_dependencies(loaded)
            queue += [need for need in loaded.needs.values() if isinstance(need, Loaded) and need not in queue]
        scope = list(dict.fromkeys([*self._global_scope, *_filtees_first(queue)]))
        for loaded in queue:
            if not loaded.scope:  # a library that was loaded before keeps its bindings
                loaded.scope = scope
        if rtld_global:
            self._global_scope = scope

    def _find_dependencies(self, needer: Loaded) -> None:
        """Fill in `needer.needs`. An auxiliary library is optional, so one that does not exist is left out."""
        library = needer.object.library
        for name in (*library.needed, *library.filters, *library.auxiliaries):
            if name in needer.needs:
                continue
            need = self._find(name, needer, library.machine)
            is_optional = name in library.auxiliaries and name not in library.needed
            # A stray -f on a link line leaves an auxiliary such as `visibility=hidden`, which names no library.
            is_missing = isinstance(need, NotFound) and (need.is_absent or not paths.is_shared_object_name(name))
            if not (is_optional and is_missing):
                needer.needs[name] = need

    def _register(self, binary: Object, place: Place, *, parent: Loaded | None) -> Loaded:
        """Add a file to the process unless it is loaded already, and return its entry."""
        if binary.path not in self._by_file:
            folder, name = os.path.split(place.path)
            origin = os.path.join(self._files.resolve(folder or "/"), name)
            self._by_file[binary.path] = Loaded(binary, origin, place, parent)
            self._by_name.setdefault(binary.library.soname or place.path, self._by_file[binary.path])
        return self._by_file[binary.path]

    def _loaded_by(self, needer: Loaded | None) -> list[Opened]:
        """Return the needer, the library that loaded it, and so on up to the program."""
        chain = []
        while needer:
            chain.append(needer)
            needer = needer.parent
        if chain and self._program and self._program not in chain:
            chain.append(self._program)
        return [Opened(loaded.object, loaded.origin) for loaded in chain]

    def _find(self, name: str, needer: Loaded | None, machine: object) -> Loaded | NotFound:
        """Return the loaded library of this name, or search for it and add it to the process."""
        if name not in self._by_name:  # the loader never searches again for a name that is loaded
            result = search(self._files, name, loaded_by=self._loaded_by(needer), machine=machine)
            if isinstance(result, NotFound):
                return result
            self._by_name[name] = self._register(result.object, result.place, parent=needer)
        return self._by_name[name]
