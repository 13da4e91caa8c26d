"""Files that are judged together: one may bring what another lacks, or be the build that is used in its place."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from ixprobe.analysis.causes import variants
from ixprobe.analysis.file_judge import Judge, Judgement
from ixprobe.analysis.loader.objects import Object

_MOST_COMPANIONS = 3


def _as_unused(judgement: Judgement, used: str) -> Judgement:
    note = f"it is one of several builds, and {os.path.basename(used)} loads"
    faults = [replace(fault, severity="warning", notes=(note,)) for fault in judgement.faults]
    return replace(judgement, faults=faults, hiding=[], is_unused_variant=True)


def judge_all(judge: Judge, chosen: Sequence[tuple[Object, str]], named: Collection[str] = ()) -> list[Judgement]:
    """`chosen` pairs each file with the name that it is opened by. One that the user `named` is meant to load."""
    needers = defaultdict(list)
    for other, _ in chosen:
        for name in other.library.needed:
            needers[name].append(other)
    judgements = []
    for subject, path in chosen:
        companions = [each for name in sorted(subject.library.names) for each in needers[name] if each is not subject]
        judgements.append(judge.judge(subject, path, list(dict.fromkeys(companions))[:_MOST_COMPANIONS]))
    paths = [path for _, path in chosen]
    loading = {variants.kind_of(path): path for path, each in zip(paths, judgements, strict=True) if not each.errors}
    for place, path in enumerate(paths):
        if judgements[place].errors and path not in named and variants.kind_of(path) in loading:
            judgements[place] = _as_unused(judgements[place], loading[variants.kind_of(path)])
    return judgements
