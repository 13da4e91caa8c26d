"""The keys of a manifest, as people write them. pydantic checks each value; `manifest.py` checks them together."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, BeforeValidator, Field

from ixprobe import profiles
from ixprobe.support.config_yaml import Line, OneOrMore, Section


def _matching(pattern: str, form: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {form}, not {text}")
        return text

    return AfterValidator(check)


def _as_range(text: str) -> str:
    specifier = text
    if re.fullmatch(r"[\d.]+", text):  # a bare version stands for itself and all that start with it
        specifier = f"=={text}.*"
    elif text[0].isdigit():
        specifier = f"=={text}"
    try:
        SpecifierSet(specifier)
    except InvalidSpecifier as error:
        raise ValueError(f'must be a version or a range such as ">=4.2,<5", not {text}') from error
    return specifier


def _known_vendor(text: str) -> str:
    known = [profile.vendor for profile in profiles.vendors()]
    if text.lower() not in known:
        raise ValueError(f"names the unknown vendor {text}; choose from {', '.join(known)}, or add its --profile")
    return text.lower()


def _as_source(value: Any) -> Any:
    """Let a bare path stand for `{path: ...}`."""
    return {"path": value} if isinstance(value, str) else value


Range = Annotated[Line, AfterValidator(_as_range)]
# Only ASCII, so that the colons of a Chinese keyboard do not pass for part of a name.
SymbolName = Annotated[Line, _matching(r"[\w:~][ -~]*", "ns::name, ns::name(int, float) or a mangled name, in ASCII")]
DottedName = Annotated[Line, _matching(r"\w+(\.\w+)+", "package.module.function")]
OpName = Annotated[Line, _matching(r"\w+::\w+(\.\w+)?", "namespace::name")]
# These two go into a header, so they may hold no comment or statement.
CxxType = Annotated[Line, _matching(r"(?!.*(/\*|//))[\w:<>,*&()\[\] ]+", "a C++ type")]
Header = Annotated[Line, _matching(r"[\w./+-]+", "a header's path")]


@dataclass(frozen=True)
class When(Section):
    vendor: OneOrMore[Annotated[Line, AfterValidator(_known_vendor)]] = field(default_factory=list)
    architecture: OneOrMore[Line] = field(default_factory=list)
    capability: Range | None = None
    sdk: Range | None = None
    packages: dict[Line, Range] = field(default_factory=dict)


@dataclass(frozen=True)
class CandidateEntry(Section):
    id: Line | None = None
    symbol: SymbolName | None = None
    python: DottedName | None = None
    op: OpName | None = None
    fallback: Line | None = None
    returns: CxxType | None = None
    library: Line | None = None
    when: When = field(default_factory=When)


@dataclass(frozen=True)
class KernelEntry(Section):
    candidates: Annotated[list[CandidateEntry], Field(min_length=1)]
    optional: bool = False
    measurements: Line | None = None
    workload: dict[Line, Line] | None = None


@dataclass(frozen=True)
class SourceEntry(Section):
    path: Line
    optional: bool = False


@dataclass(frozen=True)
class TargetEntry(Section):
    sources: Annotated[list[Annotated[SourceEntry, BeforeValidator(_as_source)]], Field(min_length=1)]
    optional: bool = False
    kernels: list[Line] | None = None
    needs: list[Line] = field(default_factory=list)
    libraries: list[Line] = field(default_factory=list)
    include_dirs: list[Line] = field(default_factory=list)
    cflags: list[Line] = field(default_factory=list)
    cuda_cflags: list[Line] = field(default_factory=list)
    ldflags: list[Line] = field(default_factory=list)


@dataclass(frozen=True)
class ManifestFile(Section):
    version: Line | None = None
    includes: list[Header] = field(default_factory=list)
    kernels: dict[Line, KernelEntry] = field(default_factory=dict)
    targets: dict[Line, TargetEntry] = field(default_factory=dict)
