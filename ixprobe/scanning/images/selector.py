"""Which of an archive's images the user means."""

from dataclasses import dataclass

from ixprobe.formats.images.contents import Described
from ixprobe.support.errors import InputError
from ixprobe.support.text import some

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_SHORTEST_ID = 6
_MOST_LISTED = 20


@dataclass(frozen=True)
class ImageSelector:
    name: str | None = None
    platform: str | None = None


def _short_id(image: Described) -> str:
    return image.id.removeprefix("sha256:")[:12]


def _spellings(name: str) -> set[str]:
    """As docker takes it: without the default registry, or without the tag. An OCI folder names only the tag."""
    local = name.removeprefix("docker.io/").removeprefix("library/").removeprefix("localhost/")
    repository, _, tag = local.rpartition(":")
    return {name, local, repository, tag} - {""}


def _is_named(image: Described, name: str) -> bool:
    prefix = name.removeprefix("sha256:")
    if len(prefix) >= _SHORTEST_ID and image.id.startswith(f"sha256:{prefix}"):
        return True
    local = name.removeprefix("docker.io/").removeprefix("library/")
    return any(local in _spellings(own) for own in image.names)


def _is_for(image: Described, platform: str) -> bool:
    wanted = [_ARCHITECTURES.get(part, part) for part in platform.lower().split("/")]
    if len(wanted) == 1:
        wanted.insert(0, "linux")
    return image.config.platform.split("/")[: len(wanted)] == wanted


def _listed(images: list[Described]) -> str:
    labels = [f"{' = '.join(each.names) or _short_id(each)} ({each.config.platform})" for each in images]
    return some(labels, _MOST_LISTED)


def _named(images: list[Described], name: str) -> list[Described]:
    exact = [each for each in images if name in each.names or f"{name}:latest" in each.names]
    return exact or [each for each in images if _is_named(each, name)]


def choose(images: list[Described], wish: ImageSelector) -> Described:
    fitting = _named(images, wish.name) if wish.name else images
    if not fitting:
        raise InputError(f"it has no image {wish.name}; it holds {_listed(images)}")
    if wish.platform:
        fitting = [each for each in fitting if _is_for(each, wish.platform)]
    if not fitting:
        raise InputError(f"it has no such image for {wish.platform}; it holds {_listed(images)}")
    if len({each.config.platform for each in fitting}) > 1 and not wish.platform:
        flags = "--image-platform OS/ARCH"
        if len({tuple(each.names) for each in fitting}) > 1:
            flags = f"--image NAME or {flags}"
        raise InputError(f"it holds {_listed(fitting)}; choose with `ixprobe scan {flags}`")
    if len({tuple(each.names) or each.id for each in fitting}) > 1:
        raise InputError(f"it holds {_listed(fitting)}; choose with `ixprobe scan --image NAME`")
    return fitting[0]
