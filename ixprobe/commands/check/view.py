"""The screen of `check`."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ixprobe.commands.check.result import Checked, FileVerdict, LoadedLibrary
from ixprobe.render import problems
from ixprobe.render.document import Block, Line, Tone, Tree
from ixprobe.support.text import count, joined, some

_TONES: dict[str, Tone] = {"fails": "bad", "unknown": "warn", "ok": "good"}
_MOST_FILES = 20
_MOST_OUTSIDE = 12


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
    if file.path.endswith(".py"):
        counts = count(len(file.problems), "problem")
    return Line(f"{file.verdict}: {file.path} ({joined('; ', counts, *file.notes)})", _TONES[file.verdict])


def _tally(files: list[FileVerdict]) -> Line:
    verdicts: Counter[str] = Counter(file.verdict for file in files)
    worst = min(verdicts, key=list(_TONES).index)
    numbers = ", ".join(f"{word}: {verdicts[word]:,}" for word in _TONES if verdicts[word])
    return Line(f"{count(len(files), 'file')}; {numbers} (--all)", _TONES[worst])


def _files(result: Checked, *, tree: bool, everything: bool) -> Iterator[Block]:
    if len(result.files) > _MOST_FILES and not (tree or everything):
        yield _tally(result.files)
        return
    for file in result.files:
        yield _verdict(file)
        if tree and file.libraries:
            yield _tree(file.libraries)
    if not result.files:
        yield Line("ok", "good")


def checked(result: Checked, *, tree: bool, everything: bool) -> list[Block]:
    blocks = [*_files(result, tree=tree, everything=everything), *(Line(note, "dim") for note in result.notes)]
    if result.outside:
        outside = some(result.outside, len(result.outside) if everything else _MOST_OUTSIDE)
        blocks.append(Line(f"outside the stack, so not judged: {outside}", "dim"))
    return blocks + problems.in_full(result.problems, everything=everything)
