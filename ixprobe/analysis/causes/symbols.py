"""Finds out why a symbol does not resolve.

Each rule in `RULES` returns a fault if its cause applies, and otherwise None. The first fault wins.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from ixprobe import profiles
from ixprobe.analysis.causes import libraries
from ixprobe.analysis.causes.symbol_search import Case
from ixprobe.analysis.loader.objects import Described, is_python_api
from ixprobe.analysis.lookups.exports import Export
from ixprobe.analysis.lookups.linker_flags import link_flags
from ixprobe.findings.problem import Comparison, Fault, Offer, Site, Wanted
from ixprobe.formats.cxx.compare import difference
from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import canonical, short, uses_cxx11_abi
from ixprobe.profiles import families
from ixprobe.support.similarity import RENAMED, likeness
from ixprobe.support.text import count, some

_SHORTEST_DISTINCTIVE_NAME = 5  # shorter names resemble each other by chance


@dataclass(frozen=True, kw_only=True)
class SymbolFault(Fault):
    """The symbols of one file that fail to resolve for the same reason."""

    needer: str | None  # the path of that file, if known

    @property
    def user(self) -> str:
        """Return the name of the file that imports the symbols."""
        return libraries.needer_name(self.needer)

    @property
    def wants(self) -> str:
        """Return the start of a summary, such as "libfoo.so wants 3 symbols"."""
        return f"{self.user} wants {count(len(self.wanted), 'symbol')}"

    @property
    def best_offers(self) -> list[Offer]:
        """Return the closest export for each symbol that has one."""
        return [symbol.offers[0] for symbol in self.wanted if symbol.offers]

    @property
    def offering(self) -> str:
        """Name the libraries that have the closest exports, for a summary."""
        names = dict.fromkeys(libraries.needer_name(offer.library) for offer in self.best_offers)
        return some(list(names), 2)

    def name(self) -> str:
        return self.wanted[0].name

    def nearest(self) -> list[str]:
        offers = list(self.best_offers)
        for symbol in self.wanted:
            offers += symbol.offers
        return list(dict.fromkeys(offer.name for offer in offers))

    def provider(self) -> str | None:
        """Return the package that the symbols are known to belong to, or else the library with the closest export."""
        for symbol in self.wanted:
            family = families.of_symbol(mangled=symbol.mangled, name=symbol.name)
            if family and family.package:
                return family.package
        return next((offer.library for offer in self.best_offers if offer.library), None)

    def comparisons(self) -> list[Comparison]:
        return list(map(_comparison, self.wanted))


def _comparison(symbol: Wanted) -> Comparison:
    """Compare an unresolved symbol with the closest export, if it has one."""
    if not symbol.offers:
        return Comparison(symbol.name)
    offer = symbol.offers[0]
    return Comparison(symbol.name, offer.name, offer.library, difference(symbol.name, offer.name))


class _CommonFields(TypedDict):
    """The keyword arguments that every SymbolFault takes."""

    needer: str | None
    sites: tuple[Site, ...]
    wanted: tuple[Wanted, ...]


def _common_fields(case: Case, offered: Sequence[Export] = ()) -> _CommonFields:
    """Return the fields that every SymbolFault has. `offered` lists the exports that could replace the symbol."""
    offers = tuple(Offer(export.symbol.name, export.library.path) for export in offered)
    wanted = Wanted(case.symbol.mangled, case.symbol.name, offers)
    return _CommonFields(needer=case.needer, sites=libraries.sites_of(case.needer), wanted=(wanted,))


def shadowed_copy_rule(case: Case) -> Fault | None:
    """Return a fault if another copy of a loaded library exports the symbol."""
    if case.scope is None:
        return None
    for winner in case.scope:
        for loser in case.search.files.all_named(winner.object.soname):
            if loser.is_copy_of(winner.object) and case.is_held_by(loser):
                return replace(libraries.shadowed(winner, loser, case.needer), wanted=_common_fields(case)["wanted"])
    return None


@dataclass(frozen=True, kw_only=True)
class OtherVersion(SymbolFault):
    """A symbol that a loaded library exports, but only with other symbol versions."""

    cause: str = "symbol-version"
    library: Described
    tag: str
    offered_tags: tuple[str, ...]

    def summary(self) -> str:
        wants = f"{self.user} wants {self.wanted[0].mangled}{self.tag}"
        return f"{wants}; {self.library.path} has only {', '.join(self.offered_tags)}"

    def fix(self) -> str:
        return f"rebuild {self.user} against this {self.library.name}"

    def provider(self) -> str | None:
        return self.library.path


def symbol_version_rule(case: Case) -> Fault | None:
    """Return a fault if a loaded library exports a versioned import's name under other versions."""
    if not case.symbol.tag:
        return None
    for provider in case.loaded:
        tags = provider.versions_of(case.symbol)
        if tags:
            return OtherVersion(
                library=provider.described, tag=case.symbol.tag, offered_tags=tuple(tags), **_common_fields(case)
            )
    return None


@dataclass(frozen=True, kw_only=True)
class PythonApiLacking(SymbolFault):
    """Symbols of Python's C API that the interpreter does not export."""

    cause: str = "python-abi"

    def summary(self) -> str:
        return f"{self.wants} of Python's C API that the interpreter lacks"

    def fix(self) -> str:
        return f"rebuild {self.user} for this Python"


def python_api_rule(case: Case) -> Fault | None:
    """Return a fault if the symbol belongs to Python's C API, which means that the file is for another Python."""
    # If the linker misses a name that the interpreter does export, the only fault is that libpython was not linked.
    if is_python_api(case.symbol) and (case.scope is not None or not case.holders):
        return PythonApiLacking(**_common_fields(case))
    return None


@dataclass(frozen=True, kw_only=True)
class NotLinked(SymbolFault):
    """Symbols that a library exports, when the file does not link to that library."""

    cause: str = "not-linked"
    holder: Described

    def summary(self) -> str:
        return f"{self.wants} of {self.holder.path}, which it does not load"

    def fix(self) -> str:
        return f"link with {shlex.join(link_flags(self.holder.library))}"


def not_linked_rule(case: Case) -> Fault | None:
    """Return a fault if a library that is not loaded exports the symbol, and no loaded one has its name."""
    if not case.holders or case.loaded_namesakes:
        return None
    # Prefer a plain library to an extension module, and then a library of the stack to any other.
    holder = min(case.holders, key=lambda binary: (binary.is_python_module, binary.library.role != "stack"))
    return NotLinked(holder=holder.described, **_common_fields(case))


@dataclass(frozen=True, kw_only=True)
class OtherStringAbi(SymbolFault):
    """Symbols that are exported only with the other std::string ABI of libstdc++."""

    cause: str = "cxx11-abi"
    offered_abi: int  # the value of _GLIBCXX_USE_CXX11_ABI

    def summary(self) -> str:
        ages = ("old", "new")
        wanted = ages[1 - self.offered_abi]
        offered = ages[self.offered_abi]
        return f"{self.wants} with the {wanted} C++ string ABI, and the {offered} one is in {self.offering}"

    def fix(self) -> str:
        return f"rebuild {self.user} with -D_GLIBCXX_USE_CXX11_ABI={self.offered_abi}"


def _same_signature(case: Case) -> list[Export]:
    """Return the exports that differ from the symbol only in how its types are spelled."""
    return [export for export in case.namesakes if canonical(export.symbol.name) == canonical(case.symbol.name)]


def string_abi_rule(case: Case) -> Fault | None:
    """Return a fault if the same function is exported with the other std::string ABI."""
    exports = _same_signature(case)
    if not exports:
        return None
    offered_abi = uses_cxx11_abi(exports[0].symbol.name)
    if offered_abi == uses_cxx11_abi(case.symbol.name):
        return None
    return OtherStringAbi(offered_abi=int(offered_abi), **_common_fields(case, exports))


@dataclass(frozen=True, kw_only=True)
class OtherSignature(SymbolFault):
    """Functions that are exported under the same qualified name, but with other parameters."""

    cause: str = "signature"

    def summary(self) -> str:
        return f"{self.wants} found with other parameters in {self.offering}"

    def fix(self) -> str:
        return f"rebuild {self.user} against this stack's headers, or declare the offered signatures"


def signature_rule(case: Case) -> Fault | None:
    """Return a fault if the qualified name is exported, but with another signature."""
    if not case.namesakes:
        return None
    closest = _same_signature(case)
    if not closest:
        closest = case.namesakes[:3]
    return OtherSignature(**_common_fields(case, closest))


@dataclass(frozen=True, kw_only=True)
class OtherNamespace(SymbolFault):
    """Functions that seem to have moved to another C++ namespace."""

    cause: str = "namespace"
    scope: tuple[str, ...]

    def summary(self) -> str:
        where = "::".join(self.scope) or "the global namespace"
        return f"{self.wants} in {where}; like names are in another namespace"

    def fix(self) -> str:
        names = short(self.best_offers[0].name)
        if len(self.wanted) > 1:
            names += " and the other offered names"
        return f"call {names} instead; `ixprobe bind` writes the declarations"


def _could_be_renamed(wanted: CxxName, offered: CxxName) -> bool:
    """Tell whether an export in another scope is named similarly enough to be the same function."""
    if wanted.scope == offered.scope or len(wanted.name) < _SHORTEST_DISTINCTIVE_NAME:
        return False
    backends = set(profiles.tensor_library().backends)
    if backends & set(wanted.scope) != backends & set(offered.scope):
        return False  # each of torch's device backends has the same function names
    return likeness(wanted.name, offered.name) >= RENAMED


def _parameters_confirm_move(case: Case, offered: CxxName) -> bool:
    """Tell whether the export's parameter types are close enough for it to be the same function."""
    wanted_types = [canonical(parameter) for parameter in case.wanted.parameters or ()]
    offered_types = [canonical(parameter) for parameter in offered.parameters or ()]
    if wanted_types and wanted_types == offered_types:
        return True
    # A looser match is enough if the outermost namespace exists, but the wanted namespace inside it is gone.
    scope = case.wanted.bare_scope
    exports = case.search.exports
    namespace_is_gone = bool(scope) and exports.knows(scope[:1]) and not exports.knows(scope)
    if not namespace_is_gone:
        return False
    return wanted_types == offered_types or not set(wanted_types).isdisjoint(offered_types)


def namespace_rule(case: Case) -> Fault | None:
    """Return a fault if the most similar export seems to be the same function in another namespace."""
    if not case.alike:
        return None
    offered = split(case.alike[0].symbol.name)
    if not (_could_be_renamed(case.wanted, offered) and _parameters_confirm_move(case, offered)):
        return None
    case.search.note_move(offered.scope)
    return OtherNamespace(scope=case.wanted.scope, **_common_fields(case, case.alike))


@dataclass(frozen=True, kw_only=True)
class Nowhere(SymbolFault):
    """Symbols that no scanned library exports in any form."""

    cause: str = "absent"
    in_known_namespace: bool  # True if a scanned library defines something in their outermost namespace

    def summary(self) -> str:
        return f"{self.wants} that no scanned library has in any form"

    def fix(self) -> str:
        if self.in_known_namespace:
            return f"rebuild {self.user} against this stack's headers, or use the version that it was built for"
        return "a source file was probably left out of the build; if not, link the library that defines it"


def _nowhere(case: Case) -> Fault:
    """Return the fault for a symbol that no rule explains."""
    outermost = case.wanted.bare_scope[:1]
    is_known = bool(outermost) and case.search.exports.knows(outermost)
    return Nowhere(in_known_namespace=is_known, **_common_fields(case, case.alike))


RULES = (
    shadowed_copy_rule,
    symbol_version_rule,
    python_api_rule,
    not_linked_rule,
    string_abi_rule,
    signature_rule,
    namespace_rule,
)


def diagnose(case: Case) -> Fault:
    """Return the fault from the first rule that applies, or Nowhere if none does."""
    for rule in RULES:
        fault = rule(case)
        if fault:
            return fault
    return _nowhere(case)


def has_strong_evidence(fault: Fault, case: Case) -> bool:
    """Tell whether a fault is worth showing as a guess, although an unread library may still provide the symbol."""
    if isinstance(fault, OtherStringAbi | OtherSignature):
        return bool(case.loaded_namesakes)
    return isinstance(fault, libraries.ShadowedLibrary | OtherNamespace)
