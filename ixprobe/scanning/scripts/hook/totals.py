"""Sum up the events of torch's profiler by op and by kernel."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _nanoseconds(event: Any) -> int:
    if hasattr(event, "duration_ns"):
        return int(event.duration_ns())
    return 1000 * int(event.duration_us())  # before torch 2.3


def _is_op(name: str) -> bool:
    """Tell whether an event's name has the form `namespace::name`. The compiler and autograd add other events."""
    namespace, _, short = name.partition("::")
    return namespace.isidentifier() and short.isidentifier()


def _split_host_and_device(events: list[Any]) -> tuple[list[Any], list[Any]]:
    """Return the events on the host, and the events on a device."""
    if not events:
        return [], []
    on_host = []
    on_device = []
    host = type(events[0].device_type()).CPU
    for event in events:
        if event.device_type() == host:
            on_host.append(event)
        else:
            on_device.append(event)
    return on_host, on_device


class Totals:
    """The profiled time, the calls of each op and the launches of each kernel, over all windows."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self.ops: dict[str, int] = {}
        self._kernels: dict[tuple[str, str], list[int]] = {}  # by op and kernel: the count, and the nanoseconds

    def add(self, events: list[Any], seconds: float, has_device: bool) -> bool:
        """Add one window's events, and return whether any op or kernel is new.

        These are Kineto's raw events, which are ten times as fast to read as those of `profile.events()`.
        """
        known = len(self.ops) + len(self._kernels)
        on_host = events
        on_device: list[Any] = []
        if has_device:
            on_host, on_device = _split_host_and_device(events)
        launchers = {}  # op names by correlation id, which links a kernel to the op that launched it
        for event in on_host:
            name = event.name()
            if name in self.ops or _is_op(name):
                self.ops[name] = self.ops.get(name, 0) + 1
                if on_device:
                    launchers[event.correlation_id()] = name
        for event in on_device:
            op = launchers.get(event.linked_correlation_id(), "")
            total = self._kernels.setdefault((op, event.name()), [0, 0])
            total[0] += 1
            total[1] += _nanoseconds(event)
        self.seconds += seconds
        return len(self.ops) + len(self._kernels) > known

    def as_literal(self, elapsed_seconds: float) -> object:
        """Return the totals as plain data for the log. `elapsed_seconds` is the time since the first window."""
        return self.ops, self._kernels, self.seconds, elapsed_seconds
