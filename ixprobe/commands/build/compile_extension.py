"""Run in the target interpreter: compiles one extension with torch, and does not load it. Python 3.8 or later."""

import importlib
import json
import sys

NO_TORCH = "cannot import torch's extension builder: "

if __name__ == "__main__":
    del sys.path[0]  # this script's folder
    request = json.loads(sys.argv.pop(1))
    sys.path += request.pop("path")
    try:
        extension = importlib.import_module("torch.utils.cpp_extension")
    except (ImportError, OSError) as error:
        sys.exit(f"{NO_TORCH}{error}")
    # Loading is left to `ixprobe check`, which says why it would fail.
    vars(extension)["_import_module_from_library"] = lambda *arguments, **keywords: None
    try:
        extension.load(**request)
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
