"""The text output of `bind`: what each kernel is bound to, and the state of the generated files."""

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


def _choice_line(label: str, binding: Binding) -> Line:
    """Return a kernel's line: its status, the chosen function, its library and its estimated latency."""
    text = f"{label}  {binding.status:8}  {short(binding.name or '')}"
    if binding.optional and not binding.name:
        return Line(f"{text}(optional)", "warn")
    if binding.library:
        text += f"  [{os.path.basename(binding.library)}]"
    estimate = binding.estimates_ms.get(binding.candidate or "")
    if estimate is not None:
        text += f"  {estimate:.4g} ms"
    if binding.verified:
        text += "  verified"
    return Line(text.rstrip(), _TONES[binding.status])


def _rejection_lines(binding: Binding) -> Iterator[Line]:
    for candidate in binding.rejected:
        text = f"not {candidate.name}: {candidate.reason}"
        if candidate.nearest:
            text += f"; nearest: {short(candidate.nearest[0])}"
        yield Line(text, "dim", 2)


def kernels(bound: dict[str, Binding], *, everything: bool = False) -> list[Block]:
    """Return a line for each kernel, with its notes. A note that several kernels share is shown once, at the end.

    Rejected candidates are shown for a kernel that is not bound or has latency estimates, and with `everything`.
    """
    blocks: list[Block] = []
    kernels_by_note: dict[str, list[str]] = defaultdict(list)
    for name, binding in bound.items():
        if binding.note:
            kernels_by_note[binding.note].append(name)
    width = max(map(len, bound), default=0)
    for name, binding in bound.items():
        blocks.append(_choice_line(name.ljust(width), binding))
        if binding.limits:
            blocks.append(Line(binding.limits, "warn", 2))
        if binding.note and len(kernels_by_note[binding.note]) == 1:
            blocks.append(Line(binding.note, "dim", 2))
        if everything or binding.status != "bound" or binding.estimates_ms:
            blocks += _rejection_lines(binding)
    for note, names in kernels_by_note.items():
        if len(names) > 1:
            most = len(names) if everything else _MOST_NAMED
            blocks += fitted(f"{some(names, most)}: {note}", "dim")
    return blocks


def state(result: Bindings, *, only_checked: bool) -> Line:
    """Return a line that says whether the generated files are up to date, are stale, or were just written."""
    tops = list(dict.fromkeys(name.partition("/")[0] for name in result.stale))
    files = f"{', '.join(tops)} in {result._folder}"
    if not result.stale:
        return Line(f"up to date: {result._folder}", "dim")
    if only_checked:
        return Line(f"stale, so run `ixprobe bind`: {files}", "bad")
    if "plugin" in tops and not os.path.exists(os.path.join(result._folder, "plugin", "pyproject.toml")):
        return Line(f"updated {result._folder}, and removed its plug-in, which has no name to replace now", "warn")
    return Line(f"wrote: {files}", "dim")
