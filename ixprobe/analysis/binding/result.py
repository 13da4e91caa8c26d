"""What `bind` finds. bindings.yaml holds the same."""

import re
import shlex
from dataclasses import dataclass, field
from typing import Literal

from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Severity

BINDINGS_VERSION = 1


@dataclass(frozen=True)
class Considered:
    """A candidate that did not win."""

    candidate: str
    name: str
    status: Literal["absent", "excluded", "unknown", "slower"]
    reason: str
    nearest: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Binding:
    status: Literal["bound", "fallback", "missing", "unknown"]
    candidate: str | None = None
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

    @property
    def severity(self) -> Severity | None:
        if self.optional or self.candidate:
            return None
        return "unknown" if self.status == "unknown" else "error"


@dataclass(frozen=True)
class BuildSettings:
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
    version: int
    kernels: dict[str, Binding]
    build: BuildSettings
    warnings: list[str]
    gaps: list[Gap]
    exit_code: int
    stale: list[str] = field(default_factory=list)
    _folder: str = ""

    def extension_kwargs(self) -> dict[str, list[str]]:
        """Keyword arguments for `torch.utils.cpp_extension.load`."""
        build = self.build
        return torch_kwargs(
            folders=[self._folder, *build.include_dirs],
            cflags=build.cflags,
            cuda_cflags=build.cflags + build.device_flags,
            ldflags=build.link_flags,
        )


def torch_kwargs(
    *, folders: list[str], cflags: list[str], cuda_cflags: list[str], ldflags: list[str]
) -> dict[str, list[str]]:
    """torch pastes flags into a ninja file as they are, so they are quoted for ninja and for its shell."""
    awkward = [folder for folder in folders if not re.fullmatch(r"[\w@%+=:,./-]+", folder, re.ASCII)]
    includes = [f"-I{folder}" for folder in awkward]
    flags = {"extra_cflags": includes + cflags, "extra_cuda_cflags": includes + cuda_cflags, "extra_ldflags": ldflags}
    quoted = {key: [shlex.quote(flag).replace("$", "$$") for flag in values] for key, values in flags.items()}
    return {"extra_include_paths": [folder for folder in folders if folder not in awkward], **quoted}
