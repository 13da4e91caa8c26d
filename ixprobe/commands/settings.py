"""What holds for every question that is asked inside a `with` block."""

import contextlib
from collections.abc import Iterator, Sequence

from ixprobe.support.paths import AnyPath


@contextlib.contextmanager
def settings(*, profiles: AnyPath | Sequence[AnyPath] = (), cache: bool = True) -> Iterator[None]:
    """`--profile` and `--no-cache`, for the Python functions."""
    yield
