"""The torch ops that a module registers through `torch.library`, or through a framework's helper."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ixprobe.formats.python.flow import dotted, literal

_LIBRARY = "torch.library"
_DEFINING = ("define", "custom_op", "triton_op")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Only statements hold the calls that we look for, so expressions are not walked.
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class _Registration:
    namespace: str  # empty where it is computed, or part of the text
    text: ast.expr | None  # the op's name, perhaps with its namespace and schema
    defines: bool  # as against giving an implementation
    function: str = ""
    schema: str = ""


def _statements(node: ast.AST, skipped: Sequence[str]) -> Iterator[ast.AST]:
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            if isinstance(statement, _FUNCTIONS) and statement.name in skipped:
                continue
            yield statement
            yield from _statements(statement, skipped)


def _argument(call: ast.Call, place: int, *keywords: str) -> ast.expr | None:
    if place < len(call.args):
        return call.args[place]
    return next((each.value for each in call.keywords if each.arg in keywords), None)


def _known_start(text: ast.expr | None) -> str:
    """What a computed string starts with."""
    if isinstance(text, ast.JoinedStr) and text.values:
        return _known_start(text.values[0])
    if isinstance(text, ast.BinOp) and isinstance(text.op, ast.Add):
        return _known_start(text.left)
    return literal(text) or ""


class _Reader:
    def __init__(self, module: str, statements: list[ast.AST], helpers: Sequence[str]) -> None:
        self._module = module
        self._helpers = helpers
        self._imported: dict[str, str] = {}
        self._libraries: dict[str, str] = {}  # the Library objects, with their namespaces
        for statement in statements:
            self._note_import(statement)
        for statement in statements:
            self._note_library(statement)

    def _note_import(self, statement: ast.AST) -> None:
        if isinstance(statement, ast.Import):
            self._imported |= {alias.asname: alias.name for alias in statement.names if alias.asname}
        elif isinstance(statement, ast.ImportFrom):
            source = statement.module
            if statement.level:  # only its package matters here
                source = self._module.partition(".")[0]
            self._imported |= {alias.asname or alias.name: f"{source}.{alias.name}" for alias in statement.names}

    def _full_name(self, node: ast.expr) -> str:
        first, dot, rest = (dotted(node) or "").partition(".")
        return self._imported.get(first, first) + dot + rest

    def _note_library(self, statement: ast.AST) -> None:
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or not isinstance(statement.value, ast.Call):
            return
        if self._full_name(statement.value.func) != f"{_LIBRARY}.Library":
            return
        for target in getattr(statement, "targets", None) or [getattr(statement, "target", None)]:
            self._libraries[dotted(target) or ""] = literal(_argument(statement.value, 0, "ns")) or ""

    def _function(self, node: ast.expr | None) -> str:
        name = dotted(node)
        if name is None:
            return ""
        return f"{self._module}.{name}"

    def _through_helper(self, call: ast.Call, helper: str) -> _Registration:
        # A helper registers in the namespace of the package that defines it, unless it is given a library.
        namespace = helper.partition(".")[0]
        if "." not in helper:
            namespace = self._module.partition(".")[0]
        for keyword in call.keywords:
            if keyword.arg == "target_lib":
                namespace = self._libraries.get(dotted(keyword.value) or "", "")
        function = self._function(_argument(call, 1, "op_func"))
        return _Registration(namespace, _argument(call, 0, "op_name"), defines=True, function=function)

    def registration(self, call: ast.Call) -> _Registration | None:
        callee = self._full_name(call.func)
        owner, _, verb = callee.rpartition(".")
        made = call.func.value if isinstance(call.func, ast.Attribute) else None
        if isinstance(made, ast.Call) and isinstance(call.func, ast.Attribute):  # Library(...).define(...)
            owner, verb = "", call.func.attr
        if verb in self._helpers:
            return self._through_helper(call, callee)
        if verb not in (*_DEFINING, "impl"):
            return None
        text, second = _argument(call, 0, "name", "qualname", "schema", "op_name"), _argument(call, 1, "fn", "schema")
        if owner == _LIBRARY:
            schema = literal(second) if verb == "define" else None
            function = self._function(_argument(call, 2, "func") if verb == "impl" else second)
            return _Registration("", text, defines=verb != "impl", function=function, schema=schema or "")
        receiver = (dotted(call.func) or "").rpartition(".")[0]
        # A Library that is imported or passed in is known only by how it is used.
        looks_like_a_schema = verb == "define" and ") ->" in (literal(text) or "")
        is_named_so = verb == "define" and receiver.lower().endswith(("lib", "library"))
        if isinstance(made, ast.Call) and self._full_name(made.func) == f"{_LIBRARY}.Library":
            namespace = literal(_argument(made, 0, "ns")) or ""
            return _Registration(namespace, text, defines=verb == "define", function=self._function(second))
        if receiver in self._libraries or looks_like_a_schema or is_named_so:
            namespace = self._libraries.get(receiver, "")
            return _Registration(namespace, text, defines=verb == "define", function=self._function(second))
        return None

    def registrations(self, statement: ast.AST) -> Iterator[_Registration]:
        if isinstance(statement, _FUNCTIONS):
            for decorator in statement.decorator_list:
                found = isinstance(decorator, ast.Call) and self.registration(decorator)
                if found:
                    function = f"{self._module}.{statement.name}"
                    yield _Registration(found.namespace, found.text, found.defines, function=function)
            return
        call = getattr(statement, "value", None)
        while isinstance(call, ast.Call):  # also custom_op(name)(function)
            found = self.registration(call)
            if found:
                yield found
            call = call.func


@dataclass(frozen=True)
class Registered:
    ops: list[list[str]] = field(default_factory=list)  # name, schema and function
    unread: list[str] = field(
        default_factory=list
    )  # the namespace of each computed name; empty if that is computed too


def registered_in(tree: ast.Module, module: str, helpers: Sequence[str]) -> Registered:
    """A helper's own body registers whatever it is given, so it is read at its calls."""
    statements = list(_statements(tree, skipped=helpers))
    reader, registered = _Reader(module, statements, helpers), Registered()
    for found in (each for statement in statements for each in reader.registrations(statement)):
        name, bracket, rest = _known_start(found.text).partition("(")
        if found.namespace and "::" not in name:
            name = f"{found.namespace}::{name}"
        is_whole = literal(found.text) is not None
        if "::" in name and (is_whole or bracket):
            schema = bracket + rest if is_whole else ""
            registered.ops.append([name.strip(), schema or found.schema, found.function])
        elif found.defines:
            registered.unread.append(name.rpartition("::")[0])
    return registered
