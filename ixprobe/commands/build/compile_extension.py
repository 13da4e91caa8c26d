"""A script that compiles one extension with torch, without loading it.

It runs in the stack's interpreter, which may be as old as Python 3.8. Its one argument is a JSON object: `path` extends
sys.path, and the other keys are the arguments of torch.utils.cpp_extension.load.
"""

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
    # `load` ends by importing the result, so disable that step. `ixprobe check` can say why an import would fail.
    vars(extension)["_import_module_from_library"] = lambda *arguments, **keywords: None
    try:
        extension.load(**request)
    except (RuntimeError, OSError) as error:
        sys.exit(str(error))
