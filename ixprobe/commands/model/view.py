"""The screen of `model`: the verdict, one line for each kind of layer, and the problems."""

from collections import Counter

from ixprobe.analysis.models.layers import WORST_FIRST, Layer
from ixprobe.commands.model.question import Judged
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Tone
from ixprobe.render.wrapping import fitted
from ixprobe.support.text import count, joined

_VERDICTS = {"ok": "should run", "fails": "will not run", "unknown": "not certain"}
_TONES: dict[str, Tone] = {"ok": "good", "fails": "bad", "unknown": "warn", "broken": "bad", "torch": "plain"}
_WIDTH = 80
_WIDEST_NAME = 32
_PROBLEMS_SHOWN = 3


def _heading(result: Judged) -> list[Block]:
    statuses = Counter(layer.status for layer in result.layers)
    tally = ", ".join(f"{statuses[status]} {status}" for status in WORST_FIRST if statuses[status])
    capability = result.capability and f"capability {result.capability}"
    if result.is_capability_assumed:
        capability = f"{capability} (assumed)"
    facts = [joined(" ", result.framework, result.version), result.platform, capability, result.dtype]
    heading: list[Block] = [
        Heading(f"{_VERDICTS[result.verdict]}: {result.architecture}", _TONES[result.verdict]),
        *fitted(joined("; ", *facts), "dim"),
    ]
    if result.layers:
        heading += fitted(f"{count(len(result.layers), 'kind')} of layer: {tally}", "dim")
    return heading


def _layer_line(layer: Layer, name_width: int) -> Line:
    text = f"{layer.status:7} {layer.name:{name_width}}  {layer.reason}"
    room = _WIDTH - 2
    if len(text) > room:
        text = f"{text[: room - 3]}..."
    return Line(text, _TONES.get(layer.status, "good"), 1)


def _whole_layer(layer: Layer) -> list[Line]:
    lines = [Line(f"{layer.status} {layer.name}", _TONES.get(layer.status, "good"), 1)]
    if layer.uses:
        lines += fitted(f"through {', '.join(layer.uses)}", "dim", 2)
    if layer.status == "torch":
        lines += fitted(layer.reason, indent=2)
    for end in layer.ends:
        lines += fitted(joined(", if ", f"{end.status}: {end.name}", end.condition), indent=2)
    return lines


def screen(result: Judged, *, everything: bool) -> list[Block]:
    if everything:
        lines = [line for layer in result.layers for line in _whole_layer(layer)]
        return [*_heading(result), *lines, *problems.in_full(result.problems, everything=True)]
    name_width = min(max((len(layer.name) for layer in result.layers), default=0), _WIDEST_NAME)
    lines = [_layer_line(layer, name_width) for layer in result.layers]
    blocks = [*_heading(result), *lines, *problems.in_order(result.problems, most=_PROBLEMS_SHOWN)]
    if any(problem.severity == "error" and problem.cause in ("op", "attribute") for problem in result.problems):
        blocks.append(Line("next: `ixprobe init CONFIG` starts a plug-in that supplies missing kernels", "dim"))
    return blocks
