"""Start a script so that the user's own code cannot run: `python -S guard.py FILES.json SCRIPT ARGUMENT...`.

`check` promises only to read what it is given. But the stack may import that very code: as a plug-in that is installed
editable, or from a .pth file. So `site` is held back until an audit hook refuses those files.
"""

import json
import os
import runpy
import site
import sys
from typing import Any

# For each audit event, how to find the file that is about to run.
FILE_OF_EVENT: Any = {
    "exec": lambda arguments: getattr(arguments[0], "co_filename", None),
    "import": lambda arguments: arguments[1],  # set for a compiled module
    "ctypes.dlopen": lambda arguments: arguments[0],
}


class OnlyToBeRead(ImportError):
    """Raised in place of running a protected file. `import_packages.py` knows this error by its name."""


def protect(files: Any) -> None:
    """Install an audit hook that refuses to execute, import or dlopen any of these real paths."""

    def refuse(event: str, arguments: Any) -> None:
        if event not in FILE_OF_EVENT:
            return
        file = FILE_OF_EVENT[event](arguments)
        if file and os.path.realpath(file) in files:
            raise OnlyToBeRead(f"{file} is being checked, so it is not run")

    sys.addaudithook(refuse)


def main() -> None:
    """Protect the listed files, run the `site` start-up that -S skipped, and then run the script."""
    with open(sys.argv[1], encoding="utf-8") as listing:
        protect(frozenset(json.load(listing)))
    del sys.argv[:2]
    site.main()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    main()
