"""Run torch's profiler in short time windows, whose events are summed up and then dropped.

Windows follow each other until they show no new op or kernel, and start again when new code runs. The profiler
belongs to one thread, so a timer thread only marks a window as due, and that thread ends it at its next event.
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

_SHORTEST_WINDOW = 0.2  # seconds
_LONGEST_WINDOW = 1.0
_FEW_EVENTS = 5000  # a window with fewer is cheap, and counts as this many
# The windows stop after this many profiler events with nothing new: at the start, and later on.
_FIRST_EVENTS = 150_000
_LATER_EVENTS = 30_000
# The profiler may run for a fixed time, plus a share of the time since its first window.
_FREE_SECONDS = 60
_SHARE_OF_ELAPSED = 0.2
_TRIES = 2000  # the number of hook events in which to find a place outside every op
# The parts of torch that call the user's code, and are not inside an op.
_OUTSIDE_OPS = ("torch.nn.", "torch.utils._contextlib", "torch.multiprocessing.")


def _is_inside_torch(frame: FrameType | None) -> bool:
    """Tell whether a frame or one of its callers may be inside a torch op.

    Stopping the profiler there would free an event that the op has yet to end.
    """
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module.partition(".")[0] == "torch" and not module.startswith(_OUTSIDE_OPS):
            return True
        frame = frame.f_back
    return False


class Profiler:
    """The schedule of the profiler's windows in one process."""

    def __init__(
        self, log: Log, device_nodes: tuple[str, ...], is_wanted: bool, request_event: Callable[[int], None]
    ) -> None:
        self._log = log
        self._device_nodes = device_nodes
        self._request_event = request_event
        self._is_off = not is_wanted
        self.is_due = False  # `advance` has something to do
        # By module and function name. Each is called when that function starts, and returns whether it may go quiet.
        self.handlers: dict[tuple[str, str], Callable[[FrameType], bool]] = {
            ("torch.cuda", "_lazy_init"): self._on_device_init,
            ("torch.autograd.profiler", "_prepare_trace"): self._on_program_profiler,
            ("importlib._bootstrap", "_find_and_load"): self._on_import,
            ("_frozen_importlib", "_find_and_load"): self._on_import,  # its name until importlib is imported
        }
        self._reset()

    def _reset(self) -> None:
        self._thread = _thread.get_ident()
        self._totals = Totals()
        self._is_ready = False  # torch is imported, and the profiler can start without harm
        self._has_device = False
        self._first_opened_at = 0.0
        self._opened_at = 0.0
        self._alarm: _thread.LockType | None = None  # held while a window is open
        self._window = _SHORTEST_WINDOW
        self._events_left = _FIRST_EVENTS
        self._tries = 0
        self._torch_import: FrameType | None = None  # the frame that is importing torch

    def _on_import(self, frame: FrameType) -> bool:
        """Remember the frame that imports torch, so that profiling can start once that frame has ended."""
        if self._is_off or "torch" in sys.modules:
            return True
        if variables.read(frame, "name") == "torch":
            self._torch_import = frame
            self.is_due = True
        return False

    def _turn_off(self, why: str) -> None:
        self._is_off = True
        self.is_due = False
        self._log.once("unprofiled", why)

    def _may_use_a_device(self) -> bool:
        """Tell whether torch is built for a GPU and the host has one.

        Starting the profiler would then initialise the driver, after which a forked child cannot use it.
        """
        version = vars(sys.modules["torch"]).get("version")
        is_built_for_one = bool(getattr(version, "cuda", None) or getattr(version, "hip", None))
        return is_built_for_one and any(name.startswith(self._device_nodes) for name in os.listdir("/dev"))

    def _finish_torch_import(self, frame: FrameType | None) -> bool:
        """Return False if this frame is still inside the import of torch. Otherwise note that it has ended."""
        while frame and frame is not self._torch_import:
            frame = frame.f_back
        if frame:
            return False
        self._torch_import = None
        self._is_ready = "torch" in sys.modules and (self._has_device or not self._may_use_a_device())
        return True

    def _on_device_init(self, frame: FrameType) -> bool:
        """Start profiling when the program initialises the GPU itself."""
        if self._has_device or not self._may_use_a_device() or sys.modules["torch.cuda"]._is_in_bad_fork():
            return True
        self._has_device = self._is_ready = True
        self._log.once("device", str(sys.modules["torch"].__version__))
        if _thread.get_ident() == self._thread and not self._is_off:
            self._open_window()  # now, or its first kernel would be missed
        self.note_new_code()
        return True

    def _on_program_profiler(self, frame: FrameType) -> bool:
        """Stop for good when the program starts torch's profiler itself, since only one can run."""
        if not self._is_off:
            self.finish()
            self._turn_off("the program ran torch's profiler itself, so ops and kernels were counted only until then")
        return True

    def _run_timer(self, alarm: _thread.LockType, seconds: float) -> None:
        """Mark the window as due at each interval, until the alarm is released. This runs in its own thread."""
        while not alarm.acquire(timeout=seconds):
            self.is_due = True
            self._tries = 0
            self._request_event(self._thread)

    def _open_window(self) -> None:
        """Start torch's profiler and a timer thread, unless a profiler is already running."""
        try:
            torch = sys.modules["torch"]
            if torch.autograd._profiler_enabled():
                return
            profile = torch.autograd.profiler.profile(use_kineto=True)
            kinds = torch.autograd.ProfilerActivity
            activities = {kinds.CPU, kinds.CUDA} if self._has_device else {kinds.CPU}
            torch.autograd._prepare_profiler(profile.config(), activities)
            # Record only ops. The program's own ranges would still be open when a window ends.
            torch.autograd._enable_profiler(profile.config(), activities, {torch._C._profiler.RecordScope.FUNCTION})
        except Exception as error:
            self._turn_off(
                f"torch's profiler does not start ({type(error).__name__}), so ops and kernels are not counted"
            )
            return
        self._opened_at = time.monotonic()
        if not self._first_opened_at:
            self._first_opened_at = self._opened_at
        self._log.once("profiling")
        self._alarm = _thread.allocate_lock()
        self._alarm.acquire()
        _thread.start_new_thread(self._run_timer, (self._alarm, self._window))

    def _close_window(self) -> None:
        """Stop the open window, if any. Add its events to the totals, and set the length of the next one."""
        alarm, self._alarm = self._alarm, None
        if alarm is None:
            return
        alarm.release()
        try:
            torch = sys.modules["torch"]
            if self._has_device and torch.cuda.is_initialized():
                torch.cuda.synchronize()
            events = torch.autograd._disable_profiler().events()
            seconds = time.monotonic() - self._opened_at
            saw_something_new = self._totals.add(events, seconds=seconds, has_device=self._has_device)
        except Exception as error:
            self._turn_off(f"torch's profiler failed ({type(error).__name__}), so ops and kernels are counted in part")
            return
        cost = max(len(events), _FEW_EVENTS)
        at_least = _LATER_EVENTS if saw_something_new else 0
        self._events_left = max(self._events_left - cost, at_least)
        if len(events) < _FEW_EVENTS:
            self._window = min(2 * self._window, _LONGEST_WINDOW)
        else:
            self._window = _SHORTEST_WINDOW
        self._write_totals()

    def _write_totals(self) -> None:
        self._log.write_totals(self._totals.as_literal(time.monotonic() - self._first_opened_at))

    def _has_time(self) -> bool:
        """Tell whether the time profiled so far is within the budget."""
        return self._totals.seconds < _FREE_SECONDS + _SHARE_OF_ELAPSED * (time.monotonic() - self._first_opened_at)

    def note_new_code(self) -> None:
        """Extend or resume profiling, since new code may launch new kernels."""
        self._events_left = max(self._events_left, _LATER_EVENTS if self._totals.ops else _FIRST_EVENTS)
        if self._is_ready and not self._is_off and self._alarm is None:
            self.is_due = True

    def _can_close(self, frame: FrameType) -> bool:
        """Tell whether a window can end here: outside every op, and outside the capture of a CUDA graph."""
        cuda = sys.modules.get("torch.cuda")
        is_capturing = self._has_device and cuda and cuda.is_initialized() and cuda.is_current_stream_capturing()
        return not is_capturing and not _is_inside_torch(frame)

    def advance(self, frame: FrameType) -> bool:
        """End the window that is due, and open the next. Return True if this needs another event to do so."""
        if _thread.get_ident() != self._thread:
            return False
        if self._torch_import and not self._finish_torch_import(frame):
            return False
        self._tries += 1
        if not self._can_close(frame) and self._is_ready:
            self.is_due = self._tries < _TRIES or self._alarm is None
            return self._tries < _TRIES
        self.is_due = False
        self._tries = 0
        self._close_window()
        if self._is_ready and not self._is_off and self._events_left > 0 and self._has_time():
            self._open_window()
        elif self._first_opened_at:
            self._log.once("window")  # tells the reader that a part of the run was not profiled
        return False

    def before_fork(self) -> None:
        """Close the open window if that is safe, so that the child does not inherit a running profiler."""
        if self._alarm and _thread.get_ident() == self._thread and not _is_inside_torch(sys._getframe()):
            self._close_window()
            self.note_new_code()

    def after_fork_in_child(self) -> None:
        """Start again with empty totals. Stay off if the parent had a window open, or had initialised the GPU."""
        is_unusable = self._alarm is not None or self._has_device
        was_ready = self._is_ready
        self._reset()
        if is_unusable:
            self._is_off = True
        self._is_ready = was_ready
        self.is_due = False
        self.note_new_code()

    def finish(self) -> None:
        """Close the last window, and write the final totals."""
        if _thread.get_ident() == self._thread:
            self._close_window()
        if self._first_opened_at:
            self._write_totals()
        self._is_ready = self.is_due = False
