"""Receive events on Python 3.10 and 3.11, from a trace function that cannot write to a frame.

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

_EVENTS_WATCHED = 400  # after something new has run, compiled calls are watched for this many events
_CODES_KEPT = 200_000  # a limit, since a program may compile any amount of code

_set_trace = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.py_object)(("PyEval_SetTrace", ctypes.pythonapi))
_COMPARE = ctypes.cast(ctypes.pythonapi.PyObject_RichCompareBool, ctypes.c_void_p)


class Events:
    """The event source for Python 3.10 and 3.11, with the state that all threads share.

    It knows which functions have gone quiet, and which of them still need line events.
    """

    def __init__(self, sightings: Sightings) -> None:
        self.sightings = sightings
        self.quiet: dict[int, bool] = {}  # by a code's id: whether its lines are still traced
        self.lines_seen: set[tuple[int, int]] = set()
        self._kept: dict[int, CodeType] = {}  # keeps those code objects alive, so that their ids are not reused
        self._compiled_names: set[str] = set()
        self._modules_seen = 0

    def start(self) -> None:
        """Trace this thread, and every thread that `threading` starts later."""
        threading.settrace(self.trace_this_thread)
        self.trace_this_thread()

    def trace_this_thread(self, *event: object) -> None:
        """Install a new tracer in the calling thread. As a trace function, this replaces itself."""
        _set_trace(_COMPARE, _ThreadTracer(self))

    def wake(self) -> None:
        self.quiet.clear()

    def request_event(self, thread: int) -> None:
        self.quiet.clear()
        frame = sys._current_frames().get(thread)
        if frame:  # its loop may call no Python at all
            frame.f_trace_lines = True

    def finish(self) -> None:
        """Stop tracing this thread, or log a gap if another tool has replaced the tracer."""
        tracer = sys.gettrace()
        if not isinstance(tracer, _ThreadTracer):
            self.sightings.log.once("gap", "a debugger or a coverage tool ended the tracing of functions")
            return
        sys.settrace(None)
        tracer.compiled_calls.stop()

    def keep_quiet(self, code: CodeType, *, with_lines: bool) -> None:
        """Stop reporting the calls of this code. With `with_lines`, its lines are still traced."""
        if len(self._kept) < _CODES_KEPT:
            self.quiet[id(code)] = with_lines
            self._kept[id(code)] = code

    def _note_compiled_names(self) -> None:
        """Collect the names of the compiled functions in the stack's newly imported modules."""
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
        self._events_left = 0  # until the watch for compiled calls ends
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
        """Ask for the handler's first line event, since this event does not give us the exception."""
        if self._is_error_pending or self._sightings.is_stack_or_script(frame):
            self._is_error_pending = frame.f_trace_lines = True

    def _on_line(self, frame: FrameType) -> None:
        """Report compiled calls and a caught error, advance the profiler, and stop needless line events."""
        handled = sys.exc_info()[1]
        try:
            self._report_compiled_calls(frame)
            if self._is_error_pending and handled is not None:
                self._sightings.on_caught(handled)
            self._is_error_pending = False
            profiler_needs_event = self._profiler.is_due and self._profiler.advance(frame)
            if self._sightings.is_stack_or_script(frame) and self._quiet.get(id(frame.f_code), True):
                self._watch_a_new_line(frame)
            elif not profiler_needs_event:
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
        """Start watching compiled calls if this line runs for the first time."""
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
                self._sightings.log_compiled_call(caller, name)
        if self._events_left:
            self.compiled_calls.start()

    def _report_start(self, frame: FrameType) -> bool:
        """Report a function that has not gone quiet, and return whether its lines are to be traced."""
        code = frame.f_code
        if "settrace" in code.co_names:  # a debugger may be starting, and it steps by line events
            _restore_line_events(frame)
            return True
        may_go_quiet = self._sightings.on_function_start(frame)
        needs_lines = False
        if self._sightings.is_stack_or_script(frame):
            self._watch_compiled_calls()
            needs_lines = not may_go_quiet or self._events.needs_line_events(code)
        profiler_needs_event = self._profiler.is_due and self._profiler.advance(frame)
        if may_go_quiet and not profiler_needs_event:
            self._events.keep_quiet(code, with_lines=needs_lines)
        return needs_lines


def _restore_line_events(frame: FrameType | None) -> None:
    """Switch line events back on in a frame and all its callers."""
    while frame:
        frame.f_trace_lines = True
        frame = frame.f_back
