"""One line on a terminal that says what is being done. It is gone before anything else is written."""

import os
import sys
import time

from ixprobe.support.text import printable

_QUIET_SECONDS = 0.5  # quick commands show nothing
_PAUSE_SECONDS = 0.1
_BAR = 24
_WIDTH = 79
_ERASE = "\r\x1b[K"

_started, _owner = time.monotonic(), os.getpid()
_shown_at: float | None = None


def show(step: str, done: int, total: int) -> None:
    global _shown_at
    now = time.monotonic()
    is_too_soon = now - _started < _QUIET_SECONDS or (done > 0 and now - (_shown_at or 0) < _PAUSE_SECONDS)
    if is_too_soon or os.getpid() != _owner:
        return
    text = printable(step)
    if total:
        text += f" [{'#' * (_BAR * done // total):.<{_BAR}}] {100 * done // total}%"
    sys.stderr.write(_ERASE + text[:_WIDTH])
    sys.stderr.flush()
    _shown_at = now


def clear() -> None:
    global _shown_at
    if _shown_at is not None:
        sys.stderr.write(_ERASE)
        sys.stderr.flush()
        _shown_at = None
