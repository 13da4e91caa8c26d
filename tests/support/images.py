"""Container images: written by hand in each of Docker's forms, or by umoci and skopeo."""

import gzip
import hashlib
import io
import json
import os
import shutil
import sys
import tarfile
from pathlib import Path

from support.tools import run

PYTHON = "python{}.{}".format(*sys.version_info)
SITE = f"usr/lib/{PYTHON}/site-packages"
_TYPES = {"dir": tarfile.DIRTYPE, "link": tarfile.SYMTYPE, "hard": tarfile.LNKTYPE, "fifo": tarfile.FIFOTYPE}


def tar(members):
    """Each member is a name with its bytes or text, a Path to copy, or a kind and a target such as ("link", "x")."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            member = tarfile.TarInfo(name)
            member.mode = 0o755
            if isinstance(content, tuple):
                member.type, member.linkname = _TYPES[content[0]], "".join(content[1:])
                archive.addfile(member)
                continue
            content = content.read_bytes() if isinstance(content, Path) else content
            data = content.encode() if isinstance(content, str) else content
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def members_of(folder):
    found = {}
    for path in sorted(folder.rglob("*")):
        if path.is_symlink():
            found[str(path.relative_to(folder))] = ("link", os.readlink(path))
        elif path.is_file():
            found[str(path.relative_to(folder))] = path
    return found


def base():
    """An interpreter, and the system libraries that an extension needs."""
    files = {f"usr/bin/{PYTHON}": Path(os.path.realpath(sys.executable)), "usr/bin/python3": ("link", PYTHON)}
    files |= {f"usr/lib/{PYTHON}/site.py": "# upstream", f"usr/lib/{PYTHON}/os.py": "", "lib": ("link", "usr/lib")}
    stdcxx = run("g++", "-print-file-name=libstdc++.so.6").strip()
    needed = [line.split() for line in (run("ldd", sys.executable) + run("ldd", stdcxx)).splitlines()]
    libraries = {stdcxx, *(word for words in needed for word in words if word.startswith("/"))}
    return files | {f"usr/lib/{os.path.basename(path)}": Path(path) for path in sorted(libraries)}


def digest(data):
    return hashlib.sha256(data).hexdigest()


def config(layers, *, env=(), history=(), architecture="amd64", **settings):
    return json.dumps(
        {
            "architecture": architecture,
            "os": "linux",
            "config": {"Env": list(env), **settings},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest(layer)}" for layer in layers]},
            "history": [{"created_by": line} for line in history],
        }
    ).encode()


def docker_members(layers, name="stack:1", **settings):
    """As `docker save` wrote it before version 25, without the table of contents."""
    text = config(layers, **settings)
    paths = [f"{digest(layer + bytes(number))[::-1]}/layer.tar" for number, layer in enumerate(layers)]
    members = dict(sorted(zip(paths, layers, strict=True))) | {f"{digest(text)}.json": text}
    return members, {"Config": f"{digest(text)}.json", "RepoTags": name and [name], "Layers": paths}


def docker_save(path, *layers, **settings):
    members, entry = docker_members([tar(layer) for layer in layers], **settings)
    Path(path).write_bytes(tar(members | {"manifest.json": json.dumps([entry])}))
    return Path(path)


class Oci:
    """A folder in the OCI layout."""

    def __init__(self, folder):
        self.folder = Path(folder)
        (self.folder / "blobs/sha256").mkdir(parents=True)
        (self.folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')

    def blob(self, kind, data, **more):
        (self.folder / "blobs/sha256" / digest(data)).write_bytes(data)
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": f"sha256:{digest(data)}",
            "size": len(data),
            **more,
        }

    def image(self, layers, name=None, pack=gzip.compress, **settings):
        manifest = {
            "schemaVersion": 2,
            "config": self.blob("config.v1+json", config(layers, **settings)),
            "layers": [self.blob("layer.v1.tar+gzip", pack(layer)) for layer in layers],
        }
        named = {"annotations": {"org.opencontainers.image.ref.name": name}} if name else {}
        return self.blob("manifest.v1+json", json.dumps(manifest).encode(), **named)

    def index(self, *descriptors):
        (self.folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": descriptors}))
        return self.folder


def umoci_image(folder, *layers):
    run("umoci", "init", "--layout", folder)
    run("umoci", "new", "--image", f"{folder}:v1")
    for layer in layers:
        Path(f"{folder}.layer").write_bytes(tar(layer))
        run("umoci", "raw", "add-layer", "--image", f"{folder}:v1", f"{folder}.layer")
    return folder


def umoci_unpack(folder, to):
    shutil.rmtree(to, ignore_errors=True)
    run("umoci", "unpack", "--rootless", "--image", f"{folder}:v1", to)
    return Path(to) / "rootfs"
