"""Questions about a whole vllm environment, and about vllm's wheels."""

import shlex
import sys
from pathlib import Path

from binaries import libraries_of
from timing import IXPROBE, STACKS, compare, compare_cold_and_warm, once

MISSING_OP = "AttributeError: '_OpNamespace' '_C' object has no attribute 'rms_norm'"
PARSE_ALL = "import ast, pathlib\nfor file in pathlib.Path('vllm').rglob('*.py'): ast.parse(file.read_bytes())"


def installed():
    found, (site,) = libraries_of("vllm"), STACKS.glob("vllm/lib/*/site-packages")
    loop = f'for file in {shlex.join(found)}; do ldd -r "$file"; done'
    python = shlex.join(["--python", str(STACKS / "vllm/bin/python")])
    once(loop)  # into the page cache
    job = f"`check` of site-packages, {len(found)} binaries / `ldd -r` for each"
    compare_cold_and_warm(job, f"check {shlex.quote(str(site))} {python}", loop, cold=2.5, warm=1, megabytes=700)
    job = "`explain` of one missing op / that loop"
    compare_cold_and_warm(job, f"explain {shlex.quote(MISSING_OP)} {python}", loop, cold=2, warm=1, megabytes=700)
    importing = shlex.join([str(STACKS / "vllm/bin/python"), "-c", "from vllm import LLM"])
    once(importing)
    job = "`doctor`, with trials / `from vllm import LLM`"
    compare_cold_and_warm(job, f"doctor {python}", importing, cold=2, warm=1.3, megabytes=700)


def wheels():
    old, new = (shlex.quote(str(next(STACKS.glob(f"wheels/vllm-{version}-*")))) for version in ("0.23.0", "0.35.0"))
    parse = shlex.join([sys.executable, "-c", PARSE_ALL])
    job = "`scan` of the vllm 0.35.0 wheel / `unzip`, then `ast.parse` of each file"
    compare_cold_and_warm(job, f"scan {new} -o new", f"unzip -qo {new}; {parse}", megabytes=700)
    size = sum(path.stat().st_size for path in Path("new").rglob("*")) / 1e6
    print(f"| its report, on disk | {size:.1f} MB | | | 40 MB{'' if size <= 40 else ', MISSED'} |")
    job = "`trace` of its MoE layer / `ast.parse`"
    compare_cold_and_warm(job, "trace MoERunner -r new", parse, cold=0.7, warm=0.2, megabytes=700)
    plugin = shlex.quote(str(next(STACKS.glob("wheels/vllm_ascend-*"))))
    job = "`check` of vllm_ascend 0.23.0 against it / `ast.parse`"
    compare_cold_and_warm(job, f"check {plugin} -r new", parse, cold=2, warm=0.7, megabytes=700)
    once(f"{IXPROBE} scan {old} -o old")
    compare("`diff` of the 0.23.0 and 0.35.0 reports", "diff old new --format json", megabytes=700)
