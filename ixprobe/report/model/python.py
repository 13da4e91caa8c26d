"""The sections packages.yaml, python.yaml, ops.yaml and dispatch.yaml."""

import os
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.problem import Problem, Site


# One place where a package is installed.
@dataclass(frozen=True)
class Copy:
    path: str
    version: str | None
    wins: bool  # True if `import` loads this copy
    why: str  # the reason why this place was searched


# A top-level Python package of the stack.
@dataclass(frozen=True)
class Package:
    name: str
    copies: list[Copy]
    plugin: bool  # True if it provides a framework's plug-in
    requested: bool  # named with --package; another scan may omit it even though it is installed
    modules: int  # the number of its modules that were read
    imported: bool  # True if the scan imported it


@dataclass(frozen=True)
class Installed:
    """A distribution, as its metadata describes it."""

    name: str
    version: str
    path: str  # the path of its metadata folder
    wins: bool = True  # False if an earlier distribution has the same name
    requires: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)  # its wheel's compatibility tags
    modules: list[str] = field(default_factory=list)  # the names by which it is imported
    owns: list[str] = field(default_factory=list)  # its files and whole folders, relative to `site`
    lost: list[str] = field(default_factory=list)  # libraries and modules that it installed, and that no longer exist
    editable: str | None = None  # the source folder of an editable install
    installer: str | None = None
    scripts: list[str] = field(default_factory=list)  # the modules behind its console scripts
    changed: list[str] = field(default_factory=list)  # its libraries and modules whose size is not the recorded one
    cut: list[str] = field(default_factory=list)  # those modules that are shorter, and do not parse

    @property
    def site(self) -> str:
        """Return the folder that it is installed in, usually site-packages."""
        return os.path.dirname(self.path)


# The version of the installed torch, and the platform that it was built for.
@dataclass(frozen=True)
class TorchBuild:
    version: str
    flavour: str | None  # the platform's name, such as cuda or rocm; None if unknown
    runtime: str | None  # the version of CUDA or HIP that it is built for
    source: str


@dataclass(frozen=True)
class Shadow:
    """`import` takes something else than the files of a distribution."""

    module: str
    distribution: str
    winner: str  # the path that `import` loads
    place: str  # where the winner was found, such as PYTHONPATH or the working directory
    loser: str  # the path of the distribution's own copy, which is shadowed; empty if none is installed
    lacks: str | None  # something that the loser has and the winner lacks
    winning_distribution: str | None = None
    losing_version: str | None = None
    free_name: str | None = None  # a path that the winner can be renamed to


@dataclass(frozen=True)
class Clash:
    """Files that two distributions installed, each with its own content."""

    owners: list[str]
    files: list[str]  # relative to their site folder
    written_last: str | None  # the owner whose bytes are there now


WORKING_DIRECTORY = "the working directory"
INTERPRETERS_PATH = "the interpreter's own path"


@dataclass(frozen=True)
class Packages:
    """packages.yaml"""

    distributions: list[Installed]
    markers: dict[str, str]  # the values against which environment markers in requirements are evaluated
    torch: TorchBuild | None
    shadows: list[Shadow]
    stack: list[str]  # the distributions whose binaries or Python were read
    requested: list[str]  # those of them that the user named
    clashes: list[Clash] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)  # the .dist-info folders that have no METADATA


# A function that was replaced at import time, and the dotted name of its replacement.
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
    # For a platform plug-in that the scan called: False if it returned None, as it does without its device.
    is_active: bool | None = None

    @property
    def package(self) -> str:
        """Return the top-level package of the entry point's module."""
        return self.target.replace(":", ".").partition(".")[0]


@dataclass(frozen=True)
class FailedImport:
    """Where the error of an `import` gap was raised."""

    subject: str  # the subject of the gap: the module whose import failed
    frames: list[Site]  # the traceback, outermost frame first


@dataclass(frozen=True)
class Python:
    """python.yaml"""

    packages: list[Package]
    replaced: list[Replacement]
    plugins: list[Plugin] = field(default_factory=list)
    installed: list[str] | None = None  # every top-level name that can be imported; None in a scan of files
    # The environment variables that the profiles know, and that are set. A value is None if it is not safe to store.
    switches: dict[str, str | None] | None = None
    failed_imports: list[FailedImport] = field(default_factory=list)


@dataclass(frozen=True)
class Ops:
    """ops.yaml"""

    live: bool  # True if the ops were read from the registry of an imported torch
    count: int
    libraries: dict[str, list[str]]  # the namespaces that each library registers ops in
    # The namespaces that each `ops` gap can affect, by the gap's subject. A gap that is not listed can affect any.
    unread_namespaces: dict[str, list[str]] = field(default_factory=dict)


LeafStatus = Literal["native", "triton", "python", "stub", "missing", "mismatch", "unknown"]


# A leaf of a call chain: a function or op at which the calls end.
@dataclass(frozen=True)
class End:
    name: str
    status: LeafStatus
    guarded: bool  # True if a guard, such as a `try`, protects the call
    library: str | None


# The calls that follow from one entry point.
@dataclass(frozen=True)
class Chain:
    name: str
    broken: bool
    ends: list[End]
    tree: list[str]  # the call tree, as lines of text


@dataclass(frozen=True)
class Dispatch:
    """dispatch.yaml"""

    chains: list[Chain]
    problems: list[Problem] | None = None  # the problems that `show` lists; None in a report of format 1
