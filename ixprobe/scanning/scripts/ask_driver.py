"""Run in a child: print what the CUDA driver API reports for each device, as JSON.

It creates no CUDA context and changes nothing.
"""

import ctypes
import json
import sys
from typing import Any

NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
# Values of the enum CUdevice_attribute in cuda.h.
ATTRIBUTES = {
    "shared_memory_per_block": 8,
    "warp_size": 10,
    "multiprocessors": 16,
    "major": 75,
    "minor": 76,
    "shared_memory_per_multiprocessor": 81,
}


def query_number(function: Any, *arguments: Any, kind: Any = ctypes.c_int) -> Any:
    """Return the number that a driver function writes through its first argument; None if it is missing or fails."""
    result = kind()
    if function and function(ctypes.byref(result), *arguments) == 0:
        return result.value
    return None


def query_text(function: Any, device: int) -> Any:
    """Return the string that a driver function writes into a buffer; None if it is missing or fails."""
    result = ctypes.create_string_buffer(256)
    if function and function(result, 255, device) == 0:
        return result.value.decode(errors="replace")
    return None


def describe_device(cuda: Any, device: int) -> Any:
    """Return a device's attributes, name, PCI address and memory size."""
    values = {name: query_number(cuda.cuDeviceGetAttribute, code, device) for name, code in ATTRIBUTES.items()}
    values["name"] = query_text(cuda.cuDeviceGetName, device)
    values["pci_address"] = query_text(getattr(cuda, "cuDeviceGetPCIBusId", None), device)
    values["bytes"] = query_number(getattr(cuda, "cuDeviceTotalMem_v2", None), device, kind=ctypes.c_size_t)
    return values


def loaded_file(library: str) -> Any:
    """Return the real path of the file that the loader mapped for a library, or else the library's name."""
    stem = library.partition(".so")[0]
    with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
        files = [line.split(None, 5)[-1].strip() for line in maps if f"/{stem}.so" in line]
    return next(iter(files), library)


def ask(library: str) -> Any:
    """Load and initialise the driver library. Return its version and its devices, or the problem that it has."""
    try:
        cuda = ctypes.CDLL(library)
    except OSError as error:
        return {"problem": str(error), "absent": str(error).startswith(f"{library}: cannot open")}
    version = query_number(getattr(cuda, "cuDriverGetVersion", None))
    status = cuda.cuInit(0)
    answer = {"version": version, "status": status, "file": loaded_file(library)}
    if status == NO_DEVICE:
        return {**answer, "devices": []}
    if status:
        return {**answer, "problem": f"cuInit returned error {status}"}
    count = query_number(cuda.cuDeviceGetCount)
    if count is None:
        return {**answer, "problem": "cuDeviceGetCount failed"}
    devices = [describe_device(cuda, query_number(cuda.cuDeviceGet, index)) for index in range(count)]
    return {**answer, "devices": devices}


if __name__ == "__main__":
    print("\n" + json.dumps(ask(sys.argv[1])))
