"""The command-line interface of `alltoall`."""

from typing import Annotated

import typer

from ixprobe.commands import alltoall as verb
from ixprobe.commands import common
from ixprobe.commands.common import (
    Format,
    FormatOption,
    ReportOption,
)

SCANS = False  # tells main.py not to add the scan flags to this command


def command(
    table: Annotated[
        list[str], typer.Option(metavar="FILE[=KERNEL,...]", help="Parquet or CSV; repeat it, best first.")
    ],
    op: Annotated[str, typer.Option("--op", metavar="OP", help="Such as alltoall_dispatch or alltoall_combine.")],
    quant: Annotated[str, typer.Option(metavar="Q", help="Such as bfloat16, fp8 or nvfp4.")],
    hidden_size: Annotated[int, typer.Option(metavar="N")],
    topk: Annotated[int, typer.Option(metavar="N")],
    experts: Annotated[int, typer.Option(metavar="N")],
    ep: Annotated[int, typer.Option(metavar="N", help="The expert-parallel size.")],
    tokens: Annotated[list[int] | None, typer.Option(metavar="N", help="Repeat it for a table of the curve.")] = None,
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="The MoE backend, such as WIDEEP.")] = None,
    system: Annotated[str | None, typer.Option(metavar="FILE", help="The machine, instead of a report's.")] = None,
    report: ReportOption = None,
    points: Annotated[bool, typer.Option("--points", help="List one slice's measured points.")] = False,
    kernel: Annotated[str | None, typer.Option(metavar="NAME", help="With --points.")] = None,
    nodes: Annotated[int | None, typer.Option(metavar="N", help="With --points.")] = None,
    form: FormatOption = Format.text,
) -> None:
    """Which all-to-all kernel, at what latency?

    Example: ixprobe alltoall --table perf.parquet --system gb200.yaml --op alltoall_dispatch --quant nvfp4
    --tokens 100 --hidden-size 7168 --topk 8 --experts 256 --ep 8
    """
    from ixprobe.commands.alltoall import view

    needs_report = not system and not points  # a report only serves to describe the machine
    result = verb.alltoall(
        table,
        op=op,
        quant=quant,
        hidden_size=hidden_size,
        topk=topk,
        experts=experts,
        ep=ep,
        tokens=tokens or (),
        backend=backend,
        system=system,
        report=common.named_report(report) if needs_report else report,
        points=points,
        kernel=kernel,
        nodes=nodes,
    )
    common.answer(result, form, lambda: view.alltoall(result), common.warning_lines(result.warnings))
