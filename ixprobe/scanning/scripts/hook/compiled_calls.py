"""Watch calls of compiled functions on Python 3.10 and 3.11, with cProfile's engine.

`sys.setprofile` reports such calls too, but it copies each frame's variables and writes them back. The engine is
written in C and touches no frame.
"""

from __future__ import annotations

import _lsprof
import sys

_LABEL_START = "<built-in method "


class CompiledCalls(_lsprof.Profiler):
    """One thread's profiler for compiled calls. It stays off while the program has a profiler of its own."""

    def __call__(self, *event: object) -> None:
        """Turn profiling off when a program restores this object with `sys.setprofile(saved)`."""
        sys.setprofile(None)

    def start(self) -> None:
        """Start watching, unless another profiler is active."""
        if sys.getprofile() is None:
            self.enable(subcalls=False, builtins=True)

    def stop(self) -> list[str]:
        """Stop watching, and return the dotted names of the compiled functions that were called."""
        active: object = sys.getprofile()
        if active is self:
            self.disable()
        labels = [entry.code for entry in self.getstats() if isinstance(entry.code, str)]
        self.clear()
        return [label.removeprefix(_LABEL_START).strip("<>") for label in labels]
