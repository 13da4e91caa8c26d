"""What an event in the program means for the record.

A function goes quiet after a few calls, and then costs next to nothing. Each new kind of layer wakes all again,
so that what lies under it is seen, though another layer has used the same functions before.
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
        def wake(self) -> None:
            """Everything that went quiet is reported once more."""

        def prod(self, thread: int) -> None:
            """Called from another thread: see that this one has an event soon."""

        def finish(self) -> None: ...


_CALLS_WATCHED = 3
_LAYER_CALLS_WATCHED = 1000  # one `forward` may serve many classes
_OBJECT_CALLS_WATCHED = 30  # one object may serve many callers
_WAKE_SECONDS = 1.0
_LONGEST_MESSAGE = 2000


class Function:
    __slots__ = ("calls", "code", "is_forward", "name", "receivers")

    def __init__(self, code: CodeType, name: str) -> None:
        self.code, self.name, self.calls = code, name, 0  # the code is held, so that its id stays its own
        self.is_forward = code.co_name.startswith("forward") and code.co_varnames[:1] == ("self",)
        self.receivers: dict[tuple[int, int], int] = {}  # a forward's calls, by the ids of its object and class


class Sightings:
    events: Events

    def __init__(self, log: Log, packages: tuple[str, ...], device_nodes: tuple[str, ...], with_kernels: bool) -> None:
        self.log, self.stack = log, names.Stack(packages)
        self.profiler = Profiler(log, device_nodes, is_wanted=with_kernels, prod=self._prod)
        self.functions: dict[int, Function] = {}
        self._outside: dict[tuple[str, str], Callable[[FrameType], bool]] = {
            ("torch._ops", "__call__"): self._op,
            ("triton.runtime.jit", "run"): self._triton,
            ("importlib._bootstrap_external", "exec_module"): self._module_loaded,
            ("_frozen_importlib_external", "exec_module"): self._module_loaded,
            ("multiprocessing.util", "_exit_function"): self._ending,
            **self.profiler.watched,
        }
        self.special_modules = {module for module, _ in self._outside}
        self._special: dict[int, tuple[CodeType, Callable[[FrameType], bool]]] = {}
        self._files: set[str] = set()
        self._layers: set[type] = set()
        self._launches: set[tuple[int, int]] = set()
        self._woken_at = 0.0
        self._last_failure: tuple[int, object] = (0, None)

    def _prod(self, thread: int) -> None:
        self.events.prod(thread)

    def _wake_all(self) -> None:
        for function in list(self.functions.values()):
            function.calls, function.receivers = 0, {}
        self._launches.clear()
        self.events.wake()

    def _news(self) -> None:
        self.profiler.news()
        if time.monotonic() > self._woken_at + _WAKE_SECONDS:  # new code may call old code in new ways
            self._woken_at = time.monotonic()
            self.log.libraries()
            self.events.wake()

    def _op_in(self, frame: FrameType) -> str | None:
        special = self._special.get(id(frame.f_code))
        if special is None or special[1] != self._op:
            return None
        op = names.receiver(frame)
        return names.of_op(op) if type(op).__name__.endswith(("OpOverload", "OpOverloadPacket")) else None

    def _place(self, frame: FrameType | None) -> tuple[str, str]:
        """The innermost layer, and the innermost function or op of the stack, at this frame."""
        caller = ""
        while frame:
            function = self.functions.get(id(frame.f_code))
            if function and function.is_forward:
                return names.of_class(type(names.receiver(frame))), caller or function.name
            caller = caller or (function.name if function else self._op_in(frame)) or ""
            if caller and not self._layers:
                break
            frame = frame.f_back
        return "", caller

    def called(self, frame: FrameType | None, callee: str) -> None:
        layer, caller = self._place(frame)
        if caller != callee:
            self.log.once("call", layer, caller, callee)

    def _layer(self, frame: FrameType, function: Function) -> None:
        own = names.receiver(frame)
        kind = type(own)
        receiver = (id(own), id(kind))
        calls = function.receivers[receiver] = function.receivers.get(receiver, 0) + 1
        if calls > _OBJECT_CALLS_WATCHED:
            return
        layer, (outer, caller) = names.of_class(kind), self._place(frame.f_back)
        if kind not in self._layers and self.log.once("layer", layer, tuple(map(names.of_class, kind.__mro__[1:-1]))):
            self._layers.add(kind)
            self.profiler.news()
            self._wake_all()
        if outer != layer:
            self.log.once("call", outer, caller, layer)
            caller = ""
        self.log.once("call", layer, caller, function.name)

    def _first_call(self, frame: FrameType, module: str) -> Function | None:
        name = names.of_function(frame)
        if name is None:
            return None
        function = self.functions[id(frame.f_code)] = Function(frame.f_code, name)
        self.log.once("module", module, frame.f_code.co_filename)
        self._news()
        return function

    def _outside_the_stack(self, frame: FrameType, module: object) -> bool:
        code = frame.f_code
        handler = self._outside.get((module, code.co_name)) if isinstance(module, str) else None
        if handler:
            self._special[id(code)] = (code, handler)
            return handler(frame)
        if code.co_filename not in self._files:
            self._files.add(code.co_filename)
            self.profiler.news()
        return True

    def entered(self, frame: FrameType) -> bool:
        """A Python function starts. True if it may go quiet."""
        function = self.functions.get(id(frame.f_code))
        if function is None:
            special = self._special.get(id(frame.f_code))
            if special:
                return special[1](frame)
            module = frame.f_globals.get("__name__")
            if not self.stack.has(module):
                return self._outside_the_stack(frame, module)
            function = self._first_call(frame, str(module))
            if function is None:
                return True
        function.calls += 1
        if function.is_forward:
            self._layer(frame, function)
            return function.calls > _LAYER_CALLS_WATCHED
        self.called(frame.f_back, function.name)
        return function.calls > _CALLS_WATCHED

    def compiled(self, frame: FrameType, target: Any) -> bool:
        """Something is called. True if it is a compiled function of the stack."""
        if target is os._exit:
            self.finish()
        name = names.of_compiled(target, self.stack)
        if name is None:
            return False
        self.compiled_call(frame, name)
        return True

    def compiled_call(self, caller: FrameType | None, name: str) -> None:
        if self.log.once("compiled", name):
            self._news()
        self.called(caller, name)

    def _is_first_launch(self, frame: FrameType, launched: object) -> bool:
        caller = frame.f_back
        while caller and caller.f_globals.get("__package__") == "triton.runtime":
            caller = caller.f_back
        key = (id(launched), id(caller and caller.f_code))
        if key in self._launches:
            return False
        self._launches.add(key)
        return True

    def _is_a_strangers_import(self, frame: FrameType | None) -> bool:
        """Packages ask their own ops for a version as they load, which is no part of the work."""
        while frame and id(frame.f_code) not in self.functions:
            if frame.f_code.co_filename.startswith("<frozen importlib"):
                return True
            frame = frame.f_back
        return False

    def _op(self, frame: FrameType) -> bool:
        if not self._is_first_launch(frame, names.receiver(frame)):
            return False
        op = self._op_in(frame)
        if op and not self._is_a_strangers_import(frame):
            if self.log.once("op", op, names.is_defined_by_compiled_code(op)):
                self.profiler.news()
            self.called(frame.f_back, op)
        return False

    def _triton(self, frame: FrameType) -> bool:
        kernel = names.receiver(frame)
        if self._is_first_launch(frame, kernel) and not variables.read(frame, "warmup"):
            if self.log.once("triton", names.of_triton(kernel)):
                self.profiler.news()
            self.called(frame.f_back, names.of_triton(kernel))
        return False

    def _module_loaded(self, frame: FrameType) -> bool:
        if type(names.receiver(frame)).__name__ != "ExtensionFileLoader":
            return True
        self.log.libraries()
        return False

    def _ending(self, frame: FrameType) -> bool:
        """A child of multiprocessing may leave without running `atexit`."""
        self.profiler.finish()
        self.log.libraries()
        return False

    def watches_imports_of(self, frame: FrameType) -> bool:
        module = frame.f_globals.get("__name__")
        return module == "__main__" or self.stack.has(module)

    def raised(self, frame: FrameType, error: BaseException, offset: int, line: int) -> None:
        """Note a failed import, in the innermost frame of the stack or the script that its error passes through."""
        if not self.watches_imports_of(frame) or self._last_failure == (id(error), error.args[:1]):
            return
        imported = names.being_imported(frame.f_code, offset)
        if imported is None and not isinstance(error, ImportError):
            return
        self._last_failure = (id(error), error.args[:1])
        name = imported or getattr(error, "name", None) or ""
        if self.log.once("import", name, frame.f_globals["__name__"], frame.f_code.co_filename, line):
            message = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
            self.log.once("error", name, line, message)
            self.log.settings_quoted_in(message)

    def caught(self, error: BaseException) -> None:
        """Note a failed import from the traceback of an error that is being handled."""
        entries = []
        entry = error.__traceback__
        while entry:
            entries.append(entry)
            entry = entry.tb_next
        for entry in reversed(entries):
            self.raised(entry.tb_frame, error, entry.tb_lasti, entry.tb_lineno)

    def after_fork_in_parent(self) -> None:
        if self.profiler.is_due:
            self.events.wake()

    def after_fork_in_child(self) -> None:
        self.log.begin()
        self.functions, self._layers = {}, set()
        self.profiler.after_fork_in_child()
        self._wake_all()

    def finish(self) -> None:
        self.profiler.finish()
        self.log.libraries()
        self.events.finish()
        fatal = getattr(sys, "last_value", None)
        if fatal is not None:
            self.log.once(
                "fatal",
                f"{type(fatal).__name__}: {fatal}"[:_LONGEST_MESSAGE] if self._last_failure[0] == id(fatal) else "",
            )
        self.log.once("end")
