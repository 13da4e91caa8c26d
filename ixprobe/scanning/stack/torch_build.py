"""What the installed torch is built for. Its metadata need not say: on PyPI a CPU and a CUDA build look alike."""

import re

from ixprobe import profiles
from ixprobe.report.model import TorchBuild
from ixprobe.scanning.probe_context import FileView
from ixprobe.scanning.stack.site import Site

_ASSIGNED_TEXT = re.compile(r"""^(\w+)\s*(?::[^=\n]+)?=\s*['"]([^'"\n]{1,80})['"]""", re.MULTILINE)


def _folder(site: Site) -> str | None:
    return site.winner(profiles.tensor_library().package)


def stated(site: Site) -> dict[str, str]:
    """The texts that torch/version.py assigns."""
    folder = _folder(site)
    if folder is None:
        return {}
    return dict(_ASSIGNED_TEXT.findall(site.text(f"{folder}/version.py")))


def _flavour(files: FileView, folder: str, versions: list[str], values: dict[str, str]) -> str | None:
    known = profiles.platforms().known
    by_version = (name for name, each in known.items() if re.search(each.torch_build or "$^", " ".join(versions)))
    by_runtime = (name for name, each in known.items() if not values.keys().isdisjoint(each.torch_versions))
    with_library = ((name, f"{folder}/lib/{each.torch_library}") for name, each in known.items() if each.torch_library)
    by_library = (name for name, library in with_library if files.exists(library))
    return next(by_version, None) or next(by_runtime, None) or next(by_library, None)


def describe(files: FileView, site: Site, listed: list[str]) -> TorchBuild | None:
    """`listed` has the version in its metadata, if it has any."""
    folder, values = _folder(site), stated(site)
    versions = [*filter(None, [values.get("__version__")]), *listed]
    if folder is None or not versions:
        return None
    found = _flavour(files, folder, versions, values)
    attributes = profiles.platforms().known[found].torch_versions if found else []
    return TorchBuild(
        version=next((version for version in versions if "+" in version), versions[0]),
        flavour=found,
        runtime=next(filter(None, map(values.get, attributes)), None),
        source=folder,
    )


def flavour(files: FileView, site: Site) -> str | None:
    listed = [each.version for each in site.distributions if each.name == profiles.tensor_library().package]
    build = describe(files, site, listed[:1])
    return build.flavour if build else None
