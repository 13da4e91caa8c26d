"""A package with several builds of one binary, of which it loads one."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ixprobe.analysis.causes.files import FileFault
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.packages import built_for
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault
from ixprobe.formats.records import Symbol
from ixprobe.support.text import joined

_MACHINES = re.compile(r"/(stubs|[^/]*(x86[_-]64|aarch64|arm64|amd64|ppc64le)[^/]*)(?=/)")


def kind_of(path: str) -> str:
    """Equal for files that differ only in a version or a machine: of Python, CUDA, torch or anything else."""
    folder, name = os.path.split(_MACHINES.sub("", path))
    in_package = re.sub(r"(?<=/)([a-z_]*)\d+(?=/|$)", r"\1", folder)
    return f"{in_package}/{re.sub(r'[0-9]+', '', name.partition('.')[0])}"


@dataclass(frozen=True, kw_only=True)
class WrongVariant(FileFault):
    cause: str = "flavour"
    symbol: str
    better: str
    obstacle: Fault | None = field(compare=False)  # to loading the better one
    runtime: str | None

    def summary(self) -> str:
        return f"{self.name()} was loaded, and {self.symbol} is only in {os.path.basename(self.better)}"

    def details(self) -> list[str]:
        return [f"that one does not load: {self.obstacle.summary()}"] if self.obstacle else []

    def fix(self) -> str:
        choose = f"make the package choose {os.path.basename(self.better)}"
        if self.obstacle:
            return f"{choose}: {self.obstacle.fix()}"
        return joined(": ", choose, self.runtime and f"put the folder of {self.runtime} on LD_LIBRARY_PATH")


def wrong_one(files: Files, loaded: Object, having: Mapping[Object, list[Fault]], symbol: Symbol) -> WrongVariant:
    """`having` maps each build that has the symbol to the errors that keep it from loading."""
    torch = Inventory.of(files.target).torch
    digits = "".join(((torch and torch.runtime) or "-").split(".")[:2])
    better = min(having, key=lambda each: (digits not in each.name, len(having[each])))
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
