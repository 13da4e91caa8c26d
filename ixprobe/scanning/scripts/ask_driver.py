"""Run in a child: prints what the CUDA driver API says of each device. It creates no context and changes nothing."""

import ctypes
import json
import sys
from typing import Any

NO_DEVICE = 100
ATTRIBUTES = {
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "multiprocessors": 16,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
}


def number(function: Any, *arguments: Any, kind: Any = ctypes.c_int) -> Any:
    result = kind()
    return result.value if function and function(ctypes.byref(result), *arguments) == 0 else None


def text(function: Any, device: int) -> Any:
    result = ctypes.create_string_buffer(256)
    return result.value.decode(errors="replace") if function and function(result, 255, device) == 0 else None


def describe(cuda: Any, device: int) -> Any:
    values = {name: number(cuda.cuDeviceGetAttribute, code, device) for name, code in ATTRIBUTES.items()}
    values["name"] = text(cuda.cuDeviceGetName, device)
    values["pci_address"] = text(getattr(cuda, "cuDeviceGetPCIBusId", None), device)
    values["bytes"] = number(getattr(cuda, "cuDeviceTotalMem_v2", None), device, kind=ctypes.c_size_t)
    return values


def loaded_file(library: str) -> Any:
    """The loader's choice, with its links followed."""
    stem = library.partition(".so")[0]
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        files = [line.split(None, 5)[-1].strip() for line in maps if f"/{stem}.so" in line]
    return next(iter(files), library)


def ask(library: str) -> Any:
    try:
        cuda = ctypes.CDLL(library)
    except OSError as error:
        return {"problem": str(error), "absent": str(error).startswith(f"{library}: cannot open")}
    version = number(getattr(cuda, "cuDriverGetVersion", None))
    status = cuda.cuInit(0)
    answer = {"version": version, "status": status, "file": loaded_file(library)}
    if status == NO_DEVICE:
        return {**answer, "devices": []}
    if status:
        return {**answer, "problem": f"cuInit returned error {status}"}
    count = number(cuda.cuDeviceGetCount)
    if count is None:
        return {**answer, "problem": "cuDeviceGetCount failed"}
    return {**answer, "devices": [describe(cuda, number(cuda.cuDeviceGet, index)) for index in range(count)]}


if __name__ == "__main__":
    print("\n" + json.dumps(ask(sys.argv[1])))
