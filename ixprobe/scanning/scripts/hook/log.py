"""One process's log: a Python literal on each line, written at once, so that a crash loses none."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import enum
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SHORTEST_SECRET = 4


def _is_from_a_signal_handler(error: BaseException) -> bool:
    """Python runs the program's handlers wherever it is, which may be inside the hook."""
    handlers = [getattr(_signal.getsignal(number), "__code__", None) for number in range(1, _signal.NSIG)]
    trace = error.__traceback__
    while trace and not any(trace.tb_frame.f_code is code for code in handlers):
        trace = trace.tb_next
    return trace is not None


class Log:
    def __init__(self, folder: str) -> None:
        self._folder, self._path = folder, ""
        self._written: set[tuple[object, ...]] = set()

    def begin(self) -> None:
        self._path = f"{self._folder}/{time.time_ns()}-{os.getpid()}"
        self._written = set()
        self.once("process", ".".join(map(str, sys.version_info[:3])))

    def once(self, *sighting: object) -> bool:
        """Whether it is new. The file is not kept open, since a program may close it and reuse its number."""
        if sighting in self._written:
            return False
        self._written.add(sighting)
        self._write(f"{self._path}.log", os.O_APPEND, sighting)
        return True

    def settings_quoted_in(self, message: str) -> None:
        """Log the variables and flags whose values a message quotes, so that ixprobe can redact the secret ones."""
        flags = [word.partition("=")[::2] for word in sys.argv]
        flags += zip(sys.argv, sys.argv[1:], strict=False)
        for name, value in (*os.environ.items(), *flags):
            parts = value.replace(":", " ").replace("@", " ").split()
            if any(part in message for part in parts if len(part) >= _SHORTEST_SECRET):
                self.once("setting", name, value)

    def totals(self, totals: object) -> None:
        self._write(f"{self._path}.part", os.O_TRUNC, totals)
        os.replace(f"{self._path}.part", f"{self._path}.totals")

    @staticmethod
    def _write(path: str, mode: int, value: object) -> None:
        file = os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600)
        try:
            os.write(file, f"{value!a}\n".encode())
        finally:
            os.close(file)

    def libraries(self) -> None:
        with open("/proc/self/maps", "rb") as maps:
            mapped = {line[line.find(b"/") : -1] for line in maps if b" r-xp " in line and b".so" in line}
        for path in mapped:
            self.once("library", os.fsdecode(path))

    def fault(self, error: Exception) -> None:
        """A fault in the hook is a gap, and never the program's trouble."""
        try:
            is_the_programs = _is_from_a_signal_handler(error)
            if not is_the_programs:
                self.once("gap", f"the hook met a {type(error).__name__}, so it may have missed something")
        except Exception:
            return
        if is_the_programs:
            raise error

    def guarded(self, function: Callable[[], None]) -> Callable[[], None]:
        def call() -> None:
            try:
                function()
            except Exception as error:
                self.fault(error)

        return call
