"""Run in a child: print the interpreter's path, version, extension suffixes, search path and headers.

Any Python 3 may be asked, so the syntax is old.
"""

import importlib.machinery
import json
import sys
import sysconfig

MARK = "ixprobe-interpreter:"  # starts the line of the answer, since start-up code may print lines too

if __name__ == "__main__":
    version = ".".join(map(str, sys.version_info[:3]))
    # Python puts this script's own folder on the path, which is no part of the interpreter's.
    folders = [folder for folder in sys.path if folder != __file__.rpartition("/")[0]]
    answer = [sys.executable, version, importlib.machinery.EXTENSION_SUFFIXES, folders, sysconfig.get_path("include")]
    print("\n" + MARK + json.dumps(answer))
