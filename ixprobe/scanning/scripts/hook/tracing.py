"""Events in Python 3.10 and 3.11, from a trace function that cannot write to a frame.

`sys.settrace` wraps its function in one that copies a frame's variables before each event and writes them back
after it. That undoes what other threads assigned meanwhile, and keeps deleted objects alive. `PyEval_SetTrace` takes
a C function and wraps nothing. It calls `function(object, frame, event, argument)` and expects 0, or -1 on an error.

`PyObject_RichCompareBool(object, frame, operator)` is such a function: it turns the events 0 to 3 into the calls
`__lt__`, `__le__`, `__eq__` and `__ne__` of our object. Unlike a ctypes callback, it lets an exception through, so a
KeyboardInterrupt that arrives inside the hook still reaches the program.
"""

from __future__ import annotations

import ctypes
import opcode
import sys
import threading

from . import names
from .compiled_calls import CompiledCalls
from .sightings import Sightings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType

_EVENTS_WATCHED = 400  # after something new has run, compiled calls are watched for this long
_CODES_KEPT = 200_000  # a program may compile code without end

_set_trace = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.py_object)(("PyEval_SetTrace", ctypes.pythonapi))
_COMPARE = ctypes.cast(ctypes.pythonapi.PyObject_RichCompareBool, ctypes.c_void_p)


class Events:
    """What the threads share: which functions have gone quiet, and which of them still need line events."""

    def __init__(self, sightings: Sightings) -> None:
        self.sightings = sightings
        self.quiet: dict[int, bool] = {}  # by a code's id: whether its lines are still traced
        self.lines_seen: set[tuple[int, int]] = set()
        self._kept: dict[int, CodeType] = {}  # so that those ids stay theirs
        self._compiled_names: set[str] = set()
        self._modules_seen = 0

    def start(self) -> None:
        threading.settrace(self.trace_this_thread)
        self.trace_this_thread()

    def trace_this_thread(self, *event: object) -> None:
        _set_trace(_COMPARE, _ThreadTracer(self))

    def wake(self) -> None:
        self.quiet.clear()

    def prod(self, thread: int) -> None:
        self.quiet.clear()
        frame = sys._current_frames().get(thread)
        if frame:  # its loop may call no Python at all
            frame.f_trace_lines = True

    def finish(self) -> None:
        tracer = sys.gettrace()
        if not isinstance(tracer, _ThreadTracer):
            self.sightings.log.once("gap", "a debugger or a coverage tool ended the tracing of functions")
            return
        sys.settrace(None)
        tracer.compiled_calls.stop()

    def keep_quiet(self, code: CodeType, *, with_lines: bool) -> None:
        if len(self._kept) < _CODES_KEPT:
            self.quiet[id(code)] = with_lines
            self._kept[id(code)] = code

    def _note_compiled_names(self) -> None:
        stack = self.sightings.stack
        modules = sys.modules.copy()
        for name in list(modules)[self._modules_seen :]:
            if stack.has(name) and type(modules[name]) is type(sys):
                members = vars(modules[name]).copy().items()
                self._compiled_names.update(key for key, member in members if names.of_compiled(member, stack))
        self._modules_seen = len(modules)

    def needs_line_events(self, code: CodeType) -> bool:
        """Tell whether the code may yet reach a line with an import, or with a call of a compiled function."""
        if len(sys.modules) != self._modules_seen:
            self._note_compiled_names()
        if opcode.opmap["IMPORT_NAME"] in code.co_code[::2] or "import_module" in code.co_names:
            return True
        return not self._compiled_names.isdisjoint(code.co_names)


class _ThreadTracer:
    """One thread's trace object. Each handler returns None, which the interpreter reads as 0."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._quiet = events.quiet
        self._sightings = events.sightings
        self._profiler = events.sightings.profiler
        self.compiled_calls = CompiledCalls()
        self._events_left = 0  # of the watch for compiled calls
        self._is_error_pending = False

    def __call__(self, *event: object) -> None:
        """Take over again when a program restores us with `sys.settrace(saved)`."""
        self._events.trace_this_thread()

    def _on_call(self, frame: FrameType) -> None:
        # This runs for every call in the program, so a quiet function costs one lookup.
        needs_lines = self._quiet.get(id(frame.f_code))
        if needs_lines is False and not self._events_left:
            frame.f_trace_lines = False
            return
        try:
            self._report_compiled_calls(frame.f_back)
            if needs_lines is None:
                needs_lines = self._report_start(frame)
            frame.f_trace_lines = needs_lines
        except Exception as error:
            self._sightings.log.fault(error)

    def _on_exception(self, frame: FrameType) -> None:
        """Await the handler's first line, since this event does not tell us the exception."""
        if self._is_error_pending or self._sightings.watches_imports_of(frame):
            self._is_error_pending = frame.f_trace_lines = True

    def _on_line(self, frame: FrameType) -> None:
        handled = sys.exc_info()[1]
        try:
            self._report_compiled_calls(frame)
            if self._is_error_pending and handled is not None:
                self._sightings.caught(handled)
            self._is_error_pending = False
            is_awaited = self._profiler.is_due and self._profiler.tend(frame)
            if self._sightings.watches_imports_of(frame) and self._quiet.get(id(frame.f_code), True):
                self._watch_a_new_line(frame)
            elif not is_awaited:
                frame.f_trace_lines = False
        except Exception as error:
            self._sightings.log.fault(error)

    def _on_return(self, frame: FrameType) -> None:
        if not self._events_left:
            return
        try:
            self._report_compiled_calls(frame)
        except Exception as error:
            self._sightings.log.fault(error)

    # PyTrace_CALL, PyTrace_EXCEPTION, PyTrace_LINE and PyTrace_RETURN are 0 to 3, as are Py_LT, Py_LE, Py_EQ and Py_NE.
    __lt__ = _on_call
    __le__ = _on_exception
    __eq__ = _on_line  # type: ignore[assignment]
    __ne__ = _on_return  # type: ignore[assignment]

    def _watch_compiled_calls(self) -> None:
        self._events_left = _EVENTS_WATCHED
        self.compiled_calls.start()

    def _watch_a_new_line(self, frame: FrameType) -> None:
        line = (id(frame.f_code), frame.f_lineno)
        if line not in self._events.lines_seen:
            self._events.lines_seen.add(line)
            self._watch_compiled_calls()

    def _report_compiled_calls(self, caller: FrameType | None) -> None:
        """Report the compiled calls since the last event. Only `caller` has run since then, so they are its calls."""
        if not self._events_left:
            return
        self._events_left -= 1
        for name in self.compiled_calls.stop():
            if self._sightings.stack.has(name):
                self._sightings.compiled_call(caller, name)
        if self._events_left:
            self.compiled_calls.start()

    def _report_start(self, frame: FrameType) -> bool:
        """Report a function that has not gone quiet, and return whether its lines are to be traced."""
        code = frame.f_code
        if "settrace" in code.co_names:  # a debugger may be starting, and it steps by line events
            _restore_line_events(frame)
            return True
        may_go_quiet = self._sightings.entered(frame)
        needs_lines = False
        if self._sightings.watches_imports_of(frame):
            self._watch_compiled_calls()
            needs_lines = not may_go_quiet or self._events.needs_line_events(code)
        is_awaited = self._profiler.is_due and self._profiler.tend(frame)
        if may_go_quiet and not is_awaited:
            self._events.keep_quiet(code, with_lines=needs_lines)
        return needs_lines


def _restore_line_events(frame: FrameType | None) -> None:
    while frame:
        frame.f_trace_lines = True
        frame = frame.f_back
