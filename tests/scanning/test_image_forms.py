"""Every form of an image gives the report of its unpacked files. umoci is the oracle."""

import gzip
import json
import lzma
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support import images
from support.images import Oci, tar
from support.tools import cli, refusal, run, scanned

from ixprobe.scanning.images.selector import ImageSelector
from ixprobe.scanning.images.source import of_archive
from ixprobe.support import limits
from ixprobe.support.errors import InputError

pytestmark = pytest.mark.slow

needs_tools = pytest.mark.skipif(not all(map(shutil.which, ("umoci", "skopeo"))), reason="umoci or skopeo is absent")
ETC = {"etc/os-release": 'PRETTY_NAME="Tiny"\n'}


@pytest.fixture(scope="module")
def built(once, sdk):
    """Edition 3 of the SDK, of which a later layer removes a library, under edition 4."""

    def make(folder):
        folder.mkdir()
        three, four = (images.members_of(sdk(edition).parents[2]) for edition in (3, 4))
        removal = {"usr/local/corex-3.2.3/lib/.wh.libcuinfer.so": "", "usr/local/corex-3.2.3/bin/.wh..wh..opq": ""}
        oci = images.umoci_image(folder / "oci", images.base(), three, removal, {}, four)
        (folder / "extra").write_text("inserted")
        run("umoci", "insert", "--image", f"{oci}:v1", folder / "extra", "/etc/extra")
        run("umoci", "config", "--image", f"{oci}:v1", "--config.env", "LD_LIBRARY_PATH=/usr/local/corex-4.4.0/lib64")
        scanned("--root", images.umoci_unpack(oci, folder / "bundle"), to=folder / "unpacked")

    return once("umoci-image", make)


def _copy(built, destination, *flags):
    run("skopeo", "--insecure-policy", "copy", "-q", *flags, f"oci:{built}/oci:v1", destination)
    return destination.split(":")[1]


def _compressed(path, pack):
    Path("packed").write_bytes(pack(Path(path).read_bytes()))
    return "packed"


FORMS = {
    "OCI folder": lambda built: built / "oci",
    "OCI archive": lambda built: _copy(built, "oci-archive:x.tar:v1"),
    "zstd layers": lambda built: _copy(built, "oci:z:v1", "--dest-compress", "--dest-compress-format=zstd"),
    "docker archive": lambda built: _copy(built, "docker-archive:x.tar:stack:1"),
    "gzipped docker archive": lambda built: _compressed(_copy(built, "docker-archive:x.tar"), gzip.compress),
    "dir": lambda built: _copy(built, "dir:d"),
    "export": lambda built: run("tar", "-C", built / "bundle/rootfs", "-czf", "x.tar.gz", ".") or "x.tar.gz",
}


def _without_the_config(report):
    index = yaml.safe_load((report / "report.yaml").read_text())
    host, sdk = (yaml.safe_load((report / f"{name}.yaml").read_text()) for name in ("host", "sdk"))
    files = {name: digest for name, digest in index["files"].items() if not name.startswith(("image", "host", "sdk"))}
    return files, index["summary"], index["gaps"], host["loader"], host["python"]["search_path"], sdk["packages"]


@needs_tools
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_report_of_its_unpacked_files(built, form):
    assert _without_the_config(scanned(FORMS[form](built))) == _without_the_config(built / "unpacked")


@needs_tools
def test_a_pipe(built):
    with subprocess.Popen(["cat", _copy(built, "oci-archive:x.tar:v1")], stdout=subprocess.PIPE) as cat:
        report = scanned("-", stdin=cat.stdout)
    assert _without_the_config(report) == _without_the_config(built / "unpacked")


def _random_layer(chance, number):
    def path():
        return "/".join(chance.choices("abc", k=chance.randint(1, 3)))

    members = []
    for place in range(chance.randint(0, 6)):
        name = path()
        folder, last = os.path.split(name)
        choices = [
            *[(name, f"{number}.{place}")] * 4,
            *[(name, ("dir",))] * 2,
            (name, ("link", chance.choice(["/", "", "../", "../../../"]) + path())),
            (name, ("hard", chance.choice([each for each, _ in members] or [path()]))),
            (os.path.join(folder, f".wh.{last}"), ""),
            (f"{name}/.wh..wh..opq", ""),
        ]
        members.append(chance.choice(choices))
    return members


def _seen_by_us(source, folder=""):
    for name in source.list_dir(folder or "/"):
        path = f"{folder}/{name}"
        if source.read_link(path):
            yield path, f"-> {source.read_link(path)}"
        elif source.is_dir(path):
            yield from _seen_by_us(source, path)
        else:
            yield path, source.read_text(path)


def _on_disk(root):
    found = images.members_of(root).items()
    return {f"/{name}": f"-> {each[1]}" if isinstance(each, tuple) else each.read_text() for name, each in found}


@needs_tools
def test_random_layers_stack_as_umoci_stacks_them():
    compared = 0
    for seed in range(int(os.environ.get("IXPROBE_TEST_SEEDS", 200))):
        chance, oci = random.Random(seed), Oci(f"oci{seed}")
        layers = [_random_layer(chance, number) for number in range(chance.randint(2, 4))]
        oci.index(oci.image([tar(layer) for layer in layers], name="v1"))
        try:
            expected = _on_disk(images.umoci_unpack(oci.folder, "bundle"))
        except AssertionError:  # such as a file under a file, which no builder writes
            continue
        assert dict(_seen_by_us(of_archive(oci.folder, ImageSelector()))) == expected, (seed, layers)
        compared += 1
    assert compared > 40


def _files(path, wish=None):
    return dict(_seen_by_us(of_archive(Path(path), wish or ImageSelector())))


def test_a_hard_link_keeps_the_old_bytes():
    image = images.docker_save(
        "x.tar", {"a": "old", "b": ("hard", "./a")}, {"a": "new", "c": ("hard", "b")}, {".wh.b": ""}
    )
    assert _files(image) == {"/a": "new", "/c": "old"}


def test_a_layer_of_several_gzip_members_and_one_that_is_listed_twice():
    layer, oci = tar({"a": "1" * 3000, "b": "2"}), Oci("oci")
    oci.index(
        oci.image(
            [layer, tar({".wh.b": ""}), layer], pack=lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:])
        )
    )
    assert _files(oci.folder)["/b"] == "2"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_kaniko_names_and_links_between_members(pack):
    layer = tar(ETC)
    text = images.config([layer])
    entry = {"Config": f"sha256:{images.digest(text)}", "RepoTags": None, "Layers": ["id/layer.tar"]}
    members = {entry["Config"]: text, "l.tar.gz": gzip.compress(layer), "id/layer.tar": ("link", "../l.tar.gz")}
    Path("x").write_bytes(
        pack(tar(members | {"manifest.json": json.dumps([entry]), "index.json": '{"manifests": null}'}))
    )
    assert list(_files("x")) == ["/etc/os-release"]


def test_several_images_are_listed_and_chosen():
    one, two = (images.docker_members([tar({"etc/n": name})], name) for name in ("docker.io/library/a:latest", "b:2"))
    Path("x.tar").write_bytes(tar(one[0] | two[0] | {"manifest.json": json.dumps([one[1], two[1]])}))
    assert "a:latest (linux/amd64), b:2 (linux/amd64); choose with `ixprobe scan --image NAME`" in refusal(
        "show", "x.tar"
    )
    assert _files("x.tar", ImageSelector("a")) == {"/etc/n": "docker.io/library/a:latest"}
    assert "no image c; it holds" in refusal("scan", "x.tar", "--image", "c")
    assert cli("scan", "x.tar", "--image", "b:2").returncode == 0


def test_platforms_in_a_nested_index():
    oci = Oci("oci")
    by_platform = [
        oci.image([tar({"etc/n": name})], architecture=name) | {"platform": {"os": "linux", "architecture": name}}
        for name in ("amd64", "arm64", "s390x")
    ]
    attestation = oci.image([], architecture="unknown") | {"platform": {"os": "unknown", "architecture": "unknown"}}
    (
        oci.folder / "blobs/sha256" / by_platform[2]["digest"][7:]
    ).unlink()  # as containerd leaves out what it did not pull
    oci.index(oci.blob("index.v1+json", json.dumps({"manifests": [*by_platform, attestation]}).encode()))
    message = refusal("scan", "oci")
    assert "--image-platform" in message and "linux/arm64" in message and "s390x" not in message
    assert _files("oci", ImageSelector(platform="linux/aarch64")) == {"/etc/n": "arm64"}


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_archive_is_refused_wherever_it_is_cut(pack, flat):
    members = ETC | {"usr/a": random.Random(1).randbytes(3000), "usr/b": "b"}
    whole = tar(members) if flat else images.docker_save("x.tar", members).read_bytes()
    packed = pack(whole)
    for size in range(0, len(packed) if pack is gzip.compress else len(whole.rstrip(b"\0")), 256):
        Path("x.tar").write_bytes(packed[:size])
        with pytest.raises(InputError):
            of_archive(Path("x.tar"), ImageSelector())
    assert "cut short" in refusal("scan", "x.tar", "-o", "r") and not Path("r").exists()


@pytest.mark.parametrize("text", [b"Tiny", b"amd64"])
def test_a_wrong_digest_is_refused(text):
    image = images.docker_save("x.tar", ETC)
    image.write_bytes(image.read_bytes().replace(text, text.upper()))
    assert "is damaged: its digest is" in refusal("scan", image, "-o", "r") and not Path("r").exists()


def test_no_member_reaches_outside(tmp_path):
    (tmp_path / "secret").write_text("of this host")
    members = {"../../up": "x", "out": ("link", str(tmp_path)), "out/written": "x", "s": ("link", f"{tmp_path}/secret")}
    source = of_archive(images.docker_save("x.tar", members), ImageSelector())
    assert source.read_text("/up") == source.read_text(f"{tmp_path}/written") == "x" and not source.exists("/s")
    assert not (tmp_path / "written").exists()
    assert "is no file in the image" in refusal(
        "scan", images.docker_save("y.tar", {"h": ("hard", f"{tmp_path}/secret")})
    )
    Path("d").mkdir()
    Path("d/manifest.json").write_text(json.dumps([{"Config": "../secret", "Layers": []}]))
    assert "leads out of the folder" in refusal("scan", "d")


def test_only_what_probes_read_is_kept():
    source = of_archive(
        images.docker_save("x.tar", {"models/w.safetensors": bytes(limits.MIB), "a.py": "#" * 99_999}), ImageSelector()
    )
    assert source.size("/models/w.safetensors") == limits.MIB and len(source.read_text("/a.py")) == 99_999
    with pytest.raises(OSError, match="are kept"):
        source.open("/models/w.safetensors")


@pytest.mark.parametrize(("limit", "words"), [("IMAGE_MEMBERS", "more members"), ("IMAGE_BYTES", "expands past")])
def test_limits(monkeypatch, limit, words):
    image = images.docker_save("x.tar", {f"usr/{number}": "x" for number in range(20)})
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(InputError, match=words):
        of_archive(image, ImageSelector())
