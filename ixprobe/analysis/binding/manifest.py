"""Read a manifest: which kernels a project needs, where each may come from, and what to build with them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from ixprobe.analysis.binding.manifest_file import CandidateEntry, KernelEntry, ManifestFile, TargetEntry, When
from ixprobe.formats.cxx.names import split
from ixprobe.support.config_yaml import Document, Location
from ixprobe.support.text import did_you_mean

MANIFEST_VERSION = 1
_KINDS = ("symbol", "python", "op", "fallback")


@dataclass(frozen=True)
class Conditions:
    """The conditions of a candidate's `when:`. An empty field allows anything."""

    vendors: list[str] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)
    versions: dict[str, SpecifierSet] = field(default_factory=dict)  # "capability", "sdk" or "package NAME"


@dataclass(frozen=True)
class Candidate:
    """One possible implementation of a kernel."""

    where: str  # its file and line, for error messages
    id: str
    kind: str  # symbol, python, op or fallback
    name: str
    returns: str | None
    library: str | None  # a glob for the libraries that may export the symbol
    when: Conditions


@dataclass(frozen=True)
class Workload:
    """A latency table, and the token count and rows at which a kernel's candidates are compared."""

    where: str  # its file and line, for error messages
    table: Path
    tokens: int
    key: dict[str, str]  # by column, the value that a row must have


@dataclass(frozen=True)
class Kernel:
    """An operation that the project needs, with its candidates in order of preference."""

    name: str
    optional: bool
    candidates: list[Candidate]
    workload: Workload | None


@dataclass(frozen=True)
class SourceFile:
    """One source file of a target."""

    where: str  # its file and line, for error messages
    path: Path
    optional: bool


@dataclass(frozen=True)
class Target:
    """An extension module that `build` compiles."""

    name: str
    optional: bool
    sources: list[SourceFile]
    kernels: list[str]
    needs: list[str]
    libraries: list[str]
    include_dirs: list[str]
    flags: dict[str, list[str]]


@dataclass(frozen=True)
class Manifest:
    """A validated manifest."""

    path: Path
    includes: list[str]
    kernels: dict[str, Kernel]
    targets: list[Target]

    @property
    def kinds(self) -> set[str]:
        """Return the kinds of candidate that the manifest uses."""
        return {candidate.kind for kernel in self.kernels.values() for candidate in kernel.candidates}

    @property
    def needs_python(self) -> bool:
        """Tell whether some candidate can be proved only by a scan of the Python packages."""
        return not self.kinds.isdisjoint(("python", "op"))


def macro_part(name: str) -> str:
    """Return the name as it is spelled in a C macro: in upper case, with `_` for anything but letters and digits."""
    return re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def _conditions(when: When) -> Conditions:
    ranges = {"capability": when.capability, "sdk": when.sdk}
    ranges |= {f"package {canonicalize_name(name)}": text for name, text in when.packages.items()}
    return Conditions(
        vendors=when.vendor,
        architectures=[name.lower() for name in when.architecture],
        versions={subject: SpecifierSet(text) for subject, text in ranges.items() if text},
    )


class _Reader:
    """A converter from validated entries to the parts of a Manifest.

    In its methods, `at` is an entry's location in the document, which gives an error its line number.
    """

    def __init__(self, document: Document, folder: Path) -> None:
        self._document = document
        self._folder = folder

    def _kind(self, entry: CandidateEntry, at: Location) -> str:
        """Return which one of `symbol`, `python`, `op` and `fallback` the entry sets."""
        kinds = [kind for kind in _KINDS if getattr(entry, kind)]
        if len(kinds) != 1:
            raise self._document.error(at, f"a candidate needs exactly one of {', '.join(_KINDS)}")
        return kinds[0]

    def _candidate(self, entry: CandidateEntry, at: Location, default_id: str) -> Candidate:
        kind = self._kind(entry, at)
        if entry.symbol and "(" in entry.symbol and split(entry.symbol).parameters is None:
            hint = "in {...} a value with commas needs quotes"
            raise self._document.error(at, f"the parameter list of {entry.symbol} does not close; {hint}")
        for key in ("returns", "library"):
            if getattr(entry, key) and not entry.symbol:
                raise self._document.error([*at, key], f"{key} goes only with a symbol")
        return Candidate(
            where=self._document.where(at),
            id=entry.id or entry.fallback or default_id,
            kind=kind,
            name=getattr(entry, kind),
            returns=entry.returns,
            library=entry.library,
            when=_conditions(entry.when),
        )

    def _candidates(self, entries: list[CandidateEntry], at: Location) -> list[Candidate]:
        """Convert a kernel's candidates. Their ids must differ as macro names, since bindings.h uses them so."""
        kinds = [self._kind(entry, [*at, index]) for index, entry in enumerate(entries)]
        by_macro: dict[str, Candidate] = {}
        for index, (entry, kind) in enumerate(zip(entries, kinds, strict=True)):
            default_id = kind
            if kinds.count(kind) > 1:
                default_id = f"{kind}_{index + 1}"
            candidate = self._candidate(entry, [*at, index], default_id)
            if macro_part(candidate.id) in by_macro:
                message = f"the id {candidate.id} is taken by an earlier candidate of this kernel"
                raise self._document.error([*at, index], message)
            by_macro[macro_part(candidate.id)] = candidate
        return list(by_macro.values())

    def _workload(self, name: str, entry: KernelEntry) -> Workload | None:
        """Return the kernel's workload, or None if it has no measurements."""
        if entry.workload is None and entry.measurements is None:
            return None
        if entry.workload is None or entry.measurements is None:
            raise self._document.error(["kernels", name], f"{name} needs both measurements and workload, or neither")
        at = ["kernels", name, "workload"]
        columns = dict(entry.workload)
        tokens = columns.pop("tokens", None)
        if tokens is None:
            raise self._document.error(at, "workload lacks the key tokens")
        if not re.fullmatch(r"[0-9]{1,18}", tokens):
            raise self._document.error([*at, "tokens"], f"tokens must be a whole number, not {tokens}")
        return Workload(self._document.where(at), self._folder / entry.measurements, int(tokens), key=columns)

    def kernels(self, entries: dict[str, KernelEntry]) -> dict[str, Kernel]:
        """Convert the entries under `kernels:`. Their names must differ as macro names."""
        kernels: dict[str, Kernel] = {}
        macros: set[str] = set()
        for name, entry in entries.items():
            if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or macro_part(name) in macros:
                rule = "must be letters, digits and _, and differ from the others in more than case"
                raise self._document.error(["kernels", name], f"the kernel name {name} {rule}")
            macros.add(macro_part(name))
            kernels[name] = Kernel(
                name=name,
                optional=entry.optional,
                candidates=self._candidates(entry.candidates, ["kernels", name, "candidates"]),
                workload=self._workload(name, entry),
            )
        return kernels

    def target(self, name: str, entry: TargetEntry, kernels: dict[str, Kernel]) -> Target:
        """Convert one entry under `targets:`. A target without `kernels:` links every kernel."""
        at = ["targets", name]
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise self._document.error(at, f"the target {name} must be named as a Python module is")
        for index, kernel in enumerate(entry.kernels or ()):
            if kernel not in kernels:
                message = f"no kernel is named {kernel}{did_you_mean(kernel, kernels)}"
                raise self._document.error([*at, "kernels", index], message)
        sources = [
            SourceFile(self._document.where([*at, "sources", index]), self._folder / source.path, source.optional)
            for index, source in enumerate(entry.sources)
        ]
        return Target(
            name=name,
            optional=entry.optional,
            sources=sources,
            kernels=list(kernels) if entry.kernels is None else entry.kernels,
            needs=entry.needs,
            libraries=entry.libraries,
            include_dirs=[os.path.abspath(self._folder / folder) for folder in entry.include_dirs],
            flags={"cflags": entry.cflags, "cuda_cflags": entry.cuda_cflags, "ldflags": entry.ldflags},
        )


def _require_known_version(document: Document) -> None:
    """Raise InputError for another manifest version. This comes first, since a newer one may have unknown keys."""
    version = document.data.get("version") if isinstance(document.data, dict) else None
    if version not in (None, str(MANIFEST_VERSION)):
        message = f"manifest version {version}, and this ixprobe reads version {MANIFEST_VERSION}"
        raise document.error(["version"], message)


def read_manifest(path: Path) -> Manifest:
    """Read and validate a manifest. Raise InputError, with the line, for the first mistake."""
    document = Document(path)
    _require_known_version(document)
    manifest_file = document.validate(ManifestFile)
    if not {"kernels", "targets"} & set(document.data or ()):
        raise document.error([], "a manifest needs kernels or targets")
    reader = _Reader(document, path.parent)
    kernels = reader.kernels(manifest_file.kernels)
    targets = [reader.target(name, entry, kernels) for name, entry in manifest_file.targets.items()]
    return Manifest(path=path, includes=manifest_file.includes, kernels=kernels, targets=targets)
