"""Faults of a binary as a whole: it is built for another machine, Python or device. Every rule is asked."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ixprobe.analysis.causes.driver import Driver
from ixprobe.analysis.causes.symbols import PythonApiLacking
from ixprobe.analysis.devices import compatibility, selection
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Described, Object
from ixprobe.findings.problem import Fault, Site
from ixprobe.findings.verdict import severity_if_required
from ixprobe.profiles import families
from ixprobe.report import model
from ixprobe.report.reader import ReportReader
from ixprobe.support import paths
from ixprobe.support.text import count


@dataclass(frozen=True, kw_only=True)
class FileFault(Fault):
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
    cause: str = "machine"
    built_for: str
    stack_is: str

    def summary(self) -> str:
        return f"{self.name()} is built for {self.built_for}, and the stack is {self.stack_is}"

    def fix(self) -> str:
        return f"use a build for {self.stack_is}"


def is_for_another_machine(files: Files, subject: Object) -> Iterator[Fault]:
    machines: list[object] = [each.machine for each in files.target.libraries]
    if files.host:
        machines = [files.host.machine.value]
    offered = sorted({str(machine) for machine in machines if machine})
    built_for = subject.library.machine
    if offered and built_for and built_for not in offered:
        yield OtherMachine(path=subject.path, built_for=built_for, stack_is=", ".join(offered))


@dataclass(frozen=True, kw_only=True)
class OtherPython(FileFault):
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
        return isinstance(other, PythonApiLacking) and other.needer == self.path


def is_for_another_python(files: Files, subject: Object) -> Iterator[Fault]:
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
    cause: str = "module"
    defines: str

    def summary(self) -> str:
        return f"{self.name()} defines the module {self.defines}, so Python cannot import it by its file's name"

    def fix(self) -> str:
        return f"name the file {self.defines}{paths.module_suffix(self.path)}, or rebuild it under this name"


def _is_meant_for_import(files: Files, subject: Object) -> bool:
    suffix = paths.module_suffix(subject.path)
    if suffix != ".so":
        return suffix is not None
    # A plain library may hold modules too, for a program that embeds Python.
    names = subject.library.names
    is_needed = any(not names.isdisjoint(each.library.needed) for each in files.objects)
    return not subject.name.startswith("lib") and not is_needed


def has_another_init_name(files: Files, subject: Object) -> Iterator[Fault]:
    importable_as = {paths.module_stem(name) for name in (subject.path, *subject.library.aliases)}
    if "__init__" in importable_as:
        importable_as.add(os.path.basename(os.path.dirname(subject.path)))
    for opening in files.openings:
        if paths.is_under(subject.path, opening.package):
            importable_as.update(opening.module_names)
    defined = subject.module_names
    if defined and importable_as.isdisjoint(defined) and _is_meant_for_import(files, subject):
        yield OtherInitName(path=subject.path, defines=defined[0])


@dataclass(frozen=True, kw_only=True)
class RefusedByDlopen(FileFault):
    cause: str = "module"

    def summary(self) -> str:
        return f"{self.name()} is a program, or is linked with -z nodlopen, so dlopen refuses it"

    def fix(self) -> str:
        return f"link {self.name()} with -shared, and without -z nodlopen"


@dataclass(frozen=True, kw_only=True)
class NoLibrary(FileFault):
    cause: str = "module"

    def summary(self) -> str:
        return f"{self.path} is cut short, or is no ELF file"

    def fix(self) -> str:
        return f"restore {self.name()}; a full disk, a Git LFS pointer or an empty mount leaves such a file"


def refuses_dlopen(files: Files, subject: Object) -> Iterator[Fault]:
    if not subject.library.refuses_dlopen or not paths.is_shared_object_name(subject.name):
        return
    if subject.is_python_module:
        yield RefusedByDlopen(path=subject.path)
    else:  # a program may still load it as it starts
        yield RefusedByDlopen(path=subject.path, severity="unknown")


@dataclass(frozen=True, kw_only=True)
class NoDeviceCode(FileFault):
    cause: str = "device-arch"
    architecture: str
    lacking: int
    containers: int
    targets: tuple[str, ...]
    needless_variable: str | None = None  # without it, the device would run this

    def summary(self) -> str:
        share = f"{self.lacking} of {count(self.containers, 'container')}"
        return f"{self.name()} has no code for {self.architecture} in {share}"

    def fix(self) -> str:
        if self.needless_variable:
            return f"unset {self.needless_variable}"
        return f"rebuild {self.name()} for {self.architecture}"

    def details(self) -> list[str]:
        return [f"it has: {' '.join(self.targets)}"]


def _with_its_disguise(report: ReportReader, library: model.Library, fault: NoDeviceCode) -> Fault:
    for device in selection.in_use(report):
        disguise, real = selection.disguise(report, device), selection.as_it_is(device)
        if disguise and real and disguise.architecture == fault.architecture != device.architecture:
            note = f"{disguise.variable}={disguise.value} makes the {device.architecture} device pass for it"
            is_needless = not compatibility.containers_without_code(library, real)
            return replace(fault, notes=(note,), needless_variable=disguise.variable if is_needless else None)
    return fault


def without_code(report: ReportReader, library: model.Library, read_in: ReportReader) -> Iterator[Fault]:
    """`report` has the devices, and `read_in` the library."""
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
        # With code in some containers, the kernels that matter may be among them.
        yield _with_its_disguise(report, library, replace(fault, severity=severity_if_required(answer) or "warning"))


def lacks_device_code(files: Files, subject: Object) -> Iterator[Fault]:
    faults = without_code(files.target, subject.library, read_in=subject.report)
    # A vendor's library keeps some kernels for some devices, and never launches them on others.
    return (each for each in faults if each.severity != "warning" or not families.is_large_runtime(subject.name))


def needs_a_newer_driver(files: Files, subject: Object) -> Iterator[Fault]:
    section = files.target.section(model.Devices)
    if section and subject.library.device_code:
        yield from Driver(files.target, section).older_than_the_ptx(subject.library)


RULES = (is_for_another_python, has_another_init_name, refuses_dlopen, lacks_device_code, needs_a_newer_driver)


@dataclass(frozen=True, kw_only=True)
class OtherPybind11(FileFault):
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
    tag = subject.library.pybind11_abi
    differing = [each for each in others if each.library.pybind11_abi not in (None, tag)]
    if tag and differing:
        yield OtherPybind11(path=subject.path, tag=tag, other=differing[0].described, severity="warning")
