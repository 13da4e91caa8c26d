"""Support for --used-by and --manifest: what the user's files need from the stack, and which changes affect that."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ixprobe.analysis.binding.manifest import read_manifest
from ixprobe.analysis.binding.result import Binding
from ixprobe.analysis.binding.selection import Chooser
from ixprobe.analysis.binding.verification import ranking
from ixprobe.analysis.causes.files import FileFault
from ixprobe.analysis.load_check.single_file import Judge
from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.loader.attempt import Attempt
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object
from ixprobe.analysis.lookups.changes import Change, NotCompared
from ixprobe.analysis.user_code import code
from ixprobe.commands import inputs
from ixprobe.commands.diff import run_use, source_use
from ixprobe.commands.diff.comparing import facts
from ixprobe.commands.diff.comparing.matching import Pair, identity
from ixprobe.commands.diff.result import Rebinding
from ixprobe.findings.gap import Gap
from ixprobe.findings.problem import Fault
from ixprobe.formats.records import Symbol
from ixprobe.report.reader import ReportReader
from ixprobe.report.runs import Run
from ixprobe.support.errors import InputError


def _is_worse(old: Binding, new: Binding) -> bool:
    """Tell whether a changed binding breaks: a fallback went missing, or a bound kernel changed to a known status."""
    if old.status == "fallback":
        return new.status == "missing"
    return old.status == "bound" and new.status != "unknown"


def _unread_provider(attempt: Attempt, symbol: Symbol) -> Gap | None:
    """Return the gap of a dependency that NEW did not read and that is known to export such a symbol, if any."""
    for gap in attempt.unread_needs:
        versions = attempt.root.object.library.version_needs.get(gap.subject, ())
        if symbol.version in versions or unread_providers.is_named_for(gap.subject, symbol):
            return gap
    return None


class Use:
    """All that the user's code, runs and manifest use. Fill it with the `add_` methods, then ask it about changes."""

    def __init__(self) -> None:
        self.bindings: list[Rebinding] = []
        self.source: source_use.Breakage | None = None
        self.breaking_names: set[str] = set()  # the names in the source's errors that the ignore file does not accept
        self._names: set[str] = set()  # the symbols, bound functions and facts that are used
        self._names_in_runs: set[str] = set()
        self._gap_by_import: dict[str, Gap] = {}  # mangled names of imports that an unread library may provide
        self._libraries: set[str] = set()  # the libraries that are used, by `identity`
        self._needed_files: set[str] = set()  # the file names in the binaries' DT_NEEDED entries
        self._faults_in_new: list[Fault] = []  # the faults that the binaries have with NEW

    def add_code(self, given: Sequence[str], old: ReportReader, new: ReportReader) -> None:
        """Add what the binaries and source files at these paths use."""
        user_code = code.read(given)
        own_ops: frozenset[str] = frozenset()
        if user_code.binaries:
            binaries = inputs.read_files(user_code.binaries)
            self._add_binaries(binaries, new, allow_no_imports=user_code.has_source)
            own_ops = inputs.ops_registered_by(user_code, binaries)
        if user_code.has_source:
            self.source = source_use.between(user_code, old, new, own_ops)

    def _add_binaries(self, binaries: ReportReader, new: ReportReader, *, allow_no_imports: bool) -> None:
        """Add each file in the scan of the user's binaries. Raise an InputError if one could not be read."""
        for gap in binaries.gaps("library", "link"):
            raise InputError(f"--used-by {gap.subject}: {gap.reason}")
        judge = Judge(Files([binaries, new]))
        user_files = [file for file in judge.files.objects if file.report is binaries and file.library.role == "stack"]
        if not allow_no_imports and not any(file.library.imports for file in user_files):
            raise InputError("--used-by names nothing that has imports")
        for subject in user_files:
            self._add_file(subject, judge)

    def _add_file(self, subject: Object, judge: Judge) -> None:
        """Add one binary's dependencies, the facts that it relies on, and the imports that NEW does not resolve."""
        library = subject.library
        self._needed_files.update(map(os.path.basename, library.needed))
        self._libraries.update(map(identity, library.needed))
        self._names.add(facts.MACHINE)
        if ".cpython-" in library.name:
            self._names.add(facts.PYTHON)
        if library.device_code:
            self._names.update(facts.DEVICE_FACTS)
        judgement = judge.judge(subject)
        self._faults_in_new += judgement.faults
        in_new = [file for file in judge.files.objects if file.report is judge.files.target]
        linked = [file for file in in_new if not file.library.names.isdisjoint(map(os.path.basename, library.needed))]
        if judgement.attempt:
            linked += [loaded.object for loaded in judgement.attempt.closure if loaded.object in in_new]
        # An import is safe if any dependency in NEW exports it, whichever library did in OLD. A weak one is optional.
        for symbol in subject.imports:
            if symbol.binding != "weak" and not any(file.serves(symbol) for file in linked):
                self._add_import(symbol, judgement.attempt)

    def _add_import(self, symbol: Symbol, attempt: Attempt | None) -> None:
        """Record an unresolved import as used, or as uncertain if an unread dependency may provide it."""
        gap = _unread_provider(attempt, symbol) if attempt else None
        if gap:
            self._gap_by_import[symbol.mangled] = gap
        else:
            self._names.add(symbol.mangled or symbol.name)

    def add_run(self, run: Run, old: ReportReader) -> None:
        """Add the names and libraries that a recorded run used."""
        self._names_in_runs |= run_use.names(run, old)
        for process in run.processes:
            self._libraries.update(map(identity, process.libraries))
        self._names.update((facts.MACHINE, facts.PYTHON, *facts.DEVICE_FACTS))

    def add_manifest(self, path: Path, old: ReportReader, new: ReportReader) -> None:
        """Bind the manifest against both reports. Add what it binds in OLD, and each binding that differs in NEW."""
        manifest = read_manifest(path)
        chosen_in_new = Chooser(new, ranking.read_evidence(manifest, new)).choose(manifest).kernels
        for kernel, before in Chooser(old, ranking.read_evidence(manifest, old)).choose(manifest).kernels.items():
            after = chosen_in_new[kernel]
            if before.status == "bound":
                self._names.update(filter(None, [before.mangled, before.name]))
            if before.library:
                self._libraries.add(identity(before.library))
            if (before.status, before.candidate, before.mangled) != (after.status, after.candidate, after.mangled):
                self.bindings.append(Rebinding(kernel, before, after, breaking=_is_worse(before, after)))

    @property
    def lists_only_what_is_used(self) -> bool:
        """Tell whether unused changes are left out of the result, as they are for source code and runs."""
        return bool(self.source or self._names_in_runs)

    def renamed_libraries(self, matched: list[Pair]) -> Iterator[Change]:
        """Yield a breaking change for each library without a soname that is needed by a file name that NEW lacks."""
        for pair in matched:
            old, new = pair.old, pair.new
            if not old or not new or old.soname or new.dump:
                continue
            if old.name in self._needed_files - new.names:
                yield Change(
                    kind="library",
                    change="changed",
                    name=new.name,
                    library=new.path,
                    breaking=True,
                    old=[old.name],
                    new=[new.name],
                    detail=f"was {old.name}",
                )

    def _is_used(self, change: Change) -> bool:
        if change.kind == "library":
            return identity(change.name) in self._libraries
        if self._names_in_runs and run_use.touches(change, self._names_in_runs):
            return True
        if change.name in self._names:
            return True
        return change.kind == "symbol" and not self._names.isdisjoint(change.old)

    def narrowed(self, change: Change) -> Change:
        """Return the change with `used` set, and with `breaking` saying whether it breaks the user's files."""
        if self.source and change.name in self.source.names and change.change != "added":
            return replace(change, used=True, breaking=change.name in self.breaking_names, folded=None)
        if not self._is_used(change):
            return replace(change, used=False, breaking=False)
        # Losing a symbol that the user imports is breaking, even one that would be folded as noise.
        is_lost = change.kind == "symbol" and change.change in ("removed", "changed") and change.old != change.new
        return replace(change, used=True, breaking=change.breaking or is_lost, folded=None)

    def gaps_of_lost_imports(self, changes: list[Change]) -> list[Gap]:
        """Return, for each import that left the stack, the gap of the unread library that may still provide it."""
        gaps = []
        for change in changes:
            if change.kind != "symbol":
                continue
            for name in change.old:
                if name not in change.new and name in self._gap_by_import:
                    gaps.append(self._gap_by_import[name])
        return gaps

    def depends_on(self, skipped: NotCompared) -> bool:
        """Tell whether the user's files may rely on something that was not compared."""
        if skipped.gap.subject in self._names_in_runs or (self._names_in_runs and skipped.is_a_whole_probe):
            return True
        if skipped.library:
            return identity(skipped.library) in self._libraries
        return skipped.gap.probe == "elf"

    def faults(self, changes: list[Change]) -> list[Fault]:
        """Return, as errors, the faults of the user's binaries with NEW that a breaking change causes."""
        breaking = [change for change in changes if change.breaking]
        lost: set[str] = set()
        for change in breaking:
            lost.update(change.old)
        has_fact_or_library_change = any(change.kind in ("fact", "library") for change in breaking)

        def is_caused_by_a_change(fault: Fault) -> bool:
            if fault.name() in lost or any(symbol.mangled in lost for symbol in fault.wanted):
                return True
            return has_fact_or_library_change and isinstance(fault, FileFault)

        # The change proves that the symbol was there and is gone, so the fault is certain despite unread libraries.
        return [
            replace(fault, severity="error")
            for fault in self._faults_in_new
            if is_caused_by_a_change(fault) and fault.severity != "warning"
        ]
