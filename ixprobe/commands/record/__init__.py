"""Which functions, ops and kernels did this run use?"""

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
    """Run a command, and write what it used. The result's `exit_code` is the command's."""
    from ixprobe.commands.record.recording import record_to

    return record_to(output, list(map(str, listed(command))), package_names(packages), with_kernels=kernels)
