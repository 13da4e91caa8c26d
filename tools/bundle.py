"""Builds ixprobe as one file that needs only Python: python tools/bundle.py 3.10 aarch64 dist"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
NEWEST_GLIBC = 28  # Ubuntu 20.04, the oldest system that CoreX images use, has 2.31
GUARD = """import os, sys
if ("%d.%d" % sys.version_info[:2], os.uname().machine) != ("{python}", "{machine}"):
    print("ixprobe: this bundle is for Python {python} on {machine}", file=sys.stderr)
    sys.exit(2)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", choices=[f"3.{minor}" for minor in range(10, 15)])
    parser.add_argument("machine", choices=["x86_64", "aarch64"])
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    bundle = given.folder / f"ixprobe-py{given.python}-{given.machine}.pyz"
    given.folder.mkdir(parents=True, exist_ok=True)
    tags = [f"manylinux_2_{minor}" for minor in range(NEWEST_GLIBC, 16, -1)] + ["manylinux2014"]
    for_pip = [f"--platform={tag}_{given.machine}" for tag in tags] + [f"--python-version={given.python}"]
    # pip judges `python_version` markers by its own Python, so what older ones need is named here.
    for_pip += ["--only-binary=:all:", "--no-compile", "-q", f"{PROJECT}[parquet]", "typing-extensions"]
    if given.python != "3.14":
        for_pip.append("backports.zstd")
    with tempfile.TemporaryDirectory() as folder:
        guard = Path(folder, "guard.py")
        guard.write_text(GUARD.format(python=given.python, machine=given.machine))
        options = ["-e", "ixprobe.commands.main:main", "-p", f"/usr/bin/env python{given.python}", "--preamble", guard]
        subprocess.run([sys.executable, "-m", "shiv", *options, "-o", bundle, *for_pip], check=True)
    print(bundle)


if __name__ == "__main__":
    main()
