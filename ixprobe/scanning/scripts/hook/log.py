"""Write one process's log: a Python literal on each line, unbuffered, so that a crash loses no line."""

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
    """Tell whether one of the program's signal handlers raised this error. Python may run them inside the hook."""
    handlers = [getattr(_signal.getsignal(number), "__code__", None) for number in range(1, _signal.NSIG)]
    trace = error.__traceback__
    while trace:
        if any(trace.tb_frame.f_code is code for code in handlers):
            return True
        trace = trace.tb_next
    return False


class Log:
    """The log of this process. Each row is a tuple that starts with its kind; `recording/logs.py` reads them."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._path = ""  # without its suffix
        self._written: set[tuple[object, ...]] = set()

    def begin(self) -> None:
        """Start a new log for this process, at its start or after a fork."""
        self._path = f"{self._folder}/{time.time_ns()}-{os.getpid()}"
        self._written = set()
        self.once("process", ".".join(map(str, sys.version_info[:3])))

    def once(self, *row: object) -> bool:
        """Write a row unless it was written before. Return whether it was new."""
        if row in self._written:
            return False
        self._written.add(row)
        self._write(f"{self._path}.log", os.O_APPEND, row)
        return True

    def write_quoted_settings(self, message: str) -> None:
        """Log the variables and flags whose values a message quotes, so that ixprobe can redact the secret ones."""
        flags = [word.partition("=")[::2] for word in sys.argv]  # --name=value
        flags += zip(sys.argv, sys.argv[1:], strict=False)  # --name value
        for name, value in (*os.environ.items(), *flags):
            parts = value.replace(":", " ").replace("@", " ").split()  # as in a URL's user:password@host
            if any(part in message for part in parts if len(part) >= _SHORTEST_SECRET):
                self.once("setting", name, value)

    def write_totals(self, totals: object) -> None:
        """Replace the file of profiler totals atomically."""
        self._write(f"{self._path}.part", os.O_TRUNC, totals)
        os.replace(f"{self._path}.part", f"{self._path}.totals")

    @staticmethod
    def _write(path: str, mode: int, value: object) -> None:
        # The file is not kept open, since the program may close its descriptor and reuse the number.
        file = os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o600)
        try:
            os.write(file, f"{value!a}\n".encode())
        finally:
            os.close(file)

    def write_libraries(self) -> None:
        """Log the shared libraries that are mapped as executable in this process."""
        with open("/proc/self/maps", "rb") as maps:
            mapped = {line[line.find(b"/") : -1] for line in maps if b" r-xp " in line and b".so" in line}
        for path in mapped:
            self.once("library", os.fsdecode(path))

    def fault(self, error: Exception) -> None:
        """Log an error inside the hook as a gap, so that it never reaches the program.

        An error that the program's own signal handler raised is raised again.
        """
        try:
            is_from_program = _is_from_a_signal_handler(error)
            if not is_from_program:
                self.once("gap", f"the hook met a {type(error).__name__}, so it may have missed something")
        except Exception:
            return
        if is_from_program:
            raise error

    def guarded(self, function: Callable[[], None]) -> Callable[[], None]:
        """Wrap a function so that its errors go to `fault`."""

        def call() -> None:
            try:
                function()
            except Exception as error:
                self.fault(error)

        return call
