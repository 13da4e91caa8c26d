"""All that ixprobe knows of vendors and frameworks, kept as YAML profiles.

The profiles are vendors/*.yaml, frameworks/*.yaml and system.yaml; a new file in those folders is found automatically.
Other installed packages and `--profile` can add vendors. `discovery` finds and reads the files, `model` has the
dataclasses that they are validated against, and `values` has the checks on single values. The functions here load the
profiles and merge their settings. `families` tells which family of libraries a file or a symbol belongs to.
"""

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
    KernelForm,
    MachineCode,
    Models,
    Packages,
    Platform,
    Platforms,
    Switches,
    System,
    TensorLibrary,
    Vendor,
)

PLUGIN_PACKAGE = "bound_kernels"  # the package of the plug-in that `bind` generates
PROGRAM_HELPERS = "ixprobe_model"  # the module from which the frameworks' programs import their helpers
Function = TypeVar("Function", bound=Callable[..., Any])

_OUT_OF_TREE_PLATFORM = Platform(answers_yes=["is_out_of_tree"], is_served_by_a_plugin=True)
_added_vendors: list[Vendor] = []  # the profiles that the user named, as with --profile
_caches: list[Any] = []


def cached(function: Function) -> Function:
    """Cache a function whose result depends on the vendor profiles. The cache is cleared when they change."""
    _caches.append(functools.cache(function))
    return cast(Function, _caches[-1])


def _set_added_vendors(added: list[Vendor]) -> None:
    """Replace the user's vendor profiles, and clear the caches if that changes anything."""
    if added != _added_vendors:
        _added_vendors[:] = added
        for cache in _caches:
            cache.cache_clear()


@contextlib.contextmanager
def adding(files: Sequence[Path]) -> Iterator[None]:
    """Add the vendor profiles in these files for the duration of a `with` block."""
    earlier = list(_added_vendors)
    _set_added_vendors([*earlier, *(discovery.read(Vendor, file) for file in files)])
    try:
        yield
    finally:
        _set_added_vendors(earlier)


@cached
def vendors() -> list[Vendor]:
    """Return all vendor profiles by rank. An installed or user's profile replaces a built-in one of the same name."""
    files = [*discovery.own("vendors"), *discovery.installed()]
    discovered = [discovery.read(Vendor, file) for file in files]
    by_name = {vendor.name: vendor for vendor in (*discovered, *_added_vendors)}
    return sorted(by_name.values(), key=lambda vendor: vendor.rank)


@functools.cache
def frameworks() -> list[Framework]:
    """Return the framework profiles, which are all built in."""
    return [discovery.read(Framework, file) for file in discovery.own("frameworks")]


@functools.cache
def model_frameworks() -> dict[str, Models]:
    """Return the rules of each framework that `model` can answer for, by its package, in order of preference."""
    found = {framework.name: framework.models for framework in frameworks() if framework.models}
    return dict(sorted(found.items(), key=lambda item: item[1].rank))


def programs() -> list[Path]:
    """Return the Python files that say how each framework makes and runs a model."""
    return sorted((discovery.OWN_FOLDER / "frameworks").glob("*.py"))


@functools.cache
def system() -> System:
    """Return the profile of what every Linux host has."""
    return discovery.read(System, discovery.OWN_FOLDER / "system.yaml")


@functools.cache
def tensor_library() -> TensorLibrary:
    """Return the description of the framework that the others are built on, which is torch."""
    return next(framework.tensor_library for framework in frameworks() if framework.tensor_library)


def _stack_profiles() -> list[Vendor | Framework]:
    return [*vendors(), *frameworks()]


@cached
def packages() -> Packages:
    """Return the package lists of all profiles, merged and sorted.

    Every vendor counts, since its packages may be installed on a host where its SDK is not found.
    """
    merged: dict[str, set[str]] = {}
    for profile in _stack_profiles():
        for key, names in vars(profile.packages).items():
            merged.setdefault(key, set()).update(names)
    return Packages(**{key: sorted(names) for key, names in merged.items()})


@cached
def library_families() -> list[Family]:
    """Return all known families of libraries: the system's first, then the vendors', then the frameworks'."""
    families = list(system().runtimes)
    for profile in _stack_profiles():
        families += profile.families
    return families


def entry_points() -> list[list[str]]:
    """Return the functions that a model runs. Each is a list of the dotted names that it has had, newest first."""
    return [names for framework in frameworks() for names in framework.entry_points]


@cached
def platforms() -> Platforms:
    """Return the framework's platform rules, with the platforms added that only a vendor's profile names."""
    built_in = next(framework.platforms for framework in frameworks() if framework.platforms)
    added = {}
    for vendor in vendors():
        if vendor.platform is None or vendor.platform in built_in.known:
            continue
        added[vendor.platform] = vendor.new_platform or dataclasses.replace(_OUT_OF_TREE_PLATFORM, title=vendor.title)
    return dataclasses.replace(built_in, known=built_in.known | added)


def kernel_forms() -> list[KernelForm]:
    """Return the known forms of kernels. A vendor's come first, since it may have changed its fork of a framework."""
    profiles: list[Vendor | Framework] = [*vendors(), *frameworks()]
    return [form for profile in profiles for form in profile.kernel_forms]


def switches() -> list[Switches]:
    """Return the description of each framework's environment variables."""
    return [framework.switches for framework in frameworks() if framework.switches]


@functools.cache
def dispatch() -> Dispatch:
    """Return the dispatch rules of all frameworks, merged."""
    merged = vars(Dispatch())
    for framework in frameworks():
        for key, rules in vars(framework.dispatch).items():
            if isinstance(rules, dict):
                merged[key] = merged[key] | rules
            else:
                merged[key] = merged[key] + rules
    return Dispatch(**merged)


def wrapper_modules() -> list[str]:
    """Return the modules that hold thin wrappers around ops, such as vllm._custom_ops."""
    return [name for framework in frameworks() for name in framework.wrappers]


def op_helpers() -> list[str]:
    """Return the names of the frameworks' helper functions that register an op."""
    return [name for framework in frameworks() for name in framework.op_helpers]


@cached
def machine_code() -> MachineCode:
    """Return the rules for reading machine code from all profiles, merged."""
    merged: dict[str, list[str]] = {}
    sections = [profile.machine_code for profile in _stack_profiles()]
    for section in (*sections, system().machine_code):
        for key, entries in vars(section).items():
            merged.setdefault(key, []).extend(entries)
    return MachineCode(**merged)


def layer_method() -> str:
    """Return the name of the method that calling a layer runs."""
    return tensor_library().layer_method
