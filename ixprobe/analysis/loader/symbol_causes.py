"""Why a symbol does not resolve, decided by comparing it with what is exported."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ixprobe.analysis.exports import Export, Exports, ranked
from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import Comparison, Problem, Severity, export_path, link_flags
from ixprobe.analysis.loader.process import Loaded
from ixprobe.formats.cxx.compare import difference
from ixprobe.formats.cxx.names import CxxName, split
from ixprobe.formats.cxx.spelling import canonical, short, tidy, uses_cxx11_abi
from ixprobe.formats.records import Symbol
from ixprobe.support.likeness import RENAMED, likeness
from ixprobe.support.text import count, some, version_key

PYTHON_API = re.compile(r"_?Py[A-Z_]")
_FOREIGN_SCOPES = ("at", "c10", "torch", "std")
_FOREIGN_C = re.compile(r"_*(cuda|cublas|cudnn|nccl)[A-Z]")
_BACKENDS = frozenset(["cuda", "hip", "xpu", "mps"])
_MOST_FUZZY = 25  # symbols of one file for which like names are sought; each costs a pass over every table


@dataclass(frozen=True)
class Reason:
    cause: str
    subject: str = ""  # symbols with the same cause and subject are one finding
    nearest: Sequence[Export] = field(default=(), compare=False)
    library: Object | None = None
    winner: Loaded | None = None


def shadowing(winner: Loaded, loser: Object, lack: str, symbols: list[str]) -> Problem:
    needer = f", for {winner.parent.object.name}" if winner.parent else ""
    folder = os.path.dirname(loser.path)
    beatable = winner.rule.startswith(("LD_LIBRARY_PATH", "RUNPATH", "the loader's", "a default")) and winner.parent
    return Problem(
        "shadowed-library",
        f"the copy of {winner.object.library.soname or winner.object.name} that loads lacks {lack}",
        export_path(folder) if beatable else f"export LD_PRELOAD={shlex.quote(loser.path)}",
        symbols=symbols,
        details=[f"loads: {winner.object.path} (by {winner.rule}{needer})", f"would do: {loser.path}"],
    )


def highest_like(version: str, offered: Sequence[str]) -> str:
    family = version.rstrip("0123456789.")
    return max((each for each in offered if each.rstrip("0123456789.") == family), key=version_key, default="none")


class Diagnosis:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._all = Exports([(each.report, each.library) for each in files.objects])
        self._fuzzy_left = _MOST_FUZZY

    def _holders(self, symbol: Symbol) -> list[Object]:
        if symbol.mangled:
            return [each for each in self._files.objects if each.offers(symbol)]
        same = {
            each.library.path
            for each in self._all.named(split(symbol.name))
            if tidy(each.symbol.name) == tidy(symbol.name)
        }
        return [each for each in self._files.objects if each.path in same]

    def reason(self, symbol: Symbol, scope: Sequence[Loaded] | None) -> Reason:
        """`scope` is None where it is not known which libraries were loaded."""
        wanted, holders = split(symbol.name), self._holders(symbol)
        for winner in scope or ():
            if loser := next((each for each in holders if each.is_copy_of(winner.object)), None):
                return Reason("shadowed-library", library=loser, winner=winner)
        loaded = [each.object for each in scope] if scope is not None else [] if holders else self._files.objects
        if symbol.tag and (other := next((each for each in loaded if each.versions_of(symbol)), None)):
            return Reason("symbol-version", library=other)
        if PYTHON_API.match(symbol.mangled) and (scope is not None or not holders):
            return Reason("python-abi")
        named = self._all.named(wanted) if wanted.name != symbol.mangled or not holders else []
        in_scope = {each.path for each in loaded}
        close = [each for each in named if each.library.path in in_scope]
        if holders and not close:
            return Reason(
                "not-linked",
                library=min(holders, key=lambda each: (each.is_python_module, each.library.role != "stack")),
            )
        if named := ranked(wanted, close or named):
            if twins := [each for each in named if canonical(each.symbol.name) == canonical(symbol.name)]:
                if uses_cxx11_abi(twins[0].symbol.name) != uses_cxx11_abi(symbol.name):
                    return Reason("cxx11-abi", str(int(uses_cxx11_abi(twins[0].symbol.name))), twins)
                return Reason("signature", nearest=twins)
            return Reason("signature", nearest=named[:3])
        self._fuzzy_left -= 1
        like = self._all.like(wanted) if self._fuzzy_left >= 0 else []
        if like and self._has_moved(wanted, split(like[0].symbol.name)):
            return Reason("namespace", "::".join(wanted.scope), like)
        outer, inner = (bool(wanted.scope) and self._all.knows(wanted.bare_scope[:depth]) for depth in (1, 2))
        return Reason("absent", "" if inner else "part" if outer else "own", like)

    def is_outside(self, symbol: Symbol) -> bool:
        """Whether it belongs to torch or a runtime, and the report holds none of that."""
        if scope := split(symbol.name).bare_scope[:1]:
            return scope[0] in _FOREIGN_SCOPES and not self._all.knows(scope)
        family = _FOREIGN_C.match(symbol.mangled)
        return bool(family) and not any(
            family and each.name.startswith(f"lib{family[1]}") for each in self._files.objects
        )

    def _has_moved(self, wanted: CxxName, offered: CxxName) -> bool:
        if wanted.scope == offered.scope or len(wanted.name) < 5 or likeness(wanted.name, offered.name) < RENAMED:
            return False
        if _BACKENDS & set(wanted.scope) != _BACKENDS & set(offered.scope):
            return False  # each of torch's device backends has the same function names
        ours, theirs = ({canonical(each) for each in name.parameters or ()} for name in (wanted, offered))
        if ours and canonical(str(wanted.parameters)) == canonical(str(offered.parameters)):
            return True
        emptied = wanted.scope and self._all.knows(wanted.bare_scope[:1]) and not self._all.knows(wanted.bare_scope)
        return bool(emptied and (ours & theirs or ours == theirs))

    def problems(self, reasons: Sequence[tuple[Symbol, Reason]], needer: str, severity: Severity) -> list[Problem]:
        self._fuzzy_left = _MOST_FUZZY
        groups = defaultdict(list)
        for symbol, reason in reasons:
            groups[reason].append((symbol, reason.nearest))
        return [_problem(reason, found, needer, severity) for reason, found in groups.items()]


def _comparison(symbol: Symbol, nearest: Sequence[Export]) -> Comparison:
    if not nearest:
        return Comparison(symbol.name)
    return Comparison(
        symbol.name, nearest[0].symbol.name, nearest[0].library.path, difference(symbol.name, nearest[0].symbol.name)
    )


def _words(reason: Reason, symbols: list[Symbol], needer: str, nearest: list[Export]) -> tuple[str, str]:
    """The summary and the fix."""
    many, holders = count(len(symbols), "symbol"), some(list(dict.fromkeys(each.library.name for each in nearest)), 2)
    if reason.cause == "cxx11-abi":
        ours, theirs = ("old", "new") if reason.subject == "1" else ("new", "old")
        summary = f"{needer} wants {many} with the {ours} C++ string ABI, and the {theirs} one is in {holders}"
        return summary, f"rebuild {needer} with -D_GLIBCXX_USE_CXX11_ABI={reason.subject}"
    if reason.cause == "signature":
        return (
            f"{needer} wants {many} found with other parameters in {holders}",
            f"rebuild {needer} against this stack's headers, or declare the offered signatures",
        )
    if reason.cause == "namespace":
        where = reason.subject or "the global namespace"
        return (
            f"{needer} wants {many} in {where}; like names are in another namespace",
            f"call {short(nearest[0].symbol.name)}"
            + " and the other offered names" * (len(symbols) > 1)
            + " instead; `ixprobe bind` writes the declarations",
        )
    if reason.cause == "python-abi":
        return (
            f"{needer} wants {many} of Python's C API that the interpreter lacks",
            f"rebuild {needer} for this Python",
        )
    if reason.library and reason.cause == "symbol-version":
        offered = ", ".join(reason.library.versions_of(symbols[0]))
        return (
            f"{needer} wants {symbols[0].mangled}{symbols[0].tag}; {reason.library.path} has only {offered}",
            f"rebuild {needer} against this {reason.library.name}",
        )
    if reason.library:
        return (
            f"{needer} wants {many} of {reason.library.path}, which it does not load",
            f"link with {shlex.join(link_flags(reason.library.library))}",
        )
    summary = f"{needer} wants {many} that no scanned library has in any form"
    if reason.subject == "own":
        return summary, "a source file was probably left out of the build; if not, link the library that defines it"
    return (
        summary,
        f"rebuild {needer} against this stack's headers, or use the version that it was built for",
    )


def _problem(reason: Reason, found: list[tuple[Symbol, Sequence[Export]]], needer: str, severity: Severity) -> Problem:
    symbols = [symbol for symbol, _ in found]
    mangled = [symbol.mangled for symbol in symbols if symbol.mangled]
    if reason.winner and reason.library:
        return shadowing(
            reason.winner,
            reason.library,
            f"{some([short(each.name) for each in symbols])}, which {needer} wants",
            mangled,
        )
    best = [each for _, nearest in found for each in nearest[:1]]
    nearest = list(dict.fromkeys(each.symbol.name for each in [*best, *(each for _, more in found for each in more)]))
    comparisons = [_comparison(*pair) for pair in found]
    return Problem(reason.cause, *_words(reason, symbols, needer, best), severity, mangled, nearest, comparisons)
