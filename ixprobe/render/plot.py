"""Draw a chart as inline SVG."""

import html
import itertools
import math
from collections.abc import Iterator, Sequence

from ixprobe.render.document import Chart
from ixprobe.support.text import printable

_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 520, 20, 230  # the edges of the plot, in pixels
_LEGEND_ROW = 18
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#999999")  # colour-blind safe


class _Axis:
    """A logarithmic axis between two powers of ten."""

    def __init__(self, values: Sequence[float], start: int, end: int) -> None:
        self._low = math.floor(math.log10(min(values)))
        self._high = max(math.ceil(math.log10(max(values))), self._low + 1)
        self._start, self._length = start, end - start
        self.ticks = [10.0**power for power in range(self._low, self._high + 1)]

    def pixel(self, value: float) -> int:
        return round(self._start + self._length * (math.log10(value) - self._low) / (self._high - self._low))


def _text(x: int, y: int, text: str, anchor: str, colour: str = "currentColor") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{html.escape(printable(text))}</text>'


def _grid(chart: Chart, across: _Axis, up: _Axis) -> Iterator[str]:
    for tick in across.ticks:
        yield f'<path d="M{across.pixel(tick)} {_TOP}V{_BOTTOM}" stroke="#8884"/>'
        yield _text(across.pixel(tick), _BOTTOM + 16, f"{tick:g}", "middle")
    for tick in up.ticks:
        yield f'<path d="M{_LEFT} {up.pixel(tick)}H{_RIGHT}" stroke="#8884"/>'
        yield _text(_LEFT - 6, up.pixel(tick) + 4, f"{tick:g} {chart.y_label}", "end")
    yield _text((_LEFT + _RIGHT) // 2, _BOTTOM + 34, chart.x_label, "middle")


def svg(chart: Chart) -> str:
    """Return the chart as an <svg> element, with a legend on its right."""
    points = list(itertools.chain(*chart.series.values()))
    across = _Axis([x for x, _ in points], _LEFT, _RIGHT)
    up = _Axis([y for _, y in points], _BOTTOM, _TOP)
    parts = list(_grid(chart, across, up))
    for row, (label, series) in enumerate(chart.series.items()):
        colour = _COLOURS[row % len(_COLOURS)]
        pixels = [(across.pixel(x), up.pixel(y)) for x, y in series]
        corners = " ".join(f"{x},{y}" for x, y in pixels)
        parts.append(f'<polyline points="{corners}" fill="none" stroke="{colour}" stroke-width="2"/>')
        parts += [f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>' for x, y in pixels]
        parts.append(_text(_RIGHT + 16, _TOP + 8 + row * _LEGEND_ROW, label, "start", colour))
    height = max(_BOTTOM + 44, _TOP + len(chart.series) * _LEGEND_ROW)
    return f'<svg width="780" height="{height}" font-size="12" role="img">{"".join(parts)}</svg>'
