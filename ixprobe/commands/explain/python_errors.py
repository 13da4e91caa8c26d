"""Errors on the Python side: a missing op, attribute or module, and a call that does not fit."""

from collections.abc import Callable, Iterator
from functools import cached_property

from ixprobe.analysis.loader.problems import Problem, Severity
from ixprobe.analysis.loader.verdict import Judge
from ixprobe.analysis.python.chains import file_of
from ixprobe.analysis.python.graph import Graph, Leaf
from ixprobe.analysis.python.values import Function, Missing, Unknown
from ixprobe.commands.trace.question import shadowed_copies
from ixprobe.formats.logs import LoggedError
from ixprobe.support import paths
from ixprobe.support.likeness import closest

_MOST_CALLERS = 10


def _misfits(leaf: Leaf) -> bool:
    """Also where only a run could tell whether the call meets this function, since the log shows that it did."""
    return leaf.error in ("TypeError", "RuntimeError")


class PythonSide:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._report = judge, judge.files.world

    @cached_property
    def _graph(self) -> Graph:
        return Graph(self._report)

    def _calls(self, word: str, wanted: Callable[[Leaf], bool]) -> Iterator[tuple[str, Leaf]]:
        """Call sites that end at such a leaf, in the modules that mention a word."""
        modules = self._graph.modules
        for module in filter(None, (modules.get(name) for name, row in modules.rows.items() if word in row.outline)):
            for function in (each for each in module.walk() if each.is_function):
                for edge in self._graph.edges(Function(function)):
                    if isinstance(edge.target, Leaf) and wanted(edge.target):
                        source = "".join(modules.source(module.name, edge.line, edge.line)).strip()
                        yield f"{file_of(function)}:{edge.line}, in {function.scope['name']}: {source}", edge.target

    def _callers(self, name: str) -> list[str]:
        sites = self._calls(name.rpartition(".")[2], lambda leaf: leaf.name == name or leaf.name.startswith(f"{name}."))
        return [f"called at {site}" for site, _ in sites][:_MOST_CALLERS]

    def _copies(self, dotted: str) -> list[str]:
        return shadowed_copies(self._report, [dotted])

    def attribute(self, error: LoggedError) -> Iterator[Problem]:
        name, modules = f"{error.owner}.{error.name}", self._graph.modules
        found = self._graph.resolver.member(error.owner, error.name) if error.owner in modules.rows else []
        nearest = [f"{error.owner}.{each}" for each in closest(error.name, modules.names(error.owner) - {error.name})]
        elsewhere = [
            row.name for row in self._report.python_names(error.name) if row.name != name and row.kind != "import"
        ]
        nearest += closest(
            error.name, (each for each in elsewhere if each.startswith(error.owner.partition(".")[0] + ".")), 2
        )
        severity: Severity = "unknown"
        if error.owner not in modules.rows:
            summary, fix = f"{error.owner} was not scanned", f"scan with --package {error.owner.partition('.')[0]}"
        elif found and all(isinstance(each.value, Missing | Unknown) for each in found):
            certain = all(isinstance(each.value, Missing) for each in found)
            severity, summary = (
                "error" if certain else severity,
                f"{name} " + ("does not exist" if certain else "is not in the source"),
            )
            fix = (
                f"call {nearest[0]} if it is what is meant, or guard the call with hasattr"
                if nearest
                else "use a version that has it, or guard the call with hasattr"
            )
        else:
            summary, fix = (
                f"{name} exists in this stack",
                "the log may be from another copy of the package, or from a circular import",
            )
        yield Problem(
            "attribute",
            summary,
            fix,
            severity,
            nearest=list(dict.fromkeys(nearest)),
            details=self._callers(name) + self._copies(name),
        )

    def arguments(self, error: LoggedError) -> Iterator[Problem]:
        name = error.name.replace("::", ".")
        found = (
            list(self._calls(name.rpartition(".")[2], lambda leaf: _misfits(leaf) and leaf.name.endswith(name)))
            if name
            else []
        )
        if not name:  # the message was pasted without the op's name
            found = list(self._calls("torch.ops.", _misfits))
        for site, leaf in found[:_MOST_CALLERS]:
            fix = "change the call, or install the versions of both sides that were built together"
            yield Problem(
                "arguments",
                f"a call does not fit {leaf.name}",
                fix,
                details=[f"called at {site}", str(leaf.detail), *self._copies(leaf.name)],
            )
        if not found:
            rows = [
                f"{op.name}{op.schema}"
                for op in self._report.ops(error.name)
                if error.name in (op.name, op.name.rpartition(":")[2])
            ]
            rows += [
                row.name + row.signature
                for row in self._report.python_names(name)
                if name and row.name.endswith(f".{name}") and row.signature.startswith("(")
            ]
            summary = f"no scanned call fails to fit {error.name or 'an op'}"
            yield Problem(
                "arguments",
                summary,
                "compare the caller with the signature; scan its package with --package",
                "unknown",
                nearest=rows[:3],
            )

    def _why_not_loading(self, name: str, stems: Callable[[str], bool]) -> tuple[list[str], list[Problem]]:
        """The compiled modules with such a name, and what keeps them from loading."""
        objects = [each for each in self._judge.files.objects if stems(each.path)]
        problems = [
            problem
            for each in objects
            for problem in self._judge.judge(each, each.path, []).problems
            if problem.severity == "error"
        ]
        failures = [
            gap
            for gap in self._report.gaps("import")
            if any(gap.subject.endswith(f".{paths.module_stem(each.path)}") for each in objects)
        ]
        if failures and not problems:
            problems = [
                Problem(
                    "op",
                    f"{failures[0].subject}, which serves {name}, cannot be imported",
                    "mend the import",
                    details=[failures[0].reason],
                )
            ]
        return [each.path for each in objects], problems

    def module(self, error: LoggedError) -> Iterator[Problem]:
        place = "/" + error.name.replace(".", "/") + "."
        files, problems = self._why_not_loading(error.name, lambda path: place in path)
        yield from problems
        if not problems and error.name.partition(".")[0] in self._graph.modules.rows:
            exists = bool(files) or error.name in self._graph.modules.rows
            summary = f"{error.name} " + (
                "exists in this stack" if exists else "is absent from the copy that is imported"
            )
            nearest = closest(error.name, self._graph.modules.rows.keys() - {error.name})
            yield Problem(
                "module",
                summary,
                "see which copy is imported, and reinstall it if it is the right one",
                "unknown" if exists else "error",
                nearest=nearest,
                details=self._copies(error.name),
            )

    def op(self, error: LoggedError) -> Iterator[Problem]:
        natives, name = self._graph.natives, f"{error.owner}::{error.name}"
        providers = natives.providers(error.owner)

        def serves(path: str) -> bool:
            named = f"{error.owner}_".startswith(f"{paths.module_stem(path)}_") and "/torch/" not in path
            return path in providers if providers else named

        files, problems = self._why_not_loading(f"torch.ops.{error.owner}", serves)
        details = self._callers(f"torch.ops.{error.owner}.{error.name}")
        nearest = closest(name, (each for each in natives.by_name if each != name and not each.startswith("aten::")))
        severity: Severity = "error"
        if problems:
            summary, fix = f"{name} is not registered because {files[0]} cannot load", "mend the problems below"
        elif registered := natives.overloads(error.owner, error.name):
            source = registered[0].library or registered[0].function or "torch"
            severity, summary, fix = (
                "unknown",
                f"{source} does register {name}",
                "import that module before the call; look earlier in the log for its import error",
            )
        elif not files and error.owner not in natives.live_namespaces:
            covered = (self._judge.files.host or details) and error.owner not in ("aten", "prims")
            severity = "error" if covered and self._report.packages and not self._report.gaps("library") else "unknown"
            summary, fix = (
                f"the module that would register {name} is absent: nothing scanned serves {error.owner}",
                "install a build that has the compiled module, or the vendor's plug-in that replaces these ops",
            )
        else:
            is_live = error.owner in natives.live_namespaces or any(self._was_imported(file) for file in files)
            severity = "error" if is_live else "unknown"
            summary = f"{files[0] if files else error.owner} " + (
                f"loads without registering {name}"
                if is_live
                else f"shows no schema for {name}, which proves nothing without importing it"
            )
            fix = "use a build that has the op, or do not call it on this stack"
        yield Problem("op", summary, fix, severity, nearest=nearest, details=details)
        yield from problems

    def _was_imported(self, file: str) -> bool:
        modules = self._graph.modules
        named = (modules.get(name) for name in modules.rows if name.endswith(f".{paths.module_stem(file)}"))
        return any(each and each.scope.get("imported") and each.scope["file"] == file for each in named)
