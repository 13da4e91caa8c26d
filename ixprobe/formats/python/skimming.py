"""A module's survey from its text alone, at a fifth of the cost of parsing it.

It holds all that `survey` finds, and seldom a word more. It does not tell whether the module is open, or parses.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ixprobe.formats.python import survey
from ixprobe.formats.python.model import ANY_NAME

_STRING_OR_COMMENT = re.compile(
    r"""\#.*
      | "(?: "" [^"\\]* (?: (?:\\[\s\S] | "(?!"")) [^"\\]* )* (?:"{3})? | [^"\\\n]* (?:\\[\s\S][^"\\\n]*)* "? )
      | '(?: '' [^'\\]* (?: (?:\\[\s\S] | '(?!'')) [^'\\]* )* (?:'{3})? | [^'\\\n]* (?:\\[\s\S][^'\\\n]*)* '? )""",
    re.VERBOSE,
)
# Each of these starts with plain text, since that is found many times faster than \b.
_IMPORT = re.compile(r"import\b(?<!\wimport)[ \t]*(\([^()]*|[^\n;]*)")
_CLASS = re.compile(r"class(?<!\wclass)[ \t]+(\w+)([^:]*)")
_DECORATOR = re.compile(r"@[ \t]*([\w.]+)")
_GLOBAL = re.compile(r"global(?<!\wglobal)[ \t]([^\n;]*)")
_SETATTR = re.compile(r"setattr(?<![\w.]setattr)\((?:\s|#.*\n)*([\w.]+(?=\s*,))?")
_AUGMENTING = r"(?:[-+*/%@&|^]|//|\*\*|<<|>>)"
# Each ends at the `=` of what may set an attribute: `a.b =`, `a.b: int =`, `a.b, c =`, or a tuple's last line.
_BEFORE_A_VALUE = (
    re.compile(rf"\.(?<! self\.)\w+[ \t]*(?:{_AUGMENTING}?|[,:][^\n=]{{0,999}}(?<![!<>]))=(?!=)"),
    re.compile(r"\)[\w ,*]{0,999}=(?!=)"),
    re.compile(r"\][\w ,*]{0,999}=(?!=)"),
)

_SOURCE_OF_AN_IMPORT = re.compile(r"from\b[ \t]*([\w.]+)[ \t]*$")
_NAME_FOR_SETATTR = re.compile(r""",(?:\s|#.*\n)*['"](\w+)['"]\s*,""")
_INNERMOST_BRACKETS = re.compile(r"(?:(?<=([\w$)\]]))|)[(\[{]([^()\[\]{}]*)[)\]}]")
_HEADER = re.compile(r"\s*(?:if|elif|else|try|except|finally|for|while|with|def|class|async|case)\b[^:]*:")
_ATTRIBUTE = re.compile(r"(?<![\w.$])([\w.$]*)\.(\w+)(?![\w.$])")
_LAST_NAME = re.compile(r"\b\w+\b(?!\.)")
_LONGEST_STATEMENT, _DEEPEST_BRACKETS = 4000, 20


class Target(NamedTuple):
    owner: str  # empty where that is no dotted name
    name: str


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
        source = _SOURCE_OF_AN_IMPORT.search(_statement_up_to(code, found.start()))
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
    for owner, name in _ATTRIBUTE.findall(without_annotation.rpartition("=")[2]):
        yield Target("" if "$" in owner else owner, name)


def _set_by_name(source: str) -> Iterator[Target]:
    for found in _SETATTR.finditer(source):
        owner, rest = found[1] or "", source[found.end() : found.end() + _LONGEST_STATEMENT].lstrip()
        # An owner that is no dotted name may hold commas of its own.
        name = _NAME_FOR_SETATTR.match(rest) if owner else _NAME_FOR_SETATTR.search(rest)
        if name:
            yield Target(owner, name[1])
        if not (name and owner):
            yield Target(owner, ANY_NAME)


def _attributes_set(source: str, code: str) -> Iterator[Target]:
    for statement in {_statement_up_to(code, place) for place in _assigning_operators(code)}:
        if "." in statement:
            yield from _targets(statement)
    if "setattr(" in code:
        yield from _set_by_name(source)


def survey_of(source: str, code: str) -> survey.Survey:
    """`code` is `code_of(source)`. Raises NotPlain."""
    if not code.isascii():  # not every name is then made of \w
        raise NotPlain
    found, outsiders = survey.Survey(), set()
    for module, words in _imports(code):
        outsiders.add(words[-1].partition(".")[0])
        if not module:
            found.imported.add(words[0])
        elif not module.startswith(".") and words[0] != ANY_NAME:
            found.imported.add(f"{module}:{words[0]}")
    for name, bases in _CLASS.findall(code):
        outsiders.add(name)
        found.bases.update(_LAST_NAME.findall(bases))
    found.registers.update(each.rpartition(".")[2] for each in _DECORATOR.findall(code))
    found.patches.update(name for names in _GLOBAL.findall(code) for name in _LAST_NAME.findall(names))
    survey.complete(found, source, attributes=list(_attributes_set(source, code)), outsiders=outsiders)
    return found
