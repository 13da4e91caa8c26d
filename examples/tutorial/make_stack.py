"""Makes a practice stack: python make_stack.py FOLDER

It is a virtual environment with vllm 0.6.3 for the CPU, without its compiled kernels. A vendor's first port of vllm
is much like that.
"""

import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

RELEASE = "0.6.3.post1"
VERSION = f"{RELEASE}+cpu"  # vllm chooses its platform by this suffix
REQUIREMENTS = Path(__file__).with_name("requirements.txt").read_text().splitlines()
WHEEL = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def without_kernels(wheel, folder):
    """Write a wheel with only the Python of the given one, and return its path."""
    info = f"vllm-{VERSION}.dist-info"
    metadata = ["Metadata-Version: 2.1", "Name: vllm", f"Version: {VERSION}"]
    metadata += [f"Requires-Dist: {line}" for line in REQUIREMENTS if not line.startswith("#")]
    path = folder / f"vllm-{VERSION}-py3-none-any.whl"
    with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(path, "w") as part:
        for name in whole.namelist():
            if re.fullmatch(r"vllm/.*\.(py|json)", name):
                part.writestr(name, whole.read(name))
        part.writestr(f"{info}/METADATA", "\n".join(metadata) + "\n")
        part.writestr(f"{info}/WHEEL", WHEEL)
        part.writestr(f"{info}/RECORD", "")
    return path


stack = Path(sys.argv[1])
venv.create(stack, with_pip=True, symlinks=True)
pip = [stack / "bin/python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
with tempfile.TemporaryDirectory() as scratch:
    download = ["download", "--no-deps", "--only-binary=:all:", "--platform=manylinux1_x86_64", "--dest", scratch]
    subprocess.run([*pip, *download, f"vllm=={RELEASE}"], check=True)
    (wheel,) = Path(scratch).glob("*.whl")
    subprocess.run([*pip, "install", without_kernels(wheel, Path(scratch))], check=True)
