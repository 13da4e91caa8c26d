"""Run in a child: print the interpreter's path, version, extension suffixes and module search path.

Any Python 3 may be asked, so the syntax is old.
"""

import importlib.machinery
import json
import sys

MARK = "ixprobe-interpreter:"

if __name__ == "__main__":
    version = ".".join(map(str, sys.version_info[:3]))
    folders = [folder for folder in sys.path if folder != __file__.rpartition("/")[0]]
    print("\n" + MARK + json.dumps([sys.executable, version, importlib.machinery.EXTENSION_SUFFIXES, folders]))
