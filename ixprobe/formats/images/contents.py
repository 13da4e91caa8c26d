"""List the images in an archive, from Docker's `manifest.json` or from an OCI index.

The dataclasses that mirror JSON documents spell their fields as those documents do.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeVar

from ixprobe.formats.images.tars import BadImage
from ixprobe.support import limits
from ixprobe.support.errors import InputError, describe
from ixprobe.support.records import typed

T = TypeVar("T")

MANIFEST, INDEX = "manifest.json", "index.json"
_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
# The final `|$` also accepts a descriptor that has no media type.
_IMAGE_MEDIA_TYPE = re.compile(r"application/vnd\.(oci\.image|docker\.distribution|docker\.container\.image)\.|$")
_DIGEST_IN_NAME = re.compile(r"(?:blobs/sha256/|sha256:)([0-9a-f]{64})|([0-9a-f]{64})(?:\.json)?")
_MOST_DESCRIPTORS = 10_000


class Documents(Protocol):
    """An archive whose small members, such as manifests and configs, can be read by name."""

    def has(self, name: str) -> bool: ...

    def document(self, name: str) -> bytes: ...


@dataclass(frozen=True)
class _Descriptor:
    """An OCI descriptor: a reference to a blob by its digest."""

    digest: str
    mediaType: str = ""
    platform: dict[str, Any] | None = None
    annotations: dict[str, str] | None = None


@dataclass(frozen=True)
class _Manifest:
    """An OCI index, which has `manifests`, or an image manifest, which has `config` and `layers`."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] | None = None


@dataclass(frozen=True)
class _DockerEntry:
    """One image in Docker's `manifest.json`."""

    Config: str
    Layers: list[str] | None
    RepoTags: list[str] | None = None


@dataclass(frozen=True)
class Settings:
    """The defaults that an image gives to the containers that start from it."""

    Env: list[str] | None = None
    Entrypoint: list[str] | None = None
    Cmd: list[str] | None = None
    WorkingDir: str | None = None
    User: str | None = None


@dataclass(frozen=True)
class _RootFs:
    diff_ids: list[str] | None = None


@dataclass(frozen=True)
class _HistoryStep:
    created_by: str | None = None
    empty_layer: bool | None = None


@dataclass(frozen=True)
class Config:
    """An image's configuration document."""

    rootfs: _RootFs = field(default_factory=_RootFs)
    config: Settings | None = None
    history: list[_HistoryStep] | None = None
    os: str = ""
    architecture: str = ""
    variant: str | None = None

    @property
    def platform(self) -> str:
        """Return the platform as Docker writes it, such as linux/arm64/v8."""
        return "/".join(filter(None, [self.os, self.architecture, self.variant]))

    @property
    def diff_ids(self) -> list[str]:
        """Return the digest of each layer's uncompressed tar, lowest layer first."""
        return self.rootfs.diff_ids or []

    def made_by(self) -> list[str | None]:
        """Return the command that created each layer, or None for all if the history does not match the layers."""
        steps = self.history or []
        commands = [step.created_by for step in steps if not step.empty_layer]
        if len(commands) != len(self.diff_ids):
            return [None] * len(self.diff_ids)
        return commands


@dataclass(frozen=True)
class _ImageMembers:
    """An image's names, and the archive members that hold its config and layers."""

    names: list[str]
    config_member: str
    layer_members: list[str]


@dataclass(frozen=True)
class Described:
    """An image in an archive, with its parsed config."""

    id: str  # the digest of the config
    names: list[str]
    config: Config
    layer_members: list[str]  # the archive members that hold its layers, lowest layer first


def digest_in(member: str) -> str | None:
    """Return the digest that a member's name contains, or None if it is not named after its digest."""
    match = _DIGEST_IN_NAME.fullmatch(member)
    if match is None:
        return None
    return f"sha256:{match[1] or match[2]}"


def verify(member: str, actual: str, expected: str | None) -> None:
    """Raise BadImage if a member's digest differs from the expected one. None accepts any digest."""
    if expected not in (None, actual):
        raise BadImage(f"{member} is damaged: its digest is {actual[:19]}, and should be {str(expected)[:19]}")


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _read_json(archive: Documents, member: str) -> object:
    """Parse a member as JSON, after checking it against the digest in its name."""
    data = archive.document(member)
    verify(member, _digest(data), digest_in(member))
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadImage(f"{member} is no JSON ({describe(error)})") from error


def _read_document(kind: type[T], archive: Documents, member: str) -> T:
    return typed(kind, _read_json(archive, member), member)


def _member_of(archive: Documents, descriptor: _Descriptor) -> str:
    """Return the name of the archive member that holds a descriptor's blob."""
    digest = re.fullmatch(r"sha256:([0-9a-f]{64})", descriptor.digest)
    if digest is None:
        raise BadImage(f"{descriptor.digest[:80]} is no SHA-256 digest, the only kind that ixprobe reads")
    if archive.has(digest[1]):  # skopeo's `dir:` transport keeps the blobs beside the manifest
        return digest[1]
    return f"blobs/sha256/{digest[1]}"


def _belongs_to_an_image(descriptor: _Descriptor) -> bool:
    """Tell whether a descriptor refers to part of an image, and not to an attestation or another artifact."""
    is_attestation = "vnd.docker.reference.type" in (descriptor.annotations or {})
    has_no_platform = (descriptor.platform or {}).get("os") == "unknown"
    return _IMAGE_MEDIA_TYPE.match(descriptor.mediaType) is not None and not is_attestation and not has_no_platform


def _names_in(descriptor: _Descriptor) -> list[str]:
    """Return the image name from a descriptor's annotations, as a list of at most one name."""
    annotations = descriptor.annotations or {}
    for key in _NAME_ANNOTATIONS:
        if key in annotations:
            return [annotations[key]]
    return []


def _has_all_blobs(archive: Documents, image: _ImageMembers) -> bool:
    return all(map(archive.has, [image.config_member, *image.layer_members]))


class _IndexReader:
    """A walk through nested OCI indexes, with a limit on the number of descriptors that it follows."""

    def __init__(self, archive: Documents) -> None:
        self._archive = archive
        self._followed = 0

    def _follow(self, descriptor: _Descriptor, names: list[str]) -> list[_ImageMembers]:
        """Return the images that a descriptor leads to. A platform whose manifest is absent gives none."""
        self._followed += 1
        if self._followed > _MOST_DESCRIPTORS:
            raise BadImage(f"its index has more entries than the limit of {_MOST_DESCRIPTORS:,}")
        member = _member_of(self._archive, descriptor)
        if descriptor.platform and not self._archive.has(member):
            # `skopeo copy --all` to a `dir:` names each platform's manifest this way.
            member = f"{descriptor.digest.partition(':')[2]}.manifest.json"
            if not self._archive.has(member):
                return []
        return self.images(_read_document(_Manifest, self._archive, member), names or _names_in(descriptor))

    def images(self, manifest: _Manifest, names: list[str]) -> list[_ImageMembers]:
        """Return the one image of an image manifest, or all the images under an index."""
        if manifest.config:
            if not _belongs_to_an_image(manifest.config):
                return []
            layers = [_member_of(self._archive, layer) for layer in manifest.layers or ()]
            return [_ImageMembers(names, _member_of(self._archive, manifest.config), layers)]
        descriptors = list(filter(_belongs_to_an_image, manifest.manifests or ()))
        images = []
        for descriptor in descriptors:
            images += self._follow(descriptor, names)
        # containerd lists every platform of an image, but has the blobs of only those that it pulled.
        all_have_platforms = all(descriptor.platform for descriptor in descriptors)
        all_share_a_name = len({str(image.names) for image in images}) == 1
        complete = [image for image in images if _has_all_blobs(self._archive, image)]
        if all_have_platforms and all_share_a_name and complete:
            return complete
        return images


def _images_in_index(archive: Documents) -> list[_ImageMembers]:
    return _IndexReader(archive).images(_read_document(_Manifest, archive, INDEX), names=[])


def _other_platforms(archive: Documents, known: list[_ImageMembers]) -> Iterator[_ImageMembers]:
    """Yield the complete images that the OCI index lists and Docker's `manifest.json` does not.

    Some Docker versions write a wrong index, so an index that cannot be read is ignored.
    """
    known_configs = {_digest(archive.document(image.config_member)) for image in known}
    try:
        indexed = _images_in_index(archive) if archive.has(INDEX) else []
    except InputError:
        return
    for image in indexed:
        if digest_in(image.config_member) not in known_configs and _has_all_blobs(archive, image):
            yield image


def _list_images(archive: Documents) -> list[_ImageMembers]:
    """List the images in any of the layouts: an OCI index, skopeo's `dir:`, or Docker's own."""
    if not archive.has(MANIFEST):
        return _images_in_index(archive)
    data = _read_json(archive, MANIFEST)
    if isinstance(data, dict):  # skopeo writes an OCI manifest or index here, and Docker writes a list
        return _IndexReader(archive).images(typed(_Manifest, data, MANIFEST), names=[])
    entries = typed(list[_DockerEntry], data, MANIFEST)
    known = [_ImageMembers(entry.RepoTags or [], entry.Config, entry.Layers or []) for entry in entries]
    return [*known, *_other_platforms(archive, known)]


def _describe_image(archive: Documents, image: _ImageMembers) -> Described:
    """Read an image's config, and check that it agrees with the manifest on the number of layers."""
    config = _read_document(Config, archive, image.config_member)
    if len(image.layer_members) > limits.IMAGE_LAYERS:
        raise BadImage(f"it has more layers than the limit of {limits.IMAGE_LAYERS:,}")
    if len(config.diff_ids) != len(image.layer_members):
        raise BadImage(f"its manifest has {len(image.layer_members)} layers, and its config {len(config.diff_ids)}")
    return Described(_digest(archive.document(image.config_member)), image.names, config, image.layer_members)


def images_in(archive: Documents) -> list[Described]:
    """Return each image in the archive once, with all of its names."""
    by_id: dict[str, Described] = {}
    for members in _list_images(archive):
        image = _describe_image(archive, members)
        first = by_id.get(image.id, image)
        by_id[image.id] = replace(first, names=list(dict.fromkeys([*first.names, *image.names])))
    if not by_id:
        raise BadImage("it lists no image whose files it holds")
    return list(by_id.values())
