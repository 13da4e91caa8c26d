"""Checks several files together: one may supply what another lacks, or be the build that is used in its place."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ixprobe.analysis.causes import variants
from ixprobe.analysis.load_check.single_file import Judge, Judgement
from ixprobe.analysis.loader.objects import Object

_MOST_COMPANIONS = 3  # the number of dependent files through which a failing file is tried


def _mark_unused(judgement: Judgement, used_path: str) -> Judgement:
    """Turn a build's faults into warnings, because the build at `used_path` loads instead."""
    note = f"it is one of several builds, and {os.path.basename(used_path)} loads"
    faults = [replace(fault, severity="warning", notes=(note,)) for fault in judgement.faults]
    return replace(judgement, faults=faults, blocking_gaps=[], is_unused_variant=True)


class Together:
    """A group of files that are checked together. `chosen` pairs each file with the path that it is opened by."""

    def __init__(self, judge: Judge, chosen: Sequence[tuple[Object, str]]) -> None:
        self._judge = judge
        self._chosen = chosen
        self._dependents: dict[str, list[Object]] = defaultdict(list)  # by the name of the library that they need
        for binary, _ in chosen:
            for name in binary.library.needed:
                self._dependents[name].append(binary)

    def judge(self, subject: Object, path: str) -> Judgement:
        """Check one file. If it fails alone, also try it as a dependency of the group's other files."""
        dependents = []
        for name in sorted(subject.library.names):
            dependents += self._dependents[name]
        companions = [binary for binary in dict.fromkeys(dependents) if binary is not subject]
        return self._judge.judge(subject, path, companions[:_MOST_COMPANIONS])

    def with_unused_variants(self, judgements: Sequence[Judgement], named: Collection[str] = ()) -> list[Judgement]:
        """Return the judgements, with each failing file marked as unused if another build of it loads.

        `judgements` are in the order of the group's files. A path that the user `named` must load, and is not marked.
        """
        paths = [path for _, path in self._chosen]
        loading_builds = {}
        for path, judgement in zip(paths, judgements, strict=True):
            if not judgement.errors:
                loading_builds[variants.variant_key(path)] = path
        marked = list(judgements)
        for position, path in enumerate(paths):
            if not judgements[position].errors or path in named:
                continue
            key = variants.variant_key(path)
            if key in loading_builds:
                marked[position] = _mark_unused(judgements[position], loading_builds[key])
        return marked

    def judge_all(self) -> list[Judgement]:
        """Check every file of the group, in order."""
        return self.with_unused_variants([self.judge(subject, path) for subject, path in self._chosen])
