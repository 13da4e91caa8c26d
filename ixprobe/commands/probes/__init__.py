"""The `probes` command: which probes are installed?

A probe is a plug-in that reads one part of a stack during a scan. `list_probes` asks `scanning.registry` for them,
and `cli` prints them as a table or as JSON.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ixprobe.scanning.registry import InstalledProbe


def list_probes() -> list[InstalledProbe]:
    """Return the installed probes, in the order that they run."""
    from ixprobe.scanning import registry

    return registry.plan(registry.installed(), (), ())
