"""torch's profiler, in short windows whose events are summed up and dropped.

Windows follow each other until they show nothing new, and start again when new code runs.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

from . import variables
from .log import Log
from .totals import Totals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

_SHORTEST_WINDOW, _LONGEST_WINDOW = 0.2, 1.0
_FEW_EVENTS = 5000  # a window with fewer is cheap, and counts as this many
_FIRST_EVENTS, _LATER_EVENTS = 150_000, 30_000  # without news, before the windows stop
_FREE_SECONDS, _SHARE_OF_THE_REST = 60, 0.2
_TRIES = 2000  # events in which to find a place outside every op
_OUTSIDE_OPS = ("torch.nn.", "torch.utils._contextlib", "torch.multiprocessing.")


def _is_inside_torch(frame: FrameType | None) -> bool:
    """To stop inside an op would free the event that the op is still to end."""
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] == "torch" and not module.startswith(_OUTSIDE_OPS):
            return True
        frame = frame.f_back
    return False


class Profiler:
    def __init__(self, log: Log, device_nodes: tuple[str, ...], is_wanted: bool, prod: Callable[[int], None]) -> None:
        self._log, self._device_nodes, self._prod = log, device_nodes, prod
        self._is_off = not is_wanted
        self.is_due = False  # `tend` has something to do
        self.watched: dict[tuple[str, str], Callable[[FrameType], bool]] = {
            ("torch.cuda", "_lazy_init"): self._device_starts,
            ("torch.autograd.profiler", "_prepare_trace"): self._give_way,
            ("importlib._bootstrap", "_find_and_load"): self._importing,
            ("_frozen_importlib", "_find_and_load"): self._importing,  # its name until importlib is imported
        }
        self._reset()

    def _reset(self) -> None:
        self._thread, self._totals = _thread.get_ident(), Totals()
        self._is_ready = self._has_device = False
        self._began = self._opened_at = 0.0
        self._alarm: _thread.LockType | None = None  # held while a window is open
        self._window, self._events_left, self._tries = _SHORTEST_WINDOW, _FIRST_EVENTS, 0
        self._torch_import: FrameType | None = None

    def _importing(self, frame: FrameType) -> bool:
        if self._is_off or "torch" in sys.modules:
            return True
        if variables.read(frame, "name") == "torch":
            self._torch_import, self.is_due = frame, True
        return False

    def _turn_off(self, why: str) -> None:
        self._is_off, self.is_due = True, False
        self._log.once("unprofiled", why)

    def _may_use_a_device(self) -> bool:
        """Then starting the profiler would start the driver, after which a forked child cannot use it."""
        version = vars(sys.modules["torch"]).get("version")
        is_built_for_one = bool(getattr(version, "cuda", None) or getattr(version, "hip", None))
        return is_built_for_one and any(name.startswith(self._device_nodes) for name in os.listdir("/dev"))

    def _after_the_import(self, frame: FrameType | None) -> bool:
        while frame and frame is not self._torch_import:
            frame = frame.f_back
        if frame:
            return False
        self._torch_import = None
        self._is_ready = "torch" in sys.modules and (self._has_device or not self._may_use_a_device())
        return True

    def _device_starts(self, frame: FrameType) -> bool:
        if self._has_device or not self._may_use_a_device() or sys.modules["torch.cuda"]._is_in_bad_fork():
            return True
        self._has_device = self._is_ready = True
        self._log.once("device", str(sys.modules["torch"].__version__))
        if _thread.get_ident() == self._thread and not self._is_off:
            self._open()  # now, or its first kernel would be missed
        self.news()
        return True

    def _give_way(self, frame: FrameType) -> bool:
        if not self._is_off:
            self.finish()
            self._turn_off("the program ran torch's profiler itself, so ops and kernels were counted only until then")
        return True

    def _ring(self, alarm: _thread.LockType, seconds: float) -> None:
        while not alarm.acquire(timeout=seconds):
            self.is_due, self._tries = True, 0
            self._prod(self._thread)

    def _open(self) -> None:
        try:
            torch = sys.modules["torch"]
            if torch.autograd._profiler_enabled():
                return
            profile = torch.autograd.profiler.profile(use_kineto=True)
            kinds = torch.autograd.ProfilerActivity
            activities = {kinds.CPU, kinds.CUDA} if self._has_device else {kinds.CPU}
            torch.autograd._prepare_profiler(profile.config(), activities)
            # Not the program's own ranges, which would be open when a window ends.
            torch.autograd._enable_profiler(profile.config(), activities, {torch._C._profiler.RecordScope.FUNCTION})
        except Exception as error:
            self._turn_off(
                f"torch's profiler does not start ({type(error).__name__}), so ops and kernels are not counted"
            )
            return
        self._opened_at = time.monotonic()
        self._began = self._began or self._opened_at
        self._log.once("profiling")
        self._alarm = _thread.allocate_lock()
        self._alarm.acquire()
        _thread.start_new_thread(self._ring, (self._alarm, self._window))

    def _close(self) -> None:
        alarm, self._alarm = self._alarm, None
        if alarm is None:
            return
        alarm.release()
        try:
            torch = sys.modules["torch"]
            if self._has_device and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            events = torch.autograd._disable_profiler().events()
            has_news = self._totals.add(events, seconds=time.monotonic() - self._opened_at, has_device=self._has_device)
        except Exception as error:
            self._turn_off(f"torch's profiler failed ({type(error).__name__}), so ops and kernels are counted in part")
            return
        self._events_left = max(self._events_left - max(len(events), _FEW_EVENTS), _LATER_EVENTS * has_news)
        self._window = min(2 * self._window, _LONGEST_WINDOW) if len(events) < _FEW_EVENTS else _SHORTEST_WINDOW
        self._write()

    def _write(self) -> None:
        self._log.totals(self._totals.plain(time.monotonic() - self._began))

    def _has_time(self) -> bool:
        return self._totals.seconds < _FREE_SECONDS + _SHARE_OF_THE_REST * (time.monotonic() - self._began)

    def news(self) -> None:
        """New code runs, which may bring new kernels."""
        self._events_left = max(self._events_left, _LATER_EVENTS if self._totals.ops else _FIRST_EVENTS)
        if self._is_ready and not self._is_off and self._alarm is None:
            self.is_due = True

    def _can_close(self, frame: FrameType) -> bool:
        cuda = sys.modules.get("torch.cuda")
        is_capturing = self._has_device and cuda and cuda.is_initialized() and cuda.is_current_stream_capturing()
        return not is_capturing and not _is_inside_torch(frame)

    def tend(self, frame: FrameType) -> bool:
        """End the window that is due, and open the next. True while it needs another event to do so."""
        if _thread.get_ident() != self._thread or (self._torch_import and not self._after_the_import(frame)):
            return False
        self._tries += 1
        if not self._can_close(frame) and self._is_ready:
            self.is_due = self._tries < _TRIES or self._alarm is None
            return self._tries < _TRIES
        self.is_due, self._tries = False, 0
        self._close()
        if self._is_ready and not self._is_off and self._events_left > 0 and self._has_time():
            self._open()
        elif self._began:
            self._log.once("window")
        return False

    def before_fork(self) -> None:
        if self._alarm and _thread.get_ident() == self._thread and not _is_inside_torch(sys._getframe()):
            self._close()
            self.news()

    def after_fork_in_child(self) -> None:
        is_unusable, was_ready = self._alarm is not None or self._has_device, self._is_ready
        self._reset()
        self._is_off, self._is_ready, self.is_due = self._is_off or is_unusable, was_ready, False
        self.news()

    def finish(self) -> None:
        if _thread.get_ident() == self._thread:
            self._close()
        if self._began:
            self._write()
        self._is_ready = self.is_due = False
