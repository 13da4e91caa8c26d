"""From a modelled process to a verdict on one file."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from ixprobe.analysis.loader import library_causes
from ixprobe.analysis.loader.files import Files, Object
from ixprobe.analysis.loader.problems import Problem, Severity
from ixprobe.analysis.loader.process import Loaded, NotFound, Process
from ixprobe.analysis.loader.symbol_causes import PYTHON_API, Diagnosis, Reason
from ixprobe.formats.cxx.names import split
from ixprobe.formats.records import Symbol

Verdict = Literal["ok", "fails", "unknown"]
Status = Literal["resolved", "missing", "unknown"]

_RUNTIME = re.compile(r"(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+|gomp|atomic)\.so|ld-linux|ld64\.so)")
_TORCH = re.compile(r"lib(torch|c10)\w*\.so")


@dataclass(frozen=True)
class Import:
    mangled: str
    name: str
    version: str | None
    weak: bool
    status: Status
    library: str | None


@dataclass(frozen=True)
class LoadedLibrary:
    name: str
    path: str | None
    rule: str
    needed_by: str | None


@dataclass(frozen=True)
class FileVerdict:
    path: str
    verdict: Verdict
    imports: list[Import]
    problems: list[Problem]
    libraries: list[LoadedLibrary] = field(default_factory=list)
    not_covered: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _Attempt:
    """One way of loading a file, and what goes wrong in it."""

    def __init__(self, root: Loaded, has_interpreter: bool, note: str | None = None) -> None:
        self.root, self.note, self._has_interpreter = root, note, has_interpreter
        self.closure = root.closure()
        self.lost = [
            (each, need) for each in self.closure for need in each.needs.values() if isinstance(need, NotFound)
        ]
        self.unresolved = [
            (each, symbol)
            for each in self.closure
            for symbol, found in each.bindings
            if not found and symbol.binding != "weak"
        ]
        self.old = [
            (each, provider, lacking)
            for each in self.closure
            for name, versions in each.object.library.version_needs.items()
            if isinstance(provider := each.need(name), Loaded)
            if (lacking := list(filter(provider.object.lacks_version, versions)))
        ]
        self.faults = (len(self.lost), len(self.old) + len(self.unresolved))
        self._uncovered = [os.path.basename(need.name) for _, need in self.lost if need.doubt]

    def is_unknown(self, needer: Loaded, symbol: Symbol) -> bool:
        """Whether something that was not read might have it."""
        if isinstance(source := needer.version_source(symbol), NotFound):
            return source.doubt is not None
        if PYTHON_API.match(symbol.mangled):
            return not self._has_interpreter
        if not symbol.tag and any(not _RUNTIME.match(name) for name in self._uncovered):
            return True
        # What is linked against the C and C++ runtimes carries their versions, so a bare name is hardly theirs.
        name, unlinked = split(symbol.name), not needer.object.library.version_needs
        if (
            self._uncovered
            and not source
            and (name.scope[:1] in (("std",), ("__cxxabiv1",)) or (unlinked and symbol.mangled.startswith("__")))
        ):
            return True
        weak_or_data = (
            name.template or name.special or "<" in name.qualified or (name.scope and name.parameters is None)
        )
        partial = any(
            each.object.library.dump and not set(each.object.library.dump.types) >= set("WV") for each in needer.scope
        )
        return bool(partial and weak_or_data)


class Judge:
    def __init__(self, files: Files) -> None:
        self.files = files
        self.diagnosis = Diagnosis(files)
        found = files.look_up(files.host.python.executable) if files.host and files.host.python else None
        self._interpreter = found if isinstance(found, Object) else None

    @cached_property
    def _python(self) -> Process:
        return Process(self.files).start(self._interpreter)

    @cached_property
    def _after_torch(self) -> Process | None:
        """torch loads its runtimes for everyone, and then its own libraries, which others reach by soname alone."""
        own = [each for each in self.files.objects if each.library.role == "stack" and each.report is self.files.world]
        shared = [each for each in own if each.path.endswith("/torch/lib/libtorch_global_deps.so")]
        modules = [each for each in own if re.search(r"/torch/_C\.[^/]*so$", each.path)]
        modules = modules or [each for each in own if re.search(r"/torch/lib/[^/]*$", each.path)]
        process = self._python.fork()
        for each in (*shared[:1], *modules):
            process.open(each, each.path, each in shared, "import torch")
        return process if modules else None

    def _attempt(self, subject: Object, path: str, companions: list[Object]) -> _Attempt:
        known = self._interpreter is not None
        uses_torch = any(_TORCH.match(os.path.basename(name)) for name in subject.library.needed)
        in_python = (
            uses_torch or subject.is_python_module or any(PYTHON_API.match(each.mangled) for each in subject.imports)
        )
        process = self._python.fork() if in_python else Process(self.files).start(None)
        best = _Attempt(process.open(subject, path), known)
        if (any(best.faults) or uses_torch) and self._after_torch:
            after = _Attempt(self._after_torch.fork().open(subject, path), known)
            if after.faults < best.faults and not any(after.faults):
                after.note = "it loads only after `import torch`"
            best = after if after.faults < best.faults or (uses_torch and not any(best.faults)) else best
        for companion in companions if any(best.faults) else ():
            first = (self._after_torch or self._python).fork().open(companion, companion.path)
            for loaded in (each for each in first.closure() if each.object is subject):
                through = _Attempt(loaded, known, f"it loads as a dependency of {companion.name}, not on its own")
                best = through if through.faults < best.faults else best
        return best

    def _problems(self, attempt: _Attempt) -> list[Problem]:
        gone = {need.name: need for _, need in attempt.lost if not need.doubt}
        of_library: dict[str, list[str]] = defaultdict(list)
        of_version: dict[tuple[Loaded, Loaded], list[str]] = defaultdict(list)
        reasons: dict[tuple[Loaded, Severity], list[tuple[Symbol, Reason]]] = defaultdict(list)
        too_old = {(needer, version): provider for needer, provider, versions in attempt.old for version in versions}
        for needer, symbol in attempt.unresolved:
            source, unknown = needer.version_source(symbol), attempt.is_unknown(needer, symbol)
            if outdated := too_old.get((needer, symbol.version or "")):
                of_version[needer, outdated].append(symbol.mangled)
            elif isinstance(source, NotFound) or (unknown and PYTHON_API.match(symbol.mangled)):
                of_library[source.name if isinstance(source, NotFound) else ""].append(symbol.mangled)
            else:
                reason = self.diagnosis.reason(symbol, needer.scope)
                is_specific = reason.cause in ("cxx11-abi", "signature", "shadowed-library", "python-abi")
                in_scope = {each.object.path for each in needer.scope}
                is_specific &= not reason.nearest or reason.nearest[0].library.path in in_scope
                if gone and not is_specific and (reason.cause != "absent" or reason.subject):
                    holder = reason.library and (reason.library.library.soname or reason.library.name)
                    of_library[holder if holder in gone else next(iter(gone))].append(symbol.mangled)
                elif not unknown or (
                    (is_specific or reason.cause == "namespace") and not self.diagnosis.is_outside(symbol)
                ):
                    reasons[needer, "unknown" if unknown else "error"].append((symbol, reason))
        problems = []
        for name, need in gone.items():
            needers = [each.object.name for each, lost in attempt.lost if lost.name == name]
            problems.append(library_causes.missing(self.files, need, needers, of_library[name]))
        for needer, provider, versions in attempt.old:
            symbols = of_version[needer, provider]
            problems.append(
                library_causes.lacking_versions(self.files, provider, versions, needer.object.name, symbols)
            )
        for (needer, severity), found in reasons.items():
            problems += self.diagnosis.problems(found, needer.object.name, severity)
        return problems

    def judge(self, subject: Object, path: str, companions: list[Object]) -> FileVerdict:
        """`companions` are the files beside it that need it, and may bring what it lacks."""
        if problem := library_causes.wrong_machine(self.files, subject):
            return FileVerdict(path, "fails", [_import(each, "unknown", None) for each in subject.imports], [problem])
        attempt = self._attempt(subject, path, companions)
        root = attempt.root
        whole = [library_causes.wrong_python(self.files, subject), *self._problems(attempt)]
        whole += [library_causes.pybind11_clash(subject, [each.object for each in attempt.closure])]
        problems = [*filter(None, whole), *library_causes.device_mismatches(self.files, subject)]
        not_covered = {need.name: need.doubt for _, need in attempt.lost if need.doubt}
        if not self._interpreter and any(PYTHON_API.match(symbol.mangled) for _, symbol in attempt.unresolved):
            not_covered["the interpreter"] = "the report does not cover it"
        unsure = "unknown" if not_covered or attempt.unresolved else "ok"
        verdict = "fails" if any(each.severity == "error" for each in problems) else unsure
        imports = [
            _import(
                symbol, "resolved" if found else "unknown" if attempt.is_unknown(root, symbol) else "missing", found
            )
            for symbol, found in root.bindings
        ]
        notes = list(filter(None, [attempt.note]))
        return FileVerdict(path, verdict, imports, problems, _libraries(attempt), not_covered, notes)  # type: ignore[arg-type]


def _import(symbol: Symbol, status: Status, found: Object | None) -> Import:
    """A weak import that nothing serves is resolved too: to null, with no library."""
    weak = symbol.binding == "weak"
    return Import(
        symbol.mangled, symbol.name, symbol.version, weak, "resolved" if weak else status, found.path if found else None
    )


def _libraries(attempt: _Attempt) -> list[LoadedLibrary]:
    listed, seen = [], {attempt.root}
    for each in attempt.closure:
        for name, need in each.needs.items():
            if isinstance(need, NotFound):
                listed.append(LoadedLibrary(name, None, need.doubt or "not found", each.object.path))
            elif need not in seen:
                seen.add(need)
                rule = need.rule if need.parent is each else f"already loaded, by {need.rule}"
                listed.append(LoadedLibrary(name, need.object.path, rule, each.object.path))
    return [LoadedLibrary(attempt.root.object.name, attempt.root.object.path, "the file itself", None), *listed]
