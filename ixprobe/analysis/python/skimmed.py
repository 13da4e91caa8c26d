"""The modules that a scan for one question only skimmed. What a whole scan does to each is done when it is needed."""

import re
from collections.abc import Mapping
from functools import cached_property

from ixprobe import profiles
from ixprobe.formats.python import redaction, skeleton, syntax
from ixprobe.support.errors import describe

_FUNCTION = re.compile(r"def (\w+)")


def unparsable(error: Exception) -> str:
    return f"this Python cannot parse it: {describe(error)}"


class Skimmed:
    def __init__(self, sources: Mapping[str, str], packages: set[str]) -> None:
        self.sources, self._packages = sources, packages
        self._redacted: dict[str, str] = {}
        self._troubles: dict[str, str] = {}  # empty for one that parses

    def redacted(self, name: str) -> str:
        """No more is known or shown of it than a report would keep. Raises as `syntax.parse` does."""
        if name not in self._redacted:
            source, words = self.sources[name], profiles.platforms().known
            tree = skeleton.parse(source, name)
            self._redacted[name] = redaction.redacted(tree, source, packages=self._packages, words=words)
        return self._redacted[name]

    def why_unparsable(self, name: str) -> str:
        """With all its functions. Nothing can be absent from a module that does not parse."""
        if name in self.sources and name not in self._troubles:
            try:
                syntax.parse(self.sources[name], name)
                self._troubles[name] = ""
            except syntax.NOT_PARSED as error:
                self._troubles[name] = unparsable(error)
        return self._troubles.get(name, "")

    @cached_property
    def function_names(self) -> set[str]:
        return {name for source in self.sources.values() for name in _FUNCTION.findall(source)}
