"""Will this load?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.check.result import Checked


def check(
    files: AnyPath | Sequence[AnyPath],
    *,
    report: AnyPath | None = None,
    python: AnyPath | None = None,
    assume_present: str | Sequence[str] = (),
    ignore: AnyPath | None = None,
) -> Checked:
    """Whether these extensions, libraries, folders or wheels will load: on this host, or on a report's."""
    from ixprobe.commands import ignoring, opening
    from ixprobe.commands.check.question import check_files

    given = [str(file) for file in listed(files)]
    rules = ignoring.read_rules(ignore)
    world = opening.report_or_host(report, python, opening.HostScan(loading=given))
    world = opening.assuming(world, platform=None, assume=(), present=assume_present)
    read = world
    if report:
        read = opening.read_files(given)
    return check_files(given, read=read, world=world, rules=rules)
