"""What holds for every question that is asked inside a `with` block."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath


@contextlib.contextmanager
def settings(*, profiles: AnyPath | Sequence[AnyPath] = (), cache: bool = True) -> Iterator[None]:
    """`--profile` and `--no-cache`, for the Python functions."""
    from ixprobe import profiles as known

    with contextlib.ExitStack() as stack:
        stack.enter_context(known.adding([Path(file) for file in listed(profiles)]))
        if not cache:
            from ixprobe.scanning.cache import turned_off

            stack.enter_context(turned_off())
        yield
