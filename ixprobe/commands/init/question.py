"""Drafting a manifest: a kernel for each stack function that the code uses, and a target for each extension."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.manifest import Candidate, Conditions
from ixprobe.analysis.binding.result import Binding
from ixprobe.analysis.binding.verification import forms
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import chain_check
from ixprobe.analysis.user_code import cxx_declarations, object_files, vendor_calls
from ixprobe.analysis.user_code.code import Code
from ixprobe.analysis.user_code.cxx_declarations import SOURCE_SUFFIXES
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
from ixprobe.support.graphs import closure

_NAMED_BY_THE_BUILD = "TORCH_EXTENSION_NAME"  # a macro that torch's builder defines as the module's name


@dataclass(frozen=True)
class Kernel:
    """One kernel of the drafted manifest."""

    kernel: str  # its key in the manifest
    kind: str  # symbol, python or op
    name: str  # the function that the code uses, as its candidate is written
    status: Status
    returns: str | None
    nearest: list[str]  # similar names in the stack, if the function did not resolve
    site: Site
    optional: bool = False  # the stack may lack it, and the code can do without
    operation: str | None = None
    replaces: list[str] = field(default_factory=list)  # the missing name that the plug-in is to supply
    cases: dict[str, list[int | str]] = field(default_factory=dict)  # a model's sizes
    others: list[str] = field(default_factory=list)  # further functions and ops of the stack for the same operation


@dataclass(frozen=True)
class Drafted:
    """The result of `init`."""

    manifest: str
    kernels: list[Kernel]
    targets: dict[str, str]  # the source file of each target's module, relative to the manifest's folder
    further_sources: dict[str, list[str]] = field(default_factory=dict)  # by target, the files that it also needs
    gaps: list[Gap] = field(default_factory=list)
    exit_code: int = 0


def _needs_no_header(text: str) -> bool:
    """Tell whether bindings.h can name a C++ type. It knows built-in, standard and torch types, and no vendor's."""
    parsed = types.parse(text)
    known_namespaces = ("std", *profiles.tensor_library().building.namespaces)
    if parsed is None:
        return False
    for part in parsed.walk():
        if part.is_builtin or re.fullmatch(r"(u?int\d+|size)_t", part.name):
            continue
        if part.name.partition("::")[0] not in known_namespaces:
            return False
    return True


def can_be_declared(name: str) -> bool:
    """Tell whether a name has a parameter list whose types need none of the vendor's headers."""
    parameters = split(name).parameters
    return parameters is not None and all(map(_needs_no_header, parameters))


def _return_type(needed: Needed) -> str | None:
    """Return the function's return type for `returns`, or None if it is unknown or needs a vendor's header."""
    if not needed.returns or not _needs_no_header(needed.returns):
        return None
    return needed.returns.replace("torch::Tensor", "at::Tensor")


def _candidate_name(needed: Needed) -> str:
    """Return the name to write as the candidate. A C function gets its parameters, if they can be declared."""
    with_parameters = f"{needed.name}({needed.c_parameters})"
    if needed.c_parameters is not None and can_be_declared(with_parameters):
        return with_parameters
    return short(needed.name)


def _claim_unique_name(name: str, taken: set[str]) -> str:
    """Return the name in word characters, numbered if it is taken in any letter case, and add it to `taken`."""
    stem = re.sub(r"\W", "_", name, flags=re.ASCII)
    chosen = stem
    number = 1
    while chosen.lower() in taken:
        number += 1
        chosen = f"{stem}_{number}"
    taken.add(chosen.lower())
    return chosen


def would_bind(prover: Prover, kind: str, name: str) -> bool:
    """Tell whether `bind` would accept this function as a candidate."""
    candidate = Candidate(where="", id="", kind=kind, name=name, returns=None, library=None, when=Conditions())
    return isinstance(prover.prove(candidate), Binding)


def _kernels(needs: list[Needed], stack_report: ReportReader) -> Iterator[Kernel]:
    """Yield one kernel for each distinct function, from its first use."""
    taken: set[str] = set()
    first_uses: dict[str, Needed] = {}
    for needed in needs:
        first_uses.setdefault(needed.name, needed)
    prover = Prover(stack_report)
    required = {needed.name for needed in needs if not needed.is_guarded and not needed.is_weak}
    for needed in first_uses.values():
        operation = forms.operation_of(needed.name) if needed.kind != "symbol" else None
        is_replaced = bool(operation) and needed.status == "missing"
        status = needed.status
        if status == "resolved" and not would_bind(
            prover, needed.kind, needed.name
        ):  # its dispatch chain is broken or unread
            status = "unknown"
        yield Kernel(
            kernel=_claim_unique_name(split(needed.name).name.rpartition(".")[2], taken),
            kind=needed.kind,
            name=_candidate_name(needed),
            status=status,
            returns=_return_type(needed),
            nearest=[short(name) for name in needed.nearest[:3]] if needed.status != "resolved" else [],
            site=needed.site,
            optional=status != "resolved" and needed.name not in required and not is_replaced,
            operation=operation,
            replaces=[needed.name] if is_replaced else [],
        )


def _is_vendor_function(needed: Needed, offered: Offered) -> bool:
    """Tell whether a binary's import is a function of the vendor's, and not of a runtime or the compiler."""
    name = split(needed.name)
    if name.special or needed.is_weak or families.is_plumbing_import(mangled=needed.mangled, name=needed.name):
        return False
    if name.scope:
        return name.parameters is not None and offered.exports.knows(name.bare_scope[:1])
    return needed.library is not None and not families.is_large_runtime(needed.library)


def _needed_by_binaries(code: Code, binaries: ReportReader | None, offered: Offered) -> list[Needed]:
    """Return the vendor's functions that the user's object files and shared libraries import."""
    imports = object_files.check(code.objects, offered).needed
    if binaries:
        imports += _imports_of_libraries(binaries, offered)
    return [needed for needed in imports if _is_vendor_function(needed, offered)]


def _imports_of_libraries(binaries: ReportReader, offered: Offered) -> Iterator[Needed]:
    """Yield each import of the user's shared libraries, looked up in the stack. Runtime and torch ones are left out."""
    for library in binaries.libraries:
        for symbol in binaries.symbols(library):
            if library.role != "stack" or symbol.is_export:
                continue
            if not families.is_plumbing_import(mangled=symbol.mangled, name=symbol.name):
                yield object_files.judged(symbol.mangled, Site(library.path), offered, Findings())


def _module_sources(code: Code) -> dict[str, str]:
    """Return the source files that define a Python module, by the name of the target for each."""
    taken: set[str] = set()
    targets = {}
    for path, unit in code.cxx.items():
        if not path.endswith(SOURCE_SUFFIXES) or not unit.python_modules:
            continue
        name = unit.python_modules[0]
        if name == _NAMED_BY_THE_BUILD:
            name = Path(path).stem
        name = re.sub(r"^(?=\d)", "_", name)  # a module's name cannot start with a digit
        targets[_claim_unique_name(name, taken)] = path
    return targets


def _sources_used_by(path: str, code: Code) -> list[str]:
    """Return the other source files that define a declared function which this file uses."""
    unit = code.cxx[path]
    declared = {function.qualified for other in code.cxx.values() for function in other.declared}
    declared -= {function.qualified for function in unit.defined}
    found = []
    for other_path, other in code.cxx.items():
        offered = [function for function in other.defined if function.qualified in declared]
        is_used = any(unit.words[function.name.rpartition("::")[2]] for function in offered)
        if is_used and other_path.endswith(SOURCE_SUFFIXES) and not other.python_modules:
            found.append(other_path)
    return found


def _missing_in_the_stack(stack_report: ReportReader) -> Iterator[Needed]:
    """Yield the missing functions and ops at which `trace` finds a chain broken, if an operation can stand in."""
    for chain in chain_check.of_report(stack_report):
        for end in chain.ends if chain.broken else ():
            name = ops.from_python_name(end.name)
            if end.status == "missing" and not end.guarded and forms.operation_of(name):
                yield Needed(name, "missing", Site(chain.name), kind="op" if "::" in name else "python")


def draft(code: Code, stack_report: ReportReader, binaries: ReportReader | None, target: Path) -> Drafted:
    """Draft the manifest to be written at `target`. `binaries` is the scan of the user's shared libraries, if any."""
    offered = Offered(stack_report)
    project = Project(code, stack_report)
    in_cxx = cxx_declarations.check(code.cxx, offered)
    needs = [
        needed for needed in in_cxx.needed if not families.is_plumbing_import(mangled=needed.mangled, name=needed.name)
    ]
    needs += _needed_by_binaries(code, binaries, offered)
    needs += vendor_calls.find(project)
    frameworks = {
        package for framework in profiles.frameworks() if framework.patching for package in framework.packages.api
    }
    if not code.named or not frameworks.isdisjoint(project.imported | project.own):
        needs += _missing_in_the_stack(stack_report)
    kernels = list(_kernels(needs, stack_report))
    if not kernels and not code.named:
        raise InputError(f"no kernel that ixprobe knows is missing in {stack_report.label}; name your code or a model")
    if not kernels:
        raise InputError(
            f"this code uses no function of the stack in {stack_report.label}, so there is no kernel to list"
        )
    targets, further_sources = {}, {}
    for name, path in _module_sources(code).items():
        targets[name] = os.path.relpath(path, target.parent)
        used = closure([path], lambda source: _sources_used_by(source, code)) - {path}
        further_sources[name] = sorted(os.path.relpath(source, target.parent) for source in used)
    return Drafted(str(target), kernels, targets, further_sources, gaps=[*in_cxx.blocking_gaps, *project.unread])
