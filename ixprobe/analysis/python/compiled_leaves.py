"""The ends of calls into compiled code: native functions and ops."""

import os

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.lookups.reach import Reach
from ixprobe.analysis.python.kernels import Kernel, Kernels
from ixprobe.analysis.python.leaves import Arguments, Leaf
from ixprobe.analysis.python.loadability import Loadability
from ixprobe.analysis.python.values import Native
from ixprobe.findings.lookup import Absent, Present, Unknown
from ixprobe.formats.python.signatures import misfit
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import Op


def without_implementation(op: str) -> Leaf:
    return Leaf(
        ops.python_name(op), "unknown", detail="Python defines it, and no implementation was found", weight="dynamic"
    )


class CompiledEnds:
    def __init__(self, report: ReportReader, registry: ops.Registry, loadability: Loadability) -> None:
        self._ops, self._loadability = registry, loadability
        self.kernels = Kernels(report)
        self._listings = {path.partition("=")[2] for path in report.index.summary.paths if not path.startswith("/")}

    def of_function(self, native: Native, arguments: Arguments) -> Leaf:
        function = native.function
        signatures = () if native.wrapped else function.signatures
        faults = [misfit(each, arguments.positional, arguments.keywords, int(native.is_bound)) for each in signatures]
        if faults and all(faults):
            detail = f"{faults[0]}: {' or '.join(signatures)}"
            return Leaf(function.name, "mismatch", function.library, detail, error="TypeError")
        if function.library in self._listings:
            return Leaf(function.name, "unknown", detail="only its signature was scanned", weight="unscanned")
        if function.symbol:
            kernel: Kernel | None = self.kernels.seen(function.symbol, function.symbol_library)
        else:
            kernel = self.kernels.read(self.kernels.reaches.of_function(function.name, function.library))
        kernel = kernel or self.kernels.matched(function.name.rpartition(".")[2], function.library)
        return Leaf(function.name, "native", function.library, kernel=kernel)

    def failing_providers(self, op: str) -> list[str]:
        """The libraries that would register an op, if none of them loads."""
        answer = self._ops.look_up(op)
        libraries = self._ops.providers(op.partition("::")[0])
        if isinstance(answer, Present):
            libraries = [each.library for each in answer.evidence if each.evidence == "binary"]
        if all(map(self._loadability.of_library, libraries)):
            return libraries
        return []

    def of_op(self, op: str, arguments: Arguments) -> Leaf | list[str]:
        """Its end, or else the Python functions that serve it."""
        answer, failing = self._ops.look_up(op), self.failing_providers(op)
        if failing:
            return Leaf(ops.python_name(op), "missing", failing[0], "it cannot load", error="AttributeError")
        if isinstance(answer, Present):
            return self._registered(op, answer.evidence, arguments)
        return self._unlisted(op, answer)

    def _registered(self, op: str, overloads: list[Op], arguments: Arguments) -> Leaf | list[str]:
        name, short = ops.python_name(op), op.partition("::")[2]
        library = overloads[0].library or None
        faults = [misfit(each.schema, arguments.positional, arguments.keywords, schema=True) for each in overloads]
        functions = sorted({each.function for each in overloads if each.function})
        if all(faults):
            return Leaf(name, "mismatch", library, f"{faults[0]}: {short}{overloads[0].schema}", error="RuntimeError")
        if functions:
            return functions
        if overloads[0].evidence == "python":
            return without_implementation(op)
        kernel = self.kernels.read(self.kernels.reaches.of_op(op)) or self.kernels.matched(short, library)
        return Leaf(name, "native", library, kernel=kernel)

    def _unlisted(self, op: str, answer: Absent | Unknown) -> Leaf:
        name = ops.python_name(op)
        namespace, _, short = op.partition("::")
        if isinstance(answer, Absent):
            return Leaf(name, "missing", nearest=tuple(self._ops.nearest(op)), error="AttributeError")
        library = next(iter(self._ops.providers(namespace)), None)
        detail = answer.reason
        if answer.gaps[0].subject != namespace:
            detail = f"it may be in {os.path.basename(answer.gaps[0].subject)}: {answer.reason}"
        is_torchs = namespace in profiles.tensor_library().builtin_op_namespaces
        kernel = self.kernels.matched(short, library)
        return Leaf(name, "unknown", library, detail, kernel, weight="framework" if is_torchs else "unscanned")

    def reach(self, leaf: Leaf) -> Reach:
        reaches, op = self.kernels.reaches, ops.from_python_name(leaf.name)
        if leaf.status != "native":
            return Reach(ends=[], gaps=[])
        if op != leaf.name:
            return reaches.from_offers(leaf.name, reaches.of_op(op))
        return reaches.from_offers(leaf.name, reaches.of_function(leaf.name, leaf.library or ""))
