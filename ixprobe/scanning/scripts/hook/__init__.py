"""What `record` puts into each Python process of a run. It uses the standard library alone, and few modules of it.

It is copied beside `sitecustomize.py` as `_ixprobe_hook`, so its imports are relative.
"""

import atexit
import os
import sys

from . import variables
from .log import Log
from .sightings import Sightings


def install(folder: str, packages: tuple[str, ...], device_nodes: tuple[str, ...], with_kernels: bool) -> None:
    """`packages` are top-level names, or their starts with a `*`."""
    if sys.version_info >= (3, 12):
        from .monitoring import Events
    else:
        from .tracing import Events

    if not variables.is_layout_known():
        raise NotImplementedError("its frames are not laid out as CPython's")
    log = Log(folder)
    sightings = Sightings(log, packages, device_nodes, with_kernels)
    events = Events(sightings)
    sightings.events = events
    log.begin()
    events.start()
    atexit.register(log.guarded(sightings.finish))
    os.register_at_fork(
        before=log.guarded(sightings.profiler.before_fork),
        after_in_parent=log.guarded(sightings.after_fork_in_parent),
        after_in_child=log.guarded(sightings.after_fork_in_child),
    )
