"""Choose one of the images in an archive, by name and platform."""

from dataclasses import dataclass

from ixprobe.formats.images.contents import Described
from ixprobe.support.errors import InputError
from ixprobe.support.text import some

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_SHORTEST_ID = 6
_MOST_LISTED = 20


@dataclass(frozen=True)
class ImageSelector:
    """The values of --image and --image-platform."""

    name: str | None = None
    platform: str | None = None


def _short_id(image: Described) -> str:
    return image.id.removeprefix("sha256:")[:12]


def _spellings(name: str) -> set[str]:
    """Return the forms by which a user may name an image: whole, without a default registry, or without the tag.

    The tag alone counts too, since an OCI layout names an image only by its tag.
    """
    local = name.removeprefix("docker.io/").removeprefix("library/").removeprefix("localhost/")
    repository, _, tag = local.rpartition(":")
    return {name, local, repository, tag} - {""}


def _is_named(image: Described, name: str) -> bool:
    """Tell whether `name` is a prefix of the image's id, or a spelling of one of its names."""
    prefix = name.removeprefix("sha256:")
    if len(prefix) >= _SHORTEST_ID and image.id.startswith(f"sha256:{prefix}"):
        return True
    local = name.removeprefix("docker.io/").removeprefix("library/")
    return any(local in _spellings(image_name) for image_name in image.names)


def _has_platform(image: Described, platform: str) -> bool:
    """Tell whether the image is for a platform, given as ARCH, OS/ARCH or OS/ARCH/VARIANT."""
    wanted = [_ARCHITECTURES.get(part, part) for part in platform.lower().split("/")]
    if len(wanted) == 1:
        wanted.insert(0, "linux")
    return image.config.platform.split("/")[: len(wanted)] == wanted


def _describe_images(images: list[Described]) -> str:
    """List the images' names and platforms for an error message."""
    labels = []
    for image in images:
        name = " = ".join(image.names) or _short_id(image)
        labels.append(f"{name} ({image.config.platform})")
    return some(labels, _MOST_LISTED)


def _images_named(images: list[Described], name: str) -> list[Described]:
    """Return the images with exactly this name; if there are none, those that match a shorter spelling or an id."""
    exact = [image for image in images if name in image.names or f"{name}:latest" in image.names]
    if exact:
        return exact
    return [image for image in images if _is_named(image, name)]


def choose(images: list[Described], selector: ImageSelector) -> Described:
    """Return the image that the selector matches. Raise InputError if it matches none, or several different ones."""
    matching = images
    if selector.name:
        matching = _images_named(images, selector.name)
    if not matching:
        raise InputError(f"it has no image {selector.name}; it holds {_describe_images(images)}")
    if selector.platform:
        matching = [image for image in matching if _has_platform(image, selector.platform)]
    if not matching:
        raise InputError(f"it has no such image for {selector.platform}; it holds {_describe_images(images)}")
    if len({image.config.platform for image in matching}) > 1 and not selector.platform:
        flags = "--image-platform OS/ARCH"
        if len({tuple(image.names) for image in matching}) > 1:
            flags = f"--image NAME or {flags}"
        raise InputError(f"it holds {_describe_images(matching)}; choose with `ixprobe scan {flags}`")
    if len({tuple(image.names) or image.id for image in matching}) > 1:
        raise InputError(f"it holds {_describe_images(matching)}; choose with `ixprobe scan --image NAME`")
    return matching[0]
