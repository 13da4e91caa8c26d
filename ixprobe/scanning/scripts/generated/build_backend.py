"""Build this project's wheel with the standard library alone, so that pip needs no package index."""

import base64
import hashlib
import json
import os
import zipfile
from pathlib import Path
from typing import Any

_HERE = Path(__file__).absolute().parent
_NAME = "bound_kernels-1"


def _record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    quoted = path.replace('"', '""')
    return f'"{quoted}",sha256={digest},{len(content)}\n'


def _write_wheel(folder: str, files: dict[str, bytes]) -> str:
    info = f"{_NAME}.dist-info"
    files[f"{info}/METADATA"] = b"Metadata-Version: 2.1\nName: bound-kernels\nVersion: 1\n"
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: ixprobe\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[f"{info}/entry_points.txt"] = (_HERE / "entry_points.txt").read_bytes()
    record = "".join(_record_line(path, content) for path, content in files.items())
    name = f"{_NAME}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, name), "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
        wheel.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
    return name


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    listed = json.loads((_HERE / "files.json").read_bytes())["files"]
    packaged = [path for path in listed if path.startswith("bound_kernels/")]
    return _write_wheel(wheel_directory, {path: (_HERE / path).read_bytes() for path in packaged})


def build_editable(wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None) -> str:
    return _write_wheel(wheel_directory, {"bound_kernels.pth": os.fsencode(_HERE) + b"\n"})
