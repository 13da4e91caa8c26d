"""Run every check of the user's code against one stack."""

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
    """Return a gap for each package of a stack that the code imports, and that the report does not hold."""
    unread = project.imported & {*profiles.packages().api, *profiles.packages().source} - project.own - project.stack
    if not unread:
        return []
    scan_gaps = target.missed_stack() + target.not_run("python")
    why = "the code imports it, and it is not installed or was not scanned"
    return scan_gaps or [Gap("python", "module", name, why) for name in sorted(unread)]


def _removed_packages(outside: set[str], earlier: ReportReader) -> list[Gap]:
    """Return a gap for each imported package that the earlier stack had and this one lacks."""
    removed = outside & {package.name for package in earlier.packages}
    return [Gap("python", "module", name, "not compared: NEW does not have this package") for name in sorted(removed)]


def judge(
    code: Code, target: ReportReader, own_ops: frozenset[str] = frozenset(), earlier: ReportReader | None = None
) -> Findings:
    """Check the user's Python, C++ and object files against the target stack.

    `own_ops` are the ops that the user's binaries register. `earlier` is the OLD report of a `diff`: a package or
    namespace that it had still counts as the stack's, even if the target lacks it.
    """
    findings = Findings()
    if code.with_python:
        project = Project(code, target, own_ops)
        findings.add(python.check(project))
        if earlier:
            findings.blocking_gaps |= dict.fromkeys(_removed_packages(findings.outside, earlier), "")
        findings.blocking_gaps |= dict.fromkeys(_unread_stack(project, target), "")
    if code.cxx or code.objects:
        offered = Offered(target)
        earlier_exports = Exports.of(earlier) if earlier else None
        findings.add(cxx_declarations.check(code.cxx, offered, earlier_exports))
        findings.add(object_files.check(code.objects, offered))
    return findings
