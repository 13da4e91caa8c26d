"""Faults in a package that ships several builds (variants) of one binary, and chooses one at run time."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ixprobe.analysis.causes.files import FileFault
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.packages import built_for
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Fix
from ixprobe.formats.records import Symbol

# A folder of link-time stubs, or one that is named for a CPU architecture.
_MACHINE_FOLDER = re.compile(r"/(stubs|[^/]*(x86[_-]64|aarch64|arm64|amd64|ppc64le)[^/]*)(?=/)")


def variant_key(path: str) -> str:
    """Return a key that is equal for all builds of one binary.

    It leaves out CPU architectures and version numbers, whether of Python, CUDA, torch or anything else.
    """
    folder, name = os.path.split(_MACHINE_FOLDER.sub("", path))
    unversioned_folder = re.sub(r"(?<=/)([a-z_]*)\d+(?=/|$)", r"\1", folder)
    unversioned_stem = re.sub(r"[0-9]+", "", name.partition(".")[0])
    return f"{unversioned_folder}/{unversioned_stem}"


@dataclass(frozen=True, kw_only=True)
class WrongVariant(FileFault):
    """A loaded build that lacks a function which another build beside it has."""

    cause: str = "flavour"
    symbol: str
    better: str  # the path of the build that has the symbol
    obstacle: Fault | None = field(compare=False)  # the error that keeps the better build from loading
    runtime: str | None  # the soname of the GPU runtime that the better build needs

    def summary(self) -> str:
        return f"{self.name()} was loaded, and {self.symbol} is only in {os.path.basename(self.better)}"

    def details(self) -> list[str]:
        return [f"that one does not load: {self.obstacle.summary()}"] if self.obstacle else []

    def fix(self) -> Fix | str:
        choose = f"make the package choose {os.path.basename(self.better)}"
        if self.obstacle:
            return Fix.of(self.obstacle.fix()).after(choose)
        if self.runtime:
            return f"{choose}: put the folder of {self.runtime} on LD_LIBRARY_PATH"
        return choose


def wrong_one(files: Files, loaded: Object, having: Mapping[Object, list[Fault]], symbol: Symbol) -> WrongVariant:
    """Return the fault for a loaded build that lacks a symbol, naming the best build that has it.

    `having` maps each build that has the symbol to the errors that keep it from loading.
    """
    torch = Inventory.of(files.target).torch
    runtime_digits = "-"
    if torch and torch.runtime:
        runtime_digits = "".join(torch.runtime.split(".")[:2])  # 128 for CUDA 12.8
    # Prefer the build that is named for torch's runtime, and then the one with the fewest errors.
    better = min(having, key=lambda build: (runtime_digits not in build.name, len(having[build])))
    runtimes = (name for name in better.library.needed if built_for.runtime_needed([name]))
    return WrongVariant(
        path=loaded.path,
        symbol=symbol.name,
        better=better.path,
        obstacle=next(iter(having[better]), None),
        runtime=next(runtimes, None),
    )


@dataclass(frozen=True, kw_only=True)
class NotExported(FileFault):
    """A loaded library that lacks a function which was looked up in it by name, as ctypes does."""

    cause: str = "absent"
    symbol: str
    similar: tuple[str, ...]

    def summary(self) -> str:
        return f"{self.name()} has no function {self.symbol}"

    def fix(self) -> str:
        return f"use the version of {self.name()} that its caller was written for"

    def nearest(self) -> list[str]:
        return list(self.similar)

    def provider(self) -> str | None:
        return self.path
