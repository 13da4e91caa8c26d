"""The settings that apply to every ixprobe function called inside a `with` block."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath


@contextlib.contextmanager
def settings(*, profiles: AnyPath | Sequence[AnyPath] = (), cache: bool = True) -> Iterator[None]:
    """Add vendor profiles or turn the cache off inside a `with` block, as --profile and --no-cache do for the CLI."""
    from ixprobe import profiles as vendor_profiles

    with contextlib.ExitStack() as stack:
        stack.enter_context(vendor_profiles.adding([Path(file) for file in listed(profiles)]))
        if not cache:
            from ixprobe.scanning.cache import turned_off

            stack.enter_context(turned_off())
        yield
