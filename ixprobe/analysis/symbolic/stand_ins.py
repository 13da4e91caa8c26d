"""Load a framework's program: the Python file of its profile that says how it makes and runs a model.

That file is never imported. It is followed like the stack's own source. A function or class in it that has the
decorator `@stands_in("name", ...)` takes the place of everything whose dotted name ends with one of those globs.
With `@value_of(...)`, what the function returns takes the place of a global.
"""

import ast
import fnmatch
import re

from ixprobe import profiles
from ixprobe.formats.python import flow
from ixprobe.formats.python.model import Definition
from ixprobe.report.python_modules import Modules

VALUE_DECORATOR = "value_of"
_DECORATORS = ("stands_in", VALUE_DECORATOR)


def add_programs(modules: Modules) -> None:
    """Make the programs importable by their file names. They have no file, since the user cannot open one."""
    for path in profiles.programs():
        modules.add_source(path.stem, path.read_text(encoding="utf-8"))


def _globs_of(definition: Definition) -> list[str]:
    for decorator in getattr(definition.node, "decorator_list", ()):
        if isinstance(decorator, ast.Call) and flow.dotted(decorator.func) in _DECORATORS:
            return list(filter(None, map(flow.literal, decorator.args)))
    return []


class StandIns:
    """The stand-ins of some programs. Of several that fit a name, the first wins."""

    def __init__(self, programs: list[Definition]) -> None:
        self._rules: list[tuple[re.Pattern[str], Definition]] = []
        self._found: dict[str, Definition | None] = {}
        for program in programs:
            for definition in program.body.inner:
                patterns = [fnmatch.translate(f"*.{glob}") for glob in _globs_of(definition)]
                if patterns:
                    self._rules.append((re.compile("|".join(patterns)), definition))
        self._programs = {program.name for program in programs}

    def of(self, dotted: str) -> Definition | None:
        if dotted not in self._found:
            fitting = (definition for pattern, definition in self._rules if pattern.match(f".{dotted}"))
            self._found[dotted] = None if dotted.partition(".")[0] in self._programs else next(fitting, None)
        return self._found[dotted]
