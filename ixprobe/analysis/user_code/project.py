"""The user's Python beside the stack's, in one graph, and which names are whose."""

import base64
import json
import re
import zlib
from collections.abc import Iterator
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.user_code.code import Code, PythonFile
from ixprobe.findings.gap import Gap
from ixprobe.formats.python import flow, module_index, registrations, syntax
from ixprobe.formats.python.model import Definition
from ixprobe.report import store
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import ModuleRow
from ixprobe.support import paths
from ixprobe.support.errors import describe


def _top(name: str) -> str:
    return name.partition(".")[0]


class Project:
    def __init__(self, code: Code, target: ReportReader, own_ops: frozenset[str] = frozenset()) -> None:
        """A package that the user gives takes the place of the stack's copy of it."""
        self.files, self._world = code.python, target
        self.own = set(map(_top, self.files))
        self.stack = {package.name for package in target.packages} - self.own
        self.unread: dict[Gap, str] = {gap: gap.subject for gap in code.unread}
        self.imported: set[str] = set()
        self.assigned: set[str] = set()  # attributes that the user's code sets on any object
        self._own_ops = set(own_ops)
        self._computed_namespaces: set[str | None] = set()
        self._rows = [self._row(file) for file in self.files.values()]

    def _row(self, file: PythonFile) -> ModuleRow:
        """Its patches are not listed, or each would vouch for the name that it sets."""
        try:
            tree = syntax.parse(file.text, file.path)
            found = module_index.survey(tree, file.text, list(flow.statements(tree)))
            registered = registrations.registered_in(tree, file.module, profiles.op_helpers())
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            where = f"{file.path}:{getattr(error, 'lineno', None) or 1}"
            if file.is_checked:
                why = f"it does not parse: {getattr(error, 'msg', None) or describe(error)}"
                self.unread[Gap("check", "module", where, why)] = file.path
            return ModuleRow(file.module, file.path, why_open="its file could not be read")
        self.assigned |= found.assigned
        self._own_ops.update(name.partition(".")[0] for name, _, _ in registered.ops)
        self._computed_namespaces.update(each or None for each in registered.unread)
        if file.is_checked:
            self.imported.update(re.split("[.:]", each)[0] for each in found.imported)
        return ModuleRow(
            module=file.module,
            file=file.path,
            why_open=found.why_open,
            bases=" ".join(found.bases),
            ops=json.dumps(vars(registered)) if registered.ops else "",
            source=base64.b64encode(zlib.compress(file.text.encode(errors="replace"), 0)).decode(),
        )

    @cached_property
    def graph(self) -> Graph:
        modules = store.python_modules(self._world)
        folders = {name.rsplit(".", depth)[0] for name in self.files for depth in range(1, name.count(".") + 1)}
        modules.put_in_place([*(ModuleRow(name, "") for name in folders - self.files.keys()), *self._rows])
        return Graph(self._world, modules)

    def checked_modules(self) -> Iterator[Definition]:
        words = [*self.stack, ops.PYTHON_PREFIX.rstrip("."), "import ops"]
        if any(word in file.text for file in self.files.values() for word in words):
            yield from filter(None, (self.graph.modules.get(name) for name, f in self.files.items() if f.is_checked))

    def is_own(self, definition: Definition) -> bool:
        return _top(definition.name) in self.own

    def _found_in_all(self, pattern: str) -> set[str]:
        return {name for file in self.files.values() for name in re.findall(pattern, file.text)}

    @cached_property
    def set_anywhere(self) -> set[str]:
        return self.assigned | self._found_in_all(r"\bself\.(\w+)\s*(?::[^=\n]+)?=(?!=)")

    @cached_property
    def donors(self) -> set[str]:
        return self._found_in_all(r"\.\w+ = \(?\s*([A-Z]\w*)\.\w+\b(?!\()")

    def texts_with(self, pattern: str) -> Iterator[PythonFile]:
        search = re.compile(pattern).search
        return (file for file in self.files.values() if search(file.text))

    @cached_property
    def _op_namespaces(self) -> set[str]:
        """Those that the stack fills, and not a package of it that the user's copy replaces."""
        replaced = [copy.path for each in self._world.packages if each.name in self.own for copy in each.copies]
        frameworks = [each for each in profiles.frameworks() if not self.stack.isdisjoint(each.packages.api)]
        found = {name for each in frameworks for name in each.op_namespaces}
        for name, (op, *_) in self.graph.ops.by_name.items():
            if _top(op.function) not in self.own and not any(paths.is_under(op.library, each) for each in replaced):
                found.add(name.partition("::")[0])
        return found

    def leads_into_the_stack(self, name: str) -> bool:
        op = ops.from_python_name(name).partition(".")[0]
        if "::" not in op:
            return _top(name) in self.stack
        return op not in self._own_ops and op.partition("::")[0] in self._op_namespaces

    def may_register(self, op: str) -> bool:
        """Under a name that the user's code computes."""
        return not self._computed_namespaces.isdisjoint([None, op.partition("::")[0]])
