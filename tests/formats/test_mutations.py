"""Seeded damage: the answer is a result, a gap or an InputError, and never "no symbols" in silence."""

import contextlib
import hashlib
import random
import shutil

import pytest
import yaml
from support import fatbins, mutating
from support.mutating import mutated
from support.tools import PROJECT, library, nm, run

import ixprobe
from ixprobe.commands.diff import view as diff_view
from ixprobe.commands.show import view as show_view
from ixprobe.commands.trace import view as trace_view

pytestmark = pytest.mark.slow


def accounted_for(tmp_path, number):
    """Each file is a library with symbols, a gap or skipped."""
    result = ixprobe.scan("in", output="r", only="elf")
    gaps = {gap.subject for gap in result.gaps if gap.kind == "library"}
    assert not [gap for gap in result.gaps if gap.kind == "probe" or "Error" in gap.reason]
    assert all(each.exports + each.imports for each in result.libraries)
    assert len(gaps | {each.path for each in result.libraries}) == number
    return result


def test_elf_files(tmp_path):
    rng, whole = (
        random.Random(1),
        library(tmp_path / "lib.so", '#include <string>\nstd::string f() { return "a"; }').read_bytes(),
    )
    dynamic = int(run("readelf", "-d", "lib.so").split("offset ")[1].split()[0], 16)
    places = [*range(2500), *range(dynamic, dynamic + 500), *range(len(whole) - 2000, len(whole))]
    (tmp_path / "in").mkdir()
    for number in range(600):
        (tmp_path / f"in/lib{number}.so").write_bytes(mutated(rng, whole, places))
    result = accounted_for(tmp_path, 600)
    assert 100 < len(result.libraries) < 560
    assert ixprobe.check("in", report=PROJECT / "reports/examples/miniature-3.2.3").files


def test_fatbins(tmp_path):
    rng = random.Random(2)
    code = fatbins.container(fatbins.entry(fatbins.device_elf("1-0-0", ["kernel"]))) * 2
    whole = fatbins.library_with(tmp_path / "lib.so", code).read_bytes()
    (tmp_path / "in").mkdir()
    for number in range(500):
        (tmp_path / f"in/lib{number}.so").write_bytes(
            whole.replace(code, bytes(mutated(rng, code).ljust(len(code), b"\xff")))
        )
    result = accounted_for(tmp_path, 500)
    with_gap = {gap.subject for gap in result.gaps}
    assert {each.exports for each in result.libraries} == {len(nm("lib.so")["export"])}
    assert all(each.containers or each.path in with_gap for each in result.libraries)


def test_dumps(tmp_path):
    rng, whole = random.Random(3), run("nm", "-D", library(tmp_path / "lib.so", "void f(int) {} int g, h;")).encode()
    for _ in range(60):
        (tmp_path / "lib.txt").write_bytes(mutated(rng, whole))
        with contextlib.suppress(ixprobe.InputError):
            result = ixprobe.scan("lib.txt", output="r", only="elf")
            assert result.gaps and all(each.exports + each.imports for each in result.libraries)


def test_reports(tmp_path):
    """Half of the damage comes with a matching checksum, as a hand edit might."""
    rng, whole = random.Random(4), PROJECT / "reports/examples/miniature-3.2.3"
    report = shutil.copytree(whole, tmp_path / "r")
    index = (whole / "report.yaml").read_text()
    names = [name for name, _ in yaml.safe_load(index)["files"].items() if "/lib" not in name or "ixformer" in name]
    refused = 0
    for _ in range(120):
        name = rng.choice([*names, "report.yaml"])
        original = (whole / name).read_bytes()
        damaged = mutated(rng, original)
        digests = [hashlib.sha256(data).hexdigest() for data in (original, damaged)]
        (report / "report.yaml").write_text(
            index.replace(*digests) if rng.random() < 0.5 and "calls" not in name else index
        )
        (report / name).write_bytes(damaged)
        try:
            show_view.overview(ixprobe.show(report), trees=True)
            ixprobe.find("silu", report=report)
            trace_view.tree(ixprobe.trace("FusedMoE", report=report))
            diff_view.changes(ixprobe.diff(whole, report), 5)
        except ixprobe.InputError:
            refused += 1
        (report / name).write_bytes(original)
    assert refused > 40


def test_manifests(tmp_path):
    rng, refused = random.Random(5), 0
    whole = (PROJECT / "examples/torch/kernels.yaml").read_bytes()
    ixprobe.scan(library(tmp_path / "lib.so", "void f() {}"), output="r")
    for _ in range(300):
        (tmp_path / "m.yaml").write_bytes(mutated(rng, whole))
        try:
            ixprobe.bind("m.yaml", report="r")
        except ixprobe.InputError as error:
            refused += 1
            assert "m.yaml" in str(error)
    assert refused > 100


def test_every_parser_gives_a_result_or_a_message(sdk):
    for name, target in mutating.targets(sdk(3)).items():
        expected = target.read(target.sound)
        accepted = [
            mutating.is_accepted(target, expected, seed) for seed in range(15 if name == "machine code" else 100)
        ]
        assert any(accepted) or target.is_checksummed, name
