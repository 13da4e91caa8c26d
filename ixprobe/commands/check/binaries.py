"""Will this extension, library or wheel load, and if not, why?"""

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

_FILES_A_SHARE, _FEWEST_SHARES = 30, 4


def _why_nothing_to_check(report: ReportReader, path: str, real: str) -> str:
    elf = report.section(model.Elf)
    reasons = [gap.reason for gap in report.gaps("library", "link") if gap.subject in (real, path)]
    if elf:
        reasons += [reason for skipped, reason in elf.skipped.items() if skipped in (real, path)]
    reasons += [f"{gap.subject}: {gap.reason}" for gap in report.gaps("library") if paths.is_under(gap.subject, real)]
    return next(iter(reasons), "no library or Python file to check")


def _subjects(files: Files, report: ReportReader, given: str, *, may_be_empty: bool) -> dict[Object, str]:
    """The libraries that a path stands for, each with the name that it is opened by."""
    path = os.path.abspath(given)
    single = files.object_at(path)
    if single:
        return {single: path}
    real = files.resolve(path)
    found: dict[Object, str] = {}
    for each in files.objects:
        names = [name for name in (each.path, *each.library.aliases) if paths.is_under(name, real)]
        if names and each.report is report and not each.library.dump:
            found[each] = names[0]
    if not found and not may_be_empty:
        raise InputError(f"{given}: {_why_nothing_to_check(report, path, real)}")
    return found


def _provider(attempt: Attempt | None, bound: Bound) -> str | None:
    if bound.provider:
        return bound.provider.path
    return attempt.assumed_provider(Unbound(attempt.root, bound.symbol)) if attempt else None


def _status_without_provider(attempt: Attempt | None, bound: Bound) -> ImportStatus:
    if bound.symbol.binding == "weak":  # it resolves to null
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
    bindings = [Bound(symbol, provider=None) for symbol in subject.imports]
    if attempt:
        bindings = attempt.root.bindings
    for bound in bindings:
        provider = _provider(attempt, bound)
        yield _import(bound.symbol, "resolved" if provider else _status_without_provider(attempt, bound), provider)


def _need(name: str, need: Loaded | NotFound, needer: Loaded) -> LoadedLibrary:
    if isinstance(need, NotFound):
        why = need.gap.reason if need.gap else "not found"
        return LoadedLibrary(name, path=None, rule=why, needed_by=needer.object.path)
    rule = need.place.rule
    if need.parent is not needer:
        rule = f"already loaded, by {rule}"
    return LoadedLibrary(name, path=need.object.path, rule=rule, needed_by=needer.object.path)


def _libraries(attempt: Attempt | None) -> Iterator[LoadedLibrary]:
    """Each library that loads once, and each need that is not found."""
    if attempt is None:
        return
    root = attempt.root.object
    yield LoadedLibrary(root.name, path=root.path, rule="the file itself", needed_by=None)
    seen: set[Loaded | NotFound] = {attempt.root}
    for needer in attempt.closure:
        for name, need in needer.needs.items():
            if isinstance(need, NotFound) or need not in seen:
                seen.add(need)
                yield _need(name, need, needer)


@dataclass(frozen=True)
class _Judged:
    """With what is shown of the attempt in its place, since a worker cannot send that."""

    path: str
    judgement: Judgement
    imports: list[Import]
    libraries: list[LoadedLibrary]
    notes: list[str]


def _judged(group: Together, subject: Object, path: str) -> _Judged:
    judgement = group.judge(subject, path)
    attempt = judgement.attempt
    return _Judged(
        path=path,
        judgement=replace(judgement, attempt=None),
        imports=list(_imports(subject, attempt)),
        libraries=list(_libraries(attempt)),
        notes=[attempt.note] if attempt and attempt.note else [],
    )


def _judge_in_shares(group: Together, chosen: Sequence[tuple[Object, str]]) -> list[_Judged]:
    """Files side by side load the same libraries, so each worker takes a run of them."""

    def share_from(start: int) -> list[_Judged]:
        return [_judged(group, subject, path) for subject, path in chosen[start : start + _FILES_A_SHARE]]

    starts, jobs = range(0, len(chosen), _FILES_A_SHARE), workers.default_jobs()
    is_worth_it = len(starts) >= _FEWEST_SHARES and jobs > 1
    results = workers.each(share_from, starts, jobs) if is_worth_it else ()
    done = {start: share for start, share in results if not isinstance(share, Failure)}
    return [each for start in starts for each in done.get(start) or share_from(start)]


def _file_verdict(target: ReportReader, judged: _Judged, judgement: Judgement) -> FileVerdict:
    return FileVerdict(
        path=judged.path,
        verdict=judgement.verdict.word,
        imports=judged.imports,
        problems=reporting.problems(target, judgement.faults),
        libraries=judged.libraries,
        not_covered={gap.subject: gap.reason for gap in judgement.blocking_gaps},
        notes=judged.notes,
    )


def _unread_verdict(gap: Gap) -> FileVerdict:
    return FileVerdict(gap.subject, decide(blocking_gaps=[gap]).word, imports=[], problems=[], notes=[gap.reason])


def _qualifying_gaps(target: ReportReader, verdicts: Sequence[FileVerdict], *, is_any_nowhere: bool) -> Iterator[Gap]:
    """Those that touch a library in play; and, once a symbol is said to be nowhere, every unread library."""
    in_play = {library.path for verdict in verdicts for library in verdict.libraries}
    for gap in target.gaps("partial", "library"):
        if gap.subject in in_play or (is_any_nowhere and gap.kind == "library"):
            yield gap
    checked = {verdict.path for verdict in verdicts}
    yield from (gap for gap in target.gaps("device-code") if gap.subject in checked)
    yield from target.missed_stack() + target.not_run("elf")


@dataclass(frozen=True)
class Loading:
    files: list[FileVerdict] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    blocking_gaps: list[Gap] = field(default_factory=list)
    qualifying: list[Gap] = field(default_factory=list)


def check_binaries(code: Code, *, read: ReportReader, target: ReportReader) -> Loading:
    """`read` holds the given files, and `target` the stack that they are to load on. They may be one report."""
    given = code.binaries
    if not given:
        return Loading()
    files = Files([read, target])
    found = (_subjects(files, read, path, may_be_empty=path in code.with_python) for path in given)
    chosen = list(dict.fromkeys(pair for subjects in found for pair in subjects.items()))
    named = {os.path.abspath(path) for path in given}
    group = Together(Judge(files), chosen)
    judged = _judge_in_shares(group, chosen)
    judgements = group.with_unused_variants([each.judgement for each in judged], named=named)
    verdicts = [_file_verdict(target, *pair) for pair in zip(judged, judgements, strict=True)]

    folders = [files.resolve(os.path.abspath(path)) for path in given]
    unread = [gap for gap in read.gaps("library") if any(paths.is_under(gap.subject, folder) for folder in folders)]
    faults = [fault for judgement in judgements for fault in judgement.faults]
    blocking_gaps = [*unread, *(gap for judgement in judgements for gap in judgement.blocking_gaps)]
    qualifying = _qualifying_gaps(target, verdicts, is_any_nowhere=any(isinstance(each, Nowhere) for each in faults))
    return Loading(
        [*verdicts, *map(_unread_verdict, unread)], faults, blocking_gaps, list(qualifying) if chosen else []
    )
