"""Scan a closed GPU stack once, then ask what it really offers.

These names are the whole public interface. Every submodule is internal.
"""

from ixprobe.api import alltoall, bind, build, check, diff, explain, find, list_probes, scan, show, trace
from ixprobe.errors import InputError
from ixprobe.probe import Probe, ProbeContext
from ixprobe.version import VERSION as __version__

__all__ = [
    "InputError",
    "Probe",
    "ProbeContext",
    "__version__",
    "alltoall",
    "bind",
    "build",
    "check",
    "diff",
    "explain",
    "find",
    "list_probes",
    "scan",
    "show",
    "trace",
]
