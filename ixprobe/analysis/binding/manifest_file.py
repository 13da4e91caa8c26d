"""The schema of a manifest file. pydantic checks each value, and `manifest.py` checks how the values fit together."""

import re
from dataclasses import dataclass, field
from typing import Annotated, Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from pydantic import AfterValidator, BeforeValidator, Field

from ixprobe import profiles
from ixprobe.support.config_yaml import Line, OneOrMore, Section


def _matching(pattern: str, form: str) -> AfterValidator:
    """Return a validator that requires the whole text to match. `form` describes the pattern in its error."""

    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {form}, not {text}")
        return text

    return AfterValidator(check)


def _version_specifier(text: str) -> str:
    """Validate a version or a version range, and return it as a PEP 440 specifier."""
    specifier = text
    if re.fullmatch(r"[\d.]+", text):  # 3.2 means 3.2 and every 3.2.x
        specifier = f"=={text}.*"
    elif text[0].isdigit():
        specifier = f"=={text}"
    try:
        SpecifierSet(specifier)
    except InvalidSpecifier as error:
        raise ValueError(f'must be a version or a range such as ">=4.2,<5", not {text}') from error
    return specifier


def _known_vendor(text: str) -> str:
    """Return the vendor's name in lower case. Raise ValueError if no profile describes that vendor."""
    known = [profile.vendor for profile in profiles.vendors()]
    if text.lower() not in known:
        raise ValueError(f"names the unknown vendor {text}; choose from {', '.join(known)}, or add its --profile")
    return text.lower()


def _expand_source(value: Any) -> Any:
    """Expand a bare path to `{path: ...}`."""
    return {"path": value} if isinstance(value, str) else value


Range = Annotated[Line, AfterValidator(_version_specifier)]
# Only ASCII, so that a full-width colon from a Chinese keyboard is not accepted as part of a name.
SymbolName = Annotated[Line, _matching(r"[\w:~][ -~]*", "ns::name, ns::name(int, float) or a mangled name, in ASCII")]
DottedName = Annotated[Line, _matching(r"\w+(\.\w+)+", "package.module.function")]
OpName = Annotated[Line, _matching(r"\w+::\w+(\.\w+)?", "namespace::name")]
Replaced = Annotated[Line, _matching(r"\w+(\.\w+)+|\w+::\w+", "package.module.function or torch.ops.namespace.name")]
# These two are pasted into bindings.h, so they must not contain a comment or a statement.
CxxType = Annotated[Line, _matching(r"(?!.*(/\*|//))[\w:<>,*&()\[\] ]+", "a C++ type")]
Header = Annotated[Line, _matching(r"[\w./+-]+", "a header's path")]


@dataclass(frozen=True)
class When(Section):
    """A candidate's `when:` section."""

    vendor: OneOrMore[Annotated[Line, AfterValidator(_known_vendor)]] = field(default_factory=list)
    architecture: OneOrMore[Line] = field(default_factory=list)
    capability: Range | None = None
    sdk: Range | None = None
    packages: dict[Line, Range] = field(default_factory=dict)


@dataclass(frozen=True)
class CandidateEntry(Section):
    """One item of a kernel's `candidates:`."""

    id: Line | None = None
    symbol: SymbolName | None = None
    python: DottedName | None = None
    op: OpName | None = None
    fallback: Line | None = None
    returns: CxxType | None = None
    library: Line | None = None
    when: When = field(default_factory=When)
    call: Line | None = None


@dataclass(frozen=True)
class KernelEntry(Section):
    """One entry under `kernels:`."""

    candidates: Annotated[list[CandidateEntry], Field(min_length=1)]
    optional: bool = False
    measurements: Line | None = None
    workload: dict[Line, Line] | None = None
    operation: Line | None = None
    cases: dict[Line, OneOrMore[Line]] = field(default_factory=dict)
    replaces: OneOrMore[Replaced] = field(default_factory=list)


@dataclass(frozen=True)
class SourceEntry(Section):
    """One item of a target's `sources:`."""

    path: Line
    optional: bool = False


@dataclass(frozen=True)
class TargetEntry(Section):
    """One entry under `targets:`."""

    sources: Annotated[list[Annotated[SourceEntry, BeforeValidator(_expand_source)]], Field(min_length=1)]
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
    """The top level of a manifest."""

    version: Line | None = None
    includes: list[Header] = field(default_factory=list)
    kernels: dict[Line, KernelEntry] = field(default_factory=dict)
    targets: dict[Line, TargetEntry] = field(default_factory=dict)
