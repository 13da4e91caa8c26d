"""One way of loading a file: what does not resolve in it, and whether that is certain."""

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
    needer: Loaded
    need: NotFound


@dataclass(frozen=True)
class Unbound:
    needer: Loaded
    symbol: Symbol


@dataclass(frozen=True)
class Outdated:
    needer: Loaded
    provider: Loaded
    versions: tuple[str, ...]  # those that the provider lacks


def _lost(needer: Loaded) -> list[Lost]:
    return [Lost(needer, need) for need in needer.needs.values() if isinstance(need, NotFound)]


def _unbound(needer: Loaded) -> list[Unbound]:
    return [Unbound(needer, symbol) for symbol in needer.unserved]


def _outdated(needer: Loaded) -> Iterator[Outdated]:
    for name, versions in needer.object.library.version_needs.items():
        provider = needer.need(name)
        if isinstance(provider, Loaded):
            lacking = tuple(filter(provider.object.lacks_version, versions))
            if lacking:
                yield Outdated(needer, provider, lacking)


class Attempt:
    def __init__(self, files: Files, root: Loaded, *, has_interpreter: bool, note: str | None = None) -> None:
        self._files = files
        self._has_interpreter = has_interpreter
        self.root = root
        self.note = note
        self.closure = root.closure()
        not_found = [lost for each in self.closure for lost in _lost(each)]
        self.lost = [lost for lost in not_found if not lost.need.is_assumed]
        self.assumed = list(dict.fromkeys(lost.need.name for lost in not_found if lost.need.is_assumed))
        unserved = [unbound for each in self.closure for unbound in _unbound(each)]
        self.unbound = [unbound for unbound in unserved if not self.assumed_provider(unbound)]
        self.outdated = [outdated for each in self.closure for outdated in _outdated(each)]
        self.unread_needs = list(dict.fromkeys(lost.need.gap for lost in self.lost if lost.need.gap))

    def assumed_provider(self, unbound: Unbound) -> str | None:
        """A library that is assumed present serves what it could, and no other family's names."""
        source = unbound.needer.version_source(unbound.symbol)
        if source is not None:  # a versioned import names its library
            return source.name if isinstance(source, NotFound) and source.is_assumed else None
        is_nobodys = unread_providers.owner(unbound.symbol) is None
        for name in self.assumed:
            if unread_providers.is_named_for(name, unbound.symbol) or (
                is_nobodys and unread_providers.could_serve(name, unbound.symbol)
            ):
                return name
        return None

    @property
    def trouble(self) -> tuple[int, int]:
        """For comparing attempts: a lost library is worse than any number of symbols."""
        return len(self.lost), len(self.outdated) + len(self.unbound)

    @property
    def is_clean(self) -> bool:
        return self.trouble == (0, 0)

    def answer_for(self, unbound: Unbound) -> Absent | Unknown:
        """Whether a symbol that nothing serves is truly absent."""
        scope = unbound.needer.scope
        gaps = [*self._unread_providers(unbound), *_gaps_in_dumps(scope, unbound.symbol)]
        return not_found(read_whole=[each.object.path for each in scope], gaps=gaps)

    def _unread_providers(self, unbound: Unbound) -> Iterator[Gap]:
        symbol = unbound.symbol
        source = unbound.needer.version_source(symbol)
        if source is not None:  # a versioned import names its library
            if isinstance(source, NotFound) and source.gap:
                yield source.gap
            return
        if is_python_api(symbol) and not self._has_interpreter:
            yield Gap("elf", "library", "the interpreter", _NOT_COVERED)
        yield from (gap for gap in self.unread_needs if unread_providers.could_serve(gap.subject, symbol))
        # Every process has the C library, whether or not this file asks for it.
        if unbound.needer.need(C_LIBRARY) is None and unread_providers.could_serve(C_LIBRARY, symbol):
            yield Gap("elf", "library", C_LIBRARY, _NOT_COVERED)
        family = unread_providers.owner(symbol)
        if family and family.package:
            yield from self._files.target.missed_stack()


def _gaps_in_dumps(scope: list[Loaded], symbol: Symbol) -> Iterator[Gap]:
    for each in scope:
        dump = each.object.library.dump
        if dump is None:
            continue
        if unread_providers.dump_may_hide(dump, symbol):
            yield Gap("elf", "partial", each.object.path, "its dump has no lines for weak symbols and data")
        if any(tidy(row.name) == tidy(symbol.name) for row in each.object.imports):
            yield Gap("elf", "partial", each.object.path, "its dump does not say which libraries it needs")
