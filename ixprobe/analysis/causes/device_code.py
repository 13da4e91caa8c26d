"""The faults of a stack's device code, and the binaries that they are sought in."""

from collections.abc import Iterator

from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import links_to_torch
from ixprobe.findings.problem import Fault
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def extensions(report: ReportReader) -> list[model.Library]:
    return [each for each in report.libraries if each.role == "stack" and links_to_torch(each)]


def of_device_code(report: ReportReader) -> Iterator[Fault]:
    """A vendor's library keeps some kernels for some devices, and never launches them on others: that is no news."""
    devices = report.section(model.Devices)
    if devices is None:
        return
    driver = Driver(report, devices)
    for library in report.libraries:
        if library.role != "stack" or not library.device_code:
            continue
        for fault in (*file_causes.without_code(report, library, read_in=report), *driver.older_than_the_ptx(library)):
            if fault.severity != "warning" or not families.is_large_runtime(library.name):
                yield fault
