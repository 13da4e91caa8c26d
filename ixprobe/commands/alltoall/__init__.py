"""The `alltoall` command: which all-to-all kernel TensorRT-LLM picks for a mixture-of-experts layer, and its latency.

`question` chooses the kernel from the machine and the layer, and estimates the latency from a measured curve. `tables`
reads those curves from Parquet or CSV files. A slice is the set of rows with one `Key`, and its curve maps token counts
to latencies. `view` renders the result, and `cli` has the flags.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.alltoall.question import AllToAll


def alltoall(
    tables: AnyPath | Sequence[AnyPath],
    *,
    op: str,
    quant: str,
    hidden_size: int,
    topk: int,
    experts: int,
    ep: int,
    tokens: int | Sequence[int] = (),
    backend: str | None = None,
    system: AnyPath | None = None,
    report: AnyPath | None = None,
    points: bool = False,
    kernel: str | None = None,
    nodes: int | None = None,
) -> AllToAll:
    """Return the all-to-all kernel and latency for a machine and a layer; with `points`, one slice's measurements."""
    from ixprobe.commands.alltoall import question
    from ixprobe.commands.alltoall.tables import Tables, TableSource

    sources = Tables([TableSource.parse(str(table)) for table in listed(tables)])
    layer = question.Layer(op, quant, hidden_size, topk, experts, ep)
    if points:
        return question.measured_points(sources, layer, kernel, nodes)
    if system and report:
        raise InputError("give --system or -r, not both")
    if kernel or nodes is not None:
        raise InputError("--kernel and --nodes go with --points")
    question.check_query(layer, listed(tokens))
    if system:
        return question.latency(sources, question.read_system(Path(system)), layer, backend, listed(tokens))
    from ixprobe.commands import inputs

    return question.latency(sources, question.machine_in(inputs.open_any(report)), layer, backend, listed(tokens))
