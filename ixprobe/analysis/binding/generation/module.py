"""Write bindings.py: one function for each kernel, with its operation's signature."""

import ast
import itertools
from collections.abc import Iterator, Sequence

from ixprobe.analysis.binding.generation import code, conditions
from ixprobe.analysis.binding.generation.code import Helpers, Locate, indented
from ixprobe.analysis.binding.generation.serving import Served, Server
from ixprobe.analysis.binding.verification.operations import Operation

_ANNOTATIONS = {"Tensor": "torch.Tensor", "Tensor?": "torch.Tensor | None", None: "Any"}
_OWN_NAMES = ("torch", "os", "re", "sys", "math", "logging", "functools", "itertools", "importlib", "cast")


def function_name(kernel: str) -> str:
    """Return the name of a kernel's function in bindings.py."""
    name = code.identifier(kernel)
    return f"{name}_" if name in _OWN_NAMES else name


def _header(name: str, operation: Operation) -> str:
    types = code.annotations(operation)
    parameters = ", ".join(f"{each}: {_ANNOTATIONS.get(kind, kind)}" for each, kind in types.items())
    results = ", ".join("torch.Tensor" for _ in operation.results) or "None"
    if len(operation.results) > 1:
        results = f"tuple[{results}]"
    return f"def {name}({parameters}) -> {results}:"


class _KernelWriter:
    """The code of one kernel."""

    def __init__(self, served: Served, helpers: Helpers, locate: Locate) -> None:
        self._served = served
        self._operation = served.operation
        self._helpers = helpers
        self._locate = locate
        self._name = function_name(served.kernel.name)
        self._parameters = {name: name for name in served.operation.parameters}

    def _helper(self, function: str, values: dict[str, str] | None = None) -> str:
        return self._helpers.call(self._operation, function, values or self._parameters)

    def _variable(self, server: Server) -> str:
        return f"_{self._name}__{code.identifier(server.id)}"

    def _loading_lines(self, server: Server) -> Iterator[str]:
        """Yield the statements that give a server's function its variable. They run before the plug-in replaces any."""
        source = server.source
        if source.kind == "python":
            package, *rest = source.name.split(".")
            yield f"_import_parents({source.name!r})"
            function = code.attribute_chain(f"importlib.import_module({package!r})", rest)
        elif source.kind == "op":
            yield f"_import_until_defined({source.name.partition('.')[0]!r}, {server.imports!r})"
            function = code.attribute_chain("torch.ops", source.name.replace("::", ".").split("."))
        elif source.kind == "file":
            function = code.attribute_chain(f"_load({self._locate(source.file)!r})", [source.name])
        else:
            return
        yield f"{self._variable(server)} = {function}"

    def _call_lines(self, server: Server) -> Iterator[str]:
        """Yield the statements that adapt the arguments to a server's form, call it, and return the results."""
        operation, form = self._operation, server.form
        derived = list(
            dict.fromkeys(each.name for each in form.arguments if each.name not in (None, *self._parameters))
        )
        layouts = [name for name in derived if name in operation.layouts]
        allocated = [name for name in operation.results if name in derived]
        for name in filter(None, derived):
            yield f"{name} = {self._helper(name)}{'.contiguous()' if name in layouts else ''}"
        is_reference = server.source.kind == "reference"
        call = self._helper(operation.name) if is_reference else f"{self._variable(server)}({form})"
        is_plain = not (allocated or form.finish or (layouts and operation.writes))
        if operation.results and is_plain:
            yield f"return {call}"
            return
        returned = ["_" if name in allocated else name for name in operation.results]
        yield f"{', '.join(returned)} = {call}" if len(allocated) < len(returned) else call
        for name in filter(None, layouts):
            if set(operation.parameters_of(name)) & set(operation.writes):
                yield f"{self._helper(name)}.copy_({name})"
        if form.finish:
            yield self._helper(form.finish, self._parameters | {name: name for name in operation.results})
        yield f"return {', '.join(operation.results)}".rstrip()

    def _log_line(self, server: Server, reason: str) -> str:
        return f"_log_once({f'{self._served.kernel.name}: falling back to {server.id}, since {reason}'!r})"

    def _limited_lines(self, server: Server, successor: Server) -> Iterator[str]:
        """Yield the tests that pass over a limited server, and its call for when none holds."""
        for number, rule in enumerate(server.refusals):
            yield f"{'elif' if number else 'if'} {conditions.expression(rule, self._operation)}:"
            where = " and ".join(map(str, rule))
            yield from indented([self._log_line(successor, f"{server.id} refuses calls where {where}")])
        yield "else:"
        yield from indented(self._call_lines(server))

    def _body(self) -> Iterator[str]:
        servers = self._served.servers
        described = [f"{code.identifier(server.id)}{'' if server.result else ' (not verified)'}" for server in servers]
        yield f'"""Call {", or else ".join(described)}."""'
        if self._served.passed_over:
            yield self._log_line(servers[0], "; ".join(self._served.passed_over))
        lines: list[str] = []
        for server, successor in itertools.pairwise(servers):
            lines += self._limited_lines(server, successor)
        if any(condition.key != "layout" for server in servers for rule in server.refusals for condition in rule):
            yield f"_sizes = {self._helper('sizes')}"
        yield from lines
        yield from (line for line in self._call_lines(servers[-1]) if line != "return")

    def _decorator(self) -> list[str]:
        """Return the decorator for torch.compile, if the operation says enough to define an op."""
        operation = self._operation
        schema = code.schema_of(operation)
        if schema is None or not operation.functions.keys() >= set(operation.results):
            return []
        allocations = ", ".join(map(self._helper, operation.results)) or "None"
        if len(operation.results) > 1:
            allocations = f"({allocations})"
        return [f"@_compilable(\n    {schema!r},\n    lambda {', '.join(operation.parameters)}: {allocations},\n)"]

    def sections(self) -> list[str]:
        """Return the kernel's helpers, the loading of its servers, and its function."""
        function = [*self._decorator(), _header(self._name, self._operation), *indented(self._body())]
        loading = [line for server in self._served.servers for line in self._loading_lines(server)]
        return [*self._helpers.new_definitions(), *filter(None, ["\n".join(loading)]), "\n".join(function)]


def _opening() -> str:
    """Return the fixed part of the module, without its own docstring."""
    source = code.fixed_part("loading")
    return "\n".join(source.splitlines()[ast.parse(source).body[0].end_lineno :]).strip()


def source_of(kernels: Sequence[Served], locate: Locate, built_folder: str | None, notice: str) -> str:
    """Return bindings.py. `built_folder` holds the built targets, and is relative to the module."""
    helpers = Helpers(locate)
    sections = []
    if built_folder:
        sections.append(f"sys.path.insert(0, os.path.join(_HERE, {built_folder!r}))  # the built targets")
    for served in kernels:
        sections += _KernelWriter(served, helpers, locate).sections()
    imports = "".join(f"import {name}\n" for name in sorted(helpers.imports))
    opening = _opening().replace("import os\n", f"{imports}import os\n", 1)
    docstring = (
        '"""One function for each kernel. It chooses an implementation by its arguments, before it calls any."""'
    )
    return "\n\n\n".join([f"# {notice}\n{docstring}\n\n{opening}", *sections]) + "\n"
