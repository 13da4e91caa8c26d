"""Does this stack have what my code uses?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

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
from ixprobe.support.text import count


def _import(needed: Needed) -> Import:
    return Import(
        needed.mangled, needed.name, version=None, weak=needed.is_weak, status=needed.status, library=needed.library
    )


def _source_verdicts(code: Code, found: Findings, target: ReportReader) -> Iterator[FileVerdict]:
    """Of the Python in a folder, only the files with something to tell."""
    faults: dict[str, list[Fault]] = defaultdict(list)
    gaps: dict[str, list[Gap]] = defaultdict(list)
    imports: dict[str, list[Import]] = defaultdict(list)
    for fault in found.faults:
        for path in dict.fromkeys(site.path for site in fault.sites):
            faults[path].append(replace(fault, sites=tuple(site for site in fault.sites if site.path == path)))
    for gap, path in found.blocking_gaps.items():
        gaps[path].append(gap)
    for needed in found.needed:
        imports[needed.site.path].append(_import(needed))
    for path in dict.fromkeys([*found.files, *(gap.subject for gap in code.unread)]):
        if path in code.named or faults[path] or gaps[path]:
            is_open = any(each.status == "unknown" for each in imports[path])
            yield FileVerdict(
                path=path,
                verdict=decide(faults[path], blocking_gaps=found.blocking_gaps if is_open else gaps[path]).word,
                imports=imports[path],
                problems=reporting.problems(target, faults[path]),
                not_covered={gap.subject: gap.reason for gap in gaps[path]},
            )


def _of_source(code: Code, target: ReportReader, own_ops: frozenset[str]) -> Findings:
    if not code.has_source:
        return Findings()
    from ixprobe.analysis.user_code.check import judge

    return judge(code, target, own_ops)


def _notes(code: Code) -> list[str]:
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
    loading, found = check_binaries(code, read=read, target=target), _of_source(code, target, own_ops)
    sifted = ignore_file.sift(reporting.root_problems(target, [*loading.faults, *found.faults]), rules)
    blocking_gaps = [*loading.blocking_gaps, *found.blocking_gaps]
    partial = target.gaps("partial") if code.cxx or code.objects else []
    return Checked(
        files=[*loading.files, *_source_verdicts(code, found, target)],
        problems=sifted.problems,
        gaps=list(dict.fromkeys([*loading.qualifying, *blocking_gaps, *partial])),
        exit_code=decide(sifted.problems, blocking_gaps=blocking_gaps).exit_code,
        ignored=sifted.ignored,
        outside=sorted(found.outside),
        notes=_notes(code),
        _interpreter=target.interpreter(),
    )
