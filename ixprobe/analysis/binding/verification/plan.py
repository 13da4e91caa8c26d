"""Work out what to run for each kernel of a manifest. Every mistake in it is found here, before anything runs."""

import ast
import fnmatch
import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ixprobe import profiles
from ixprobe.analysis.binding.manifest import Candidate, Kernel, Manifest
from ixprobe.analysis.binding.verification import cases, forms, operations
from ixprobe.analysis.binding.verification.forms import Form
from ixprobe.analysis.binding.verification.operations import Operation
from ixprobe.report.verifications import Sizes
from ixprobe.support import limits
from ixprobe.support.errors import InputError
from ixprobe.support.text import choices_hint, did_you_mean

_FILE_AND_NAME = re.compile(r"(?P<file>.+\.py):(?P<name>\w+)")
# One `cases` may serve all kernels through a YAML anchor, so an operation passes over those of these that it lacks.
_USUAL_SIZES = ("tokens", "hidden", "heads", "kv_heads", "head_size", "length", "experts", "k")
_DTYPES = ("float16", "bfloat16", "float32", "float64", "int32", "int64")
_DTYPE_ALIASES = {"half": "float16", "fp16": "float16", "bf16": "bfloat16", "float": "float32", "fp32": "float32"}


@dataclass(frozen=True)
class Source:
    """Where a candidate's function comes from."""

    kind: Literal["python", "op", "file", "reference"]
    name: str
    file: str = ""
    providers: list[str] = field(default_factory=list)  # modules whose import may register the op


@dataclass(frozen=True)
class PlannedCandidate:
    candidate: Candidate
    source: Source | None = None  # None where it cannot be called, and then `why_not` says why
    forms: list[Form] = field(default_factory=list)  # the first that fits the function's parameters is used
    why_not: str | None = None
    definition: str = ""  # a digest of all that its results depend on, but for files and the device


@dataclass(frozen=True)
class PlannedKernel:
    kernel: Kernel
    operation: Operation | None
    cases: list[Sizes]
    candidates: list[PlannedCandidate]
    warnings: list[str]


def _existing_file(folder: Path, name: str, where: str) -> Path:
    if not (folder / name).is_file():
        raise InputError(f"{where}: {folder / name}: no such file")
    return folder / name


def _operation(kernel: Kernel, folder: Path) -> Operation | None:
    if kernel.operation is None:
        return operations.built_in(kernel.name)
    where = kernel.places["operation"]
    own = _FILE_AND_NAME.fullmatch(kernel.operation)
    if own:
        return operations.read_operation(_existing_file(folder, own["file"], where), own["name"])
    operation = operations.built_in(kernel.operation)
    if operation is None:
        hint = choices_hint(kernel.operation, operations.built_in_names())
        raise InputError(f"{where}: no operation is named {kernel.operation}{hint}; your own is FILE.py:NAME")
    return operation


def _case_value(key: str, text: str, model: cases.Value, where: str) -> cases.Value:
    """Convert a value of `cases` to the type of the operation's own values for that size."""
    if key == "dtype":
        name = text.lower().removeprefix("torch.")
        if _DTYPE_ALIASES.get(name, name) not in _DTYPES:
            raise InputError(f"{where}: dtype cannot be {text}{choices_hint(name, _DTYPES)}")
        return _DTYPE_ALIASES.get(name, name)
    if isinstance(model, bool):
        if text.lower() not in ("true", "false"):
            raise InputError(f"{where}: {key} must be true or false, not {text}")
        return text.lower() == "true"
    if isinstance(model, int):
        if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
            raise InputError(f"{where}: {key} must be a whole number from 1, not {text}")
        return int(text)
    if isinstance(model, float):
        if not re.fullmatch(r"[0-9]*\.?[0-9]+([eE][-+]?[0-9]{1,2})?", text):
            raise InputError(f"{where}: {key} must be a number, not {text}")
        return float(text)
    return text


def _replaced_axes(kernel: Kernel, operation: Operation) -> cases.Axes:
    where, replaced = kernel.places["cases"], {}
    for key, texts in kernel.cases.items():
        if key not in operation.axes and key in _USUAL_SIZES:
            continue
        if key not in operation.axes:
            raise InputError(f"{where}: {operation.name} has no size named {key}{choices_hint(key, operation.axes)}")
        own = operation.axes[key]
        if not 0 < len(texts) <= limits.VALUES_OF_A_SIZE:
            raise InputError(f"{where}: {key} must list from 1 to {limits.VALUES_OF_A_SIZE} values")
        replaced[key] = [_case_value(key, text, own[0], where) for text in texts]
        for value in replaced[key]:
            if isinstance(value, str) and key != "dtype" and value not in own:
                raise InputError(f"{where}: {key} cannot be {value}{choices_hint(value, list(map(str, own)))}")
    return replaced


def _defines(tree: ast.Module, name: str) -> bool:
    """Tell whether a file may give this name a value: by def, assignment, import or a star import."""
    for node in ast.walk(tree):
        if isinstance(node, ast.alias) and (node.asname or node.name) in (name, "*"):
            return True
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name in (name, "__getattr__"):
            return True
        if isinstance(node, ast.Name) and node.id in (name, "globals"):
            return True
    return False


def _file_source(call: re.Match[str], folder: Path, where: str) -> Source:
    file = _existing_file(folder, call["file"], where)
    _, tree = operations.parse_file(file)
    if not _defines(tree, call["name"]):
        functions = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
        raise InputError(f"{where}: {file} has no function {call['name']}{did_you_mean(call['name'], functions)}")
    return Source("file", call["name"], str(file.absolute()))


def framework_providers(op: str) -> list[str]:
    """Return the modules of the stack whose import may register an op."""
    namespace = op.partition("::")[0]
    modules = []
    for framework in profiles.frameworks():
        if any(fnmatch.fnmatchcase(namespace, glob) for glob in framework.op_namespaces):
            modules += framework.wrappers
    return modules + [package for package in profiles.packages().api if namespace.startswith(package)]


def _providers(op: str, manifest: Manifest) -> list[str]:
    """Return the modules whose import may register an op: its framework's, a built target, or its namesake."""
    targets = [target.name for target in manifest.targets]
    return list(dict.fromkeys([*framework_providers(op), *targets, op.partition("::")[0]]))


def _forms(candidate: Candidate, operation: Operation) -> list[Form]:
    if candidate.call is None:
        return forms.known_forms(candidate.name, operation) or [forms.own_form(operation)]
    try:
        return [Form(forms.parse_arguments(candidate.call, operation))]
    except InputError as error:
        raise InputError(f"{candidate.call_place}: call: {error}") from error


def _plan_candidate(candidate: Candidate, operation: Operation, manifest: Manifest) -> PlannedCandidate:
    own_form = [forms.own_form(operation)]
    in_file = _FILE_AND_NAME.fullmatch(candidate.call or "")
    if in_file:
        return PlannedCandidate(candidate, _file_source(in_file, manifest.path.parent, candidate.call_place), own_form)
    if candidate.call == "reference":
        if candidate.kind != "fallback":
            raise InputError(f"{candidate.call_place}: only a fallback can call the reference")
        return PlannedCandidate(candidate, Source("reference", operation.name, str(operation.file)), own_form)
    if candidate.kind == "python":
        return PlannedCandidate(candidate, Source("python", candidate.name), _forms(candidate, operation))
    if candidate.kind == "op":
        source = Source("op", candidate.name, providers=_providers(candidate.name, manifest))
        return PlannedCandidate(candidate, source, _forms(candidate, operation))
    if candidate.call:
        raise InputError(f"{candidate.call_place}: the call of a {candidate.kind} must be FILE.py:FUNCTION")
    if candidate.kind == "symbol":
        return PlannedCandidate(candidate, why_not="a symbol needs `call: FILE.py:FUNCTION`, through a built target")
    return PlannedCandidate(candidate, why_not="it is only a name; give it a `call`")


def _with_definition(planned: PlannedCandidate, operation: Operation, chosen: list[Sizes]) -> PlannedCandidate:
    candidate = planned.candidate
    # The syntax tree, so that a comment or a line ending changes nothing.
    code = ast.unparse(ast.parse(operation.source))
    parts = (candidate.kind, candidate.name, candidate.call, list(map(str, planned.forms)), code, chosen)
    return replace(planned, definition=hashlib.sha256(ascii(parts).encode()).hexdigest()[:16])


def _without_operation(kernel: Kernel) -> PlannedKernel:
    why = f"no operation is named {kernel.name}; give the kernel an `operation`"
    for candidate in kernel.candidates:
        if candidate.call:
            raise InputError(f"{candidate.call_place}: {why}{did_you_mean(kernel.name, operations.built_in_names())}")
    return PlannedKernel(kernel, None, [], [PlannedCandidate(each, why_not=why) for each in kernel.candidates], [])


def plan_kernel(kernel: Kernel, manifest: Manifest) -> PlannedKernel:
    operation = _operation(kernel, manifest.path.parent)
    if operation is None:
        return _without_operation(kernel)
    chosen = cases.choose_cases(operation, _replaced_axes(kernel, operation))
    if not chosen:
        rule = "heads must be a multiple of kv_heads, and k at most experts"
        raise InputError(f"{kernel.places['cases']}: no case is possible: {rule}")
    planned = [_plan_candidate(candidate, operation, manifest) for candidate in kernel.candidates]
    unused = [key for key in kernel.cases if key not in operation.axes]
    return PlannedKernel(
        kernel=kernel,
        operation=operation,
        cases=chosen,
        candidates=[_with_definition(candidate, operation, chosen) for candidate in planned],
        warnings=[f"{kernel.name}: {operation.name} has no size named {key}, so that is not used" for key in unused],
    )


def plan_manifest(manifest: Manifest) -> dict[str, PlannedKernel]:
    return {name: plan_kernel(kernel, manifest) for name, kernel in manifest.kernels.items()}
