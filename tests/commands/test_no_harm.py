"""ixprobe runs nothing that it was given, leaks no secret, and offers no command that destroys something."""

import base64
import subprocess
import zlib
from pathlib import Path

import pytest
from support.installs import Install
from support.tools import ask, cli, scanned, write_files

from ixprobe.support import secrets

pytestmark = pytest.mark.slow

TOKEN = "hf_" + "MadeUp4f9c2e71b8" * 2


@pytest.mark.parametrize("way_in", ["entry point", "the stack imports it", ".pth file"])
def test_check_does_not_run_code_that_is_installed_editable(tmp_path, way_in):
    install = Install(tmp_path)
    write_files(
        tmp_path, {"plugin/mine/__init__.py": f"open('{tmp_path}/ran', 'w')\nimport vllm\ndef register(): pass\n"}
    )
    install.add("vllm", "0.9.0", {"vllm/__init__.py": "import mine" if way_in == "the stack imports it" else ""})
    install.add(
        "mine", "0.1", {"mine.pth": f"{tmp_path}/plugin\n" + ("import mine\n" if way_in == ".pth file" else "")}
    )
    write_files(install.site, {"mine-0.1.dist-info/entry_points.txt": "[vllm.general_plugins]\nm = mine:register\n"})
    code, answer = install.ask("check", tmp_path / "plugin")
    assert (code, answer["problems"], (tmp_path / "ran").exists()) == (0, [], False)


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (f"def f(token='{TOKEN}'): pass", TOKEN),
        ("def f(): return 'https://ann:made-up-7d@host/simple'", "made-up-7d"),
        ("def f(): return 'https://host/a?access_token=madeup7d31a6'", "madeup7d31a6"),
        ("def f(password: str = 'hunter-two'): pass", "hunter-two"),
        ("def f(): return connect(api_key='madeup7d31a6')", "madeup7d31a6"),
        ("def f(): return {'Authorization': 'Bearer madeup7d31a6madeup'}", "madeup7d31a6"),
        ("def f(): return log_in('q7Xk2Vb9Rm4Zp1Tw8Ny3Lc6Hd0Jf5Gs2A')", "q7Xk2Vb9Rm4Zp1Tw8Ny3Lc6Hd0Jf5Gs2A"),
        ("def f(): return log_in('0123456789abcdef0123456789abcdef')", "0123456789abcdef0123456789abcdef"),
        (f"def f(): pass  # {TOKEN}", TOKEN),
        ("def f(): return 'only-in-the-environment-7'", "only-in-the-environment-7"),
    ],
)
def test_a_secret_in_source_reaches_neither_the_report_nor_the_cache(line, secret):
    write_files(Path(), {"src/pkg/__init__.py": line + "\n"})
    scanned("src", env={"MY_TOKEN": "only-in-the-environment-7", "XDG_CACHE_HOME": Path("cache").absolute()})
    packed = Path("report/python/pkg.modules.tsv").read_text().split("\t")[-1]
    stored = [path.read_bytes() for top in ("report", "cache") for path in Path(top).rglob("*") if path.is_file()]
    assert not any(secret.encode() in data for data in [*stored, zlib.decompress(base64.b64decode(packed))])
    assert ask("find", "pkg.f", "-r", "report")[0] == 0


@pytest.mark.parametrize(
    "source",
    [
        'url = "password="+word+"&x=1"',
        "eos_token = '<|end1|>'",
        'f"https://{user}:{word}@host"',
        "hf_config_V2 = task-1",
        "kernel = 'Sm90SwapABSwigluNvfp4Fp8Fc12Kernel'",
        "symbol = '_ZN3c104impl3fooEPKcS2_jRKNS_6TensorIiE'",
    ],
)
def test_source_without_a_secret_stays_as_it_is(source):
    assert secrets.redact_source(source) == source


@pytest.mark.parametrize("form", ["text", "json"])
def test_explain_does_not_repeat_a_password(report3, form):
    log = "ImportError: libfoo.so.1: cannot open shared object file: No such file or directory\n"
    log += "RuntimeError: 401 for https://ann:made-up-7d@models.example/llama\n"
    done = cli("explain", "-", "-r", report3, "--format", form, input=log)
    assert "libfoo" in done.stdout and "made-up-7d" not in done.stdout + done.stderr


def test_renaming_a_file_that_shadows_a_package_overwrites_nothing(tmp_path):
    install = Install(tmp_path)
    install.add("vllm", "0.9.0", {"vllm/__init__.py": ""})
    write_files(install.work, {"vllm.py": "# second", "my_vllm.py": "# first"})
    fix = next(each["fix"] for each in install.ask("doctor")[1]["problems"] if each["cause"] == "shadowed-package")
    subprocess.run(fix[fix.index("mv ") :], shell=True, check=True)
    assert {path.name: path.read_text() for path in install.work.glob("*.py")} == {
        "my_vllm.py": "# first",
        "my_vllm_2.py": "# second",
    }


@pytest.mark.parametrize(
    ("version", "requires", "expected"),
    [
        ("2.6.0+rocm6.2.4", "torch==2.7.1", "torch==2.7.1 --index-url https://download.pytorch.org/whl/rocm6.2.4"),
        ("2.6.0+xpu", "torch==2.7.1", "torch==2.7.1 --index-url https://download.pytorch.org/whl/xpu"),
        ("2.6.0+xpu", "peft", "peft torch==2.6.0+xpu"),
        ("2.6.0+rocm6.4.1.git1ded221d", "peft", "--no-deps peft"),
    ],
)
def test_a_pip_command_names_its_environment_and_keeps_its_torch(tmp_path, version, requires, expected):
    install = Install(tmp_path)
    install.add("torch", version, {"torch/__init__.py": "", "torch/version.py": f"__version__ = {version!r}\n"})
    install.add("vllm", "0.9.0", {"vllm/__init__.py": ""}, [requires])
    (fix,) = [each["fix"] for each in install.ask("doctor")[1]["problems"] if each["cause"] == "requirement"]
    assert fix == f"{install.python} -m pip install {expected}"
