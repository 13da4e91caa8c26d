"""Find which platform the installed torch was built for.

Its metadata is not enough: on PyPI, a CPU build and a CUDA build have the same version.
"""

import re

from ixprobe import profiles
from ixprobe.report.model import TorchBuild
from ixprobe.scanning.probe_context import FileView
from ixprobe.scanning.stack.site import Site

_STRING_ASSIGNMENT = re.compile(r"""^(\w+)\s*(?::[^=\n]+)?=\s*['"]([^'"\n]{1,80})['"]""", re.MULTILINE)


def _torch_folder(site: Site) -> str | None:
    return site.winner(profiles.tensor_library().package)


def version_file_values(site: Site) -> dict[str, str]:
    """Return the strings that torch/version.py assigns, by variable name."""
    folder = _torch_folder(site)
    if folder is None:
        return {}
    return dict(_STRING_ASSIGNMENT.findall(site.text(f"{folder}/version.py")))


def _detect_platform(files: FileView, folder: str, versions: list[str], values: dict[str, str]) -> str | None:
    """Return torch's platform by its version string, or else the variables in version.py, or else its libraries."""
    platforms = profiles.platforms().known
    for name, platform in platforms.items():
        if re.search(platform.torch_build or "$^", " ".join(versions)):
            return name
    for name, platform in platforms.items():
        if not values.keys().isdisjoint(platform.torch_versions):
            return name
    for name, platform in platforms.items():
        if platform.torch_library and files.exists(f"{folder}/lib/{platform.torch_library}"):
            return name
    return None


def describe(files: FileView, site: Site, metadata_versions: list[str]) -> TorchBuild | None:
    """Return torch's version, platform and runtime version, or None if no torch with a version is installed.

    `metadata_versions` holds the version in its distribution's metadata, if it has any.
    """
    folder = _torch_folder(site)
    values = version_file_values(site)
    versions = list(metadata_versions)
    if values.get("__version__"):
        versions.insert(0, values["__version__"])
    if folder is None or not versions:
        return None
    platform = _detect_platform(files, folder, versions, values)
    runtime = None
    if platform:
        variables = profiles.platforms().known[platform].torch_versions
        runtime = next(filter(None, map(values.get, variables)), None)
    # Prefer a version with a local part, such as 2.4.1+cu121, since that names the build.
    version = next((version for version in versions if "+" in version), versions[0])
    return TorchBuild(version=version, flavour=platform, runtime=runtime, source=folder)


def flavour(files: FileView, site: Site) -> str | None:
    """Return the platform that torch was built for, or None if that is unknown."""
    torch = profiles.tensor_library().package
    versions = [distribution.version for distribution in site.distributions if distribution.name == torch]
    build = describe(files, site, versions[:1])
    return build.flavour if build else None
