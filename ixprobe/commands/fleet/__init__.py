"""Which hosts differ from the rest, and how?"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.fleet.question import Fleet


def fleet(reports: AnyPath | Sequence[AnyPath]) -> "Fleet":
    """Group the hosts that are alike. Each path is a report, brief or full, or a folder of them."""
    from ixprobe.commands.fleet import hosts, question

    return question.compare(hosts.named(listed(reports)))
