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
    from ixprobe.analysis.user_code import code
    from ixprobe.commands import ignore_file, inputs
    from ixprobe.commands.check.question import check_code

    rules, own = ignore_file.read_rules(ignore), code.read([str(file) for file in listed(files)])
    wish = inputs.HostScan(loading=own.binaries, protected=frozenset(own.runnable), with_python=bool(own.with_python))

    target = inputs.assuming(inputs.report_or_host(report, python, wish), platform, assume, assume_present)
    read = target
    if report and own.binaries:
        read = inputs.read_files(own.binaries)
    return check_code(own, read=read, target=target, rules=rules, own_ops=inputs.ops_registered_by(own, read))
