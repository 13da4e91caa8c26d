"""Read the source of the functions that a run has called, one file at a time."""

from pathlib import Path

from ixprobe.formats.python import statements, syntax
from ixprobe.formats.python.model import Definition


class Sources:
    def __init__(self, packages: dict[str, str]) -> None:
        """`packages` has the folder of each top-level package."""
        self._packages = packages
        self._modules: dict[Path, Definition | None] = {}

    def _module(self, file: Path, name: str) -> Definition | None:
        if file not in self._modules:
            try:
                text = file.read_text(encoding="utf-8")
                self._modules[file] = statements.module_of(
                    syntax.parse(text, str(file)), text, name=name, file=str(file)
                )
            except (OSError, *syntax.NOT_PARSED):
                self._modules[file] = None
        return self._modules[file]

    def definition_of(self, dotted: str) -> Definition | None:
        """Return a function of a module, or a method of one of its classes."""
        package, *parts = dotted.split(".")
        for length in (len(parts) - 1, len(parts) - 2) if package in self._packages else ():
            file = Path(self._packages[package], *parts[:length]).with_suffix(".py")
            found = self._module(file, ".".join([package, *parts[:length]])) if length > 0 else None
            for name in parts[length:]:
                found = found and next((inner for inner in found.body.inner if inner.short_name == name), None)
            if found:
                return found
        return None
