"""The terminal output of `build`."""

from ixprobe.commands.bind.view import kernels
from ixprobe.commands.build.building import Built
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table
from ixprobe.support.text import joined


def built(result: Built) -> list[Block]:
    """Return the kernels that did not bind, each target's compiler errors and problems, and a table of targets."""
    blocks = kernels({name: binding for name, binding in result.kernels.items() if binding.severity})
    for target in result.targets:
        if target.compiler_output:
            blocks.append(Heading(f"{target.name} did not compile", "bad"))
            blocks += [Line(text, indent=1, is_verbatim=True) for text in target.compiler_output]
        blocks += problems.in_full(target.problems)
    rows = [[target.name, target.status, joined("; ", target.path, target.reason)] for target in result.targets]
    return [*blocks, Heading("Targets"), Table(["target", "status", ""], rows)]
