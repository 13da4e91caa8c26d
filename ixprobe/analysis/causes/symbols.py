"""Why a symbol does not resolve. Each rule says whether its cause applies, and the first that does wins."""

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

_SHORTEST_TELLING_NAME = 5


@dataclass(frozen=True, kw_only=True)
class SymbolFault(Fault):
    """The symbols of one file that fail for one reason."""

    needer: str | None

    @property
    def user(self) -> str:
        return libraries.needer_name(self.needer)

    @property
    def wants(self) -> str:
        return f"{self.user} wants {count(len(self.wanted), 'symbol')}"

    @property
    def best_offers(self) -> list[Offer]:
        return [offer for symbol in self.wanted for offer in symbol.offers[:1]]

    @property
    def offering(self) -> str:
        return some(list(dict.fromkeys(libraries.needer_name(offer.library) for offer in self.best_offers)), 2)

    def name(self) -> str:
        return self.wanted[0].name

    def nearest(self) -> list[str]:
        others = [offer for symbol in self.wanted for offer in symbol.offers]
        return list(dict.fromkeys(offer.name for offer in (*self.best_offers, *others)))

    def provider(self) -> str | None:
        owners = (families.of_symbol(mangled=each.mangled, name=each.name) for each in self.wanted)
        packages = (owner.package for owner in owners if owner)
        return next(filter(None, (*packages, *(offer.library for offer in self.best_offers))), None)

    def comparisons(self) -> list[Comparison]:
        return list(map(_comparison, self.wanted))


def _comparison(symbol: Wanted) -> Comparison:
    if not symbol.offers:
        return Comparison(symbol.name)
    offer = symbol.offers[0]
    return Comparison(symbol.name, offer.name, offer.library, difference(symbol.name, offer.name))


class _Facts(TypedDict):
    needer: str | None
    sites: tuple[Site, ...]
    wanted: tuple[Wanted, ...]


def _facts(case: Case, offered: Sequence[Export] = ()) -> _Facts:
    """What every SymbolFault has."""
    offers = tuple(Offer(each.symbol.name, each.library.path) for each in offered)
    wanted = Wanted(case.symbol.mangled, case.symbol.name, offers)
    return _Facts(needer=case.needer, sites=libraries.sites_of(case.needer), wanted=(wanted,))


def in_a_losing_copy(case: Case) -> Fault | None:
    for winner in case.scope or ():
        for loser in case.search.files.going_by(winner.object.soname):
            if loser.is_copy_of(winner.object) and case.is_held_by(loser):
                return replace(libraries.shadowed(winner, loser, case.needer), wanted=_facts(case)["wanted"])
    return None


@dataclass(frozen=True, kw_only=True)
class OtherVersion(SymbolFault):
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


def has_another_version(case: Case) -> Fault | None:
    if not case.symbol.tag:
        return None
    for provider in case.loaded:
        tags = provider.versions_of(case.symbol)
        if tags:
            return OtherVersion(
                library=provider.described, tag=case.symbol.tag, offered_tags=tuple(tags), **_facts(case)
            )
    return None


@dataclass(frozen=True, kw_only=True)
class PythonApiLacking(SymbolFault):
    cause: str = "python-abi"

    def summary(self) -> str:
        return f"{self.wants} of Python's C API that the interpreter lacks"

    def fix(self) -> str:
        return f"rebuild {self.user} for this Python"


def is_of_another_python(case: Case) -> Fault | None:
    # A linker's message about a name that the interpreter has only means that libpython was not linked.
    if is_python_api(case.symbol) and (case.scope is not None or not case.holders):
        return PythonApiLacking(**_facts(case))
    return None


@dataclass(frozen=True, kw_only=True)
class NotLinked(SymbolFault):
    cause: str = "not-linked"
    holder: Described

    def summary(self) -> str:
        return f"{self.wants} of {self.holder.path}, which it does not load"

    def fix(self) -> str:
        return f"link with {shlex.join(link_flags(self.holder.library))}"


def is_in_a_library_that_does_not_load(case: Case) -> Fault | None:
    if not case.holders or case.loaded_namesakes:
        return None
    holder = min(case.holders, key=lambda each: (each.is_python_module, each.library.role != "stack"))
    return NotLinked(holder=holder.described, **_facts(case))


@dataclass(frozen=True, kw_only=True)
class OtherStringAbi(SymbolFault):
    cause: str = "cxx11-abi"
    offered_abi: int  # the value of _GLIBCXX_USE_CXX11_ABI

    def summary(self) -> str:
        ages = ("old", "new")
        wanted, offered = ages[1 - self.offered_abi], ages[self.offered_abi]
        return f"{self.wants} with the {wanted} C++ string ABI, and the {offered} one is in {self.offering}"

    def fix(self) -> str:
        return f"rebuild {self.user} with -D_GLIBCXX_USE_CXX11_ABI={self.offered_abi}"


def _twins(case: Case) -> list[Export]:
    """The same function, but for how its types are spelled."""
    return [each for each in case.namesakes if canonical(each.symbol.name) == canonical(case.symbol.name)]


def has_the_other_string_abi(case: Case) -> Fault | None:
    twins = _twins(case)
    if not twins or uses_cxx11_abi(twins[0].symbol.name) == uses_cxx11_abi(case.symbol.name):
        return None
    return OtherStringAbi(offered_abi=int(uses_cxx11_abi(twins[0].symbol.name)), **_facts(case, twins))


@dataclass(frozen=True, kw_only=True)
class OtherSignature(SymbolFault):
    cause: str = "signature"

    def summary(self) -> str:
        return f"{self.wants} found with other parameters in {self.offering}"

    def fix(self) -> str:
        return f"rebuild {self.user} against this stack's headers, or declare the offered signatures"


def has_other_parameters(case: Case) -> Fault | None:
    if not case.namesakes:
        return None
    return OtherSignature(**_facts(case, _twins(case) or case.namesakes[:3]))


@dataclass(frozen=True, kw_only=True)
class OtherNamespace(SymbolFault):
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
    if wanted.scope == offered.scope or len(wanted.name) < _SHORTEST_TELLING_NAME:
        return False
    backends = set(profiles.tensor_library().backends)
    if backends & set(wanted.scope) != backends & set(offered.scope):
        return False  # each of torch's device backends has the same function names
    return likeness(wanted.name, offered.name) >= RENAMED


def _parameters_bear_it_out(case: Case, offered: CxxName) -> bool:
    ours = [canonical(each) for each in case.wanted.parameters or ()]
    theirs = [canonical(each) for each in offered.parameters or ()]
    if ours and ours == theirs:
        return True
    # Less likeness will do where the vendor is there, and this namespace of theirs is not.
    scope, exports = case.wanted.bare_scope, case.search.exports
    is_emptied = bool(scope) and exports.knows(scope[:1]) and not exports.knows(scope)
    return is_emptied and (ours == theirs or not set(ours).isdisjoint(theirs))


def has_moved(case: Case) -> Fault | None:
    if not case.alike:
        return None
    offered = split(case.alike[0].symbol.name)
    if not (_could_be_renamed(case.wanted, offered) and _parameters_bear_it_out(case, offered)):
        return None
    case.search.note_move(offered.scope)
    return OtherNamespace(scope=case.wanted.scope, **_facts(case, case.alike))


@dataclass(frozen=True, kw_only=True)
class Nowhere(SymbolFault):
    cause: str = "absent"
    in_known_namespace: bool

    def summary(self) -> str:
        return f"{self.wants} that no scanned library has in any form"

    def fix(self) -> str:
        if self.in_known_namespace:
            return f"rebuild {self.user} against this stack's headers, or use the version that it was built for"
        return "a source file was probably left out of the build; if not, link the library that defines it"


def _nowhere(case: Case) -> Fault:
    outermost = case.wanted.bare_scope[:1]
    is_known = bool(outermost) and case.search.exports.knows(outermost)
    return Nowhere(in_known_namespace=is_known, **_facts(case, case.alike))


RULES = (
    in_a_losing_copy,
    has_another_version,
    is_of_another_python,
    is_in_a_library_that_does_not_load,
    has_the_other_string_abi,
    has_other_parameters,
    has_moved,
)


def diagnose(case: Case) -> Fault:
    return next(filter(None, (rule(case) for rule in RULES)), None) or _nowhere(case)


def is_telling(fault: Fault, case: Case) -> bool:
    """Whether it is worth a guess while the symbol may still be in something that was not read."""
    if isinstance(fault, OtherStringAbi | OtherSignature):
        return bool(case.loaded_namesakes)
    return isinstance(fault, libraries.ShadowedLibrary | OtherNamespace)
