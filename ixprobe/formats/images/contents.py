"""Which images an archive holds, by Docker's `manifest.json` or by an OCI index."""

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
_OF_IMAGES = re.compile(r"application/vnd\.(oci\.image|docker\.distribution|docker\.container\.image)\.|$")
_DIGEST_IN_NAME = re.compile(r"(?:blobs/sha256/|sha256:)([0-9a-f]{64})|([0-9a-f]{64})(?:\.json)?")
_MOST_DESCRIPTORS = 10_000


class Documents(Protocol):
    def has(self, name: str) -> bool: ...

    def document(self, name: str) -> bytes: ...


@dataclass(frozen=True)
class _Descriptor:
    digest: str
    mediaType: str = ""
    platform: dict[str, Any] | None = None
    annotations: dict[str, str] | None = None


@dataclass(frozen=True)
class _Manifest:
    """An index has `manifests`; an image has the others."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] | None = None


@dataclass(frozen=True)
class _DockerEntry:
    Config: str
    Layers: list[str] | None
    RepoTags: list[str] | None = None


@dataclass(frozen=True)
class Settings:
    Env: list[str] | None = None
    Entrypoint: list[str] | None = None
    Cmd: list[str] | None = None
    WorkingDir: str | None = None
    User: str | None = None


@dataclass(frozen=True)
class _RootFs:
    diff_ids: list[str] | None = None


@dataclass(frozen=True)
class _Step:
    created_by: str | None = None
    empty_layer: bool | None = None


@dataclass(frozen=True)
class Config:
    rootfs: _RootFs = field(default_factory=_RootFs)
    config: Settings | None = None
    history: list[_Step] | None = None
    os: str = ""
    architecture: str = ""
    variant: str | None = None

    @property
    def platform(self) -> str:
        return "/".join(filter(None, [self.os, self.architecture, self.variant]))

    @property
    def diff_ids(self) -> list[str]:
        return self.rootfs.diff_ids or []

    def made_by(self) -> list[str | None]:
        """For each layer. A history that does not add up to the layers says nothing."""
        lines = [step.created_by for step in self.history or () if not step.empty_layer]
        if len(lines) != len(self.diff_ids):
            return [None] * len(self.diff_ids)
        return lines


@dataclass(frozen=True)
class Listed:
    """An image, by the members that make it."""

    names: list[str]
    config_member: str
    layer_members: list[str]


@dataclass(frozen=True)
class Described:
    id: str
    names: list[str]
    config: Config
    layer_members: list[str]


def digest_in(member: str) -> str | None:
    """The digest that a member's name promises."""
    named = _DIGEST_IN_NAME.fullmatch(member)
    return f"sha256:{named[1] or named[2]}" if named else None


def verify(member: str, found: str, promised: str | None) -> None:
    if promised not in (None, found):
        raise BadImage(f"{member} is damaged: its digest is {found[:19]}, and should be {str(promised)[:19]}")


def _digest(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def _json(archive: Documents, member: str) -> object:
    data = archive.document(member)
    verify(member, _digest(data), digest_in(member))
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise BadImage(f"{member} is no JSON ({describe(error)})") from error


def _read(kind: type[T], archive: Documents, member: str) -> T:
    return typed(kind, _json(archive, member), member)


def _member_of(archive: Documents, descriptor: _Descriptor) -> str:
    digest = re.fullmatch(r"sha256:([0-9a-f]{64})", descriptor.digest)
    if digest is None:
        raise BadImage(f"{descriptor.digest[:80]} is no SHA-256 digest, the only kind that ixprobe reads")
    if archive.has(digest[1]):  # skopeo's dir: has its blobs beside the manifest
        return digest[1]
    return f"blobs/sha256/{digest[1]}"


def _is_of_an_image(descriptor: _Descriptor) -> bool:
    is_attestation = "vnd.docker.reference.type" in (descriptor.annotations or {})
    has_no_platform = (descriptor.platform or {}).get("os") == "unknown"
    return _OF_IMAGES.match(descriptor.mediaType) is not None and not is_attestation and not has_no_platform


def _names_in(descriptor: _Descriptor) -> list[str]:
    annotations = descriptor.annotations or {}
    return [annotations[key] for key in _NAME_ANNOTATIONS if key in annotations][:1]


def _is_whole(archive: Documents, image: Listed) -> bool:
    return all(map(archive.has, [image.config_member, *image.layer_members]))


class _IndexReader:
    def __init__(self, archive: Documents) -> None:
        self._archive, self._followed = archive, 0

    def _behind(self, descriptor: _Descriptor, names: list[str]) -> list[Listed]:
        self._followed += 1
        if self._followed > _MOST_DESCRIPTORS:
            raise BadImage(f"its index has more entries than the limit of {_MOST_DESCRIPTORS:,}")
        member = _member_of(self._archive, descriptor)
        if descriptor.platform and not self._archive.has(member):
            member = f"{descriptor.digest.partition(':')[2]}.manifest.json"  # as `skopeo copy --all` to a dir: names it
            if not self._archive.has(member):
                return []
        return self.images(_read(_Manifest, self._archive, member), names or _names_in(descriptor))

    def images(self, manifest: _Manifest, names: list[str]) -> list[Listed]:
        if manifest.config:
            if not _is_of_an_image(manifest.config):
                return []
            layers = [_member_of(self._archive, layer) for layer in manifest.layers or ()]
            return [Listed(names, _member_of(self._archive, manifest.config), layers)]
        descriptors = list(filter(_is_of_an_image, manifest.manifests or ()))
        found = [image for each in descriptors for image in self._behind(each, names)]
        # containerd keeps the index of every platform, and the blobs of only those that it pulled.
        is_by_platform = all(each.platform for each in descriptors) and len({str(each.names) for each in found}) == 1
        whole = [image for image in found if _is_whole(self._archive, image)]
        return whole if is_by_platform and whole else found


def _in_index(archive: Documents) -> list[Listed]:
    return _IndexReader(archive).images(_read(_Manifest, archive, INDEX), names=[])


def _other_platforms(archive: Documents, known: list[Listed]) -> Iterator[Listed]:
    """Docker has written indexes that are wrong, so beside its manifest one only adds what that lacks."""
    configs = {_digest(archive.document(each.config_member)) for each in known}
    try:
        indexed = _in_index(archive) if archive.has(INDEX) else []
    except InputError:
        return
    yield from (each for each in indexed if digest_in(each.config_member) not in configs and _is_whole(archive, each))


def _listed(archive: Documents) -> list[Listed]:
    if not archive.has(MANIFEST):
        return _in_index(archive)
    data = _json(archive, MANIFEST)
    if isinstance(data, dict):
        return _IndexReader(archive).images(typed(_Manifest, data, MANIFEST), names=[])
    entries = typed(list[_DockerEntry], data, MANIFEST)
    known = [Listed(each.RepoTags or [], each.Config, each.Layers or []) for each in entries]
    return [*known, *_other_platforms(archive, known)]


def _described(archive: Documents, image: Listed) -> Described:
    config = _read(Config, archive, image.config_member)
    if len(image.layer_members) > limits.IMAGE_LAYERS:
        raise BadImage(f"it has more layers than the limit of {limits.IMAGE_LAYERS:,}")
    if len(config.diff_ids) != len(image.layer_members):
        raise BadImage(f"its manifest has {len(image.layer_members)} layers, and its config {len(config.diff_ids)}")
    return Described(_digest(archive.document(image.config_member)), image.names, config, image.layer_members)


def images_in(archive: Documents) -> list[Described]:
    """Each once, with all its names."""
    found: dict[str, Described] = {}
    for listed in _listed(archive):
        image = _described(archive, listed)
        first = found.get(image.id, image)
        found[image.id] = replace(first, names=list(dict.fromkeys([*first.names, *image.names])))
    if not found:
        raise BadImage("it lists no image whose files it holds")
    return list(found.values())
