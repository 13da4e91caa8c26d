"""The brief report, which is small enough to collect from a thousand hosts.

It keeps the sections on the host, SDK, devices and image, a fingerprint of the stack, and `doctor`'s first problems.
"""

import dataclasses
from pathlib import Path

from ixprobe.analysis.packages import fingerprint
from ixprobe.commands.doctor.question import examine
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Problem
from ixprobe.report import model, tables
from ixprobe.report.reader import ReportReader, checksum
from ixprobe.support import yamlio
from ixprobe.support.text import count

_KEPT_PROBES = ("host", "sdk", "devices", "image")
_PROBLEM_BYTES = 24_000  # for all problems together, as YAML
_MOST_GAPS = 30
_MOST_TRIALS = 60
_MOST_BLOCKING_GAPS = 8
_MOST_ITEMS = 5  # in each list of a problem
_LONGEST_TEXT = 300  # for a gap's subject, and for its reason


def _trimmed_gap(gap: Gap) -> Gap:
    return dataclasses.replace(gap, subject=gap.subject[-_LONGEST_TEXT:], reason=gap.reason[:_LONGEST_TEXT])


def first_gaps(gaps: list[Gap], most: int = _MOST_GAPS) -> list[Gap]:
    """Return up to `most` gaps, shortened, and one more that counts the rest. Gaps of the whole scan are preferred."""
    ordered = sorted(gaps, key=lambda gap: (gap.kind not in ("probe", "stack", "fact"), gap))
    kept = sorted(map(_trimmed_gap, ordered[:most]))
    if len(gaps) <= most:
        return kept
    return [*kept, Gap("brief", "fact", count(len(gaps) - most, "more gap"), "a brief report leaves them out")]


def _trimmed_problem(problem: Problem) -> Problem:
    return dataclasses.replace(
        problem,
        symbols=problem.symbols[:_MOST_ITEMS],
        nearest=problem.nearest[:_MOST_ITEMS],
        comparisons=problem.comparisons[:1],
        details=problem.details[:_MOST_ITEMS],
        sites=problem.sites[:_MOST_ITEMS],
    )


def _trimmed_trial(trial: model.Trial) -> model.Trial:
    return dataclasses.replace(trial, reason=trial.reason and trial.reason[:_LONGEST_TEXT])


def _first_problems(problems: list[Problem]) -> list[Problem]:
    """Return as many of the first problems, trimmed, as fit in the size limit."""
    kept = []
    size = 0
    for problem in map(_trimmed_problem, problems):
        size += len(yamlio.dump([problem]).encode())
        if size > _PROBLEM_BYTES:
            break
        kept.append(problem)
    return kept


def section(report: ReportReader) -> model.Brief:
    """Run `doctor`'s checks on a full report, and return the part of their result that a brief report stores."""
    examined = examine(report)
    problems = _first_problems(examined.problems)
    return model.Brief(
        probes=dict(report.index.probes),
        verdict=examined.verdict,
        problems=problems,
        problems_left_out=len(examined.problems) - len(problems),
        hiding=first_gaps(examined.gaps, _MOST_BLOCKING_GAPS),
        checked=examined.checked,
        not_checked=examined.not_checked,
        trials=[_trimmed_trial(trial) for trial in examined.trials[:_MOST_TRIALS]],
    )


def _kept_sections(report: ReportReader) -> dict[str, object]:
    """Return the sections that a brief report keeps, without the loader's cache and the image's layers."""
    sections: dict[str, object] = {
        name: report.section(model.SECTIONS[name]) for name in _KEPT_PROBES if report.has(name)
    }
    host = report.section(model.Host)
    image = report.section(model.Image)
    if host:
        sections["host"] = dataclasses.replace(host, loader=dataclasses.replace(host.loader, cache={}))
    if image:
        sections["image"] = dataclasses.replace(image, layers=[])
    return sections


def write(report: ReportReader, folder: Path) -> model.Index:
    """Write the brief form of a full report into a folder, and return the index for it."""
    sections = _kept_sections(report) | {"brief": section(report)}
    files = {f"{name}.yaml": yamlio.dump(content).encode() for name, content in sections.items()}
    files[tables.BRIEF_TABLE] = b"".join(tables.encode(fingerprint.parts(report)))
    for name, data in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    left_out = [name for name, state in report.index.probes.items() if state == "ok" and name not in sections]
    return dataclasses.replace(
        report.index,
        probes={**report.index.probes, **dict.fromkeys(left_out, "skipped"), "brief": "ok"},
        gaps=first_gaps(report.index.gaps),
        files={name: checksum(data) for name, data in sorted(files.items())},
    )
