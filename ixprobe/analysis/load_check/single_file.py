"""Will this file load? From the best way of loading it to its faults, and to the gaps that could hide one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes import libraries, symbols
from ixprobe.analysis.causes.symbol_search import Case, Search
from ixprobe.analysis.devices import compatibility
from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.loader.attempt import Attempt, Lost, Unbound
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object, is_python_api
from ixprobe.analysis.loader.scenarios import Ways
from ixprobe.analysis.loader.search import NotFound
from ixprobe.analysis.lookups.exports import Exports
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Unknown
from ixprobe.findings.problem import Fault, Wanted, merged
from ixprobe.findings.verdict import Verdict, decide
from ixprobe.profiles import families


@dataclass(frozen=True)
class Judgement:
    faults: list[Fault]
    attempt: Attempt | None = None  # None where the loader refuses the file outright
    blocking_gaps: list[Gap] = field(default_factory=list)
    is_unused_variant: bool = False

    @property
    def verdict(self) -> Verdict:
        return decide(self.faults, blocking_gaps=self.blocking_gaps)

    @property
    def errors(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.severity == "error"]


def _belongs_to_a_loaded_library(case: Case) -> bool:
    """Then no other library's absence explains it."""
    if symbols.in_a_losing_copy(case):
        return True
    owner = unread_providers.owner(case.symbol)
    if owner is None or families.is_runtime(owner):
        return False
    if not any(families.of_library(each.name) is owner for each in case.loaded):
        return False
    # Within a family, a function lives in one library.
    return any(families.of_library(each.library.name) is owner for each in case.loaded_namesakes)


def _could_have_brought(lost: Lost, case: Case) -> bool:
    if not unread_providers.could_serve(lost.need.name, case.symbol):
        return False
    owner = unread_providers.owner(case.symbol)
    if owner is None or families.is_runtime(owner) or unread_providers.is_named_for(lost.need.name, case.symbol):
        return True
    # A stranger may bring the symbol's own library along, unless that is loaded already.
    return not any(families.of_library(each.name) is owner for each in case.loaded)


def _absent_provider(attempt: Attempt, unbound: Unbound, case: Case) -> Lost | None:
    """The missing library that this symbol is a consequence of."""
    absent = [lost for lost in attempt.lost if lost.need.is_absent]
    source = unbound.needer.version_source(unbound.symbol)
    if source is not None:  # a versioned import names its library
        return next((lost for lost in absent if isinstance(source, NotFound) and lost.need.name == source.name), None)
    possible = [lost for lost in absent if _could_have_brought(lost, case)]
    if not possible or _belongs_to_a_loaded_library(case):
        return None

    def evidence(lost: Lost) -> tuple[bool, bool, bool]:
        has_it_elsewhere = any(map(case.is_held_by, case.search.files.going_by(lost.need.name)))
        return (
            has_it_elsewhere,
            unread_providers.is_named_for(lost.need.name, case.symbol),
            lost.needer is unbound.needer,
        )

    return max(possible, key=evidence)


def _is_surely_from_an_unread_library(unbound: Unbound) -> bool:
    """Then a like name in what was read is no hint of a fault."""
    symbol = unbound.symbol
    if is_python_api(symbol) or isinstance(unbound.needer.version_source(symbol), NotFound):
        return True
    return families.is_runtime(unread_providers.owner(symbol))


class Judge:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.exports = Exports([(each.report, each.library) for each in files.objects])
        self._ways = Ways(files)

    def _as_consequence(self, attempt: Attempt, unbound: Unbound, case: Case) -> Fault | None:
        """The fault of the library that should have served it."""
        for outdated in attempt.outdated:
            if outdated.needer is unbound.needer and unbound.symbol.version in outdated.versions:
                return libraries.of_outdated(self.files, outdated)
        lost = _absent_provider(attempt, unbound, case)
        if lost:
            return libraries.missing(self.files, lost.need, lost.needer.object.path)
        return None

    def _guess(self, unbound: Unbound, case: Case) -> Fault | None:
        if _is_surely_from_an_unread_library(unbound) or self.exports.lacks_the_family_of(case.symbol):
            return None
        fault = symbols.diagnose(case)
        if not symbols.is_telling(fault, case):
            return None
        return replace(fault, severity="unknown")

    def _fault_of(self, attempt: Attempt, unbound: Unbound, search: Search) -> Fault | None:
        symbol = unbound.symbol
        case = Case(symbol, needer=unbound.needer.object.path, scope=unbound.needer.scope, search=search)
        cause = self._as_consequence(attempt, unbound, case)
        if cause:
            return replace(cause, wanted=(Wanted(symbol.mangled, symbol.name),))
        if isinstance(attempt.answer_for(unbound), Unknown):
            return self._guess(unbound, case)
        fault = symbols.diagnose(case)
        if isinstance(fault, symbols.NotLinked) and self._arranges_its_own_loading(unbound.needer.object):
            return replace(fault, severity="warning", notes=("it counts on being loaded after that, with RTLD_GLOBAL",))
        return fault

    def _arranges_its_own_loading(self, module: Object) -> bool:
        return any(opening.by == module.path for opening in self.files.openings)

    def _faults(self, subject: Object, attempt: Attempt) -> Iterator[Fault]:
        for rule in file_causes.RULES:
            yield from rule(self.files, subject)
        yield from libraries.of_needs(self.files, attempt)
        search = Search(self.files, self.exports)
        yield from filter(None, (self._fault_of(attempt, unbound, search) for unbound in attempt.unbound))
        yield from file_causes.clashes_in_pybind11(subject, [each.object for each in attempt.closure])

    def _blocking_gaps(self, subject: Object, attempt: Attempt) -> Iterator[Gap]:
        yield from attempt.unread_needs
        for answer in map(attempt.answer_for, attempt.unbound):
            if isinstance(answer, Unknown):
                yield from answer.gaps
        if compatibility.architectures(self.files.target):
            yield from compatibility.unread_code(subject.report, subject.library)
        versions = subject.library.python_versions
        if len(versions) > 1 and ".cpython-" not in subject.name and subject.is_python_module:
            yield Gap("elf", "fact", subject.path, f"it runs on only one of Python {', '.join(versions)}")

    def judge(self, subject: Object, path: str = "", companions: Sequence[Object] = ()) -> Judgement:
        """`path` is the name that it is opened by. `companions` are the files beside it that need it."""
        refusals = list(file_causes.is_for_another_machine(self.files, subject))
        if refusals:
            return Judgement(refusals)
        attempt = self._ways.best(subject, path or subject.path, companions)
        blocking_gaps = list(dict.fromkeys(self._blocking_gaps(subject, attempt)))
        return Judgement(merged(self._faults(subject, attempt)), attempt, blocking_gaps)
