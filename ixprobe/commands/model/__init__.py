"""The `model` command: will this model run on this stack, and which layers will be slow?

`question` follows the model with `analysis.models`, and turns what it reaches into problems. `view` has the screen, and
`cli` the flags.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.model.question import Judged
    from ixprobe.report.assumptions import Assumed


def model(
    config: AnyPath,
    *,
    report: AnyPath | None = None,
    python: AnyPath | None = None,
    framework: str | None = None,
    dtype: str = "auto",
    tensor_parallel: int = 1,
    platform: str | None = None,
    assume: Assumed = (),
) -> Judged:
    """Tell how each kind of layer of a model computes on a stack. `config` is its config.json or its folder."""
    from ixprobe.analysis.models import config_file
    from ixprobe.commands import inputs
    from ixprobe.commands.model import question

    options = question.checked_options(framework, dtype, tensor_parallel)
    read = config_file.read(Path(config))
    opened = inputs.report_or_host(report, python, question.extent_for(options))
    return question.judge(inputs.assuming(opened, platform, assume), read, options)
