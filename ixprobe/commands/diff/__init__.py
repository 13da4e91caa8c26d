"""What changed, and does it touch me?"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.diff.question import Diff


def diff(
    old: AnyPath,
    new: AnyPath,
    *,
    used_by: AnyPath | Sequence[AnyPath] = (),
    manifest: AnyPath | None = None,
    ignore: AnyPath | None = None,
) -> Diff:
    """What changed between two reports. `used_by` and `manifest` narrow the verdict to what is imported or bound."""
    from ixprobe.commands import opening
    from ixprobe.commands.diff.ignoring import read_rules
    from ixprobe.commands.diff.question import Use, diff_reports

    rules = read_rules(Path(ignore)) if ignore else []
    reports = opening.open_pair(old, new)
    use = Use() if used_by or manifest else None
    if use and used_by:
        use.add_files(opening.read_files(listed(used_by)), reports[1])
    if use and manifest:
        from ixprobe.analysis.binding.choosing import choose_kernels
        from ixprobe.analysis.binding.manifest import read_manifest

        wanted = read_manifest(Path(manifest))
        use.add_bindings(*(choose_kernels(wanted, report)[0] for report in reports))
    return diff_reports(*reports, use, rules)
