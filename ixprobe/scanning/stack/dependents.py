"""The installed packages that are compiled against torch, whether or not a profile lists them."""

import os

from ixprobe import profiles
from ixprobe.formats.elf.layout import BadElf, Layout
from ixprobe.scanning.source import Source
from ixprobe.scanning.stack.site import Metadata, Site
from ixprobe.support import paths


def _links_to_torch(source: Source, path: str) -> bool:
    """By its string table, which is far cheaper than reading it whole."""
    try:
        with source.open(path) as file:
            names = Layout(file).dynamic_strings()
    except (OSError, BadElf):
        return False
    return any(f"\0{name}\0".encode() in names for name in profiles.tensor_library().linked_by_extensions)


def _is_dependent(source: Source, site: Site, metadata: Metadata, known: set[str]) -> bool:
    folder = os.path.dirname(metadata.path)
    binaries = [file for file in site.files_of(metadata) if paths.is_shared_object_name(file)]
    unknown = [file for file in binaries if file.partition("/")[0] not in known]
    return any(_links_to_torch(source, f"{folder}/{file}") for file in unknown)


def compiled_against_torch(source: Source, site: Site, known: set[str]) -> set[str]:
    """By the names that `import` takes. `known` ones are not looked into."""
    found = [each for each in site.distributions if _is_dependent(source, site, each, known)]
    return {name for each in found for name in site.modules_of(each)}


def installed_with(site: Site, packages: set[str]) -> set[str]:
    """The other names of these packages' distributions, such as a compiled module beside the package."""
    named = [each for each in site.distributions if each.name.replace("-", "_") in packages]
    return {name for each in named for name in site.modules_of(each)}
