"""The screen of `find`."""

from ixprobe.commands.find.question import Found, Match
from ixprobe.render.document import Block, Line, Table
from ixprobe.report.tables import OVERLOAD_SEPARATOR
from ixprobe.support.text import count, some


def _row(match: Match) -> list[str]:
    name = match.name + (f"@{match.version}" if match.version else "")
    if match.signature:
        signature = match.signature.replace(OVERLOAD_SEPARATOR, " or ")
        name += signature if signature.startswith("(") else f" = {signature}"
    extra = match.location or ", ".join(match.architectures or ())
    extra = extra or "weak " * (match.binding == "weak") + "data" * (match.type in ("object", "tls"))
    return [match.library or ("Python" if match.kind == "python" else "torch.ops"), match.kind, name, extra]


def matches(found: Found, most: int | None) -> list[Block]:
    rows = sorted(map(_row, found.matches), key=lambda row: row[0])
    blocks: list[Block] = [Table(["library", "kind", "name", ""], rows[:most], grouped=True)]
    if most and len(rows) > most:
        blocks.append(Line(f"and {len(rows) - most:,} more: narrow the search, or add --all", "dim"))
    return blocks


def remarks(found: Found) -> list[Line]:
    lines = []
    for answer in found.patterns:
        subject = answer.pattern or "the filter"
        if answer.matches:
            lines.append(Line(f"{subject}: {count(answer.matches, 'match', 'matches')}", "dim"))
            continue
        lines.append(Line(f"{subject}: no match" + " in what was read" * bool(found.gaps), "bad"))
        if answer.imported_by:
            lines.append(Line(f"imported by {some(answer.imported_by)}", indent=1))
        lines += [Line(f"nearest: {name}", indent=1) for name in answer.nearest]
    return lines + [Line(note, "warn") for note in found.notes]
