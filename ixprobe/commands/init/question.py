"""The kernels and targets that some code shows."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Candidate, Conditions
from ixprobe.analysis.binding.result import Binding
from ixprobe.analysis.user_code import cxx_declarations, object_files, vendor_calls
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.findings import Findings, Needed, Status
from ixprobe.analysis.user_code.project import Project
from ixprobe.analysis.user_code.symbols import Offered
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Site
from ixprobe.formats.cxx import types
from ixprobe.formats.cxx.names import split
from ixprobe.formats.cxx.spelling import short
from ixprobe.profiles import families
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu")
_NAMED_BY_THE_BUILD = "TORCH_EXTENSION_NAME"


@dataclass(frozen=True)
class Kernel:
    kernel: str
    kind: str
    name: str  # as the code uses it, and as its candidate is written
    status: Status
    returns: str | None
    nearest: list[str]
    site: Site


@dataclass(frozen=True)
class Drafted:
    manifest: str
    kernels: list[Kernel]
    targets: dict[str, str]  # each with its source, from the manifest's folder
    gaps: list[Gap] = field(default_factory=list)
    exit_code: int = 0


def _needs_no_header(text: str) -> bool:
    """bindings.h brings torch's types and the standard ones, and knows none of the vendor's."""
    written = types.parse(text)
    known = ("std", *profiles.tensor_library().building.namespaces)
    return written is not None and all(
        each.is_builtin or re.fullmatch(r"(u?int\d+|size)_t", each.name) or each.name.partition("::")[0] in known
        for each in written.walk()
    )


def can_be_declared(name: str) -> bool:
    parameters = split(name).parameters
    return parameters is not None and all(map(_needs_no_header, parameters))


def _result(needed: Needed) -> str | None:
    if not needed.returns or not _needs_no_header(needed.returns):
        return None
    return needed.returns.replace("torch::Tensor", "at::Tensor")


def _candidate(needed: Needed) -> str:
    with_parameters = f"{needed.name}({needed.c_parameters})"
    if needed.c_parameters is not None and can_be_declared(with_parameters):
        return with_parameters
    return short(needed.name)


def _unique(name: str, taken: set[str]) -> str:
    stem = re.sub(r"\W", "_", name, flags=re.ASCII)
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 3))
    chosen = next(each for each in (stem, *numbered) if each.lower() not in taken)
    taken.add(chosen.lower())
    return chosen


def _is_bound(prover: Prover, needed: Needed) -> bool:
    candidate = Candidate(
        where="", id="", kind=needed.kind, name=needed.name, returns=None, library=None, when=Conditions()
    )
    return isinstance(prover.prove(candidate), Binding)


def _kernels(needs: list[Needed], stack_report: ReportReader) -> Iterator[Kernel]:
    taken: set[str] = set()
    first: dict[str, Needed] = {}
    for needed in needs:
        first.setdefault(needed.name, needed)
    prover = Prover(stack_report)
    for needed in first.values():
        status = needed.status
        if status == "resolved" and not _is_bound(prover, needed):  # its chain is broken or unread
            status = "unknown"
        yield Kernel(
            kernel=_unique(split(needed.name).name.rpartition(".")[2], taken),
            kind=needed.kind,
            name=_candidate(needed),
            status=status,
            returns=_result(needed),
            nearest=[short(name) for name in needed.nearest[:3]] if needed.status != "resolved" else [],
            site=needed.site,
        )


def _is_a_vendors_function(needed: Needed, offered: Offered) -> bool:
    """Of all that a binary imports."""
    name = split(needed.name)
    if name.special or needed.is_weak or families.is_plumbing_import(mangled=needed.mangled, name=needed.name):
        return False
    if name.scope:
        return name.parameters is not None and offered.exports.knows(name.bare_scope[:1])
    return needed.library is not None and not families.is_large_runtime(needed.library)


def _of_binaries(code: Code, read: ReportReader | None, offered: Offered) -> Iterator[Needed]:
    found = object_files.check(code.objects, offered)
    for library in read.libraries if read else ():
        assert read
        for symbol in (each for each in read.symbols(library) if library.role == "stack" and not each.is_export):
            if not families.is_plumbing_import(mangled=symbol.mangled, name=symbol.name):
                found.needed.append(object_files.judged(symbol.mangled, Site(library.path), offered, Findings()))
    return (needed for needed in found.needed if _is_a_vendors_function(needed, offered))


def _targets(code: Code, folder: Path) -> dict[str, str]:
    taken: set[str] = set()
    found = {}
    for path, unit in code.cxx.items():
        for module in unit.python_modules[:1] if path.endswith(_SOURCES) else ():
            name = Path(path).stem if module == _NAMED_BY_THE_BUILD else module
            found[_unique(re.sub(r"^(?=\d)", "_", name), taken)] = os.path.relpath(path, folder)
    return found


def draft(code: Code, stack_report: ReportReader, read: ReportReader | None, target: Path) -> Drafted:
    offered, project = Offered(stack_report), Project(code, stack_report)
    in_cxx = cxx_declarations.check(code.cxx, offered)
    functions = [
        each for each in in_cxx.needed if not families.is_plumbing_import(mangled=each.mangled, name=each.name)
    ]
    kernels = list(
        _kernels([*functions, *_of_binaries(code, read, offered), *vendor_calls.find(project)], stack_report)
    )
    if not kernels:
        raise InputError(
            f"this code uses no function of the stack in {stack_report.label}, so there is no kernel to list"
        )
    return Drafted(str(target), kernels, _targets(code, target.parent), gaps=[*in_cxx.blocking_gaps, *project.unread])
