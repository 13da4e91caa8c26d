"""Scan a closed GPU stack once, then ask what it really offers.

Each command of the CLI is also a function here, which returns its result as data instead of printing it.
`scan` writes a report, and most other functions answer a question from one. Bad input raises `InputError`.
`settings` sets the profiles and the cache for a `with` block. `Probe` and `ProbeContext` are for writing a probe.

These names are the whole public interface. Every submodule is internal.
"""

from ixprobe.commands.alltoall import alltoall
from ixprobe.commands.bind import bind
from ixprobe.commands.build import build
from ixprobe.commands.check import check
from ixprobe.commands.diff import diff
from ixprobe.commands.doctor import doctor
from ixprobe.commands.explain import explain
from ixprobe.commands.find import find
from ixprobe.commands.fleet import fleet
from ixprobe.commands.init import init
from ixprobe.commands.model import model
from ixprobe.commands.probes import list_probes
from ixprobe.commands.record import record
from ixprobe.commands.scan import scan
from ixprobe.commands.settings import settings
from ixprobe.commands.show import show
from ixprobe.commands.trace import trace
from ixprobe.commands.verify import verify
from ixprobe.scanning.probe import Probe
from ixprobe.scanning.probe_context import ProbeContext
from ixprobe.support.errors import InputError
from ixprobe.support.version import VERSION as __version__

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
    "doctor",
    "explain",
    "find",
    "fleet",
    "init",
    "list_probes",
    "model",
    "record",
    "scan",
    "settings",
    "show",
    "trace",
    "verify",
]
