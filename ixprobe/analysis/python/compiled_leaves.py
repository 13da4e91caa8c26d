"""Build the call graph's leaves for calls into compiled code: extension functions and torch ops."""

import fnmatch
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
    """Return the leaf for an op that Python code defines, and whose implementation was not found."""
    return Leaf(
        ops.python_name(op), "unknown", detail="Python defines it, and no implementation was found", weight="dynamic"
    )


def _has_no_kernel(op: str, overloads: list[Op]) -> bool:
    """Tell whether torch's dispatcher lists an op with nothing to run for it, beyond working out shapes."""
    torch = profiles.tensor_library()
    if op.partition("::")[0] in torch.builtin_op_namespaces:  # some of these bypass the dispatcher
        return False
    for overload in overloads:
        if overload.evidence != "live" or not overload.provider:
            return False
        for key in filter(None, overload.dispatch_keys.split(",")):
            if not any(fnmatch.fnmatchcase(key, glob) for glob in torch.keys_without_kernel):
                return False
    return True


class CompiledEnds:
    """The rules that check a call into compiled code, and find the C++ function behind it."""

    def __init__(self, report: ReportReader, registry: ops.Registry, loadability: Loadability) -> None:
        self._ops = registry
        self._loadability = loadability
        self.kernels = Kernels(report)
        # The text files that were scanned as `MODULE=LISTING` in place of a binary.
        self._listings = {path.partition("=")[2] for path in report.index.summary.paths if not path.startswith("/")}

    def function_leaf(self, native: Native, arguments: Arguments) -> Leaf:
        """Return the leaf for a call to an extension function. It is a mismatch only if no overload fits."""
        function = native.function
        signatures = () if native.wrapped else function.signatures
        misfits = [
            misfit(signature, arguments.positional, arguments.keywords, int(native.is_bound))
            for signature in signatures
        ]
        if misfits and all(misfits):
            detail = f"{misfits[0]}: {' or '.join(signatures)}"
            return Leaf(function.name, "mismatch", function.library, detail, error="TypeError")
        if function.library in self._listings:
            return Leaf(function.name, "unknown", detail="only its signature was scanned", weight="unscanned")
        if function.symbol:
            kernel: Kernel | None = self.kernels.seen_at_import(function.symbol, function.symbol_library)
        else:
            kernel = self.kernels.read_from_code(self.kernels.reaches.of_function(function.name, function.library))
        if kernel is None:
            kernel = self.kernels.match_by_name(function.name.rpartition(".")[2], function.library)
        return Leaf(function.name, "native", function.library, kernel=kernel)

    def failing_providers(self, op: str) -> list[str]:
        """Return the libraries that would register an op if none of them can load; otherwise an empty list."""
        answer = self._ops.look_up(op)
        libraries = self._ops.providers(op.partition("::")[0])
        if isinstance(answer, Present):
            libraries = [overload.library for overload in answer.evidence if overload.evidence == "binary"]
        if all(map(self._loadability.of_library, libraries)):
            return libraries
        return []

    def op_target(self, op: str, arguments: Arguments) -> Leaf | list[str]:
        """Return the leaf for a call to an op, or the dotted names of the Python functions that implement it."""
        answer = self._ops.look_up(op)
        failing = self.failing_providers(op)
        if failing:
            return Leaf(ops.python_name(op), "missing", failing[0], "it cannot load", error="AttributeError")
        if isinstance(answer, Present):
            return self._registered_op_target(op, answer.evidence, arguments)
        return self._unlisted_op_leaf(op, answer)

    def _registered_op_target(self, op: str, overloads: list[Op], arguments: Arguments) -> Leaf | list[str]:
        name = ops.python_name(op)
        short_name = op.partition("::")[2]
        library = overloads[0].library or None
        misfits = [
            misfit(overload.schema, arguments.positional, arguments.keywords, schema=True) for overload in overloads
        ]
        if all(misfits):  # torch raises RuntimeError, not TypeError, for a call that fits no schema
            detail = f"{misfits[0]}: {short_name}{overloads[0].schema}"
            return Leaf(name, "mismatch", library, detail, error="RuntimeError")
        functions = sorted({overload.function for overload in overloads if overload.function})
        if functions:
            return functions
        if overloads[0].evidence == "python":
            return without_implementation(op)
        offers = self.kernels.reaches.of_op(op)
        has_code = any(offer.kind == "implementation" or offer.entries or offer.symbol for offer in offers)
        if _has_no_kernel(op, overloads):
            if any(offer.library != library for offer in offers):
                return Leaf(name, "unknown", library, "its kernel's library was not loaded", weight="unscanned")
            return Leaf(name, "missing", library, "it has no kernel for any device", error="NotImplementedError")
        if overloads[0].evidence == "binary" and offers and not has_code:
            return Leaf(name, "unknown", library, "no kernel for it was found", weight="unscanned")
        kernel = self.kernels.read_from_code(offers)
        if kernel is None:
            kernel = self.kernels.match_by_name(short_name, library)
        return Leaf(name, "native", library, kernel=kernel)

    def _unlisted_op_leaf(self, op: str, answer: Absent | Unknown) -> Leaf:
        """Return the leaf for an op that the report does not list: `missing` if that is proven, else `unknown`."""
        name = ops.python_name(op)
        namespace, _, short_name = op.partition("::")
        if isinstance(answer, Absent):
            return Leaf(name, "missing", nearest=tuple(self._ops.nearest(op)), error="AttributeError")
        library = next(iter(self._ops.providers(namespace)), None)
        detail = answer.reason
        if answer.gaps[0].subject != namespace:
            detail = f"it may be in {os.path.basename(answer.gaps[0].subject)}: {answer.reason}"
        is_builtin = namespace in profiles.tensor_library().builtin_op_namespaces
        kernel = self.kernels.match_by_name(short_name, library)
        return Leaf(name, "unknown", library, detail, kernel, weight="framework" if is_builtin else "unscanned")

    def reach(self, leaf: Leaf) -> Reach:
        """Return the GPU kernels and library functions that a native leaf's machine code reaches."""
        reaches = self.kernels.reaches
        op = ops.from_python_name(leaf.name)
        if leaf.status != "native":
            return Reach(ends=[], gaps=[])
        if op != leaf.name:
            return reaches.from_offers(leaf.name, reaches.of_op(op))
        return reaches.from_offers(leaf.name, reaches.of_function(leaf.name, leaf.library or ""))
