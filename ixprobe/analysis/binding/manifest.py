"""The manifest: which kernels a project needs, where each may come from, and what to build with them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from ixprobe.formats.cxx.names import split
from ixprobe.support import handwritten
from ixprobe.support.handwritten import Entry
from ixprobe.support.text import did_you_mean

MANIFEST_VERSION = 1
_KINDS = ("symbol", "python", "op", "fallback")
_VENDORS = ("iluvatar", "nvidia")
_FORMS = {
    "symbol": (r"[\w:~].*", "ns::name, ns::name(int, float) or a mangled name"),
    "python": (r"\w+(\.\w+)+", "package.module.function"),
    "op": (r"\w+::\w+(\.\w+)?", "namespace::name"),
    "fallback": (r".+", "a name"),
}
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
    def needs_python(self) -> bool:
        return any(each.kind in ("python", "op") for kernel in self.kernels.values() for each in kernel.candidates)


def macro_part(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name).upper()


def _matching(entry: Entry, pattern: str, form: str) -> str:
    if not re.fullmatch(pattern, entry.text(), re.ASCII):
        raise entry.error(f"{entry.key} must be {form}, not {entry.text()}")
    return entry.text()


def _one_or_more(entry: Entry | None) -> list[Entry]:
    return (
        []
        if entry is None
        else entry.items()
        if isinstance(entry.node.value, list) and not entry.is_mapping
        else [entry]
    )


def _range(entry: Entry) -> SpecifierSet:
    """A bare version stands for itself and all that start with it."""
    text = entry.text()
    try:
        return SpecifierSet(
            f"=={text}.*" if re.fullmatch(r"[\d.]+", text) else f"=={text}" if text[0].isdigit() else text
        )
    except InvalidSpecifier as error:
        raise entry.error(f'{entry.key} must be a version or a range such as ">=4.2,<5", not {text}') from error


def _conditions(entry: Entry | None) -> Conditions:
    given = entry.mapping(["vendor", "architecture", "capability", "sdk", "packages"]) if entry else {}
    for vendor in _one_or_more(given.get("vendor")):
        if vendor.text().lower() not in _VENDORS:
            raise vendor.error(f"unknown vendor {vendor.text()}; choose from {', '.join(_VENDORS)}")
    versions: dict[str, SpecifierSet] = {key: _range(given[key]) for key in ("capability", "sdk") if key in given}
    packages = given["packages"].mapping() if "packages" in given else {}
    versions |= {f"package {canonicalize_name(name)}": _range(value) for name, value in packages.items()}
    vendors, architectures = (
        [each.text().lower() for each in _one_or_more(given.get(key))] for key in ("vendor", "architecture")
    )
    return Conditions(vendors, architectures, versions)


def _candidates(listed: Entry) -> list[Candidate]:
    entries = [(entry, entry.mapping(["id", *_KINDS, "returns", "library", "when"])) for entry in listed.items()]
    found: list[Candidate] = []
    for place, (entry, given) in enumerate(entries, 1):
        kinds = [kind for kind in _KINDS if kind in given]
        if len(kinds) != 1:
            raise entry.error(f"a candidate needs exactly one of {', '.join(_KINDS)}")
        kind, name = kinds[0], _matching(given[kinds[0]], *_FORMS[kinds[0]])
        if kind == "symbol" and "(" in name and split(name).parameters is None:
            raise entry.error(
                f"the parameter list of {name} does not close; in {{...}} a value with commas needs quotes"
            )
        for key in {"returns", "library"} & given.keys() if kind != "symbol" else ():
            raise given[key].error(f"{key} goes only with a symbol")
        repeated = sum(kind in other for _, other in entries) > 1
        default = name if kind == "fallback" else f"{kind}_{place}" if repeated else kind
        own = given["id"].text() if "id" in given else default
        if any(macro_part(own) == macro_part(each.id) for each in found):
            raise entry.error(f"the id {own} is taken by an earlier candidate of this kernel")
        returns = (
            _matching(given["returns"], r"(?!.*(/\*|//))[\w:<>,*&()\[\] ]+", "a C++ type")
            if "returns" in given
            else None
        )
        library = given["library"].text() if "library" in given else None
        found.append(Candidate(entry.where, own, kind, name, returns, library, _conditions(given.get("when"))))
    if not found:
        raise listed.error("candidates must list at least one")
    return found


def _kernel(name: str, entry: Entry, folder: Path) -> Kernel:
    given = entry.mapping(["optional", "candidates", "measurements", "workload"], ["candidates"])
    if ("measurements" in given) != ("workload" in given):
        raise entry.error(f"{name} needs both measurements and workload, or neither")
    workload = None
    if "workload" in given:
        key = given["workload"].mapping(required=["tokens"])
        tokens, table = key.pop("tokens").integer(), folder / given["measurements"].text()
        workload = Workload(
            given["workload"].where, table, tokens, {column: each.text() for column, each in key.items()}
        )
    return Kernel(name, "optional" in given and given["optional"].flag(), _candidates(given["candidates"]), workload)


def _source(entry: Entry, folder: Path) -> SourceFile:
    given = entry.mapping(["path", "optional"], ["path"]) if entry.is_mapping else {"path": entry}
    return SourceFile(entry.where, folder / given["path"].text(), "optional" in given and given["optional"].flag())


def _target(name: str, entry: Entry, folder: Path, kernels: dict[str, Kernel]) -> Target:
    given = entry.mapping(
        ["optional", "sources", "kernels", "needs", "libraries", "include_dirs", *_FLAG_LISTS], ["sources"]
    )
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise entry.error(f"the target {name} must be named as a Python module is")
    for each in given["kernels"].items() if "kernels" in given else ():
        if each.text() not in kernels:
            raise each.error(f"no kernel is named {each.text()}{did_you_mean(each.text(), kernels)}")
    if not given["sources"].items():
        raise given["sources"].error("sources must list at least one file")

    def texts(key: str) -> list[str]:
        return given[key].texts() if key in given else []

    return Target(
        name,
        "optional" in given and given["optional"].flag(),
        [_source(each, folder) for each in given["sources"].items()],
        texts("kernels") if "kernels" in given else list(kernels),
        texts("needs"),
        texts("libraries"),
        [os.path.abspath(folder / each) for each in texts("include_dirs")],
        {key: texts(key) for key in _FLAG_LISTS},
    )


def read_manifest(path: Path) -> Manifest:
    top = handwritten.read(path)
    version = top.mapping().get("version")
    if version and version.text() != str(MANIFEST_VERSION):
        raise version.error(f"manifest version {version.text()}, and this ixprobe reads version {MANIFEST_VERSION}")
    given = top.mapping(["version", "includes", "kernels", "targets"])
    if not given.keys() & {"kernels", "targets"}:
        raise top.error("a manifest needs kernels or targets")
    kernels: dict[str, Kernel] = {}
    for name, entry in given["kernels"].mapping().items() if "kernels" in given else ():
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII) or macro_part(name) in map(macro_part, kernels):
            raise entry.error(
                f"the kernel name {name} must be letters, digits and _, and differ from the others in more than case"
            )
        kernels[name] = _kernel(name, entry, path.parent)
    includes = (
        [_matching(each, r"[\w./+-]+", "a header's path") for each in given["includes"].items()]
        if "includes" in given
        else []
    )
    targets = given["targets"].mapping() if "targets" in given else {}
    return Manifest(
        path, includes, kernels, [_target(name, entry, path.parent, kernels) for name, entry in targets.items()]
    )
