"""vllm_ascend 0.23.0 against two vllm releases. The oracle reads the wheels with `ast` alone."""

import ast
import zipfile
from functools import cache

import pytest
from support.tools import ask, stack

pytestmark = pytest.mark.stacks


class Release:
    def __init__(self, wheel):
        self.archive = zipfile.ZipFile(wheel)
        self.files = set(self.archive.namelist())
        self.modules = {name.partition(".")[0].removesuffix("/__init__").replace("/", ".") for name in self.files}
        self.modules |= {name.rsplit(".", depth)[0] for name in self.modules for depth in range(1, 8)}
        self.names = cache(self._names)

    def _names(self, module):
        """None where the text does not tell."""
        stem = module.replace(".", "/")
        file = next((name for name in (f"{stem}.py", f"{stem}/__init__.py") if name in self.files), None)
        if file is None:
            return None
        found, pending = set(), [ast.parse(self.archive.read(file))]
        for node in pending:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
                found.add(node.name)
            elif isinstance(node, ast.alias):
                found.add((node.asname or node.name).partition(".")[0])
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.add(node.id)
            else:
                pending += ast.iter_child_nodes(node)
        return None if found & {"*", "__getattr__"} else found

    def lacks(self, module, name):
        if module not in self.modules:
            return True
        names = self.names(module)
        return names is not None and name not in names and f"{module}.{name}" not in self.modules


def unguarded_imports(node):
    is_for_types = isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)
    if isinstance(node, ast.ImportFrom) and not node.level and node.module.partition(".")[0] == "vllm":
        yield node
    elif not is_for_types and not (isinstance(node, ast.Try) and node.handlers):
        for child in ast.iter_child_nodes(node):
            yield from unguarded_imports(child)


def broken_imports(plugin, release):
    with zipfile.ZipFile(plugin) as wheel:
        for file in (name for name in wheel.namelist() if name.endswith(".py")):
            for node in unguarded_imports(ast.parse(wheel.read(file))):
                for alias in (each for each in node.names if release.lacks(node.module, each.name)):
                    yield file, f"{node.module}.{alias.name}"


def test_every_broken_import_is_found(vllm35):
    plugin = stack("wheels/vllm_ascend-0.23.0*")
    broken = set(broken_imports(plugin, Release(stack("wheels/vllm-0.35.0*"))))
    code, answer = ask("check", plugin, "-r", vllm35)
    found = {
        (site["path"].partition(".whl/")[2], problem["name"])
        for problem in answer["problems"]
        for site in problem["sites"]
    }
    missed = [
        (file, name) for file, name in broken if not any((file, name.rsplit(".", up)[0]) in found for up in range(8))
    ]
    assert code == 1 and len(broken) > 100
    assert missed == []
