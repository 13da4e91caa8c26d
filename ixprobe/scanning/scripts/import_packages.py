"""Run in a child of the target interpreter: imports modules, and writes what only run time shows.

Each event is a line of JSON in a file, so nothing that an import prints can mix in, and a crash loses nothing.
"""

import contextlib
import ctypes
import faulthandler
import gc
import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import struct
import sys
import traceback
import types
from typing import Any

POINTER = struct.calcsize("P")
RECORD_DATA = 7 * POINTER  # pybind11's function_record: name, doc, signature, a vector, impl, and then data
STATE: Any = types.SimpleNamespace(log=None, op_libraries={}, loaded=set())


class Place(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("at", ctypes.c_void_p),
    )


def emit(*event: Any) -> None:
    STATE.log.write(json.dumps(event) + "\n")
    STATE.log.flush()


def place_of(address: int) -> Any:
    """The library that holds an address, and the symbol that starts there."""
    place = Place()
    if not ctypes.pythonapi.dladdr(ctypes.c_void_p(address), ctypes.byref(place)) or not place.file:
        return "", ""
    return os.path.realpath(os.fsdecode(place.file)), place.name.decode() if place.name and place.at == address else ""


def peek(address: int, size: int) -> bytes:
    """Through /proc, where a wrong address is an error and no crash."""
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(size)


def pointer(address: int) -> int:
    return int(struct.unpack("P", peek(address, POINTER))[0])


def bound_symbol(function: Any) -> Any:
    """The C++ function that pybind11 was given, where it was a plain pointer and no lambda."""
    try:
        # The record's address is the first field of both holders: a capsule, and pybind11 3's own object.
        record = pointer(id(function.__self__) + object.__basicsize__)
        name = function.__name__.encode() + b"\0"
        if peek(pointer(record), len(name)) == name:
            return place_of(pointer(record + RECORD_DATA))
    except (OSError, ValueError, OverflowError, struct.error):
        pass
    return "", ""


def native(function: Any, fallback_module: str) -> Any:
    name, doc = function.__name__, function.__doc__ or ""
    holder = type(function.__self__).__name__
    from_pybind11 = holder == "PyCapsule" or "pybind11" in holder
    if from_pybind11:
        signatures = re.findall(r"^(?:\d+\. )?" + re.escape(name) + r"(\(.*)$", doc, re.MULTILINE)
        signatures = signatures[1:] if "Overloaded function." in doc else signatures[:1]
    else:  # only a signature that the module declares is to be trusted; docstrings are prose
        signatures = (
            [re.sub(r"\$\w+(, )?(/, )?", "", function.__text_signature__)] if function.__text_signature__ else []
        )
    find = ctypes.pythonapi.PyCFunction_GetFunction
    find.restype, find.argtypes = ctypes.c_void_p, [ctypes.py_object]
    library, symbol = place_of(find(function))
    holder = library
    if from_pybind11:
        holder, symbol = bound_symbol(function) if len(signatures) < 2 else ("", "")
    module = function.__module__ if function.__module__ in sys.modules else fallback_module
    return ["native", f"{module}.{name}", signatures, library, symbol, holder]


def describe(value: Any, owner: str) -> Any:
    kind = type(value)
    if kind.__name__ in ("staticmethod", "classmethod", "instancemethod"):
        return describe(value.__func__, owner)
    if kind.__name__ == "partial" and kind.__module__ == "functools":
        return ["wrapped", describe(value.func, owner)]
    if issubclass(kind, types.BuiltinFunctionType):
        return native(value, owner)
    if kind is types.FunctionType:  # by its code, since functools.wraps copies the name of what it replaces
        return ["function", value.__globals__.get("__name__"), value.__code__.co_name, value.__code__.co_firstlineno]
    if kind.__name__ in ("OpOverloadPacket", "OpOverload"):
        return ["op", "torch.ops." + ".".join(str(value).split(".")[:2])]
    if issubclass(kind, types.ModuleType):
        return ["module", vars(value).get("__name__", "")]
    if issubclass(kind, type):
        return ["class", str(vars(value).get("__module__")), value.__name__]
    return ["other" if callable(value) or kind.__module__ != "builtins" else "data"]


def members(holder: Any, owner: str) -> Any:
    found = {}
    for name, value in list(vars(holder).items()):
        try:
            found[name] = describe(value, owner)
        except Exception:
            found[name] = ["other"]
    return {name: value for name, value in found.items() if isinstance(name, str)}


def report_module(name: str, module: Any, file: str) -> None:
    STATE.loaded.add(name)
    found = members(module, name)
    own = [key for key, value in found.items() if value[:2] == ["class", name]]
    file = vars(module).get("__file__") or file
    emit("module", name, file, found, {key: members(vars(module)[key], f"{name}.{key}") for key in own})
    for key, value in found.items():  # a compiled module's submodules have no file, and may not be in sys.modules
        if value == ["module", f"{name}.{key}"] and value[1] not in STATE.loaded:
            report_module(value[1], vars(module)[key], file)


def report_modules(packages: Any) -> None:
    for name, module in sorted(sys.modules.copy().items()):
        if name.partition(".")[0] in packages and name not in STATE.loaded and isinstance(module, types.ModuleType):
            report_module(name, module, "")


def op_names() -> Any:
    listing = getattr(sys.modules.get("torch._C"), "_dispatch_get_all_op_names", None)
    return set(listing()) if listing else None


def watch_loading(owner: Any, method: str, file_of: Any) -> None:
    """Credit each op to the library whose loading registered it."""
    original = getattr(owner, method)

    def watched(self: Any, *arguments: Any, **keywords: Any) -> Any:
        before = op_names()
        result = original(self, *arguments, **keywords)
        for op in op_names() - before if before else ():
            STATE.op_libraries.setdefault(op, os.path.realpath(file_of(self)))
        return result

    setattr(owner, method, watched)


def report_ops() -> None:
    core: Any = sys.modules["torch._C"]
    dispatched, ops = op_names() or (), []
    for schema in core._jit_get_all_schemas():
        name = f"{schema.name}.{schema.overload_name}".rstrip(".")
        dump = core._dispatch_dump(name) if name in dispatched else ""
        keys = re.findall(r"^(\w+)(?:\[alias\])?: (?:fallthrough )?registered at", dump, re.MULTILINE)
        site = re.search(r"^debug: registered at (.*?)(:\d+)?$", dump, re.MULTILINE)
        text = str(schema)
        keys = sorted(set(keys) - {"debug"})
        library = STATE.op_libraries.get(name, "")
        ops.append([schema.name, schema.overload_name, text[text.index("(") :], library, keys, site[1] if site else ""])
    emit("ops", ops)


def load(target: str, has_torch: bool) -> None:
    """`module:function` is a plug-in's entry point, which is called as vllm would call it."""
    name, _, function = target.partition(":")
    try:
        value: Any = importlib.import_module(name)
    except ImportError:
        if "torch" in sys.modules or not has_torch:
            raise
        importlib.import_module("torch")  # extensions often count on its libraries being loaded
        value = importlib.import_module(name)
    for attribute in filter(None, function.split(".")):
        value = getattr(value, attribute)
    if function:
        value()


def frames_of(error: BaseException) -> Any:
    """Of the first error in a chain, since packages wrap it in words of their own."""
    frames: Any = [[frame.filename, frame.lineno] for frame in traceback.extract_tb(error.__traceback__)]
    frames += frames_of(error.__cause__) if error.__cause__ else []
    return [
        frame
        for frame in frames
        if frame[0].startswith("/")
        and os.path.dirname(frame[0]) != os.path.dirname(__file__)
        and "/importlib/" not in frame[0]
    ]


def text_of(error: BaseException) -> str:
    """With the error that it wraps, unless it quotes that."""
    text, cause = f"{type(error).__name__}: {error}", error.__cause__
    if cause is None or str(cause) in text:
        return text
    return f"{text} (from {text_of(cause)})"


def was_refused_by_guard(error: Any) -> bool:
    """Tell whether the import failed only because it led to the code that is being checked."""
    seen = set()
    while error is not None and id(error) not in seen:
        if type(error).__name__ == "OnlyToBeRead":
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def failure_of(error: BaseException, earlier: Any) -> Any:
    """A module that failed halfway fails in some other way when it is imported again, so its first failure stands."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") in earlier:
            return earlier[frame.f_globals["__name__"]]
    return text_of(error), frames_of(error)


def look_up(dotted: str) -> None:
    """Only Python can tell of a module that makes its names on demand."""
    owner, _, name = dotted.rpartition(".")
    module = importlib.import_module(owner)
    if not hasattr(module, name) and not (hasattr(module, "__path__") and importlib.util.find_spec(dotted)):
        emit("absent", dotted, getattr(module, "__file__", None) or "")


def main() -> None:
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        request = json.load(file)
    gc.set_threshold(4_000_000)  # what an import makes mostly stays, and collecting would take a sixth of its time
    sys.path[:] = request["path"] + [folder for folder in sys.path[1:] if folder not in request["path"]]
    watch_loading(importlib.machinery.ExtensionFileLoader, "create_module", lambda loader: loader.path)
    watch_loading(ctypes.CDLL, "__init__", lambda library: library._name or "")
    failed: Any = {}
    with open(request["log"], "a", encoding="utf-8") as STATE.log:
        for step in request["steps"]:
            if any(step.startswith((f"{name}.", f"{name}:")) for name in failed):
                continue
            emit("begin", step)
            faulthandler.dump_traceback_later(request["seconds"], exit=True, file=2)
            try:
                if step == "<modules>":
                    report_modules(request["packages"])
                elif step == "<ops>":
                    report_ops() if "torch._C" in sys.modules else None
                elif step.startswith("?"):
                    with contextlib.suppress(Exception):
                        look_up(step[1:])
                else:
                    load(step, "torch" in request["steps"])
            except BaseException as error:
                failed[step] = failure_of(error, failed)
                if not was_refused_by_guard(error):
                    emit("failed", step, *failed[step])
        emit("end")
    os._exit(0)  # threads and exit handlers of what was imported could hang


if __name__ == "__main__":
    main()
