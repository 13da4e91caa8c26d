"""What a package registers to add a probe."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ixprobe.scanning.stack_context import StackContext

PROBE_INTERFACE = 1


@dataclass(frozen=True)
class Probe:
    """The object behind an entry point in the group `ixprobe.probes`.

    `run` returns the content of `<name>.yaml`, or None where the probe does not apply. It runs after the probes
    in `requires`, and not at all if one of those fails; `after` only orders.
    """

    name: str
    run: Callable[["StackContext"], object]  # a function that takes a ProbeContext fits
    description: str = ""
    requires: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    interface: int = PROBE_INTERFACE
