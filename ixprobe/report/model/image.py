"""The section image.yaml: what a container image holds besides its files."""

from dataclasses import dataclass


# One layer of the image.
@dataclass(frozen=True)
class Layer:
    number: int  # counted from 1, the lowest layer
    digest: str  # the digest of its uncompressed tar
    made_by: str | None  # the command in the image's history, without words that could be secrets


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
    assumed: list[str]  # globs for the libraries that the container runtime mounts
    may_be_mounted: list[str]  # globs for the libraries that it mounts only in some set-ups
    requirements: dict[str, str]  # what the image requires of the host, by environment variable
    driver_copies: list[DriverCopy]
    entry_script: str | None  # an entry point script that may change the search paths
