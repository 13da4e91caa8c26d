"""Progress reports from long-running work. Nothing is shown unless the command line sets a listener."""

import contextlib
from collections.abc import Callable, Iterator

Listener = Callable[[str, int, int], None]

_listeners: list[Listener] = []


def report(step: str, done: int, total: int) -> None:
    """Tell every listener how far a step has come. A `total` of 0 means that the total is unknown."""
    for listener in _listeners:
        listener(step, done, total)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send progress reports to the listener for the duration of a `with` block."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
