"""The dataclasses behind a report's YAML files. Their field names and order are the stored format.

`index` describes report.yaml, and SECTIONS gives the class for each probe's file. `host` covers the host, SDK and
devices, `binaries` the libraries, `python` the packages, ops and call chains, `trials` what was tried,
`image` a container image, and `brief` a
brief report. The JSON Schemas in docs/schemas are generated from these classes, and publish each class docstring as a
description. Explanations that are only for readers of this code are therefore comments.
"""

from ixprobe.report.model.binaries import CompiledLibrary, Elf, Library, Native, Opening
from ixprobe.report.model.brief import Brief
from ixprobe.report.model.host import (
    Device,
    Devices,
    Distribution,
    DriverLibrary,
    Host,
    Interpreter,
    Loader,
    Root,
    Sdk,
    Toolchain,
)
from ixprobe.report.model.image import DriverCopy, Image, Layer
from ixprobe.report.model.index import FORMAT_VERSION, Fact, Index, Summary
from ixprobe.report.model.python import (
    INTERPRETERS_PATH,
    WORKING_DIRECTORY,
    Chain,
    Clash,
    Copy,
    Dispatch,
    End,
    FailedImport,
    Installed,
    LeafStatus,
    Ops,
    Package,
    Packages,
    Plugin,
    Python,
    Replacement,
    Shadow,
    TorchBuild,
)
from ixprobe.report.model.trials import Trial, Trials

__all__ = [
    "FORMAT_VERSION",
    "INTERPRETERS_PATH",
    "SECTIONS",
    "WORKING_DIRECTORY",
    "Brief",
    "Chain",
    "Clash",
    "CompiledLibrary",
    "Copy",
    "Device",
    "Devices",
    "Dispatch",
    "Distribution",
    "DriverCopy",
    "DriverLibrary",
    "Elf",
    "End",
    "Fact",
    "FailedImport",
    "Host",
    "Image",
    "Index",
    "Installed",
    "Interpreter",
    "Layer",
    "LeafStatus",
    "Library",
    "Loader",
    "Native",
    "Opening",
    "Ops",
    "Package",
    "Packages",
    "Plugin",
    "Python",
    "Replacement",
    "Root",
    "Sdk",
    "Shadow",
    "Summary",
    "Toolchain",
    "TorchBuild",
    "Trial",
    "Trials",
]

# The class of each probe's section, which is stored as <probe>.yaml.
SECTIONS: dict[str, type] = {
    "host": Host,
    "sdk": Sdk,
    "elf": Elf,
    "devices": Devices,
    "packages": Packages,
    "native": Native,
    "python": Python,
    "ops": Ops,
    "dispatch": Dispatch,
    "trials": Trials,
    "image": Image,
    "brief": Brief,
}
