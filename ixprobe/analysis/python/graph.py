"""The call graph: for each function, where each of its calls may go."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ixprobe import profiles
from ixprobe.analysis import ops
from ixprobe.analysis.python.classes import decorated
from ixprobe.analysis.python.kernels import Kernel, Kernels
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.modules import Definition, Modules
from ixprobe.analysis.python.resolver import Resolver, is_plumbing
from ixprobe.analysis.python.values import (
    Class,
    External,
    Frame,
    Function,
    Instance,
    Maybe,
    Missing,
    Native,
    Unresolved,
    Value,
)
from ixprobe.analysis.reach import Reach
from ixprobe.findings.lookup import Absent, Present, Unknown
from ixprobe.formats.python.outline import is_import
from ixprobe.formats.python.signatures import misfit
from ixprobe.report.model import LeafStatus
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op
from ixprobe.support.likeness import closest

# Decorators known to leave a signature as it is.
_TRANSPARENT = frozenset(
    "staticmethod classmethod abstractmethod cache lru_cache no_grad inference_mode contextmanager override".split()
)
_BUILTIN_METHODS = frozenset[str]().union(*map(dir, (str, list, dict, set, int))) - {"__call__"}


@dataclass(frozen=True)
class Leaf:
    name: str
    status: LeafStatus
    library: str | None = None
    detail: str | None = None
    kernel: Kernel | None = None
    nearest: tuple[str, ...] = ()
    weight: str = ""  # of an unknown leaf; "framework" is plain torch
    error: str = ""  # what a failing call raises
    guarded: bool = False  # where the name was bound, whatever the call
    definition: Definition | None = None


class Edge(NamedTuple):
    target: "Function | Leaf"
    line: int = 0
    condition: str = ""
    handlers: tuple[str, ...] = ()
    tested: tuple[str, ...] = ()
    inferred: bool = False
    call: int = 0  # edges of one call are its alternatives
    via: str = ""  # the op that a Python function serves


@dataclass(frozen=True)
class Arguments:
    positional: int = -1
    keywords: Sequence[str] = field(default_factory=tuple)


def computes(name: str) -> bool:
    return any(word in name.rpartition(".")[2] for word in ("forward", "apply", "launch", "kernel"))


class Graph:
    def __init__(self, report: ReportReader) -> None:
        self.report = report
        self.modules = Modules.of(report)
        self.loadability = Loadability(report)
        self.resolver = Resolver(self.modules, self.loadability)
        self.ops = ops.Registry(report)
        self._kernels = Kernels(report)
        self._torch = profiles.tensor_library()
        self._common_methods = _BUILTIN_METHODS.union(self._torch.tensor_methods)
        self._edges: dict[Function, list[Edge]] = {}

    def edges(self, function: Function) -> list[Edge]:
        if function not in self._edges:
            try:
                calls = _judge_misfits(list(self._calls(function)), function.definition)
                self._edges[function] = [*calls, *self._failing_imports(function)]
            except RecursionError:
                too_deep = Leaf(
                    function.definition.name, "unknown", detail="its names nest too deeply", weight="dynamic"
                )
                self._edges[function] = [Edge(too_deep)]
        return self._edges[function]

    def _calls(self, function: Function) -> Iterator[Edge]:
        scope = function.definition.scope
        for call, (callee, positional, keywords, context, line) in enumerate(scope["calls"]):
            frame = Frame(function.definition, function.receiver, line)
            condition, handlers, proven = scope["contexts"][context]
            tested = tuple(self.resolver.absent(proven, frame))
            found = self.resolver.evaluate(callee, frame)
            edges = self.targets(found, Arguments(positional, keywords), callee)
            if len(edges) == 1 and _is_misfit(edges[0]) and any(isinstance(each.value, Unresolved) for each in found):
                # An unknown object's common method is left out as a rule; here it may be the one that fits.
                edges.append(Edge(Leaf(str(callee), "unknown", detail="only a run can tell", weight="minor")))
            for edge in edges:
                chosen = edge.condition if len(edges) > 1 or edge.condition.startswith("replaced") else ""
                both = "; ".join(filter(None, [condition, chosen if chosen != condition else ""]))
                yield edge._replace(line=line, call=call, condition=both, handlers=tuple(handlers), tested=tested)

    def _failing_imports(self, function: Function) -> Iterator[Edge]:
        """An import inside a function fails it, whether or not the name is called."""
        scope, frame = function.definition.scope, Frame(function.definition, function.receiver)
        for binding in (each for bindings in scope["names"].values() for each in bindings if is_import(each[0])):
            found = list(self.resolver.bound([binding], frame))
            if found and all(isinstance(each.value, Missing) and not each.value.guarded for each in found):
                for edge in self.targets(found, Arguments()):
                    yield edge._replace(line=binding[2], call=-1)

    def targets(self, found: list[Maybe], arguments: Arguments, callee: object = None) -> list[Edge]:
        """Guesses that the call cannot mean are dropped: abstract methods, and subclasses whose method does not fit."""
        edges: dict[object, Edge] = {}
        for value, condition, inferred in found:
            for edge in self._targets(value, arguments, callee):
                key = edge.target.definition if isinstance(edge.target, Function) and inferred else edge.target
                edges.setdefault(
                    key, edge._replace(condition=edge.condition or condition, inferred=inferred or edge.inferred)
                )
        likely = [edge for edge in edges.values() if not _is_idle_guess(edge)]
        return likely or [edge for edge in edges.values() if not edge.inferred]

    def _targets(self, value: Value, arguments: Arguments, callee: object) -> Iterator[Edge]:
        if isinstance(value, Function):
            yield Edge(self._function(value, arguments))
        elif isinstance(value, Class):
            made = self.resolver.attribute(Instance(value.definition, value.exact), "__init__")
            # A decorator or metaclass may give a class another constructor.
            known = Arguments() if value.definition.scope.get("decorators") or not value.exact else arguments
            yield from self.targets([each for each in made if isinstance(each.value, Function)], known)
        elif isinstance(value, Instance):
            yield from self.targets(self.resolver.classes.when_called(value), arguments)
        elif isinstance(value, Native):
            yield Edge(self._native(value, arguments))
        elif isinstance(value, Missing):
            owner, _, name = value.name.rpartition(".")
            nearest = tuple(f"{owner}.{each}" for each in closest(name, self.modules.names(owner)))
            yield Edge(Leaf(value.name, "missing", nearest=nearest, error=value.error, guarded=value.guarded))
        elif isinstance(value, External):
            yield from self._external(value.name, arguments)
        elif isinstance(value, Unresolved) and (leaf := self._unknown(value, callee)):
            yield Edge(leaf)

    def _function(self, function: Function, arguments: Arguments) -> Function | Leaf:
        definition, scope = function.definition, function.definition.scope
        decorators = [str(each) for each in scope.get("decorators", ())]
        if any(name.endswith("jit") and self._is_triton(name, definition) for name in decorators):
            return Leaf(definition.name, "triton", definition=definition)
        if not function.wrapped and all(name.rpartition(".")[2] in _TRANSPARENT for name in decorators):
            bound = function.receiver is not None and not (definition.parent and definition.parent.is_function)
            if why := misfit(scope["signature"], arguments.positional, arguments.keywords, int(bound)):
                detail = f"{why}: {scope['name']}{scope['signature']}"
                return Leaf(definition.name, "mismatch", detail=detail, error="TypeError", definition=definition)
        if scope.get("stub") or (decorated(definition, "abstractmethod") and not scope["calls"]):
            return Leaf(definition.name, "stub", error="NotImplementedError", definition=definition)
        return Function(definition, function.receiver)

    def _is_triton(self, decorator: str, definition: Definition) -> bool:
        found = self.resolver.evaluate(decorator, Frame(definition.module))
        return "triton" in decorator or any("triton" in getattr(each.value, "name", "") for each in found)

    def _native(self, native: Native, arguments: Arguments) -> Leaf:
        bound = int(native.is_bound)
        faults = [misfit(each, arguments.positional, arguments.keywords, bound) for each in native.signatures]
        if faults and all(faults):
            detail = f"{faults[0]}: {' or '.join(native.signatures)}"
            return Leaf(native.name, "mismatch", native.library, detail, error="TypeError")
        if native.symbol:
            kernel: Kernel | None = self._kernels.seen(native.symbol, native.symbol_library)
        else:
            kernel = self._kernels.read(self._kernels.reaches.of_function(native.name, native.library))
        kernel = kernel or self._kernels.matched(native.name.rpartition(".")[2], native.library)
        return Leaf(native.name, "native", native.library, kernel=kernel)

    def reach(self, leaf: Leaf) -> Reach:
        reaches, op = self._kernels.reaches, ops.from_python_name(leaf.name)
        if leaf.status != "native":
            return Reach(ends=[], gaps=[])
        if op != leaf.name:
            return reaches.from_offers(leaf.name, reaches.of_op(op))
        return reaches.from_offers(leaf.name, reaches.of_function(leaf.name, leaf.library or ""))

    def _external(self, name: str, arguments: Arguments) -> Iterator[Edge]:
        parts = name.split(".")
        if parts[:2] == ["torch", "ops"] and len(parts) > 3:
            yield from self._op(f"{parts[2]}::{parts[3]}", arguments)
        elif not is_plumbing(name):
            weight = "framework" if parts[0] in self._torch.plain_packages else "unscanned"
            yield Edge(Leaf(name, "unknown", detail=f"{parts[0]} was not scanned", weight=weight))

    def _op(self, op: str, arguments: Arguments) -> Iterator[Edge]:
        answer = self.ops.look_up(op)
        failing = self.failing_providers(op)
        if failing:
            yield Edge(Leaf(ops.python_name(op), "missing", failing[0], "it cannot load", error="AttributeError"))
        elif isinstance(answer, Present):
            yield from self._registered_op(op, answer.evidence, arguments)
        else:
            yield Edge(self._unlisted_op(op, answer))

    def failing_providers(self, op: str) -> list[str]:
        """The libraries that would register an op, if none of them loads."""
        answer = self.ops.look_up(op)
        libraries = self.ops.providers(op.partition("::")[0])
        if isinstance(answer, Present):
            libraries = [each.library for each in answer.evidence if each.evidence == "binary"]
        if all(map(self.loadability.of_library, libraries)):
            return libraries
        return []

    def _registered_op(self, op: str, overloads: list[Op], arguments: Arguments) -> Iterator[Edge]:
        name, short = ops.python_name(op), op.partition("::")[2]
        library = overloads[0].library or None
        faults = [misfit(each.schema, arguments.positional, arguments.keywords, schema=True) for each in overloads]
        functions = sorted({each.function for each in overloads if each.function})
        if all(faults):
            detail = f"{faults[0]}: {short}{overloads[0].schema}"
            yield Edge(Leaf(name, "mismatch", library, detail, error="RuntimeError"))
        elif functions:
            found = [each for function in functions for each in self.named(function)]
            # The op exists, so its function does too, though perhaps inside another.
            found = [each for each in found if not isinstance(each.value, Missing)]
            edges = self.targets(found, arguments) or [Edge(_without_implementation(name))]
            yield from (edge._replace(via=name) for edge in edges)
        elif overloads[0].evidence == "python":
            yield Edge(_without_implementation(name))
        else:
            kernel = self._kernels.read(self._kernels.reaches.of_op(op)) or self._kernels.matched(short, library)
            yield Edge(Leaf(name, "native", library, kernel=kernel))

    def _unlisted_op(self, op: str, answer: Absent | Unknown) -> Leaf:
        name = ops.python_name(op)
        namespace, _, short = op.partition("::")
        if isinstance(answer, Absent):
            return Leaf(name, "missing", nearest=tuple(self.ops.nearest(op)), error="AttributeError")
        library = next(iter(self.ops.providers(namespace)), None)
        weight = "unscanned"
        if namespace in self._torch.builtin_op_namespaces:
            weight = "framework"
        detail = answer.reason
        if answer.gaps[0].subject != namespace:
            detail = f"it may be in {os.path.basename(answer.gaps[0].subject)}: {answer.reason}"
        return Leaf(name, "unknown", library, detail, self._kernels.matched(short, library), weight=weight)

    def _unknown(self, value: Unresolved, callee: object) -> Leaf | None:
        name = value.name if value.name[:1] not in ("", ".", "(") or not isinstance(callee, str) else callee
        last = name.rpartition(".")[2]
        is_method = "." in callee if isinstance(callee, str) else isinstance(callee, list) and callee[0] == "attribute"
        if value.weight != "unscanned" and is_method and last in self._common_methods:
            return None
        # Calling an unknown object itself, a field of self, or a forward may well run a kernel.
        direct = not is_method or (isinstance(callee, str) and callee.rpartition(".")[0] == "self")
        weight = "dynamic" if value.weight == "minor" and (direct or computes(last)) else value.weight
        kernel = self._kernels.matched(last, value.library)
        return Leaf(
            name.lstrip(".") or "(a computed function)", "unknown", value.library, value.reason, kernel, weight=weight
        )

    def _member(self, owner: Value, name: str) -> Iterator[Maybe]:
        """`SiluAndMul.forward` is that class's forward, though a base defines it."""
        for each in self.resolver.attribute(owner, name):
            if isinstance(owner, Class) and isinstance(each.value, Function) and not each.value.receiver:
                is_method = "receiver" in each.value.definition.scope
                yield (
                    each._replace(value=Function(each.value.definition, Instance(owner.definition)))
                    if is_method
                    else each
                )
            else:
                yield each

    def named(self, dotted: str) -> list[Maybe]:
        """As attributes from the top, as Python goes; else from a module that a function of its name hides."""
        parts = dotted.split(".")
        attempts = []
        for length in range(1, len(parts) + 1):
            if length == 1 or ".".join(parts[:length]) in self.modules.rows:
                found = self.resolver.module(".".join(parts[:length]))
                for name in parts[length:]:
                    found = list(self.resolver.each(found, functools.partial(self._member, name=name)))
                if any(not isinstance(each.value, Unresolved | Missing) for each in found):
                    return found
                attempts.append(found)
        return attempts[-1]


def _without_implementation(name: str) -> Leaf:
    return Leaf(name, "unknown", detail="Python defines it, and no implementation was found", weight="dynamic")


def _is_misfit(edge: Edge) -> bool:
    return isinstance(edge.target, Leaf) and edge.target.status == "mismatch"


def _is_idle_guess(edge: Edge) -> bool:
    target = edge.target
    if not isinstance(target, Leaf):
        return False
    abstract = target.status == "stub" and target.definition and decorated(target.definition, "abstractmethod")
    return bool(abstract) or (edge.inferred and target.status in ("mismatch", "stub"))


def _judge_misfits(edges: list[Edge], caller: Definition) -> list[Edge]:
    """Where a variable holds one of several functions and another of them fits, the call may never meet this one."""
    callees = [str(call[0]) for call in caller.scope["calls"]]
    misfits = [edge for edge in edges if _is_misfit(edge)]
    fitting = [edge for edge in edges if edge not in misfits] if misfits else []
    judged = []
    for edge in edges:
        target, callee = edge.target, callees[edge.call] if edge in misfits else ""
        held = caller.scope["names"].get(callee.partition(".")[0], [])
        is_variable = callee.startswith("[") or any(not is_import(value) for value, _, _ in held)
        if not (isinstance(target, Leaf) and is_variable and any(each.call == edge.call for each in fitting)):
            judged.append(edge)
        elif not any(
            callees[e.call] == callee and e.target.definition is target.definition for e in fitting if target.definition
        ):
            detail = f"if a run picks this one, {target.detail}"
            judged.append(
                edge._replace(target=dataclasses.replace(target, status="unknown", detail=detail, weight="dynamic"))
            )
    return judged
