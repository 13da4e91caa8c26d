"""Checks the device code in all of a stack's libraries against the host's devices and driver."""

from collections.abc import Iterator

from ixprobe.analysis.causes import files as file_causes
from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.flavours import links_to_torch
from ixprobe.findings.problem import Fault
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.report.reader import ReportReader


def extensions(report: ReportReader) -> list[model.Library]:
    """Return the stack's libraries that link to torch."""
    return [library for library in report.libraries if library.role == "stack" and links_to_torch(library)]


def of_device_code(report: ReportReader) -> Iterator[Fault]:
    """Yield a fault for each stack library that lacks code for a device, or has PTX too new for the driver."""
    devices = report.section(model.Devices)
    if devices is None:
        return
    driver = Driver(report, devices)
    for library in report.libraries:
        if library.role != "stack" or not library.device_code:
            continue
        faults = list(file_causes.missing_device_code(report, library, read_in=report))
        faults += driver.older_than_the_ptx(library)
        for fault in faults:
            # A vendor's runtime builds some kernels for some devices only, and never launches them on others.
            if fault.severity != "warning" or not families.is_large_runtime(library.name):
                yield fault
