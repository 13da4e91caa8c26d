"""A container image, beyond its files."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layer:
    number: int  # from 1, the lowest
    digest: str  # of its plain tar
    made_by: str | None  # its line of the image's history, cut down to known words


@dataclass(frozen=True)
class DriverCopy:
    """A driver library that the image brings, to run on an older kernel driver."""

    path: str
    version: str
    is_on_library_path: bool


@dataclass(frozen=True)
class Image:
    """image.yaml. A flat or unpacked image has no config, and so no ID, names or layers."""

    id: str | None
    names: list[str]
    platform: str | None
    working_directory: str | None
    layers: list[Layer]
    assumed: list[str]  # globs on the libraries that the container runtime brings
    may_be_mounted: list[str]  # and on those that it brings only in some set-ups
    requirements: dict[str, str]  # of the host, by variable
    driver_copies: list[DriverCopy]
    entry_script: str | None  # one that may change the search paths
