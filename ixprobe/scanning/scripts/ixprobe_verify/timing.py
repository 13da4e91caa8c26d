"""Open a device, check that it works, and time calls on it."""

import functools
import math
import platform
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

_FLUSH_BYTES = 256 << 20  # more than any device's L2 cache
_BUDGET_SECONDS = 0.01  # for the timed calls of one case
_FEWEST_CALLS, _MOST_CALLS = 3, 30
_MOST_FLUSHES = 16
_SLOW_SECONDS = 0.2  # one call is enough to time what takes this long


def default_device() -> str:
    """Return the accelerator that torch can use, or else the CPU."""
    for name in ("cuda", "xpu", torch._C._get_privateuse1_backend_name()):
        backend = getattr(torch, name, None)
        if backend and backend.is_available():
            return str(name)
    return "cpu"


class Device:
    def __init__(self, name: str | None) -> None:
        self.device = torch.device(name or default_device())
        self._backend: Any = None if self.device.type == "cpu" else getattr(torch, self.device.type)
        if self._backend and self.device.index is not None:
            self._backend.set_device(self.device)
        self.check_health()

    def synchronize(self) -> None:
        if self._backend:
            self._backend.synchronize()

    def check_health(self) -> None:
        """Raise unless the device still computes. After an illegal memory access, every call in the process fails."""
        self.synchronize()
        if (torch.ones(4, device=self.device) + 1).tolist() != [2.0] * 4:
            raise RuntimeError("the device computes 1 + 1 wrongly")

    @property
    def clock(self) -> str:
        return "device events" if hasattr(self._backend, "Event") else "a synchronised clock"

    def describe(self) -> dict[str, str]:
        model = self._backend.get_device_name(self.device) if self._backend else platform.machine()
        return {"device": str(self.device), "model": model, "torch": str(torch.__version__), "clock": self.clock}

    def _by_clock(self, call: Callable[[], object], count: int) -> list[float]:
        times = []
        for _ in range(count):
            self.synchronize()
            started = time.perf_counter()
            call()
            self.synchronize()
            times.append(1000 * (time.perf_counter() - started))
        return times

    @functools.cached_property
    def _flush(self) -> tuple[Callable[[], object], float]:
        """A call that empties the device's cache, and the milliseconds that it takes."""
        flush = torch.empty(_FLUSH_BYTES // 4, dtype=torch.int32, device=self.device).zero_
        return flush, min(self._by_clock(flush, _FEWEST_CALLS))

    def _by_events(self, call: Callable[[], object], count: int, estimate: float) -> list[float]:
        """Time the device's work alone. Flushes keep it busy until Python has launched all of a call's kernels."""
        flush, flush_time = self._flush
        flushes = min(math.ceil(2 * estimate / flush_time), _MOST_FLUSHES)
        events = [[self._backend.Event(enable_timing=True) for _ in range(2)] for _ in range(count)]
        for start, end in events:
            for _ in range(flushes):
                flush()
            start.record()
            call()
            end.record()
        self.synchronize()
        return [start.elapsed_time(end) for start, end in events]

    def measure(self, call: Callable[[], object]) -> tuple[float, float]:
        """Return a call's median time and its interquartile range, in milliseconds. The call has run once before."""
        (estimate,) = self._by_clock(call, 1)
        if estimate > 1000 * _SLOW_SECONDS:
            return estimate, 0.0
        count = min(max(round(1000 * _BUDGET_SECONDS / estimate), _FEWEST_CALLS), _MOST_CALLS)
        self._by_clock(call, count // 2)  # to warm up
        if hasattr(self._backend, "Event"):
            times = self._by_events(call, count, estimate)
        else:
            times = self._by_clock(call, count)
        low, median, high = statistics.quantiles(times, n=4, method="inclusive")
        return median, high - low
