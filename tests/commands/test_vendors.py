"""ROCm, Ascend and a vendor that only its profile knows, on recorded tool output and tiny installs."""

import dataclasses
import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml
from ixprobe.probes.devices.listing import of_topology
from support import fatbins
from support.installs import Install
from support.tools import PROJECT, ask, causes, cli, library, refusal, run, shared, write_files

import ixprobe
from ixprobe import profiles
from ixprobe.scanning.context import ScanContext
from ixprobe.scanning.given_paths import of_image
from ixprobe.scanning.scan import Options, Scan

pytestmark = pytest.mark.slow

EXAMPLE = PROJECT / "examples/profile/acme.yaml"


def recorded(name):
    return shared("vendors/tool-output") / name


def program(path, script):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


@pytest.fixture
def rocm(install, tmp_path):
    """A host with one gfx941:sramecc+:xnack-."""
    write_files(tmp_path, {"rocm/.info/version": "6.4.1-83\n"})
    program(tmp_path / "rocm/bin/rocminfo", f"cat {recorded('rocminfo_mi300x.txt')}")
    program(tmp_path / "rocm/bin/hipcc", "echo 'HIP version: 6.4.43483-a187df25c'")
    install.environment["ROCM_PATH"] = str(tmp_path / "rocm")
    return install


def test_rocms_root_device_and_flags(rocm, tmp_path):
    rocm.torch("2.8.0+rocm6.4")
    library(tmp_path / "rocm/lib/libfast.so", 'extern "C" int fast() { return 1; }')
    rocm.ask("scan", "-o", tmp_path / "r")
    shown = ask("show", "r")[1]
    (device,) = shown["devices"]["devices"]
    assert (shown["sdk"]["vendor"], shown["sdk"]["version"]["value"], shown["platform"]["value"]) == (
        "amd",
        "6.4.1",
        "rocm",
    )
    assert (device["name"], device["architecture"], device["features"]) == (
        "AMD Instinct MI300X",
        "gfx941",
        ["sramecc+", "xnack-"],
    )
    assert (device["warp_size"], device["multiprocessors"], device["memory_mib"]) == (64, 304, 131056)
    assert "GPU-0" not in Path("r/devices.yaml").read_text()
    manifest = {"version": 1, "kernels": {"fast": {"candidates": [{"symbol": "fast", "when": {"vendor": "amd"}}]}}}
    Path("kernels.yaml").write_text(yaml.safe_dump(manifest))
    bound = ask("bind", "kernels.yaml", "-r", "r", "-o", "out")[1]
    assert (bound["kernels"]["fast"]["status"], bound["build"]["device_flags"]) == ("bound", ["--offload-arch=gfx941"])


@pytest.mark.parametrize(
    ("target", "override", "fix"),
    [
        ("gfx941", None, None),
        ("gfx941:xnack-", None, None),
        ("amdgcnspirv", None, None),
        ("gfx941:xnack+", None, "for gfx941"),
        ("gfx942", None, "for gfx941"),
        ("gfx9-4-generic", None, "for gfx941"),
        ("gfx9-4-generic", "9.4.2", None),
        ("gfx90a", "9.0.10", None),
        ("gfx941", "9.4.2", "unset HSA_OVERRIDE_GFX_VERSION"),
    ],
)
def test_device_code_by_rocms_rules(rocm, target, override, fix):
    rocm.vllm(fatbins.hip_embedding(fatbins.hip_bundle(target)), *rocm.torch("2.8.0+rocm6.4"))
    rocm.environment |= {"HSA_OVERRIDE_GFX_VERSION": override} if override else {}
    code, answer = rocm.ask("doctor")
    assert (code, causes(answer)) == ((1, ["device-arch"]) if fix else (0, []))
    assert not fix or fix in answer["problems"][0]["fix"]


def test_rocms_words_for_missing_code_are_explained(rocm):
    rocm.vllm(fatbins.hip_embedding(fatbins.hip_bundle("gfx90a")), *rocm.torch("2.8.0+rocm6.4"))
    (problem,) = rocm.ask("explain", "RuntimeError: HIP error: invalid device function")[1]["problems"]
    assert (problem["cause"], problem["severity"], problem["package"]) == ("device-arch", "error", "vllm")


def test_a_cuda_torch_on_a_rocm_host_is_one_problem(rocm):
    rocm.vllm(fatbins.embedding(fatbins.nvidia_container("sm_90")), *rocm.torch("2.8.0+cu128", cuda="12.8"))
    (problem,) = rocm.ask("doctor")[1]["problems"]
    assert (problem["cause"], problem["severity"], problem["package"]) == ("flavour", "error", "torch")
    assert "whl/rocm6.4" in problem["fix"]


@pytest.mark.parametrize(
    ("version", "cuda", "active"), [("2.8.0+rocm6.4", None, "rocm"), ("2.8.0+cu128", "12.8", "cuda")]
)
def test_two_vendors_are_both_reported_and_torch_chooses(rocm, tmp_path, version, cuda, active):
    code = (
        fatbins.embedding(fatbins.nvidia_container("sm_90"))
        if cuda
        else fatbins.hip_embedding(fatbins.hip_bundle("gfx941"))
    )
    rocm.vllm(code, *rocm.torch(version, cuda=cuda))
    rocm.driver("12.8")
    write_files(tmp_path, {"cuda-12.8/bin/nvcc": ""})
    rocm.environment["CUDA_HOME"] = str(tmp_path / "cuda-12.8")
    rocm.ask("scan", "-o", tmp_path / "r")
    shown = ask("show", "r")[1]
    assert {each["vendor"] for each in shown["devices"]["devices"]} == {"amd", "nvidia"}
    assert {root["stack"] for root in shown["sdk"]["roots"]} == {"rocm", "cuda"}
    assert (
        shown["sdk"]["stack"] == shown["platform"]["value"] == active and "torch uses" in shown["sdk"]["root"]["source"]
    )
    assert ask("doctor", "-r", "r")[1]["problems"] == []


def test_an_sdk_that_pip_installed_is_found_and_loads_with_torch(install, tmp_path):
    runtime = install.library("_rocm_sdk_core/lib/libamdhip64.so.7", 'extern "C" void hipInit() {}')
    install.add("rocm-sdk-core", "7.14.0", {"_rocm_sdk_core/__init__.py": ""}, binaries=[runtime])
    blas = install.library("_rocm_sdk_libraries_gfx94X/lib/libhipblas.so.3", "", runtime)
    install.add("rocm-sdk-libraries-gfx94X", "7.14.0", {"_rocm_sdk_libraries_gfx94X/__init__.py": ""}, binaries=[blas])
    libraries = install.torch("2.12.0+rocm7.14.0")
    install.module("torch._C", "", "-Wl,-rpath,$ORIGIN/lib", *libraries, runtime, blas)
    install.ask("scan", "--static", "-o", tmp_path / "r")
    sdk = ask("show", "r")[1]["sdk"]
    assert (sdk["stack"], sdk["version"]["value"], causes(ask("doctor", "-r", "r")[1])) == ("rocm", "7.14.0", [])


def test_the_kernels_topology(tmp_path):
    nodes = tmp_path / "sys/class/kfd/kfd/topology/nodes"
    for number, name in {0: "cpu", 2: "mi300-cpx_node2", 3: "mi300-cpx_node3"}.items():
        write_files(nodes / str(number), {"properties": recorded(f"kfd-properties_{name}.txt").read_text()})
    mi210, old = (
        recorded(f"kfd-properties_{name}.txt").read_text().replace("unique_id 1", f"unique_id {len(name)}")
        for name in ("mi210", "old-kernel")
    )
    files = {
        "10/properties": mi210,
        "11/properties": old,
        "12/properties": mi210.replace("4098", "7572"),
        "13/name": "",
    }
    write_files(nodes, {**files, "2/mem_banks/0/properties": recorded("kfd-mem-bank_mi308.txt").read_text()})
    scan = Scan(of_image(tmp_path), Options(), tmp_path)
    (answer,) = of_topology(ScanContext(scan), next(each.devices for each in profiles.vendors() if each.name == "rocm"))
    assert [(each.get("architecture"), each["pci_address"], each["multiprocessors"]) for each in answer.devices] == [
        ("gfx942", "0000:05:00.0", 38),
        ("gfx942", "0000:05:00.0", 38),
        ("gfx90a", "0000:63:00.0", 104),
        (None, "0000:19:00.0", 64),
    ]
    assert answer.devices[0]["memory_mib"] == 49152 and [gap.subject[-3:] for gap in scan.gaps] == ["/13"]


def test_rocm_smi_stands_in_for_rocminfo(rocm, tmp_path):
    program(tmp_path / "rocm/bin/rocminfo", "echo 'Unable to open /dev/kfd read-write: Permission denied'; exit 1")
    program(tmp_path / "rocm/bin/rocm-smi", f"cat {recorded('rocm-smi_6.1.2_rx6700xt.json')}")
    found = ixprobe.scan(sdk="rocm", only="devices", output="r").devices
    assert [(each.architecture, each.memory_mib, each.pci_address) for each in found.devices] == [
        ("gfx1031", 12272, "0000:07:00.0")
    ]
    assert found.driver.value == "6.3.6"


def cann(prefix, version="8.0.T6", listing="npu-smi-info_23.0.2.1_910b2c.txt"):
    root = prefix / "ascend-toolkit" / version
    info = recorded("ascend_toolkit_install_8.0.T6.info").read_text().replace("8.0.T6", version)
    write_files(root, {"x86_64-linux/ascend_toolkit_install.info": info})
    (root.parent / "latest").symlink_to(version)
    script = f"export LD_LIBRARY_PATH={root}/lib64"
    write_files(prefix, {"ascend-toolkit/set_env.sh": script, "driver/version.info": "Version=25.0.rc1.1\n"})
    program(root / "bin/npu-smi", f'[ "$*" = info ] && cat {recorded(listing)}')
    return root.parent / "latest"


@pytest.mark.parametrize(
    ("listing", "chips"),
    [
        ("23.0.0_310b4", [("310B4", 15609, None)]),
        ("23.0.2.1_910b2c", [("910B2C", 65536, f"0000:{bus}:00.0") for bus in ("5a", "19")]),
        ("25.2.0_two-chips", [("Ascend910", 65536, f"0000:{bus}:00.0") for bus in ("9c", "9e", "37", "39")]),
    ],
)
def test_npu_smi(tmp_path, listing, chips):
    found = ixprobe.scan(sdk=cann(tmp_path, listing=f"npu-smi-info_{listing}.txt"), only="devices", output="r").devices
    assert [(each.name, each.memory_mib, each.pci_address) for each in found.devices] == chips
    assert (found.driver.value, found.management_library.value) == ("25.0.rc1.1", listing.partition("_")[0])


def ascend(install, *, sdk, torch, adapter):
    root = cann(install.folder / "Ascend", sdk)
    names = ("libhccl.so", "libascendcl.so")
    needs = [library(root / "lib64" / name, "", f"-Wl,-soname,{name}") for name in names]
    library(root / "lib64/libopapi.so", 'extern "C" void aclnnAdd() {}')
    core = install.module("torch_npu._C", "", *needs, *install.torch(torch))
    install.add("torch_npu", adapter, {"torch_npu/__init__.py": "import torch\nfrom . import _C\n"}, binaries=[core])
    install.environment["ASCEND_HOME_PATH"] = str(root)
    return root


def test_a_library_that_set_env_brings(install):
    ascend(install, sdk="8.3.RC1", torch="2.7.1+cpu", adapter="2.7.1")
    (problem,) = install.ask("doctor")[1]["problems"]
    assert (problem["cause"], problem["name"], problem["severity"]) == ("library-missing", "libhccl.so", "error")
    assert install.explain("import torch_npu")["fix"] == problem["fix"]
    run("bash", "-ec", f"{problem['fix']}; {install.python} -c 'import torch_npu'")


@pytest.mark.parametrize(
    ("sdk", "torch", "fix"),
    [
        ("8.3.RC2", "2.7.1+cpu", None),
        ("8.5.0", "2.7.1+cpu", "torch-npu==2.7.1.post2"),
        ("8.3.RC1", "2.8.0+cpu", "torch==2.7.1"),
    ],
)
def test_the_pairing_of_torch_npu_is_a_warning(install, sdk, torch, fix):
    install.environment["LD_LIBRARY_PATH"] = f"{ascend(install, sdk=sdk, torch=torch, adapter='2.7.1')}/lib64"
    code, answer = install.ask("doctor")
    assert code == 0 and [fix in each["fix"] for each in answer["problems"]] == [True] * bool(fix)


def test_an_operator_that_is_sought_at_run_time(install):
    text = "RuntimeError: {0} or {0}GetWorkspaceSize not in libopapi.so, or libopapi.so not found."
    assert install.ask("explain", text.format("aclnnNew"))[0] == 3
    ascend(install, sdk="8.3.RC1", torch="2.7.1+cpu", adapter="2.7.1")
    assert causes(install.ask("explain", text.format("aclnnNew"))[1]) == ["absent"]
    assert causes(install.ask("explain", text.format("aclnnAdd"))[1], "unknown") == ["library-missing"]


def test_a_library_for_the_card_is_not_judged_as_the_hosts(install):
    library(Path("plugin/libhost.so"), "")
    write_files(Path("plugin/aicpu_kernel/impl"), {"k.c": ""})
    if not shutil.which("aarch64-linux-gnu-g++"):
        pytest.skip("the aarch64 cross-compiler is not installed")
    run("aarch64-linux-gnu-g++", "-shared", "-o", "plugin/aicpu_kernel/impl/libk.so", "plugin/aicpu_kernel/impl/k.c")
    assert ask("check", "plugin")[0] == 0


@pytest.fixture
def acme(install, tmp_path):
    write_files(tmp_path, {"acme/VERSION": "Acme SDK 2.1.0\n"})
    program(tmp_path / "acme/bin/acme-smi", "printf 'driver 7.1\\ncard 0: Anvil X1, arch ax10, 32768 MiB\\n'")
    program(tmp_path / "acme/bin/acmecc", "echo acmecc 2.1")
    runtime = library(
        tmp_path / "acme/lib/libacmert.so.2", 'extern "C" int acmeGemm() { return 0; }', "-Wl,-soname,libacmert.so.2"
    )
    install.vllm("", runtime, *install.torch("2.8.0+acme2.1.0"))
    install.environment["ACME_HOME"] = str(tmp_path / "acme")
    return install


def test_one_file_adds_a_vendor(acme, tmp_path):
    profile = ("--profile", EXAMPLE)
    acme.ask("scan", "-o", tmp_path / "r", *profile)
    screen = cli("show", "r", *profile).stdout
    assert "SDK: acme 2.1.0" in screen and "1 x Anvil X1, 32768 MiB, architecture ax10" in screen
    assert "SDK: acme 2.1.0" in cli("show", "r").stdout
    (problem,) = acme.ask("doctor", *profile)[1]["problems"]
    assert (problem["name"], problem["fix"]) == (
        "libacmert.so.2",
        f"export LD_LIBRARY_PATH={tmp_path}/acme/lib:$LD_LIBRARY_PATH",
    )
    manifest = {"version": 1, "kernels": {"gemm": {"candidates": [{"symbol": "acmeGemm", "when": {"vendor": "acme"}}]}}}
    Path("kernels.yaml").write_text(yaml.safe_dump(manifest))
    bound = ask("bind", "kernels.yaml", "-r", "r", "-o", "out", *profile)[1]
    assert (bound["kernels"]["gemm"]["status"], bound["build"]["device_flags"]) == ("bound", ["--target=ax10"])
    assert "--profile" in refusal("bind", "kernels.yaml", "-r", "r")
    with ixprobe.settings(profiles=EXAMPLE):
        assert ixprobe.show("r").platform.value == "acme"
    assert "acme" not in [vendor.name for vendor in profiles.vendors()]


def test_a_profile_comes_from_an_installed_package_and_never_from_the_working_directory(acme, tmp_path):
    info = {
        "METADATA": "Name: acme-profile\nVersion: 1\n",
        "entry_points.txt": "[ixprobe.profiles]\nacme = acme_profile\n",
    }
    for folder in (tmp_path / "installed", acme.work):
        write_files(folder / "acme_profile-1.dist-info", info)
        write_files(folder, {"acme_profile/__init__.py": "", "acme_profile/acme.yaml": EXAMPLE.read_text()})
        shutil.copy(EXAMPLE, folder)
    assert acme.ask("scan", "--only", "sdk", "-o", "r")[1]["summary"]["stack"] != "acme"
    acme.environment["PYTHONPATH"] = str(tmp_path / "installed")
    assert acme.ask("scan", "--only", "sdk", "-o", "r")[1]["summary"]["stack"] == "acme"


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("markers:", "marker:", "markers"),
        ("'Acme SDK (\\S+)'", "'Acme SDK \\S+'", "needs a (group)"),
        ("'Acme SDK (\\S+)'", "'Acme SDK (\\S+'", "no regular expression"),
        ("program: acme-smi", "program: acme-smi --all", "name alone"),
        ("memory_mib:", "memory:", "memory_mib"),
        ("[/opt/acme", "[opt/acme", "must start with /"),
        ("any:", "two:", "a range"),
    ],
)
def test_a_mistake_is_told_with_its_line(right, wrong, words):
    text = EXAMPLE.read_text()
    Path("p.yaml").write_text(text.replace(right, wrong))
    message = refusal("scan", "--profile", "p.yaml")
    assert f"p.yaml:{text[: text.index(right)].count(chr(10)) + 1}: " in message and words in message


def test_profiles_fit_their_schema_and_read_the_same_as_people_save_them():
    schema = json.loads((PROJECT / "docs/schemas/profile.schema.json").read_text())
    for file in (EXAMPLE, *PROJECT.glob("ixprobe/profiles/vendors/*.yaml")):
        jsonschema.validate(yaml.safe_load(file.read_text()), schema)
    Path("saved.yaml").write_bytes(b"\xef\xbb\xbf" + EXAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    read = []
    for file in (EXAMPLE, "saved.yaml"):
        with ixprobe.settings(profiles=file):
            read.append(dataclasses.asdict(profiles.vendors()[-1]))
    assert read[0] == read[1] and EXAMPLE.read_text() in (PROJECT / "docs/profiles.md").read_text()


def test_an_adapter_that_fails_inside_import_torch_is_one_problem(install):
    ascend(install, sdk="8.3.RC1", torch="2.7.1+cpu", adapter="2.7.1")
    loading = """
import sys
from . import _C
if hasattr(sys, "has_torch"):
    raise RuntimeError("registered twice")
sys.has_torch = True
try:
    import torch_npu
except ImportError as error:
    raise RuntimeError("Failed to load the backend extension") from error
"""
    write_files(install.site, {"torch/__init__.py": loading})
    assert [each["name"] for each in install.ask("doctor")[1]["problems"]] == ["libhccl.so"]
