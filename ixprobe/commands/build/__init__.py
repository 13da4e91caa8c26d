"""The `build` command: bind a manifest, compile its targets into torch extensions, and check that they will load.

`needs` checks that the stack has what a target requires before anything is compiled. `building` then runs the script
`compile_extension` in the stack's interpreter, checks the result as `check` does, and copies it to the output folder
only if it passes. `view` renders the result, and `cli` has the flags.
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.build.building import Built
    from ixprobe.report.assumptions import Assumed


def build(
    manifest: AnyPath,
    *,
    report: AnyPath | None = None,
    output: AnyPath | None = None,
    python: AnyPath | None = None,
    progress: Callable[[str], None] = lambda step: None,
    platform: str | None = None,
    assume: Assumed = (),
) -> Built:
    """Bind the manifest, compile each target in the stack's interpreter, and keep the extensions that will load."""
    from ixprobe.analysis.binding import outputs
    from ixprobe.analysis.binding.bindings import bind_manifest
    from ixprobe.analysis.binding.manifest import read_manifest
    from ixprobe.analysis.binding.selection import Chooser
    from ixprobe.analysis.binding.verification import ranking
    from ixprobe.commands import inputs
    from ixprobe.commands.build import building, needs

    parsed = read_manifest(Path(manifest))
    needs.check_manifest(parsed)
    folder = Path(output or parsed.built_folder)
    progress("binding")
    if report:
        stack_report = inputs.open_any(report)
    else:
        stack_report = inputs.this_host(python, inputs.HostScan(with_python=parsed.needs_python))
    stack_report = inputs.assuming(stack_report, platform, assume)
    interpreter = building.interpreter(stack_report, python)
    evidence = ranking.read_evidence(parsed, stack_report)
    bindings = bind_manifest(parsed, stack_report, Chooser(stack_report, ranking.only_failures(evidence)))
    bindings = outputs.settle(bindings, parsed, folder, check=False)
    builder = building.Builder(bindings, stack_report, python=interpreter, output=folder)
    return builder.build_all(parsed.targets, starting=lambda name: progress(f"building {name}"))
