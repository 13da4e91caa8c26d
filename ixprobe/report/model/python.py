"""Packages, their ops and their chains."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.problem import Problem, Site


@dataclass(frozen=True)
class Copy:
    path: str
    version: str | None
    wins: bool
    why: str


@dataclass(frozen=True)
class Package:
    name: str
    copies: list[Copy]
    plugin: bool
    requested: bool  # by --package, so that another scan may lack it without its being absent
    modules: int
    imported: bool


@dataclass(frozen=True)
class Installed:
    """A distribution, as its metadata describes it."""

    name: str
    version: str
    path: str  # of the metadata
    wins: bool = True  # False for a second one of this name
    requires: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    modules: list[str] = field(default_factory=list)  # what `import` takes
    owns: list[str] = field(default_factory=list)  # files and whole folders, from the folder of the metadata
    lost: list[str] = field(default_factory=list)  # libraries that it installed, and that are gone
    editable: str | None = None  # the folder of its source
    installer: str | None = None
    scripts: list[str] = field(default_factory=list)  # the modules of its commands

    @property
    def site(self) -> str:
        return os.path.dirname(self.path)


@dataclass(frozen=True)
class TorchBuild:
    version: str
    flavour: str | None  # a platform's name; null where nothing tells
    runtime: str | None  # the version of CUDA or HIP that it is built for
    source: str


@dataclass(frozen=True)
class Shadow:
    """`import` takes something else than the files of a distribution."""

    module: str
    distribution: str
    winner: str
    place: str  # such as PYTHONPATH, or the working directory
    loser: str
    lacks: str | None  # what only the loser has
    winning_distribution: str | None = None
    losing_version: str | None = None
    free_name: str | None = None  # a path that the winner can be renamed to


WORKING_DIRECTORY = "the working directory"


@dataclass(frozen=True)
class Packages:
    """packages.yaml"""

    distributions: list[Installed]
    markers: dict[str, str]  # what the markers of requirements are held against
    torch: TorchBuild | None
    shadows: list[Shadow]
    stack: list[str]  # the distributions whose binaries or Python were read
    requested: list[str]  # those of them that the user named


@dataclass(frozen=True)
class Replacement:
    name: str
    by: str


@dataclass(frozen=True)
class Plugin:
    """An entry point that a framework loads."""

    target: str  # module:function
    distribution: str
    source: str  # the file that declares it
    group: str = ""
    name: str = ""

    @property
    def package(self) -> str:
        return self.target.replace(":", ".").partition(".")[0]


@dataclass(frozen=True)
class FailedImport:
    """Where the error of an `import` gap was raised."""

    subject: str
    frames: list[Site]  # the outermost first


@dataclass(frozen=True)
class Python:
    """python.yaml"""

    packages: list[Package]
    replaced: list[Replacement]
    plugins: list[Plugin] = field(default_factory=list)
    installed: list[str] | None = None  # every name that the interpreter can import at the top; None for files
    switches: dict[str, str | None] | None = (
        None  # the profiles' variables that are set; None for a value that is not kept
    )
    failed_imports: list[FailedImport] = field(default_factory=list)


@dataclass(frozen=True)
class Ops:
    """ops.yaml"""

    live: bool
    count: int
    libraries: dict[str, list[str]]  # the namespaces that each library registers ops in
    # For the subject of an `ops` gap, the only namespaces that it can touch. One that is not here can touch any.
    unread_namespaces: dict[str, list[str]] = field(default_factory=dict)


LeafStatus = Literal["native", "triton", "python", "stub", "missing", "mismatch", "unknown"]


@dataclass(frozen=True)
class End:
    name: str
    status: LeafStatus
    guarded: bool
    library: str | None


@dataclass(frozen=True)
class Chain:
    name: str
    broken: bool
    ends: list[End]
    tree: list[str]


@dataclass(frozen=True)
class Dispatch:
    """dispatch.yaml"""

    chains: list[Chain]
    problems: list[Problem] | None = None  # those that `show` lists; None in a report of format 1
