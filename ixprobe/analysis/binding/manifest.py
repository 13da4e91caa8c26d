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
_KEYS_CHECKED_LATER = ("operation", "cases", "replaces")


@dataclass(frozen=True)
class Conditions:
    """The conditions of a candidate's `when:`. An empty field allows anything."""

    vendors: list[str] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)
    versions: dict[str, SpecifierSet] = field(default_factory=dict)  # "capability", "sdk" or "package NAME"

    @property
    def is_set(self) -> bool:
        return bool(self.vendors or self.architectures or self.versions)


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
    call: str | None = None  # an argument list, FILE.py:FUNCTION or "reference"
    call_place: str = ""  # the file and line of `call`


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
    workload: Workload | None  # only with a latency table
    tokens: int | None  # the token count at which its candidates are compared
    operation: str | None
    cases: dict[str, list[str]]  # the values that replace the operation's own, by size
    replaces: list[str]  # dotted names of functions, and namespace::name of ops
    places: dict[str, str]  # the file and line of `operation`, `cases` and `replaces`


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
    def built_folder(self) -> Path:
        """Return the folder that `build` puts the targets in by default."""
        return self.path.parent / "prebuilt"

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


def _replaced_name(text: str) -> str:
    """Spell an op as namespace::name, however the manifest writes it."""
    op = re.fullmatch(r"torch\.ops\.(\w+)\.(\w+)(\.default)?", text)
    return f"{op[1]}::{op[2]}" if op else text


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
            call=entry.call,
            call_place=self._document.where([*at, "call"]),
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

    def _tokens(self, name: str, entry: KernelEntry) -> int | None:
        """Return the token count of the kernel's workload, or None if it has no workload."""
        if entry.workload is None:
            return None
        at = ["kernels", name, "workload"]
        tokens = entry.workload.get("tokens")
        if tokens is None:
            raise self._document.error(at, "workload lacks the key tokens")
        if not re.fullmatch(r"[0-9]{1,18}", tokens):
            raise self._document.error([*at, "tokens"], f"tokens must be a whole number, not {tokens}")
        return int(tokens)

    def _workload(self, name: str, entry: KernelEntry) -> Workload | None:
        """Return what to look up in the kernel's latency table, or None if it has no table."""
        tokens = self._tokens(name, entry)
        columns = {column: value for column, value in (entry.workload or {}).items() if column != "tokens"}
        where = ["kernels", name, "workload"]
        if entry.measurements is None and columns:
            raise self._document.error(where, "without measurements, a workload has only tokens; set sizes in cases")
        if entry.measurements is None:
            return None
        if tokens is None:
            raise self._document.error(["kernels", name], f"{name} has measurements, so it needs a workload")
        return Workload(self._document.where(where), self._folder / entry.measurements, tokens, key=columns)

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
                tokens=self._tokens(name, entry),
                operation=entry.operation,
                cases=entry.cases,
                replaces=list(dict.fromkeys(map(_replaced_name, entry.replaces))),
                places={key: self._document.where(["kernels", name, key]) for key in _KEYS_CHECKED_LATER},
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
