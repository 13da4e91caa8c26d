"""Checks whether one file will load: turns its best load attempt into faults, and the gaps that could hide one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes import dlopen, libraries, symbols
from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes.symbol_search import Case, Search
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.loader.attempt import Attempt, Lost, Unbound
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object, is_python_api
from ixprobe.analysis.loader.scenarios import Scenarios
from ixprobe.analysis.loader.search import NotFound, hwcaps_gaps
from ixprobe.analysis.lookups.exports import Exports
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Unknown
from ixprobe.findings.problem import Fault, Wanted, merged
from ixprobe.findings.verdict import Verdict, decide
from ixprobe.profiles import families


@dataclass(frozen=True)
class Judgement:
    """The result of checking one file."""

    faults: list[Fault]
    attempt: Attempt | None = None  # None if the loader refuses the file outright
    blocking_gaps: list[Gap] = field(default_factory=list)  # the gaps that could hide an error
    is_unused_variant: bool = False  # True if it fails, and another build of the same binary loads

    @property
    def verdict(self) -> Verdict:
        """Return the verdict on this file alone."""
        return decide(self.faults, blocking_gaps=self.blocking_gaps)

    @property
    def errors(self) -> list[Fault]:
        """Return the faults whose severity is "error"."""
        return [fault for fault in self.faults if fault.severity == "error"]


def _belongs_to_a_loaded_library(case: Case) -> bool:
    """Tell whether the symbol should come from a library that did load, so that no missing library explains it."""
    if symbols.shadowed_copy_rule(case):
        return True
    family = unread_providers.owner(case.symbol)
    if family is None or families.is_runtime(family):
        return False
    if not any(families.of_library(library.name) is family for library in case.loaded):
        return False
    # Within a family, all overloads of a function are in one library.
    return any(families.of_library(export.library.name) is family for export in case.loaded_namesakes)


def _could_have_provided(lost: Lost, case: Case) -> bool:
    """Tell whether a missing library, or one of its own dependencies, could have provided the symbol."""
    if not unread_providers.could_serve(lost.need.name, case.symbol):
        return False
    family = unread_providers.owner(case.symbol)
    if family is None or families.is_runtime(family) or unread_providers.is_named_for(lost.need.name, case.symbol):
        return True
    # An unrelated library may depend on the symbol's family. That helps only if the family is not loaded already.
    return not any(families.of_library(library.name) is family for library in case.loaded)


def _absent_provider(attempt: Attempt, unbound: Unbound, case: Case) -> Lost | None:
    """Return the missing library that most likely should have provided the symbol, if there is one."""
    absent = [lost for lost in attempt.lost if lost.need.is_absent]
    source = unbound.needer.version_source(unbound.symbol)
    if source is not None:  # a versioned import names its library
        if isinstance(source, NotFound):
            return next((lost for lost in absent if lost.need.name == source.name), None)
        return None
    candidates = [lost for lost in absent if _could_have_provided(lost, case)]
    if not candidates or _belongs_to_a_loaded_library(case):
        return None

    def evidence(lost: Lost) -> tuple[bool, bool, bool]:
        """Return the signs that this library is the provider, strongest first."""
        a_copy_exports_it = any(map(case.is_held_by, case.search.files.all_named(lost.need.name)))
        name_matches = unread_providers.is_named_for(lost.need.name, case.symbol)
        is_direct_dependency = lost.needer is unbound.needer
        return a_copy_exports_it, name_matches, is_direct_dependency

    return max(candidates, key=evidence)


def _is_surely_from_an_unread_library(unbound: Unbound) -> bool:
    """Tell whether the symbol belongs to Python, a system runtime, or a versioned dependency that was not found.

    A similar name in the libraries that were read is then no sign of a fault.
    """
    symbol = unbound.symbol
    if is_python_api(symbol) or isinstance(unbound.needer.version_source(symbol), NotFound):
        return True
    return families.is_runtime(unread_providers.owner(symbol))


class Judge:
    """The load check for files on one host."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.exports = Exports([(binary.report, binary.library) for binary in files.objects])
        self._scenarios = Scenarios(files)

    def _provider_fault(self, attempt: Attempt, unbound: Unbound, case: Case) -> Fault | None:
        """Return the fault of the outdated or missing library that should have provided the symbol, if any."""
        for outdated in attempt.outdated:
            if outdated.needer is unbound.needer and unbound.symbol.version in outdated.versions:
                return libraries.outdated_fault(self.files, outdated)
        lost = _absent_provider(attempt, unbound, case)
        if lost:
            return libraries.missing(self.files, lost.need, lost.needer.object.path)
        return None

    def _likely_fault(self, unbound: Unbound, case: Case) -> Fault | None:
        """Return the likely fault, with severity "unknown", of a symbol that an unread library may still provide."""
        if _is_surely_from_an_unread_library(unbound) or self.exports.lacks_the_family_of(case.symbol):
            return None
        fault = symbols.diagnose(case)
        if not symbols.has_strong_evidence(fault, case):
            return None
        return replace(fault, severity="unknown")

    def _symbol_fault(self, attempt: Attempt, unbound: Unbound, search: Search) -> Fault | None:
        """Return the fault that explains an unbound symbol, or None if too little was read to name one."""
        symbol = unbound.symbol
        case = Case(symbol, needer=unbound.needer.object.path, scope=unbound.needer.scope, search=search)
        cause = self._provider_fault(attempt, unbound, case)
        if cause:
            return replace(cause, wanted=(Wanted(symbol.mangled, symbol.name),))
        if isinstance(attempt.answer_for(unbound), Unknown):
            return self._likely_fault(unbound, case)
        fault = symbols.diagnose(case)
        if isinstance(fault, symbols.NotLinked) and self._opens_libraries_itself(unbound.needer.object):
            return replace(fault, severity="warning", notes=("it counts on being loaded after that, with RTLD_GLOBAL",))
        return fault

    def _opens_libraries_itself(self, module: Object) -> bool:
        return any(opening.by == module.path for opening in self.files.openings)

    def _faults(self, subject: Object, attempt: Attempt) -> Iterator[Fault]:
        """Yield the faults of the file as a whole, of its dependencies, of its symbols, and of its pybind11 ABI."""
        for rule in file_causes.RULES:
            yield from rule(self.files, subject)
        yield from dlopen.refusals(self.files, subject, [loaded.object for loaded in attempt.closure])
        yield from libraries.dependency_faults(self.files, attempt)
        search = Search(self.files, self.exports)
        for unbound in attempt.unbound:
            fault = self._symbol_fault(attempt, unbound, search)
            if fault:
                yield fault
        yield from file_causes.clashes_in_pybind11(subject, [loaded.object for loaded in attempt.closure])

    def _blocking_gaps(self, subject: Object, attempt: Attempt) -> Iterator[Gap]:
        """Yield the gaps that could hide an error in loading the file."""
        yield from attempt.unread_needs
        for loaded in attempt.closure[1:]:
            yield from hwcaps_gaps(self.files, loaded.object.name, loaded.place.path)
        for unbound in attempt.unbound:
            answer = attempt.answer_for(unbound)
            if isinstance(answer, Unknown):
                yield from answer.gaps
        if compatibility.architectures(self.files.target):
            yield from compatibility.unread_code(subject.report, subject.library)
        versions = subject.library.python_versions
        if len(versions) > 1 and ".cpython-" not in subject.name and subject.is_python_module:
            yield Gap("elf", "fact", subject.path, f"it runs on only one of Python {', '.join(versions)}")

    def judge(self, subject: Object, path: str = "", companions: Sequence[Object] = ()) -> Judgement:
        """Check whether a file will load.

        `path` is the path that it is opened by. `companions` are the other files being checked that depend on it.
        """
        refusals = list(file_causes.is_for_another_machine(self.files, subject))
        if refusals:
            return Judgement(refusals)
        attempt = self._scenarios.best_attempt(subject, path or subject.path, companions)
        blocking_gaps = list(dict.fromkeys(self._blocking_gaps(subject, attempt)))
        return Judgement(merged(self._faults(subject, attempt)), attempt, blocking_gaps)
