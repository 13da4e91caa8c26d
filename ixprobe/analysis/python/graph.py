"""The call graph: the possible targets of each call site, computed on demand from the resolver's values."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python import constructors, failing_reads, implicit_calls, mismatches, values
from ixprobe.analysis.python.compiled_leaves import CompiledEnds, without_implementation
from ixprobe.analysis.python.importing import import_sites
from ixprobe.analysis.python.leaves import Arguments, Edge, Leaf, Weight
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.resolver import Resolver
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
_TRANSPARENT_DECORATORS = frozenset(
    "staticmethod classmethod abstractmethod cache lru_cache no_grad inference_mode contextmanager override".split()
)
_BUILTIN_METHODS = frozenset[str]().union(*map(dir, (str, list, dict, set, int))) - {"__call__"}
# A call site with unknown arguments, which fit every signature.
_NO_SITE = CallSite(model.Call(model.PLAIN, is_spread=True), model.ALWAYS, line=0, label="")


def may_run_a_kernel(name: str) -> bool:
    """Tell whether the last part of a name has a word that suggests computation, such as `forward`."""
    return any(word in name.rpartition(".")[2] for word in profiles.tensor_library().computing_words)


def _arguments(call: model.Call) -> Arguments:
    return Arguments(-1 if call.is_spread else len(call.arguments), tuple(call.keywords))


def _callee_label(expression: model.Expression) -> str:
    """Return a display name for a callee that is not a dotted name, such as `table[...].run`."""
    if isinstance(expression, model.Item):
        return f"{_callee_label(expression.container)}[...]"
    if isinstance(expression, model.Attribute):
        return f"{_callee_label(expression.owner)}.{expression.name}".lstrip(".")
    return expression.name if isinstance(expression, model.Name | model.Parameter) else ""


def _with_preset(preset: model.Call, site: CallSite) -> CallSite:
    """Return a call of a `partial` as the call that it makes in turn."""
    call = model.Call(
        site.call.callee,
        arguments=[*preset.arguments, *site.call.arguments],
        keywords=preset.keywords | site.call.keywords,
        is_spread=preset.is_spread or site.call.is_spread,
    )
    return site._replace(call=call)


def _why_unset(value: Missing) -> str | None:
    if value.is_left_as_none:
        return "its import fails, and the None that is set in its place is used"
    if not value.unset_because:
        return None
    return f"it is set only on a branch that is not taken: {value.unset_because}"


def _edge_condition(site_condition: str, target_condition: str, *, is_a_choice: bool) -> str:
    """Join the condition around a call with that of one target, which is shown only for a choice or a remark."""
    if target_condition == site_condition or not (is_a_choice or isinstance(target_condition, values.Remark)):
        return site_condition
    if not site_condition:
        return target_condition  # joining would turn a `Remark` into a plain string
    return joined("; ", site_condition, target_condition)


class Graph:
    """The call graph of the Python code in one report, with the resolver and the name tables behind it."""

    def __init__(self, report: ReportReader, modules: Modules | None = None) -> None:
        self.report = report
        self.loadability = Loadability(report)
        self.resolver = Resolver(report, self.loadability, modules or store.python_modules(report))
        self.modules = self.resolver.modules
        self.ops = self.resolver.ops
        self.named = self.resolver.named
        self.compiled = CompiledEnds(report, self.ops, self.loadability)
        self._torch = profiles.tensor_library()
        self._common_methods = _BUILTIN_METHODS.union(self._torch.tensor_methods)
        self._edges: dict[Frame, list[Edge]] = {}
        self.importable: set[Definition] = set()  # the modules whose import `set_up` has found nothing wrong with

    def names_with(self, word: str) -> list[PythonName]:
        """Return the Python names whose last part contains this word."""
        rows = self.report.python_names(word)
        return sorted(row for row in rows if word in row.name.rpartition(".")[2])

    def names_ending_in(self, parts: str) -> list[PythonName]:
        """Return the Python names that end with these whole dotted parts."""
        rows = self.report.python_names(f"{parts}\t")  # in the table, a tab follows the name
        return sorted(row for row in rows if f".{row.name}".endswith(f".{parts}"))

    def classes_named(self, name: str) -> list[str]:
        """Return the dotted names of the classes with this name."""
        return [row.name for row in self.names_ending_in(name) if row.kind == "class"]

    def edges(self, frame: Frame) -> list[Edge]:
        """Return an edge for each possible target of each call in a scope, and for each other line that must raise."""
        if frame not in self._edges:
            try:
                calls: list[Edge] = []
                for index, site in enumerate(frame.definition.body.calls):
                    calls += self._edges_of_site(frame, site, index)
                calls = [*mismatches.soften(calls, frame.definition), *self._implicit_edges(frame)]
                self._edges[frame] = [*calls, *self._failing_imports(frame), *self._failing_reads(frame)]
            except RecursionError:
                too_deep = Leaf(frame.definition.name, "unknown", detail="its names nest too deeply", weight="dynamic")
                self._edges[frame] = [Edge(too_deep)]
        return self._edges[frame]

    def _edges_of_wanted_sites(self, frame: Frame, is_wanted: Callable[[CallSite], bool]) -> Iterator[Edge]:
        for index, site in enumerate(frame.definition.body.calls):
            if is_wanted(site):
                with contextlib.suppress(RecursionError):  # `edges` reports it
                    yield from self._edges_of_site(frame, site, index)

    def edges_of_calls_named(self, frame: Frame, name: str) -> Iterator[Edge]:
        """Return the edges of the calls that are written as `name(...)` or `owner.name(...)`."""
        return self._edges_of_wanted_sites(frame, lambda site: site.label.rpartition(".")[2] == name)

    def edges_of_calls_from(self, frame: Frame, names: set[str]) -> list[Edge]:
        """Return the edges of the calls whose callee may get its value from one of these names."""
        edges = self._edges_of_wanted_sites(frame, lambda site: origins.may_come_from(site.call.callee, names))
        return list(mismatches.soften(list(edges), frame.definition))

    def _edges_of_site(self, frame: Frame, site: CallSite, index: int) -> Iterator[Edge]:
        """Yield the edges of one call site, with its line, conditions and exception handlers."""
        callees = self.resolver.evaluate(site.call.callee, frame)
        edges = self._uncallable(callees, site, frame) or self.targets(callees, site, frame)
        if not edges:
            return
        only_mismatches = len(edges) == 1 and mismatches.is_mismatch(edges[0])
        if only_mismatches and any(isinstance(callee.value, Unresolved) for callee in callees):
            # A common method of an unknown object normally gets no edge, but here it may be the one that fits.
            edges.append(Edge(Leaf(site.label, "unknown", detail=values.RUN_TIME, weight="minor")))
        # A single edge can be a choice too: in `if f: f()`, the other value of `f` may be None.
        if len(edges) > 1 or (len(callees) > 1 and self.resolver.logic.standing(site.guard, frame).open_conditions):
            edges = list(map(self._rule_out_excluded_class, edges))
        yield from self._placed(edges, frame, site.guard, site.line, index)

    def _uncallable(self, callees: list[Maybe], site: CallSite, frame: Frame) -> list[Edge]:
        """Return the edge of a call whose callee can only be None, another constant or a module."""
        missing = failing_reads.left_as_none(callees, "TypeError")
        if missing:
            return [Edge(self.missing(missing))]
        match values.live(callees):
            case [values.Constant(constant)]:
                what = type(constant).__name__ if constant is not None else "None"
            case [values.Module(name)] if not self.modules.rows[name].why_open:
                what = "module"
            case _:
                return []
        if frame.definition.module.why_open:  # it may set the global in a way that is not followed
            return []
        name = f"{frame.definition.name}.{site.label or _callee_label(site.call.callee)}".rstrip(".")
        return [Edge(Leaf(name, "mismatch", detail=f"{what} cannot be called", error="TypeError"))]

    def _implicit_edges(self, frame: Frame) -> Iterator[Edge]:
        """Yield the edges to the special methods, properties and callbacks that a scope runs."""
        calls = implicit_calls.in_frame(self.resolver, frame)
        for index, call in enumerate(calls, start=len(frame.definition.body.calls)):
            edges = list(map(self._rule_out_excluded_class, self.targets(call.callees)))
            yield from self._placed(edges, frame, call.guard, call.line, index)

    def _placed(self, edges: list[Edge], frame: Frame, guard: model.Guard, line: int, index: int) -> Iterator[Edge]:
        """Give the alternative edges of one site its line, conditions and exception handlers."""
        standing = self.resolver.logic.standing(guard, frame)
        tested = standing.tested | self._names_tested_around(frame.definition)
        is_a_choice = sum(not edge.ruled_out for edge in edges) > 1
        for edge in edges:
            yield edge._replace(
                line=line,
                call=index,
                condition=_edge_condition(standing.condition, edge.condition, is_a_choice=is_a_choice),
                handlers=guard.handlers,
                tested=tested,
                ruled_out=standing.ruled_out or edge.ruled_out,
            )

    def _rule_out_excluded_class(self, edge: Edge) -> Edge:
        """Rule out an edge to a method whose receiver's class cannot be chosen on this platform."""
        receivers = [] if edge.ruled_out else self._receiver_classes(edge.target)
        reasons = list(map(self.resolver.frameworks.why_excluded, receivers))
        if reasons and all(reasons):
            return edge._replace(ruled_out=reasons[0])
        return edge

    def _receiver_classes(self, target: Frame | Leaf) -> list[Definition]:
        """Return the classes that a method may be called on. A mismatch records no receiver, so any subclass may be."""
        if isinstance(target, Frame):
            return [target.receiver.definition] if target.receiver else []
        method = target.definition
        if target.status == "mismatch" and method and method.receiver and method.parent:
            return [method.parent, *self.resolver.classes.subclasses(method.parent)]
        return []

    def _names_tested_around(self, function: Definition) -> frozenset[str]:
        """Return the names that must exist for a function to be defined, as when its `def` is under `if hasattr`."""
        return self.resolver.logic.standing(function.guard, self.resolver.frame(function.parent or function)).tested

    def _failing_imports(self, frame: Frame) -> Iterator[Edge]:
        """Yield an edge for each import in a scope that must raise, even if the imported name is never called."""
        already_reported = {callee.name for callee in self._missing_callees(frame) if callee.path}
        for site in import_sites(frame.definition.body):
            missing = self.resolver.importing.missing_import(site.value, frame)
            if missing is None or missing.name in already_reported:
                continue
            if values.absorbs(site.guard.handlers, missing.error):
                continue
            if not self.resolver.logic.is_import_fallback(site.guard, frame):
                yield from self._placed([Edge(self.missing(missing))], frame, site.guard, site.line, index=-1)

    def _failing_reads(self, frame: Frame) -> Iterator[Edge]:
        """Yield an edge for each read of a missing name or attribute. A call of one has its own edge."""
        called = {callee.name for callee in self._missing_callees(frame)}
        for find in (failing_reads.of_attributes, failing_reads.of_names):
            for failure in find(self.resolver, frame):
                if failure.missing and failure.missing.name not in called:
                    yield from self._placed([Edge(self.failing(failure))], frame, failure.guard, failure.line, index=-1)

    def failing(self, failure: values.Failure) -> Leaf:
        """Return the leaf for a line that must raise."""
        if failure.missing:
            return self.missing(failure.missing)
        module = failure.scope.module
        return Leaf(
            module.name,
            "missing",
            detail=f"importing it raises {failure.error}",
            error=failure.error,
            definition=module,
        )

    def _missing_callees(self, frame: Frame) -> Iterator[Missing]:
        """Yield the missing names that a scope calls, or whose attributes it calls, such as `gone` in `gone.silu()`."""
        for site in frame.definition.body.calls:
            for callee in self.resolver.evaluate(site.call.callee, frame):
                if isinstance(callee.value, Missing):
                    yield callee.value

    def targets(self, callees: Iterable[Maybe], site: CallSite = _NO_SITE, caller: Frame | None = None) -> list[Edge]:
        """Return one edge for each distinct target of calling these values.

        Drop the unlikely targets: guesses that are stubs or do not fit the arguments, and abstract methods unless
        no other target is left.
        """
        edges: dict[object, Edge] = {}
        for callee in sorted(callees, key=lambda callee: bool(callee.ruled_out)):
            for inner in self._targets_of_value(callee.value, site, caller):
                edge = inner._replace(
                    condition=inner.condition or callee.condition,
                    inferred=inner.inferred or callee.inferred,
                    ruled_out=callee.ruled_out or inner.ruled_out,
                )
                if edge.target not in edges or (edges[edge.target].ruled_out and not edge.ruled_out):
                    edges[edge.target] = edge
        likely = [edge for edge in edges.values() if not _is_unlikely(edge)]
        if any(not edge.ruled_out for edge in likely):
            return likely
        return [edge for edge in edges.values() if edge in likely or not edge.inferred]

    def _targets_of_value(self, value: Value, site: CallSite, caller: Frame | None) -> Iterator[Edge]:
        if isinstance(value, Function):
            yield Edge(self._function_target(value, site.call, caller))
        elif isinstance(value, Class):
            yield from self._constructor_edges(value, site)
        elif isinstance(value, values.Partial):
            yield from self._targets_of_value(value.inner, _with_preset(value.preset, site), caller=None)
        elif isinstance(value, Instance):
            yield from self.targets(self.resolver.classes.methods_run_by_call(value), site, caller)
        elif isinstance(value, values.Dispatcher):
            yield from self.targets(self.resolver.frameworks.implementations(value))
        elif isinstance(value, values.Native):
            yield Edge(self.compiled.function_leaf(value, _arguments(site.call)))
        elif isinstance(value, Missing):
            yield Edge(self.missing(value))
        elif isinstance(value, External):
            yield from self._external_edges(value.name, site)
        elif isinstance(value, Unresolved):
            yield from self._unresolved_edges(value, site)

    def _constructor_edges(self, cls: Class, site: CallSite) -> list[Edge]:
        """Return the edges to a class's `__init__`, or a mismatch if the call does not fit a generated one."""
        signature = constructors.generated_signature(self.resolver, cls)
        arguments = _arguments(site.call)
        why = misfit(signature, arguments.positional, arguments.keywords) if signature else None
        if why:
            detail = f"{why}: {cls.definition.short_name}{signature}"
            return [Edge(Leaf(cls.definition.name, "mismatch", detail=detail, error="TypeError"))]
        if not constructors.gets_the_arguments_as_given(self.resolver, cls):
            site = _NO_SITE
        return self.targets(constructors.initializers(self.resolver, cls), site)

    def missing(self, value: Missing) -> Leaf:
        """Return the leaf for a missing name, with the similar names in the same module."""
        owner, _, name = value.name.rpartition(".")
        siblings = (sibling for sibling in self.modules.names(owner) - {name} if is_same_kind(name, sibling))
        return Leaf(
            name=value.name + value.path,
            status="missing",
            detail=_why_unset(value),
            unset_because=value.unset_because,
            nearest=tuple(f"{owner}.{similar}" for similar in closest(name, siblings)),
            error=value.error,
            guarded=value.guarded,
            missing=value.name,
            is_left_as_none=value.is_left_as_none,
        )

    def _function_target(self, function: Function, call: model.Call, caller: Frame | None) -> Frame | Leaf:
        """Return the frame that a call enters, or a leaf for a Triton kernel, a signature mismatch or a stub."""
        definition = function.definition
        if any(self._is_triton(decorator, definition) for decorator in definition.decorators):
            return Leaf(definition.name, "triton", definition=definition)
        keeps_signature = all(
            decorator.name.rpartition(".")[2] in _TRANSPARENT_DECORATORS for decorator in definition.decorators
        )
        if keeps_signature and not function.wrapped:
            arguments = _arguments(call)
            bound_count = int(function.receiver is not None)
            why = misfit(definition.signature, arguments.positional, arguments.keywords, bound_count)
            if why:
                detail = f"{why}: {definition.short_name}{definition.signature}"
                return Leaf(definition.name, "mismatch", detail=detail, error="TypeError", definition=definition)
        only_raises = definition.body.only_raises
        if only_raises and not keeps_signature and not definition.is_decorated("abstractmethod"):
            return Leaf(definition.name, "unknown", detail="its decorator may run another function", weight="dynamic")
        if only_raises or (definition.is_decorated("abstractmethod") and not definition.body.calls):
            return Leaf(definition.name, "stub", error=only_raises or "NotImplementedError", definition=definition)
        return self.resolver.results.frame_of(function, call if _calls_a_parameter(definition) else None, caller)

    def _is_triton(self, decorator: model.Decorator, definition: Definition) -> bool:
        """Tell whether a decorator is `triton.jit`, by its spelling or by what it resolves to."""
        triton = self._torch.triton
        if not decorator.name.endswith(triton.decorator):
            return False
        expression = decorator.value.callee if isinstance(decorator.value, model.Call) else decorator.value
        options = self.resolver.evaluate(expression, self.resolver.frame(definition.parent or definition))
        if triton.package in decorator.name:
            return True
        return any(triton.package in getattr(option.value, "name", "") for option in options)

    def _external_mismatch(self, name: str, call: model.Call) -> Leaf | None:
        """Return a mismatch leaf if a call does not fit the signature that the scan recorded for a dependency."""
        known = self.report.neighbours.get(name)
        if not known:
            return None
        arguments = _arguments(call)
        why = misfit(known.signature, arguments.positional, arguments.keywords)
        if not why:
            return None
        return Leaf(name, "mismatch", detail=f"{why}: {name.rpartition('.')[2]}{known.signature}", error="TypeError")

    def _external_edges(self, name: str, site: CallSite) -> Iterator[Edge]:
        """Yield the edges of a call to an op or into an unscanned package. The standard library gets none."""
        op = ops.from_python_name(name)
        package = name.partition(".")[0]
        mismatch = self._external_mismatch(name, site.call)
        if mismatch:
            yield Edge(mismatch)
        elif "::" in op:
            yield from self._op_edges(op.partition(".")[0], site)  # without the overload's name
        elif package in self._torch.plain_packages and not self.modules.is_of_format_1:
            yield Edge(Leaf(name, "python", detail=f"plain {package}", weight="framework", package=package))
        elif not self.resolver.setting.is_standard(name):
            weight: Weight = "framework" if package in self._torch.plain_packages else "unscanned"
            why = "is not installed" if self.resolver.setting.is_installed(package) is False else "was not scanned"
            yield Edge(Leaf(name, "unknown", detail=f"{package} {why}", weight=weight, package=package))

    def _op_implementation(self, dotted: str) -> list[Maybe]:
        """Resolve the Python function that implements a registered op. It may be nested in another function."""
        options = [option for option in self.named(dotted) if not isinstance(option.value, Missing)]
        module_name, _, name = dotted.rpartition(".")
        module = self.modules.get(module_name)
        if options or module is None:
            return options
        return [Maybe(Function(scope)) for scope in module.walk(name) if scope.is_function and scope.short_name == name]

    def _op_edges(self, op: str, site: CallSite) -> Iterator[Edge]:
        """Yield the edge to an op's leaf, or the edges to the Python functions that implement it."""
        target = self.compiled.op_target(op, _arguments(site.call))
        if isinstance(target, Leaf):
            yield Edge(target)
            return
        functions: list[Maybe] = []
        for dotted in target:
            functions += self._op_implementation(dotted)
        edges = self.targets(functions, site) or [Edge(without_implementation(op))]
        for edge in edges:
            yield edge._replace(via=ops.python_name(op))

    @functools.cached_property
    def _function_names(self) -> set[str]:
        """Return the short names of all scanned functions and methods."""
        return {row.name.rpartition(".")[2] for row in self.report.python_names("\tfunction\t")}

    def _unresolved_edges(self, value: Unresolved, site: CallSite) -> Iterator[Edge]:
        """Yield an `unknown` leaf for an unresolved callee, unless it looks like a tensor's or a builtin's method."""
        label = site.label or _callee_label(site.call.callee)
        prefers_label = value.name[:1] in ("", ".", "(") or value.weight != "unscanned"
        name = label if prefers_label and label else value.name
        short_name = name.rpartition(".")[2]
        is_method = isinstance(site.call.callee, model.Attribute)
        # Calling an unknown object itself, a field of self, or a forward may well run a kernel.
        may_compute = not is_method or label.rpartition(".")[0] == "self" or may_run_a_kernel(short_name)
        if value.weight != "unscanned" and is_method and short_name in self._common_methods:
            return
        if value.weight == "minor" and not may_compute and short_name not in self._function_names:
            return  # no scanned class has such a method, so it belongs to a tensor or the like
        weight = "dynamic" if value.weight == "minor" and may_compute else value.weight
        kernel = self.compiled.kernels.match_by_name(short_name, value.library)
        shown_name = name.lstrip(".") or "(a computed function)"
        yield Edge(Leaf(shown_name, "unknown", value.library, value.reason, kernel, weight=weight))


def _may_be_a_parameter(callee: model.Expression, receiver: str | None) -> bool:
    callee = model.unguarded(callee)
    if isinstance(callee, model.Either):  # one level is enough for `(a if test else b)(x)`
        return any(isinstance(model.unguarded(option), model.Parameter) for option in callee.options)
    return isinstance(callee, model.Parameter) and callee.name != receiver


def _calls_a_parameter(function: Definition) -> bool:
    """Tell whether a function calls one of its parameters, so that its targets depend on the caller."""
    return any(_may_be_a_parameter(site.call.callee, function.receiver) for site in function.body.calls)


def _is_unlikely(edge: Edge) -> bool:
    """Tell whether an edge leads to an abstract method, or is a guess that leads to a stub or a mismatch."""
    target = edge.target
    if not isinstance(target, Leaf):
        return False
    if target.status == "stub" and target.definition and target.definition.is_decorated("abstractmethod"):
        return True
    return edge.inferred and target.status in ("mismatch", "stub")
