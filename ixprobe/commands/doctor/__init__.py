"""The `doctor` command: is this stack healthy, and if not, what do I fix first?

`doctor` opens a report, or scans this host and runs its trials. `question` runs the checks of `analysis.health`, joins
their problems with those of the trials, and sorts them in the order in which to fix them. `facts` collects the
environment and package versions for a bug report, and `result` holds the result type. `cli` holds the flags, and `view`
the screen and the Markdown bug report.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support import limits
from ixprobe.support.arguments import package_names
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.doctor.result import Examined
    from ixprobe.report.assumptions import Assumed


def doctor(
    *,
    report: AnyPath | None = None,
    host: AnyPath | None = None,
    python: AnyPath | None = None,
    packages: str | Sequence[str] = (),
    platform: str | None = None,
    assume: Assumed = (),
    assume_present: str | Sequence[str] = (),
    ignore: AnyPath | None = None,
    trials: bool = True,
    timeout: float = limits.TRIAL_SECONDS,
) -> Examined:
    """Find what is wrong with this host's stack, or with a report's.

    `host` is a second report. The stack is then judged against that report's devices and driver.
    Trials run only on this host, and not if its stack is judged against another. `timeout` is the limit for one.
    """
    from ixprobe.analysis.causes import containers
    from ixprobe.commands import ignore_file, inputs
    from ixprobe.commands.doctor import question
    from ixprobe.report import model

    rules = ignore_file.read_rules(ignore)
    requested = package_names(packages)
    host_report = inputs.open_any(host) if host else None
    devices = host_report.section(model.Devices) if host_report else None
    if host_report and devices is None:
        raise InputError(f"--host {host}: this report has no devices; make it with `ixprobe scan` on that host")

    extent = inputs.HostScan(with_python=True, packages=requested, trials=trials and not host, timeout=timeout)
    scanned = inputs.report_or_host(report, python, extent)
    target = inputs.assuming(scanned, platform, assume, assume_present)
    if host_report and devices:
        target = target.on_host(host_report, containers.devices_seen_from(target, devices))
    return question.examine(target, requested, rules)
