"""The `record` command: which functions, ops and kernels did this run use?

`recording` runs the user's command with the hook of `scanning.recording`, finds the layers that took a fallback,
and writes a run file. `summary` turns a run into the result, and `view` turns that into text; `show` uses both too.
`cli` holds the flags, and exits in the same way as the recorded command did.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed, package_names
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.record.summary import RunOverview


def record(
    command: Sequence[AnyPath],
    *,
    output: AnyPath | None = None,
    packages: str | Sequence[str] = (),
    kernels: bool = True,
) -> "RunOverview":
    """Run a command, and write what it used to a run file. The result's `exit_code` is the command's."""
    from ixprobe.commands.record.recording import record_to

    return record_to(output, list(map(str, listed(command))), package_names(packages), with_kernels=kernels)
