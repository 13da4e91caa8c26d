"""Files that are judged together: one may bring what another lacks, or be the build that is used in its place."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ixprobe.analysis.causes import variants
from ixprobe.analysis.load_check.single_file import Judge, Judgement
from ixprobe.analysis.loader.objects import Object

_MOST_COMPANIONS = 3


def _as_unused(judgement: Judgement, used: str) -> Judgement:
    note = f"it is one of several builds, and {os.path.basename(used)} loads"
    faults = [replace(fault, severity="warning", notes=(note,)) for fault in judgement.faults]
    return replace(judgement, faults=faults, blocking_gaps=[], is_unused_variant=True)


class Together:
    """`chosen` pairs each file with the name that it is opened by."""

    def __init__(self, judge: Judge, chosen: Sequence[tuple[Object, str]]) -> None:
        self._judge, self._chosen = judge, chosen
        self._needers = defaultdict(list)
        for other, _ in chosen:
            for name in other.library.needed:
                self._needers[name].append(other)

    def judge(self, subject: Object, path: str) -> Judgement:
        needers = (each for name in sorted(subject.library.names) for each in self._needers[name])
        companions = list(dict.fromkeys(each for each in needers if each is not subject))
        return self._judge.judge(subject, path, companions[:_MOST_COMPANIONS])

    def with_unused_variants(self, of_each: Sequence[Judgement], named: Collection[str] = ()) -> list[Judgement]:
        """One that the user `named` is meant to load."""
        judgements, paths = list(of_each), [path for _, path in self._chosen]
        loading = {variants.kind_of(path): path for path, each in zip(paths, of_each, strict=True) if not each.errors}
        for place, path in enumerate(paths):
            if judgements[place].errors and path not in named and variants.kind_of(path) in loading:
                judgements[place] = _as_unused(judgements[place], loading[variants.kind_of(path)])
        return judgements

    def judge_all(self) -> list[Judgement]:
        return self.with_unused_variants([self.judge(subject, path) for subject, path in self._chosen])
