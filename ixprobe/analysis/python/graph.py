"""The call graph: for each function, where each of its calls may go."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import values
from ixprobe.analysis.python.compiled_leaves import CompiledEnds, without_implementation
from ixprobe.analysis.python.leaves import Arguments, Edge, Leaf, Weight
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.resolver import Resolver
from ixprobe.analysis.python.standard_library import is_standard
from ixprobe.analysis.python.values import Class, External, Frame, Function, Instance, Maybe, Missing, Unresolved, Value
from ixprobe.formats.python import model, origins
from ixprobe.formats.python.model import CallSite, Definition
from ixprobe.formats.python.signatures import misfit
from ixprobe.report import store
from ixprobe.report.python_modules import Modules
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import PythonName
from ixprobe.support.similarity import closest, is_same_kind
from ixprobe.support.text import joined

# Decorators known to leave a signature as it is.
_TRANSPARENT = frozenset(
    "staticmethod classmethod abstractmethod cache lru_cache no_grad inference_mode contextmanager override".split()
)
_BUILTIN_METHODS = frozenset[str]().union(*map(dir, (str, list, dict, set, int))) - {"__call__"}
_NO_SITE = CallSite(model.Call(model.PLAIN, is_spread=True), model.ALWAYS, line=0, label="")


def computes(name: str) -> bool:
    return any(word in name.rpartition(".")[2] for word in profiles.tensor_library().computing_words)


def _arguments(call: model.Call) -> Arguments:
    return Arguments(-1 if call.is_spread else len(call.arguments), tuple(call.keywords))


def _label(expression: model.Expression) -> str:
    """A name for a callee that is no dotted name."""
    if isinstance(expression, model.Item):
        return f"{_label(expression.container)}[...]"
    if isinstance(expression, model.Attribute):
        return f"{_label(expression.owner)}.{expression.name}".lstrip(".")
    return expression.name if isinstance(expression, model.Name | model.Parameter) else ""


def _why_unset(value: Missing) -> str | None:
    if not value.unset_because:
        return None
    return f"it is set only on a branch that is not taken: {value.unset_because}"


def _condition_of_call(open_condition: str, of_target: str, *, is_a_choice: bool) -> str:
    """Join the condition around a call with that of one target. The latter matters only where there are others."""
    if of_target == open_condition or not (is_a_choice or isinstance(of_target, values.Remark)):
        return open_condition
    if not open_condition:
        return of_target
    return joined("; ", open_condition, of_target)


class Graph:
    def __init__(self, report: ReportReader, modules: Modules | None = None) -> None:
        self.report = report
        self.loadability = Loadability(report)
        self.resolver = Resolver(report, self.loadability, modules or store.python_modules(report))
        self.modules, self.ops, self.named = self.resolver.modules, self.resolver.ops, self.resolver.named
        self.compiled = CompiledEnds(report, self.ops, self.loadability)
        self._torch = profiles.tensor_library()
        self._common_methods = _BUILTIN_METHODS.union(self._torch.tensor_methods)
        self._edges: dict[Frame, list[Edge]] = {}

    def names_with(self, word: str) -> list[PythonName]:
        """The Python names whose last part holds this word."""
        found = self.report.python_names(word)
        return sorted(row for row in found if word in row.name.rpartition(".")[2])

    def names_ending_in(self, parts: str) -> list[PythonName]:
        found = self.report.python_names(f"{parts}\t")
        return sorted(row for row in found if f".{row.name}".endswith(f".{parts}"))

    def classes_named(self, name: str) -> list[str]:
        """Their dotted names."""
        return [row.name for row in self.names_ending_in(name) if row.kind == "class"]

    def edges(self, frame: Frame) -> list[Edge]:
        if frame not in self._edges:
            try:
                sites = frame.definition.body.calls
                calls = [edge for number, site in enumerate(sites) for edge in self._call(frame, site, number)]
                self._edges[frame] = [*_judge_misfits(calls, frame.definition), *self._failing_imports(frame)]
            except RecursionError:
                too_deep = Leaf(frame.definition.name, "unknown", detail="its names nest too deeply", weight="dynamic")
                self._edges[frame] = [Edge(too_deep)]
        return self._edges[frame]

    def _edges_of_some(self, frame: Frame, is_wanted: Callable[[CallSite], bool]) -> Iterator[Edge]:
        for number, site in enumerate(frame.definition.body.calls):
            if is_wanted(site):
                with contextlib.suppress(RecursionError):  # `edges` tells of it
                    yield from self._call(frame, site, number)

    def edges_of_calls_named(self, frame: Frame, name: str) -> Iterator[Edge]:
        return self._edges_of_some(frame, lambda site: site.label.rpartition(".")[2] == name)

    def edges_of_calls_from(self, frame: Frame, names: set[str]) -> list[Edge]:
        """Of the calls whose callee the scope may have taken from one of these names."""
        edges = self._edges_of_some(frame, lambda site: origins.may_come_from(site.call.callee, names))
        return list(_judge_misfits(list(edges), frame.definition))

    def _call(self, frame: Frame, site: CallSite, number: int) -> Iterator[Edge]:
        found = self.resolver.evaluate(site.call.callee, frame)
        edges = self.targets(found, site, frame)
        if not edges:
            return
        if len(edges) == 1 and _is_misfit(edges[0]) and any(isinstance(each.value, Unresolved) for each in found):
            # An unknown object's common method is left out as a rule; here it may be the one that fits.
            edges.append(Edge(Leaf(site.label, "unknown", detail=values.RUN_TIME, weight="minor")))
        standing = self.resolver.logic.standing(site.guard, frame)
        tested = standing.tested | self._tested_around(frame.definition)
        if len(edges) > 1 or (len(found) > 1 and standing.open_conditions):  # the other may be None
            edges = list(map(self._as_a_choice, edges))
        is_a_choice = sum(not edge.ruled_out for edge in edges) > 1
        for edge in edges:
            yield edge._replace(
                line=site.line,
                call=number,
                condition=_condition_of_call(standing.condition, edge.condition, is_a_choice=is_a_choice),
                handlers=site.guard.handlers,
                tested=tested,
                ruled_out=standing.ruled_out or edge.ruled_out,
            )

    def _as_a_choice(self, edge: Edge) -> Edge:
        """Where a call has several targets, another platform's classes are not among them."""
        if edge.ruled_out or not isinstance(edge.target, Frame) or edge.target.receiver is None:
            return edge
        return edge._replace(ruled_out=self.resolver.frameworks.excludes(edge.target.receiver.definition))

    def _tested_around(self, function: Definition) -> frozenset[str]:
        """A function that is defined under a hasattr test exists only if that name does."""
        return self.resolver.logic.standing(function.guard, self.resolver.frame(function.parent or function)).tested

    def _failing_imports(self, frame: Frame) -> Iterator[Edge]:
        """An import inside a function fails it, whether or not the name is called."""
        called = self._missing_callees(frame)
        for site in frame.definition.body.imports:
            found = [each for each in self.resolver.evaluate(site.value, frame) if not each.ruled_out]
            missing = [each.value for each in found if isinstance(each.value, Missing) and not each.value.guarded]
            if found and len(missing) == len(found) and not values.absorbs(site.guard.handlers, missing[0].error):
                standing = self.resolver.logic.standing(site.guard, frame)
                if missing[0].name not in called and not self.resolver.logic.is_an_idle_fallback(site.guard, frame):
                    yield Edge(
                        self.missing(missing[0]), site.line, standing.condition, call=-1, ruled_out=standing.ruled_out
                    )

    def _missing_callees(self, frame: Frame) -> set[str]:
        found = (self.resolver.evaluate(site.call.callee, frame) for site in frame.definition.body.calls)
        return {
            each.value.name
            for callee in found
            for each in callee
            if isinstance(each.value, Missing) and each.value.path
        }

    def targets(self, found: Iterable[Maybe], site: CallSite = _NO_SITE, caller: Frame | None = None) -> list[Edge]:
        """Guesses that the call cannot mean are dropped: abstract methods, and subclasses whose method does not fit."""
        edges: dict[object, Edge] = {}
        for each in sorted(found, key=lambda each: bool(each.ruled_out)):
            for inner in self._targets(each.value, site, caller):
                edge = inner._replace(
                    condition=inner.condition or each.condition,
                    inferred=inner.inferred or each.inferred,
                    ruled_out=each.ruled_out or inner.ruled_out,
                )
                if edge.target not in edges or (edges[edge.target].ruled_out and not edge.ruled_out):
                    edges[edge.target] = edge
        likely = [edge for edge in edges.values() if not _is_idle_guess(edge)]
        if any(not edge.ruled_out for edge in likely):
            return likely
        return [edge for edge in edges.values() if edge in likely or not edge.inferred]

    def _targets(self, value: Value, site: CallSite, caller: Frame | None) -> Iterator[Edge]:
        if isinstance(value, Function):
            yield Edge(self._function(value, site.call, caller))
        elif isinstance(value, Class):
            made = self.resolver.attribute(Instance(value.definition, value.exact), "__init__")
            # A decorator or metaclass may give a class another constructor.
            known = _NO_SITE if value.definition.decorators or not value.exact else site
            yield from self.targets([each for each in made if isinstance(each.value, Function)], known)
        elif isinstance(value, Instance):
            yield from self.targets(self.resolver.classes.when_called(value), site, caller)
        elif isinstance(value, values.Dispatcher):
            yield from self.targets(self.resolver.frameworks.implementations(value))
        elif isinstance(value, values.Native):
            yield Edge(self.compiled.of_function(value, _arguments(site.call)))
        elif isinstance(value, Missing):
            yield Edge(self.missing(value))
        elif isinstance(value, External):
            yield from self._external(value.name, site)
        elif isinstance(value, Unresolved):
            yield from self._unknown(value, site)

    def missing(self, value: Missing) -> Leaf:
        owner, _, name = value.name.rpartition(".")
        others = (each for each in self.modules.names(owner) - {name} if is_same_kind(name, each))
        return Leaf(
            name=value.name + value.path,
            status="missing",
            detail=_why_unset(value),
            unset_because=value.unset_because,
            nearest=tuple(f"{owner}.{each}" for each in closest(name, others)),
            error=value.error,
            guarded=value.guarded,
            missing=value.name,
        )

    def _function(self, function: Function, call: model.Call, caller: Frame | None) -> Frame | Leaf:
        definition, arguments = function.definition, _arguments(call)
        if any(self._is_triton(each, definition) for each in definition.decorators):
            return Leaf(definition.name, "triton", definition=definition)
        is_as_written = all(each.name.rpartition(".")[2] in _TRANSPARENT for each in definition.decorators)
        if is_as_written and not function.wrapped:
            why = misfit(
                definition.signature, arguments.positional, arguments.keywords, int(function.receiver is not None)
            )
            if why:
                detail = f"{why}: {definition.short_name}{definition.signature}"
                return Leaf(definition.name, "mismatch", detail=detail, error="TypeError", definition=definition)
        if definition.body.is_stub and not is_as_written and not definition.is_decorated("abstractmethod"):
            return Leaf(definition.name, "unknown", detail="its decorator may run another function", weight="dynamic")
        if definition.body.is_stub or (definition.is_decorated("abstractmethod") and not definition.body.calls):
            return Leaf(definition.name, "stub", error="NotImplementedError", definition=definition)
        return self.resolver.results.frame_of(function, call if _calls_a_parameter(definition) else None, caller)

    def _is_triton(self, decorator: model.Decorator, definition: Definition) -> bool:
        triton = self._torch.triton
        if not decorator.name.endswith(triton.decorator):
            return False
        named = decorator.value.callee if isinstance(decorator.value, model.Call) else decorator.value
        found = self.resolver.evaluate(named, self.resolver.frame(definition.parent or definition))
        return triton.package in decorator.name or any(
            triton.package in getattr(each.value, "name", "") for each in found
        )

    def _unfit_outside(self, name: str, call: model.Call) -> Leaf | None:
        known, arguments = self.report.neighbours.get(name), _arguments(call)
        why = known and misfit(known.signature, arguments.positional, arguments.keywords)
        if not known or not why:
            return None
        return Leaf(name, "mismatch", detail=f"{why}: {name.rpartition('.')[2]}{known.signature}", error="TypeError")

    def _external(self, name: str, site: CallSite) -> Iterator[Edge]:
        op, package = ops.from_python_name(name), name.partition(".")[0]
        unfit = self._unfit_outside(name, site.call)
        if unfit:
            yield Edge(unfit)
        elif "::" in op:
            yield from self._op(op.partition(".")[0], site)
        elif package in self._torch.plain_packages and not self.modules.is_of_format_1:
            yield Edge(Leaf(name, "python", detail=f"plain {package}", weight="framework", package=package))
        elif not is_standard(name):
            weight: Weight = "framework" if package in self._torch.plain_packages else "unscanned"
            why = "is not installed" if self.resolver.setting.is_installed(package) is False else "was not scanned"
            yield Edge(Leaf(name, "unknown", detail=f"{package} {why}", weight=weight, package=package))

    def _serving(self, function: str) -> list[Maybe]:
        """The op exists, so its function does too, though perhaps inside another."""
        found = [each for each in self.named(function) if not isinstance(each.value, Missing)]
        module_name, _, name = function.rpartition(".")
        module = self.modules.get(module_name)
        nested = (
            each for each in (module.walk(name) if module else ()) if each.is_function and each.short_name == name
        )
        return found or [Maybe(Function(each)) for each in nested]

    def _op(self, op: str, site: CallSite) -> Iterator[Edge]:
        end = self.compiled.of_op(op, _arguments(site.call))
        if isinstance(end, Leaf):
            yield Edge(end)
            return
        edges = self.targets([each for function in end for each in self._serving(function)], site)
        yield from (edge._replace(via=ops.python_name(op)) for edge in edges or [Edge(without_implementation(op))])

    @functools.cached_property
    def _method_names(self) -> set[str]:
        return {row.name.rpartition(".")[2] for row in self.report.python_names("\tfunction\t")}

    def _unknown(self, value: Unresolved, site: CallSite) -> Iterator[Edge]:
        label, callee = site.label or _label(site.call.callee), site.call.callee
        has_no_name = value.name[:1] in ("", ".", "(") or value.weight != "unscanned"
        name = label if has_no_name and label else value.name
        last, is_method = name.rpartition(".")[2], isinstance(callee, model.Attribute)
        # Calling an unknown object itself, a field of self, or a forward may well run a kernel.
        may_compute = not is_method or label.rpartition(".")[0] == "self" or computes(last)
        if value.weight != "unscanned" and is_method and last in self._common_methods:
            return
        if value.weight == "minor" and not may_compute and last not in self._method_names:
            return  # no scanned class has such a method, so it is a tensor's or the like
        weight = "dynamic" if value.weight == "minor" and may_compute else value.weight
        kernel = self.compiled.kernels.matched(last, value.library)
        yield Edge(
            Leaf(
                name.lstrip(".") or "(a computed function)",
                "unknown",
                value.library,
                value.reason,
                kernel,
                weight=weight,
            )
        )


def _calls_a_parameter(function: Definition) -> bool:
    """Then it is followed anew for each caller."""
    callees = (site.call.callee for site in function.body.calls)
    return any(isinstance(callee, model.Parameter) and callee.name != function.receiver for callee in callees)


def _is_misfit(edge: Edge) -> bool:
    return isinstance(edge.target, Leaf) and edge.target.status == "mismatch"


def _is_idle_guess(edge: Edge) -> bool:
    target = edge.target
    if not isinstance(target, Leaf):
        return False
    is_abstract = target.status == "stub" and target.definition and target.definition.is_decorated("abstractmethod")
    return bool(is_abstract) or (edge.inferred and target.status in ("mismatch", "stub"))


def _is_variable(label: str, caller: Definition) -> bool:
    """As against one function, or a module's, which is the same in every call."""
    first = label.partition(".")[0]
    held = caller.body.bindings.get(first, [])
    if any(not isinstance(model.unguarded(each.value), model.Import | model.ImportFrom) for each in held):
        return True
    return not label or (first == label and len(caller.module.body.bindings.get(label, ())) > 1)


def _judge_misfits(edges: list[Edge], caller: Definition) -> Iterator[Edge]:
    """Where a variable holds one of several functions and another of them fits, the call may never meet this one."""
    sites = caller.body.calls
    fitting = [edge for edge in edges if not _is_misfit(edge) and not edge.ruled_out]
    for edge in edges:
        target, label = edge.target, sites[edge.call].label
        has_rival = _is_misfit(edge) and any(each.call == edge.call for each in fitting)
        if not isinstance(target, Leaf) or not has_rival or not _is_variable(label, caller):
            yield edge
            continue
        is_of_another_class = (
            isinstance(sites[edge.call].call.callee, model.Attribute)
            and target.definition
            and target.definition.receiver
        )
        fits_elsewhere = any(
            sites[each.call].label == label and each.target.definition is target.definition
            for each in fitting
            if target.definition
        )
        if not is_of_another_class and not fits_elsewhere:
            detail = f"if a run picks this one, {target.detail}"
            yield edge._replace(target=dataclasses.replace(target, status="unknown", detail=detail, weight="dynamic"))
