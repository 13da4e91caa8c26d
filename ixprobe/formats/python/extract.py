"""From a module's source to its outline, in one pass and without running it."""

import ast
import importlib.util
import warnings
from collections.abc import Sequence
from typing import Any

from ixprobe.formats.python import flow, registrations
from ixprobe.formats.python.expressions import ExpressionReader, ModuleFacts
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.outline import ALWAYS, ANY_NAME, DATA, OPAQUE, Expression, Scope

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class _ScopeReader(ExpressionReader):
    def __init__(self, module: ModuleFacts, scope: Scope, parent: "_ScopeReader | None", is_function: bool) -> None:
        super().__init__(module, scope, keeps_arguments=not is_function)
        self.parent = parent
        self.top: _ScopeReader = parent.top if parent else self
        self._globals: set[str] = set()

    def is_imported(self, name: str) -> bool:
        return super().is_imported(name) if name in self.names or not self.parent else self.parent.is_imported(name)

    def bind(self, name: str, value: Expression, line: int) -> None:
        super().bind(name, value, line)
        if name in self._globals and self.parent:
            self.scope.setdefault("patches", []).append([["import", self.module.name], name, self.binding(value, line)])
            self.module.patches.add(name)

    def block(self, body: Sequence[ast.stmt]) -> bool:
        """Whether it never falls through. What follows such a statement is dead, and is left out."""
        outer = self.context
        try:
            return any(getattr(self, f"_{type(each).__name__}", self._other)(each) for each in body)
        finally:
            self.context = outer

    def _other(self, node: Any) -> None:
        self._children(node)

    def _Expr(self, node: ast.Expr) -> None:
        self.value(node.value)
        if isinstance(node.value, ast.Call) and (dotted(node.value.func) or "").startswith("__all__."):
            self.top._export(node.value.args[0] if node.value.args else node.value, extend=True)

    def _Assign(self, node: ast.Assign) -> None:
        source, first = node.value, node.targets[0]
        if isinstance(source, ast.Tuple) and isinstance(first, ast.Tuple) and len(source.elts) == len(first.elts):
            for target, value in zip(first.elts, [self.value(each) for each in source.elts], strict=True):
                self.assign(target, value)
            return
        value = self.value(source)
        for target in node.targets:
            self.assign(target, value)
        if name := dotted(first):
            self._note_name(name, source)

    def _note_name(self, name: str, source: ast.expr) -> None:
        if name == "__all__" and not self.parent:
            self._export(source, extend=self.context != ALWAYS or ANY_NAME in self.scope.get("exported", ()))
        elif flow.proven_names(source, True, {}):
            self.module.flags[name] = source

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        value = self.value(node.value)
        # `x: Base = None` says more by its annotation than by its value.
        self.assign(node.target, value or self.annotation(node.annotation))
        if isinstance(node.target, ast.Name) and node.value:
            self._note_name(node.target.id, node.value)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        self.value(node.value)
        if not self.parent and dotted(node.target) == "__all__":
            self._export(node.value, extend=True)

    def _export(self, node: ast.expr, extend: bool) -> None:
        listed = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        earlier = self.scope.get("exported", []) if extend else []
        self.scope["exported"] = earlier + [literal(each) or ANY_NAME for each in listed]

    def _Return(self, node: ast.Return) -> bool:
        if value := self.value(node.value):
            self.scope.setdefault("returns", []).append(self.binding(value, node.lineno))
        return True

    def _Raise(self, node: ast.stmt) -> bool:
        return True  # building the exception leads to no kernel

    _Continue = _Break = _Raise

    def _Assert(self, node: ast.Assert) -> None:
        self.value(node.test)

    def _Global(self, node: ast.Global) -> None:
        self._globals.update(node.names)

    def _If(self, node: ast.If, earlier: Sequence[str] = ()) -> bool:
        """An `elif` is known by its own test alone, and the last `else` by all that failed before it."""
        self.value(node.test)
        ends = self.within(self.branch(node.test, True), self.block, node.body)
        failed = [*earlier, self.condition(node.test, False)]
        proven = flow.proven_names(node.test, False, self.module.flags)
        following = node.orelse[0] if node.orelse else None
        if isinstance(following, ast.If) and following.col_offset == node.col_offset:
            other_ends = self.within(self.narrowed(proven=proven), lambda elif_: self._If(elif_, failed), following)
        else:
            otherwise = " and ".join(failed) if len(failed) < 3 else "no earlier branch is taken"
            other_ends = following and self.within(self.narrowed(otherwise, proven=proven), self.block, node.orelse)
        if ends and not other_ends and proven:
            self.context = self.context if flow.always_raises(node.body) else self.narrowed(proven=proven)
        return bool(ends and other_ends)

    def _For(self, node: Any) -> None:
        self.value(getattr(node, "iter", None) or node.test)
        self.assign(getattr(node, "target", None), OPAQUE)
        self.within(self.narrowed(), self.block, node.body)
        self.within(self.narrowed(), self.block, node.orelse) if node.orelse else None

    _AsyncFor = _While = _For

    def _With(self, node: Any) -> bool:
        absorbs: list[str] = []
        for item in node.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and (dotted(manager.func) or "").endswith("suppress"):
                absorbs += [name for each in manager.args for name in flow.exception_names(each)]
            self.assign(item.optional_vars, self.value(manager) and OPAQUE)
        context = self.narrowed(absorbs=absorbs) if absorbs else self.context
        return self.within(context, self.block, node.body) and not absorbs

    _AsyncWith = _With

    def _Try(self, node: Any) -> bool:
        ends = self.within(self.narrowed(absorbs=flow.absorbed(node.handlers)), self.block, node.body)
        ends = ends or self.within(self.narrowed(), self.block, node.orelse)
        for handler in node.handlers:
            if "NameError" in flow.exception_names(handler.type):
                self.module.open = "it expects names that it does not define"
            if handler.name:
                self.bind(handler.name, DATA, handler.lineno)
            caught = self.narrowed(f"after {' or '.join(flow.exception_names(handler.type))}")
            ends = self.within(caught, self.block, handler.body) and ends
        return self.block(node.finalbody) or bool(ends)

    _TryStar = _Try

    def _Match(self, node: ast.Match) -> None:
        self.value(node.subject)
        for case in node.cases:
            for part in ast.walk(case.pattern):
                if name := getattr(part, "name", None):
                    self.bind(name, OPAQUE, case.pattern.lineno)
            self.within(self.narrowed(f"case {self.module.text(case.pattern)}"), self.block, case.body)

    def _TypeAlias(self, node: Any) -> None:
        self.assign(node.name, DATA)

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            if top != alias.name:
                self.top.scope.setdefault("submodules", []).append(alias.name)
            self.bind(alias.asname or top, ["import", alias.name if alias.asname else top], node.lineno)

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        base = self.module.package.rsplit(".", node.level - 1)[0] if node.level else ""
        source = ".".join(filter(None, [base, node.module]))
        for alias in node.names:
            if alias.name == "*":
                self.scope.setdefault("stars", []).append(self.binding(source, node.lineno))
            elif source == self.module.name and not self.parent and alias.name not in self.names:
                self.bind(alias.asname or alias.name, ["import", f"{source}.{alias.name}"], node.lineno)
            else:
                self.bind(alias.asname or alias.name, ["from", source, alias.name], node.lineno)

    def _definition(self, node: _Function | ast.ClassDef) -> Scope:
        first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
        scope = Scope(name=node.name, line=node.lineno, span=[first, node.end_lineno or first])
        for decorator in node.decorator_list:
            name = dotted(decorator.func if isinstance(decorator, ast.Call) else decorator)
            scope.setdefault("decorators", []).append(name or OPAQUE)
        return scope

    def _FunctionDef(self, node: _Function) -> None:
        scope = self._definition(node)
        reader = self._function(node.args, scope, node.lineno)
        scope["signature"] += f" -> {self.module.text(node.returns)}" if node.returns else ""
        reader.block(node.body)
        if flow.is_stub(node.body):
            scope["stub"] = True
        if node.returns and (promised := reader.annotation(node.returns)) not in (DATA, OPAQUE):
            scope["promises"] = promised
        self.module.spans.append(scope["span"])
        decorators = [str(name) for name in scope.get("decorators", ())]
        if not any(name.endswith((".setter", ".deleter", "overload")) for name in decorators):
            self.bind(node.name, ["def", scope], node.lineno)

    _AsyncFunctionDef = _FunctionDef

    def read_lambda(self, node: ast.Lambda) -> Expression:
        scope = Scope(name="<lambda>", line=node.lineno, span=[node.lineno, node.end_lineno or node.lineno])
        reader = self._function(node.args, scope, node.lineno)
        scope["returns"] = [reader.binding(reader.value(node.body), node.lineno)]
        return ["def", scope]

    def _function(self, given: ast.arguments, scope: Scope, line: int) -> "_ScopeReader":
        reader, text = _ScopeReader(self.module, scope, self, True), self.module.text
        reader.scope["contexts"][ALWAYS][2] = self.scope["contexts"][self.context][2]  # it exists only if those do
        positional = given.posonlyargs + given.args
        if "bases" in self.scope and positional and "staticmethod" not in scope.get("decorators", ()):
            scope["receiver"] = positional[0].arg
        defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults

        def declare(parameter: ast.arg, default: ast.expr | None = None, stars: str = "") -> str:
            known = reader.annotation(parameter.annotation) if parameter.annotation else OPAQUE
            reader.bind(parameter.arg, DATA if stars else known and ["parameter", known], line - 1)
            typed = f": {text(parameter.annotation)}" if parameter.annotation else ""
            return stars + parameter.arg + typed + (f"{' = ' if typed else '='}{text(default)}" if default else "")

        parts = [declare(*pair) for pair in zip(positional, defaults, strict=True)]
        parts[len(given.posonlyargs) : len(given.posonlyargs)] = ["/"] * bool(given.posonlyargs)
        parts += [declare(given.vararg, stars="*")] if given.vararg else ["*"] * bool(given.kwonlyargs)
        parts += [declare(*pair) for pair in zip(given.kwonlyargs, given.kw_defaults, strict=True)]
        parts += [declare(given.kwarg, stars="**")] if given.kwarg else []
        scope["signature"] = f"({', '.join(parts)})"
        return reader

    def _ClassDef(self, node: ast.ClassDef) -> None:
        scope = self._definition(node)
        scope["bases"] = [
            dotted(each.value if isinstance(each, ast.Subscript) else each) or OPAQUE for each in node.bases
        ]
        self.module.bases.update(base.rpartition(".")[2] for base in scope["bases"] if base != OPAQUE)
        _ScopeReader(self.module, scope, self, False).block(node.body)
        self.bind(node.name, ["class", scope], node.lineno)


def outline(source: bytes, name: str, file: str, op_helpers: Sequence[str] = ()) -> tuple[Scope, ModuleFacts]:
    """Raises SyntaxError, ValueError or RecursionError for a file that does not parse."""
    text = importlib.util.decode_source(source)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(text, file)
    package = name.rpartition(".")[0]
    if file.endswith("__init__.py"):
        package = name
    module = ModuleFacts(name, package, text.encode().split(b"\n"))
    scope = Scope(name=name, file=file)
    _ScopeReader(module, scope, None, False).block(tree.body)
    if any(word in text for word in ("library", *op_helpers)):
        registrations.add_ops(tree, scope, op_helpers)
    if module.open:
        scope["open"] = module.open
    return scope, module
