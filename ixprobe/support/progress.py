"""How far long work has come. Nothing is shown unless the command line sets a listener."""

import contextlib
from collections.abc import Callable, Iterator

Listener = Callable[[str, int, int], None]

_listeners: list[Listener] = []


def report(step: str, done: int, total: int) -> None:
    """A total of 0 is not known."""
    for listener in _listeners:
        listener(step, done, total)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
