"""Faults of a binary as a whole, such as being built for another machine, Python or device.

Every rule in `RULES` is applied to each file, and yields the faults that it finds.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.symbols import PythonApiLacking
from ixprobe.analysis.devices import compatibility, selection
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Described, Object
from ixprobe.findings.problem import Fault, Fix, Site
from ixprobe.findings.verdict import severity_if_required
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.text import count


@dataclass(frozen=True, kw_only=True)
class FileFault(Fault):
    """A fault of one file. The file is also the fault's site, unless other sites are given."""

    path: str

    def __post_init__(self) -> None:
        if not self.sites:
            object.__setattr__(self, "sites", (Site(self.path),))

    def name(self) -> str:
        return os.path.basename(self.path)

    def to_change(self) -> str | None:
        return self.path


@dataclass(frozen=True, kw_only=True)
class OtherMachine(FileFault):
    """A binary that is built for another CPU architecture than the stack."""

    cause: str = "machine"
    built_for: str
    stack_is: str

    def summary(self) -> str:
        return f"{self.name()} is built for {self.built_for}, and the stack is {self.stack_is}"

    def fix(self) -> str:
        return f"use a build for {self.stack_is}"


def is_for_another_machine(files: Files, subject: Object) -> Iterator[Fault]:
    """Yield a fault if the file's CPU architecture is not the host's. Without a host, compare with the libraries'."""
    machines: list[object]
    if files.host:
        machines = [files.host.machine.value]
    else:
        machines = [library.machine for library in files.target.libraries]
    stack_machines = sorted({str(machine) for machine in machines if machine})
    built_for = subject.library.machine
    if stack_machines and built_for and built_for not in stack_machines:
        yield OtherMachine(path=subject.path, built_for=built_for, stack_is=", ".join(stack_machines))


@dataclass(frozen=True, kw_only=True)
class OtherPython(FileFault):
    """An extension module that is built for another Python than the stack's interpreter."""

    cause: str = "python-abi"
    built_for: str
    python: model.Interpreter = field(compare=False)

    def summary(self) -> str:
        text = f"{self.name()} is built for Python {self.built_for}; {self.python.path} is {self.python.version}"
        if paths.module_suffix(self.path) not in self.python.extension_suffixes:
            text += f", and looks for *{self.python.extension_suffixes[0]}"
        return text

    def fix(self) -> str:
        return f"rebuild it with {self.python.path}, or name a Python {self.built_for} with --python"

    def explains(self, other: Fault) -> bool:
        """Treat this file's missing symbols of Python's C API as consequences."""
        return isinstance(other, PythonApiLacking) and other.needer == self.path


def is_for_another_python(files: Files, subject: Object) -> Iterator[Fault]:
    """Yield a fault if the file name's CPython tag, or a version check in the file, excludes this interpreter."""
    python = files.python
    if python is None:
        return
    tag = re.search(r"\.cpython-(\d)(\d+)\w*[\w-]*\.so$", subject.name)
    accepted = subject.library.python_versions
    running = ".".join(python.version.split(".")[:2])
    if tag and tag[0] not in python.extension_suffixes:
        yield OtherPython(path=subject.path, built_for=f"{tag[1]}.{tag[2]}", python=python)
    elif accepted and running not in accepted and subject.is_python_module:
        yield OtherPython(path=subject.path, built_for=" or ".join(accepted), python=python)


@dataclass(frozen=True, kw_only=True)
class OtherInitName(FileFault):
    """An extension module whose init function (PyInit_NAME) does not match its file name."""

    cause: str = "module"
    defines: str

    def summary(self) -> str:
        return f"{self.name()} defines the module {self.defines}, so Python cannot import it by its file's name"

    def fix(self) -> str:
        return f"name the file {self.defines}{paths.module_suffix(self.path)}, or rebuild it under this name"


def _is_meant_for_import(files: Files, subject: Object) -> bool:
    """Tell whether the file is meant to be imported by Python, rather than linked to."""
    suffix = paths.module_suffix(subject.path)
    if suffix != ".so":
        return suffix is not None
    # A plain library may define modules too, for a program that embeds Python.
    names = subject.library.names
    is_dependency = any(not names.isdisjoint(binary.library.needed) for binary in files.objects)
    return not subject.name.startswith("lib") and not is_dependency


def init_name_faults(files: Files, subject: Object) -> Iterator[Fault]:
    """Yield a fault if an extension module defines no module under any name that it can be imported by."""
    importable_as = {paths.module_stem(name) for name in (subject.path, *subject.library.aliases)}
    if "__init__" in importable_as:  # a compiled __init__ is imported by the name of its folder
        importable_as.add(os.path.basename(os.path.dirname(subject.path)))
    for opening in files.openings:
        if paths.is_under(subject.path, opening.package):
            importable_as.update(opening.module_names)
    defined = subject.module_names
    if defined and importable_as.isdisjoint(defined) and _is_meant_for_import(files, subject):
        yield OtherInitName(path=subject.path, defines=defined[0])


@dataclass(frozen=True, kw_only=True)
class NoLibrary(FileFault):
    """A file that is truncated or is not an ELF file."""

    cause: str = "module"

    def summary(self) -> str:
        return f"{self.path} is cut short, or is no ELF file"

    def fix(self) -> str:
        return f"restore {self.name()}; a full disk, a Git LFS pointer or an empty mount leaves such a file"


@dataclass(frozen=True, kw_only=True)
class NoDeviceCode(FileFault):
    """A library with containers of device code that hold nothing for one of the host's devices."""

    cause: str = "device-arch"
    architecture: str
    lacking: int  # the number of containers without code for the architecture
    containers: int  # the number of all containers
    targets: tuple[str, ...]  # the targets that the library has code for
    needless_variable: str | None = None  # an architecture override without which the device would run the library

    def summary(self) -> str:
        share = f"{self.lacking} of {count(self.containers, 'container')}"
        return f"{self.name()} has no code for {self.architecture} in {share}"

    def fix(self) -> Fix | str:
        if self.needless_variable:
            return Fix.run(f"unset {self.needless_variable}")
        return f"rebuild {self.name()} for {self.architecture}"

    def details(self) -> list[str]:
        return [f"it has: {' '.join(self.targets)}"]


def _note_override(report: ReportReader, library: model.Library, fault: NoDeviceCode) -> Fault:
    """Return the fault with a note, if its architecture comes from an override and not from the device itself."""
    for device in selection.in_use(report):
        override = selection.architecture_override(report, device)
        real = selection.real_architecture(device)
        if not override or not real:
            continue
        if override.architecture == fault.architecture and override.architecture != device.architecture:
            note = f"{override.variable}={override.value} makes the {device.architecture} device pass for it"
            is_needless = not compatibility.containers_without_code(library, real)
            return replace(fault, notes=(note,), needless_variable=override.variable if is_needless else None)
    return fault


def _may_be_overridden_to_fit(report: ReportReader, library: model.Library) -> bool:
    """Tell whether an override for one node, which may be a device's, names an architecture that the library has."""
    for device in selection.in_use(report):
        for override in selection.overrides(report, device):
            if override.is_sure or override.architecture is None:
                continue
            if not compatibility.containers_without_code(library, override.architecture):
                return True
    return False


def missing_device_code(report: ReportReader, library: model.Library, read_in: ReportReader) -> Iterator[Fault]:
    """Yield a fault for each device architecture that some of the library's containers have no code for.

    `report` describes the devices, and `read_in` is the report that contains the library.
    """
    for architecture in compatibility.architectures(report, library):
        lacking = compatibility.containers_without_code(library, architecture)
        if not lacking:
            continue
        fault = NoDeviceCode(
            path=library.path,
            architecture=architecture,
            lacking=lacking,
            containers=compatibility.containers(library),
            targets=tuple(compatibility.targets(library)),
        )
        answer = compatibility.look_up(read_in, library, architecture)
        # If other containers do have code, the kernels that matter may be in those, so it is only a warning.
        severity = severity_if_required(answer) or "warning"
        if severity == "error" and _may_be_overridden_to_fit(report, library):
            severity = "unknown"
        yield _note_override(report, library, replace(fault, severity=severity))


def device_code_faults(files: Files, subject: Object) -> Iterator[Fault]:
    """Yield a fault for each device architecture that the file lacks code for."""
    for fault in missing_device_code(files.target, subject.library, read_in=subject.report):
        # A vendor's runtime builds some kernels for some devices only, and never launches them on others.
        if fault.severity != "warning" or not families.is_large_runtime(subject.name):
            yield fault


def ptx_faults(files: Files, subject: Object) -> Iterator[Fault]:
    """Yield a fault if the file depends on PTX that the driver is too old to compile."""
    section = files.target.section(model.Devices)
    if section and subject.library.device_code:
        yield from Driver(files.target, section).older_than_the_ptx(subject.library)


RULES = (is_for_another_python, init_name_faults, device_code_faults, ptx_faults)


@dataclass(frozen=True, kw_only=True)
class OtherPybind11(FileFault):
    """Two libraries with different pybind11 ABI tags, which therefore cannot share C++ types."""

    cause: str = "pybind11-abi"
    tag: str
    other: Described

    def summary(self) -> str:
        both = f"{self.name()} and {self.other.name}"
        return f'{both} cannot share pybind11 types: expect "incompatible function arguments"'

    def fix(self) -> str:
        return f"rebuild {self.name()} with the pybind11 headers and compiler that built {self.other.name}"

    def details(self) -> list[str]:
        return [f"{self.name()}: {self.tag}", f"{self.other.name}: {self.other.library.pybind11_abi}"]


def clashes_in_pybind11(subject: Object, others: Sequence[Object]) -> Iterator[Fault]:
    """Yield a warning for the first of the other libraries whose pybind11 ABI tag differs from the file's."""
    tag = subject.library.pybind11_abi
    differing = [other for other in others if other.library.pybind11_abi not in (None, tag)]
    if tag and differing:
        yield OtherPybind11(path=subject.path, tag=tag, other=differing[0].described, severity="warning")
