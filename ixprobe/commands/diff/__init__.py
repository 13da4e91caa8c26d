"""The `diff` command: what changed between two reports or two runs, and whether it breaks the user's code.

For reports, `comparing` finds the changes, and `question` sorts them, applies the ignore file and sets the exit code.
With --used-by or --manifest, `use` decides which changes affect the user; `source_use` helps it with source code, and
`run_use` with a recorded run. Two runs are compared by `runs`, and two results of `verify` by `verifications`. `result`
has the answer's dataclasses, `view` renders them, and `cli` has the flags. OLD and NEW name the two sides throughout.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.diff.result import Diff
    from ixprobe.report.assumptions import Assumed


def diff(
    old: AnyPath,
    new: AnyPath,
    *,
    used_by: AnyPath | Sequence[AnyPath] = (),
    manifest: AnyPath | None = None,
    ignore: AnyPath | None = None,
    platform: str | None = None,
    assume: Assumed = (),
) -> Diff:
    """Compare two reports, runs or results of `verify`. `used_by` and `manifest` narrow the verdict to their uses."""
    from ixprobe.commands import inputs
    from ixprobe.commands.diff.question import diff_reports
    from ixprobe.commands.ignore_file import read_rules
    from ixprobe.report import runs, verifications

    if verifications.looks_like_verification(Path(old)) or verifications.looks_like_verification(Path(new)):
        from ixprobe.commands.diff.verifications import diff_verifications

        if used_by or manifest or ignore:
            raise InputError("two results are compared whole, so --used-by, --manifest and --ignore do not apply")
        return diff_verifications(verifications.read(Path(old)), verifications.read(Path(new)), (str(old), str(new)))
    if runs.looks_like_run(Path(old)) or runs.looks_like_run(Path(new)):
        from ixprobe.commands.diff.runs import diff_runs

        if used_by or manifest or ignore:
            raise InputError("two runs are compared whole, so --used-by, --manifest and --ignore do not apply")
        return diff_runs(runs.read(Path(old)), runs.read(Path(new)), labels=(str(old), str(new)))
    rules = read_rules(ignore)
    before, after = (inputs.assuming(report, platform, assume) for report in inputs.open_pair(old, new))
    if not used_by and not manifest:
        return diff_reports(before, after, rules=rules)

    from ixprobe.commands.diff.use import Use

    use = Use()
    given = [Path(path) for path in listed(used_by)]
    code = [str(path) for path in given if not runs.looks_like_run(path)]
    for path in filter(runs.looks_like_run, given):
        use.add_run(runs.read(path), before)
    if code:
        use.add_code(code, before, after)
    if manifest:
        use.add_manifest(Path(manifest), before, after)
    return diff_reports(before, after, use=use, rules=rules)
