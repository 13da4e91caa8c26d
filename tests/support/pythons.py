"""The interpreters that `record` has a hook of its own for."""

import os
import sys

import pytest


def other(version):
    """Python 3.10 or 3.12, which .ci/run names in IXPROBE_TEST_PYTHON310 and IXPROBE_TEST_PYTHON312."""
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    variable = f"IXPROBE_TEST_PYTHON{version.replace('.', '')}"
    return os.environ.get(variable) or pytest.skip(f"{variable} names no Python {version}")
