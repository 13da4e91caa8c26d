"""What a compiled Python module says of itself in its read-only data."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.elf.layout import Layout

_PYBIND11_TAG = re.compile(rb"__pybind11_internals_v\d+\w{0,200}__")
# PYBIND11_MODULE holds its Python's version as text, and refuses any other with these words.
_VERSION_CHECK = b"module was compiled for Python %s"
# The linker merges string tails, so only the end of the text is certain.
_VERSION = re.compile(rb"(3\.(?:[5-9]|[12]\d))\0")
_LONGEST_MARK = 256


@dataclass(frozen=True)
class ModuleMarks:
    pybind11_abi: str | None = None
    python_versions: list[str] = field(default_factory=list)  # it accepts one of these; empty if it does not check


def read_marks(elf: Layout, imports: set[str]) -> ModuleMarks:
    section = elf.section(".rodata")
    has_tag = "PyCapsule_New" in imports
    may_check = "Py_GetVersion" in imports
    if section is None or not (has_tag or may_check):
        return ModuleMarks()
    tags: list[bytes] = []
    versions: set[bytes] = set()
    checks = False
    for chunk in elf.chunks(section, overlap=_LONGEST_MARK):
        if has_tag and not tags:
            tags = _PYBIND11_TAG.findall(chunk)
        if may_check:
            checks = checks or _VERSION_CHECK in chunk
            versions.update(_VERSION.findall(chunk))
    return ModuleMarks(
        pybind11_abi=next((tag.decode() for tag in tags), None),
        python_versions=sorted(version.decode() for version in versions if checks),
    )
