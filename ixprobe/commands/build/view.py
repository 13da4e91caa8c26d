"""The screen of `build`."""

from ixprobe.commands.bind.view import kernels
from ixprobe.commands.build.building import Built
from ixprobe.render import problems
from ixprobe.render.document import Block, Heading, Line, Table
from ixprobe.support.text import joined


def built(result: Built) -> list[Block]:
    blocks = kernels({name: binding for name, binding in result.kernels.items() if binding.severity})
    for target in result.targets:
        if target.compiler_output:
            blocks.append(Heading(f"{target.name} did not compile", "bad"))
            blocks += [Line(text, indent=1, is_verbatim=True) for text in target.compiler_output]
        blocks += problems.in_full(target.problems)
    rows = [[each.name, each.status, joined("; ", each.path, each.reason)] for each in result.targets]
    return [*blocks, Heading("Targets"), Table(["target", "status", ""], rows)]
