"""Decide what to log for each event in the program: calls, layers, ops, kernels and failed imports.

After a few calls a function "goes quiet": it is not reported any more, and costs almost nothing. Each new layer
class "wakes" all functions, so that its calls are seen even if another layer has used the same functions before.
"""

from __future__ import annotations

import os
import sys
import time

from . import names, variables
from .log import Log
from .profiling import Profiler

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any, Protocol

    class Events(Protocol):
        """The source of events: `monitoring.Events` or `tracing.Events`."""

        def wake(self) -> None:
            """Report every function that has gone quiet once more."""

        def request_event(self, thread: int) -> None:
            """Make the given thread have an event soon. This is called from another thread."""

        def finish(self) -> None:
            """Stop reporting events."""


_CALLS_WATCHED = 3  # a function goes quiet after this many calls
_LAYER_CALLS_WATCHED = 1000  # one `forward` may serve many classes
_INSTANCE_CALLS_WATCHED = 30  # one layer instance may serve many callers
_WAKE_SECONDS = 1.0  # new code wakes the quiet functions at most this often
_LONGEST_MESSAGE = 2000


class Function:
    """A Python function of the stack that has run, and its call counts since they were last reset."""

    __slots__ = ("calls", "code", "is_forward", "name", "receivers")

    def __init__(self, code: CodeType, name: str) -> None:
        self.code = code  # kept alive, so that its id is not reused
        self.name = name
        self.calls = 0
        self.is_forward = code.co_name.startswith("forward") and code.co_varnames[:1] == ("self",)
        self.receivers: dict[tuple[int, int], int] = {}  # a forward's calls, by the ids of its object and class


class Sightings:
    """The recorder of one process. The event source calls its `on_` methods."""

    events: Events

    def __init__(self, log: Log, packages: tuple[str, ...], device_nodes: tuple[str, ...], with_kernels: bool) -> None:
        self.log = log
        self.stack = names.Stack(packages)
        self.profiler = Profiler(log, device_nodes, is_wanted=with_kernels, request_event=self._request_event)
        self.functions: dict[int, Function] = {}  # by the id of their code
        # Functions outside the stack that matter, by module and name. A handler returns whether it may go quiet.
        self._handlers_by_name: dict[tuple[str, str], Callable[[FrameType], bool]] = {
            ("torch._ops", "__call__"): self._on_op_call,
            ("triton.runtime.jit", "run"): self._on_triton_launch,
            ("importlib._bootstrap_external", "exec_module"): self._on_exec_module,
            ("_frozen_importlib_external", "exec_module"): self._on_exec_module,
            ("multiprocessing.util", "_exit_function"): self._on_multiprocessing_exit,
            **self.profiler.handlers,
        }
        self._handlers_by_code: dict[int, tuple[CodeType, Callable[[FrameType], bool]]] = {}
        self._files: set[str] = set()
        self._layers: set[type] = set()
        self._launches: set[tuple[int, int]] = set()
        self._woken_at = 0.0
        self._last_failure: tuple[int, object] = (0, None)

    def _request_event(self, thread: int) -> None:
        self.events.request_event(thread)

    def _wake_all(self) -> None:
        """Reset all call counts, and have the quiet functions reported again."""
        for function in list(self.functions.values()):
            function.calls = 0
            function.receivers = {}
        self._launches.clear()
        self.events.wake()

    def _note_new_code(self) -> None:
        """Resume profiling. Unless that was done recently, also log the libraries and wake quiet functions."""
        self.profiler.note_new_code()
        if time.monotonic() > self._woken_at + _WAKE_SECONDS:  # new code may call old code in new ways
            self._woken_at = time.monotonic()
            self.log.write_libraries()
            self.events.wake()

    def _op_in(self, frame: FrameType) -> str | None:
        """Return the name of the torch op that this frame is calling, or None for any other frame."""
        handled = self._handlers_by_code.get(id(frame.f_code))
        if handled is None or handled[1] != self._on_op_call:
            return None
        op = names.receiver(frame)
        if type(op).__name__.endswith(("OpOverload", "OpOverloadPacket")):
            return names.of_op(op)
        return None

    def _layer_and_caller(self, frame: FrameType | None) -> tuple[str, str]:
        """Return the innermost layer, and the innermost op or function of the stack, at a frame. Each may be empty."""
        caller = ""
        while frame:
            function = self.functions.get(id(frame.f_code))
            if function and not caller:
                caller = function.name
            if function and function.is_forward:
                return names.of_class(type(names.receiver(frame))), caller
            if not caller:
                caller = self._op_in(frame) or ""
            if caller and not self._layers:  # no layer has run yet, so none is further up
                break
            frame = frame.f_back
        return "", caller

    def log_call(self, frame: FrameType | None, callee: str) -> None:
        """Log a call from this frame, with its layer and caller. Direct recursion is left out."""
        layer, caller = self._layer_and_caller(frame)
        if caller != callee:
            self.log.once("call", layer, caller, callee)

    def _on_forward(self, frame: FrameType, function: Function) -> None:
        """Log a call of a layer's `forward` method, and the layer's class and bases if they are new."""
        instance = names.receiver(frame)
        kind = type(instance)
        receiver = (id(instance), id(kind))
        calls = function.receivers[receiver] = function.receivers.get(receiver, 0) + 1
        if calls > _INSTANCE_CALLS_WATCHED:
            return
        layer = names.of_class(kind)
        outer, caller = self._layer_and_caller(frame.f_back)
        if kind not in self._layers:
            bases = tuple(map(names.of_class, kind.__mro__[1:-1]))  # without the class itself and `object`
            if self.log.once("layer", layer, bases):
                self._layers.add(kind)
                self.profiler.note_new_code()
                self._wake_all()
        if outer != layer:
            self.log.once("call", outer, caller, layer)
            caller = ""
        self.log.once("call", layer, caller, function.name)

    def _register_function(self, frame: FrameType, module: str) -> Function | None:
        """Start counting a function of the stack at its first call. Return None if its code has no name."""
        name = names.of_function(frame)
        if name is None:
            return None
        function = self.functions[id(frame.f_code)] = Function(frame.f_code, name)
        self.log.once("module", module, frame.f_code.co_filename)
        self._note_new_code()
        return function

    def _on_start_outside_stack(self, frame: FrameType, module: object) -> bool:
        """Run the handler of a function outside the stack, if it has one. Return whether it may go quiet."""
        code = frame.f_code
        handler = self._handlers_by_name.get((module, code.co_name)) if isinstance(module, str) else None
        if handler:
            self._handlers_by_code[id(code)] = (code, handler)
            return handler(frame)
        if code.co_filename not in self._files:
            self._files.add(code.co_filename)
            self.profiler.note_new_code()
        return True

    def on_function_start(self, frame: FrameType) -> bool:
        """Handle the start of a Python function, and return whether it may go quiet."""
        function = self.functions.get(id(frame.f_code))
        if function is None:
            handled = self._handlers_by_code.get(id(frame.f_code))
            if handled:
                return handled[1](frame)
            module = frame.f_globals.get("__name__")
            if not self.stack.has(module):
                return self._on_start_outside_stack(frame, module)
            function = self._register_function(frame, str(module))
            if function is None:
                return True
        function.calls += 1
        if function.is_forward:
            self._on_forward(frame, function)
            return function.calls > _LAYER_CALLS_WATCHED
        self.log_call(frame.f_back, function.name)
        return function.calls > _CALLS_WATCHED

    def on_call(self, frame: FrameType, target: Any) -> bool:
        """Handle a call of any target. Log it and return True if it is a compiled function of the stack."""
        if target is os._exit:  # it skips `atexit`
            self.finish()
        name = names.of_compiled(target, self.stack)
        if name is None:
            return False
        self.log_compiled_call(frame, name)
        return True

    def log_compiled_call(self, caller: FrameType | None, name: str) -> None:
        """Log a compiled function of the stack, and its call from the frame `caller`."""
        if self.log.once("compiled", name):
            self._note_new_code()
        self.log_call(caller, name)

    def _is_first_launch(self, frame: FrameType, launched: object) -> bool:
        """Tell whether the calling function runs this op or kernel for the first time since the last reset."""
        caller = frame.f_back
        while caller and caller.f_globals.get("__package__") == "triton.runtime":
            caller = caller.f_back
        key = (id(launched), id(caller and caller.f_code))
        if key in self._launches:
            return False
        self._launches.add(key)
        return True

    def _is_inside_import(self, frame: FrameType | None) -> bool:
        """Tell whether an import is running between this frame and the nearest function of the stack.

        Packages call their own ops as they load, to get a version for example. That is not part of the program's work.
        """
        while frame and id(frame.f_code) not in self.functions:
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return True
            frame = frame.f_back
        return False

    def _on_op_call(self, frame: FrameType) -> bool:
        """Log a torch op and its caller. This never goes quiet, since all ops share one `__call__`."""
        if not self._is_first_launch(frame, names.receiver(frame)):
            return False
        op = self._op_in(frame)
        if op and not self._is_inside_import(frame):
            if self.log.once("op", op, names.is_defined_by_compiled_code(op)):
                self.profiler.note_new_code()
            self.log_call(frame.f_back, op)
        return False

    def _on_triton_launch(self, frame: FrameType) -> bool:
        """Log a Triton kernel and its caller, unless the call only compiles it. This never goes quiet."""
        kernel = names.receiver(frame)
        if self._is_first_launch(frame, kernel) and not variables.read(frame, "warmup"):
            if self.log.once("triton", names.of_triton(kernel)):
                self.profiler.note_new_code()
            self.log_call(frame.f_back, names.of_triton(kernel))
        return False

    def _on_exec_module(self, frame: FrameType) -> bool:
        """Log the mapped libraries when an extension module has been loaded."""
        if type(names.receiver(frame)).__name__ != "ExtensionFileLoader":
            return True
        self.log.write_libraries()
        return False

    def _on_multiprocessing_exit(self, frame: FrameType) -> bool:
        """Write the last results of a multiprocessing child, which may exit without running `atexit`."""
        self.profiler.finish()
        self.log.write_libraries()
        return False

    def is_stack_or_script(self, frame: FrameType) -> bool:
        """Tell whether a frame runs code of the stack or of the main script."""
        module = frame.f_globals.get("__name__")
        return module == "__main__" or self.stack.has(module)

    def on_raise(self, frame: FrameType, error: BaseException, offset: int, line: int) -> None:
        """Note a failed import, in the innermost frame of the stack or the script that its error passes through."""
        if not self.is_stack_or_script(frame) or self._last_failure == (id(error), error.args[:1]):
            return
        imported = names.being_imported(frame.f_code, offset)
        if imported is None and not isinstance(error, ImportError):
            return
        self._last_failure = (id(error), error.args[:1])
        name = imported or names.module_that_raised(error, frame) or getattr(error, "name", None) or ""
        if self.log.once("import", name, frame.f_globals["__name__"], frame.f_code.co_filename, line):
            message = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
            self.log.once("error", name, line, message)
            self.log.write_quoted_settings(message)

    def on_caught(self, error: BaseException) -> None:
        """Note a failed import from the traceback of an error that is being handled."""
        entries = []
        entry = error.__traceback__
        while entry:
            entries.append(entry)
            entry = entry.tb_next
        for entry in reversed(entries):
            self.on_raise(entry.tb_frame, error, entry.tb_lasti, entry.tb_lineno)

    def after_fork_in_parent(self) -> None:
        """Wake the quiet functions if the profiler needs an event to open its next window."""
        if self.profiler.is_due:
            self.events.wake()

    def after_fork_in_child(self) -> None:
        """Start a new log for the child, in which every function and layer is new again."""
        self.log.begin()
        self.functions = {}
        self._layers = set()
        self.profiler.after_fork_in_child()
        self._wake_all()

    def finish(self) -> None:
        """Stop recording, and log any uncaught exception and the end of the process."""
        self.profiler.finish()
        self.log.write_libraries()
        self.events.finish()
        fatal = getattr(sys, "last_value", None)  # Python sets this when it prints an uncaught exception
        if fatal is not None:
            message = ""
            if self._last_failure[0] == id(fatal):  # the text is kept only for a failed import
                message = f"{type(fatal).__name__}: {fatal}"[:_LONGEST_MESSAGE]
            self.log.once("fatal", message)
        self.log.once("end")
