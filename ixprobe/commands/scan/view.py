"""The text output of `scan`."""

from ixprobe.commands.show.question import Overview
from ixprobe.render.document import Block, Line
from ixprobe.support.text import count


def scanned(result: Overview) -> list[Block]:
    """Return one line that says where the report was written, and counts what it holds."""
    summary = result.summary
    parts = []
    if summary.stack:
        parts.append(f"SDK {summary.stack} {summary.sdk_version or '(version unknown)'}")
    elif summary.source != "files" and result.sdk:
        parts.append("no GPU stack")
    parts += [count(summary.libraries, "library", "libraries"), count(summary.exports, "export")]
    if result.chains:
        broken = sum(chain.broken for chain in result.chains)
        parts.append(f"{broken} of {count(len(result.chains), 'traced function')} broken")
    if "brief" in result.probes:
        parts.append(count(len(result.problems), "problem"))
    parts.append(count(len(result.gaps), "gap"))
    return [Line(f"wrote {result.report}: {', '.join(parts)}")]
