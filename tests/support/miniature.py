"""Builds the miniature SDK. Run as a module, with a folder and a Python, it scans both into reports/examples."""

import shutil
import sys
from pathlib import Path

import pybind11

from support import fatbins
from support.tools import PROJECT, cli, library, run, write_files

SOURCES = PROJECT / "tests" / "miniature"
VERSIONS = {3: "3.2.3", 4: "4.4.0"}
_PACKAGES = {
    3: {"torch": "2.1.0", "vllm": "0.6.3", "ixformer": "0.3.0"},
    4: {"torch": "2.7.1", "vllm": "0.11.2", "ixformer": "0.6.0"},
}
_SMI = """#!/bin/sh
[ "$*" = "" ] && echo '| IX-ML: {version}  Driver Version: {version}  CUDA Version: 10.2 |' && exit
[ "$*" = "-q -x" ] && echo '<log><gpu id="00000000:0C:00.0"><product_name>Miniature {card}</product_name></gpu></log>'
"""


def packages_of(root):
    return root / "lib64/python3/dist-packages"


def _module_for(python, stem):
    """Its file, and the flags for its headers."""
    asking = "import sysconfig as s; print(s.get_config_var('EXT_SUFFIX')); print(s.get_path('include'))"
    suffix, headers = run(python, "-c", asking).splitlines()
    return stem.with_name(stem.name + suffix), (f"-I{pybind11.get_include()}", f"-I{headers}")


def build(folder, edition, python=sys.executable):
    """Returns the root, which `folder/corex` links to."""
    version = VERSIONS[edition]
    root = folder / f"corex-{version}"
    site = packages_of(root)
    for layer in ("common", f"v{edition}"):
        shutil.copytree(SOURCES / layer, site, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    (root / "lib").symlink_to("lib64")
    (folder / "corex").symlink_to(root.name)

    def native(path, name, *flags, extra=""):
        common = [f"-DEDITION={edition}", f"-D_GLIBCXX_USE_CXX11_ABI={edition - 3}", f"-I{SOURCES / 'native'}"]
        return library(path, (SOURCES / "native" / name).read_text() + extra, *common, *flags)

    native(site / "torch/lib/libc10.so", "c10.cpp", "-Wl,-soname,libc10.so")
    cuinfer = native(
        root / f"lib64/libcuinfer.so.{edition + 4}", "cuinfer.cpp", f"-Wl,-soname,libcuinfer.so.{edition + 4}"
    )
    (root / "lib64/libcuinfer.so").symlink_to(cuinfer.name)
    kernels = ["_Z19silu_and_mul_kernelPfi", *["_Z19topk_softmax_kernelPfPi"] * (edition == 4)]
    code = fatbins.container(fatbins.entry(fatbins.device_elf(f"1-{edition - 3}-0", kernels)))
    flags = ("-Wl,-soname,libixformer.so", "-Wl,-rpath,$ORIGIN/../../..", cuinfer)
    ixformer = native(site / "ixformer/libixformer.so", "ixformer.cpp", *flags, extra=fatbins.embedding(code))
    module, includes = _module_for(python, site / "ixformer" / ("_ixformer_torch" if edition == 3 else "_C"))
    native(module, "module.cpp", *includes, "-fvisibility-inlines-hidden", "-O1", "-s", "-Wl,-rpath,$ORIGIN", ixformer)

    metadata = {
        f"{name}-{number}.dist-info/METADATA": f"Name: {name}\nVersion: {number}+corex.{version}\n"
        for name, number in _PACKAGES[edition].items()
    }
    files = {
        "bin/ixsmi": _SMI.format(version=version, card="BI-V100" if edition == 3 else "BI-V150"),
        "bin/clang++": f"#!/bin/sh\necho 'clang version {10 + 2 * edition}.0.0 (miniature)'\n",
        "include/cuinfer.h": 'extern "C" int cuinferTopK(int count);\n',
    }
    if edition == 4:
        files["release-corex.txt"] = f"Miniature SDK {version}\n"
        metadata["vllm_iluvatar-0.1.dist-info/METADATA"] = "Name: vllm_iluvatar\nVersion: 0.1\n"
        metadata["vllm_iluvatar-0.1.dist-info/entry_points.txt"] = (
            "[vllm.general_plugins]\nix = vllm_iluvatar:register\n"
        )
    else:
        write_files(folder, {f"corex-samples-{version}_x86_64/samples/cutlass/include/cutlass/cutlass.h": ""})
    write_files(site, metadata)
    write_files(root, files)
    for program in (root / "bin").iterdir():
        program.chmod(0o755)
    return root


if __name__ == "__main__":
    place, python = Path(sys.argv[1]), sys.argv[2]
    for number, release in VERSIONS.items():
        sdk = build(place / str(number), number)
        output = PROJECT / f"reports/examples/miniature-{release}"
        print(cli("scan", "--sdk", sdk, "--python", python, "-o", output).stdout, end="")
