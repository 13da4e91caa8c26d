"""Read a host, files or an image into a report."""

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
) -> Overview:
    """Scan this host, some paths or an unpacked image. The result's `report` is where the report was written."""
    from ixprobe.commands.show.question import overview
    from ixprobe.scanning import runner, source, workers
    from ixprobe.scanning.scan import Options, no_progress

    given: list[AnyPath] = listed(paths)
    if given and (root or python):
        raise InputError(f"paths are only read, so they do not go with {'--root' if root else '--python'}")
    options = Options(
        sdk=optional_text(sdk),
        python=optional_text(python),
        packages=package_names(packages),
        static=static,
        only=listed(only),
        skip=listed(skip),
        jobs=max(1, jobs or workers.default_jobs()),
        timeout=timeout,
        progress=progress or no_progress,
    )
    if given:
        scanned = source.of_files(given)
    elif root:
        scanned = source.of_image(root)
    else:
        scanned = source.Source("host")
    return overview(runner.scan_to(Path(output) if output else None, scanned, options))
