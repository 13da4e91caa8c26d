"""Who has this name?"""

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
    """Who has these names."""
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
