"""What changed, and does it touch me?"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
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
    """What changed between two reports. `used_by` and `manifest` narrow the verdict to what is imported or bound."""
    from ixprobe.commands import opening
    from ixprobe.commands.diff.question import diff_reports
    from ixprobe.commands.ignoring import read_rules

    rules = read_rules(ignore)
    before, after = (opening.assuming(each, platform, assume) for each in opening.open_pair(old, new))
    if not used_by and not manifest:
        return diff_reports(before, after, rules=rules)

    from ixprobe.commands.diff.use import Use

    use = Use()
    if used_by:
        use.add_code([str(path) for path in listed(used_by)], before, after)
    if manifest:
        use.add_manifest(Path(manifest), before, after)
    return diff_reports(before, after, use=use, rules=rules)
