"""The `check` command: does this stack have what my code uses?

`check` reads the user's files without running them, and opens a report or scans this host. `binaries` works out
whether each library would load. `question` adds the findings on Python, C++ and object files, applies the ignore
file, and builds the types in `result`. `cli` holds the flags, and `view` the text output.
"""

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
    """Check that this host, or a report's, has what the given binaries, wheels, Python, C++ or object files use."""
    from ixprobe import profiles
    from ixprobe.analysis.user_code import code
    from ixprobe.commands import ignore_file, inputs
    from ixprobe.commands.check.question import check_code

    rules = ignore_file.read_rules(ignore)
    user_code = code.read([str(file) for file in listed(files)])
    extent = inputs.HostScan(
        loading=user_code.binaries,
        protected=frozenset(user_code.runnable),
        with_python=bool(user_code.with_python),
        with_model_libraries=user_code.mentions_any(profiles.packages().source),
    )

    target = inputs.assuming(inputs.report_or_host(report, python, extent), platform, assume, assume_present)
    # A scan of this host includes the user's binaries. A given report does not, so they get a scan of their own.
    read = target
    if report and user_code.binaries:
        read = inputs.read_files(user_code.binaries)
    own_ops = inputs.ops_registered_by(user_code, read)
    return check_code(user_code, read=read, target=target, rules=rules, own_ops=own_ops)
