"""The manifest: which kernels a project needs, where each may come from, and what to build with them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ixprobe import profiles
from ixprobe.formats.cxx.names import split
from ixprobe.support import config_yaml
from ixprobe.support.config_yaml import Entry
from ixprobe.support.text import did_you_mean

MANIFEST_VERSION = 1
_KINDS = ("symbol", "python", "op", "fallback")
_FORMS = {
    "symbol": (r"[\w:~].*", "ns::name, ns::name(int, float) or a mangled name"),
    "python": (r"\w+(\.\w+)+", "package.module.function"),
    "op": (r"\w+::\w+(\.\w+)?", "namespace::name"),
    "fallback": (r".+", "a name"),
}
_CANDIDATE_KEYS = ("id", *_KINDS, "returns", "library", "when")
_TYPE = r"(?!.*(/\*|//))[\w:<>,*&()\[\] ]+"  # it goes into a header, so it may hold no comment or statement
_FLAG_LISTS = ("cflags", "cuda_cflags", "ldflags")


@dataclass(frozen=True)
class Conditions:
    vendors: list[str] = field(default_factory=list)
    architectures: list[str] = field(default_factory=list)
    versions: dict[str, SpecifierSet] = field(default_factory=dict)  # "capability", "sdk" or "package NAME"


@dataclass(frozen=True)
class Candidate:
    where: str
    id: str
    kind: str
    name: str
    returns: str | None
    library: str | None
    when: Conditions


@dataclass(frozen=True)
class Workload:
    where: str
    table: Path
    tokens: int
    key: dict[str, str]


@dataclass(frozen=True)
class Kernel:
    name: str
    optional: bool
    candidates: list[Candidate]
    workload: Workload | None


@dataclass(frozen=True)
class SourceFile:
    where: str
    path: Path
    optional: bool


@dataclass(frozen=True)
class Target:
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
    path: Path
    includes: list[str]
    kernels: dict[str, Kernel]
    targets: list[Target]

    @property
    def kinds(self) -> set[str]:
        return {candidate.kind for kernel in self.kernels.values() for candidate in kernel.candidates}

    @property
    def needs_python(self) -> bool:
        return not self.kinds.isdisjoint(("python", "op"))


def macro_part(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def _matching(entry: Entry, pattern: str, form: str) -> str:
    if not re.fullmatch(pattern, entry.text(), re.ASCII):
        raise entry.error(f"{entry.key} must be {form}, not {entry.text()}")
    return entry.text()


def _one_or_more(entry: Entry | None) -> list[Entry]:
    if entry is None:
        return []
    if entry.is_list:
        return entry.items()
    return [entry]


def _items(given: dict[str, Entry], key: str) -> list[Entry]:
    if key not in given:
        return []
    return given[key].items()


def _texts(given: dict[str, Entry], key: str) -> list[str]:
    return [item.text() for item in _items(given, key)]


def _named(given: dict[str, Entry], key: str) -> dict[str, Entry]:
    if key not in given:
        return {}
    return given[key].mapping()


def _is_optional(given: dict[str, Entry]) -> bool:
    return "optional" in given and given["optional"].flag()


def _range(entry: Entry) -> SpecifierSet:
    text = entry.text()
    if re.fullmatch(r"[\d.]+", text):  # a bare version stands for itself and all that start with it
        text = f"=={text}.*"
    elif text[0].isdigit():
        text = f"=={text}"
    try:
        return SpecifierSet(text)
    except InvalidSpecifier as error:
        raise entry.error(f'{entry.key} must be a version or a range such as ">=4.2,<5", not {entry.text()}') from error


def _vendor(entry: Entry) -> str:
    known = [profile.vendor for profile in profiles.vendors()]
    if entry.text().lower() not in known:
        raise entry.error(f"unknown vendor {entry.text()}; choose from {', '.join(known)}, or add its --profile")
    return entry.text().lower()


def _conditions(entry: Entry | None) -> Conditions:
    if entry is None:
        return Conditions()
    given = entry.mapping(["vendor", "architecture", "capability", "sdk", "packages"])
    versions: dict[str, SpecifierSet] = {key: _range(given[key]) for key in ("capability", "sdk") if key in given}
    for name, value in _named(given, "packages").items():
        versions[f"package {canonicalize_name(name)}"] = _range(value)
    return Conditions(
        vendors=list(map(_vendor, _one_or_more(given.get("vendor")))),
        architectures=[each.text().lower() for each in _one_or_more(given.get("architecture"))],
        versions=versions,
    )


def _kind(entry: Entry) -> str:
    kinds = [kind for kind in _KINDS if kind in entry.mapping(_CANDIDATE_KEYS)]
    if len(kinds) != 1:
        raise entry.error(f"a candidate needs exactly one of {', '.join(_KINDS)}")
    return kinds[0]


def _candidate(entry: Entry, default_id: str) -> Candidate:
    given, kind = entry.mapping(_CANDIDATE_KEYS), _kind(entry)
    name = _matching(given[kind], *_FORMS[kind])
    if kind == "symbol" and "(" in name and split(name).parameters is None:
        raise entry.error(f"the parameter list of {name} does not close; in {{...}} a value with commas needs quotes")
    for key in ("returns", "library"):
        if key in given and kind != "symbol":
            raise given[key].error(f"{key} goes only with a symbol")
    if kind == "fallback":
        default_id = name
    return Candidate(
        where=entry.where,
        id=given["id"].text() if "id" in given else default_id,
        kind=kind,
        name=name,
        returns=_matching(given["returns"], _TYPE, "a C++ type") if "returns" in given else None,
        library=given["library"].text() if "library" in given else None,
        when=_conditions(given.get("when")),
    )


def _candidates(listed: Entry) -> list[Candidate]:
    entries = listed.items()
    if not entries:
        raise listed.error("candidates must list at least one")
    kinds = list(map(_kind, entries))
    found: list[Candidate] = []
    for place, (entry, kind) in enumerate(zip(entries, kinds, strict=True), 1):
        default_id = kind
        if kinds.count(kind) > 1:
            default_id = f"{kind}_{place}"
        candidate = _candidate(entry, default_id)
        if any(macro_part(candidate.id) == macro_part(each.id) for each in found):
            raise entry.error(f"the id {candidate.id} is taken by an earlier candidate of this kernel")
        found.append(candidate)
    return found


def _workload(given: dict[str, Entry], folder: Path) -> Workload | None:
    if "workload" not in given:
        return None
    columns = given["workload"].mapping(required=["tokens"])
    return Workload(
        where=given["workload"].where,
        table=folder / given["measurements"].text(),
        tokens=columns.pop("tokens").integer(),
        key={column: each.text() for column, each in columns.items()},
    )


def _kernel(name: str, entry: Entry, folder: Path) -> Kernel:
    given = entry.mapping(["optional", "candidates", "measurements", "workload"], required=["candidates"])
    if ("measurements" in given) != ("workload" in given):
        raise entry.error(f"{name} needs both measurements and workload, or neither")
    return Kernel(
        name=name,
        optional=_is_optional(given),
        candidates=_candidates(given["candidates"]),
        workload=_workload(given, folder),
    )


def _kernels(entries: dict[str, Entry], folder: Path) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    for name, entry in entries.items():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or macro_part(name) in map(macro_part, kernels):
            raise entry.error(
                f"the kernel name {name} must be letters, digits and _, and differ from the others in more than case"
            )
        kernels[name] = _kernel(name, entry, folder)
    return kernels


def _source(entry: Entry, folder: Path) -> SourceFile:
    given = {"path": entry}
    if entry.is_mapping:
        given = entry.mapping(["path", "optional"], required=["path"])
    return SourceFile(where=entry.where, path=folder / given["path"].text(), optional=_is_optional(given))


def _target(name: str, entry: Entry, folder: Path, kernels: dict[str, Kernel]) -> Target:
    keys = ["optional", "sources", "kernels", "needs", "libraries", "include_dirs", *_FLAG_LISTS]
    given = entry.mapping(keys, required=["sources"])
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise entry.error(f"the target {name} must be named as a Python module is")
    for each in _items(given, "kernels"):
        if each.text() not in kernels:
            raise each.error(f"no kernel is named {each.text()}{did_you_mean(each.text(), kernels)}")
    if not given["sources"].items():
        raise given["sources"].error("sources must list at least one file")
    return Target(
        name=name,
        optional=_is_optional(given),
        sources=[_source(each, folder) for each in given["sources"].items()],
        kernels=_texts(given, "kernels") if "kernels" in given else list(kernels),
        needs=_texts(given, "needs"),
        libraries=_texts(given, "libraries"),
        include_dirs=[os.path.abspath(folder / each) for each in _texts(given, "include_dirs")],
        flags={key: _texts(given, key) for key in _FLAG_LISTS},
    )


def read_manifest(path: Path) -> Manifest:
    top = config_yaml.read(path)
    version = top.mapping().get("version")  # first, since a newer manifest may have keys that we do not know
    if version and version.text() != str(MANIFEST_VERSION):
        raise version.error(f"manifest version {version.text()}, and this ixprobe reads version {MANIFEST_VERSION}")
    given = top.mapping(["version", "includes", "kernels", "targets"])
    if not given.keys() & {"kernels", "targets"}:
        raise top.error("a manifest needs kernels or targets")
    kernels = _kernels(_named(given, "kernels"), path.parent)
    return Manifest(
        path=path,
        includes=[_matching(each, r"[\w./+-]+", "a header's path") for each in _items(given, "includes")],
        kernels=kernels,
        targets=[_target(name, entry, path.parent, kernels) for name, entry in _named(given, "targets").items()],
    )
