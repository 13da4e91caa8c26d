"""Each install is really broken: the interpreter's own error goes to `explain`, and `doctor` must agree with it."""

import json
import shutil
import subprocess

import pytest
from support import fatbins
from support.installs import Install
from support.tools import ask, causes, cli, refusal, write_files

import ixprobe

pytestmark = pytest.mark.slow

USES_TORCH = "namespace c10 { void set_device(int); } void use() { c10::set_device(0); }"


@pytest.fixture
def install(tmp_path):
    if shutil.which("nvidia-smi"):
        pytest.skip("this host's own devices would be found too")
    return Install(tmp_path)


def agreed(install, code="import vllm"):
    explained, (exit_code, examined) = install.explain(code), install.ask("doctor")
    first = examined["problems"][0]
    assert (exit_code, causes(examined)) == (1, [explained["cause"]])
    assert [first[key] for key in ("name", "package", "fix")] == [explained[key] for key in ("name", "package", "fix")]
    return first


def test_a_healthy_install_without_a_device_has_one_warning(install):
    install.vllm(USES_TORCH, *install.torch("2.7.0+cu126", cuda="12.6"), requires=["torch==2.7.0"])
    assert install.log_of("import vllm") == ""
    code, answer = install.ask("doctor")
    assert (code, answer["verdict"], [each["name"] for each in answer["problems"]]) == (0, "ok", ["no device"])
    page = install.screen("doctor", "--format", "markdown")
    assert "| vllm | 0.9.0 |" in page and "glibc" in page


def test_another_torch_is_a_requirement_and_the_symbol_its_evidence(install):
    install.vllm(USES_TORCH, *install.torch("2.8.0", parameter="signed char"), requires=["torch==2.7.0"])
    problem = agreed(install)
    assert (problem["cause"], problem["fix"]) == ("requirement", f"{install.python} -m pip install torch==2.7.0")
    assert problem["symbols"] == ["_ZN3c1010set_deviceEi"]


def test_a_vendors_torch_is_never_replaced(install):
    libraries = install.torch("2.7.1+corex.4.4.0", cuda="10.2", parameter="long")
    install.vllm(USES_TORCH, *libraries, requires=["torch==2.9.0"])
    problem = agreed(install)
    assert problem["package"] == "vllm" and "pip install" not in problem["fix"]


def test_a_cpu_torch_under_a_cuda_build(install):
    install.vllm("", *install.torch("2.7.0+cu126", cuda="12.6"))
    for path in [install.site / "torch", *install.site.glob("torch-*")]:
        shutil.rmtree(path)
    install.torch("2.7.0+cpu")
    problem = agreed(install)
    assert (problem["cause"], problem["package"]) == ("flavour", "torch") and "whl/cu" in problem["fix"]


def test_a_folder_shadows_the_package_and_the_fix_works(install):
    install.vllm("", *install.torch("2.7.0"))
    write_files(install.work, {"vllm/__init__.py": ""})
    problem = agreed(install, "import vllm._C")
    assert problem["cause"] == "shadowed-package"
    subprocess.run(" && ".join(problem["commands"]), shell=True, check=True)
    assert install.log_of("import vllm._C") == ""


def test_an_editable_checkout_that_hides_its_own_package_is_not_renamed(install):
    checkout = write_files(install.work / "vllm", {"vllm/__init__.py": "LLM = 1"})
    origin = json.dumps({"url": checkout.as_uri(), "dir_info": {"editable": True}})
    finder = {"__editable___vllm_finder.py": f"MAPPING = {{'vllm': '{checkout}/vllm'}}"}
    install.add("vllm", "0.9.0", finder)
    write_files(install.site, {"vllm-0.9.0.dist-info/direct_url.json": origin})
    problem = install.explain("from vllm import LLM")
    assert (problem["cause"], problem["commands"]) == ("shadowed-package", [])


def test_a_deleted_library_names_its_wheel(install):
    blas = install.library("nvidia/cublas/lib/libcublas.so.12", "void gemm() {}")
    install.add("nvidia-cublas-cu12", "12.6.4", {}, binaries=[blas])
    install.vllm(
        "", *install.torch("2.7.0"), "-Wl,-rpath,$ORIGIN/../nvidia/cublas/lib", blas, requires=["nvidia-cublas-cu12"]
    )
    blas.unlink()
    assert agreed(install)["fix"].endswith("--no-deps nvidia-cublas-cu12==12.6.4")


def test_a_driver_that_is_too_old(install):
    install.torch("2.9.0+cu130", cuda="13.0")
    install.driver(offers="12.4")
    problem = agreed(install, "raise RuntimeError('The NVIDIA driver on your system is too old')")
    assert problem["cause"] == "driver" and "580" in problem["fix"]


def test_a_driver_runs_later_minor_releases(install):
    install.torch("2.7.0+cu128", cuda="12.8")
    install.driver(offers="12.2")
    assert install.ask("doctor")[1]["problems"] == []


def test_a_driver_library_that_the_kernel_refuses(install):
    install.torch("2.7.0+cu128", cuda="12.8")
    install.driver(offers="12.8", status=803, folder="compat")
    assert (
        "compat off LD_LIBRARY_PATH"
        in agreed(
            install, "raise RuntimeError('Error 803: system has unsupported display driver / cuda driver combination')"
        )["fix"]
    )


@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        (["sm_90"], []),
        (["sm_80"], ["device-arch"]),
        (["sm_80", "compute_80:8.4"], []),
        (["sm_80", "compute_80:8.7"], ["driver"]),
        (["sm_90", "compute_80:8.7"], []),
    ],
)
def test_device_code_against_the_card_and_the_driver(install, targets, expected):
    install.vllm(fatbins.embedding(fatbins.nvidia_container(*targets)), *install.torch("2.6.0+cu124", cuda="12.4"))
    install.driver(offers="12.4")
    assert causes(install.ask("doctor")[1]) == expected


def test_a_host_without_a_card_has_one_warning_for_the_driver(install):
    libraries = install.torch("2.7.0+cu126", cuda="12.6")
    driver = install.library("../libcuda.so.1", 'extern "C" void cuInit() {}')
    install.vllm('extern "C" void cuInit(); void use() { cuInit(); }', *libraries, driver)
    install.module("vllm._moe_C", "", driver)
    driver.unlink()
    code, answer = install.ask("doctor")
    assert (code, [each["name"] for each in answer["problems"]]) == (0, ["no device"])
    assert answer["problems"][0]["severity"] == "warning"


def test_what_nothing_imports_is_at_most_a_warning(install):
    install.vllm("", *install.torch("2.7.0"))
    install.module("vllm._optional", "void absent(); void use() { absent(); }")
    code, answer = install.ask("doctor")
    assert (code, causes(answer, "warning")) == (0, ["absent"])


def test_a_library_may_be_opened_anywhere_in_its_package(install):
    core = install.library("vllm/lib/libcore.so", "int core() { return 0; }", "-Wl,-soname,libcore.so")
    opening = "import ctypes, vllm\nctypes.CDLL(vllm.__path__[0] + '/lib/libcore.so')\n"
    files = {"vllm/__init__.py": "import torch, vllm.loading.native, vllm._C\n", "vllm/loading/native.py": opening}
    install.vllm("int core(); int (*use)() = core;", core, *install.torch("2.8.0+cpu"), files=files)
    assert install.log_of("import vllm") == ""
    assert causes(install.ask("check", install.site / "vllm")[1]) == []
    assert "library-missing" not in causes(install.ask("doctor")[1], "warning")


@pytest.mark.parametrize("supplying", ["sys.modules['turbo'] = copy", "sys.modules.setdefault('turbo', copy)", "pass"])
def test_a_package_that_the_stack_puts_in_sys_modules_can_be_imported(install, supplying):
    files = {
        "vllm/vendored.py": "def run(): pass\n",
        "vllm/supply.py": f"import sys, vllm.vendored as copy\n{supplying}\n",
        "vllm/_custom_ops.py": "import vllm.supply\ntry:\n    from turbo import run\nexcept ImportError:\n    pass\n"
        "def go():\n    run()\n",
        "vllm/user.py": "from vllm import _custom_ops\ndef use():\n    _custom_ops.go()\n",
    }
    install.vllm("", *install.torch("2.8.0+cpu"), files=files)
    fails = "NameError" in install.log_of("import vllm.user; vllm.user.use()")
    assert fails == (supplying == "pass")
    ixprobe.scan(python=install.python, static=True, output="r")
    fixes = [each.fix for each in ixprobe.doctor(report="r").problems if each.cause == "undefined-name"]
    assert fixes == (["make `import turbo` work, or turn off the feature that needs it"] if fails else [])


@pytest.mark.parametrize(
    "calling",
    [
        "from helper import launch as start\ndef go():\n    start(1, 2)",
        "import helper\nstart = helper.launch\nfrom helper import launch\ndef go():\n    start(1, 2)",
        "from helper import launch\ndef go():\n    start = launch\n    start(1, 2)",
        "from helper import launch\ndef go():\n    for start in (launch,):\n        start(1, 2)",
        "import helper\nfrom helper import launch\ndef go():\n    getattr(helper, 'launch')(1, 2)",
        "from helper import launch\nclass A:\n def run(self):\n  self.f = launch\n  self.f(1, 2)\ngo = A().run",
        "from helper import launch\nclass A:\n def __init__(a): a.f = launch\n def run(a): a.f(1, 2)\ngo = A().run",
        "from helper import launch\nTABLE = {'a': launch}\ndef go():\n    TABLE['a'](1, 2)",
        "def get():\n    from helper import launch\n    return launch\ndef go():\n    get()(1, 2)",
    ],
)
def test_a_call_into_a_neighbour_is_judged_under_any_name(install, calling):
    install.vllm("", *install.torch("2.8.0+cpu"), files={"vllm/user.py": calling})
    install.add("helper", "1", {"helper/__init__.py": "def launch(x):\n    return x\n"})
    assert "TypeError" in install.log_of("import vllm.user; vllm.user.go()")
    assert "arguments" in causes(install.ask("doctor")[1], "warning")


@pytest.mark.parametrize("first", ["from helper.new import launch", "from helper.newer import launch", "import absent"])
def test_a_fallback_import_counts_only_where_the_first_fails(install, first):
    trying = f"try:\n    {first}\nexcept ImportError:\n    from helper.old import launch\n"
    install.vllm("", *install.torch("2.8.0+cpu"), files={"vllm/user.py": trying})
    install.add("helper", "1", {"helper/__init__.py": "", "helper/new.py": "def launch(): pass\n"})
    fails = "helper.old" in install.log_of("import vllm.user")
    assert fails == (first != "from helper.new import launch")
    assert ("helper.old" in [each["name"] for each in install.ask("doctor")[1]["problems"]]) == fails


def test_an_import_that_a_test_skips_is_not_to_be_made_to_work(install):
    files = {
        "vllm/_custom_ops.py": "import torch\nif torch.version.hip:\n    from os import nice\ndef go(): nice(0)\n",
        "vllm/user.py": "from vllm import _custom_ops\ndef use():\n    _custom_ops.go()\n",
    }
    install.vllm("", *install.torch("2.8.0+cpu"), files=files)
    fixes = [each["fix"] for each in install.ask("doctor")[1]["problems"] if each["cause"] == "undefined-name"]
    assert fixes == ["turn off the feature that needs it, or meet that condition"]


def test_a_compiled_module_that_lacks_a_name_is_read_though_its_package_does_not_import(install):
    install.vllm("", *install.torch("2.8.0+cpu"), files={"vllm/__init__.py": "raise RuntimeError('no device')\n"})
    code, answer = install.ask("explain", "AttributeError: module 'vllm._C' has no attribute 'silu_and_mul'")
    assert (code, causes(answer)) == (1, ["attribute"])


def test_a_like_destructor_is_found_among_names_that_are_still_mangled(install):
    core = install.library("vllm/libk.so", "namespace infer { struct Gemm { ~Gemm(); }; Gemm::~Gemm() {} }")
    install.vllm("", core, "-Wl,-rpath,$ORIGIN", *install.torch("2.8.0+cpu"))
    _, answer = install.ask("explain", "undefined symbol: _ZN5infer5Gemm2D1Ev")
    assert any("infer::Gemm::~Gemm()" in name for name in answer["problems"][0]["nearest"])


def test_a_swallowed_load_failure_shows_as_the_packages_own_refusal(install):
    kernels = install.library("fast/_C.so", USES_TORCH, *install.torch("2.8.0", parameter="long"))
    code = "import ctypes, torch\ntry:\n    ctypes.CDLL(__path__[0] + '/_C.so')\n"
    code += "except OSError:\n    raise ImportError('no kernels') from None\n"
    install.add("fast-kernels", "1.0", {"fast/__init__.py": code}, ["torch==2.7.0"], [kernels])
    assert install.explain("import fast")["cause"] == "requirement"
    assert causes(install.ask("doctor", "--package", "fast-kernels")[1]) == ["requirement"]


@pytest.mark.parametrize(
    ("source", "cause", "words"),
    [
        (
            "try:\n    import turbo\nexcept ImportError:\n    pass\ndef go():\n    turbo.run()",
            "undefined-name",
            "turbo",
        ),
        ("import os\nif os.environ.get('FAST'):\n    mode = 1\ndef go():\n    return mode", "undefined-name", "FAST"),
        ("import base\ndef go():\n    base.make(size=1)", "arguments", "base 2.0"),
        ("import base\ndef go():\n    base.Config().rope", "attribute", "base 2.0"),
        ("def go():\n    import base.old", "module", "base<2"),
        (
            "class Op:\n    def run(self):\n        raise NotImplementedError\ndef go():\n    Op().run()",
            "stub",
            "plug-in",
        ),
    ],
)
def test_python_errors_in_packages_that_no_profile_lists(install, source, cause, words):
    install.add("base", "2.0", {"base/__init__.py": "def make(width=0): ...\nclass Config:\n    theta = 1\n"})
    install.add("user", "1.0", {"user/__init__.py": source + "\n"}, ["base>=1.4"])
    problem = install.explain("import user; user.go()")
    assert (problem["cause"], problem["severity"]) == (cause, "error") and words in problem["fix"]


def test_a_pinned_provider_stays(install):
    install.add("base", "2.0", {"base/__init__.py": ""})
    install.add("holder", "1.0", {"holder.py": ""}, ["base==2.0"])
    install.add("user", "1.0", {"user.py": "import base.old\n"})
    assert install.explain("import user")["fix"].endswith("pip install --upgrade user base==2.0")


def test_text_alone_gives_guesses_and_others_errors_are_skipped():
    log = "torch.OutOfMemoryError: CUDA out of memory\nImportError: libtorch_cuda.so: cannot open shared object file\n"
    code, answer = ask("explain", "-", input=log, env={"PATH": "/usr/bin:/bin"})
    assert (code, causes(answer, "unknown"), len(answer["skipped"])) == (3, ["flavour"], 1)
    assert "skipped: ImportError" in refusal("explain", "ImportError: please install the extras")


def test_the_dangling_moe_calls_are_on_the_first_screen(report3, report4):
    done = cli("doctor", "-r", report3)
    lines = done.stdout.splitlines()
    assert done.returncode == 1 and "vllm_moe_topk_softmax" in done.stdout
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert [each for each in ixprobe.doctor(report=report4).problems if each.severity == "error"] == []
