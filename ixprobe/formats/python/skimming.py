"""A module's survey from its text alone, at a fifth of the cost of parsing it.

It holds all that `survey` finds, and seldom a word more. It does not tell whether the module is open, or parses.
"""

import re
from collections.abc import Iterator

from ixprobe.formats.python import flow, module_index, skeleton, syntax
from ixprobe.formats.python.model import ANY_NAME
from ixprobe.formats.python.module_index import Target

_STRING_OR_COMMENT = re.compile(
    r"""\#.*
      | "(?: "" [^"\\]* (?: (?:\\[\s\S] | "(?!"")) [^"\\]* )* (?:"{3})? | [^"\\\n]* (?:\\[\s\S][^"\\\n]*)* "? )
      | '(?: '' [^'\\]* (?: (?:\\[\s\S] | '(?!'')) [^'\\]* )* (?:'{3})? | [^'\\\n]* (?:\\[\s\S][^'\\\n]*)* '? )""",
    re.VERBOSE,
)
# Each of these starts with plain text, since that is found many times faster than \b.
_IMPORT = re.compile(r"import\b(?<!\wimport)[ \t]*(\([^()]*|[^\n;]*)")
_CLASS = re.compile(r"class(?<!\wclass)[ \t]+(\w+)([^:]*)")
_DECORATOR = re.compile(r"@[ \t(]*([\w.]+)")
_GLOBAL = re.compile(r"global(?<!\wglobal)[ \t]([^\n;]*)")
_SETATTR = re.compile(r"setattr\b(?<![\w.]setattr)")
_SPACE_AFTER_A_DOT = re.compile(r"\.\s(?<!\.\.\s)(?<!from \.\s)")
_AUGMENTING = r"(?:[-+*/%@&|^]|//|\*\*|<<|>>)"
_AFTER_A_BRACKET = rf"[\w \t,*|.]{{0,999}}{_AUGMENTING}?=(?!=)"
# Each ends at the `=` of what may set an attribute: `a.b =`, `a.b: int =`, `a.b, c =`, or the last line of either.
_BEFORE_A_VALUE = (
    re.compile(rf"\.(?<! self\.)\w+[ \t]*(?:{_AUGMENTING}?|[,:][^\n=]{{0,999}}(?<![!<>]))=(?!=)"),
    re.compile(rf"\){_AFTER_A_BRACKET}"),
    re.compile(rf"\]{_AFTER_A_BRACKET}"),
)

_SOURCE_OF_AN_IMPORT = re.compile(r"from\b[ \t]*([\w.]+)[ \t]*$")
_LOOSE_DOT = re.compile(r"\s\$?\.\w|\.\s")  # as after a bracket that only groups
_INNERMOST_BRACKETS = re.compile(r"(?:(?<=([\w$)\]]))|)[(\[{]([^()\[\]{}]*)[)\]}]")
_HEADER = re.compile(r"\s*(?:if|elif|else|try|except|finally|for|while|with|def|class|async|case)\b(?!\.)[^:]*:")
_ATTRIBUTE = re.compile(r"(?<![\w.$])([\w.$]*)\.(\w+)(?![\w.$])")
_LAST_NAME = re.compile(r"\b\w+\b(?!\.)")
_LONGEST_STATEMENT, _DEEPEST_BRACKETS = 4000, 20
_MOST_READINGS = 2  # of the whole text, since a statement is read once for each of its `=`


class NotPlain(Exception):
    """Only parsing can tell."""


def code_of(source: str) -> str:
    """Without strings and comments, and with continued lines joined."""
    return _STRING_OR_COMMENT.sub("", source).replace("\\\n", " ")


def _opened(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _statement_up_to(code: str, end: int) -> str:
    """From the start of its first line. `end` is outside all brackets."""
    earliest = max(0, end - _LONGEST_STATEMENT)
    start, opened = end, 0
    while start >= earliest:
        line_end, start = start, code.rfind("\n", earliest, start)
        if start < 0 < earliest:
            break
        opened += _opened(code[start + 1 : line_end])
        if opened == 0:
            return code[start + 1 : end]
    raise NotPlain


def _imports(code: str) -> Iterator[tuple[str, list[str]]]:
    """What stands after `from`, and the words of each name that follows: `a.b`, or `a as c`."""
    for found in _IMPORT.finditer(code):
        before = code[max(0, found.start() - _LONGEST_STATEMENT) : found.start()]
        source = _SOURCE_OF_AN_IMPORT.search(before.rpartition("\n")[2].rpartition(";")[2])
        for words in filter(None, map(str.split, found[1].lstrip("(").split(","))):
            yield (source[1] if source else ""), words


def _assigning_operators(code: str) -> Iterator[int]:
    """An `=` within brackets belongs to a keyword or a default."""
    places = {found.end() - 1 for pattern in _BEFORE_A_VALUE for found in pattern.finditer(code)}
    last = depth = 0
    for place in sorted(places):
        last, depth = place, depth + _opened(code[last:place])
        if depth == 0:
            yield place
    if depth + _opened(code[last:]):
        raise NotPlain


def _flattened(brackets: re.Match[str]) -> str:
    """A call's arguments and a subscript become `$`. Other brackets only group, and may be followed by `.name`."""
    before, inner = brackets.groups()
    return f"{before}$" if before else f" {inner} $"


def _without_brackets(statement: str) -> str:
    for _ in range(_DEEPEST_BRACKETS):
        statement, changes = _INNERMOST_BRACKETS.subn(_flattened, statement)
        if not changes:
            return statement
    raise NotPlain


def _targets(before_the_value: str) -> Iterator[Target]:
    line = _without_brackets(before_the_value)
    header = _HEADER.match(line)
    statement = line[header.end() if header else 0 :].rpartition(";")[2]
    without_annotation = statement.partition(":")[0] if "=" not in statement else statement
    targets = without_annotation.rpartition("=")[2]
    if _LOOSE_DOT.search(targets):
        raise NotPlain
    for owner, name in _ATTRIBUTE.findall(targets):
        yield Target("" if "$" in owner else owner, name)


def _set_by_name(source: str) -> Iterator[Target]:
    """Few modules call setattr, and the name is a string, so these statements are parsed."""
    try:
        tree = skeleton.parse(source, "", wanted=["setattr"])
    except syntax.NOT_PARSED as error:
        raise NotPlain from error
    return (target for statement in flow.statements(tree) for target in module_index.targets(statement))


def _assigned(code: str) -> Iterator[Target]:
    room = _MOST_READINGS * len(code)
    for place in _assigning_operators(code):
        statement = _statement_up_to(code, place)
        room -= len(statement)
        if room < 0:
            raise NotPlain
        if "." in statement:
            yield from _targets(statement)


def _attributes_set(source: str, code: str) -> list[Target]:
    return [*_assigned(code), *(_set_by_name(source) if _SETATTR.search(code) else ())]


def _is_plainly_spelled(code: str) -> bool:
    """The patterns take a dotted name for a run of \\w and dots, and know only blanks and tabs as space."""
    return code.isascii() and "\f" not in code and not _SPACE_AFTER_A_DOT.search(code)


def survey_of(source: str, code: str) -> module_index.Survey:
    """`code` is `code_of(source)`. Raises NotPlain."""
    if not _is_plainly_spelled(code):
        raise NotPlain
    found, outsiders = module_index.Survey(), set()
    for module, words in _imports(code):
        outsiders.add(words[-1].partition(".")[0])
        if not module:
            found.imported.add(words[0])
        elif not module.startswith(".") and words[0] != ANY_NAME:
            found.imported.add(f"{module}:{words[0]}")
    for name, bases in _CLASS.findall(code):
        if _opened(bases):  # a colon stands among them
            raise NotPlain
        outsiders.add(name)
        found.bases.update(_LAST_NAME.findall(bases))
    found.registers.update(each.rpartition(".")[2] for each in _DECORATOR.findall(code))
    found.patches.update(name for names in _GLOBAL.findall(code) for name in _LAST_NAME.findall(names))
    module_index.complete(found, source, attributes=_attributes_set(source, code), outsiders=outsiders)
    return found
