"""The flags of `model`."""

from typing import Annotated

import typer

from ixprobe.commands import common
from ixprobe.commands import model as verb
from ixprobe.commands.common import (
    AllOption,
    AssumeOption,
    Format,
    FormatOption,
    HostReportOption,
    PlatformOption,
    PythonOption,
)


def command(
    config: Annotated[str, typer.Argument(metavar="CONFIG", help="A model's config.json, or its folder.")],
    report: HostReportOption = None,
    python: PythonOption = None,
    framework: Annotated[
        str | None, typer.Option(metavar="NAME", help="vllm, sglang or transformers. Default: the first installed.")
    ] = None,
    dtype: Annotated[str, typer.Option(metavar="NAME", help="auto, float16, bfloat16 or float32.")] = "auto",
    tensor_parallel: Annotated[int, typer.Option(metavar="N", help="The number of devices that share each layer.")] = 1,
    everything: AllOption = False,
    platform: PlatformOption = None,
    assume: AssumeOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Will this model run on this stack, and which layers will be slow?

    Example: ixprobe model Qwen3-8B/config.json
    """
    from ixprobe.commands.model import view

    result = verb.model(
        config,
        report=common.named_report(report) if report else None,
        python=python,
        framework=framework,
        dtype=dtype,
        tensor_parallel=tensor_parallel,
        platform=platform,
        assume=assume or (),
    )
    remarks = common.interpreter_lines(result._interpreter)
    common.answer(result, form, lambda: view.screen(result, everything=everything), remarks)
