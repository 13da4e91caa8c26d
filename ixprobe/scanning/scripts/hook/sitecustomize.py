"""Python imports this at its start. It installs the hook, and then gives way to any other `sitecustomize`.

Any Python may meet it, so its syntax is old.
"""

import os
import sys

FOLDER = os.path.dirname(os.path.abspath(__file__))


def _install() -> None:
    if sys.version_info < (3, 10):  # noqa: UP036
        open(os.path.join(FOLDER, "too-old"), "w").close()
        return
    with open(os.path.join(FOLDER, "request")) as file:
        packages, device_nodes, with_kernels = (tuple(line.split()) for line in file)
    __import__("_ixprobe_hook").install(FOLDER, packages, device_nodes, bool(with_kernels))


def _give_way() -> None:
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", own)


if __name__ == "sitecustomize":
    try:
        _install()
    except Exception as error:
        with open(os.path.join(FOLDER, "not-installed"), "w") as note:
            note.write(type(error).__name__ + ": " + str(error))
    sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
    _give_way()
