"""Which probes are installed?"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ixprobe.scanning.registry import InstalledProbe


def list_probes() -> list[InstalledProbe]:
    """The installed probes, in the order that they run."""
    from ixprobe.scanning import registry

    return registry.plan(registry.installed(), (), ())
