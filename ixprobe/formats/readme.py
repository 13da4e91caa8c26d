"""Find the imports that a project's README shows. A distribution's metadata holds the README as its description."""

import ast
import re
from collections.abc import Iterator

# An import that starts a line, perhaps after a prompt. Only one in parentheses goes on to further lines.
_IMPORT = re.compile(
    r"^[ \t]*(?:>>> )?(from [\w.]+ import \([^()]{1,2000}\)|(?:from|import) [^\r\n]{1,500})",
    re.MULTILINE,
)


def _targets_of(text: str) -> Iterator[str]:
    """Yield what one import statement imports. A sentence that only starts like one yields nothing."""
    try:
        statement = ast.parse(text).body[0]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            yield alias.name
    elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
        for alias in statement.names:
            yield statement.module if alias.name == "*" else f"{statement.module}:{alias.name}"


def imports_in(readme: str) -> list[str]:
    """Return each import as `module` or `module:name`, in the order in which the README first shows them."""
    targets: list[str] = []
    for statement in _IMPORT.findall(readme):
        targets += _targets_of(statement)
    return list(dict.fromkeys(targets))
