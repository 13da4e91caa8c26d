"""All that ixprobe knows of vendors and frameworks, as data. A new YAML file here is picked up by itself."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

from ixprobe.profiles import discovery
from ixprobe.profiles.model import (
    Dispatch,
    Family,
    Framework,
    MachineCode,
    Packages,
    Platform,
    Platforms,
    Switches,
    System,
    TensorLibrary,
    Vendor,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_OF_A_PLUGIN = Platform(answers_yes=["is_out_of_tree"], is_served_by_a_plugin=True)
_added: list[Vendor] = []
_caches: list[Any] = []


def cached(function: Function) -> Function:
    """For what follows from the profiles: it is forgotten when they change."""
    _caches.append(functools.cache(function))
    return cast(Function, _caches[-1])


def _set_added(added: list[Vendor]) -> None:
    if added != _added:
        _added[:] = added
        for cache in _caches:
            cache.cache_clear()


@contextlib.contextmanager
def adding(files: Sequence[Path]) -> Iterator[None]:
    earlier = list(_added)
    _set_added([*earlier, *(discovery.read(Vendor, file) for file in files)])
    try:
        yield
    finally:
        _set_added(earlier)


@cached
def vendors() -> list[Vendor]:
    """Of two with one name, the user's takes the place of ours."""
    found = [discovery.read(Vendor, file) for file in (*discovery.own("vendors"), *discovery.installed())]
    return sorted({vendor.name: vendor for vendor in (*found, *_added)}.values(), key=lambda vendor: vendor.rank)


@functools.cache
def frameworks() -> list[Framework]:
    return [discovery.read(Framework, file) for file in discovery.own("frameworks")]


@functools.cache
def system() -> System:
    return discovery.read(System, discovery.OWN_FOLDER / "system.yaml")


@functools.cache
def tensor_library() -> TensorLibrary:
    return next(each.tensor_library for each in frameworks() if each.tensor_library)


def _stack_profiles() -> list[Vendor | Framework]:
    return [*vendors(), *frameworks()]


@cached
def packages() -> Packages:
    """Those of every profile, since a vendor's package may be installed where its root is not found."""
    lists = [vars(profile.packages) for profile in _stack_profiles()]
    return Packages(**{key: sorted({name for each in lists for name in each[key]}) for key in lists[0]})


@cached
def library_families() -> list[Family]:
    return [*system().runtimes, *(family for profile in _stack_profiles() for family in profile.families)]


def entry_points() -> list[list[str]]:
    return [names for framework in frameworks() for names in framework.entry_points]


@cached
def platforms() -> Platforms:
    """The framework's own, and those that only a vendor's profile names."""
    own = next(each.platforms for each in frameworks() if each.platforms)
    new = [vendor for vendor in vendors() if vendor.platform not in (None, *own.known)]
    titled = {
        str(each.platform): each.new_platform or dataclasses.replace(_OF_A_PLUGIN, title=each.title) for each in new
    }
    return dataclasses.replace(own, known=own.known | titled)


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


@cached
def machine_code() -> MachineCode:
    lists = [vars(profile.machine_code) for profile in _stack_profiles()] + [vars(system().machine_code)]
    return MachineCode(**{key: [entry for each in lists for entry in each[key]] for key in lists[0]})


def layer_method() -> str:
    """Return the name of the method that calling a layer runs."""
    return tensor_library().layer_method
