"""The dataclasses that profiles are validated against. Each field is a key in the YAML file.

`vendor` describes the files in vendors/, and `framework` those in frameworks/. `common` has the sections that both
use, and `System` for system.yaml. Import the classes from this package.

docs/schemas/profile.schema.json is generated from `Vendor` and its sections, with their docstrings as descriptions.
After changing a field or a docstring of those, run `python tools/schemas.py docs/schemas`.
"""

from ixprobe.profiles.model.common import Family, KernelForm, MachineCode, Packages, Platform, System
from ixprobe.profiles.model.framework import (
    AutogradFunction,
    Building,
    Dispatch,
    Dispatcher,
    Framework,
    LogError,
    Models,
    Platforms,
    Preloading,
    StringAbiWitness,
    Switches,
    TensorLibrary,
    TrialRule,
    Triton,
)
from ixprobe.profiles.model.vendor import (
    Adapter,
    Architecture,
    Builds,
    Compiler,
    Container,
    DeviceField,
    DeviceRules,
    DeviceTool,
    DriverApi,
    DriverError,
    DriverRules,
    ForwardDriver,
    LateLookup,
    Override,
    Release,
    Roots,
    Vendor,
    VersionPatterns,
)

__all__ = [
    "Adapter",
    "Architecture",
    "AutogradFunction",
    "Building",
    "Builds",
    "Compiler",
    "Container",
    "DeviceField",
    "DeviceRules",
    "DeviceTool",
    "Dispatch",
    "Dispatcher",
    "DriverApi",
    "DriverError",
    "DriverRules",
    "Family",
    "ForwardDriver",
    "Framework",
    "KernelForm",
    "LateLookup",
    "LogError",
    "MachineCode",
    "Models",
    "Override",
    "Packages",
    "Platform",
    "Platforms",
    "Preloading",
    "Release",
    "Roots",
    "StringAbiWitness",
    "Switches",
    "System",
    "TensorLibrary",
    "TrialRule",
    "Triton",
    "Vendor",
    "VersionPatterns",
]
