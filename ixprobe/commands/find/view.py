"""The terminal output of `find`."""

from ixprobe.commands.find.query import Match
from ixprobe.commands.find.question import Found
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.render.document import Block, Heading, Line, Table
from ixprobe.support.text import count, joined, some


def _name_and_signature(match: Match) -> str:
    name = joined("@", match.name, match.version)
    signature = (match.signature or "").replace(OVERLOAD_SEPARATOR, " or ")
    if signature.startswith("("):
        return name + signature
    return joined(" = ", name, signature)


def _remark(match: Match) -> str:
    """Return the last column: a source location, a kernel's architectures, or whether a symbol is weak or data."""
    if match.location:
        return match.location
    if match.architectures:
        return ", ".join(match.architectures)
    words = []
    if match.binding == "weak":
        words.append("weak")
    if match.type in ("object", "tls"):
        words.append("data")
    return " ".join(words)


def _row(match: Match) -> list[str]:
    without_library = {"python": "Python", "op": "torch.ops"}
    return [match.library or without_library[match.kind], match.kind, _name_and_signature(match), _remark(match)]


def _table(hits: list[Match], most: int | None) -> list[Block]:
    rows = sorted(map(_row, hits), key=lambda row: row[0])
    blocks: list[Block] = [Table(["library", "kind", "name", ""], rows[:most], grouped=True)]
    if most and len(rows) > most:
        blocks.append(Line(f"and {len(rows) - most:,} more: narrow the search, or add --all", "dim"))
    return blocks


def matches(result: Found, most: int | None) -> list[Block]:
    """Return a table of the matches for each pattern, with at most `most` rows each. None shows all."""
    if len(result.patterns) == 1:
        return _table(result.matches, most)
    blocks: list[Block] = []
    for answer in result.patterns:
        pattern_matches = [match for match in result.matches if match.pattern == answer.pattern]
        if pattern_matches:
            blocks += [Heading(f"{answer.pattern}:"), *_table(pattern_matches, most)]
    return blocks


def remarks(result: Found) -> list[Line]:
    """Return the lines for stderr: each pattern's count or, for a miss, its importers and nearest names."""
    lines = []
    for answer in result.patterns:
        subject = answer.pattern or "the filter"
        if answer.matches:
            lines.append(Line(f"{subject}: {count(answer.matches, 'match', 'matches')}", "dim"))
            continue
        if answer.status == "unknown":
            lines.append(Line(f"{subject}: unknown: no match in what was read, and it may be in a gap", "warn"))
        else:
            lines.append(Line(f"{subject}: no match", "bad"))
        if answer.imported_by:
            lines.append(Line(f"imported by {some(answer.imported_by)}", indent=1))
        lines += [Line(f"nearest: {name}", indent=1) for name in answer.nearest]
    return lines + [Line(note, "warn") for note in result.notes]
