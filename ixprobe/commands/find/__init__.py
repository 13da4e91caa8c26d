"""The `find` command: search a report for symbols, Python names, ops, device kernels and libraries.

`query` holds the patterns and filters, and tests one name against them. `question` searches the report's tables and
suggests near names. When a pattern matches nothing, `misses` decides whether the name is absent or may be in something
that the scan did not read. `view` renders the result, and `cli` has the flags.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ixprobe.support.arguments import listed
from ixprobe.support.paths import AnyPath

if TYPE_CHECKING:
    from ixprobe.commands.find.question import Found


def find(
    patterns: str | Sequence[str] = (),
    *,
    report: AnyPath | None = None,
    regex: bool = False,
    exact: bool = False,
    namespace: str | None = None,
    kind: str | Sequence[str] = (),
    library: str | None = None,
    weak: bool = True,
) -> Found:
    """Search a report for the names that match the patterns and filters."""
    from ixprobe.commands import inputs
    from ixprobe.commands.find.query import Query
    from ixprobe.commands.find.question import search

    query = Query(
        patterns=listed(patterns),
        regex=regex,
        exact=exact,
        namespace=namespace,
        kinds=listed(kind),
        library=library,
        weak=weak,
    )
    return search(inputs.open_any(report), query)
