"""Which source the arguments of `scan` mean."""

from pathlib import Path

from ixprobe.commands.inputs import is_image
from ixprobe.scanning import given_paths, source
from ixprobe.scanning.images.selector import ImageSelector
from ixprobe.support.errors import InputError
from ixprobe.support.paths import AnyPath


def chosen(given: list[AnyPath], *, root: AnyPath | None, wish: ImageSelector, has_python: bool) -> source.Source:
    if given and root:
        raise InputError("paths are only read, so they do not go with --root")
    images = [Path(path) for path in ([root] if root else given) if is_image(Path(path))]
    if images and len(given) > 1:
        raise InputError(f"{images[0]} is an image, which gets a report of its own; scan it alone")
    if images:
        from ixprobe.scanning.images.source import of_archive

        return of_archive(images[0], wish)
    if wish != ImageSelector():
        raise InputError("--image and --image-platform choose within an archive; name one, as `docker save` writes it")
    if given and has_python:
        raise InputError("paths are only read, so they do not go with --python")
    if given:
        return given_paths.of_files(given)
    if root:
        return given_paths.of_image(root)
    return source.Source("host")
