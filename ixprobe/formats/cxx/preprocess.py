"""A partial C preprocessor for a single file. It follows no #include, and keeps every line's number.

Conditions have three values: True, False, and None where the file alone does not decide them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ixprobe.formats.cxx.names import split_top_level

_COMMENT_OR_LITERAL = re.compile(
    r"""//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)|R"([^(\s]{0,16})\(.*?(?:\)\1"|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'""",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w+)\s*(.*)", re.DOTALL)
_DEFINITION = re.compile(r"(\w+)(?:\(([^)]*)\))?\s*(.*)", re.DOTALL)
_WORD = re.compile(r"\b[A-Za-z_]\w*")
_MAX_EXPANSION_DEPTH = 8
_MAX_EXPANSION_LENGTH = 1 << 16


class _Macro(NamedTuple):
    parameters: tuple[str, ...] | None  # None for an object-like macro
    text: str


_PREDEFINED = {
    "__linux__": "1",
    "__GNUC__": "12",
    "__BEGIN_DECLS": 'extern "C" {',
    "__END_DECLS": "}",
    **dict.fromkeys(["__host__", "__global__", "__restrict__", "__restrict", "__cdecl", "__stdcall", "__THROW"], ""),
    "__device__": "inline",  # no library exports such a function
    "__forceinline__": "inline",
}
_NEVER_DEFINED = ("_WIN32", "_WIN64", "_MSC_VER", "__APPLE__", "__CYGWIN__", "__CUDA_ARCH__")


@dataclass
class _Branch:
    """The current branch of an #if that has not ended yet."""

    test: str
    holds: bool | None  # None where the file alone does not tell
    was_taken: bool | None = False  # whether an earlier branch of the same #if was taken


@dataclass
class Preprocessed:
    """A file's lines after preprocessing. Directives and skipped lines are empty."""

    lines: list[str] = field(default_factory=list)
    conditions: dict[int, str] = field(default_factory=dict)  # the outermost undecided #if test, by line number


def _blank_out(match: re.Match[str]) -> str:
    """Replace a comment with a space and a literal with `0`, keeping the line breaks and `extern "C"`."""
    if match[0] in ('"C"', '"C++"'):
        return match[0]
    stand_in = " " if match[0].startswith("/") else "0"
    return stand_in + "\n" * match[0].count("\n")


def _join_continued_lines(text: str) -> Iterator[str]:
    """Yield lines with backslash continuations joined, and an empty line for each one that was joined."""
    pieces: list[str] = []
    for line in text.split("\n"):
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield " ".join(pieces)
            yield from [""] * (len(pieces) - 1)
            pieces = []


def _not(truth: bool | None) -> bool | None:
    if truth is None:
        return None
    return not truth


def _any(truths: list[bool | None]) -> bool | None:
    """Return the three-valued `or` of the values."""
    if True in truths:
        return True
    if None in truths:
        return None
    return False


def _all(truths: list[bool | None]) -> bool | None:
    """Return the three-valued `and` of the values."""
    if False in truths:
        return False
    if None in truths:
        return None
    return True


def _closing_parenthesis(text: str, start: int) -> int | None:
    """Return the index of the `)` that matches the first `(` from `start` on; None if there is none."""
    depth = 0
    for bracket in re.finditer(r"[()]", text[start : start + _MAX_EXPANSION_LENGTH]):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return start + bracket.start()
    return None


def _substitute_arguments(macro: _Macro, arguments: list[str]) -> str:
    """Return a function-like macro's text with its arguments filled in and `##` applied."""
    parameters = macro.parameters or ()
    by_parameter = dict(zip(parameters, arguments, strict=False))
    by_parameter["__VA_ARGS__"] = ", ".join(arguments[len(parameters) - 1 :])
    text = re.sub(r"(?<!#)#\s*\w+", "0", macro.text)  # `#x` makes a string literal, and all literals become 0
    text = _WORD.sub(lambda word: by_parameter.get(word[0], word[0]), text)
    return re.sub(r"\s*##\s*", "", text)


class _Preprocessor:
    """The macros and the open #if branches while one file is read."""

    def __init__(self, *, is_c: bool) -> None:
        self._macros = {name: _Macro(None, text) for name, text in _PREDEFINED.items()}
        self._undefined = set(_NEVER_DEFINED)
        self._branches: list[_Branch] = []
        if is_c:
            self._undefined.add("__cplusplus")
        else:
            self._macros["__cplusplus"] = _Macro(None, "201703")

    def _evaluate(self, test: str) -> bool | None:
        """Evaluate an #if condition; return None if the file does not decide it or it needs arithmetic."""
        test = test.strip()
        alternatives = split_top_level(test, "||")
        if len(alternatives) > 1:
            return _any(list(map(self._evaluate, alternatives)))
        parts = split_top_level(test, "&&")
        if len(parts) > 1:
            return _all(list(map(self._evaluate, parts)))
        if test.startswith("(") and _closing_parenthesis(test, 0) == len(test) - 1:
            return self._evaluate(test[1:-1])
        if re.fullmatch(r"!\s*(\w+|defined\W.*|\(.*\))", test):
            return _not(self._evaluate(test[1:]))
        defined = re.fullmatch(r"defined\s*\(?\s*(\w+)\s*\)?", test)
        if defined and defined[1] in self._macros:
            return True
        name = defined[1] if defined else test
        if name in self._undefined:
            return False
        number = self._expand(test).strip()
        if re.fullmatch(r"\d{1,18}", number):
            return bool(int(number))
        return None

    def _expand(self, text: str, expanding: frozenset[str] = frozenset()) -> str:
        """Return the text with its macros expanded. Those in `expanding` are left alone, as C forbids recursion."""
        if len(expanding) >= _MAX_EXPANSION_DEPTH:
            return text
        pieces = []
        copied = 0
        size = 0
        for word in _WORD.finditer(text):
            macro = self._macros.get(word[0])
            if macro is None or word[0] in expanding or word.start() < copied or size > _MAX_EXPANSION_LENGTH:
                continue
            end = word.end()
            replacement = macro.text
            if macro.parameters is not None:
                if not text[end : end + 20].lstrip().startswith("("):
                    continue
                closing = _closing_parenthesis(text, end)
                if closing is None:
                    continue
                replacement = _substitute_arguments(macro, split_top_level(text[end:closing].lstrip()[1:]))
                end = closing + 1
            expansion = self._expand(replacement, expanding | {word[0]})
            pieces += [text[copied : word.start()], expansion]
            copied = end
            size += len(expansion)
        return "".join(pieces) + text[copied:]

    def _is_new_include_guard(self, test: str, following: str) -> bool:
        """Tell whether a test is `!defined(X)` for an unknown X, and the following lines start with `#define X`."""
        guard = re.fullmatch(r"!\s*defined\s*\(?(\w+)\)?", test.strip())
        if guard is None or guard[1] in self._macros:
            return False
        return re.match(rf"\s*#\s*define\s+{guard[1]}\b", following) is not None

    def _start_if(self, test: str, following: str) -> None:
        holds = True if self._is_new_include_guard(test, following) else self._evaluate(test)
        self._branches.append(_Branch(test.strip(), holds))

    def _start_else(self, test: str) -> None:
        """Move on to an #elif branch, or to an #else, whose test is "1"."""
        last = self._branches.pop()
        was_taken = _any([last.was_taken, last.holds])
        holds = _all([_not(was_taken), self._evaluate(test)])
        condition = f"!({last.test})" if test == "1" else test.strip()
        self._branches.append(_Branch(condition, holds, was_taken))

    def _define(self, text: str) -> None:
        parts = _DEFINITION.match(text)
        if parts is None:
            return
        parameters = None if parts[2] is None else tuple(split_top_level(parts[2]))
        macro = _Macro(parameters, parts[3].strip())
        is_a_marker = not macro.text or macro.text.startswith(("__attribute__", "__declspec", "extern"))
        # Under an undecided #if the macro may have another value, so keep it only if it is empty or an attribute.
        if self._undecided_test() is None or is_a_marker:
            self._macros[parts[1]] = macro

    def _apply_directive(self, name: str, rest: str, following: str) -> None:
        tests = {"if": rest, "ifdef": f"defined({rest.strip()})", "ifndef": f"!defined({rest.strip()})"}
        if name in tests:
            self._start_if(tests[name], following)
        elif name in ("elif", "else") and self._branches:
            self._start_else(rest if name == "elif" else "1")
        elif name == "endif" and self._branches:
            self._branches.pop()
        elif name == "define" and not self._is_skipping():
            self._define(rest)
        elif name == "undef" and not self._is_skipping():
            self._macros.pop(rest.strip(), None)

    def _is_skipping(self) -> bool:
        return any(branch.holds is False for branch in self._branches)

    def _undecided_test(self) -> str | None:
        """Return the test of the outermost open branch that is undecided, if there is one."""
        return next((branch.test for branch in self._branches if branch.holds is None), None)

    def run(self, text: str) -> Preprocessed:
        lines = list(_join_continued_lines(_COMMENT_OR_LITERAL.sub(_blank_out, text)))
        result = Preprocessed()
        for number, line in enumerate(lines, 1):
            test = self._undecided_test()
            directive = _DIRECTIVE.match(line)
            if directive:
                self._apply_directive(directive[1], directive[2], following="".join(lines[number : number + 3]))
            if directive or self._is_skipping():
                result.lines.append("")
            else:
                result.lines.append(self._expand(line))
            if test:
                result.conditions[number] = test
        return result


def preprocess(text: str, *, is_c: bool = False) -> Preprocessed:
    """Remove comments, expand macros and resolve #if. Both branches of an undecided condition are kept."""
    return _Preprocessor(is_c=is_c).run(text)
