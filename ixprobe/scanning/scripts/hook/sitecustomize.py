"""Install the hook when Python starts, and then import any other `sitecustomize` that this file shadows.

Any Python version may import it, so its syntax is old.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


def _install() -> None:
    """Install the hook as the request file says, or leave a marker file if this Python is too old."""
    if sys.version_info < (3, 10):  # noqa: UP036
        open(os.path.join(FOLDER, "too-old"), "w").close()
        return
    with open(os.path.join(FOLDER, "request")) as file:
        packages, device_nodes, with_kernels = (tuple(line.split()) for line in file)
    __import__("_ixprobe_hook").install(FOLDER, packages, device_nodes, bool(with_kernels))


def _import_shadowed_sitecustomize() -> None:
    """Import the `sitecustomize` that Python would have found without this one, if there is any."""
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)  # the import that is running expects to find an entry


if __name__ == "sitecustomize":
    try:
        _install()
    except Exception as error:
        with open(os.path.join(FOLDER, "not-installed"), "w") as note:
            note.write(type(error).__name__ + ": " + str(error))
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    _import_shadowed_sitecustomize()
