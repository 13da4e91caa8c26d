"""The screen of `find`."""

from ixprobe.commands.find.query import Match
from ixprobe.commands.find.question import Found
from ixprobe.formats.python.runtime_names import OVERLOAD_SEPARATOR
from ixprobe.render.document import Block, Heading, Line, Table
from ixprobe.support.text import count, joined, some


def _name(match: Match) -> str:
    name = joined("@", match.name, match.version)
    signature = (match.signature or "").replace(OVERLOAD_SEPARATOR, " or ")
    if signature.startswith("("):
        return name + signature
    return joined(" = ", name, signature)


def _remark(match: Match) -> str:
    if match.location or match.architectures:
        return match.location or ", ".join(match.architectures or ())
    words = []
    if match.binding == "weak":
        words.append("weak")
    if match.type in ("object", "tls"):
        words.append("data")
    return " ".join(words)


def _row(match: Match) -> list[str]:
    without_library = {"python": "Python", "op": "torch.ops"}
    return [match.library or without_library[match.kind], match.kind, _name(match), _remark(match)]


def _table(found: list[Match], most: int | None) -> list[Block]:
    rows = sorted(map(_row, found), key=lambda row: row[0])
    blocks: list[Block] = [Table(["library", "kind", "name", ""], rows[:most], grouped=True)]
    if most and len(rows) > most:
        blocks.append(Line(f"and {len(rows) - most:,} more: narrow the search, or add --all", "dim"))
    return blocks


def matches(found: Found, most: int | None) -> list[Block]:
    if len(found.patterns) == 1:
        return _table(found.matches, most)
    blocks: list[Block] = []
    for answer in found.patterns:
        own = [match for match in found.matches if match.pattern == answer.pattern]
        if own:
            blocks += [Heading(f"{answer.pattern}:"), *_table(own, most)]
    return blocks


def remarks(found: Found) -> list[Line]:
    lines = []
    for answer in found.patterns:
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
    return lines + [Line(note, "warn") for note in found.notes]
