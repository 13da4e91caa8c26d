"""Will this extension, library or wheel load, and if not, why?"""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import Problem
from ixprobe.analysis.loader.verdict import FileVerdict, Judge
from ixprobe.findings.gap import Gap
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import errors, paths
from ixprobe.support.errors import InputError


@dataclass(frozen=True)
class Checked:
    files: list[FileVerdict]
    problems: list[Problem]
    gaps: list[Gap]
    exit_code: int


def subjects(files: Files, report: ReportReader, given: str) -> list[tuple[Object, str]]:
    """The libraries that a path stands for, each with the name that it is opened by."""
    path = os.path.abspath(given)
    real = files.resolve(path)
    if isinstance(single := files.look_up(path), Object):
        return [(single, path)]
    inside = [each for each in files.objects if each.report is report and not each.library.dump]
    found = [
        (each, name) for each in inside for name in (each.path, *each.library.aliases) if paths.is_under(name, real)
    ]
    found = list(dict(reversed(found)).items())[::-1]
    if not found:
        elf = report.section(model.Elf)
        why = [gap.reason for gap in report.gaps("library", "link") if gap.subject in (real, path)]
        why += [reason for skipped, reason in (elf.skipped if elf else {}).items() if skipped in (real, path)]
        unread = [f"{gap.subject}: {gap.reason}" for gap in report.gaps("library") if paths.is_under(gap.subject, real)]
        raise InputError(f"{given}: {[*why, *unread, 'no ELF library to check'][0]}")
    return found


def gaps_for(files: Files, verdicts: Sequence[FileVerdict]) -> list[Gap]:
    """Those that touch a library in play; and, once a symbol is said to be nowhere, every unread library."""
    used = {each.path for verdict in verdicts for each in verdict.libraries}
    nowhere = any(problem.cause == "absent" for verdict in verdicts for problem in verdict.problems)
    gaps = [
        gap
        for gap in files.world.gaps("partial", "library")
        if gap.subject in used or (nowhere and gap.kind == "library")
    ]
    gaps += [gap for gap in files.world.gaps("device-code") if gap.subject in {verdict.path for verdict in verdicts}]
    uncovered = {name: why for verdict in verdicts for name, why in verdict.not_covered.items()}
    return gaps + [Gap("elf", "library", name, why) for name, why in uncovered.items()] + files.world.not_run("elf")


def check_files(read: ReportReader, world: ReportReader, given: Sequence[str]) -> Checked:
    """`read` holds the given files, and `world` the stack that they are to load on. They may be one report."""
    files = Files([read, world])
    chosen = list(dict.fromkeys(pair for path in given for pair in subjects(files, read, path)))
    judge, verdicts = Judge(files), []
    for subject, path in chosen:
        names = subject.library.names
        companions = [other for other, _ in chosen if other is not subject and names & set(other.library.needed)]
        verdicts.append(judge.judge(subject, path, companions[:3]))
    folders = [files.resolve(os.path.abspath(path)) for path in given]
    unread = [gap for gap in read.gaps("library") if any(paths.is_under(gap.subject, folder) for folder in folders)]
    verdicts += [FileVerdict(gap.subject, "unknown", [], [], notes=[gap.reason]) for gap in unread]
    found = {verdict.verdict for verdict in verdicts}
    code = errors.exit_code("fails" in found, "unknown" in found)
    problems = {(each.cause, each.summary): each for verdict in verdicts for each in verdict.problems}
    return Checked(verdicts, list(problems.values()), list(dict.fromkeys(unread + gaps_for(files, verdicts))), code)
