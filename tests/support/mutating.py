"""Each parser with a sound input, to damage again and again. tools/fuzz.py does so at length."""

import contextlib
import gzip
import io
import random
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import ixprobe
from ixprobe.analysis.binding.manifest import read_manifest
from ixprobe.analysis.binding.verification import forms, operations, plan
from ixprobe.analysis.log_errors import log_reader as log_reading
from ixprobe.analysis.models import config_file
from ixprobe.analysis.runs import work
from ixprobe.formats import dumps, kfd, offload
from ixprobe.formats.cxx import declarations
from ixprobe.formats.elf import relocatable, symbols
from ixprobe.formats.elf.layout import Layout, Section
from ixprobe.formats.extensions import reader as native
from ixprobe.formats.python import listing
from ixprobe.profiles import discovery
from ixprobe.profiles.model import Vendor
from ixprobe.report import runs, verifications
from ixprobe.scanning.images import selector, source
from support import fatbins, images, miniature
from support.tools import PROJECT, run, write_files


class Target(NamedTuple):
    sound: bytes
    read: Callable[[bytes], object]  # it may raise InputError, and nothing else
    places: range | None = None
    is_checksummed: bool = False  # then what is accepted must read as the sound input does


def mutated(rng, data, within=None):
    data = bytearray(data)
    if rng.random() < 0.15:
        return data[: rng.randrange(len(data))]
    for _ in range(rng.choice([1, 1, 2, 8])):
        place = rng.choice(within) if within else rng.randrange(len(data))
        data[place] = rng.choice([0, 255, 9, 10, 58, rng.randrange(256)])
    return data


def _saved(data):
    Path("input").write_bytes(data)
    return Path("input")


def _bundles(data):
    elf = fatbins.hip_code_object([])
    file = io.BytesIO(elf + data)
    found = offload.read_bundles(file, Layout(file), Section(offload.SECTION, 1, len(elf), len(data), 0, 0))
    if found.problem or not data:
        raise ixprobe.InputError(found.problem)
    return found


def _image(data):
    with contextlib.closing(source.of_archive(_saved(data), selector.ImageSelector())) as image:
        folders = image.walk("/", lambda *_: None)
        return {f"{top}/{name}": image.read_bytes(f"{top}/{name}") for top, names in folders for name in names}


def _archive(data):
    file = io.BytesIO(data)
    return [relocatable.read_object(file, *member[1:]) for member in relocatable.members(file) if member.start]


def _machine_code(data):
    with _saved(data).open("rb") as file:
        contents = native.read(file)
    return [contents.code.references.used_by(entry) for entry in contents.code.image.exported_functions.values()]


def _text(read):
    return lambda data: read(data.decode(errors="replace"))


def _of_binaries(root):
    module = next(miniature.packages_of(root).glob("ixformer/_*.so"))
    whole = module.read_bytes()
    code, data = (Layout(io.BytesIO(whole)).section(name) for name in (".text", ".data"))
    run("sh", "-ec", "echo 'int f(); int g() { return f(); }' | g++ -xc++ -c -o k.o -; ar rc k.a k.o")
    bundle = fatbins.hip_bundle("gfx90a:xnack-", "gfx1030")
    return {
        "symbols": Target(whole, lambda data: symbols.read_linking(io.BytesIO(data)), range(code.offset)),
        "machine code": Target(whole, _machine_code, range(data.offset + data.size)),
        "object files": Target(Path("k.a").read_bytes(), _archive),
        "plain bundles": Target(bundle * 2, _bundles),
        "compressed bundles": Target(fatbins.compressed_bundle(bundle, 3), _bundles, is_checksummed=True),
        "dumps": Target(run("objdump", "-T", module)[:4000].encode(), _text(lambda text: dumps.parse(text, "d"))),
    }


def _of_archives():
    layers = {"usr/a.py": "a = 1", "usr/b/c.py": "c = 2"}, {"usr/.wh.a.py": "", "usr/d.py": ("link", "b/c.py")}
    whole = images.docker_save("image.tar", *layers).read_bytes().rstrip(b"\0") + bytes(2048)
    used = [place for place, byte in enumerate(whole) if byte]
    return {
        "images": Target(whole, _image, used, is_checksummed=True),
        "compressed images": Target(gzip.compress(whole), _image, is_checksummed=True),
        "flat images": Target(images.tar(layers[0])[:4096], _image),
    }


def _of_texts():
    write_files(Path(), {"mine.py": "class Layer:\n def forward(self): import json\nLayer().forward()"})
    ixprobe.record([sys.executable, "-B", "-c", "import mine"], output="run.yaml", packages="mine")
    log = 'File "/x/a.py", line 3\n f()\nImportError: /x/k.so: undefined symbol: _ZN1a1fEi\n'
    return {
        "runs": Target(Path("run.yaml").read_bytes(), lambda data: work.of_run(runs.read(_saved(data)))),
        "profiles": Target(
            (PROJECT / "examples/profile/acme.yaml").read_bytes(), lambda data: discovery.read(Vendor, _saved(data))
        ),
        "headers": Target((miniature.SOURCES / "native/module.cpp").read_bytes(), _text(declarations.read_unit)),
        "listings": Target(
            b"['gelu', 'silu']\nrms_norm(input, eps: float = 1e-6)\n", _text(lambda text: listing.parse(text, "l"))
        ),
        "logs": Target(log.encode(), _text(log_reading.read)),
        "topology": Target(b"simd_count 416\nsimd_per_cu 4\ngfx_target_version 90010\n", _text(kfd.node)),
    }


def _planned(data):
    return plan.plan_manifest(read_manifest(_saved(data)))


def _of_kernels_and_models():
    shutil.copytree(PROJECT / "examples/verify", ".", dirs_exist_ok=True)
    attention = operations.built_in("paged_attention")
    call = b'out, query, split_key_cache, None, "auto", -1.5, scale=scale, lengths=lengths'
    results = (PROJECT / "tests/support/verified.yaml").read_bytes()
    return {
        "configs": Target(
            (PROJECT / "examples/tutorial/config.json").read_bytes(), lambda data: config_file.read(_saved(data))
        ),
        "calls": Target(call, _text(lambda text: forms.parse_arguments(text, attention))),
        "manifests with cases": Target(Path("kernels.yaml").read_bytes(), _planned),
        "operations": Target(
            Path("softcap.py").read_bytes(), lambda data: operations.read_operation(_saved(data), "softcap")
        ),
        "results": Target(results, lambda data: verifications.read(_saved(data))),
    }


def targets(root):
    """`root` is that of a miniature SDK. Files are written in the working directory."""
    return _of_binaries(root) | _of_archives() | _of_texts() | _of_kernels_and_models()


def is_accepted(target, expected, seed):
    damaged = bytes(mutated(random.Random(seed), target.sound, target.places))
    try:
        found = target.read(damaged)
    except ixprobe.InputError:
        return False
    assert not target.is_checksummed or found == expected, f"seed {seed} is misread"
    return True
