"""The interpreters that `record` has a hook of its own for."""

import os
import sys

import pytest


def other(version):
    """Return the Python of this version, which .ci/run names in a variable such as IXPROBE_TEST_PYTHON310."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    variable = f"IXPROBE_TEST_PYTHON{version.replace('.', '')}"
    return os.environ.get(variable) or pytest.skip(f"{variable} names no Python {version}")
