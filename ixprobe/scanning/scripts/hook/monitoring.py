"""Receive events from `sys.monitoring`, on Python 3.12 and later.

A callback that returns DISABLE switches its event off at that place in the code, which then costs nothing.
"""

from __future__ import annotations

import sys

from . import names
from .sightings import Sightings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_TOOL_IDS = (4, 3)  # the others are for debuggers, coverage, profilers and optimisers
_INDIRECT_CALLS_WATCHED = 300

_monitoring: Any = getattr(sys, "monitoring", None)


class Events:
    """The event source for Python 3.12 and later. `sightings.Events` documents the methods that others call."""

    def __init__(self, sightings: Sightings) -> None:
        self._sightings = sightings
        self._profiler = sightings.profiler
        self._tool = next(tool for tool in _TOOL_IDS if _monitoring.get_tool(tool) is None)
        # Both are keyed by call site: the code's id and the instruction's offset.
        self._indirect_calls: dict[tuple[int, int], int] = {}  # the number of calls through a variable
        self._last_targets: dict[tuple[int, int], object] = {}  # for the indirect calls that reach compiled code

    def start(self) -> None:
        """Register the callbacks, and switch their events on."""
        events = _monitoring.events
        callbacks = {
            events.PY_START: self._on_start,
            events.CALL: self._on_call,
            events.JUMP: self._on_jump,
            events.RAISE: self._on_raise,
        }
        _monitoring.use_tool_id(self._tool, "ixprobe")
        for event, callback in callbacks.items():
            _monitoring.register_callback(self._tool, event, callback)
        _monitoring.set_events(self._tool, sum(callbacks))

    def wake(self) -> None:
        self._last_targets = dict.fromkeys(list(self._last_targets))
        _monitoring.restart_events()

    def request_event(self, thread: int) -> None:
        _monitoring.restart_events()

    def finish(self) -> None:
        _monitoring.set_events(self._tool, 0)

    def _profiler_needs_event(self, frame: FrameType) -> bool:
        """Advance the profiler if it is due, and tell whether it needs a further event."""
        return self._profiler.is_due and self._profiler.advance(frame)

    def _on_start(self, code: CodeType, offset: int) -> object:
        """Report the start of a Python function, and disable the event once the function has gone quiet."""
        try:
            frame = sys._getframe(1)
            is_quiet = self._sightings.on_function_start(frame)
            if self._profiler_needs_event(frame) or not is_quiet:
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _on_jump(self, code: CodeType, offset: int, destination: int) -> object:
        """Advance the profiler in a loop, which may launch kernels without starting any Python function."""
        try:
            if self._profiler_needs_event(sys._getframe(1)):
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _report_call(self, frame: FrameType, site: tuple[int, int], target: Any) -> bool:
        """Report a call, and return whether to keep watching its call site.

        A call that names its target will have no other. A call through a variable may, so it is watched for longer.
        """
        sightings = self._sightings
        function = names.unbound(target)
        is_compiled = sightings.on_call(frame, function)
        if not is_compiled and not sightings.is_stack_or_script(frame):
            return False
        if type(function) is type(names.unbound):  # a Python function; this avoids importing `types`
            known = sightings.functions.get(id(function.__code__))
            if known and not known.is_forward:  # it may have gone quiet, and would then miss this caller
                sightings.log_call(frame, known.name)
        if names.is_routine(function) and function.__name__ in frame.f_code.co_names:
            return False
        if is_compiled or site in self._last_targets:
            self._last_targets[site] = function if is_compiled else None
            return True
        calls = self._indirect_calls[site] = self._indirect_calls.get(site, 0) + 1
        return calls < _INDIRECT_CALLS_WATCHED

    def _on_call(self, code: CodeType, offset: int, target: Any, first: object) -> object:
        """Report a call, and disable the event once its call site can show nothing new."""
        site = (id(code), offset)
        if self._last_targets.get(site) is target:
            return None
        try:
            frame = sys._getframe(1)
            keep_watching = self._report_call(frame, site, target)
            if self._profiler_needs_event(frame) or keep_watching:
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _on_raise(self, code: CodeType, offset: int, raised: BaseException) -> None:
        """Report an exception that may be a failed import.

        The check must be cheap: this event cannot be disabled, and a normal run raises exceptions all the time.
        """
        try:
            if isinstance(raised, ImportError) or code.co_code[offset] in names.IMPORT_OPCODES:
                frame = sys._getframe(1)
                self._sightings.on_raise(frame, raised, offset, frame.f_lineno)
        except Exception as error:
            self._sightings.log.fault(error)
