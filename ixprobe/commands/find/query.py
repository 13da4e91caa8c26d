"""The patterns and filters of a search, and the tests of a name against them."""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ixprobe.analysis.lookups import ops
from ixprobe.formats.cxx.names import split, split_top_level
from ixprobe.formats.cxx.spelling import tidy
from ixprobe.support import paths
from ixprobe.support.errors import InputError
from ixprobe.support.text import did_you_mean

KINDS = ("symbol", "import", "python", "op", "kernel", "library")
CXX_KINDS = ("symbol", "import", "kernel")


@dataclass(frozen=True)
class Match:
    """One name in a report. Which of the optional fields are set depends on its kind."""

    kind: str
    name: str
    mangled: str | None = None
    version: str | None = None
    library: str | None = None
    type: str | None = None
    binding: str | None = None
    size: int | None = None
    signature: str | None = None
    location: str | None = None
    architectures: list[str] | None = None
    pattern: str | None = None  # the first pattern that matches it


@dataclass(frozen=True, kw_only=True)
class Query:
    """The validated arguments of `find`."""

    patterns: Sequence[str]
    regex: bool = False
    exact: bool = False
    namespace: str | None = None
    kinds: Sequence[str] = ()
    library: str | None = None
    weak: bool = True

    def __post_init__(self) -> None:
        if self.regex and self.exact:
            raise InputError("--regex and --exact exclude each other")
        if not (self.patterns or self.namespace or self.kinds or self.library):
            raise InputError("give a pattern, or one of --namespace, --kind and --library")
        for kind in self.kinds:
            if kind not in KINDS:
                raise InputError(f"--kind {kind}: choose from {', '.join(KINDS)}{did_you_mean(kind, KINDS)}")
        for pattern in self.patterns:
            self.test_for(pattern)  # raises for an invalid regular expression

    @property
    def searched_kinds(self) -> set[str]:
        """Return the kinds of name to search. Without --kind, that is never imports, and libraries only by pattern."""
        if self.kinds:
            return set(self.kinds)
        if self.patterns and not self.namespace:
            return set(KINDS) - {"import"}
        return set(KINDS) - {"import", "library"}

    def test_for(self, pattern: str) -> Callable[[Match], bool]:
        """Return a function that tells whether a name matches the pattern."""
        if self.exact and pattern:
            return lambda match: pattern in _exact_names(match)
        try:
            search = re.compile(pattern if self.regex else re.escape(pattern), re.IGNORECASE).search
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{pattern}: not a regular expression ({error})") from error
        # Match an op's Python name only if the pattern has `torch.ops.`, or `torch` alone would find every op.
        by_python_name = "torch.ops." in pattern.replace("\\", "").lower()

        def test(match: Match) -> bool:
            if match.kind == "op" and by_python_name:
                return bool(search(ops.python_name(match.name)))
            return bool(search(match.name) or (match.mangled and search(match.mangled)))

        return test

    def needle_for(self, pattern: str) -> str:
        """Return plain text that every matching table row contains, so that other rows need not be parsed."""
        if pattern and not self.regex:
            if self.exact or "torch.ops" in pattern.lower():
                return _longest_word(pattern)
            return pattern
        # Take the literal start of a regular expression, without a last letter that a quantifier makes optional.
        start = re.match(r"\^?(\w{3,}?)(?=\w[?*{]|[^\w?*{]|$)", pattern)
        if start and "|" not in pattern and start[1].lower() != "torch":
            return start[1]
        return _longest_word(self.namespace or "")

    def covers(self, *names: str | None) -> bool:
        """Tell whether --library admits a file with one of these names, by its path, base name or stem."""
        if not self.library:
            return True
        forms = []
        for name in names:
            if name:
                forms += [name, os.path.basename(name), paths.library_stem(name)]
        return self.library in forms or bool(fnmatch.filter(forms, self.library))

    def in_namespace(self, match: Match) -> bool:
        """Tell whether --namespace admits a match, as a C++ scope, a Python module or an op namespace."""
        if not self.namespace:
            return True
        if match.kind in CXX_KINDS:
            return split(match.name).is_in(tuple(split_top_level(self.namespace.strip(":"), "::")))
        namespace = self.namespace.rstrip(".:")
        if match.kind == "python":
            return match.name.startswith(f"{namespace}.")
        return match.name.startswith(f"{namespace}::") or _is_in_python_namespace(match.name, namespace)


def _is_in_python_namespace(op: str, namespace: str) -> bool:
    """Tell whether an op lies in a namespace that is written in Python's form, such as torch.ops._C."""
    return namespace.startswith("torch.ops") and ops.python_name(op).startswith(f"{namespace}.")


def _longest_word(text: str) -> str:
    """Return the longest word of a name, apart from `torch.ops`."""
    # A table row may not hold the whole name: ops are stored without `torch.ops`, and with the overload apart.
    stored = re.sub(r"(?i)torch\.ops\.?", "", text)
    return max(re.split(r"\W+", stored), key=len)


def _exact_names(match: Match) -> list[str | None]:
    """Return every spelling by which --exact finds a match: qualified or not, mangled or not."""
    if match.kind == "library":
        return [match.name, paths.library_stem(match.name), paths.module_stem(match.name)]
    if match.kind == "python":
        return [match.name, match.name.rpartition(".")[2]]
    if match.kind == "op":
        op = match.name.partition(".")[0]  # without its overload
        return [match.name, op, op.rpartition("::")[2], ops.python_name(op), ops.python_name(match.name)]
    names = [match.mangled, match.name, tidy(match.name)]
    name = split(match.name)
    if not name.special:
        names += [name.qualified, "::".join((*name.bare_scope, name.name)), name.name]
    return names
