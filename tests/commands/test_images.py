"""What an image's config and layers add to the answers."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from support import images
from support.images import SITE, docker_save
from support.tools import ask, causes, cli, library, scanned

from ixprobe.report import model, store
from ixprobe.report.reader import checksum
from ixprobe.support import yamlio

pytestmark = pytest.mark.slow


def _package(name, version, site=SITE, requires=()):
    metadata = f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {f"{site}/{name}/__init__.py": "", f"{site}/{name}-{version}.dist-info/METADATA": metadata}
    return files | {f"{site}/{name}-{version}.dist-info/RECORD": f"{name}/__init__.py,,\n"}


def _section(report, name):
    return yaml.safe_load((report / f"{name}.yaml").read_text())


@pytest.fixture(scope="module")
def cuda_stack(once):
    """vllm needs the driver's library, which no image has."""

    def make(folder):
        driver = library(
            folder / "libcuda.so.1", "int cuInit() { return 0; }", "-Wl,-soname,libcuda.so.1", language="c"
        )
        library(folder / "_C.abi3.so", "int cuInit(); int PyInit__C() { return cuInit(); }", driver, language="c")

    folder = once("image-binaries", make)
    torch = _package("torch", "2.6.0") | {f"{SITE}/torch/version.py": "__version__ = '2.6.0+cu124'\ncuda = '12.4'\n"}
    vllm = {f"{SITE}/vllm/__init__.py": "import vllm._C", f"{SITE}/vllm/_C.abi3.so": folder / "_C.abi3.so"}
    return images.base() | torch | _package("vllm", "0.8.0") | vllm


@pytest.fixture(scope="module")
def host_with(report_of):
    """This host's report, with other devices."""

    def made(driver="550.54.14", cuda="12.4", card="NVIDIA H100 80GB HBM3", vendor="nvidia"):
        folder = Path(
            shutil.copytree(report_of("bare", "--only", "host", "--only", "devices"), "host", dirs_exist_ok=True)
        )
        cards = [model.Device(0, vendor, card, capability="9.0", architecture="sm_90")] if card else []
        facts = [model.Fact(value, "a test") for value in (len(cards), driver, None, cuda)]
        (folder / "devices.yaml").write_text(yamlio.dump(model.Devices(*facts, visibility={}, devices=cards)))
        index = store.read_index(folder, "host")
        index.files["devices.yaml"] = checksum((folder / "devices.yaml").read_bytes())
        store.write_index(folder, index)
        return folder

    return made


def test_the_config_chooses_the_interpreter_and_each_copy():
    venv = {"opt/env/bin/python3": ("link", "/usr/bin/python3"), "opt/env/pyvenv.cfg": "home = /usr/bin\n"}
    in_venv = _package("vllm", "2", f"opt/env/lib/{images.PYTHON}/site-packages")
    layer = (
        images.base()
        | _package("vllm", "1")
        | _package("torch", "1")
        | venv
        | in_venv
        | _package("vllm", "3", "app/src")
    )
    env = ["PATH=/opt/env/bin:/usr/bin", "PYTHONPATH=src", "LD_LIBRARY_PATH=/a:lib"]
    report = scanned(docker_save("x.tar", layer, env=env, WorkingDir="/app"), env={"LD_LIBRARY_PATH": "/of/this/host"})
    host, (vllm,) = _section(report, "host"), _section(report, "python")["packages"]
    assert (host["python"]["path"], host["loader"]["library_path"]) == ("/opt/env/bin/python3", ["/a", "/app/lib"])
    assert [(copy["version"], copy["wins"]) for copy in vllm["copies"]] == [("3", True), ("2", False)]


def test_no_secret_reaches_the_report(cuda_stack):
    env = ["HF_TOKEN=hunter2", "VLLM_API_KEY=hunter2", "NVIDIA_REQUIRE_X=hunter2", "VLLM_HOST=hunter2"]
    history = [
        "RUN |1 T=hunter2 /bin/sh -c pip install -i https://u:hunter2@x.invalid torch==2.6.0 vllm==hunter2 hunter2"
    ]
    command = ["sh", "-c", "source /x hunter2"]
    report = scanned(docker_save("x.tar", cuda_stack | {"root/hunter2.py": ""}, env=env, history=history, Cmd=command))
    assert [path for path in report.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()] == []
    assert _section(report, "image")["layers"][0]["made_by"] == "RUN pip install ... torch==2.6.0 vllm ..."


def test_a_problem_names_the_layer_that_replaced_the_vendors_torch():
    vendors = _package("torch", "2.4.1+corex.4.1") | _package(
        "vllm", "0.6+corex.4.1", requires=["torch==2.4.1+corex.4.1"]
    )
    replacing = {f"{SITE}/.wh.torch-2.4.1+corex.4.1.dist-info": ""} | _package("torch", "2.9.0")
    history = ["ADD rootfs /", "COPY wheels /", "/bin/sh -c pip install -U torch", "RUN true"]
    image = docker_save("x.tar", images.base(), vendors, replacing, {"etc/motd": ""}, history=history)
    assert "torch 2.9.0 is from layer 3 of 4: RUN pip install -U torch" in cli("doctor", "-r", image).stdout


def test_the_drivers_libraries_are_assumed_and_listed(cuda_stack):
    image = docker_save("x.tar", cuda_stack)
    code, answer = ask("doctor", "-r", image)
    assert (code, answer["problems"]) == (0, []) and "libcuda.so*" in answer["not_checked"][-1]
    assert "assumed, since the container runtime brings them: libcuda.so*" in cli("show", image).stdout
    only_tools = docker_save("y.tar", cuda_stack, env=["NVIDIA_DRIVER_CAPABILITIES=utility"])
    assert causes(ask("doctor", "-r", only_tools)[1]) == ["library-missing"]


COMPAT = {"usr/local/cuda/compat/libcuda.so.550.54.15": "not read"}
REQUIRES = ["NVIDIA_REQUIRE_CUDA=cuda>=12.4 brand=tesla,driver>=535,driver<536"]


@pytest.mark.parametrize(
    ("files", "env", "host", "expected"),
    [
        ({}, REQUIRES, {}, []),
        ({}, [], {"driver": "470.57.02", "cuda": "11.4"}, ["driver"]),
        ({}, [], {"card": None}, []),
        ({}, REQUIRES, {"driver": "535.1", "cuda": "12.2"}, []),
        ({}, REQUIRES, {"driver": "535.1", "cuda": "12.2", "card": "NVIDIA GeForce RTX 4090"}, ["driver"]),
        ({}, [*REQUIRES, "NVIDIA_DISABLE_REQUIRE=true"], {"driver": "530.30", "cuda": "12.1"}, []),
        (COMPAT, [], {"driver": "470.57.02", "cuda": "11.4"}, []),
        (COMPAT, [], {"driver": "535.1", "cuda": "12.2", "card": "NVIDIA GeForce RTX 4090"}, ["driver"]),
        (COMPAT, [], {"driver": "580.65.06", "cuda": "13.0"}, []),
        (COMPAT, ["LD_LIBRARY_PATH=/usr/local/cuda/compat"], {"driver": "580.65.06", "cuda": "13.0"}, ["driver"]),
    ],
)
def test_an_image_on_a_host(cuda_stack, host_with, files, env, host, expected):
    _, answer = ask("doctor", "-r", docker_save("x.tar", cuda_stack | files, env=env), "--host", host_with(**host))
    assert causes(answer) == expected


def test_an_image_for_another_machine(cuda_stack, host_with):
    program = bytearray(cuda_stack[f"usr/bin/{images.PYTHON}"].read_bytes())
    program[18] = 183 if program[18] != 183 else 62
    image = docker_save("x.tar", cuda_stack | {f"usr/bin/{images.PYTHON}": bytes(program)})
    assert causes(ask("doctor", "-r", image, "--host", host_with())[1])[0] == "machine"


def test_a_corex_image_is_given_no_driver_library(cuda_stack):
    image = docker_save("x.tar", cuda_stack | {"usr/local/corex/release-corex.txt": "SDK 4.4.0"})
    code, answer = ask("doctor", "-r", image)
    assert code == 3 and "may mount it" in json.dumps(answer["gaps"])


def test_diff_of_two_images(sdk):
    old, new = (docker_save(f"{n}.tar", images.base(), images.members_of(sdk(n).parents[2])) for n in (3, 4))
    code, answer = ask("diff", old, new)
    assert code == 1 and "namespace ixformer_torch_ext -> ixformer::infer" in answer["headlines"]
