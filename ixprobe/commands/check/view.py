"""The text output of `check`: a verdict for each file, and then the problems."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ixprobe.commands.check.result import Checked, FileVerdict, LoadedLibrary
from ixprobe.render import problems
from ixprobe.render.document import Block, Line, Tone, Tree
from ixprobe.support.text import count, joined, some

_TONES: dict[str, Tone] = {"fails": "bad", "unknown": "warn", "ok": "good"}  # the worst verdict first
_VERDICTS = {0: "ok", 1: "fails", 3: "unknown"}
_MOST_FILES = 20
_MOST_OUTSIDE = 12


def _dependency_tree(libraries: list[LoadedLibrary]) -> Tree:
    """Build the tree of a file's dependencies. The first of `libraries` is the file itself."""
    root, *dependencies = libraries
    # By the path of the parent. A node shares its list with this dict, so children added later reach it too.
    children: dict[str | None, list[Tree]] = defaultdict(list)
    for library in dependencies:
        if library.path:
            node = Tree(f"{library.name} => {library.path} ({library.rule})", children=children[library.path])
        else:
            node = Tree(f"{library.name}: {library.rule}", "bad")
        children[library.needed_by].append(node)
    return Tree(root.name, children=children[root.path])


def _verdict_line(file: FileVerdict) -> Line:
    statuses = Counter(imported.status for imported in file.imports if imported.status != "resolved")
    unresolved = [f"{number} {status}" for status, number in sorted(statuses.items())]
    counts = joined(", ", count(len(file.imports), "import"), *unresolved)
    if file.path.endswith(".py"):
        counts = count(len(file.problems), "problem")
    return Line(f"{file.verdict}: {file.path} ({joined('; ', counts, *file.notes)})", _TONES[file.verdict])


def _tally(files: list[FileVerdict]) -> Line:
    """Return one line that counts the files with each verdict, in the tone of the worst."""
    verdicts: Counter[str] = Counter(file.verdict for file in files)
    worst = min(verdicts, key=list(_TONES).index)
    numbers = ", ".join(f"{word}: {verdicts[word]:,}" for word in _TONES if verdicts[word])
    return Line(f"{count(len(files), 'file')}; {numbers} (--all)", _TONES[worst])


def _overall_verdict(result: Checked) -> list[Line]:
    """Return the verdict if no file's line gives it, as when an overlay breaks the stack's own files."""
    word = _VERDICTS[result.exit_code]
    if result.files and (word == "ok" or any(file.verdict == word for file in result.files)):
        return []
    return [Line(word, _TONES[word])]


def _file_blocks(result: Checked, *, tree: bool, everything: bool) -> Iterator[Block]:
    if len(result.files) > _MOST_FILES and not (tree or everything):
        yield _tally(result.files)
        return
    for file in result.files:
        yield _verdict_line(file)
        if tree and file.libraries:
            yield _dependency_tree(file.libraries)


def checked(result: Checked, *, tree: bool, everything: bool) -> list[Block]:
    """Return the output of `check`. `tree` adds each binary's dependencies, and `everything` shortens no list."""
    blocks = [*_overall_verdict(result), *_file_blocks(result, tree=tree, everything=everything)]
    blocks += [Line(note, "dim") for note in result.notes]
    if result.outside:
        outside = some(result.outside, len(result.outside) if everything else _MOST_OUTSIDE)
        blocks.append(Line(f"outside the stack, so not judged: {outside}", "dim"))
    return blocks + problems.in_full(result.problems, everything=everything)
