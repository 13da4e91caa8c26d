"""Draft a manifest from a model's config: the operations that its layers need, at their sizes."""

import fnmatch
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding.candidates import Prover
from ixprobe.analysis.binding.generation.stack_functions import is_served_by_the_plugin
from ixprobe.analysis.binding.verification import forms
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.models import config_file
from ixprobe.analysis.models.following import Followed
from ixprobe.commands.init.question import Drafted, Kernel, would_bind
from ixprobe.commands.model import question as model_question
from ixprobe.findings.problem import Site
from ixprobe.report.reader import ReportReader
from ixprobe.support.errors import InputError

_MOST_VALUES = 3  # of one size; `verify` tries every pair of values


def _reached_names(followed: Followed) -> dict[str, dict[str, bool]]:
    """Return the known kernels that the model calls, by operation, each with whether it is missing."""
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for end in followed.reached:
        name = ops.from_python_name(end.leaf.name)
        operation = forms.operation_of(name)
        if operation:
            found[operation][name] = end.leaf.status == "missing"
    return found


def _cases(followed: Followed, operation: str) -> dict[str, list[int | str]]:
    """Return the sizes at which the model uses an operation. Of many values, the largest are kept."""
    cases: dict[str, list[int | str]] = {}
    for need in followed.needs:
        for key, value in need.sizes.items() if need.operation == operation else ():
            cases[key] = list(dict.fromkeys([*cases.get(key, []), value]))
    for key, values in cases.items():
        cases[key] = sorted(values, key=lambda value: value if isinstance(value, int) else 0)[-_MOST_VALUES:]
    return cases


def _names_in_profiles(prover: Prover, operation: str) -> Iterator[str]:
    """Yield the functions and ops that profiles list for an operation. A glob stands for the report's names."""
    for form in profiles.kernel_forms():
        for glob in form.names if form.operation == operation else ():
            if "*" not in glob:
                yield glob
                continue
            rows = prover.graph.names_ending_in(glob.rpartition(".")[2])
            fitting = [row.name for row in rows if fnmatch.fnmatchcase(row.name, glob)]
            yield from sorted(fitting, key=len)[:1]  # the others are mostly the same function, before it is re-exported


def _candidates(prover: Prover, operation: str) -> list[str]:
    """Return the candidates that the report has. A wrapper is left out, since its op or function is listed itself."""
    names = dict.fromkeys(_names_in_profiles(prover, operation))
    direct = [name for name in names if not name.startswith(tuple(profiles.wrapper_modules()))]
    own = [name for name in direct if not is_served_by_the_plugin(prover.graph, name)]
    return [name for name in own if would_bind(prover, "op" if "::" in name else "python", name)]


def _served_by_the_plugin(prover: Prover, operation: str) -> list[str]:
    """Return the names that an installed plug-in of ours supplies. The next plug-in takes its place, and must too."""
    return [name for name in _names_in_profiles(prover, operation) if is_served_by_the_plugin(prover.graph, name)]


def draft(path: Path, report: ReportReader, target: Path) -> Drafted:
    judged = model_question.judge(report, config_file.read(path), model_question.Options())
    followed = judged._followed
    assert followed
    if not followed.model or followed.refusals:
        why = [problem.summary for problem in judged.problems] or [gap.reason for gap in judged.gaps]
        raise InputError(f"{path}: {why[0]}; `ixprobe model` tells more")
    reached = _reached_names(followed)
    prover = Prover(report)
    kernels = []
    for operation in dict.fromkeys(need.operation for need in followed.needs):
        is_required = any(need.is_required for need in followed.needs if need.operation == operation)
        for name in _served_by_the_plugin(prover, operation):
            reached[operation][name] = True
        if not is_required and operation not in reached:
            continue
        missing = [
            ops.python_name(name) if "::" in name else name
            for name, is_missing in reached[operation].items()
            if is_missing
        ]
        kernel = Kernel(
            kernel=operation,
            kind="python",
            name="",
            status="missing" if missing else "resolved",
            returns=None,
            nearest=[],
            site=Site(judged.architecture),
            operation=operation,
            replaces=missing,
            cases=_cases(followed, operation),
            others=_candidates(prover, operation),
        )
        kernels.append(kernel)
    if not kernels:
        raise InputError(f"{path}: its layers need none of the operations that ixprobe knows")
    return Drafted(str(target), kernels, targets={}, gaps=judged.gaps)
