"""Prints the ops that loading some libraries adds to torch's dispatcher, as the oracle: python dispatcher.py FILE..."""

import ctypes
import json
import os
import sys

import torch


def registered():
    return set(torch._C._dispatch_get_all_op_names())


found = {}
dlopen = ctypes.CDLL(None).dlopen
dlopen.restype = ctypes.c_void_p
for path in sys.argv[1:]:
    before = registered()
    # Lazily, so that a driver's functions need not be there.
    assert dlopen(path.encode(), os.RTLD_LAZY), ctypes.CDLL(path)
    defined = {".".join(filter(None, (each.name, each.overload_name))) for each in torch._C._jit_get_all_schemas()}
    found[path] = sorted((registered() - before) & defined)
print(json.dumps(found), flush=True)
os._exit(0)
