"""Run in a child of the target interpreter: import modules, and log what can be seen only at run time.

The argument is a JSON request from `scanning/stack/importing.py`. Each event is written as a line of JSON to a file,
so nothing that an import prints can mix in, and a crash loses no earlier event.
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
# The offset of `data` in pybind11's function_record. It follows name, doc, signature, a vector (3 pointers) and impl.
RECORD_DATA = 7 * POINTER
# The open log, the library that registered each op, and the names of the modules that have been reported.
STATE: Any = types.SimpleNamespace(log=None, op_libraries={}, loaded=set())


class DlInfo(ctypes.Structure):
    """The struct Dl_info that dladdr(3) fills in."""

    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("at", ctypes.c_void_p),
    )


def emit(*event: Any) -> None:
    """Write one event to the log, and flush it."""
    STATE.log.write(json.dumps(event) + "\n")
    STATE.log.flush()


def locate_address(address: int) -> Any:
    """Return the library that holds an address and the symbol that starts there. Each is empty if unknown."""
    info = DlInfo()
    if not ctypes.pythonapi.dladdr(ctypes.c_void_p(address), ctypes.byref(info)) or not info.file:
        return "", ""
    library = os.path.realpath(os.fsdecode(info.file))
    if info.name and info.at == address:
        return library, info.name.decode()
    return library, ""


def read_memory(address: int, size: int) -> bytes:
    """Read this process's memory through /proc, where a wrong address raises an error instead of crashing."""
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        memory.seek(address)
        return memory.read(size)


def read_pointer(address: int) -> int:
    return int(struct.unpack("P", read_memory(address, POINTER))[0])


def bound_symbol(function: Any) -> Any:
    """Return the library and symbol of the C++ function behind a pybind11 function.

    They are found only if pybind11 was given a plain function pointer, and not a lambda.
    """
    try:
        # `__self__` is a capsule, or pybind11 3's own object. In both, the first field points to the function_record.
        record = read_pointer(id(function.__self__) + object.__basicsize__)
        name = function.__name__.encode() + b"\0"
        if read_memory(read_pointer(record), len(name)) == name:
            return locate_address(read_pointer(record + RECORD_DATA))
    except (OSError, ValueError, OverflowError, struct.error):
        pass
    return "", ""


def pybind11_signatures(name: str, doc: str) -> Any:
    """Return the signature of each overload, from the docstring that pybind11 generates."""
    signatures = re.findall(r"^(?:\d+\. )?" + re.escape(name) + r"(\(.*)$", doc, re.MULTILINE)
    if "Overloaded function." in doc:
        return signatures[1:]  # the first line only says `name(*args, **kwargs)`
    return signatures[:1]


def declared_signatures(function: Any) -> Any:
    """Return a C function's `__text_signature__` without `$self` or `$module`, as a list of at most one."""
    if not function.__text_signature__:
        return []
    return [re.sub(r"\$\w+(, )?(/, )?", "", function.__text_signature__)]


def describe_native(function: Any, fallback_module: str) -> Any:
    """Describe a compiled function: its dotted name, signatures, library, symbol, and the symbol's library."""
    name = function.__name__
    doc = function.__doc__ or ""
    self_type = type(function.__self__).__name__
    from_pybind11 = self_type == "PyCapsule" or "pybind11" in self_type
    if from_pybind11:
        signatures = pybind11_signatures(name, doc)
    else:  # other docstrings are free text, so only a declared signature is trusted
        signatures = declared_signatures(function)
    get_address = ctypes.pythonapi.PyCFunction_GetFunction
    get_address.restype = ctypes.c_void_p
    get_address.argtypes = [ctypes.py_object]
    library, symbol = locate_address(get_address(function))
    if not from_pybind11:
        symbol_library = library
    elif len(signatures) < 2:  # that address is only pybind11's dispatcher
        symbol_library, symbol = bound_symbol(function)
    else:  # overloads have no single symbol
        symbol_library = symbol = ""
    module = function.__module__ if function.__module__ in sys.modules else fallback_module
    return ["native", f"{module}.{name}", signatures, library, symbol, symbol_library]


def describe(value: Any, owner: str) -> Any:
    """Describe a member of a module or class as a list: its kind, and then the details that identify it."""
    kind = type(value)
    if kind.__name__ in ("staticmethod", "classmethod", "instancemethod"):
        return describe(value.__func__, owner)
    if kind.__name__ == "partial" and kind.__module__ == "functools":
        return ["wrapped", describe(value.func, owner)]
    if issubclass(kind, types.BuiltinFunctionType):
        return describe_native(value, owner)
    if kind is types.FunctionType:  # named from its code object, since functools.wraps overwrites `__name__`
        return ["function", value.__globals__.get("__name__"), value.__code__.co_name, value.__code__.co_firstlineno]
    if kind.__name__ in ("OpOverloadPacket", "OpOverload"):
        return ["op", "torch.ops." + ".".join(str(value).split(".")[:2])]
    if issubclass(kind, types.ModuleType):
        return ["module", vars(value).get("__name__", "")]
    if issubclass(kind, type):
        return ["class", str(vars(value).get("__module__")), value.__name__]
    if callable(value) or kind.__module__ != "builtins":
        return ["other"]
    return ["data"]


def describe_members(namespace: Any, owner: str) -> Any:
    """Describe each member of a module or class, by name. `owner` is its dotted name."""
    members = {}
    for name, value in list(vars(namespace).items()):
        try:
            members[name] = describe(value, owner)
        except Exception:
            members[name] = ["other"]
    return {name: value for name, value in members.items() if isinstance(name, str)}


def makes_names_on_demand(module: Any) -> bool:
    """Tell whether a module is of a class of its own that can serve more names, as a lazy module is."""
    own_classes = type(module).__mro__[: type(module).__mro__.index(types.ModuleType)]
    return any("__getattr__" in vars(kind) or "__getattribute__" in vars(kind) for kind in own_classes)


def report_module(name: str, module: Any, file: str) -> None:
    """Log a module's members, its classes' members and its submodules. `file` is used if it has no `__file__`."""
    STATE.loaded.add(name)
    members = describe_members(module, name)
    if makes_names_on_demand(module):
        members["__getattr__"] = ["other"]
    own_classes = [key for key, value in members.items() if value[:2] == ["class", name]]
    file = vars(module).get("__file__") or file
    classes = {key: describe_members(vars(module)[key], f"{name}.{key}") for key in own_classes}
    emit("module", name, file, members, classes)
    for key, value in members.items():  # a compiled module's submodules have no file, and may not be in sys.modules
        if value == ["module", f"{name}.{key}"] and value[1] not in STATE.loaded:
            report_module(value[1], vars(module)[key], file)


def report_modules(packages: Any) -> None:
    """Log every imported module of these top-level packages."""
    for name, module in sorted(sys.modules.copy().items()):
        if name.partition(".")[0] in packages and name not in STATE.loaded and isinstance(module, types.ModuleType):
            report_module(name, module, "")


def op_names() -> Any:
    """Return the names of the ops in torch's dispatcher, or None if torch is not imported."""
    list_ops = getattr(sys.modules.get("torch._C"), "_dispatch_get_all_op_names", None)
    return set(list_ops()) if list_ops else None


def watch_loading(owner: Any, method: str, file_of: Any) -> None:
    """Wrap a method that loads a library, to record which ops each library registers as it loads.

    `file_of` returns the library's path from the method's `self`.
    """
    original = getattr(owner, method)

    def watched(self: Any, *arguments: Any, **keywords: Any) -> Any:
        before = op_names()
        result = original(self, *arguments, **keywords)
        if before:
            for op in op_names() - before:
                STATE.op_libraries.setdefault(op, os.path.realpath(file_of(self)))
        return result

    setattr(owner, method, watched)


def report_ops() -> None:
    """Log each op that torch knows: its name, overload, schema, library, dispatch keys and source file."""
    core: Any = sys.modules["torch._C"]
    dispatched = op_names() or ()
    ops = []
    for schema in core._jit_get_all_schemas():
        name = f"{schema.name}.{schema.overload_name}".rstrip(".")
        dump = core._dispatch_dump(name) if name in dispatched else ""
        keys = re.findall(r"^(\w+)(?:\[alias\])?: (?:fallthrough )?registered at", dump, re.MULTILINE)
        site = re.search(r"^debug: registered at (.*?)(:\d+)?$", dump, re.MULTILINE)
        source_file = site[1] if site else ""
        text = str(schema)
        keys = sorted(set(keys) - {"debug"})
        library = STATE.op_libraries.get(name, "")
        ops.append([schema.name, schema.overload_name, text[text.index("(") :], library, keys, source_file])
    emit("ops", ops)


def import_target(target: str, has_torch: bool) -> None:
    """Import a module. For a plug-in's entry point, `module:function`, also call the function, as vllm would."""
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
        emit("called", target, value() is not None)


def is_scanned_code(file: str) -> bool:
    """Tell whether a traceback's file is a real one that belongs neither to these scripts nor to importlib."""
    return file.startswith("/") and os.path.dirname(file) != os.path.dirname(__file__) and "/importlib/" not in file


def traceback_frames(error: BaseException) -> Any:
    """Return the file and line of each frame of an error, followed by those of its causes.

    The list thus ends where the original error was raised, even if a package wrapped it in an error of its own.
    """
    frames: Any = [[frame.filename, frame.lineno] for frame in traceback.extract_tb(error.__traceback__)]
    if error.__cause__:
        frames += traceback_frames(error.__cause__)
    return [frame for frame in frames if is_scanned_code(frame[0])]


def error_text(error: BaseException) -> str:
    """Return an error's type and message, followed by those of its cause unless the message quotes it."""
    text = f"{type(error).__name__}: {error}"
    cause = error.__cause__
    if cause is None or str(cause) in text:
        return text
    return f"{text} (from {error_text(cause)})"


def was_refused_by_guard(error: Any) -> bool:
    """Tell whether the import failed only because it led to the code that is being checked."""
    seen = set()
    while error is not None and id(error) not in seen:
        if type(error).__name__ == "OnlyToBeRead":
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def describe_failure(error: BaseException, earlier: Any) -> Any:
    """Return an error's text and frames, or the `earlier` failure of a module in its traceback.

    A module that failed halfway fails in some other way when it is imported again, so its first failure is kept.
    """
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_name == "<module>" and frame.f_globals.get("__name__") in earlier:
            return earlier[frame.f_globals["__name__"]]
    return error_text(error), traceback_frames(error)


def look_up(dotted: str) -> None:
    """Log a dotted name as absent if it is neither an attribute nor a submodule.

    This takes an import, since a module may create its names on demand.
    """
    owner, _, name = dotted.rpartition(".")
    module = importlib.import_module(owner)
    if hasattr(module, name):
        return
    if hasattr(module, "__path__") and importlib.util.find_spec(dotted):
        return
    emit("absent", dotted, getattr(module, "__file__", None) or "")


def main() -> None:
    """Run the request's steps, each under the time limit. Skip the steps inside a module that has failed."""
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        request = json.load(file)
    gc.set_threshold(4_000_000)  # imports leave little garbage, and collecting would take a sixth of their time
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
                    if "torch._C" in sys.modules:
                        report_ops()
                elif step.startswith("?"):
                    with contextlib.suppress(Exception):
                        look_up(step[1:])
                else:
                    import_target(step, "torch" in request["steps"])
            except BaseException as error:
                failed[step] = describe_failure(error, failed)
                if not was_refused_by_guard(error):
                    emit("failed", step, *failed[step])
        emit("end")
    os._exit(0)  # threads and exit handlers of what was imported could hang


if __name__ == "__main__":
    main()
