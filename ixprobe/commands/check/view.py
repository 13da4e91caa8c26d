"""The screen of `check`."""

from collections import Counter, defaultdict

from ixprobe.commands.check.result import Checked, FileVerdict, LoadedLibrary
from ixprobe.render import problems
from ixprobe.render.document import Block, Line, Tone, Tree
from ixprobe.support.text import count, joined

_TONES: dict[str, Tone] = {"ok": "good", "fails": "bad", "unknown": "warn"}


def _tree(libraries: list[LoadedLibrary]) -> Tree:
    root, *needs = libraries
    under: dict[str | None, list[Tree]] = defaultdict(list)
    for each in needs:
        if each.path:
            node = Tree(f"{each.name} => {each.path} ({each.rule})", children=under[each.path])
        else:
            node = Tree(f"{each.name}: {each.rule}", "bad")
        under[each.needed_by].append(node)
    return Tree(root.name, children=under[root.path])


def _verdict(file: FileVerdict) -> Line:
    statuses = Counter(each.status for each in file.imports if each.status != "resolved")
    lacking = [f"{number} {status}" for status, number in sorted(statuses.items())]
    counts = joined(", ", count(len(file.imports), "import"), *lacking)
    return Line(f"{file.verdict}: {file.path} ({joined('; ', counts, *file.notes)})", _TONES[file.verdict])


def checked(result: Checked, *, tree: bool, everything: bool) -> list[Block]:
    blocks: list[Block] = []
    for file in result.files:
        blocks.append(_verdict(file))
        if tree and file.libraries:
            blocks.append(_tree(file.libraries))
    return blocks + problems.in_full(result.problems, everything=everything)
