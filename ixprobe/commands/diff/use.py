"""What the user's files import and their manifest binds, and so which changes touch them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ixprobe.analysis.binding.manifest import read_manifest
from ixprobe.analysis.binding.result import Binding
from ixprobe.analysis.binding.selection import choose_kernels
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
    if old.status == "fallback":
        return new.status == "missing"
    return old.status == "bound" and new.status != "unknown"


def _unread_owner(attempt: Attempt, symbol: Symbol) -> Gap | None:
    """A library that the file loads, that NEW does not cover, and that is known to have such names."""
    for gap in attempt.unread_needs:
        versions = attempt.root.object.library.version_needs.get(gap.subject, ())
        if symbol.version in versions or unread_providers.is_named_for(gap.subject, symbol):
            return gap
    return None


class Use:
    def __init__(self) -> None:
        self.bindings: list[Rebinding] = []
        self.source: source_use.Breakage | None = None
        self.breaking_names: set[str] = set()  # those of its names whose problem is an error, and is not accepted
        self._names: set[str] = set()
        self._ran: set[str] = set()
        self._in_doubt: dict[str, Gap] = {}
        self._libraries: set[str] = set()  # by identity
        self._needed: set[str] = set()  # by file name
        self._faults_in_new: list[Fault] = []

    def add_code(self, given: Sequence[str], old: ReportReader, new: ReportReader) -> None:
        own, own_ops = code.read(given), frozenset[str]()
        if own.binaries:
            read = inputs.read_files(own.binaries)
            self._add_binaries(read, new, may_be_none=own.has_source)
            own_ops = inputs.ops_registered_by(own, read)
        if own.has_source:
            self.source = source_use.between(own, old, new, own_ops)

    def _add_binaries(self, read: ReportReader, new: ReportReader, *, may_be_none: bool) -> None:
        for gap in read.gaps("library", "link"):
            raise InputError(f"--used-by {gap.subject}: {gap.reason}")
        judge = Judge(Files([read, new]))
        own = [each for each in judge.files.objects if each.report is read and each.library.role == "stack"]
        if not may_be_none and not any(each.library.imports for each in own):
            raise InputError("--used-by names nothing that has imports")
        for subject in own:
            self._add_file(subject, judge)

    def _add_file(self, subject: Object, judge: Judge) -> None:
        library = subject.library
        self._needed.update(map(os.path.basename, library.needed))
        self._libraries.update(map(identity, library.needed))
        self._names.add(facts.MACHINE)
        if ".cpython-" in library.name:
            self._names.add(facts.PYTHON)
        if library.device_code:
            self._names.update(facts.DEVICE_FACTS)
        judgement = judge.judge(subject)
        self._faults_in_new += judgement.faults
        in_new = [each for each in judge.files.objects if each.report is judge.files.target]
        linked = [each for each in in_new if not each.library.names.isdisjoint(map(os.path.basename, library.needed))]
        if judgement.attempt:
            linked += [each.object for each in judgement.attempt.closure if each.object in in_new]
        # What a library that it loads still offers is safe, wherever that was before.
        for symbol in subject.imports:
            if symbol.binding != "weak" and not any(each.serves(symbol) for each in linked):
                self._add_import(symbol, judgement.attempt)

    def _add_import(self, symbol: Symbol, attempt: Attempt | None) -> None:
        gap = attempt and _unread_owner(attempt, symbol)
        if gap:
            self._in_doubt[symbol.mangled] = gap
        else:
            self._names.add(symbol.mangled or symbol.name)

    def add_run(self, run: Run, old: ReportReader) -> None:
        self._ran |= run_use.names(run, old)
        self._libraries.update(identity(path) for process in run.processes for path in process.libraries)
        self._names.update((facts.MACHINE, facts.PYTHON, *facts.DEVICE_FACTS))

    def add_manifest(self, path: Path, old: ReportReader, new: ReportReader) -> None:
        manifest = read_manifest(path)
        chosen_in_new = choose_kernels(manifest, new).kernels
        for kernel, before in choose_kernels(manifest, old).kernels.items():
            after = chosen_in_new[kernel]
            if before.status == "bound":
                self._names.update(filter(None, [before.mangled, before.name]))
            if before.library:
                self._libraries.add(identity(before.library))
            if (before.status, before.candidate, before.mangled) != (after.status, after.candidate, after.mangled):
                self.bindings.append(Rebinding(kernel, before, after, breaking=_is_worse(before, after)))

    @property
    def lists_only_what_is_used(self) -> bool:
        return bool(self.source or self._ran)

    def renamed(self, matched: list[Pair]) -> Iterator[Change]:
        """Without a soname, a library is needed by its file name."""
        for old, new in ((pair.old, pair.new) for pair in matched):
            if old and new and not old.soname and not new.dump and old.name in self._needed - new.names:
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
        if self._ran and run_use.touches(change, self._ran):
            return True
        return change.name in self._names or (change.kind == "symbol" and not self._names.isdisjoint(change.old))

    def narrowed(self, change: Change) -> Change:
        if self.source and change.name in self.source.names and change.change != "added":
            return replace(change, used=True, breaking=change.name in self.breaking_names, folded=None)
        if not self._is_used(change):
            return replace(change, used=False, breaking=False)
        # Noise that is imported is no noise.
        is_lost = change.kind == "symbol" and change.change in ("removed", "changed") and change.old != change.new
        return replace(change, used=True, breaking=change.breaking or is_lost, folded=None)

    def doubts(self, changes: list[Change]) -> list[Gap]:
        """For each import that left the stack and may be served from outside it, that library's gap."""
        gone = (name for change in changes if change.kind == "symbol" for name in change.old if name not in change.new)
        return [self._in_doubt[name] for name in gone if name in self._in_doubt]

    def hangs_on(self, skipped: NotCompared) -> bool:
        if skipped.gap.subject in self._ran or (self._ran and skipped.is_a_whole_probe):
            return True
        if skipped.library:
            return identity(skipped.library) in self._libraries
        return skipped.gap.probe == "elf"

    def faults(self, changes: list[Change]) -> list[Fault]:
        """What `check` finds on NEW, as far as a breaking change brings it about."""
        breaking = [change for change in changes if change.breaking]
        lost = {name for change in breaking for name in change.old}
        has_other_facts = any(change.kind in ("fact", "library") for change in breaking)

        def is_new(fault: Fault) -> bool:
            if fault.name() in lost or any(symbol.mangled in lost for symbol in fault.wanted):
                return True
            return has_other_facts and isinstance(fault, FileFault)

        # The change shows that the symbol was there and is gone, so no unread library makes this a guess.
        return [
            replace(fault, severity="error")
            for fault in self._faults_in_new
            if is_new(fault) and fault.severity != "warning"
        ]
