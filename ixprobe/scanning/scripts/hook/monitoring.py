"""Events from `sys.monitoring`, in Python 3.12 and later. What has gone quiet is switched off, and costs nothing."""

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
    def __init__(self, sightings: Sightings) -> None:
        self._sightings, self._profiler = sightings, sightings.profiler
        self._tool = next(each for each in _TOOL_IDS if _monitoring.get_tool(each) is None)
        self._indirect_calls: dict[tuple[int, int], int] = {}
        self._last_targets: dict[tuple[int, int], object] = {}  # of the indirect calls that reach compiled code

    def start(self) -> None:
        events = _monitoring.events
        callbacks = {
            events.PY_START: self._started,
            events.CALL: self._call,
            events.JUMP: self._jump,
            events.RAISE: self._raised,
        }
        _monitoring.use_tool_id(self._tool, "ixprobe")
        for event, callback in callbacks.items():
            _monitoring.register_callback(self._tool, event, callback)
        _monitoring.set_events(self._tool, sum(callbacks))

    def wake(self) -> None:
        self._last_targets = dict.fromkeys(list(self._last_targets))
        _monitoring.restart_events()

    def prod(self, thread: int) -> None:
        _monitoring.restart_events()

    def finish(self) -> None:
        _monitoring.set_events(self._tool, 0)

    def _is_awaited(self, frame: FrameType) -> bool:
        return self._profiler.is_due and self._profiler.tend(frame)

    def _started(self, code: CodeType, offset: int) -> object:
        try:
            frame = sys._getframe(1)
            is_quiet = self._sightings.entered(frame)
            if self._is_awaited(frame) or not is_quiet:
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _jump(self, code: CodeType, offset: int, destination: int) -> object:
        """A loop may launch kernels and call nothing."""
        try:
            if self._is_awaited(sys._getframe(1)):
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _may_call_others(self, frame: FrameType, site: tuple[int, int], target: Any) -> bool:
        """A call that names its target has no other. One through a variable is watched for longer."""
        sightings, function = self._sightings, names.unbound(target)
        is_compiled = sightings.compiled(frame, function)
        if not is_compiled and not sightings.watches_imports_of(frame):
            return False
        known = sightings.functions.get(id(function.__code__)) if type(function) is type(names.unbound) else None
        if known and not known.is_forward:  # it may have gone quiet
            sightings.called(frame, known.name)
        if names.is_routine(function) and function.__name__ in frame.f_code.co_names:
            return False
        if is_compiled or site in self._last_targets:
            self._last_targets[site] = function if is_compiled else None
            return True
        calls = self._indirect_calls[site] = self._indirect_calls.get(site, 0) + 1
        return calls < _INDIRECT_CALLS_WATCHED

    def _call(self, code: CodeType, offset: int, target: Any, first: object) -> object:
        site = (id(code), offset)
        if self._last_targets.get(site) is target:
            return None
        try:
            frame = sys._getframe(1)
            may_call_others = self._may_call_others(frame, site, target)
            if self._is_awaited(frame) or may_call_others:
                return None
        except Exception as error:
            self._sightings.log.fault(error)
        return _monitoring.DISABLE

    def _raised(self, code: CodeType, offset: int, raised: BaseException) -> None:
        """This event cannot be switched off, and a steady run raises and catches all the time."""
        try:
            if isinstance(raised, ImportError) or code.co_code[offset] in names.IMPORTING:
                frame = sys._getframe(1)
                self._sightings.raised(frame, raised, offset, frame.f_lineno)
        except Exception as error:
            self._sightings.log.fault(error)
