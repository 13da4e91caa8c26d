"""Find the torch ops that a module registers through `torch.library`, or through a framework's helper function."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ixprobe.formats.python.flow import dotted, literal

_OWN_REGISTRAR = ".installing.replace_op"  # (name, function, schema), in the plug-in that `bind` generates
_TORCH_LIBRARY = "torch.library"
_DEFINING_FUNCTIONS = ("define", "custom_op", "triton_op")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# Only statements hold the calls that we look for, so expressions are not walked.
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass(frozen=True)
class _Registration:
    """One call that defines or implements an op."""

    namespace: str  # empty if it is computed, or is part of `text`
    text: ast.expr | None  # the op's name, perhaps with its namespace and schema
    defines: bool  # True if it defines the op; False if it only adds an implementation
    function: str = ""  # the dotted name of the Python function that implements the op
    schema: str = ""  # the schema, if it is a separate argument


def _statements(node: ast.AST, skipped: Sequence[str]) -> Iterator[ast.AST]:
    """Yield the statements in a node at any depth, except the functions named in `skipped` and their bodies."""
    for block in _BLOCKS:
        for statement in getattr(node, block, ()):
            if isinstance(statement, _FUNCTIONS) and statement.name in skipped:
                continue
            yield statement
            yield from _statements(statement, skipped)


def _argument(call: ast.Call, position: int, *keywords: str) -> ast.expr | None:
    """Return the argument at a position, or else the one passed by any of these keywords, or else None."""
    if position < len(call.args):
        return call.args[position]
    return next((keyword.value for keyword in call.keywords if keyword.arg in keywords), None)


def _receiver_call(call: ast.Call) -> ast.Call | None:
    """Return the `f(...)` in `f(...).method(...)`, or None for any other call."""
    if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Call):
        return call.func.value
    return None


def _literal_prefix(text: ast.expr | None) -> str:
    """Return a string literal's value, or the literal text at the start of an f-string or a concatenation."""
    if isinstance(text, ast.JoinedStr) and text.values:
        return _literal_prefix(text.values[0])
    if isinstance(text, ast.BinOp) and isinstance(text.op, ast.Add):
        return _literal_prefix(text.left)
    return literal(text) or ""


class _RegistrationFinder:
    """A matcher for the registering calls of one module. It knows the module's imports and Library objects."""

    def __init__(self, module: str, statements: list[ast.AST], helpers: Sequence[str]) -> None:
        self._module = module
        self._helpers = helpers
        self._imported: dict[str, str] = {}  # the full dotted name of each imported name
        self._libraries: dict[str, str] = {}  # the namespace of each variable that holds a torch.library.Library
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
        """Return a dotted name with its imported first part expanded, such as torch.library.define for `define`."""
        first, dot, rest = (dotted(node) or "").partition(".")
        return self._imported.get(first, first) + dot + rest

    def _note_library(self, statement: ast.AST) -> None:
        """Record the namespace of a variable, if the statement assigns a `torch.library.Library(...)` to it."""
        if not isinstance(statement, ast.Assign | ast.AnnAssign) or not isinstance(statement.value, ast.Call):
            return
        if self._full_name(statement.value.func) != f"{_TORCH_LIBRARY}.Library":
            return
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        for target in targets:
            self._libraries[dotted(target) or ""] = literal(_argument(statement.value, 0, "ns")) or ""

    def _function_name(self, node: ast.expr | None) -> str:
        """Return a function argument's dotted name within this module, or "" if it is not a name."""
        name = dotted(node)
        if name is None:
            return ""
        return f"{self._module}.{name}"

    def _helper_registration(self, call: ast.Call, helper: str) -> _Registration:
        """Read a call of a framework's helper, such as vllm's `direct_register_custom_op`."""
        # A helper registers in the namespace of the package that defines it, unless it is given a library.
        namespace = helper.partition(".")[0]
        if "." not in helper:
            namespace = self._module.partition(".")[0]
        for keyword in call.keywords:
            if keyword.arg == "target_lib":
                namespace = self._libraries.get(dotted(keyword.value) or "", "")
        function = self._function_name(_argument(call, 1, "op_func"))
        return _Registration(namespace, _argument(call, 0, "op_name"), defines=True, function=function)

    def _library_namespace(self, call: ast.Call, verb: str, text: ast.expr | None) -> str | None:
        """Return the namespace of the Library whose method is called: "" if unknown, and None if it is no Library."""
        constructor = _receiver_call(call)
        if constructor and self._full_name(constructor.func) == f"{_TORCH_LIBRARY}.Library":
            return literal(_argument(constructor, 0, "ns")) or ""
        receiver = (dotted(call.func) or "").rpartition(".")[0]
        if receiver in self._libraries:
            return self._libraries[receiver]
        if verb != "define":
            return None
        # A Library that is imported or passed in can be recognized only by its argument or by its name.
        looks_like_a_schema = ") ->" in (literal(text) or "")
        if looks_like_a_schema or receiver.lower().endswith(("lib", "library")):
            return ""
        return None

    def registration(self, call: ast.Call) -> _Registration | None:
        """Return what a call registers, or None if it registers no op."""
        callee = self._full_name(call.func)
        owner, _, verb = callee.rpartition(".")
        if isinstance(call.func, ast.Attribute) and _receiver_call(call):  # Library(...).define(...)
            owner = ""
            verb = call.func.attr
        if verb in self._helpers:
            return self._helper_registration(call, callee)
        if callee.endswith(_OWN_REGISTRAR):
            function = self._function_name(_argument(call, 1))
            return _Registration("", _argument(call, 0), True, function, literal(_argument(call, 2)) or "")
        if verb not in (*_DEFINING_FUNCTIONS, "impl"):
            return None
        text = _argument(call, 0, "name", "qualname", "schema", "op_name")
        second = _argument(call, 1, "fn", "schema")
        if owner == _TORCH_LIBRARY:
            # The forms are define(name, schema), impl(name, types, func) and custom_op(name, fn).
            schema = literal(second) if verb == "define" else None
            function = self._function_name(_argument(call, 2, "func") if verb == "impl" else second)
            return _Registration("", text, defines=verb != "impl", function=function, schema=schema or "")
        namespace = self._library_namespace(call, verb, text)
        if namespace is None:
            return None
        return _Registration(namespace, text, defines=verb == "define", function=self._function_name(second))

    def registrations(self, statement: ast.AST) -> Iterator[_Registration]:
        """Yield what a statement registers, through a function's decorators or through a call."""
        if isinstance(statement, _FUNCTIONS):
            for decorator in statement.decorator_list:
                if isinstance(decorator, ast.Call) and (registration := self.registration(decorator)):
                    function = f"{self._module}.{statement.name}"
                    yield _Registration(registration.namespace, registration.text, registration.defines, function)
            return
        call = getattr(statement, "value", None)
        while isinstance(call, ast.Call):  # the loop reaches the inner call of custom_op(name)(function)
            if registration := self.registration(call):
                yield registration
            call = call.func


@dataclass(frozen=True)
class Registered:
    """The ops that one module registers."""

    ops: list[list[str]] = field(default_factory=list)  # the name, schema and Python function of each
    # The namespace of each op whose name is computed; "" if the namespace is computed too.
    unread: list[str] = field(default_factory=list)


def _add_registration(registered: Registered, registration: _Registration) -> None:
    """Add an op if its full name is known. A definition whose name is computed is recorded as unread."""
    name, bracket, rest = _literal_prefix(registration.text).partition("(")
    if registration.namespace and "::" not in name:
        name = f"{registration.namespace}::{name}"
    is_literal = literal(registration.text) is not None
    # In a computed string, the name is complete once the schema's opening parenthesis is reached.
    if "::" in name and (is_literal or bracket):
        schema = bracket + rest if is_literal else ""
        registered.ops.append([name.strip(), schema or registration.schema, registration.function])
    elif registration.defines:
        registered.unread.append(name.rpartition("::")[0])


def registered_in(tree: ast.Module, module: str, helpers: Sequence[str]) -> Registered:
    """Return the ops that a module registers. `helpers` names the frameworks' functions that register an op.

    A helper's body registers whatever it is given, so the body is skipped and the helper's call sites are read.
    """
    statements = list(_statements(tree, skipped=helpers))
    finder = _RegistrationFinder(module, statements, helpers)
    registered = Registered()
    for statement in statements:
        for registration in finder.registrations(statement):
            _add_registration(registered, registration)
    return registered
