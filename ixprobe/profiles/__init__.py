"""Stack profiles: all that the probes know about a vendor."""

import functools
from dataclasses import dataclass, field
from importlib import resources

from ixprobe.support import yamlio
from ixprobe.support.records import typed


@dataclass(frozen=True)
class Roots:
    variables: list[str]
    places: list[str]
    markers: list[str]
    library_dirs: list[str]
    python_dirs: list[str]
    include_dirs: list[str]
    wheel_package: str | None = None
    wheel_distribution: str | None = None


@dataclass(frozen=True)
class VersionPatterns:
    files: dict[str, str]
    root_name: str
    wheel: str | None = None


@dataclass(frozen=True)
class Compiler:
    path: str
    version: str
    device_flags: dict[str, list[str]]  # by range of SDK versions
    cutlass: list[str]


@dataclass(frozen=True)
class Packages:
    api: list[str]
    plugin_groups: list[str]
    libraries: list[str]
    versions: list[str]
    never_linked: list[str]  # large, and no extension links against them, so `check` does not read them
    imports: list[str] = field(default_factory=list)  # beyond packages, compiled modules and entry points


@dataclass(frozen=True)
class Architecture:
    name: str
    capability: str
    devices: list[str]


@dataclass(frozen=True)
class DeviceRules:
    smi: str
    query_fields: list[str]
    management_arguments: list[str]
    management_version: str
    name: str
    nodes: str
    pci_vendor: str
    pci_classes: list[str]
    visibility: list[str]
    extra_fields: list[str] = field(default_factory=list)
    pci_names: dict[str, str] = field(default_factory=dict)
    architectures: list[Architecture] = field(default_factory=list)
    architecture_prefix: str | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    vendor: str
    rank: int
    roots: Roots
    version: VersionPatterns
    compiler: Compiler
    key_libraries: list[str]
    telltale_libraries: list[str]
    packages: Packages
    devices: DeviceRules
    entry_points: list[str]


@functools.cache
def profiles() -> list[Profile]:
    files = [file for file in (resources.files(__package__) / "vendors").iterdir() if file.name.endswith(".yaml")]
    found = [typed(Profile, yamlio.load(file.read_bytes(), file.name), file.name) for file in files]
    return sorted(found, key=lambda profile: profile.rank)
