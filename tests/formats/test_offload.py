"""HIP's bundles: built ones in every form, and real ones against clang's own bundler."""

import re
import shutil
import struct
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import pytest
from support import fatbins
from support.tools import ask, library, run, stack

from ixprobe.formats import offload
from ixprobe.formats.elf.layout import Layout

pytestmark = pytest.mark.slow

PLAIN = fatbins.hip_bundle("gfx90a:xnack+", "gfx10-3-generic")


def read(path):
    with open(path, "rb") as file:
        elf = Layout(file)
        return offload.read_bundles(file, elf, elf.section(offload.SECTION))


@pytest.mark.parametrize(("version", "method"), [(1, 0), (1, 1), (2, 0), (2, 1), (3, 1)])
def test_compressed_and_plain_bundles_in_one_section(version, method):
    packed = fatbins.compressed_bundle(fatbins.hip_bundle("gfx942", kernels=["other"]), version, method)
    found = read(library(Path("libk.so"), fatbins.hip_embedding(PLAIN, packed, PLAIN)))
    assert found.problem is None
    assert [(each.containers, each.machine_code) for each in found.code] == [
        (2, ["gfx10-3-generic", "gfx90a:xnack+"]),
        (1, ["gfx942"]),
    ]
    assert {each.name: each.architectures for each in found.kernels} == {
        "scale(float*)": "gfx10-3-generic,gfx90a:xnack+",
        "other": "gfx942",
    }


@pytest.mark.parametrize("place", [4, 6, 12, 17, 40])
def test_a_damaged_bundle_is_a_gap_and_the_earlier_ones_stand(place):
    damaged = bytearray(fatbins.compressed_bundle(fatbins.hip_bundle("gfx942"), 2))
    damaged[place] ^= 0x24
    found = read(library(Path("libk.so"), fatbins.hip_embedding(PLAIN, bytes(damaged))))
    assert "is not read" in found.problem and len(found.code) == 1


def test_code_that_lies_in_other_files_is_a_gap_and_no_fault():
    source = (
        'asm(".section .rocm_kpack_ref,\\"a\\"\\n.byte 1\\n.section .hip_fatbin,\\"aw\\",@nobits\\n.zero 64\\n.text");'
    )
    shown = ask("show", library(Path("libk.so"), source))[1]
    assert shown["problems"] == [] and [gap["kind"] for gap in shown["gaps"]] == ["device-code"]


@pytest.mark.skipif(not shutil.which("ld.lld-19"), reason="clang 19 and its linker are not installed")
def test_a_function_of_a_module_that_clang_built_reaches_its_own_kernel():
    source, headers = Path(__file__).with_name("modules") / "launching.hip", sysconfig.get_path("include")
    targets = ["--offload-arch=gfx10-3-generic", "--offload-arch=gfx90a:xnack-", "-mcode-object-version=6"]
    run(
        "clang-19",
        "-nogpulib",
        "-nogpuinc",
        *targets,
        "--offload-compress",
        "-O2",
        "-fPIC",
        f"-I{headers}",
        "-c",
        source,
    )
    run("g++", "-shared", "-s", "launching.o", "-o", "launching.so")
    assert ask("show", "launching.so")[1]["libraries"][0]["architectures"] == ["gfx10-3-generic", "gfx90a:xnack-"]
    (leaf,) = ask("trace", "launching.shift", "-r", "launching.so")[1]["leaves"]
    assert [each["name"] for each in leaf["reaches"]] == ["shift(float*)", "hipLaunchKernel"]


def bundles_of(path):
    run("objcopy", "-O", "binary", "--only-section=.hip_fatbin", path, "section")
    data = Path("section").read_bytes()
    starts = [at for at in range(0, len(data), 4096) if data.startswith((b"CCOB", b"__CLANG_OFFLOAD"), at)]
    for start, end in zip(starts, [*starts[1:], len(data)], strict=True):
        bundle = data[start:end]
        if bundle.startswith(b"CCOB\3"):  # too new for this bundler
            packed = bundle[32 : struct.unpack_from("<Q", bundle, 8)[0]]
            bundle = subprocess.run(["zstd", "-d"], input=packed, capture_output=True, check=True).stdout
        elif bundle.startswith(b"CCOB"):
            bundle = bundle[: struct.unpack_from("<I", bundle, 8)[0]]
        yield bundle


def by_the_bundler(path):
    """The targets, and the kernels for gfx1030."""
    targets, kernels, bundler = set(), set(), ("clang-offload-bundler-19", "--type=o", "--input=bundle")
    for bundle in bundles_of(path):
        Path("bundle").write_bytes(bundle)
        ids = [line for line in run(*bundler, "--list").split() if not line.startswith("host")]
        targets |= {each.partition("--")[2] for each in ids}
        run(*bundler, "--unbundle", "--output=code", f"--targets={next(each for each in ids if 'gfx1030' in each)}")
        kernels |= set(re.findall(r"(\S+)\.kd$", run("readelf", "-W", "--dyn-syms", "code"), re.MULTILINE))
    return targets, kernels


def real_libraries(wheel, pattern):
    with zipfile.ZipFile(stack(f"rocm/{wheel}-*")) as archive:
        return [archive.extract(name) for name in archive.namelist() if re.search(pattern, name)]


@pytest.mark.stacks
@pytest.mark.parametrize(
    ("wheel", "pattern", "counts"),
    [
        ("bitsandbytes", r"rocm\d+\.so", [175] * 6),
        ("jax_rocm7_plugin", r"/_(linalg|prng|solver)\.so", [1, 7, 13]),
        ("jax_rocm60_plugin", r"/_linalg\.so", [3]),
    ],
)
def test_real_libraries_equal_the_bundlers_listing(wheel, pattern, counts):
    found_counts = []
    for path in real_libraries(wheel, pattern):
        found = read(path)
        kernels = {each.mangled for each in found.kernels if "gfx1030" in each.architectures.split(",")}
        assert ({target for each in found.code for target in each.machine_code}, kernels) == by_the_bundler(path)
        found_counts.append(len(kernels))
    assert sorted(found_counts) == counts


@pytest.mark.stacks
def test_the_host_code_registers_the_kernels_that_the_bundles_hold(tmp_path):
    (path,) = real_libraries("bitsandbytes", r"rocm70\.so")
    ask("scan", path, "-o", "r")
    of_host, of_device = (
        {line.split("\t")[0] for line in run("zcat", "-f", *Path("r", probe).glob("*.kernels.tsv*")).splitlines()}
        for probe in ("native", "elf")
    )
    assert of_host == of_device and len(of_host) == 175
