"""Find the installed packages that are compiled against torch, whether or not a profile lists them."""

import os

from ixprobe import profiles
from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack.site import Metadata, Site
from ixprobe.support import paths


def _links_to_torch(source: Source, path: str) -> bool:
    """Tell whether a binary's dynamic string table names a torch library. This is far cheaper than parsing it."""
    try:
        with source.open(path) as file:
            names = Layout(file).dynamic_strings()
    except (OSError, BadElf):
        return False
    return any(f"\0{name}\0".encode() in names for name in profiles.tensor_library().linked_by_extensions)


def _is_dependent(source: Source, site: Site, metadata: Metadata, known: set[str]) -> bool:
    """Tell whether a distribution has a binary that links against torch, outside the `known` packages."""
    folder = os.path.dirname(metadata.path)
    binaries = [file for file in site.files_of(metadata) if paths.is_shared_object_name(file)]
    unknown = [file for file in binaries if file.partition("/")[0] not in known]
    return any(_links_to_torch(source, f"{folder}/{file}") for file in unknown)


def compiled_against_torch(source: Source, site: Site, known: set[str]) -> set[str]:
    """Return the top-level modules of the distributions that link against torch. `known` packages are not read."""
    dependents = [metadata for metadata in site.distributions if _is_dependent(source, site, metadata, known)]
    return site.modules_of_all(dependents)


def sibling_modules(site: Site, packages: set[str]) -> set[str]:
    """Return all top-level modules of the distributions named like these packages, such as an extension beside one."""
    owners = [metadata for metadata in site.distributions if metadata.name.replace("-", "_") in packages]
    return site.modules_of_all(owners)
