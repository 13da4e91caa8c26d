"""The part of `check` that works out whether each given extension, library or wheel will load, and if not, why."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes.symbols import Nowhere
from ixprobe.analysis.load_check.batch import Together
from ixprobe.analysis.load_check.single_file import Judge, Judgement
from ixprobe.analysis.loader.attempt import Attempt, Unbound
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.loader.process import Bound, Loaded
from ixprobe.analysis.loader.search import NotFound
from ixprobe.analysis.root_causes import reporting
from ixprobe.analysis.user_code.code import Code
from ixprobe.commands.check.result import FileVerdict, Import, ImportStatus, LoadedLibrary
from ixprobe.findings.gap import Gap
from ixprobe.findings.lookup import Absent
from ixprobe.findings.problem import Fault
from ixprobe.findings.verdict import decide
from ixprobe.formats.records import Symbol
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.scanning import workers
from ixprobe.scanning.probe_context import Failure
from ixprobe.support import paths
from ixprobe.support.errors import InputError

_FILES_PER_BATCH = 30
_FEWEST_PARALLEL_BATCHES = 4  # with fewer batches, worker processes are not worth starting


def _why_nothing_to_check(report: ReportReader, path: str, real_path: str) -> str:
    """Return the reason why the scan found no library at a given path."""
    elf = report.section(model.Elf)
    for gap in report.gaps("library", "link"):
        if gap.subject in (real_path, path):
            return gap.reason
    if elf:
        for skipped, reason in elf.skipped.items():
            if skipped in (real_path, path):
                return reason
    for gap in report.gaps("library"):
        if paths.is_under(gap.subject, real_path):
            return f"{gap.subject}: {gap.reason}"
    return "no library or Python file to check"


def _libraries_at(files: Files, report: ReportReader, given: str, *, may_be_empty: bool) -> dict[Object, str]:
    """Return the library at a path, or those in a folder or wheel, each with the path that it is opened by."""
    path = os.path.abspath(given)
    single = files.object_at(path)
    if single:
        return {single: path}
    real_path = files.resolve(path)
    libraries: dict[Object, str] = {}
    for candidate in files.objects:
        names = [name for name in (candidate.path, *candidate.library.aliases) if paths.is_under(name, real_path)]
        if names and candidate.report is report and not candidate.library.dump:
            libraries[candidate] = names[0]
    if not libraries and not may_be_empty:
        raise InputError(f"{given}: {_why_nothing_to_check(report, path, real_path)}")
    return libraries


def _provider(attempt: Attempt | None, bound: Bound) -> str | None:
    """Return the library that provides an imported symbol, or that is assumed to provide it."""
    if bound.provider:
        return bound.provider.path
    if attempt:
        return attempt.assumed_provider(Unbound(attempt.root, bound.symbol))
    return None


def _status_without_provider(attempt: Attempt | None, bound: Bound) -> ImportStatus:
    if bound.symbol.binding == "weak":  # the loader sets an undefined weak symbol to null
        return "resolved"
    if attempt and isinstance(attempt.answer_for(Unbound(attempt.root, bound.symbol)), Absent):
        return "missing"
    return "unknown"


@functools.lru_cache(maxsize=50_000)  # most files import the same few names
def _import(symbol: Symbol, status: ImportStatus, provider: str | None) -> Import:
    return Import(
        mangled=symbol.mangled,
        name=symbol.name,
        version=symbol.version,
        weak=symbol.binding == "weak",
        status=status,
        library=provider,
    )


def _imports(subject: Object, attempt: Attempt | None) -> Iterator[Import]:
    """Yield each symbol that a library imports, with its status and its provider."""
    bindings = [Bound(symbol, provider=None) for symbol in subject.imports]
    if attempt:
        bindings = attempt.root.bindings
    for bound in bindings:
        provider = _provider(attempt, bound)
        if provider:
            yield _import(bound.symbol, "resolved", provider)
        else:
            yield _import(bound.symbol, _status_without_provider(attempt, bound), provider)


def _dependency(name: str, need: Loaded | NotFound, needer: Loaded) -> LoadedLibrary:
    """Describe one dependency of `needer`: where the loader finds it and by which rule, or why it is not found."""
    if isinstance(need, NotFound):
        why = need.gap.reason if need.gap else "not found"
        return LoadedLibrary(name, path=None, rule=why, needed_by=needer.object.path)
    rule = need.place.rule
    if need.parent is not needer:
        rule = f"already loaded, by {rule}"
    return LoadedLibrary(name, path=need.object.path, rule=rule, needed_by=needer.object.path)


def _loaded_libraries(attempt: Attempt | None) -> Iterator[LoadedLibrary]:
    """Yield the file itself, each library that it loads (once), and each dependency that is not found."""
    if attempt is None:
        return
    root = attempt.root.object
    yield LoadedLibrary(root.name, path=root.path, rule="the file itself", needed_by=None)
    seen: set[Loaded | NotFound] = {attempt.root}
    for needer in attempt.closure:
        for name, need in needer.needs.items():
            if isinstance(need, NotFound) or need not in seen:
                seen.add(need)
                yield _dependency(name, need, needer)


@dataclass(frozen=True)
class _LoadResult:
    """One file's load result, as plain data that a worker process can return."""

    path: str
    judgement: Judgement  # without its `attempt`, which a worker cannot send; the fields below summarise that
    imports: list[Import]
    libraries: list[LoadedLibrary]
    notes: list[str]


def _load_result(group: Together, subject: Object, path: str) -> _LoadResult:
    """Simulate the loading of one file, and return the result as plain data."""
    judgement = group.judge(subject, path)
    attempt = judgement.attempt
    return _LoadResult(
        path=path,
        judgement=replace(judgement, attempt=None),
        imports=list(_imports(subject, attempt)),
        libraries=list(_loaded_libraries(attempt)),
        notes=[attempt.note] if attempt and attempt.note else [],
    )


def _load_in_batches(group: Together, subjects: Sequence[tuple[Object, str]]) -> list[_LoadResult]:
    """Return the load result of each file in order, using worker processes if there are many files.

    Neighbouring files load the same libraries, so each batch is a run of consecutive files.
    """

    def load_batch(start: int) -> list[_LoadResult]:
        return [_load_result(group, subject, path) for subject, path in subjects[start : start + _FILES_PER_BATCH]]

    starts = range(0, len(subjects), _FILES_PER_BATCH)
    jobs = workers.default_jobs()
    from_workers: dict[int, list[_LoadResult]] = {}
    if len(starts) >= _FEWEST_PARALLEL_BATCHES and jobs > 1:
        for start, batch in workers.each(load_batch, starts, jobs):
            if not isinstance(batch, Failure):
                from_workers[start] = batch

    results: list[_LoadResult] = []
    for start in starts:
        if start in from_workers:
            results += from_workers[start]
        else:  # no workers were used, or this batch failed in one
            results += load_batch(start)
    return results


def _file_verdict(target: ReportReader, result: _LoadResult, judgement: Judgement) -> FileVerdict:
    return FileVerdict(
        path=result.path,
        verdict=judgement.verdict.word,
        imports=result.imports,
        problems=reporting.problems(target, judgement.faults),
        libraries=result.libraries,
        not_covered={gap.subject: gap.reason for gap in judgement.blocking_gaps},
        notes=result.notes,
    )


def _unread_libraries(files: Files, report: ReportReader, given: Sequence[str]) -> list[Gap]:
    """Return the gap of each library under the given paths that the scan could not read."""
    folders = [files.resolve(os.path.abspath(path)) for path in given]
    unread = []
    for gap in report.gaps("library"):
        if any(paths.is_under(gap.subject, folder) for folder in folders):
            unread.append(gap)
    return unread


def _unread_verdict(gap: Gap) -> FileVerdict:
    return FileVerdict(gap.subject, decide(blocking_gaps=[gap]).word, imports=[], problems=[], notes=[gap.reason])


def _qualifying_gaps(
    target: ReportReader, verdicts: Sequence[FileVerdict], *, has_absent_symbol: bool
) -> Iterator[Gap]:
    """Yield the gaps that are worth showing beside these verdicts, although they do not change them.

    These are mainly the gaps of the libraries that load. If a symbol was found nowhere, every unread library counts.
    """
    loaded: set[str | None] = set()
    for verdict in verdicts:
        loaded.update(library.path for library in verdict.libraries)
    for gap in target.gaps("partial", "library"):
        if gap.subject in loaded or (has_absent_symbol and gap.kind == "library"):
            yield gap
    checked = {verdict.path for verdict in verdicts}
    yield from (gap for gap in target.gaps("device-code") if gap.subject in checked)
    yield from target.missed_stack() + target.not_run("elf")


@dataclass(frozen=True)
class Loading:
    """The result of checking whether the given binaries load."""

    files: list[FileVerdict] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    blocking_gaps: list[Gap] = field(default_factory=list)  # gaps that could hide an error
    qualifying: list[Gap] = field(default_factory=list)  # gaps that are shown, but do not change the verdict


def check_binaries(code: Code, *, read: ReportReader, target: ReportReader) -> Loading:
    """Check whether each of the user's binaries would load on the target stack.

    `read` holds the given files, and `target` the stack that they are to load on. They may be the same report.
    """
    given = code.binaries
    if not given:
        return Loading()
    files = Files([read, target])
    subjects: list[tuple[Object, str]] = []
    for path in given:
        subjects += _libraries_at(files, read, path, may_be_empty=path in code.with_python).items()
    subjects = list(dict.fromkeys(subjects))

    named = {os.path.abspath(path) for path in given}
    group = Together(Judge(files), subjects)
    results = _load_in_batches(group, subjects)
    judgements = group.with_unused_variants([result.judgement for result in results], named=named)
    verdicts = [_file_verdict(target, result, judgement) for result, judgement in zip(results, judgements, strict=True)]

    unread = _unread_libraries(files, read, given)
    faults: list[Fault] = []
    blocking_gaps = list(unread)
    for judgement in judgements:
        faults += judgement.faults
        blocking_gaps += judgement.blocking_gaps
    qualifying: list[Gap] = []
    if subjects:
        has_absent_symbol = any(isinstance(fault, Nowhere) for fault in faults)
        qualifying += _qualifying_gaps(target, verdicts, has_absent_symbol=has_absent_symbol)
    return Loading([*verdicts, *map(_unread_verdict, unread)], faults, blocking_gaps, qualifying)
