"""Measures ixprobe beside its peers, on two cores: python benchmarks/run.py [RUNS]

Needs `make stacks`, binutils and abidiff. Runs alternate, and each figure is the median.
"""

import compileall
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
STACKS = PROJECT / ".stacks"
IXPROBE = str(Path(sys.executable).with_name("ixprobe"))
RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 5
PARSE_ALL = "import ast, pathlib\nfor file in pathlib.Path('vllm').rglob('*.py'): ast.parse(file.read_bytes())"


def once(command):
    """Seconds, and the largest resident size of any one process in MB."""
    started = time.perf_counter()
    child = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert not command.startswith(IXPROBE) or child.returncode in (0, 1, 3), command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(job, ours, peer, target=None):
    """Without a peer, the target is in seconds."""
    commands = [f"{IXPROBE} {ours}", *filter(None, [peer])]
    rounds = [[once(command) for command in commands] for _ in range(RUNS + 1)][1:]  # the first warms the cache
    seconds = [statistics.median(each[side][0] for each in rounds) for side in range(len(commands))]
    memory = [max(each[side][1] for each in rounds) for side in range(len(commands))]
    figure = seconds[0] / seconds[1] if peer else seconds[0]
    beside = f"{seconds[1]:.2f} s, {memory[1]:.0f} MB | {figure:.2f}x" if peer else " | "
    verdict = f"{target}{'x' if peer else ' s'}{'' if figure <= target else ', MISSED'}" if target else ""
    print(f"| {job} | {seconds[0]:.2f} s, {memory[0]:.0f} MB | {beside} | {verdict} |", flush=True)


def synthetic(folder, libraries, symbols):
    Path(folder).mkdir()
    names = (f"_ZN6vendor{len(f'kernel_{n}')}kernel_{n}ERN2at6TensorES2_l" for n in range(symbols))
    subprocess.run(
        ["as", "-o", "s.o"], input="".join(f".globl {name}\n{name}:\n" for name in names), text=True, check=True
    )
    subprocess.run(["ld", "-shared", "-s", "-o", "s.so", "s.o"], check=True)
    for number in range(libraries):
        shutil.copy("s.so", f"{folder}/lib{number}.so")


def machine_code(version, wheel):
    """What the native probe adds to a scan of the wheel's libraries."""
    once(f"unzip -qo {wheel} '*.so' -d libraries-{version}")
    scan = f"{IXPROBE} scan libraries-{version} -o r --only elf"
    commands = [f"{scan} --only native", scan, f"unzip -qo {wheel} -d unzipped"]
    rounds = [[once(command) for command in commands] for _ in range(RUNS + 1)][1:]
    whole, without, peer = (statistics.median(each[side][0] for each in rounds) for side in range(3))
    ratio = (whole - without) / peer
    ours = f"{whole - without:.2f} s, {max(each[0][1] for each in rounds):.0f} MB"
    verdict = "1x" if ratio <= 1 else "1x, MISSED"
    print(
        f"| read vllm {version}'s machine code / `unzip` | {ours} | {peer:.2f} s | {ratio:.2f}x | {verdict} |",
        flush=True,
    )


def measure():
    (site,) = STACKS.glob("torch-cuda/lib/*/site-packages")
    found = sorted(
        str(path) for path in site.rglob("*") if re.search(r"\.so(\.\d.*)?$", path.name) and not path.is_symlink()
    )
    files = shlex.join(found)
    loop = f'for file in {files}; do nm -D "$file" | c++filt'
    compare(
        f"scan {len(found)} libraries / `nm -D` and `c++filt` for each", f"scan {files} -o stack", f"{loop}; done", 1.0
    )
    compare("the same / one `nm -DC` over all", f"scan {files} -o stack", f"nm -DC {files}")
    compare("`find topk` / the loop with grep", "find topk -r stack", f"{loop} | grep -i topk; done", 0.25)

    pair = shlex.join(
        str(next(STACKS.glob(f"torch-{kind}/lib/*/site-packages/torch/lib/libtorch_cpu.so")))
        for kind in ("cpu", "cuda")
    )
    for file, report in zip(shlex.split(pair), ("old", "new"), strict=True):
        once(f"{IXPROBE} scan {shlex.quote(file)} -o {report}")
    compare("diff two libtorch_cpu.so / `abidiff`", f"diff {pair}", f"abidiff {pair}", 0.4)
    compare("the same from reports / `abidiff`", "diff old new", f"abidiff {pair}", 0.15)

    for folder, libraries, symbols in (("base", 10, 10_000), ("deep", 10, 100_000), ("wide", 100, 10_000)):
        synthetic(folder, libraries, symbols)
    compare("scan ten times the symbols / ourselves", "scan deep -o r", f"{IXPROBE} scan base -o r", 12)
    compare("scan ten times the libraries / ourselves", "scan wide -o r", f"{IXPROBE} scan base -o r", 12)

    with zipfile.ZipFile(next(STACKS.glob("wheels/vllm-0.8.5*"))) as wheel:
        wheel.extractall(members=[name for name in wheel.namelist() if name.endswith(".py")])
        once(f"{IXPROBE} scan {shlex.quote(wheel.filename)} -o vllm8")
    compare(
        "scan vllm 0.8.5's Python / `ast.parse`", "scan vllm -o r", shlex.join([sys.executable, "-c", PARSE_ALL]), 2
    )
    compare("`trace FusedMoE.forward` in vllm 0.8.5", "trace FusedMoE.forward -r vllm8", None, 1)
    with zipfile.ZipFile(next(STACKS.glob("wheels/vllm-0.6.3*"))) as wheel:
        module = shlex.quote(wheel.extract("vllm/_moe_C.abi3.so", "old-vllm"))
    python = shlex.quote(str(STACKS / "torch-cuda/bin/python"))
    compare("`check` vllm 0.6.3's `_moe_C` on torch 2.14.1", f"check {module} --python {python}", None, 5)

    for version in ("0.17.0", "0.35.0"):
        wheel_path = shlex.quote(str(next(STACKS.glob(f"wheels/vllm-{version}*"))))
        machine_code(version, wheel_path)

    table = PROJECT.parent / "shared/alltoall/trtllm_alltoall_perf.parquet"
    if table.exists():
        query = "--op alltoall_dispatch --quant nvfp4 --tokens 100 --hidden-size 7168 --topk 8 --experts 256 --ep 8"
        given = shlex.join(["--table", str(table), "--system", str(table.with_name("gb200.yaml"))])
        compare("one `alltoall` query", f"alltoall {given} {query}", None, 0.5)


if __name__ == "__main__":
    if not shutil.which("abidiff"):
        sys.exit("abidiff is not installed (Debian: abigail-tools)")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for package in ("ixprobe", "probes"):  # as an installed package is
        compileall.compile_dir(PROJECT / package, quiet=1)
    print("| Job / peer | ixprobe | Peer | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        measure()
