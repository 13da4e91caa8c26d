import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import images
from support.tools import PROJECT, ask, cli, refusal, run, scanned, write_files

import ixprobe

pytestmark = pytest.mark.slow

LIBRARY = "usr/local/corex-4.4.0/lib64/libcuinfer.so.8"


def _size(report):
    return sum(path.stat().st_size for path in report.rglob("*") if path.is_file())


def _changed(root, change):
    if change == "bytes":  # the build ID and the symbols stay as they are
        data = (root / LIBRARY).read_bytes()
        (root / LIBRARY).write_bytes(data.replace(b"GCC: ", b"gcc: "))
    if change == "version":
        metadata = next(root.rglob("torch-*/METADATA"))
        metadata.write_text(metadata.read_text().replace("2.7.1", "2.8.0"))
        with next(root.rglob("libc10.so")).open("ab") as file:
            file.write(b"rebuilt")
    if change == "gap":
        (root / LIBRARY).with_name("libcut.so").write_bytes(b"\x7fELF")


@pytest.fixture(scope="module")
def reports(once, sdk):
    def make(folder):
        folder.mkdir()
        (folder / "root.tar").write_bytes(images.tar(images.base() | images.members_of(sdk(4).parents[2])))
        for change in ("usual", "bytes", "version", "gap"):
            root = folder / f"root-{change}"
            root.mkdir()
            run("tar", "-C", root, "-xf", folder / "root.tar")
            _changed(root, change)
            scanned("--root", root, "--brief", to=folder / f"{change}.tar.gz")
        scanned("--root", folder / "root-usual", to=folder / "full")

    return once("fleet", make)


@pytest.fixture
def hosts(reports):
    Path("hosts").mkdir()
    for number in range(1, 13):
        kind = {3: "bytes", 10: "bytes", 5: "version", 7: "gap"}.get(number, "usual")
        shutil.copy(reports / f"{kind}.tar.gz", f"hosts/gpu-{number}.tar.gz")
    shutil.copytree(reports / "full", "hosts/gpu-13.example.test")
    write_files(Path("hosts"), {"failed.txt": "gpu-14", "gpu-15.tar.gz": "cut"})
    return Path("hosts")


def test_the_odd_hosts_and_no_others(hosts):
    code, answer = ask("fleet", hosts)
    usual, *odd = answer["groups"]
    assert (code, len(usual["hosts"]), usual["differences"]) == (1, 9, []) and "gpu-13.example.test" in usual["hosts"]
    assert {tuple(group["hosts"]): [each["name"] for each in group["differences"]] for group in odd} == {
        ("gpu-3", "gpu-10"): ["library {sdk}/lib64/libcuinfer.so.8"],
        ("gpu-5",): ["package torch"],
        ("gpu-7",): ["gap {sdk}/lib64/libcut.so"],
    }
    assert [gap["subject"] for gap in answer["gaps"]] == ["gpu-15", "gpu-14"]


def test_the_screen_and_the_pages(hosts):
    lines = cli("fleet", hosts).stdout.splitlines()
    assert "gpu-5: torch 2.8.0+corex.4.4.0, not 2.7.1+corex.4.4.0" in lines and max(map(len, lines)) <= 80
    assert "gpu-3, gpu-10: {sdk}/lib64/libcuinfer.so.8 has other bytes" in lines
    assert "| package torch | 2.8.0+corex.4.4.0 |" in cli("fleet", hosts, "--format", "markdown").stdout
    (hosts / "gpu-5.tar.gz").rename(hosts / "<img src=x>.tar.gz")
    assert '<h2 class="plain">&lt;img src=x&gt;</h2>' in cli("fleet", hosts, "--format", "html").stdout


def test_exit_codes(reports):
    assert ixprobe.fleet([reports / "usual.tar.gz", reports / "full"]).exit_code == 0
    assert ixprobe.fleet([reports / "usual.tar.gz", "absent.tar.gz"]).exit_code == 3
    assert "none of the reports could be read" in refusal("fleet", "absent.tar.gz")


def test_where_a_stack_is_installed_is_no_difference(sdk):
    moved = shutil.copytree(sdk(4), Path("elsewhere/corex-4.4.0"), symlinks=True)
    pair = [
        scanned("--sdk", root, "--python", sys.executable, "--brief", to=name)
        for name, root in (("a", sdk(4)), ("b", moved))
    ]
    assert [group.hosts for group in ixprobe.fleet(pair).groups] == [["a", "b"]]


def test_released_reports_are_compared():
    _, answer = ask("fleet", PROJECT / "reports/examples")
    assert {"name": "driver", "value": "3.2.3", "usual": "4.4.0"} in answer["groups"][1]["differences"]


def test_a_hosts_error_is_not_folded_away():
    assert "error: [attribute]" in " ".join(cli("fleet", PROJECT / "reports/examples").stdout.split())


def test_a_brief_report_keeps_doctors_problems_and_knows_no_more(sdk, report3):
    brief = scanned("--sdk", sdk(3), "--python", sys.executable, "--brief")
    whole, kept = (ask("doctor", "-r", each) for each in (report3, brief))
    assert kept[0] == whole[0] == 1 and _size(brief) < 200_000
    assert [each["summary"] for each in kept[1]["problems"]] == [each["summary"] for each in whole[1]["problems"]]
    write_files(Path(), {"a.py": "import ixformer.nothing", "a.h": "namespace ixformer { void nothing(); }"})
    module = next(sdk(3).rglob("_ixformer_torch*"))
    questions = [
        ["find", "nothing"],
        ["trace", "FusedMoE"],
        *(["check", file] for file in ("a.py", "a.h", module)),
        ["explain", "undefined symbol: _ZN8ixformer7nothingEv"],
    ]
    assert [cli(*question, "-r", brief).returncode for question in questions] == [3] * len(questions)
    bound = ask("bind", PROJECT / "examples/corex/kernels.yaml", "-o", "out", "-r", brief)[1]["kernels"]
    assert {each["status"] for each in bound["silu_and_mul"]["rejected"]} <= {"unknown", "excluded"}
    assert cli("diff", report3, brief).returncode == 3


def test_a_brief_report_of_a_huge_stack_keeps_its_size(sdk):
    Path("libs").mkdir()
    shutil.copy(sdk(4) / "lib64/libcuinfer.so.8", "one")
    for number in range(1500):
        shutil.copy("one", f"libs/lib{'long_name_' * 12}{number}.so")
        Path(f"libs/libcut{number}.so").write_bytes(b"\x7fELF")
    assert _size(scanned("libs", "--brief")) < 200_000


def test_the_playbook_collects_from_three_hosts_of_which_one_fails(tmp_path, sdk):
    # A stand-in for the bundle, which takes a minute to build; test_packaging.py runs the real one.
    Path("bundle.pyz").write_text("from ixprobe.commands.main import main\nmain()\n")
    common = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    roots = {"gpu-1": sdk(4), "gpu-2": sdk(3), "gpu-3": "/no/such sdk"}
    inventory = {name: common | {"ixprobe_arguments": ["--sdk", str(root)]} for name, root in roots.items()}
    Path("hosts.json").write_text(json.dumps({"all": {"hosts": inventory}}))
    write_files(tmp_path, {"fleet/gpu-3.tar.gz": "of an earlier collection"})
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", "hosts.json", PROJECT / "deploy/collect.yml"]
    environment = os.environ | {
        "ANSIBLE_HOME": str(tmp_path),
        "ANSIBLE_REMOTE_TEMP": str(tmp_path),
        "LC_ALL": "C.UTF-8",
        "PWD": str(tmp_path),
    }
    done = subprocess.run(
        [*command, "-e", "ixprobe_bundle=bundle.pyz"],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        env=environment,
    )
    assert done.returncode != 0 and "gpu-3" in done.stdout.rpartition("List the hosts")[2], done.stdout + done.stderr
    assert Path("fleet/failed.txt").read_text().startswith("gpu-3: ixprobe: --sdk /no/such sdk: no such folder")
    answer = ixprobe.fleet("fleet")
    assert [group.hosts for group in answer.groups] == [["gpu-1"], ["gpu-2"]]
    assert [gap.subject for gap in answer.gaps] == ["gpu-3"]


def test_the_daemonset_is_valid_and_unprivileged():
    import kubernetes_validate

    daemonset = yaml.safe_load((PROJECT / "deploy/daemonset.yaml").read_text())
    kubernetes_validate.validate(daemonset, "1.31", strict=True)
    pod = daemonset["spec"]["template"]["spec"]
    assert not pod["automountServiceAccountToken"] and all("emptyDir" in volume for volume in pod["volumes"])
    assert pod["containers"][0]["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    daemonset["spec"]["template"]["spec"]["containers"][0]["comand"] = []
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(daemonset, "1.31", strict=True)
