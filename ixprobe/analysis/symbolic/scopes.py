"""Names: local variables, the globals of modules, and imports.

No module is followed from top to bottom. When a global is first read, only the statements that set it are. What the
source does not show comes from the resolver: absent names, compiled functions, patches, switches and the platform.
"""

import ast
import builtins
import contextlib
import itertools
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python import failing_reads, values
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.values import Class, Constant, External, Function, Maybe, Missing, Module
from ixprobe.analysis.symbolic.machine import Frame, Raised
from ixprobe.analysis.symbolic.objects import ABSENT, DATA, TENSOR, UNKNOWN, Bound, Closure, Object, Scope, merged
from ixprobe.analysis.symbolic.stand_ins import VALUE_DECORATOR, StandIns
from ixprobe.analysis.symbolic.statements import Statements
from ixprobe.formats.python import changes, flow, syntax
from ixprobe.formats.python.model import Definition, Import

_NOT_SET = object()


@dataclass(frozen=True)
class _Import:
    """An imported name that has not been read yet."""

    module: str
    name: str | None


def _names_set_by(statement: ast.stmt) -> set[str]:
    """Return the names that a statement of a module or class binds, or whose values it changes."""
    if isinstance(statement, flow.DEFINITIONS):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        owners = {flow.dotted(target.value) or "" for target in targets if isinstance(target, ast.Attribute)}
        return owners.union(*map(changes.changed_names, targets))
    if isinstance(statement, ast.Expr):
        return changes.changed_names(statement.value.func) if isinstance(statement.value, ast.Call) else set()
    inner = list(flow.statements(statement, into_definitions=False))
    simple = [one for one in inner if isinstance(one, flow.DEFINITIONS) or not hasattr(one, "body")]
    return set[str]().union(*map(_names_set_by, simple))


class Scopes(Statements):
    """The part of the executor that binds names and looks them up."""

    def __init__(self, graph: Graph, usual_tests: str, stand_ins: StandIns) -> None:
        super().__init__(graph, usual_tests)
        self.stand_ins = stand_ins
        self._scopes: dict[Definition, Scope] = {}
        self._globals: dict[tuple[str, str], Any] = {}  # the resolver's answers
        self._torch = profiles.tensor_library()
        self.platform_object: Any = UNKNOWN

    def scope_of(self, definition: Definition, parent: Scope | None = None) -> Scope:
        """Return the scope of a module or class."""
        if definition not in self._scopes:
            pending = defaultdict(list)
            for statement in getattr(definition.node, "body", []) if not definition.is_function else []:
                for name in _names_set_by(statement):
                    pending[name].append(statement)
            parent = parent or (self.scope_of(definition.parent) if definition.parent else None)
            self._scopes[definition] = Scope(definition, parent, pending=dict(pending))
        return self._scopes[definition]

    @contextlib.contextmanager
    def _at_import_time(self, scope: Scope) -> Iterator[None]:
        """Follow code of a module or class as an import does: outside all tests, handlers and layers."""
        outer = (self.doubts, self.handlers, self.reached, self.is_computing, self.is_wording_an_error)
        self.doubts, self.handlers, self.reached = [], [], []
        self.is_computing = self.is_wording_an_error = False
        self.frames.append(Frame(scope))
        try:
            yield
        finally:
            self.frames.pop()
            self.doubts, self.handlers, self.reached, self.is_computing, self.is_wording_an_error = outer

    def own_value(self, scope: Scope, name: str) -> Any:
        """Return the value that a scope itself gives a name, or ABSENT."""
        for statement in scope.pending.pop(name, []) if scope.pending else []:
            if statement not in scope.followed:
                scope.followed.add(statement)
                with contextlib.suppress(Raised), self._at_import_time(scope):
                    self.block([statement])
        value = scope.variables.get(name, ABSENT)
        if isinstance(value, _Import):
            del scope.variables[name]  # a circular import finds nothing here
            value = scope.variables[name] = self._imported(value)
        return value

    def outside(self, name: str) -> Any:
        """Return the value of a dotted name in a package that is not followed."""
        value = self._value_standing_in(name)
        return External(self._torch.aliases.get(name, name)) if value is _NOT_SET else value

    def _value_standing_in(self, dotted: str) -> Any:
        """Return what a stand-in gives as the value of a global; _NOT_SET if there is none."""
        stand_in = self.stand_ins.of(dotted)
        if stand_in is None or not stand_in.is_decorated(VALUE_DECORATOR):
            return _NOT_SET
        return self.invoke(self.global_value(stand_in.module, stand_in.short_name))

    def _function(self, function: Function) -> Any:
        definition = function.definition
        if definition.node is None or definition.parent is None:
            return UNKNOWN
        closure = self.closure(definition.node, self.scope_of(definition.parent))
        return Bound(closure, [self.translated(function.receiver)]) if function.receiver else closure

    def translated(self, value: Any) -> Any:
        if isinstance(value, Constant):
            return value.value
        if isinstance(value, Function):
            return self._function(value)
        if isinstance(value, Class):
            return Class(value.definition)
        if isinstance(value, External):
            return self.outside(value.name)
        if isinstance(value, values.PlatformObject) and not value.test:
            return self.platform_object
        if isinstance(value, values.Instance):
            return Object(Class(value.definition), value.definition.short_name)
        if isinstance(value, values.Unresolved):
            return value if value.weight == "unscanned" else UNKNOWN
        if isinstance(value, Module | Missing | values.Native | values.Dispatcher | values.PlatformObject):
            return value
        return DATA if isinstance(value, values.Data) else UNKNOWN

    def from_resolver(self, options: list[Maybe]) -> Any:
        return merged(map(self.translated, values.live(options)))

    def patch_of(self, owner: Module | Class, name: str) -> Any:
        """Return what a plug-in that the framework loads puts in the place of an attribute, or ABSENT."""
        patches = values.live(self.resolver.namespaces.patched_by_plugins(owner, name))
        return merged(map(self.translated, patches)) if patches else ABSENT

    def _global_by_rule(self, module: Definition, name: str) -> Any:
        """Return a global that a profile's rule, a plug-in or the scan's import gives its value; else _NOT_SET."""
        standing_in = self._value_standing_in(f"{module.name}.{name}")
        if standing_in is not _NOT_SET:
            return standing_in
        by_rule = self.resolver.frameworks.member(module.name, name)
        if by_rule and not self._is_a_switch(module, name):
            return self.from_resolver(by_rule)
        if by_rule:
            return self._switch(module, name, self.from_resolver(by_rule))
        patch = self.patch_of(Module(module.name), name)
        if patch is not ABSENT:
            return patch
        if name in module.body.seen:
            seen = self.from_resolver(self.resolver.namespaces.member(module.name, name))
            if isinstance(seen, values.Native) or (isinstance(seen, Closure) and name not in self._names_in(module)):
                return seen
        return _NOT_SET

    def _names_in(self, module: Definition) -> set[str]:
        return {name for name, bindings in module.body.bindings.items() if any(one.line for one in bindings)}

    def _is_a_switch(self, module: Definition, name: str) -> bool:
        return any(module.name == rule.module and name.startswith(rule.prefix) for rule in profiles.switches())

    def _switch(self, module: Definition, name: str, resolved: Any) -> Any:
        """Return the value of an environment switch. Where the resolver cannot fold its getter, that is followed."""
        if resolved is not DATA and resolved is not UNKNOWN and resolved is not TENSOR:
            return resolved
        table = next(rule.table for rule in profiles.switches() if rule.module == module.name)
        getters = self.own_value(self.scope_of(module), table)
        with contextlib.suppress(Raised), self._at_import_time(self.scope_of(module)):
            return self.invoke(getters[name]) if isinstance(getters, dict) and name in getters else DATA
        return DATA

    def global_value(self, module: Definition, name: str, error: str = "AttributeError") -> Any:
        """Return a module's global; the resolver's `Missing` if it is proven not to exist."""
        key = (module.name, name)
        if key not in self._globals:
            self._globals[key] = _NOT_SET
            self._globals[key] = self._global_by_rule(module, name)
        if self._globals[key] is not _NOT_SET:
            return self._globals[key]
        value = self.own_value(self.scope_of(module), name)
        if value is None and self.frames and module.name in self.graph.modules.names_of_patching(name):
            self.frame.has_read_unset_state = True
        if value is not ABSENT:
            return value
        if error == "NameError" and hasattr(builtins, name) and name != "__name__":
            found = External(f"builtins.{name}")
        elif error == "NameError":
            found = self.from_resolver(self.resolver.namespaces.free_name(module, name))
        else:
            found = self._served_on_demand(module, name, error)
        self._globals[key] = found
        return found

    def _served_on_demand(self, module: Definition, name: str, error: str) -> Any:
        """Return a name that a module does not set itself: a submodule, or one from `*` or from its `__getattr__`."""
        if f"{module.name}.{name}" in self.graph.modules.rows:
            return self.module_named(f"{module.name}.{name}")
        for star in reversed(module.body.stars):
            source = self.graph.modules.get(star.module)
            if source and self.graph.modules.star_brings(star.module, name):
                return self.global_value(source, name, error)
        return self.from_resolver(self.resolver.namespaces.member(module.name, name, error))

    def module_named(self, name: str) -> Any:
        package = name.partition(".")[0]
        if package in self._torch.plain_packages or package == profiles.PROGRAM_HELPERS:
            return self.outside(name)
        if package not in self.graph.modules.rows and self.resolver.can_import(package) is False:
            return Missing(package, "ModuleNotFoundError", failing_reads.NOT_INSTALLED)
        return self.from_resolver(self.resolver.namespaces.module(name))

    def _imported(self, imported: _Import) -> Any:
        source = self.module_named(imported.module)
        if imported.name is None or isinstance(source, Missing):
            return source
        module = self.graph.modules.get(source.name) if isinstance(source, Module) else None
        if module:
            return self.global_value(module, imported.name, "ImportError")
        return self.find_attribute(source, imported.name)

    def present(self, value: Any) -> Any:
        """Return a value that the program uses. If it is a missing name, record that as an end."""
        if isinstance(value, Missing):
            self.reach(self.graph.missing(value))
            return DATA
        return value

    def look_up(self, scope: Scope, name: str) -> Any:
        current = scope
        while current.parent is not None:
            value = current.variables.get(name, ABSENT) if current.pending is None else ABSENT
            is_visible_class = current.pending is not None and not self.frame.function  # methods skip their class
            if is_visible_class:
                value = self.own_value(current, name)
            if value is not ABSENT:
                return value
            current = current.parent
        found = self.global_value(current.definition, name, "NameError")
        if isinstance(found, Missing) and found.error == "NameError":
            return UNKNOWN  # it may be a local that a branch has left unset
        return self.present(found)

    def bind(self, name: str, value: Any) -> None:
        outer = self.frame.scope.outer_names.get(name)
        if outer is None:
            self.frame.scope.variables[name] = value
            return
        earlier = self.own_value(outer, name)
        may_stay = self.conditions and earlier is not ABSENT and earlier is not None
        outer.variables[name] = merged([earlier, value]) if may_stay else value

    def _run_Global(self, node: ast.Global) -> None:
        module = self.scope_of(self.frame.scope.definition.module)
        self.frame.scope.outer_names |= dict.fromkeys(node.names, module)

    def _run_Nonlocal(self, node: ast.Nonlocal) -> None:
        scope = self.frame.scope
        scope.outer_names |= dict.fromkeys(node.names, scope.parent or scope)

    def _bind_import(self, name: str, imported: _Import, loads: str = "") -> None:
        """Bind an import. At the top of a module it waits until it is read, unless a `try` is there to test it."""
        if self.frame.scope.pending is not None and not self.handlers:
            self.bind(name, imported)
            return
        if loads:
            self.present(self.module_named(loads))
        if self.handlers:  # a module is otherwise followed name by name, which would miss a failure elsewhere in it
            failure = self.resolver.importing.failure_of(Import(loads or imported.module))
            self.present(failure and failure.missing)
        self.bind(name, self.present(self._imported(imported)))

    def _run_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            package = alias.name.partition(".")[0]
            self._bind_import(
                alias.asname or package, _Import(alias.name if alias.asname else package, None), alias.name
            )

    def _run_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self.frame.scope.definition.module
        source = syntax.absolute_module(node, module.name, module.file)
        for alias in node.names:
            if alias.name != "*":
                self._bind_import(alias.asname or alias.name, _Import(source, alias.name))

    def closure(self, node: Any, scope: Scope) -> Closure:
        syntax.load_body(node, scope.definition.module)
        decorators = []
        for decorator in getattr(node, "decorator_list", ()):
            name = flow.dotted(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
            decorators.append(name.rpartition(".")[2])
        outer_name = scope.definition.name
        if scope.pending is None and self.frame.function:
            outer_name = self.frame.function.name
        return Closure(node, scope, f"{outer_name}.{getattr(node, 'name', '<lambda>')}", decorators)

    def _definition_of(self, node: ast.FunctionDef | ast.ClassDef) -> Definition | None:
        """Find a statement's Definition by its line, since the two may come from different parses of one function."""
        outer = self.frame.scope.definition
        for inner in itertools.chain(outer.body.inner, outer.walk(node.name)):
            if (inner.line, inner.short_name) == (node.lineno, node.name):
                return inner
        return None

    def _decorated(self, node: ast.FunctionDef | ast.ClassDef, value: Any) -> Any:
        """Apply the decorators that have a stand-in. Any other is taken to leave what it decorates as it is."""
        for decorator in reversed(node.decorator_list):
            name = flow.dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
            stand_in = self.stand_ins.of(name) if name else None
            if stand_in is None:
                continue
            function = self.global_value(stand_in.module, stand_in.short_name)
            if isinstance(decorator, ast.Call):
                function = self.call(function, self.arguments_of(decorator))
            value = self.invoke(function, value)
        return value

    def _run_FunctionDef(self, node: ast.FunctionDef) -> None:
        closure = self.closure(node, self.frame.scope)
        if {"overload", "setter", "deleter"}.intersection(closure.decorators):
            return
        is_dispatcher = any(rule.made_by in closure.decorators for rule in profiles.dispatch().dispatchers)
        definition = self._definition_of(node) if is_dispatcher else None
        self.bind(node.name, values.Dispatcher(definition) if definition else self._decorated(node, closure))

    @abstractmethod
    def class_in_function(self, definition: Definition, bases: list[Any]) -> Definition:
        """Return the class that one call of a function makes. Its bases may differ from call to call."""

    def _run_ClassDef(self, node: ast.ClassDef) -> None:
        definition = self._definition_of(node)
        if definition and self.frame.function:
            definition = self.class_in_function(definition, list(map(self.value, node.bases)))
        if definition:
            self.scope_of(definition, parent=self.frame.scope)
        self.bind(node.name, self._decorated(node, Class(definition)) if definition else UNKNOWN)
