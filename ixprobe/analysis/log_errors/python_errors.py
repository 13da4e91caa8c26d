"""Explain Python errors about a missing module, attribute or op, and about a call with the wrong arguments."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain

from packaging.requirements import Requirement

from ixprobe import profiles
from ixprobe.analysis.causes import records
from ixprobe.analysis.causes.python import LeftOutOfPython, NotInstalled, UnfitCall
from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.log_errors import failing_line
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python import names
from ixprobe.analysis.python.chains import Call
from ixprobe.analysis.python.diagnosis import Diagnosis
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.python.leaves import Leaf
from ixprobe.analysis.python.values import Missing
from ixprobe.analysis.root_causes.version_fixes import VersionFixes
from ixprobe.findings.lookup import Absent, Present
from ixprobe.findings.problem import Fault, Site, as_errors
from ixprobe.formats.logs import FailedCall, LoggedError
from ixprobe.formats.python.signatures import between_commas, misfit
from ixprobe.support import paths

_MOST_CALLEES = 10


def not_scanned(name: str, *, cause: str) -> FromLog:
    """Return the unconfirmed fault for a name whose package the report does not cover."""
    package = name.partition(".")[0]
    advice = f"if it is installed, scan with --package {package}"
    return FromLog(cause=cause, subject=name, observation=f"{package} was not scanned", next_step=advice, about=name)


def _is_unfit(leaf: Leaf) -> bool:
    """Tell whether the call's arguments do not fit the leaf's signature.

    This includes calls whose target only a run could confirm, since the log shows that the call failed.
    """
    return leaf.error in ("TypeError", "RuntimeError")


def _has_name(leaf: Leaf, name: str) -> bool:
    """Tell whether `name` is the leaf's dotted name, or its last parts."""
    return f".{leaf.name}".endswith(f".{name}")


def _logged_arguments(invoked_with: str) -> tuple[int, list[str]]:
    """Parse pybind11's `Invoked with: 1, 2; kwargs: a=3`.

    Return the number of positional arguments (-1 if they do not parse), and the names of the keyword arguments.
    """
    positional_text, _, keyword_text = invoked_with.partition("kwargs: ")
    positional = between_commas(f"({positional_text.strip().rstrip(';')})")
    keywords = []
    for argument in between_commas(f"({keyword_text})") or ():
        match = re.match(r"(\w+)=", argument)
        if match:
            keywords.append(match[1])
    count = -1 if positional is None else len(positional)
    return count, keywords


class PythonErrors:
    """The rules that check a logged name or call against the scanned Python packages and ops."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._report = graph.report
        self._diagnosis = Diagnosis(graph)

    def _calls_ending_at(
        self, word: str, is_wanted: Callable[[Leaf], bool], beside: str = ""
    ) -> dict[Leaf, list[Call]]:
        """Return the call sites of each wanted leaf.

        Only the functions that mention `word` are searched, in modules that also mention `beside`.
        """
        calls = defaultdict(list)
        for module in self._graph.modules.mentioning(word, beside, whole_words=True):
            for function in module.walk(word):
                if not (function.is_function and function.has_word(word)):
                    continue
                for edge in self._graph.edges(self._graph.resolver.frame(function)):
                    if isinstance(edge.target, Leaf) and is_wanted(edge.target):
                        calls[edge.target].append(Call(function, edge.line))
        return calls

    def _with_callers(self, faults: list[Fault], name: str) -> list[Fault]:
        """Add the call sites of a dotted name to each fault."""
        owner, _, word = name.rpartition(".")
        # A module that calls an op also mentions the op's namespace, if only to give it an alias.
        namespace = owner.removeprefix("torch") if ops.from_python_name(name) != name else ""
        by_leaf = self._calls_ending_at(
            word, lambda leaf: paths.is_within(leaf.name, name), beside=namespace.lstrip(".")
        )
        calls = list(chain.from_iterable(by_leaf.values()))
        return self._diagnosis.with_calls(faults, calls, name=name)

    def _is_scanned(self, name: str) -> bool:
        return name.partition(".")[0] in self._graph.modules.rows

    def _absence_faults(self, name: str, *, as_module: bool) -> list[Fault]:
        """Return the faults for a dotted name that is proved absent.

        What is missing may be the name itself, a module above it, or the name that it is imported from.
        """
        missing = [option.value for option in self._graph.named(name) if isinstance(option.value, Missing)]
        at_fault = missing[0].name if missing else name
        faults = self._diagnosis.of_name(at_fault, as_module=as_module and paths.is_within(name, at_fault))
        return self._with_callers(faults, at_fault)

    def attribute(self, error: LoggedError) -> list[Fault]:
        """Explain `module X has no attribute Y` and `cannot import name Y from X`."""
        name = f"{error.owner}.{error.name}"
        if name in self._report.neighbours and self._report.neighbours[name].kind == "absent":
            return self._with_callers(self._diagnosis.of_name(name), name)
        if not self._is_scanned(name):
            return [not_scanned(name, cause="attribute")]
        answer = names.look_up(self._graph, name)
        if isinstance(answer, Absent):
            return self._absence_faults(name, as_module=False)
        if isinstance(answer, Present):
            observation = f"{name} exists in this stack"
            advice = "the log may be from another copy of the package, or from a circular import"
        else:
            observation = f"{name} is not in what was read: {answer.reason}"
            advice = "use a version that has it, or guard the call with hasattr"
        similar = tuple(self._diagnosis.similar_names(name))
        fault = FromLog(cause="attribute", subject=name, observation=observation, next_step=advice, similar=similar)
        return self._with_callers([replace(fault, about=name, was_met=not isinstance(answer, Present))], name)

    def _unscanned_module_faults(self, name: str, frames: list[Site]) -> list[Fault]:
        """Return the faults for a missing module of a package that was not scanned; none unless its absence is sure."""
        absent = self._graph.resolver.namespaces.outside(name, "ModuleNotFoundError").value
        if isinstance(absent, Missing):
            return self._diagnosis.of_name(absent.name, as_module=True)
        inventory = Inventory.of(self._report)
        package = name.partition(".")[0]
        owner = inventory.owner_of_module(package)
        if owner and owner.lost:
            return as_errors(fault for fault in records.faults(inventory) if fault.distribution == owner.name)[:1]
        importers = list(filter(None, (inventory.owner_of_path(frame.path) for frame in frames)))
        if not importers or self._graph.resolver.setting.is_installed(package) is not False:
            return []
        importer = importers[-1]
        fault = NotInstalled(dotted=package, importer=importer.name)
        had_it = profiles.system().dropped_modules.get(package)
        if had_it:
            distribution = Requirement(had_it).name
            return [replace(fault, package=distribution, advice=VersionFixes(inventory).bring_back(had_it, importer))]
        fault = self._with_its_condition(fault, frames)
        advice = VersionFixes(inventory).install_as_listed(package, importer)
        return [replace(fault, advice=advice or fault.advice)]

    def _with_its_condition(self, fault: NotInstalled, frames: list[Site]) -> NotInstalled:
        """Add the setting that leads to the failed import, if one does. Changing it may be the better fix."""
        condition = failing_line.condition_of_import(self._graph, frames)
        scope = failing_line.scope_of(self._graph, frames)
        if not condition or scope is None:
            return fault
        package = scope.module.name.partition(".")[0]
        fault = replace(fault, notes=(f"it is imported only if {condition}",))
        variable = failing_line.variable_behind(self._graph, package, condition)
        if variable is None:
            return fault
        return replace(fault, advice=f"choose another setting with {variable}, or install what has {fault.dotted}")

    def module(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain `No module named X`."""
        name = error.name
        stale = [fault for fault in self._diagnosis.stale_entry_points() if fault.name() == name]
        if stale:
            return stale
        library = profiles.system().optional_standard_modules.get(name)
        if library and frames:
            return [LeftOutOfPython(dotted=name, library=library)]
        if not self._is_scanned(name):
            return self._unscanned_module_faults(name, frames)
        answer = names.look_up(self._graph, name)
        if isinstance(answer, Absent):
            return self._absence_faults(name, as_module=True)
        file = self._graph.modules.compiled_file(name)
        faults = self._graph.loadability.errors(file) if file else []
        observation = f"{name} exists in this stack"
        if not isinstance(answer, Present):
            observation = f"{name} is not in what was read: {answer.reason}"
        advice = "see which copy is imported, and reinstall it if it is the right one"
        unconfirmed = FromLog(cause="module", subject=name, observation=observation, next_step=advice, about=name)
        return self._diagnosis.with_calls(faults or [unconfirmed], calls=[], name=name)

    def init(self, error: LoggedError) -> list[Fault]:
        """Explain `dynamic module does not define module export function (PyInit_X)`."""
        # Python gives only the last part of the module's name.
        modules = [name for name in self._diagnosis.compiled_modules() if name.endswith(f".{error.name}")]
        faults: list[Fault] = []
        for name in modules:
            faults += self._diagnosis.of_unusable_module(name)
        if faults:
            return faults
        unconfirmed = FromLog(
            cause="module",
            subject=error.name,
            observation=f"no scanned module named {error.name} lacks PyInit_{error.name}",
            next_step="`ixprobe check` the file; a compiled module cannot be renamed",
        )
        return [unconfirmed]

    def arguments(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Explain a call of a function or an op with the wrong arguments."""
        name = error.name.replace("::", ".")
        if name:
            by_leaf = self._calls_ending_at(
                name.rpartition(".")[2], lambda leaf: _is_unfit(leaf) and _has_name(leaf, name)
            )
        else:  # the message was pasted without the op's name
            by_leaf = self._calls_ending_at(ops.PYTHON_PREFIX, _is_unfit)
        faults: list[Fault] = []
        for leaf, calls in list(by_leaf.items())[:_MOST_CALLEES]:
            faults += self._diagnosis.of_leaf(leaf, calls)
        unconfirmed = FromLog(
            cause="arguments",
            subject=error.name,
            observation=f"no scanned call fails to fit {error.name or 'an op'}",
            next_step="compare the caller with the signature; scan its package with --package",
            similar=tuple(self._signatures(error.name))[:3],
        )
        if not faults:
            faults = self._check_against_definition(error) or self._unfit_op_call(error, frames)
        return faults or [unconfirmed]

    def _unfit_op_call(self, error: LoggedError, frames: list[Site]) -> list[Fault]:
        """Return the fault of an op that refused a call from an installed package, which passes it on as `*args`."""
        inventory = Inventory.of(self._report)
        if "::" not in error.name or not any(inventory.owner(frame.path) for frame in frames):
            return []
        overloads = self._graph.ops.by_name.get(error.name, [])
        library = next((overload.library for overload in overloads if overload.library), None)
        return [UnfitCall(dotted=error.name, library=library, notes=tuple(self._signatures(error.name))[:1])]

    def _definitions(self, name: str) -> Iterator[tuple[str, str]]:
        """Yield the dotted name and signature of each known function whose name ends in `name`."""
        for row in self._graph.names_ending_in(name):
            if row.kind == "function":
                yield row.name, row.signature
        for neighbour in self._report.neighbours.values():
            if neighbour.kind == "function" and f".{neighbour.name}".endswith(f".{name}"):
                yield neighbour.name, neighbour.signature

    def _check_against_definition(self, error: LoggedError) -> list[Fault]:
        """Return a fault if exactly one scanned function has the logged name and agrees with the error.

        This covers calls that the source does not show to be wrong, such as those that pass `**kwargs`.
        """
        if not error.name:
            return []
        signatures = dict(self._definitions(error.name))
        if error.keyword:
            signatures = {name: text for name, text in signatures.items() if misfit(text, -1, [error.keyword])}
            if not signatures and error.name.endswith(".__init__"):  # a dataclass has no __init__ in its source
                signatures = dict.fromkeys(self._graph.classes_named(error.name.removesuffix(".__init__")), "")
        if len(signatures) != 1:
            return []
        ((name, signature),) = signatures.items()
        note = f"it has no parameter {error.keyword}" if error.keyword else "it takes other arguments"
        if signature:
            note += f": {error.name}{signature}"
        return [UnfitCall(dotted=name, library=None, notes=(note,))]

    def listed_call(self, error: LoggedError, call: FailedCall | None) -> list[Fault]:
        """Return a fault if the number or names of the arguments in a pybind11 error fit none of its signatures."""
        if call is None or not call.signatures or not call.invoked_with:
            return []
        positional, keywords = _logged_arguments(call.invoked_with)
        reasons = [misfit(signature, positional, keywords) for signature in call.signatures]
        if not all(reasons):
            return []
        rows = [row for row in self._report.python_names(error.name) if row.name.endswith(f".{error.name}")]
        name = next((row.name for row in rows if row.kind == "native"), error.name)
        notes = (f"{reasons[0]}: {' or '.join(call.signatures)}",)
        return [UnfitCall(dotted=name, library=None, notes=notes)]

    def _signatures(self, name: str) -> Iterator[str]:
        """Yield the signatures of the ops and functions with this name, as hints."""
        if not name:
            return
        for op in self._report.ops(name):
            if name in (op.name, op.name.rpartition(":")[2]):
                yield op.name + op.schema
        for row in self._graph.names_ending_in(name):
            if row.signature.startswith("("):
                yield row.name + row.signature

    def _libraries_for_namespace(self, namespace: str) -> list[str]:
        """Return the paths of the libraries that register ops in this namespace.

        A module that cannot load may show no ops. So if none is known, return the libraries that are named after the
        namespace, or else those in a folder of that name that register ops.
        """
        providers = self._graph.ops.providers(namespace)
        if providers:
            return providers
        named_after_it = [
            library.path
            for library in self._report.libraries
            if f"{namespace}_".startswith(f"{paths.module_stem(library.path)}_") and not self._report.is_torchs(library)
        ]
        if named_after_it:
            return named_after_it
        return [library.path for library in self._report.op_registrars() if f"/{namespace}/" in library.path]

    def _why_unregistered(self, op: str) -> list[Fault]:
        """Return why an op was not registered: it is absent, its library does not load, or the cause is unconfirmed."""
        namespace = op.partition("::")[0]
        answer = self._graph.ops.look_up(op)
        files = self._libraries_for_namespace(namespace)
        if isinstance(answer, Present):
            files = [overload.library for overload in answer.evidence if overload.evidence == "binary"]
        load_faults: list[Fault] = []
        for file in files:
            load_faults += self._graph.loadability.errors(file)
        if isinstance(answer, Absent) and (self._graph.ops.is_live(namespace) or not load_faults):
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
        about = files[0] if files else namespace
        return [
            FromLog(cause="op", subject=op, observation=observation, next_step=advice, similar=similar, about=about)
        ]

    def op(self, error: LoggedError) -> list[Fault]:
        """Explain an error that says that a torch op does not exist."""
        op = f"{error.owner}::{error.name}"
        return self._with_callers(self._why_unregistered(op), ops.python_name(op))
