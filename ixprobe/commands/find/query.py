"""What `find` was asked, and whether a name answers it."""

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
    pattern: str | None = None  # the first that it matches


@dataclass(frozen=True, kw_only=True)
class Query:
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
            self.test_for(pattern)

    @property
    def searched_kinds(self) -> set[str]:
        if self.kinds:
            return set(self.kinds)
        if self.patterns and not self.namespace:
            return set(KINDS) - {"import"}
        return set(KINDS) - {"import", "library"}

    def test_for(self, pattern: str) -> Callable[[Match], bool]:
        if self.exact and pattern:
            return lambda match: pattern in _exact_names(match)
        try:
            search = re.compile(pattern if self.regex else re.escape(pattern), re.IGNORECASE).search
        except (re.error, RecursionError, OverflowError) as error:
            raise InputError(f"{pattern}: not a regular expression ({error})") from error
        # An op has a second name, but `torch` or `ops` alone is not meant to find them all.
        by_python_name = "torch.ops." in pattern.replace("\\", "").lower()

        def test(match: Match) -> bool:
            if match.kind == "op" and by_python_name:
                return bool(search(ops.python_name(match.name)))
            return bool(search(match.name) or (match.mangled and search(match.mangled)))

        return test

    def needle_for(self, pattern: str) -> str:
        """Text that every matching row holds, which spares parsing the others."""
        if pattern and not self.regex:
            if self.exact or "torch.ops" in pattern.lower():
                return _longest_word(pattern)
            return pattern
        # The letters that a regular expression starts with, up to one that a quantifier may drop.
        start = re.match(r"\^?(\w{3,}?)(?=\w[?*{]|[^\w?*{]|$)", pattern)
        if start and "|" not in pattern and start[1].lower() != "torch":
            return start[1]
        return _longest_word(self.namespace or "")

    def covers(self, *names: str | None) -> bool:
        """Whether --library admits a file with one of these names."""
        if not self.library:
            return True
        forms = [form for name in names if name for form in (name, os.path.basename(name), paths.library_stem(name))]
        return self.library in forms or bool(fnmatch.filter(forms, self.library))

    def in_namespace(self, match: Match) -> bool:
        if not self.namespace:
            return True
        if match.kind in CXX_KINDS:
            return split(match.name).is_in(tuple(split_top_level(self.namespace.strip(":"), "::")))
        namespace = self.namespace.rstrip(".:")
        if match.kind == "python":
            return match.name.startswith(f"{namespace}.")
        return match.name.startswith(f"{namespace}::") or _is_in_python_namespace(match.name, namespace)


def _is_in_python_namespace(op: str, namespace: str) -> bool:
    return namespace.startswith("torch.ops") and ops.python_name(op).startswith(f"{namespace}.")


def _longest_word(text: str) -> str:
    """The table of ops has no `torch.ops` in it, and an overload's name is a column of its own."""
    stored = re.sub(r"(?i)torch\.ops\.?", "", text)
    return max(re.split(r"\W+", stored), key=len)


def _exact_names(match: Match) -> list[str | None]:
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
