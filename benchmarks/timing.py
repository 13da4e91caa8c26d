"""Commands timed in turns with their peer, as rows of a table."""

import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
STACKS = PROJECT / ".stacks"
IXPROBE = str(Path(sys.executable).with_name("ixprobe"))
ROUNDS = int(os.environ.get("ROUNDS", "3"))
HEADING = "| Job / peer | ixprobe | Peer | Ratio | Target |\n|---|---|---|---|---|"


def _own_peak(pid):
    """The largest peak size in kB among a process and its descendants, apart from those of the stack."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        is_ours = IXPROBE in Path(f"/proc/{pid}/cmdline").read_text()
        peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:  # it has just ended
        return 0
    return max([int(peak[1]) if peak and is_ours else 0, *map(_own_peak, children)])


def once(command):
    """Seconds, and the largest resident size of any one of ixprobe's own processes in MB."""
    started = time.perf_counter()
    child = subprocess.Popen(command, shell=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while child.poll() is None:
        peak = max(peak, _own_peak(child.pid))
        time.sleep(0.02)
    assert not command.startswith(IXPROBE) or child.returncode in (0, 1, 3), command
    return time.perf_counter() - started, peak / 1024


def in_turns(*commands):
    """For each, its median time and its largest size. Every round starts with an empty cache."""
    rounds = []
    for _ in range(ROUNDS):
        once('rm -rf "$XDG_CACHE_HOME"')
        rounds.append(list(map(once, commands)))
    return [(statistics.median(s for s, _ in each), max(m for _, m in each)) for each in zip(*rounds, strict=True)]


def row(job, ours, peer=None, *, ratio=None, megabytes=None):
    (seconds, size), targets = ours, []
    if ratio:
        targets.append(f"{ratio}x" if seconds / peer[0] <= ratio else f"{ratio}x, MISSED")
    if megabytes:
        targets.append(f"{megabytes} MB" if size <= megabytes else f"{megabytes} MB, MISSED")
    beside = f"{peer[0]:.1f} s | {seconds / peer[0]:.2f}x" if peer else " | "
    print(f"| {job} | {seconds:.1f} s, {size:,.0f} MB | {beside} | {'; '.join(targets)} |", flush=True)


def compare(job, ours, peer=None, **targets):
    row(job, *in_turns(f"{IXPROBE} {ours}", *filter(None, [peer])), **targets)


def compare_cold_and_warm(job, ours, peer, *, cold=None, warm=None, megabytes=None):
    command = f"{IXPROBE} {ours} --format json"
    of_peer, first, second = in_turns(peer, command, command)
    row(job, first, of_peer, ratio=cold, megabytes=megabytes)
    row("the same, warm", second, of_peer, ratio=warm)
