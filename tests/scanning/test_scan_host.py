import json
import shutil
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import miniature
from support.tools import PROJECT, ask, cli, library, refusal, run, write_files

import ixprobe

pytestmark = pytest.mark.slow


def section(report, name):
    return yaml.safe_load((Path(report) / f"{name}.yaml").read_text())


def test_sdk_facts_of_both_editions(sdk, report3, report4):
    old, new = section(report3, "sdk"), section(report4, "sdk")
    assert (old["stack"], old["version"], old["cxx11_abi"]["value"]) == (
        "corex",
        {"value": "3.2.3", "source": "the root's name"},
        0,
    )
    assert (new["version"]["source"], new["cxx11_abi"]["value"]) == (f"{sdk(4)}/release-corex.txt", 1)
    assert old["compiler"]["value"] == f"{sdk(3)}/bin/clang++"
    assert old["cutlass"]["value"].endswith("corex-samples-3.2.3_x86_64/samples/cutlass/include")
    assert old["key_libraries"]["libcuinfer"]["value"] == f"{sdk(3)}/lib64/libcuinfer.so.7"
    assert f"--cuda-path={sdk(3)}" in old["toolchain"]["device_flags"] and "ivcore" in new["toolchain"]["device_flags"]
    assert ("torch", "2.1.0+corex.3.2.3") in [(each["name"], each["version"]) for each in old["packages"]]


def test_host_facts_and_no_secrets(sdk, tmp_path):
    environment = {
        "COREX_HOME": sdk(3).parent / "corex",
        "API_TOKEN": "hunter2",
        "CUDA_VISIBLE_DEVICES": "GPU-abcdef12-34",
    }
    assert cli("scan", "--python", sys.executable, "-o", "r", env=environment).returncode == 0
    host = section("r", "host")
    assert host["glibc"]["value"] == run("getconf", "GNU_LIBC_VERSION").split()[1]
    assert host["python"]["version"] == sys.version.split()[0]
    assert host["loader"]["cache"]["libc.so.6"][0] in run("/sbin/ldconfig", "-p")
    assert section("r", "sdk")["root"] == {"value": str(sdk(3)), "source": "$COREX_HOME"}
    assert ixprobe.find("PyModule_Create2", report="r", exact=True).matches
    text = "".join(path.read_text() for path in (tmp_path / "r").rglob("*") if path.is_file())
    assert "hunter2" not in text and "abcdef12" not in text


def test_an_image_is_read_without_leaving_it(sdk, tmp_path):
    image = tmp_path / "image"
    shutil.copytree(sdk(3).parents[2], image, symlinks=True)
    write_files(image, {"etc/os-release": 'PRETTY_NAME="Miniature OS"\n', "usr/local/corex-9.9/bin/ixsmi": ""})
    library(image / "opt/inside.so", "int only_in_the_image;")
    (image / "usr/local/corex/lib64/libabsolute.so").symlink_to("/opt/inside.so")
    (image / "usr/local/corex/lib64/libescape.so").symlink_to("../" * 20 + str(sdk(4) / "lib64/libcuinfer.so"))
    result = ixprobe.scan(root=image, output="r")
    assert result.host["os"].value == "Miniature OS"
    assert [(root.path, root.active) for root in result.sdk.roots] == [
        ("/usr/local/corex-3.2.3", True),
        ("/usr/local/corex-9.9", False),
    ]
    assert ixprobe.find("only_in_the_image", report="r").matches[0].library == "/opt/inside.so"
    assert not ixprobe.find("cuinferGroupGemm", report="r").matches
    assert [gap.subject for gap in result.gaps] == ["/usr/local/corex-3.2.3/lib64/libescape.so"]


def test_without_a_stack_the_interpreter_is_scanned(tmp_path, monkeypatch):
    monkeypatch.setattr("ixprobe.scanning.stack.discovery.find_roots", lambda scan: [])
    run(sys.executable, "-m", "venv", "--without-pip", "bare")
    result = ixprobe.scan(python="bare/bin/python")
    assert any("lib-dynload" in each.path for each in result.libraries)
    assert "No GPU stack was found" in cli("show").stdout


def test_two_scans_differ_only_in_their_time(sdk, tmp_path):
    for name, jobs in (("a", 1), ("b", 3)):
        cli(
            "scan",
            "--sdk",
            sdk(4),
            "--python",
            sys.executable,
            "--jobs",
            jobs,
            "-o",
            f"{name}.tar.gz",
            env={"SOURCE_DATE_EPOCH": 1},
        )
    assert (tmp_path / "a.tar.gz").read_bytes() == (tmp_path / "b.tar.gz").read_bytes()
    assert ask("find", "-r", "a.tar.gz", "cuinferGroupGemm")[0] == 0


def test_every_yaml_file_fits_its_schema(report3, report4):
    for path in [*report3.glob("*.yaml"), *report4.glob("*.yaml"), *PROJECT.glob("reports/examples/*/*.yaml")]:
        schema = json.loads((PROJECT / f"docs/schemas/{path.stem}.schema.json").read_text())
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)


def test_the_committed_schemas_are_current(tmp_path):
    run(sys.executable, PROJECT / "tools/schemas.py", tmp_path)
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {
        p.name: p.read_text() for p in (PROJECT / "docs/schemas").iterdir()
    }


def test_the_newest_scan_is_the_default_report(sdk, report4, tmp_path):
    shutil.copytree(report4, "reports/examples/one")
    assert "run `ixprobe scan`" in refusal("find", "x")
    cli("scan", sdk(3))
    done = cli("find", "legacy_gemm")
    assert done.returncode == 0 and "report: reports/corex-3.2.3-" in done.stderr
    assert cli("find", "legacy_gemm", env={"IXPROBE_REPORT": report4}).returncode == 1


def test_only_an_earlier_report_is_replaced(sdk, tmp_path):
    write_files(tmp_path, {"mine/notes.txt": "keep"})
    assert "no ixprobe report" in refusal("scan", sdk(3), "-o", "mine")
    assert cli("scan", sdk(3), "-o", "r").returncode == cli("scan", sdk(4), "-o", "r").returncode == 0
    assert ixprobe.show("r").summary.sdk_version == "4.4.0"
    write_files(tmp_path, {"r/notes.txt": "keep"})
    assert "notes.txt" in refusal("scan", sdk(3), "-o", "r")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda r: (r / "elf/libixformer.so.tsv").unlink(), "libixformer.so.tsv: missing"),
        (lambda r: (r / "elf/libixformer.so.tsv").write_text(""), "libixformer.so.tsv: damaged"),
        (lambda r: (r / "report.yaml").unlink(), "report.yaml: missing"),
        (lambda r: (r / "report.yaml").write_text("version: 99"), "needs a newer ixprobe"),
        (lambda r: (r / "report.yaml").write_text("{["), "not valid YAML"),
    ],
)
def test_a_damaged_report_is_refused(report3, tmp_path, damage, words):
    damage(shutil.copytree(report3, tmp_path / "r"))
    assert words in refusal("find", "-r", "r", "silu")


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open("bad.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("../escaped"))
    assert "outside the archive" in refusal("show", "bad.tar.gz")


def test_a_third_party_probe_is_installed_and_run(sdk, tmp_path):
    shutil.copytree(PROJECT / "examples/probe", "source")
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-build-isolation",
        "--no-index",
        "--target",
        "site",
        "./source",
    )
    environment = {"PYTHONPATH": tmp_path / "site"}
    assert "ixprobe-headers" in cli("probes", env=environment).stdout
    cli("scan", sdk(3), "--only", "headers", "-o", "r", env=environment)
    assert list(section("r", "headers")) == ["include/cuinfer.h"]


def test_a_failing_probe_is_a_gap_and_the_others_finish(sdk, tmp_path):
    module = (
        "from ixprobe import Probe\nbad = Probe('bad', lambda c: 1 / 0)\nnext = Probe('next', id, requires=('bad',))"
    )
    entries = "[ixprobe.probes]\nbad = faulty:bad\nnext = faulty:next\nabsent = nowhere:probe\n"
    write_files(
        tmp_path,
        {
            "s/faulty.py": module,
            "s/f-1.dist-info/METADATA": "Name: f\nVersion: 1",
            "s/f-1.dist-info/entry_points.txt": entries,
        },
    )
    code, result = ask("scan", miniature.packages_of(sdk(3)), "-o", "r", env={"PYTHONPATH": tmp_path / "s"})
    assert (code, result["probes"]["elf"], result["probes"]["bad"]) == (0, "ok", "failed")
    reasons = {gap["subject"]: gap["reason"] for gap in result["gaps"]}
    assert "ZeroDivisionError" in reasons["bad"] and "requires" in reasons["next"] and "nowhere" in reasons["absent"]


def test_a_wrong_place_is_no_empty_stack(sdk, tmp_path):
    assert "did you mean" in ixprobe.scan(sdk=sdk(3).parent, only="sdk").gaps[0].reason
    assert "$COREX_HOME" in cli("scan", "--only", "sdk", env={"COREX_HOME": tmp_path / "absent"}).stderr
    (tmp_path / "empty").mkdir()
    assert "holds no library" in refusal("find", "-r", "empty", "x")
