"""Errors on the Python side: a missing op, attribute or module, and a call that does not fit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from ixprobe.analysis.causes.python import NotInstalled, UnfitCall
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import names
from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Missing
from ixprobe.findings.lookup import Absent, Present
from ixprobe.findings.problem import Fault, Site
from ixprobe.formats.logs import FailedCall, LoggedError
from ixprobe.formats.python.signatures import between_commas, misfit
from ixprobe.support import paths
from ixprobe.support.text import joined

_MOST_CALLEES = 10


def not_scanned(name: str, *, cause: str) -> FromLog:
    package = name.partition(".")[0]
    advice = f"if it is installed, scan with --package {package}"
    return FromLog(cause=cause, subject=name, observation=f"{package} was not scanned", next_step=advice, about=name)


def _is_unfit(leaf: Leaf) -> bool:
    """Also where only a run could tell whether the call meets this function, since the log shows that it did."""
    return leaf.error in ("TypeError", "RuntimeError")


class PythonErrors:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._report = graph, graph.report
        self._diagnosis = Diagnosis(graph)

    def _calls(self, word: str, is_wanted: Callable[[Leaf], bool], beside: str = "") -> dict[Leaf, list[Call]]:
        """The calls that end at such a leaf, in the modules that mention a word."""
        found = defaultdict(list)
        for module in self._graph.modules.mentioning(word, beside, whole_words=True):
            for function in (each for each in module.walk(word) if each.is_function and each.has_word(word)):
                for edge in self._graph.edges(self._graph.resolver.frame(function)):
                    if isinstance(edge.target, Leaf) and is_wanted(edge.target):
                        found[edge.target].append(Call(function, edge.line))
        return found

    def _with_callers(self, faults: list[Fault], name: str) -> list[Fault]:
        owner, _, word = name.rpartition(".")
        # An op's caller names its namespace, even if only to give that a shorter name.
        namespace = owner.removeprefix("torch") if ops.from_python_name(name) != name else ""
        by_leaf = self._calls(word, lambda leaf: paths.is_within(leaf.name, name), beside=namespace.lstrip("."))
        return self._diagnosis.with_calls(faults, [call for calls in by_leaf.values() for call in calls], name=name)

    def _is_scanned(self, name: str) -> bool:
        return name.partition(".")[0] in self._graph.modules.rows

    def _of_absent(self, name: str, *, as_module: bool) -> list[Fault]:
        """What is missing may be a module on the way to the name, or what the name is imported from."""
        missing = [each.value for each in self._graph.named(name) if isinstance(each.value, Missing)]
        at_fault = next((value.name for value in missing), name)
        faults = self._diagnosis.of_name(at_fault, as_module=as_module and paths.is_within(name, at_fault))
        return self._with_callers(faults, at_fault)

    def attribute(self, error: LoggedError) -> list[Fault]:
        name = f"{error.owner}.{error.name}"
        if name in self._report.neighbours and self._report.neighbours[name].kind == "absent":
            return self._with_callers(self._diagnosis.of_name(name), name)
        if not self._is_scanned(name):
            return [not_scanned(name, cause="attribute")]
        answer = names.look_up(self._graph, name)
        if isinstance(answer, Absent):
            return self._of_absent(name, as_module=False)
        if isinstance(answer, Present):
            observation = f"{name} exists in this stack"
            advice = "the log may be from another copy of the package, or from a circular import"
        else:
            observation = f"{name} is not in what was read: {answer.reason}"
            advice = "use a version that has it, or guard the call with hasattr"
        similar = tuple(self._diagnosis.similar_names(name))
        fault = FromLog(cause="attribute", subject=name, observation=observation, next_step=advice, similar=similar)
        return self._with_callers([replace(fault, about=name, was_met=not isinstance(answer, Present))], name)

    def _outside_the_stack(self, name: str, frames: list[Site]) -> list[Fault]:
        absent = self._graph.resolver.namespaces.outside(name, "ModuleNotFoundError").value
        if isinstance(absent, Missing):
            return self._diagnosis.of_name(absent.name, as_module=True)
        inventory, package = Inventory.of(self._report), name.partition(".")[0]
        importers = list(filter(None, (inventory.owner_of_path(frame.path) for frame in frames)))
        if not importers or self._graph.resolver.setting.is_installed(package) is not False:
            return []
        wanted = canonicalize_name(package)
        listed = (line for line in importers[-1].requires if canonicalize_name(re.split(r"[^\w.-]", line)[0]) == wanted)
        extras = tuple(dict.fromkeys(line.partition(";")[0].strip() for line in listed))
        return [NotInstalled(dotted=package, importer=importers[-1].name, extras=extras[:1])]

    def module(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        name = error.name
        stale = [each for each in self._diagnosis.stale_entry_points() if each.name() == name]
        if stale or not self._is_scanned(name):
            return stale or self._outside_the_stack(name, frames)
        answer = names.look_up(self._graph, name)
        if isinstance(answer, Absent):
            return self._of_absent(name, as_module=True)
        file = self._graph.modules.compiled_file(name)
        faults = self._graph.loadability.errors(file) if file else []
        observation = f"{name} exists in this stack"
        if not isinstance(answer, Present):
            observation = f"{name} is not in what was read: {answer.reason}"
        advice = "see which copy is imported, and reinstall it if it is the right one"
        unconfirmed = FromLog(cause="module", subject=name, observation=observation, next_step=advice, about=name)
        return self._diagnosis.with_calls(faults or [unconfirmed], calls=[], name=name)

    def init(self, error: LoggedError) -> list[Fault]:
        """Python names only the last part of the module whose init function it did not find."""
        named = [name for name in self._diagnosis.compiled_modules() if name.endswith(f".{error.name}")]
        unconfirmed = FromLog(
            cause="module",
            subject=error.name,
            observation=f"no scanned module named {error.name} lacks PyInit_{error.name}",
            next_step="`ixprobe check` the file; a compiled module cannot be renamed",
        )
        return [fault for name in named for fault in self._diagnosis.of_unusable_module(name)] or [unconfirmed]

    def arguments(self, error: LoggedError) -> list[Fault]:
        name = error.name.replace("::", ".")
        if name:
            found = self._calls(name.rpartition(".")[2], lambda leaf: _is_unfit(leaf) and _is_called(leaf, name))
        else:  # the message was pasted without the op's name
            found = self._calls(ops.PYTHON_PREFIX, _is_unfit)
        callees = list(found.items())[:_MOST_CALLEES]
        faults = [fault for leaf, calls in callees for fault in self._diagnosis.of_leaf(leaf, calls)]
        unconfirmed = FromLog(
            cause="arguments",
            subject=error.name,
            observation=f"no scanned call fails to fit {error.name or 'an op'}",
            next_step="compare the caller with the signature; scan its package with --package",
            similar=tuple(self._signatures(error.name))[:3],
        )
        return faults or self._by_its_definition(error) or [unconfirmed]

    def _definitions(self, name: str) -> Iterator[tuple[str, str]]:
        """Dotted names with their signatures. A class is called as its `__init__`."""
        for row in self._graph.names_ending_in(name):
            if row.kind == "function":
                yield row.name, row.signature
        for neighbour in self._report.neighbours.values():
            if neighbour.kind == "function" and f".{neighbour.name}".endswith(f".{name}"):
                yield neighbour.name, neighbour.signature

    def _by_its_definition(self, error: LoggedError) -> list[Fault]:
        """Where no scanned call shows it, as with `**kwargs`, the log is the call, and the signature must agree."""
        found = dict(self._definitions(error.name)) if error.name else {}
        if error.keyword:
            found = {name: each for name, each in found.items() if misfit(each, -1, [error.keyword])}
        if not found and error.keyword and error.name.endswith(".__init__"):  # a dataclass has none in its source
            found = dict.fromkeys(self._graph.classes_named(error.name.removesuffix(".__init__")), "")
        if len(found) != 1:
            return []
        ((name, signature),) = found.items()
        why = f"it has no parameter {error.keyword}" if error.keyword else "it takes other arguments"
        return [UnfitCall(dotted=name, library=None, notes=(joined(": ", why, signature and error.name + signature),))]

    def listed_call(self, error: LoggedError, call: FailedCall | None) -> list[Fault]:
        """pybind11 prints the signatures and the arguments, so the log alone can show that they do not fit."""
        if call is None or not call.signatures or not call.invoked_with:
            return []
        by_place, _, by_name = call.invoked_with.partition("kwargs: ")
        given = between_commas(f"({by_place.strip().rstrip(';')})")
        named = (re.match(r"(\w+)=", piece) for piece in between_commas(f"({by_name})") or ())
        keywords = [match[1] for match in named if match]
        reasons = [misfit(each, -1 if given is None else len(given), keywords) for each in call.signatures]
        if not all(reasons):
            return []
        rows = [row for row in self._report.python_names(error.name) if row.name.endswith(f".{error.name}")]
        name = next((row.name for row in rows if row.kind == "native"), error.name)
        notes = (f"{reasons[0]}: {' or '.join(call.signatures)}",)
        return [UnfitCall(dotted=name, library=None, notes=notes)]

    def _signatures(self, name: str) -> Iterator[str]:
        if not name:
            return
        for op in self._report.ops(name):
            if name in (op.name, op.name.rpartition(":")[2]):
                yield op.name + op.schema
        for row in self._graph.names_ending_in(name):
            if row.signature.startswith("("):
                yield row.name + row.signature

    def _files_serving(self, namespace: str) -> list[str]:
        """Where none is known to, those named after it: a module that cannot load may show no ops."""
        named = [
            library.path
            for library in self._report.libraries
            if f"{namespace}_".startswith(f"{paths.module_stem(library.path)}_") and not self._report.is_torchs(library)
        ]
        in_its_package = [each.path for each in self._report.op_registrars() if f"/{namespace}/" in each.path]
        return self._graph.ops.providers(namespace) or named or in_its_package

    def _why_unregistered(self, op: str) -> list[Fault]:
        answer = self._graph.ops.look_up(op)
        files = self._files_serving(op.partition("::")[0])
        if isinstance(answer, Present):
            files = [each.library for each in answer.evidence if each.evidence == "binary"]
        load_faults = [fault for file in files for fault in self._graph.loadability.errors(file)]
        if isinstance(answer, Absent) and (self._graph.ops.is_live(op.partition("::")[0]) or not load_faults):
            return self._diagnosis.of_op(op)
        if load_faults:
            return self._diagnosis.unregistered(op, load_faults)
        if isinstance(answer, Present):
            source = answer.evidence[0].library or answer.evidence[0].function or "torch"
            observation = f"{source} does register {op}"
            advice = "import that module before the call; look earlier in the log for its import error"
        elif files:
            observation = f"{files[0]} does not show {op}, and may register more than it shows"
            advice = "use a build that has the op, or do not call it on this stack"
        else:
            observation = f"the module that would register {op} is absent from what was scanned"
            advice = "install a build that has the op, or the vendor's plug-in that replaces it"
        similar = tuple(self._graph.ops.nearest(op))
        about = next(iter(files), op.partition("::")[0])
        return [
            FromLog(cause="op", subject=op, observation=observation, next_step=advice, similar=similar, about=about)
        ]

    def op(self, error: LoggedError) -> list[Fault]:
        op = f"{error.owner}::{error.name}"
        return self._with_callers(self._why_unregistered(op), ops.python_name(op))


def _is_called(leaf: Leaf, name: str) -> bool:
    return f".{leaf.name}".endswith(f".{name}")
