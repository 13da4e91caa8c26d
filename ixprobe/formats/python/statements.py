"""Convert a module's syntax tree to Definitions: the entry point is `module_of`.

Each body is read on first use, in one pass, and nothing is run. This module reads assignments, imports and definitions.
`branches` reads the statements that direct control flow.
"""

import ast
import functools
from typing import Any

from ixprobe.formats.python import annotations, changes, flow, model, snippets, special_methods, syntax
from ixprobe.formats.python.branches import BranchReader
from ixprobe.formats.python.flow import dotted, literal
from ixprobe.formats.python.lines import Lines
from ixprobe.formats.python.model import ANY_NAME, ANYTHING, PLAIN, Body, Definition, Expression, Guard

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def _allowed_by(annotation: ast.expr | None) -> Expression | None:
    if annotation is None:
        return None
    return annotations.allowed_by(annotation)


class _BodyReader(BranchReader):
    """The complete reader of one body. It adds the statements that bind names."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        self._annotation_names: set[str | None] = set()  # those that were read unconditionally
        self.nonlocals: set[str] = set()  # the names that this function or an inner one declares `nonlocal`

    def bind(self, name: str, value: Expression, line: int) -> None:
        if name in self._globals:  # a function that sets a global patches its own module
            self.body.patches.append(model.Patch(model.Import(self.definition.module.name), name, self.guarded(value)))
            return
        if name in self.nonlocals:  # an inner function may change it at any time
            value = model.Either([value, ANYTHING])
        if self.guard.handlers:
            value = model.Guarded(value, Guard(handlers=self.guard.handlers))
        self.variables[name] = value
        self.body.bindings.setdefault(name, []).append(model.Binding(value, line, self.guard))
        self._assigned.append((name, value))
        self.note_change(name)

    def _run_Expr(self, node: ast.Expr) -> None:
        call = node.value
        if isinstance(call, ast.Call) and (dotted(call.func) or "").startswith("__all__."):
            self._add_to_dunder_all(call.args[0] if call.args else call, extend=True)
        self.value(node.value)

    def _add_to_dunder_all(self, node: ast.expr, *, extend: bool) -> None:
        """Record names for `__all__`. An assignment replaces the earlier names, unless it is conditional."""
        elements = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        names = [literal(element) or ANY_NAME for element in elements]
        if self.body.exported and (extend or self.guard.conditions):
            names = self.body.exported + names
        self.body.exported = names

    def _run_Assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self.assign(target, value)
        if dotted(node.targets[0]) == "__all__":
            self._add_to_dunder_all(node.value, extend=False)

    def _read_annotations(self, nodes: list[ast.expr]) -> None:
        """Record the names in annotations, which Python before 3.14 reads when it runs the definition."""
        if annotations.are_postponed(self.definition.module.node):
            return
        body = self.body
        first_read, first_name = len(body.reads), len(body.name_reads)
        for node in nodes:
            for name in annotations.names_in(node):
                if dotted(name) not in self._annotation_names:
                    self.value(name)
                if self.guard == model.ALWAYS:
                    self._annotation_names.add(dotted(name))
        body.reads[first_read:] = [read._replace(is_in_annotation=True) for read in body.reads[first_read:]]
        body.name_reads[first_name:] = [read._replace(is_in_annotation=True) for read in body.name_reads[first_name:]]

    def _run_AnnAssign(self, node: ast.AnnAssign) -> None:
        if not self.definition.is_function:  # a local variable's annotation is never evaluated
            self._read_annotations([node.annotation])
        if node.value is None and self.definition.is_function and isinstance(node.target, ast.Name):
            return
        value = self.value(node.value) if node.value else ANYTHING
        self.assign(node.target, model.Annotated(value, annotations.allowed_by(node.annotation)))
        if node.value and dotted(node.target) == "__all__":
            self._add_to_dunder_all(node.value, extend=False)

    def _run_AugAssign(self, node: ast.AugAssign) -> None:
        added = self.value(node.value)
        if dotted(node.target):
            self.note_operation(self.value(node.target), special_methods.in_place(node.op), node)
        if isinstance(added, model.Collection) and isinstance(node.target, ast.Name):
            self.assign(node.target, model.Either([self._read_Name(node.target), added]))
        else:
            self.assign(node.target, PLAIN)
        if dotted(node.target) == "__all__":
            self._add_to_dunder_all(node.value, extend=True)

    def _run_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Name) and target.id in self.variables:
                self.variables[target.id] = model.Unbound(target.id)
            elif isinstance(target, ast.Subscript):
                self.note_operation(self.value(target.value), ("__delitem__",), node)

    def _run_TypeAlias(self, node: Any) -> None:
        self.assign(node.name, PLAIN)

    def _run_Global(self, node: ast.Global) -> None:
        if self.definition.is_function:
            self._globals.update(node.names)

    def _bind_import(self, name: str, value: Expression, line: int, *, loads: Expression | None = None) -> None:
        """Record an import and bind its name. `loads` is what it imports, if that differs from the bound value."""
        self.body.imports.append(model.ImportSite(loads or value, self.guard, line))
        self.bind(name, value, line)

    def _run_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            module = model.Import(alias.name)
            if alias.asname:
                self._bind_import(alias.asname, module, node.lineno)
            else:  # `import a.b` loads a.b, but binds a
                package = alias.name.partition(".")[0]
                self._bind_import(package, model.Import(package), node.lineno, loads=module)

    def _run_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = self.definition.module
        source = syntax.absolute_module(node, module.name, module.file)
        for alias in node.names:
            if alias.name == "*":
                self.body.stars.append(model.Star(source, self.guard, node.lineno))
            elif source == module.name and self.definition is module and alias.name not in self.variables:
                # A package that imports an unbound name from itself gets its submodule.
                self._bind_import(alias.asname or alias.name, model.Import(f"{source}.{alias.name}"), node.lineno)
            else:
                self._bind_import(alias.asname or alias.name, model.ImportFrom(source, alias.name), node.lineno)

    def _decorators(self, node: Any) -> list[model.Decorator]:
        """Read a definition's decorators. Their calls do not count as calls of the enclosing body."""
        first_call = len(self.body.calls)
        decorators = []
        for decorator in getattr(node, "decorator_list", ()):
            name = dotted(decorator.func if isinstance(decorator, ast.Call) else decorator) or ""
            decorators.append(model.Decorator(name, self.value(decorator)))
        del self.body.calls[first_call:]
        return decorators

    def _define(self, node: Any, definition: Definition) -> Definition:
        """Fill in the fields that classes and functions share, and add the definition to this body."""
        first_line = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        definition.parent = self.definition
        definition.node = node
        definition.guard = self.guard
        definition.line = node.lineno
        definition.span = (first_line, node.end_lineno)
        definition.decorators = self._decorators(node)
        self.body.temporaries.update(parameter.name for parameter in getattr(node, "type_params", ()))
        self.body.inner.append(definition)
        return definition

    def function(self, node: _Function) -> Definition:
        definition = Definition(
            kind="function",
            short_name=getattr(node, "name", "<lambda>"),
            read_body=functools.partial(_function_body, node),
            spell_signature=functools.partial(
                snippets.signature, self.lines, node.args, getattr(node, "returns", None)
            ),
        )
        self._define(node, definition)
        for default in (*node.args.defaults, *node.args.kw_defaults):
            if not isinstance(default, ast.Lambda):
                self.value(default)
        positional = node.args.posonlyargs + node.args.args
        if self.definition.is_class and positional and not definition.is_decorated("staticmethod"):
            definition.receiver = positional[0].arg
        return definition

    def _run_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        definition = self.function(node)
        self._read_annotations(annotations.of_function(node))
        # The name keeps standing for the property's getter, or for the implementation behind the overloads.
        if not definition.is_decorated("setter", "deleter", "overload"):
            self.bind(node.name, model.Defined(definition), node.lineno)

    _run_AsyncFunctionDef = _run_FunctionDef

    def _run_ClassDef(self, node: ast.ClassDef) -> None:
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]  # Base[T] is Base
        definition = Definition(
            kind="class",
            short_name=node.name,
            read_body=functools.partial(_module_or_class_body, node),
            bases=list(map(self.value, bases)),
            base_names=list(filter(None, map(dotted, bases))),
        )
        for keyword in node.keywords:
            if keyword.arg == "metaclass":
                definition.metaclass = self.value(keyword.value)
        self.bind(node.name, model.Defined(self._define(node, definition)), node.lineno)

    def _parameter(self, node: ast.arg, default: ast.expr | None, position: int | None) -> model.Parameter:
        return model.Parameter(
            name=node.arg,
            place=position,
            annotation=_allowed_by(node.annotation),
            default=self.value(default) if default else None,
        )

    def bind_parameters(self, arguments: ast.arguments) -> None:
        """Bind a function's parameters as its first variables."""
        parameters = {}
        for position, (node, default) in enumerate(snippets.with_defaults(arguments)):
            parameters[node.arg] = self._parameter(node, default, position)
        for node, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            parameters[node.arg] = self._parameter(node, default, position=None)
        # A default is evaluated when the function is defined, not when it is called.
        for sites in (self.body.calls, self.body.operations, self.body.reads, self.body.name_reads):
            sites.clear()
        for name, parameter in parameters.items():
            self.bind(name, parameter, self.definition.line)
        for variadic in (arguments.vararg, arguments.kwarg):
            if variadic:
                self.bind(variadic.arg, PLAIN, self.definition.line)


def _module_or_class_body(node: ast.Module | ast.ClassDef, definition: Definition) -> Body:
    """Read the body of a module or class. Its names have the values that they hold at its end."""
    reader = _BodyReader(definition)
    body = reader.body
    always_exits = reader.block(node.body)
    body.names = reader.variables
    if body.exported is not None and any(inner.may_mention("__all__") for inner in body.inner):
        body.exported.append(ANY_NAME)  # an inner function, such as a decorator, may add to `__all__`
    if always_exits:  # the end is never reached, so use each name's last binding
        body.names = {name: bindings[-1].value for name, bindings in body.bindings.items()}
    return body


def _function_body(node: _Function, definition: Definition) -> Body:
    """Read the body of a function or lambda, without keeping its syntax tree."""
    with syntax.body_loaded(node, definition.module):
        return _read_loaded_function(node, definition)


def _read_loaded_function(node: _Function, definition: Definition) -> Body:
    reader = _BodyReader(definition)
    body = reader.body
    if definition.may_mention("nonlocal"):
        reader.nonlocals = changes.nonlocal_names(node)
    reader.bind_parameters(node.args)
    if isinstance(node, ast.Lambda):
        body.returns.append(reader.value(node.body))
    else:
        always_exits = reader.block(node.body)
        if not always_exits:
            body.returns.append(reader.guarded(model.NONE))
        body.only_raises = flow.only_raises(node.body)
        body.promises = _allowed_by(node.returns)
    # An inner function may run at any time, so it can see each value that a variable ever has.
    for name, bindings in body.bindings.items():
        body.names[name] = model.Either([binding.value for binding in bindings])
    return body


def module_of(tree: ast.Module, source: str, *, name: str, file: str) -> Definition:
    """Return the Definition of a parsed module. Its body is read when it is first used."""
    lines = Lines(source)
    return Definition(
        kind="module",
        short_name=name,
        file=file,
        node=tree,
        lines=lines,
        span=(1, lines.count),
        read_body=functools.partial(_module_or_class_body, tree),
    )
