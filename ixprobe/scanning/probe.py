"""The `Probe` class, which a package registers as an entry point to add a probe."""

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
    in `requires`, and not at all if one of those fails. `after` only sets the order.
    """

    name: str
    run: Callable[["StackContext"], object]  # a function that takes a ProbeContext is accepted too
    description: str = ""
    requires: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    interface: int = PROBE_INTERFACE
    # Called once the probes in `requires` and `after` have run, to start slow work beside the other probes.
    start: Callable[["StackContext"], None] | None = None
