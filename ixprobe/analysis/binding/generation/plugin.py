"""Gather the files of plugin/: a pip project that puts the bound kernels under the names in `replaces`."""

import ast
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ixprobe import profiles
from ixprobe.analysis.binding.generation import code, module, replaced
from ixprobe.analysis.binding.generation.code import Helpers
from ixprobe.analysis.binding.generation.replaced import Replaced
from ixprobe.analysis.binding.generation.serving import Served
from ixprobe.analysis.binding.generation.stack_functions import is_op
from ixprobe.analysis.binding.generation.wrappers import WrapperWriter
from ixprobe.analysis.binding.manifest import Manifest
from ixprobe.analysis.binding.verification import operations, plan
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.python.graph import Graph
from ixprobe.profiles import PLUGIN_PACKAGE
from ixprobe.support.errors import InputError

_FIXED_IMPORTS = ("bindings", "installing", "layers")
_PYPROJECT = """\
[build-system]
requires = []
build-backend = "build_backend"
backend-path = ["."]

[project]
name = "bound-kernels"
version = "1"

[project.entry-points."{group}"]
bound_kernels = "bound_kernels:register"
"""
_ENTRY_MODULE = '''\
"""A plug-in that puts the bound kernels in the place of the stack's."""


def register():
    """Install the replacements, once. vllm only logs a failed import, so all that can fail is done here."""
    from . import installing

    installing.require_versions({versions!r})
    from . import replacements
'''


def _imported_names(file: Path) -> Iterator[str]:
    for node in ast.walk(operations.parse_file(file)[1]):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _files_of_module(folder: Path, name: str) -> list[Path]:
    """Return the code that `import name` finds in a folder: a module, or a whole package."""
    found = [*folder.glob(f"{name}.py"), *folder.glob(f"{name}.so"), *folder.glob(f"{name}.*.so")]
    if (folder / name).is_dir() and not (folder / name / "pyvenv.cfg").exists():
        found += [*(folder / name).rglob("*.py"), *(folder / name).rglob("*.so")]
    return found


def _with_local_imports(file: Path) -> set[Path]:
    """Return an adapter's file, and the code in its folder that it imports."""
    found, pending = {file}, [file]
    while pending:
        for name in set(_imported_names(pending.pop())):
            new = set(_files_of_module(file.parent, name)) - found
            found |= new
            pending += [path for path in new if path.suffix == ".py"]
    return found


def _project_files(kernels: Sequence[Served], manifest: Manifest) -> set[Path]:
    """Return the user's files that the kernels run: adapters, operations, and what `verify` saw them load."""
    files: set[Path] = set()
    for served in kernels:
        if not served.operation.is_built_in:
            files |= _with_local_imports(served.operation.file)
        for server in served.servers:
            if server.source.kind == "file":
                files |= _with_local_imports(Path(server.source.file))
            loaded = server.result.files if server.result else {}
            files.update(manifest.path.parent / path for path in loaded if not os.path.isabs(path))
    return {Path(os.path.abspath(file)) for file in files}


def _built_files(manifest: Manifest) -> set[Path]:
    folder = Path(os.path.abspath(manifest.built_folder))
    return {file for target in manifest.targets for file in _files_of_module(folder, target.name)}


def _versions(kernels: Sequence[Served], framework: str, inventory: Inventory) -> dict[str, str]:
    """Return the versions of the distributions that the plug-in changes or calls."""
    names = [profiles.tensor_library().package, framework, *profiles.packages().api]
    for served in kernels:
        names += [name for name in served.kernel.replaces if not is_op(name)]
        names += [server.source.name for server in served.servers if server.source.kind == "python"]
    owners = filter(None, (inventory.owner_of_module(name.partition(".")[0]) for name in names))
    return dict(sorted({owner.name: owner.version for owner in owners}.items()))


class Plugin:
    """The plug-in for the kernels that replace something."""

    def __init__(self, kernels: Sequence[Served], manifest: Manifest, graph: Graph, inventory: Inventory) -> None:
        self._kernels = kernels
        self._manifest = manifest
        self._graph = graph
        self._framework = next(each for each in profiles.frameworks() if each.patching)
        self._inventory = inventory
        self._copied = sorted(_project_files(kernels, manifest) | _built_files(manifest))
        self._root = os.path.commonpath([os.path.abspath(manifest.path.parent), *self._copied])
        self.warnings: list[str] = []

    def _locate(self, path: str | Path) -> str:
        """Return the place of a copied file within the plug-in's package."""
        return os.path.join("project", os.path.relpath(os.path.abspath(path), self._root))

    def _replaced_names(self) -> Iterator[Replaced]:
        taken: dict[str, str] = {}
        for served in self._kernels:
            kernel = served.kernel
            for name in kernel.replaces:
                if taken.setdefault(name, kernel.name) != kernel.name:
                    raise InputError(f"{kernel.places['replaces']}: the kernel {taken[name]} already replaces {name}")
                if replaced.is_called_by_its_kernel(name, served, self._graph):
                    self.warnings.append(f"{kernel.name}: {name} is left as it is, since a chosen candidate calls it")
                else:
                    yield replaced.resolve(name, served, self._graph)

    def _installing_lines(self, target: Replaced, function: str) -> str:
        if is_op(target.name):
            details = (target.signature.text, plan.framework_providers(target.name), target.served.device)
            return f"_installing.replace_op({target.name!r}, {function}, {', '.join(map(repr, details))})"
        owner, _, attribute = target.name.rpartition(".")
        if not all(map(code.is_name, target.name.split("."))):
            raise target.error("Python does not allow that name")
        is_known = target.is_in_report and all(each.kind != "**" for each in target.signature.parameters)
        # A plain assignment, so that a reader of this code sees the patch. `trace` is such a reader.
        return (
            f"import {owner} as _{function}_module\n"
            f"_installing.retire({target.name!r}, {function}, is_signature_known={is_known})\n"
            f"_{function}_module.{attribute} = {function}"
        )

    def _replacements_module(self) -> str:
        helpers = Helpers(self._locate)
        sections, installing = [], []
        for_layers = {}
        for target in self._replaced_names():
            writer = WrapperWriter(target, helpers)
            function = writer.function()
            sections += [*helpers.new_definitions(), function]
            installing.append(self._installing_lines(target, writer.name))
            if any(target.name in form.names for form in self._framework.kernel_forms):
                for_layers[re.split(r"[.:]", target.name)[-1]] = writer.name
            if writer.copies_a_cache:
                self.warnings.append(f"{target.name} has another cache layout, so each call of it copies the cache")
        installing.append(f"_layers.route({{{', '.join(f'{name!r}: {each}' for name, each in for_layers.items())}}})")
        imports = "import torch\n\n" + "\n".join(f"from . import {name} as _{name}" for name in _FIXED_IMPORTS)
        if any(not served.operation.is_built_in for served in self._kernels):
            imports += "\nfrom .bindings import _load"
        opening = f'"""The functions that take the place of the stack\'s. Importing this installs them."""\n\n{imports}'
        return "\n\n\n".join([opening, *sections, "\n\n".join(installing)]) + "\n"

    def files(self, notice: str) -> dict[str, bytes]:
        """Return the content of each file, by its path in the project."""
        patching = self._framework.patching
        assert patching
        versions = _versions(self._kernels, self._framework.name, self._inventory)
        built_folder = self._locate(self._manifest.built_folder) if self._manifest.targets else None
        texts = {
            "pyproject.toml": _PYPROJECT.format(group=patching.group),
            "entry_points.txt": f"[{patching.group}]\n{PLUGIN_PACKAGE} = {PLUGIN_PACKAGE}:register\n",
            "build_backend.py": code.fixed_part("build_backend"),
            f"{PLUGIN_PACKAGE}/__init__.py": _ENTRY_MODULE.format(versions=versions),
            f"{PLUGIN_PACKAGE}/installing.py": code.fixed_part("installing"),
            f"{PLUGIN_PACKAGE}/layers.py": code.fixed_part(patching.layers),
            f"{PLUGIN_PACKAGE}/replacements.py": self._replacements_module(),
        }
        files = {path: f"# {notice}\n{text}".encode() for path, text in texts.items()}
        bindings = module.source_of(self._kernels, self._locate, built_folder, notice)
        files[f"{PLUGIN_PACKAGE}/bindings.py"] = bindings.encode()
        return files | {f"{PLUGIN_PACKAGE}/{self._locate(file)}": file.read_bytes() for file in self._copied}
