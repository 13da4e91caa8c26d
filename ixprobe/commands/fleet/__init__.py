"""The `fleet` command: group many hosts by their reports, and show how the smaller groups differ from the largest.

`hosts` finds the reports and names the host of each. `traits` reduces a report to named values: facts, packages,
library checksums, problems and gaps. `question` groups the hosts whose traits are equal, and compares each group with
the largest, which is called the usual one. `view` renders the result, and `cli` has the flags.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.fleet.question import Fleet


def fleet(reports: AnyPath | Sequence[AnyPath]) -> "Fleet":
    """Group the hosts that are alike. Each path is a report, brief or full, or a folder of them."""
    from ixprobe.commands.fleet import hosts, question

    by_host = hosts.named(listed(reports))
    return question.compare(by_host, hosts.without_report(listed(reports), by_host))
