"""The outcome of loading a file in one way: what does not resolve, and whether its absence is proven."""

from collections.abc import Iterator
from dataclasses import dataclass

from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import is_python_api
from ixprobe.analysis.loader.process import C_LIBRARY, Loaded
from ixprobe.analysis.loader.search import NotFound
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent, Unknown, not_found
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.formats.records import Symbol

_NOT_COVERED = "the report does not cover it"


@dataclass(frozen=True)
class Lost:
    """A dependency that was not found, and the library that needs it."""

    needer: Loaded
    need: NotFound


@dataclass(frozen=True)
class Unbound:
    """An import that binds to nothing, and the library that imports it."""

    needer: Loaded
    symbol: Symbol


@dataclass(frozen=True)
class Outdated:
    """A dependency that loads, but does not define all the symbol versions that the needer requires."""

    needer: Loaded
    provider: Loaded
    versions: tuple[str, ...]  # the versions that the provider lacks


def _lost_dependencies(libraries: list[Loaded]) -> Iterator[Lost]:
    for needer in libraries:
        for need in needer.needs.values():
            if isinstance(need, NotFound):
                yield Lost(needer, need)


def _unbound_imports(libraries: list[Loaded]) -> Iterator[Unbound]:
    for needer in libraries:
        for symbol in needer.unresolved:
            yield Unbound(needer, symbol)


def _outdated_dependencies(libraries: list[Loaded]) -> Iterator[Outdated]:
    for needer in libraries:
        for name, versions in needer.object.library.version_needs.items():
            provider = needer.need(name)
            if not isinstance(provider, Loaded):
                continue
            missing_versions = tuple(filter(provider.object.lacks_version, versions))
            if missing_versions:
                yield Outdated(needer, provider, missing_versions)


class Attempt:
    """One load of a file, with the dependencies, symbols and versions that fail in it or in any library below it."""

    def __init__(self, files: Files, root: Loaded, *, has_interpreter: bool, note: str | None = None) -> None:
        self._files = files
        self._has_interpreter = has_interpreter
        self.root = root
        self.note = note  # the condition under which the file loads this way, as shown to the user
        self.closure = root.closure()
        all_lost = list(_lost_dependencies(self.closure))
        self.lost = [lost for lost in all_lost if not lost.need.is_assumed]
        self.assumed = list(dict.fromkeys(lost.need.name for lost in all_lost if lost.need.is_assumed))
        self.unbound = [unbound for unbound in _unbound_imports(self.closure) if not self.assumed_provider(unbound)]
        self.outdated = list(_outdated_dependencies(self.closure))
        self.unread_needs = list(dict.fromkeys(lost.need.gap for lost in self.lost if lost.need.gap))

    def assumed_provider(self, unbound: Unbound) -> str | None:
        """Return the name of a library that is assumed to be present and could provide the symbol, if there is one.

        An assumed library is not credited with the symbols of another library family.
        """
        source = unbound.needer.version_source(unbound.symbol)
        if source is not None:  # a versioned import names its library
            if isinstance(source, NotFound) and source.is_assumed:
                return source.name
            return None
        has_no_family = unread_providers.owner(unbound.symbol) is None
        for name in self.assumed:
            if unread_providers.is_named_for(name, unbound.symbol):
                return name
            if has_no_family and unread_providers.could_serve(name, unbound.symbol):
                return name
        return None

    @property
    def failure_counts(self) -> tuple[int, int]:
        """Count the lost libraries, then the other failures.

        Attempts are compared by this pair, so one lost library is worse than any number of unbound symbols.
        """
        return len(self.lost), len(self.outdated) + len(self.unbound)

    @property
    def is_clean(self) -> bool:
        """Tell whether everything resolved."""
        return self.failure_counts == (0, 0)

    def answer_for(self, unbound: Unbound) -> Absent | Unknown:
        """Decide whether an unbound symbol is proven to be absent, or may be in something that was not read."""
        scope = unbound.needer.scope
        gaps = [*self._unread_provider_gaps(unbound), *_gaps_in_dumps(scope, unbound.symbol)]
        return not_found(read_whole=[loaded.object.path for loaded in scope], gaps=gaps)

    def _unread_provider_gaps(self, unbound: Unbound) -> Iterator[Gap]:
        """Yield a gap for each library or interpreter that was not read and could provide the symbol."""
        symbol = unbound.symbol
        source = unbound.needer.version_source(symbol)
        if source is not None:  # a versioned import names its library
            if isinstance(source, NotFound) and source.gap:
                yield source.gap
            return
        if is_python_api(symbol) and not self._has_interpreter:
            yield Gap("elf", "library", "the interpreter", _NOT_COVERED)
        for gap in self.unread_needs:
            if unread_providers.could_serve(gap.subject, symbol):
                yield gap
        # Every process has the C library, whether or not this file lists it as a dependency.
        if unbound.needer.need(C_LIBRARY) is None and unread_providers.could_serve(C_LIBRARY, symbol):
            yield Gap("elf", "library", C_LIBRARY, _NOT_COVERED)
        family = unread_providers.owner(symbol)
        if family and family.package:  # that package may be in an interpreter that the scan did not find
            yield from self._files.target.missed_stack()


def _gaps_in_dumps(scope: list[Loaded], symbol: Symbol) -> Iterator[Gap]:
    """Yield a gap for each `nm` dump in the scope that may omit the symbol, or may get it from a dependency."""
    for loaded in scope:
        dump = loaded.object.library.dump
        if dump is None:
            continue
        if unread_providers.dump_may_hide(dump, symbol):
            yield Gap("elf", "partial", loaded.object.path, "its dump has no lines for weak symbols and data")
        if any(tidy(row.name) == tidy(symbol.name) for row in loaded.object.imports):
            yield Gap("elf", "partial", loaded.object.path, "its dump does not say which libraries it needs")
