"""A first manifest, from the code that I already have."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.init.question import Drafted

DEFAULT_OUTPUT = "kernels.yaml"


def init(
    files: AnyPath | Sequence[AnyPath], *, report: AnyPath | None = None, output: AnyPath = DEFAULT_OUTPUT
) -> "Drafted":
    """Write a manifest with a kernel for each of the vendor's functions that this code uses. No file is replaced."""
    from ixprobe.analysis.user_code import code
    from ixprobe.commands import inputs
    from ixprobe.commands.init import question, writing

    target = Path(output)
    if target.is_symlink() or target.exists():
        raise InputError(f"{target} exists, and init never overwrites a file; name another with -o")
    own = code.read([str(file) for file in listed(files)], cxx_in_folders=True)
    stack_report = inputs.open_any(report)
    drafted = question.draft(own, stack_report, inputs.read_files(own.binaries) if own.binaries else None, target)
    writing.write_new(target, writing.manifest_text(drafted))
    return drafted
