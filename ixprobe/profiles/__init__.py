"""All that ixprobe knows of vendors and frameworks, as data. A new YAML file here is picked up by itself."""

import functools
from importlib import resources
from typing import TypeVar

from ixprobe.profiles.model import (
    Dispatch,
    Family,
    Framework,
    MachineCode,
    Packages,
    Platforms,
    Switches,
    System,
    TensorLibrary,
    Vendor,
)
from ixprobe.support import yamlio
from ixprobe.support.records import typed

T = TypeVar("T")


def _read(kind: type[T], path: str) -> T:
    text = (resources.files(__name__) / path).read_bytes()
    return typed(kind, yamlio.load(text, path), path)


def _read_folder(kind: type[T], folder: str) -> list[T]:
    names = sorted(file.name for file in (resources.files(__name__) / folder).iterdir())
    return [_read(kind, f"{folder}/{name}") for name in names if name.endswith(".yaml")]


@functools.cache
def vendors() -> list[Vendor]:
    return sorted(_read_folder(Vendor, "vendors"), key=lambda vendor: vendor.rank)


@functools.cache
def frameworks() -> list[Framework]:
    return _read_folder(Framework, "frameworks")


@functools.cache
def system() -> System:
    return _read(System, "system.yaml")


def tensor_library() -> TensorLibrary:
    return next(each.tensor_library for each in frameworks() if each.tensor_library)


def _stack_profiles() -> list[Vendor | Framework]:
    return [*vendors(), *frameworks()]


@functools.cache
def packages() -> Packages:
    """Those of every profile, since a vendor's package may be installed where its root is not found."""
    lists = [vars(profile.packages) for profile in _stack_profiles()]
    return Packages(**{key: sorted({name for each in lists for name in each[key]}) for key in lists[0]})


@functools.cache
def library_families() -> list[Family]:
    return [*system().runtimes, *(family for profile in _stack_profiles() for family in profile.families)]


def entry_points() -> list[list[str]]:
    return [names for framework in frameworks() for names in framework.entry_points]


def platforms() -> Platforms:
    return next(each.platforms for each in frameworks() if each.platforms)


def switches() -> list[Switches]:
    return [each.switches for each in frameworks() if each.switches]


@functools.cache
def dispatch() -> Dispatch:
    merged = vars(Dispatch())
    for framework in frameworks():
        for key, rules in vars(framework.dispatch).items():
            merged[key] = merged[key] | rules if isinstance(rules, dict) else merged[key] + rules
    return Dispatch(**merged)


def wrapper_modules() -> list[str]:
    return [name for framework in frameworks() for name in framework.wrappers]


def op_helpers() -> list[str]:
    return [name for framework in frameworks() for name in framework.op_helpers]


@functools.cache
def machine_code() -> MachineCode:
    lists = [vars(profile.machine_code) for profile in _stack_profiles()] + [vars(system().machine_code)]
    return MachineCode(**{key: [entry for each in lists for entry in each[key]] for key in lists[0]})
