"""The hook that `ixprobe record` loads into each Python process of a run. It imports only a few standard modules.

`sitecustomize` calls `install`. Events come from `monitoring` on Python 3.12 and later, and from `tracing` and
`compiled_calls` before that. `sightings` decides what to record of them, with `names` and `variables` to inspect
frames, and `log` writes it. `profiling` runs torch's profiler, and `totals` sums up its events.
The package is copied beside `sitecustomize.py` as `_ixprobe_hook`, so its imports are relative.
"""

import atexit
import os
import sys

from . import variables
from .log import Log
from .sightings import Sightings


def install(folder: str, packages: tuple[str, ...], device_nodes: tuple[str, ...], with_kernels: bool) -> None:
    """Start recording this process into `folder`.

    `packages` are the top-level names to record; a name that ends in `*` is a prefix.
    `device_nodes` are prefixes of the names under /dev that show that a GPU is present.
    """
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
