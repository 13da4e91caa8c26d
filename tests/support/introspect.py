"""Prints what an imported compiled module holds, as the oracle: python introspect.py DOTTED_NAME"""

import importlib
import json
import re
import sys
import types


def overloads(function):
    """pybind11 writes each overload's signature into the docstring."""
    lines = (function.__doc__ or "").splitlines()
    found = [re.match(rf"(?:\d+\. )?{re.escape(function.__name__)}(\(.*\)) -> ", line) for line in lines]
    return [each[1] for each in found if each]


def members(name, owner, seen):
    for key, value in vars(owner).items():
        value = getattr(value, "__func__", value)
        if key == "_new_member_":  # Python puts it into every enum
            yield f"{name}.{key}", ["attribute", []]
        elif isinstance(value, (types.BuiltinFunctionType, types.MethodDescriptorType)):
            yield f"{name}.{key}", ["function", overloads(value)]
        elif isinstance(value, (type, types.ModuleType)):
            yield f"{name}.{key}", ["class" if isinstance(value, type) else "module", []]
            home = getattr(value, "__module__", value.__name__) or ""
            if value not in seen and home.partition(".")[0] == seen[0].__name__.partition(".")[0]:
                yield from members(f"{name}.{key}", value, [*seen, value])
        else:
            yield f"{name}.{key}", ["attribute", []]


module = importlib.import_module(sys.argv[1])
print(json.dumps(dict(members(sys.argv[1].rpartition(".")[2], module, [module]))))
