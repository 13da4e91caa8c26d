"""The result types of `bind`. Their fields are also the keys of bindings.yaml."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Severity

BINDINGS_VERSION = 1


@dataclass(frozen=True)
class Considered:
    """A candidate that was not chosen, and the reason."""

    candidate: str
    name: str
    status: Literal["absent", "excluded", "unknown", "slower", "wrong", "crashed", "hung", "not-run"]
    reason: str
    nearest: list[str] = field(default_factory=list)  # similar names that do exist


@dataclass(frozen=True)
class Binding:
    """The implementation chosen for one kernel, if any, and the candidates that were rejected."""

    status: Literal["bound", "fallback", "missing", "unknown"]
    candidate: str | None = None  # the id of the chosen candidate
    kind: str | None = None
    name: str | None = None
    mangled: str | None = None
    library: str | None = None
    optional: bool = False
    declaration: str | None = None
    note: str | None = None
    link_flags: list[str] = field(default_factory=list)
    estimates_ms: dict[str, float | None] = field(default_factory=dict)
    rejected: list[Considered] = field(default_factory=list)
    verified: bool = False  # whether `verify` found the chosen candidate right, on this stack
    limits: str | None = None  # where a verified candidate refuses its input

    @property
    def severity(self) -> Severity | None:
        """Return how serious it is that the kernel is unbound; None if it is optional or a candidate was chosen."""
        if self.optional or self.candidate:
            return None
        return "unknown" if self.status == "unknown" else "error"


@dataclass(frozen=True)
class BuildSettings:
    """The SDK, compiler and flags for building against the chosen kernels."""

    stack: str | None = None
    sdk_version: str | None = None
    root: str | None = None
    compiler: str | None = None
    architectures: list[str] = field(default_factory=list)
    cxx11_abi: int | None = None
    cutlass: str | None = None
    include_dirs: list[str] = field(default_factory=list)
    cflags: list[str] = field(default_factory=list)
    device_flags: list[str] = field(default_factory=list)
    link_flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Bindings:
    """The whole result of `bind`: each kernel's binding, and the build settings."""

    version: int
    kernels: dict[str, Binding]
    build: BuildSettings
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int
    stale: list[str] = field(default_factory=list)  # the generated files that were missing or out of date
    _folder: str = ""  # the folder of the generated files

    def extension_kwargs(self) -> dict[str, list[str]]:
        """Return keyword arguments for `torch.utils.cpp_extension.load`."""
        build = self.build
        return torch_kwargs(
            folders=[self._folder, *build.include_dirs],
            cflags=build.cflags,
            cuda_cflags=build.cflags + build.device_flags,
            ldflags=build.link_flags,
        )


def _quote_for_ninja(flags: list[str]) -> list[str]:
    """Quote each flag for the shell, and double each `$`, which ninja would read as a variable."""
    return [shlex.quote(flag).replace("$", "$$") for flag in flags]


def torch_kwargs(
    *, folders: list[str], cflags: list[str], cuda_cflags: list[str], ldflags: list[str]
) -> dict[str, list[str]]:
    """Return keyword arguments for `torch.utils.cpp_extension.load`, from include folders and flags.

    torch pastes flags into a ninja file as they are, so they are quoted here. A folder whose name needs quoting is
    passed as a `-I` flag.
    """
    needing_quotes = [folder for folder in folders if not re.fullmatch(r"[\w@%+=:,./-]+", folder, re.ASCII)]
    include_flags = [f"-I{folder}" for folder in needing_quotes]
    return {
        "extra_include_paths": [folder for folder in folders if folder not in needing_quotes],
        "extra_cflags": _quote_for_ninja(include_flags + cflags),
        "extra_cuda_cflags": _quote_for_ninja(include_flags + cuda_cflags),
        "extra_ldflags": _quote_for_ninja(ldflags),
    }
