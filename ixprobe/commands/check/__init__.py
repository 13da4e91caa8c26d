"""Does this stack have what my code uses?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.check.result import Checked
    from ixprobe.report.assumptions import Assumed


def check(
    files: AnyPath | Sequence[AnyPath],
    *,
    report: AnyPath | None = None,
    python: AnyPath | None = None,
    platform: str | None = None,
    assume: Assumed = (),
    assume_present: str | Sequence[str] = (),
    ignore: AnyPath | None = None,
) -> Checked:
    """Whether this host, or a report's, has what these binaries, wheels, Python, C++ or object files use."""
    from ixprobe.analysis.own import code
    from ixprobe.commands import ignoring, opening
    from ixprobe.commands.check.question import check_code

    rules, own = ignoring.read_rules(ignore), code.read([str(file) for file in listed(files)])
    wish = opening.HostScan(loading=own.binaries, with_python=bool(own.with_python))
    world = opening.assuming(opening.report_or_host(report, python, wish), platform, assume, assume_present)
    read = world
    if report and own.binaries:
        read = opening.read_files(own.binaries)
    return check_code(own, read=read, world=world, rules=rules, own_ops=opening.ops_registered_by(own, read))
