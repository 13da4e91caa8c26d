"""Find the pybind11 ABI tag and the required Python version in an extension module's read-only data."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.elf.layout import Layout

_PYBIND11_TAG = re.compile(rb"__pybind11_internals_v\d+\w{0,200}__")
# PYBIND11_MODULE stores the Python version that it was built for as text, and rejects any other with this message.
_VERSION_CHECK = b"module was compiled for Python %s"
# The linker merges string tails, so only the end of the text is certain.
_VERSION = re.compile(rb"(3\.(?:[5-9]|[12]\d))\0")
_LONGEST_MARK = 256


@dataclass(frozen=True)
class ModuleMarks:
    """The build facts that an extension module's strings reveal."""

    pybind11_abi: str | None = None
    python_versions: list[str] = field(default_factory=list)  # one of these is required; empty if there is no check


def read_marks(elf: Layout, imports: set[str]) -> ModuleMarks:
    """Search .rodata for the marks, unless the module's imported symbols show that it can have none."""
    section = elf.section(".rodata")
    may_have_tag = "PyCapsule_New" in imports
    may_check_version = "Py_GetVersion" in imports
    if section is None or not (may_have_tag or may_check_version):
        return ModuleMarks()
    tags: list[bytes] = []
    versions: set[bytes] = set()
    checks_version = False
    for chunk in elf.chunks(section, overlap=_LONGEST_MARK):
        if may_have_tag and not tags:
            tags = _PYBIND11_TAG.findall(chunk)
        if may_check_version:
            if not checks_version:
                checks_version = _VERSION_CHECK in chunk
            versions.update(_VERSION.findall(chunk))
    abi = tags[0].decode() if tags else None
    if not checks_version:
        return ModuleMarks(pybind11_abi=abi)
    return ModuleMarks(pybind11_abi=abi, python_versions=sorted(version.decode() for version in versions))
