"""The commands that choose kernels and build with them."""

from typing import Annotated

import typer

from ixprobe import api
from ixprobe.cli import common
from ixprobe.cli.common import AllOption, Format, FormatOption, HostReportOption, PythonOption, ReportOption
from ixprobe.render import bind_view
from ixprobe.render.document import Line

ManifestArgument = Annotated[str, typer.Argument(metavar="MANIFEST", help="The YAML file of kernels and targets.")]


def bind(
    manifest: ManifestArgument,
    report: ReportOption = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="Default: bindings/ beside the manifest.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if the files are stale.")] = False,
    everything: AllOption = False,
    form: FormatOption = Format.text,
) -> None:
    """Which implementation of each kernel does this stack offer, and how do I link it?

    Example: ixprobe bind kernels.yaml -r corex.tar.gz
    """
    result = api.bind(manifest, report=common.named_report(report), output=output, check=check)
    changed = f"{'stale, so run `ixprobe bind`' if check else 'wrote'}: {', '.join(result.stale)} in {result._folder}"
    state = Line(
        changed if result.stale else f"up to date: {result._folder}", "bad" if check and result.stale else "dim"
    )
    common.answer(
        result,
        form,
        lambda: bind_view.kernels(result.kernels, everything),
        [state, *common.warning_lines(result.warnings)],
    )


def build(
    manifest: ManifestArgument,
    report: HostReportOption = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="DIR", help="Default: prebuilt/ beside the manifest.")
    ] = None,
    python: PythonOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Bind, compile the manifest's extensions, and check them.

    Example: ixprobe build kernels.yaml --python /usr/bin/python3
    """
    result = api.build(
        manifest,
        report=report and common.named_report(report),
        output=output,
        python=python,
        progress=lambda step: common.remark(Line(f"{step}...", "dim")),
    )
    common.answer(result, form, lambda: bind_view.built(result), common.warning_lines(result.warnings))


def alltoall(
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
    result = api.alltoall(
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
        report=report if system or points else common.named_report(report),
        points=points,
        kernel=kernel,
        nodes=nodes,
    )
    common.answer(result, form, lambda: bind_view.alltoall(result), common.warning_lines(result.warnings))
