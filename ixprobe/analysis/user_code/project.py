"""Join the user's Python modules and the stack's in one graph, and tell which names belong to which."""

import base64
import fnmatch
import json
import re
import zlib
from collections.abc import Iterator
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.lookups import ops
from ixprobe.analysis.python.graph import Graph
from ixprobe.analysis.user_code import overlays
from ixprobe.analysis.user_code.code import Code, PythonFile
from ixprobe.findings.gap import Gap
from ixprobe.formats.python import flow, module_index, registrations, syntax
from ixprobe.formats.python.model import Definition
from ixprobe.report import store
from ixprobe.report.reader import ReportReader
from ixprobe.report.tables import ModuleRow
from ixprobe.support import paths
from ixprobe.support.errors import describe


def _top_package(name: str) -> str:
    return name.partition(".")[0]


def _parent_packages(name: str) -> list[str]:
    """Return `a.b` and `a` for `a.b.c`."""
    return [name.rsplit(".", depth)[0] for depth in range(1, name.count(".") + 1)]


class Project:
    """The user's Python files and the stack. A package that the user gives replaces the stack's copy of it.

    If they give only a part of one, those files replace the stack's, and the rest of it stays.
    """

    def __init__(self, code: Code, target: ReportReader, own_ops: frozenset[str] = frozenset()) -> None:
        self._target = target
        self._modules = store.python_modules(target)
        overlay = overlays.find(code.python.values(), self._modules.rows)
        renamed = [overlay.get(file.path, file) for file in code.python.values()]
        self.files = {file.module: file for file in renamed}
        self.overlaid = {file.module for file in overlay.values()}  # the modules that are to be copied into the stack
        self.own = set(map(_top_package, self.files.keys() - self.overlaid))  # the user's top-level packages
        self.stack = {package.name for package in target.packages} - self.own  # the stack's other packages
        self.unread: dict[Gap, str] = {gap: gap.subject for gap in code.unread}  # each with its file
        self.imported: set[str] = set()  # the top-level packages that the checked files import
        self.assigned: set[str] = set()  # attributes that the user's code sets on any object
        self._own_ops = set(own_ops) | code.ops_in_source
        # The namespaces in which the user's code registers ops under computed names. None stands for any namespace.
        self._computed_namespaces: set[str | None] = set()
        self._rows = [self._index_file(file) for file in self.files.values()]

    def _index_file(self, file: PythonFile) -> ModuleRow:
        """Parse one of the user's files, note what it imports, assigns and registers, and return its module row.

        The row does not list the file's patches, or else each patch would count as proof that its target exists.
        """
        try:
            tree = syntax.parse(file.text, file.path)
            survey = module_index.survey(tree, file.text, list(flow.statements(tree)))
            registered = registrations.registered_in(tree, file.module, profiles.op_helpers())
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            where = f"{file.path}:{getattr(error, 'lineno', None) or 1}"
            if file.is_checked:
                why = f"it does not parse: {getattr(error, 'msg', None) or describe(error)}"
                self.unread[Gap("check", "module", where, why)] = file.path
            return ModuleRow(file.module, file.path, why_open="its file could not be read")
        self.assigned |= survey.assigned
        self._own_ops.update(name.partition(".")[0] for name, _, _ in registered.ops)
        self._computed_namespaces.update(namespace or None for namespace in registered.unread)
        if file.is_checked:
            self.imported.update(re.split("[.:]", name)[0] for name in survey.imported)
        return ModuleRow(
            module=file.module,
            file=file.path,
            why_open=survey.why_open,
            bases=" ".join(survey.bases),
            ops=json.dumps(vars(registered)) if registered.ops else "",
            source=base64.b64encode(zlib.compress(file.text.encode(errors="replace"), 0)).decode(),
        )

    @cached_property
    def graph(self) -> Graph:
        """Return the call graph of the stack with the user's modules added."""
        parents = {parent for name in self.files for parent in _parent_packages(name)}
        parents -= {name for name in self._modules.rows if _top_package(name) not in self.own}
        # A folder without an __init__.py is a namespace package, which has no file.
        namespace_packages = [ModuleRow(name, "") for name in parents - self.files.keys()]
        self._modules.put_in_place([*namespace_packages, *self._rows], whole_packages=self.own)
        return Graph(self._target, self._modules)

    def checked_modules(self) -> Iterator[Definition]:
        """Yield the modules to check. There are none if no file mentions a package of the stack or torch's ops."""
        words = [*self.stack, ops.PYTHON_PREFIX.rstrip("."), "import ops"]
        if not self.overlaid and not any(word in file.text for file in self.files.values() for word in words):
            return
        for name, file in self.files.items():
            module = self.graph.modules.get(name) if file.is_checked else None
            if module:
                yield module

    def is_own(self, definition: Definition) -> bool:
        """Tell whether the definition is in the user's code."""
        return _top_package(definition.name) in self.own or definition.module.name in self.overlaid

    def _matches_in_all_files(self, pattern: str) -> set[str]:
        return {name for file in self.files.values() for name in re.findall(pattern, file.text)}

    @cached_property
    def set_anywhere(self) -> set[str]:
        """Return the names of the attributes that the user's code sets on any object, `self` included."""
        return self.assigned | self._matches_in_all_files(r"\bself\.(\w+)\s*(?::[^=\n]+)?=(?!=)")

    @cached_property
    def donors(self) -> set[str]:
        """Return the names of the classes that supply members for patches, as `Mine` in `Theirs.run = Mine.run`."""
        return self._matches_in_all_files(r"\.\w+ = \(?\s*([A-Z]\w*)\.\w+\b(?!\()")

    def texts_with(self, pattern: str, word: str = "") -> Iterator[PythonFile]:
        """Yield the files whose text matches a pattern. `word` is in every match, and is much faster to search for."""
        search = re.compile(pattern).search
        return (file for file in self.files.values() if word in file.text and search(file.text))

    @cached_property
    def _op_namespaces(self) -> set[str]:
        """Return the namespaces in which the stack registers ops, not counting packages that the user's replace."""
        replaced_paths = []
        for package in self._target.packages:
            if package.name in self.own:
                replaced_paths += [copy.path for copy in package.copies]
        namespaces: set[str] = set()
        for framework in profiles.frameworks():
            if not self.stack.isdisjoint(framework.packages.api):
                namespaces.update(framework.op_namespaces)
        for name, (op, *_) in self.graph.ops.by_name.items():
            if _top_package(op.function) in self.own:
                continue
            if not any(paths.is_under(op.library, path) for path in replaced_paths):
                namespaces.add(name.partition("::")[0])
        return namespaces

    def leads_into_the_stack(self, name: str) -> bool:
        """Tell whether the stack, and not the user or a third party, should provide this dotted name or op."""
        op = ops.from_python_name(name).partition(".")[0]
        if "::" not in op:
            return _top_package(name) in self.stack
        namespace = op.partition("::")[0]
        if not self._own_ops.isdisjoint([op, op.replace(namespace, "*", 1)]):
            return False
        return any(fnmatch.fnmatchcase(namespace, glob) for glob in self._op_namespaces)

    def may_register(self, op: str) -> bool:
        """Tell whether the user's code may register this op under a name that it computes."""
        return not self._computed_namespaces.isdisjoint([None, op.partition("::")[0]])
