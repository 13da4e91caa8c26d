"""The `init` command: write a first manifest from the user's existing code.

`question` finds the stack's functions that the C++, Python and binaries use, and makes a kernel of each. It also makes
a build target of each C++ source file that defines a Python module. `from_model` does the same for a model's config.
`writing` turns that draft into commented YAML, and
writes it to a new file. `cli` has the flags and the terminal output.
"""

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
    files: AnyPath | Sequence[AnyPath] = (), *, report: AnyPath | None = None, output: AnyPath = DEFAULT_OUTPUT
) -> "Drafted":
    """Write a manifest with a kernel for each of the vendor's functions that this code uses. No file is replaced.

    Given a model's config in place of code, it lists the operations that the model needs, at its sizes.
    """
    from ixprobe.analysis.models import config_file
    from ixprobe.analysis.user_code import code
    from ixprobe.commands import inputs
    from ixprobe.commands.init import from_model, question, writing

    target = Path(output)
    if target.is_symlink() or target.exists():
        raise InputError(f"{target} exists, and init never overwrites a file; name another with -o")
    given = [str(file) for file in listed(files)]
    configs = [Path(path) for path in given if config_file.is_one(Path(path))]
    if configs and len(given) > 1:
        raise InputError(f"{configs[0]} is a model's config, which goes alone; draft your code's manifest apart")
    if configs:
        drafted = from_model.draft(configs[0], inputs.open_any(report), target)
        writing.write_new(target, writing.manifest_text(drafted))
        return drafted
    user_code = code.read(given, cxx_in_folders=True) if given else code.Code()
    stack_report = inputs.open_any(report)
    binaries = inputs.read_files(user_code.binaries) if user_code.binaries else None
    drafted = question.draft(user_code, stack_report, binaries, target)
    writing.write_new(target, writing.manifest_text(drafted))
    return drafted
