"""The `scan` command: read a host, some files or an image into a report.

`sources` decides from the arguments what is to be scanned, and `scanning.runner` runs the probes on it. With
--brief, `brief` reduces the report to a small one for `fleet`. The result is the same overview that `show` gives.
`dispatch` is the probe that stores call chains in the report. `cli` holds the flags, and `view` the summary line.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support import limits
from ixprobe.support.arguments import listed, optional_text, package_names
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.show.question import Overview


def scan(
    paths: AnyPath | Sequence[AnyPath] = (),
    *,
    output: AnyPath | None = None,
    root: AnyPath | None = None,
    sdk: AnyPath | None = None,
    python: AnyPath | None = None,
    packages: str | Sequence[str] = (),
    static: bool = False,
    only: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    jobs: int | None = None,
    timeout: float = limits.CHILD_SECONDS,
    progress: Callable[[str, int, int], None] | None = None,
    image: str | None = None,
    image_platform: str | None = None,
    brief: bool = False,
    trials: bool = False,
) -> Overview:
    """Scan this host, some paths or an image, and write a report. The result's `report` is the report's path."""
    from ixprobe.commands.scan import sources
    from ixprobe.commands.show.question import overview
    from ixprobe.report import store
    from ixprobe.scanning import runner, workers
    from ixprobe.scanning.images.selector import ImageSelector
    from ixprobe.scanning.scan import Options
    from ixprobe.support.progress import report

    options = Options(
        sdk=optional_text(sdk),
        python=optional_text(python),
        packages=package_names(packages),
        static=static,
        trials=trials,
        only=listed(only),
        skip=listed(skip),
        jobs=max(1, jobs or workers.default_jobs()),
        timeout=timeout,
        progress=progress or report,
        checksums=True,
    )
    target = Path(output) if output else None
    if target:  # refuse a bad -o before reading an image, which takes minutes
        store.refuse_to_replace(target)
    selector = ImageSelector(image, image_platform)
    source = sources.choose(listed(paths), root=root, selector=selector, has_python=bool(python))
    if trials and (static or source.kind != "host"):
        raise InputError("--trials runs the stack, so it is only for a scan of this host, and not with --static")
    if not brief:
        return overview(runner.scan_to(target, source, options))

    from ixprobe.commands.scan.brief import write

    return overview(runner.scan_to(target, source, options, condense=write))
