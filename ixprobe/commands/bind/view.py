"""The screens of `bind`, `build` and `alltoall`."""

import os
from collections import Counter
from typing import TYPE_CHECKING

from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Heading, Line, Table, Tone

if TYPE_CHECKING:
    from ixprobe.analysis.binding.result import Binding
    from ixprobe.commands.alltoall.question import AllToAll
    from ixprobe.commands.build.building import Built

_TONES: dict[str, Tone] = {"bound": "good", "fallback": "plain", "missing": "bad", "unknown": "warn"}


def kernels(bound: dict[str, "Binding"], everything: bool) -> list[Block]:
    """Why a candidate lost is shown where the stack gave nothing, or with --all."""
    blocks: list[Block] = []
    notes = Counter(binding.note for binding in bound.values() if binding.note)
    width = max(map(len, bound), default=0)
    for name, binding in bound.items():
        chosen = short(binding.name or "") + (f"  [{os.path.basename(binding.library)}]" if binding.library else "")
        if (estimate := binding.estimates_ms.get(binding.candidate or "")) is not None:
            chosen += f"  {estimate:.4g} ms"
        text = f"{name:{width}}  {binding.status:8}  {chosen or '(optional)' * binding.optional}".rstrip()
        blocks.append(Line(text, "warn" if binding.optional and not binding.name else _TONES[binding.status]))
        blocks += [Line(binding.note, "dim", 2)] if binding.note and notes[binding.note] == 1 else []
        for each in binding.rejected if everything or binding.status != "bound" or binding.estimates_ms else ():
            nearest = f"; nearest: {short(each.nearest[0])}" if each.nearest else ""
            blocks.append(Line(f"not {each.name}: {each.reason}{nearest}", "dim", 2))
    return blocks + [Line(f"{number} kernels: {note}", "dim") for note, number in notes.items() if number > 1]


def built(result: "Built") -> list[Block]:
    from ixprobe.commands.check.view import findings

    blocks = kernels(
        {name: each for name, each in result.kernels.items() if not each.name and not each.optional}, False
    )
    for target in result.targets:
        if target.compiler_output:
            blocks += [
                Heading(f"{target.name} did not compile", "bad"),
                *(Line(text, indent=1) for text in target.compiler_output),
            ]
        blocks += findings(target.problems, False)
    rows = [[each.name, each.status, "; ".join(filter(None, [each.path, each.reason]))] for each in result.targets]
    return [*blocks, Heading("Targets"), Table(["target", "status", ""], rows)]


def alltoall(result: "AllToAll") -> list[Block]:
    if not result.kernel:
        return [Line("kernel: unknown", "warn")]
    blocks: list[Block] = [Line(f"kernel: {result.kernel}" + (f" ({result.rule})" if result.rule else ""))]
    rows = [
        [str(each.tokens), "-" if each.latency_ms is None else f"{each.latency_ms:.6g}", each.basis or "missing"]
        for each in result.points
    ]
    blocks += [Table(["tokens", "latency (ms)", "basis"], rows)] * bool(rows)
    blocks += [Line(f"missing: {result.missing}", "bad")] * bool(result.missing)
    for key in result.nearest:
        differing = [f"{name}={value}" for name, value in key.items() if result.key and result.key[name] != value]
        blocks.append(Line(f"nearest: the same with {' '.join(differing)}", indent=1))
    return blocks
