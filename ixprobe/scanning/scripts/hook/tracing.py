"""Events in Python 3.10 and 3.11, which cannot switch one function off.

`settrace` tells of Python calls alone, and is cheap. `setprofile` also tells of compiled calls, and is not. So that
is on only for a while after something new has run.
"""

from __future__ import annotations

import opcode
import sys
import threading

from . import names
from .sightings import Sightings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_EVENTS_WATCHED = 400
_CODES_KEPT = 200_000  # a program may compile code without end


class Events:
    def __init__(self, sightings: Sightings) -> None:
        self._sightings, self._profiler = sightings, sightings.profiler
        self._quiet: dict[int, Callable[..., Any] | None] = {}  # by a code's id, what still traces its lines
        self._kept: dict[int, CodeType] = {}  # so that those ids stay theirs
        self._lines: set[tuple[int, int]] = set()
        self._compiled_names: set[str] = set()
        self._modules_seen = self._events_left = 0
        self._on_call = self._call_tracer()

    def _call_tracer(self) -> Callable[..., Any]:
        quiet, started = self._quiet.get, self._started

        # This runs for every call in the program, so it does no more than it must.
        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            tracer: Any = quiet(id(frame.f_code), started)
            return started(frame) if tracer is started else tracer

        return on_call

    def start(self) -> None:
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def wake(self) -> None:
        self._quiet.clear()

    def prod(self, thread: int) -> None:
        self._quiet.clear()
        frame = sys._current_frames().get(thread)
        if frame and frame.f_trace is None:  # its loop may call no Python at all
            frame.f_trace = self._until_tended

    def finish(self) -> None:
        if sys.gettrace() is not self._on_call:
            self._sightings.log.once(
                "gap", "a debugger, a coverage tool or an interrupt ended the tracing of functions"
            )
            return
        sys.settrace(None)

    def _watch_compiled_calls(self) -> None:
        self._events_left = _EVENTS_WATCHED
        if sys.getprofile() is None:
            sys.setprofile(self._on_profile)

    def _on_profile(self, frame: FrameType, event: str, argument: object) -> None:
        try:
            self._events_left -= 1
            if event == "c_call":
                self._sightings.compiled(frame, argument)
            if self._events_left < 0:
                sys.setprofile(None)
        except Exception as error:
            self._sightings.log.fault(error)

    def _note_compiled_names(self) -> None:
        stack, modules = self._sightings.stack, sys.modules.copy()
        for name in list(modules)[self._modules_seen :]:
            if stack.has(name) and type(modules[name]) is type(sys):
                members = vars(modules[name]).copy().items()
                self._compiled_names.update(key for key, member in members if names.of_compiled(member, stack))
        self._modules_seen = len(modules)

    def _in_frame(self, frame: FrameType, event: str, argument: Any) -> Any:
        try:
            if event == "exception":
                self._sightings.raised(frame, argument[1])
            elif event == "line" and (id(frame.f_code), frame.f_lineno) not in self._lines:
                self._lines.add((id(frame.f_code), frame.f_lineno))
                self._watch_compiled_calls()
            if self._profiler.is_due:
                self._profiler.tend(frame)
        except Exception as error:
            self._sightings.log.fault(error)
        return self._in_frame

    def _until_tended(self, frame: FrameType, event: str, argument: object) -> None:
        try:
            if not (self._profiler.is_due and self._profiler.tend(frame)):
                frame.f_trace = None
        except Exception as error:
            self._sightings.log.fault(error)

    def _needs_its_lines(self, code: CodeType) -> bool:
        """It may yet reach a line with an import, or with a call of a compiled function."""
        if len(sys.modules) != self._modules_seen:
            self._note_compiled_names()
        has_import = opcode.opmap["IMPORT_NAME"] in code.co_code[::2] or "import_module" in code.co_names
        return has_import or not self._compiled_names.isdisjoint(code.co_names)

    def _started(self, frame: FrameType) -> Any:
        code, tracer = frame.f_code, None
        try:
            is_quiet, is_watched = self._sightings.entered(frame), self._sightings.watches_imports_of(frame)
            if is_watched:
                self._watch_compiled_calls()
                tracer = self._in_frame if not is_quiet or self._needs_its_lines(code) else None
            is_awaited = self._profiler.is_due and self._profiler.tend(frame)
            if is_quiet and not is_awaited and len(self._kept) < _CODES_KEPT:
                self._quiet[id(code)], self._kept[id(code)] = tracer, code
        except Exception as error:
            self._sightings.log.fault(error)
        return tracer
