"""Gives each parser many damaged inputs, under a cap on memory and time: python tools/fuzz.py [INPUTS]"""

import collections
import os
import resource
import signal
import sys
import tempfile
import traceback
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support import miniature, mutating

MOST_BYTES, MOST_SECONDS = 2 << 30, 20
SLOW_SHARES = {"machine code": 0.01, "images": 0.03, "compressed images": 0.03, "flat images": 0.03}


class Hang(BaseException):
    pass


def hang(*_):
    raise Hang


def faults_of(target, inputs):
    """The first seed for each place of failure."""
    faults, expected, outcomes = {}, target.read(target.sound), collections.Counter()
    for seed in range(inputs):
        signal.alarm(MOST_SECONDS)
        try:
            outcomes["accepted" if mutating.is_accepted(target, expected, seed) else "refused"] += 1
        except (Exception, Hang) as error:
            outcomes["faults"] += 1
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults.setdefault(f"{type(error).__name__} at {place.filename}:{place.lineno}", seed)
    signal.alarm(0)
    return outcomes, faults


def main(inputs):
    targets, has_faults = mutating.targets(miniature.build(Path.cwd(), 3)), False
    usual_share = (1 - sum(SLOW_SHARES.values())) / (len(targets) - len(SLOW_SHARES))
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGALRM, hang)
    for name, target in targets.items():
        outcomes, faults = faults_of(target, round(inputs * SLOW_SHARES.get(name, usual_share) + 0.5))
        print(f"{name}: {dict(outcomes)}", *(f"  seed {seed}: {place}" for place, seed in faults.items()), sep="\n")
        has_faults = has_faults or bool(faults)
    return int(has_faults)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000))
