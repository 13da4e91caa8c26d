"""The terminal output of `alltoall`."""

from ixprobe.analysis.binding.latency import Point
from ixprobe.commands.alltoall.question import AllToAll
from ixprobe.render.document import Block, Line, Table


def _row(point: Point) -> list[str]:
    latency = "-" if point.latency_ms is None else f"{point.latency_ms:.6g}"
    return [str(point.tokens), latency, point.basis or "missing"]


def alltoall(result: AllToAll) -> list[Block]:
    """Return the chosen kernel, a table of latencies, and the nearest slices if the wanted one is missing."""
    if not result.kernel:
        return [Line("kernel: unknown", "warn")]
    title = f"kernel: {result.kernel}"
    if result.rule:
        title += f" ({result.rule})"
    blocks: list[Block] = [Line(title)]
    if result.points:
        blocks.append(Table(["tokens", "latency (ms)", "basis"], list(map(_row, result.points))))
    if result.missing:
        blocks.append(Line(f"missing: {result.missing}", "bad"))
    for key in result.nearest:
        differing = [f"{name}={value}" for name, value in key.items() if result.key and result.key[name] != value]
        blocks.append(Line(f"nearest: the same with {' '.join(differing)}", indent=1))
    return blocks
