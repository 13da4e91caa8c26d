"""As much of the preprocessor as one file allows. Lines keep their numbers, and nothing is included."""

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
_DEEPEST_EXPANSION = 8
_LONGEST_EXPANSION = 1 << 16


class _Macro(NamedTuple):
    parameters: tuple[str, ...] | None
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
    test: str
    holds: bool | None  # None where the file alone does not tell
    was_taken: bool | None = False  # by an earlier branch of the same #if


@dataclass
class Preprocessed:
    lines: list[str] = field(default_factory=list)
    conditions: dict[int, str] = field(default_factory=dict)  # by line number, the open test that it stands under


def _blanked(match: re.Match[str]) -> str:
    if match[0] in ('"C"', '"C++"'):
        return match[0]
    stand_in = " " if match[0].startswith("/") else "0"
    return stand_in + "\n" * match[0].count("\n")


def _joined_lines(text: str) -> Iterator[str]:
    pieces: list[str] = []
    for line in text.split("\n"):
        pieces.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield " ".join(pieces)
            yield from [""] * (len(pieces) - 1)
            pieces = []


def _negated(truth: bool | None) -> bool | None:
    if truth is None:
        return None
    return not truth


def _any(truths: list[bool | None]) -> bool | None:
    if True in truths:
        return True
    return None if None in truths else False


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for bracket in re.finditer(r"[()]", text[start : start + _LONGEST_EXPANSION]):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0:
            return start + bracket.start()
    return None


def _filled(macro: _Macro, arguments: list[str]) -> str:
    given = dict(zip(macro.parameters or (), arguments, strict=False))
    given["__VA_ARGS__"] = ", ".join(arguments[len(macro.parameters or ()) - 1 :])
    text = _WORD.sub(lambda word: given.get(word[0], word[0]), re.sub(r"(?<!#)#\s*\w+", "0", macro.text))
    return re.sub(r"\s*##\s*", "", text)


class _Preprocessor:
    def __init__(self, *, is_c: bool) -> None:
        self._macros = {name: _Macro(None, text) for name, text in _PREDEFINED.items()}
        self._undefined = set(_NEVER_DEFINED)
        self._branches: list[_Branch] = []
        if is_c:
            self._undefined.add("__cplusplus")
        else:
            self._macros["__cplusplus"] = _Macro(None, "201703")

    def _truth(self, test: str) -> bool | None:
        test = test.strip()
        alternatives, parts = split_top_level(test, "||"), split_top_level(test, "&&")
        if len(alternatives) > 1:
            return _any(list(map(self._truth, alternatives)))
        if len(parts) > 1:
            return _negated(_any([_negated(self._truth(each)) for each in parts]))
        if test.startswith("(") and _closing(test, 0) == len(test) - 1:
            return self._truth(test[1:-1])
        if re.fullmatch(r"!\s*(\w+|defined\W.*|\(.*\))", test):
            return _negated(self._truth(test[1:]))
        asked = re.fullmatch(r"defined\s*\(?\s*(\w+)\s*\)?", test)
        if asked and asked[1] in self._macros:
            return True
        if (asked[1] if asked else test) in self._undefined:
            return False
        number = self._expanded(test).strip()
        return bool(int(number)) if re.fullmatch(r"\d{1,18}", number) else None

    def _expanded(self, text: str, inside: frozenset[str] = frozenset()) -> str:
        pieces, copied, size = [], 0, 0
        for word in _WORD.finditer(text) if len(inside) < _DEEPEST_EXPANSION else ():
            macro = self._macros.get(word[0])
            if macro is None or word[0] in inside or word.start() < copied or size > _LONGEST_EXPANSION:
                continue
            end, replacement = word.end(), macro.text
            if macro.parameters is not None:
                closing = _closing(text, end) if text[end : end + 20].lstrip().startswith("(") else None
                if closing is None:
                    continue
                replacement = _filled(macro, split_top_level(text[end:closing].lstrip()[1:]))
                end = closing + 1
            pieces += [text[copied : word.start()], self._expanded(replacement, inside | {word[0]})]
            copied, size = end, size + len(pieces[-1])
        return "".join(pieces) + text[copied:]

    def _open(self, test: str, following: str) -> None:
        guarded = re.fullmatch(r"!\s*defined\s*\(?(\w+)\)?", test.strip())
        is_a_guard = guarded and re.match(rf"\s*#\s*define\s+{guarded[1]}\b", following)
        is_new = guarded is not None and guarded[1] not in self._macros
        self._branches.append(_Branch(test.strip(), True if is_a_guard and is_new else self._truth(test)))

    def _go_on(self, test: str) -> None:
        last = self._branches.pop()
        was_taken = _any([last.was_taken, last.holds])
        holds = _negated(_any([was_taken, _negated(self._truth(test))]))
        self._branches.append(_Branch(f"!({last.test})" if test == "1" else test.strip(), holds, was_taken))

    def _define(self, text: str) -> None:
        parts = _DEFINITION.match(text)
        if parts is None:
            return
        parameters = None if parts[2] is None else tuple(split_top_level(parts[2]))
        macro = _Macro(parameters, parts[3].strip())
        is_a_marker = not macro.text or macro.text.startswith(("__attribute__", "__declspec", "extern"))
        if self._open_test() is None or is_a_marker:  # else it may as well stand for something else
            self._macros[parts[1]] = macro

    def _direct(self, name: str, rest: str, following: str) -> None:
        tests = {"if": rest, "ifdef": f"defined({rest.strip()})", "ifndef": f"!defined({rest.strip()})"}
        if name in tests:
            self._open(tests[name], following)
        elif name in ("elif", "else") and self._branches:
            self._go_on(rest if name == "elif" else "1")
        elif name == "endif" and self._branches:
            self._branches.pop()
        elif name == "define" and not self._is_skipping():
            self._define(rest)
        elif name == "undef" and not self._is_skipping():
            self._macros.pop(rest.strip(), None)

    def _is_skipping(self) -> bool:
        return any(branch.holds is False for branch in self._branches)

    def _open_test(self) -> str | None:
        return next((branch.test for branch in self._branches if branch.holds is None), None)

    def run(self, text: str) -> Preprocessed:
        lines, result = list(_joined_lines(_COMMENT_OR_LITERAL.sub(_blanked, text))), Preprocessed()
        for number, line in enumerate(lines, 1):
            directive, test = _DIRECTIVE.match(line), self._open_test()
            if directive:
                self._direct(directive[1], directive[2], following="".join(lines[number : number + 3]))
            result.lines.append("" if directive or self._is_skipping() else self._expanded(line))
            if test:
                result.conditions[number] = test
        return result


def preprocess(text: str, *, is_c: bool = False) -> Preprocessed:
    """Both branches of a test that the file does not decide are kept."""
    return _Preprocessor(is_c=is_c).run(text)
