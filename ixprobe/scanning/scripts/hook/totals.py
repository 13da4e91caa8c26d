"""The profiler's events, summed up by op and kernel."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _nanoseconds(event: Any) -> int:
    if hasattr(event, "duration_ns"):
        return int(event.duration_ns())
    return 1000 * int(event.duration_us())  # before torch 2.3


def _is_op(name: str) -> bool:
    """Ranges of the compiler and of autograd are among the events too."""
    namespace, _, short = name.partition("::")
    return namespace.isidentifier() and short.isidentifier()


def _by_side(events: list[Any]) -> tuple[list[Any], list[Any]]:
    """Those of the host, and those of a device."""
    on_host: list[Any] = []
    on_device: list[Any] = []
    host = type(events[0].device_type()).CPU if events else None
    for event in events:
        (on_host if event.device_type() == host else on_device).append(event)
    return on_host, on_device


class Totals:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.ops: dict[str, int] = {}
        self._kernels: dict[tuple[str, str], list[int]] = {}  # by op and kernel: the count, and the nanoseconds

    def add(self, events: list[Any], seconds: float, has_device: bool) -> bool:
        """Whether any op or kernel is new. These are raw events, which read ten times as fast as `events()`."""
        known = len(self.ops) + len(self._kernels)
        on_host, on_device = _by_side(events) if has_device else (events, [])
        launchers = {}
        for event in on_host:
            name = event.name()
            if name in self.ops or _is_op(name):
                self.ops[name] = self.ops.get(name, 0) + 1
                if on_device:
                    launchers[event.correlation_id()] = name
        for event in on_device:
            total = self._kernels.setdefault((launchers.get(event.linked_correlation_id(), ""), event.name()), [0, 0])
            total[0] += 1
            total[1] += _nanoseconds(event)
        self.seconds += seconds
        return len(self.ops) + len(self._kernels) > known

    def plain(self, of_seconds: float) -> object:
        return self.ops, self._kernels, self.seconds, of_seconds
