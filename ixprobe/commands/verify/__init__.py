"""The `verify` command: which candidates are right on the device, and how fast are they?

`question` plans the work and gathers its results, `running` talks to the child that calls the kernels, and `view`
makes the table and the page.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support import limits
from ixprobe.support.arguments import listed, optional_text
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.verify.question import Verified


def verify(
    manifest: AnyPath,
    *,
    python: AnyPath | None = None,
    device: str | None = None,
    kernels: str | Sequence[str] = (),
    timeout: float = limits.CASE_SECONDS,
    output: AnyPath | None = None,
    case: str | None = None,
) -> Verified:
    """Run each candidate of a manifest against its operation's reference, and write the results."""
    from ixprobe.commands.verify.question import Request, verify_manifest

    request = Request(
        manifest=str(manifest),
        python=optional_text(python),
        device=device,
        kernels=listed(kernels),
        timeout=timeout,
        output=optional_text(output),
        case=case,
    )
    return verify_manifest(request)
