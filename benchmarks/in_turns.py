"""Steady runs that take turns, so that a machine whose speed drifts slows them all alike.

A workload prints a line when it is ready. For each line that it reads, it runs that many steps and prints the seconds.
"""

import subprocess


def _turn(run, steps):
    print(steps, file=run.stdin, flush=True)
    return float(run.stdout.readline())


def seconds_of_each_turn(commands, *, turns, steps):
    """A list for each command."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    runs = [subprocess.Popen(command, **pipes) for command in commands]
    for run in runs:
        assert run.stdout.readline(), run.args
    seconds = [[_turn(run, steps) for run in runs] for _ in range(turns)]
    for run in runs:
        run.communicate()
        assert run.returncode == 0, run.args
    return list(zip(*seconds, strict=True))


def ratios(ours, plain):
    """Of the whole run, and of its second half, by when the profiler's windows are over."""
    half = len(plain) // 2
    return sum(ours) / sum(plain), sum(ours[half:]) / sum(plain[half:])
