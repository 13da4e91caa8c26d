"""Is this stack healthy? If not, what do I fix first?"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import package_names
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.doctor.result import Examined
    from ixprobe.report.assumptions import Assumed
    from ixprobe.report.reader import ReportReader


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
) -> Examined:
    """What is wrong with this host's stack, or a report's. With `host`, on the devices and driver of that report."""
    from ixprobe.analysis.causes import containers
    from ixprobe.commands import ignore_file, inputs, remembering
    from ixprobe.commands.doctor import question
    from ixprobe.commands.doctor.result import Examined
    from ixprobe.report import model

    rules, named = ignore_file.read_rules(ignore), package_names(packages)
    target = inputs.open_any(host) if host else None
    devices = target.section(model.Devices) if target else None
    if target and devices is None:
        raise InputError(f"--host {host}: this report has no devices; make it with `ixprobe scan` on that host")

    def answer(scanned: ReportReader) -> Examined:
        world = inputs.assuming(scanned, platform, assume, assume_present)
        if target and devices:
            world.on_the_host(target, containers.devices_seen_from(world, devices))
        return question.examine(world, named, rules)

    wish = inputs.HostScan(with_python=True, packages=named, skims=True)
    if report or host:
        return answer(inputs.report_or_host(report, python, wish))
    asked = ("doctor", platform, assume, assume_present, rules)
    return remembering.about_this_host(Examined, asked, python, wish, answer)
