"""The result of `check`, put together from the findings on the user's binaries and source files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.root_causes import reporting
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.findings import Findings, Needed
from ixprobe.commands import ignore_file
from ixprobe.commands.check.binaries import check_binaries
from ixprobe.commands.check.result import Checked, FileVerdict, Import
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault
from ixprobe.findings.verdict import decide
from ixprobe.report.reader import ReportReader
from ixprobe.support.text import count, some


def _import(needed: Needed) -> Import:
    return Import(
        needed.mangled, needed.name, version=None, weak=needed.is_weak, status=needed.status, library=needed.library
    )


def _source_verdicts(code: Code, findings: Findings, target: ReportReader) -> Iterator[FileVerdict]:
    """Yield a verdict for each source file that the user named, and for any other that has a fault or a gap."""
    # All three are keyed by the path of a file.
    faults: dict[str, list[Fault]] = defaultdict(list)
    gaps: dict[str, list[Gap]] = defaultdict(list)
    imports: dict[str, list[Import]] = defaultdict(list)
    for fault in findings.faults:
        for path in dict.fromkeys(site.path for site in fault.sites):
            sites_in_file = tuple(site for site in fault.sites if site.path == path)
            faults[path].append(replace(fault, sites=sites_in_file))
    for gap, path in findings.blocking_gaps.items():
        gaps[path].append(gap)
    for needed in findings.needed:
        imports[needed.site.path].append(_import(needed))

    unread_files = [gap.subject for gap in code.unread]
    for path in dict.fromkeys([*findings.files, *unread_files]):
        if not (path in code.named or faults[path] or gaps[path]):
            continue
        # A gap is recorded under one file only, but it may be what leaves this file's import unknown too.
        has_unknown_import = any(imported.status == "unknown" for imported in imports[path])
        blocking_gaps = findings.blocking_gaps if has_unknown_import else gaps[path]
        yield FileVerdict(
            path=path,
            verdict=decide(faults[path], blocking_gaps=blocking_gaps).word,
            imports=imports[path],
            problems=reporting.problems(target, faults[path]),
            not_covered={gap.subject: gap.reason for gap in gaps[path]},
        )


def _check_source(code: Code, target: ReportReader, own_ops: frozenset[str]) -> Findings:
    """Check the user's Python, C++ and object files. The analysis is imported only if there are any."""
    if not code.has_source:
        return Findings()
    from ixprobe.analysis.user_code.check import judge

    return judge(code, target, own_ops)


def _nothing_judged(code: Code, findings: Findings) -> list[Gap]:
    """Return a gap if the code needs packages that may depend on a device, and none of them could be judged."""
    has_judged = findings.uses_the_stack or findings.needed or findings.faults or code.binaries
    unread = findings.outside.difference(profiles.system().general_purpose_packages)
    if has_judged or findings.blocking_gaps or not unread:
        return []
    why = "nothing was judged: the code uses only packages that were not read; `scan --package NAME` reads one"
    return [Gap("check", "module", some(sorted(unread)), why)]


def _notes(code: Code) -> list[str]:
    """Return the notes on the user's code, and the number of Python files checked if a folder or wheel held some."""
    checked = sum(file.is_checked for file in code.python.values())
    if code.with_python.isdisjoint(code.binaries):
        return code.notes
    return [*code.notes, f"{count(checked, 'Python file')} checked"]


def check_code(
    code: Code,
    *,
    read: ReportReader,
    target: ReportReader,
    rules: Sequence[ignore_file.Rule] = (),
    own_ops: frozenset[str] = frozenset(),
) -> Checked:
    """Check the user's binaries and source files against the target stack, and apply the ignore rules.

    `read` is the report that holds the user's binaries, and `own_ops` are the torch ops that they register.
    """
    loading = check_binaries(code, read=read, target=target)
    findings = _check_source(code, target, own_ops)
    for gap in _nothing_judged(code, findings):
        findings.blocking_gaps[gap] = findings.files[0]
    sifted = ignore_file.sift(reporting.root_problems(target, [*loading.faults, *findings.faults]), rules)
    blocking_gaps = [*loading.blocking_gaps, *findings.blocking_gaps]
    partial = target.gaps("partial") if code.cxx or code.objects else []
    return Checked(
        files=[*loading.files, *_source_verdicts(code, findings, target)],
        problems=sifted.problems,
        gaps=list(dict.fromkeys([*loading.qualifying, *blocking_gaps, *partial])),
        exit_code=decide(sifted.problems, blocking_gaps=blocking_gaps).exit_code,
        ignored=sifted.ignored,
        outside=sorted(findings.outside),
        notes=_notes(code),
        _interpreter=target.interpreter(),
    )
