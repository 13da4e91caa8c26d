"""Seeded random dependency graphs, with the real loader as the oracle."""

import random
import subprocess
import sys

import pytest
from support.tools import run

import ixprobe

pytestmark = pytest.mark.slow

NAMES, FOLDERS = ["a", "b", "x", "d"], ["one", "two", "three"]
# Prints the files that were mapped, or fails as dlopen does.
LOADER = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(open('/proc/self/maps').read())"


def link(rng, path, name, needs, base, complete):
    """`complete` copies have every symbol and version, and are only linked against."""
    symbols = [f"{name}_{n}" for n in range(2) if complete or rng.random() < 0.92]
    lines = [".data"] + [f".globl {each}\n.type {each},@object\n.size {each},8\n{each}: .quad 0" for each in symbols]
    for wanted in (f"{need}_{rng.randrange(2)}" for need in needs):
        lines += [f".weak {wanted}"] * (rng.random() < 0.3) + [f".quad {wanted}"]
    run("as", "-o", "o.o", input="\n".join(lines) + "\n")
    flags = [f"-soname=lib{name}.so", *(f"{base}/complete/lib{need}.so" for need in needs)]
    if name in "bd":
        newest = complete or rng.random() < 0.85
        (base / "map").write_text(f"V1 {{ global: {name}_0; }};" + f"V2 {{ global: {name}_1; }} V1;" * newest)
        flags += ["--version-script=map"]
    if folders := rng.sample(FOLDERS, rng.randrange(4)):
        listed = ":".join(rng.choice([f"{base}/{each}", f"$ORIGIN/../{each}"]) for each in folders)
        flags += [f"-rpath={listed}", rng.choice(["--enable-new-dtags", "--disable-new-dtags"])]
    path.parent.mkdir(exist_ok=True)
    run("ld", "-shared", "-o", path, "o.o", *flags)


@pytest.mark.parametrize("seed", range(6))
def test_verdicts_and_winning_copies_equal_the_loaders(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    (tmp_path / "sdk").mkdir()
    (tmp_path / "sdk/release-corex.txt").write_text("SDK 1.0")
    monkeypatch.setenv("COREX_HOME", str(tmp_path / "sdk"))
    for name in NAMES:
        link(rng, tmp_path / f"complete/lib{name}.so", name, [], tmp_path, True)
    for place, name in enumerate(NAMES):
        for folder in rng.sample(FOLDERS, rng.randrange(2, 4)):
            needs = [each for each in NAMES[place + 1 :] if rng.random() < 0.5]
            link(rng, tmp_path / folder / f"lib{name}.so", name, needs, tmp_path, False)
    tops = [tmp_path / f"top/lib{number}.so" for number in range(25)]
    for top in tops:
        link(rng, top, "top", rng.sample(NAMES, rng.randrange(1, 4)), tmp_path, True)
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(str(tmp_path / each) for each in rng.sample(FOLDERS, seed % 3)))

    for top, ours in zip(tops, ixprobe.check(tops, python=sys.executable).files, strict=True):
        real = subprocess.run([sys.executable, "-S", "-c", LOADER, top], capture_output=True, text=True)
        assert ours.verdict == ("fails" if real.returncode else "ok"), (top, real.stderr, ours.problems)
        if not real.returncode:
            mapped = {word for word in real.stdout.split() if word.startswith(str(tmp_path))}
            assert {each.path for each in ours.libraries} == mapped
