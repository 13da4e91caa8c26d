"""All of the user's source against one stack."""

from ixprobe import profiles
from ixprobe.analysis.lookups.exports import Exports
from ixprobe.analysis.user_code import cxx_declarations, object_files, python
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.findings import Findings
from ixprobe.analysis.user_code.project import Project
from ixprobe.analysis.user_code.symbols import Offered
from ixprobe.findings.gap import Gap
from ixprobe.report.reader import ReportReader


def _unread_stack(project: Project, target: ReportReader) -> list[Gap]:
    """A package that every stack's scan reads is not merely outside it, if the scan could not."""
    if project.imported.isdisjoint(set(profiles.packages().api) - project.own - project.stack):
        return []
    return target.missed_stack() + target.not_run("python")


def judge(
    code: Code, target: ReportReader, own_ops: frozenset[str] = frozenset(), earlier: ReportReader | None = None
) -> Findings:
    """`own_ops` are those that the user's binaries register. What an `earlier` stack had is not outside this one."""
    found = Findings()
    if code.with_python:
        project = Project(code, target, own_ops)
        found.add(python.check(project))
        for name in sorted(found.outside & {each.name for each in (earlier.packages if earlier else ())}):
            found.blocking_gaps[Gap("python", "module", name, "not compared: NEW does not have this package")] = ""
        found.blocking_gaps |= dict.fromkeys(_unread_stack(project, target), "")
    if code.cxx or code.objects:
        offered = Offered(target)
        found.add(cxx_declarations.check(code.cxx, offered, Exports.of(earlier) if earlier else None))
        found.add(object_files.check(code.objects, offered))
    return found
