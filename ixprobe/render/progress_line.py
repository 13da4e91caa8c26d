"""The progress line on a terminal's stderr. It is erased before anything else is written."""

import os
import sys
import time

from ixprobe.support.text import printable

_QUIET_SECONDS = 0.5  # quick commands show nothing
_PAUSE_SECONDS = 0.1  # the shortest time between two updates of one step
_BAR_WIDTH = 24
_WIDTH = 79
_ERASE = "\r\x1b[K"  # go to the start of the line, and erase to its end

_started = time.monotonic()
_owner_pid = os.getpid()  # forked workers must not draw
_shown_at: float | None = None  # None while no line is on the screen


def show(step: str, done: int, total: int) -> None:
    """Draw the step's name, with a progress bar if `total` is not 0. Updates that come too soon are dropped."""
    global _shown_at
    now = time.monotonic()
    if now - _started < _QUIET_SECONDS:
        return
    if done > 0 and now - (_shown_at or 0) < _PAUSE_SECONDS:
        return
    if os.getpid() != _owner_pid:
        return
    text = printable(step)
    if total:
        filled = "#" * (_BAR_WIDTH * done // total)
        text += f" [{filled.ljust(_BAR_WIDTH, '.')}] {100 * done // total}%"
    sys.stderr.write(_ERASE + text[:_WIDTH])
    sys.stderr.flush()
    _shown_at = now


def clear() -> None:
    """Erase the progress line, if one is shown."""
    global _shown_at
    if _shown_at is not None:
        sys.stderr.write(_ERASE)
        sys.stderr.flush()
        _shown_at = None
