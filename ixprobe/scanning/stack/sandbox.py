"""Runs the stack's code in a child that leaves the host as it was."""

import os
from collections.abc import Mapping
from pathlib import Path

from ixprobe import profiles
from ixprobe.scanning import children
from ixprobe.scanning.probe_context import Outcome


def environment(users: Mapping[str, str], home: Path) -> dict[str, str]:
    """Return the user's environment with its home and cache folders moved into `home`, and the network turned off."""
    moved = {name: value.format(home=home) for name, value in profiles.system().trial_variables.items()}
    user_base = users.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")  # where `pip install --user` writes
    return {**users, **moved, "PYTHONUSERBASE": user_base}


def run(command: list[str], seconds: float, users: Mapping[str, str], home: Path) -> Outcome:
    """Run a command with the user's environment variables. What it caches goes into `home`."""
    return children.run(command, seconds, environment(users, home))
