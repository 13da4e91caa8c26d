"""The screen of `bind`."""

import os
from collections import defaultdict
from collections.abc import Iterator

from ixprobe.analysis.binding.result import Binding, Bindings
from ixprobe.formats.cxx.spelling import short
from ixprobe.render.document import Block, Line, Tone
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import some

_TONES: dict[str, Tone] = {"bound": "good", "fallback": "plain", "missing": "bad", "unknown": "warn"}
_MOST_NAMED = 6


def _choice(label: str, binding: Binding) -> Line:
    text = f"{label}  {binding.status:8}  {short(binding.name or '')}"
    if binding.optional and not binding.name:
        return Line(f"{text}(optional)", "warn")
    if binding.library:
        text += f"  [{os.path.basename(binding.library)}]"
    estimate = binding.estimates_ms.get(binding.candidate or "")
    if estimate is not None:
        text += f"  {estimate:.4g} ms"
    return Line(text.rstrip(), _TONES[binding.status])


def _losers(binding: Binding) -> Iterator[Line]:
    for each in binding.rejected:
        text = f"not {each.name}: {each.reason}"
        if each.nearest:
            text += f"; nearest: {short(each.nearest[0])}"
        yield Line(text, "dim", 2)


def kernels(bound: dict[str, Binding], *, everything: bool = False) -> list[Block]:
    """Why a candidate lost is shown where the stack gave nothing, or with --all."""
    blocks: list[Block] = []
    noted: dict[str, list[str]] = defaultdict(list)
    for name, binding in bound.items():
        if binding.note:
            noted[binding.note].append(name)
    width = max(map(len, bound), default=0)
    for name, binding in bound.items():
        blocks.append(_choice(name.ljust(width), binding))
        if binding.note and len(noted[binding.note]) == 1:
            blocks.append(Line(binding.note, "dim", 2))
        if everything or binding.status != "bound" or binding.estimates_ms:
            blocks += _losers(binding)
    for note, names in noted.items():
        if len(names) > 1:
            blocks += fitted(f"{some(names, len(names) if everything else _MOST_NAMED)}: {note}", "dim")
    return blocks


def state(result: Bindings, *, only_checked: bool) -> Line:
    files = f"{', '.join(result.stale)} in {result._folder}"
    if not result.stale:
        return Line(f"up to date: {result._folder}", "dim")
    if only_checked:
        return Line(f"stale, so run `ixprobe bind`: {files}", "bad")
    return Line(f"wrote: {files}", "dim")
