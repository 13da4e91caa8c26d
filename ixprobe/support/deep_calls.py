"""Room for deep recursion."""

from collections.abc import Callable

_SLOTS = 1 << 17


def run(work: Callable[[], object]) -> None:
    """CPython keeps frames in chunks of 16 KiB, and maps and unmaps one whenever a call crosses a chunk's end.

    That is a seventh of a large trace. A frame that asks for 1 MiB gets 2 MiB, and the rest serves its callees.
    """

    def roomy() -> None:
        work()

    roomy.__code__ = roomy.__code__.replace(co_stacksize=_SLOTS)
    roomy()
