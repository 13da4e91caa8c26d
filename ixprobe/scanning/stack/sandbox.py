"""The environment of a child that runs the stack's code, so that it leaves the host as it was."""

import os
from collections.abc import Mapping
from pathlib import Path

from ixprobe import profiles


def environment(users: Mapping[str, str], home: Path) -> dict[str, str]:
    """Return the user's environment with its home and cache folders moved into `home`, and the network turned off."""
    moved = {name: value.format(home=home) for name, value in profiles.system().trial_variables.items()}
    user_base = users.get("PYTHONUSERBASE") or os.path.expanduser("~/.local")  # where `pip install --user` writes
    return {**users, **moved, "PYTHONUSERBASE": user_base}
