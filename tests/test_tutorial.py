"""The tutorial's commands, run in one shell as a reader runs them, print what it shows."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.tools import PROJECT, lacking_lines, sessions_in

pytestmark = pytest.mark.stacks

END = "--- the end of a command ---"
TIME = re.compile(r"\d (us|ms)\b")


def test_the_tutorial_ends_with_a_model_that_runs():
    Path("examples").symlink_to(PROJECT / "examples")
    sessions = sessions_in(PROJECT / "docs/tutorial.md")
    script = "".join(f"{command}\necho '{END}'\n" for command, _ in sessions)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "COLUMNS": "80"}
    done = subprocess.run(["sh", "-c", f"exec 2>&1\n{script}"], capture_output=True, text=True, env=environment)
    for (command, shown), printed in zip(sessions, done.stdout.split(END), strict=False):
        without_times = [line for line in shown if not TIME.search(line)]
        assert lacking_lines(without_times, printed) == [], f"{command}\n{printed}"
    assert done.stdout.count(END) == len(sessions) > 10
