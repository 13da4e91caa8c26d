"""The choice of what `scan` reads: an image archive, some files, an unpacked image, or this host."""

from pathlib import Path

from ixprobe.commands.inputs import is_image
from ixprobe.scanning import given_paths, source
from ixprobe.scanning.images.selector import ImageSelector
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath


def choose(given: list[AnyPath], *, root: AnyPath | None, selector: ImageSelector, has_python: bool) -> source.Source:
    """Return the source that the arguments of `scan` name. Raise InputError for arguments that conflict."""
    if given and root:
        raise InputError("paths are only read, so they do not go with --root")
    candidates = [root] if root else given
    images = [Path(path) for path in candidates if is_image(Path(path))]
    if images and len(given) > 1:
        raise InputError(f"{images[0]} is an image, which gets a report of its own; scan it alone")
    if images:
        from ixprobe.scanning.images.source import of_archive

        return of_archive(images[0], selector)
    if selector != ImageSelector():
        raise InputError("--image and --image-platform choose within an archive; name one, as `docker save` writes it")
    if given and has_python:
        raise InputError("paths are only read, so they do not go with --python")
    if given:
        return given_paths.of_files(given)
    if root:
        return given_paths.of_image(root)
    return source.Source("host")
