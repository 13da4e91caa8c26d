"""Write the plug-in's functions. Each has the signature of a replaced name, and calls that name's kernel."""

import ast
from collections.abc import Iterator

from ixprobe.analysis.binding.generation import code, module
from ixprobe.analysis.binding.generation.code import Helpers, indented
from ixprobe.analysis.binding.generation.replaced import Replaced
from ixprobe.analysis.binding.generation.stack_functions import is_op
from ixprobe.analysis.binding.verification.forms import Argument
from ixprobe.formats.python.signatures import Parameter


def _default(parameter: Parameter) -> str:
    """Return a parameter's default as a literal. `...` stands for one that is computed."""
    try:
        return repr(ast.literal_eval(parameter.text.partition("=")[2].strip())).replace("Ellipsis", "...")
    except (ValueError, TypeError, SyntaxError):
        return "..."


class WrapperWriter:
    """The code of one replacement. Its own variables start with _, so that they hide none of the stack's names."""

    def __init__(self, replaced: Replaced, helpers: Helpers) -> None:
        self._replaced = replaced
        self._operation = replaced.served.operation
        self._helpers = helpers
        self._parameters = [parameter for parameter in replaced.signature.parameters if parameter.kind != "**"]
        if not all(code.is_name(parameter.name) for parameter in self._parameters):
            raise replaced.error("one of its parameters has a name that Python does not allow")
        self._arguments = self._arguments_by_parameter()
        # The expression for each of the operation's names. Of two parameters for one value, the first is the input.
        self._given = {each.name: name for name, each in reversed(self._arguments.items()) if each.name}
        self.name = code.identifier(replaced.name.replace("::", "."))

    def _arguments_by_parameter(self) -> dict[str, Argument]:
        form = self._replaced.form
        positional = [argument for argument in form.arguments if not argument.keyword]
        found = dict(zip((parameter.name for parameter in self._parameters), positional, strict=False))
        return found | {argument.keyword: argument for argument in form.arguments if argument.keyword}

    def _header(self) -> str:
        declared = []
        for parameter in self._parameters:
            if parameter.kind == "keyword" and "*" not in declared:
                declared.append("*")
            declared.append(parameter.name if parameter.required else f"{parameter.name}={_default(parameter)}")
        return f"def {self.name}({', '.join(declared)}):"

    def _option_lines(self) -> Iterator[str]:
        """Yield the tests that hand a call to the stack's own function, if it asks for more than the operation does."""
        passed_on = [f"{each.name}={each.name}" if each.kind == "keyword" else each.name for each in self._parameters]
        for parameter in self._parameters:
            argument = self._arguments.get(parameter.name)
            if argument and argument.name:
                continue
            usual = repr(argument.literal) if argument else _default(parameter)
            yield f"if _installing.differs({parameter.name}, {usual}):"
            original = f"_installing.original({self._replaced.name!r}, {parameter.name!r})"
            yield f"    return {original}({', '.join(passed_on)})"

    def _recovered(self, wanted: str) -> str:
        """Return the expression for a parameter that the stack passes in another shape, or not at all."""
        if wanted in self._replaced.form.fixed:
            return repr(self._replaced.form.fixed[wanted])
        for helper, needs in self._operation.helpers.items():
            if helper.startswith(f"{wanted}_of") and self._given.keys() >= set(needs):
                return self._helpers.call(self._operation, helper, self._given)
        raise self._replaced.error(f"its arguments do not give the {wanted} that {self._operation.name} needs")

    def _flattened(self) -> list[str]:
        """Return the parameters that are brought to the shapes that were verified."""
        has_helper = "flattened" in self._operation.functions
        return self._operation.parameters_of("flattened") if has_helper else []

    def _write_back_lines(self, values: dict[str, str]) -> Iterator[str]:
        for name in self._operation.writes:
            if name in self._given and name in self._flattened():
                yield f"_installing.write_back({self._given[name]}, {values[name]})"
        for layout in self._operation.layouts:
            if layout in self._given and set(self._operation.parameters_of(layout)) & set(self._operation.writes):
                yield f"{self._given[layout]}.copy_({self._helpers.call(self._operation, layout, values)})"

    def _result_lines(self) -> Iterator[str]:
        results, flattened = self._operation.results, self._flattened()
        if len(results) == 1 and flattened:
            result, rows = f"_{results[0]}", f"{self._given[flattened[0]]}.shape[:-1]"
            yield f"{result} = {result}.reshape(*{rows}, {result}.shape[-1])"
        for name in results:
            if name in self._given:
                yield f"_{name} = _installing.write_back({self._given[name]}, _{name})"
        returns_nothing = is_op(self._replaced.name) and self._replaced.signature.text.endswith("()")
        if results and not returns_nothing:
            yield f"return {', '.join(f'_{name}' for name in results)}"

    def _body(self) -> Iterator[str]:
        operation = self._operation
        yield from self._option_lines()
        values = dict(self._given)
        for name in operation.parameters:
            if name not in values:
                yield f"_{name} = {self._recovered(name)}"
                values[name] = f"_{name}"
        if self._flattened():
            yield f"_flat = {self._helpers.call(operation, 'flattened', values)}"
            values |= {name: f"_flat[{name!r}]" for name in self._flattened()}
        function = module.function_name(self._replaced.served.kernel.name)
        call = f"_bindings.{function}({', '.join(values[name] for name in operation.parameters)})"
        yield f"{', '.join(f'_{name}' for name in operation.results)} = {call}" if operation.results else call
        yield from self._write_back_lines(values)
        yield from self._result_lines()

    def function(self) -> str:
        return "\n".join([self._header(), *indented(self._body())])

    @property
    def copies_a_cache(self) -> bool:
        """Tell whether the stack passes a tensor in another layout, which each call then has to convert."""
        return not self._given.keys().isdisjoint(self._operation.layouts)
