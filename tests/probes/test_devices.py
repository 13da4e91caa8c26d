import random
import shutil

import pytest
import yaml
from ixprobe.probes.devices.sources import read_sysfs
from support import fatbins
from support.tools import cli, library, run, shared, write_files

import ixprobe
from ixprobe import profiles
from ixprobe.analysis.devices import compatibility
from ixprobe.formats.records import DeviceCode
from ixprobe.report.model import Library
from ixprobe.scanning.context import ScanContext
from ixprobe.scanning.given_paths import of_image
from ixprobe.scanning.scan import Options, Scan

pytestmark = pytest.mark.slow

DRIVER = """
#include <string.h>
int cuInit(int flags) { return STATUS; }
int cuDriverGetVersion(int* v) { *v = 10020; return 0; }
int cuDeviceGetCount(int* n) { *n = 1; return 0; }
int cuDeviceGet(int* d, int i) { *d = i; return 0; }
int cuDeviceGetName(char* s, int n, int d) { strcpy(s, "Iluvatar MR-V100"); return 0; }
int cuDeviceGetPCIBusId(char* s, int n, int d) { strcpy(s, "0000:0C:00.0"); return 0; }
int cuDeviceGetAttribute(int* v, int a, int d) { *v = a == 10 ? 64 : a == 75 ? 7 : a == 76 ? 1 : 16; return a == 81; }
"""


@pytest.fixture
def devices(tmp_path):
    """Scans a root whose ixsmi is this script."""
    if shutil.which("nvidia-smi") or shutil.which("ixsmi"):
        pytest.skip("this host's own devices would be found too")

    def scan(script, driver_status=None):
        write_files(tmp_path, {"sdk/release-corex.txt": "SDK 4.4.0", "sdk/lib64/.keep": ""})
        if script:
            write_files(tmp_path, {"sdk/bin/ixsmi": f'#!/bin/sh\necho "$*" >> {tmp_path}/asked\n{script}\n'})
            (tmp_path / "sdk/bin/ixsmi").chmod(0o755)
        if driver_status is not None:
            library(tmp_path / "sdk/lib64/libcuda.so.1", DRIVER, f"-DSTATUS={driver_status}", language="c")
        return ixprobe.scan(sdk="sdk", only="devices", timeout=6, output="r").devices

    return scan


def replay(**answers):
    forms = {"xml": '"-q -x"', "query": "--query-gpu=*", "banner": '""'}
    cases = "".join(f"{forms[form]}) cat {shared('corex/tool-output') / name};; " for form, name in answers.items())
    return f'case "$LD_LIBRARY_PATH" in */sdk/lib64*) ;; *) exit 127;; esac; case "$*" in {cases} *) exit 2;; esac'


def test_recorded_xml_with_the_driver(devices, tmp_path):
    found = devices(replay(xml="ixsmi-q-x_4.2.0_mr-v100.xml", banner="ixsmi_4.4.0_mr-v100.txt"), driver_status=0)
    first, second = found.devices
    assert (first.name, first.memory_mib, first.pci_address) == ("Iluvatar MR-V100", 32768, "0000:0c:00.0")
    assert (first.architecture, first.warp_size, first.sources["warp_size"]) == ("ivcore11", 64, "the CUDA driver API")
    assert (second.architecture, second.warp_size, first.shared_memory_per_multiprocessor) == ("ivcore11", None, None)
    assert (found.driver.value, found.management_library.value, found.cuda.value) == ("4.2.0", "4.4.0", "10.2")
    text = (tmp_path / "r/devices.yaml").read_text()
    assert "GPU-0" not in text and "00000000000001" not in text
    assert (tmp_path / "asked").read_text().splitlines() == ["-q -x", ""]


def test_recorded_query_where_there_is_no_xml(devices):
    found = devices(replay(query="ixsmi-query-name-mem-driver_3.2_bi-v100.csv"))
    assert [(each.memory_mib, each.architecture) for each in found.devices] == [(32768, "ivcore10")] * 4
    assert found.driver.value == "3.2.1"


@pytest.mark.parametrize(
    ("name", "number", "cuda"),
    [("ixsmi_4.0.0-driver4.1.0_bi-v150s_cuda-na.txt", 1, None), ("ixsmi_4.1.0_bi-v150_x16.txt", 16, "10.2")],
)
def test_recorded_table(devices, name, number, cuda):
    found = devices(replay(banner=name))
    assert [(each.memory_mib, each.architecture) for each in found.devices] == [(32768, "ivcore11")] * number
    assert (found.cuda.value, found.driver.value) == (cuda, "4.1.0")


@pytest.mark.parametrize(
    ("script", "status", "words"),
    [
        ("sleep 600", None, "did not finish"),
        ("echo 'libixml.so: cannot open shared object file' >&2; exit 127", None, "libixml.so"),
        ("echo N/A", None, "nothing that ixprobe can read"),
        (None, 999, "cuInit returned error 999"),
        (None, "*(int*)0", "killed by a signal"),
    ],
)
def test_could_not_ask(devices, script, status, words):
    found = devices(script, status)
    assert found.count.value is None and words in found.count.source
    assert words in ixprobe.show("r").gaps[0].reason


def test_an_smi_that_is_a_folder(devices, tmp_path):
    (tmp_path / "sdk/bin/ixsmi").mkdir(parents=True)
    assert "is a folder" in devices(None).count.source


def test_no_device(devices, monkeypatch):
    assert devices(None, driver_status=100).count.value == 0
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices(None, driver_status=100).count.value is None
    assert devices("echo No devices were found; exit 6").count.value == 0


def test_sysfs(tmp_path):
    card = {"vendor": "0x1e3e\n", "class": "0x120000\n", "device": "0x0003\n"}
    write_files(tmp_path, {f"sys/bus/pci/devices/0000:8a:00.0/{name}": text for name, text in card.items()})
    context = ScanContext(Scan(of_image(tmp_path), Options(), tmp_path))
    assert read_sysfs(context, profiles.vendors()[0]).devices == [{"pci_address": "0000:8a:00.0", "name": "BI-V150"}]


def device_code(path):
    result = ixprobe.scan(path, output="r")
    with open("r/elf.yaml") as file:
        return yaml.safe_load(file)["libraries"][0]["device_code"], result.gaps


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_nvcc_targets_read_back(tmp_path):
    chosen = {"a": ["80,code=sm_80", "90a,code=sm_90a"], "b": ["86,code=sm_86", "89,code=compute_89"]}
    for name, targets in chosen.items():
        (tmp_path / f"{name}.cu").write_text(f"__global__ void {name}(float* x) {{ *x = 1; }}")
        run("nvcc", "-c", "-Xcompiler", "-fPIC", *(f"-gencode=arch=compute_{each}" for each in targets), f"{name}.cu")
    run("g++", "-shared", "-o", "lib.so", "a.o", "b.o")
    code, gaps = device_code("lib.so")
    assert [(each["containers"], each["machine_code"], each["ptx"]) for each in code] == [
        (1, ["sm_80", "sm_90a"], []),
        (1, ["sm_86"], ["compute_89"]),
    ]
    assert not gaps


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not installed")
def test_the_stub_of_nvccs_link_step_counts_for_no_device(tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    run("nvcc", "-c", "-Xcompiler", "-fPIC", "-Xfatbin", "-compress-all", "-gencode=arch=compute_90,code=sm_90", "k.cu")
    run("nvcc", "-shared", "-o", "lib.so", "k.o")
    code, _ = device_code("lib.so")
    assert [each["machine_code"] for each in code if not each["empty"]] == [["sm_90"]] and len(code) == 2


def test_random_corex_containers_read_back(tmp_path):
    rng, expected, data = random.Random(4), {}, b""
    for number in range(20):
        targets = rng.sample(["1-0-0", "1-1-0", "2-0-0"], rng.randrange(1, 4))
        kernels = [f"kernel_{number}_{'x' * rng.randrange(9)}"]
        entries = [fatbins.entry(fatbins.device_elf(target, kernels)) for target in targets]
        data += fatbins.container(fatbins.entry(b"BC\xc0\xde" * rng.randrange(9), b"\2\1\2"), *entries)
        expected[kernels[0]] = sorted(f"ivcore{target[0]}{target[2]}" for target in targets)
    code, gaps = device_code(fatbins.library_with(tmp_path / "lib.so", data))
    assert sum(each["containers"] for each in code) == 20 and not gaps
    assert {each.name: each.architectures for each in ixprobe.find(report="r", kind="kernel").matches} == expected


@pytest.mark.parametrize(
    "data",
    [
        fatbins.container(fatbins.entry(fatbins.device_elf("1-0-0", ["k"])))[:-64],
        fatbins.container(fatbins.entry(fatbins.device_elf("1-0-0", ["k"]), b"\7\7\7")),
        b"unknown magic...",
    ],
    ids=["cut", "layout", "magic"],
)
def test_unreadable_device_code_is_a_gap(tmp_path, data):
    _, gaps = device_code(fatbins.library_with(tmp_path / "lib.so", data))
    assert [gap.kind for gap in gaps] == ["device-code"]
    assert ixprobe.find("k", report="r", kind="kernel").exit_code == 3


@pytest.mark.parametrize(
    ("target", "device", "runs"),
    [
        ("sm_80", "sm_86", True),
        ("sm_86", "sm_80", False),
        ("sm_89", "sm_90", False),
        ("compute_80", "sm_120", True),
        ("sm_100a", "sm_103", False),
        ("sm_100f", "sm_103", True),
        ("ivcore10", "ivcore11", False),
        ("sm_70", "ivcore10", False),
    ],
)
def test_which_code_a_device_runs(target, device, runs):
    built = Library("l", "t", 0, 0, device_code=[DeviceCode("", 1, [target], [])])
    assert compatibility.containers_without_code(built, device) == (not runs)


def test_show_flags_a_library_without_code_for_the_device(sdk, tmp_path):
    shutil.copytree(sdk(4), "sdk", symlinks=True)
    fatbins.library_with(
        tmp_path / "sdk/lib64/libold.so", fatbins.container(fatbins.entry(fatbins.device_elf("1-0-0", ["k"])))
    )
    ixprobe.scan(sdk="sdk", static=True, output="r")
    assert "ivcore10; NO CODE for ivcore11" in cli("show", "r").stdout
