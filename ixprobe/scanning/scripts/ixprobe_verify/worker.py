"""One candidate's process. It tells the supervisor of each step before it takes it."""

import itertools
import os
import resource
import sys
from collections.abc import Callable
from typing import Any

import torch

from . import calling, comparing, loading
from .buffers import DeviceInputs
from .cases import Operation
from .comparing import Verdict
from .timing import Device

Send = Callable[[dict[str, Any]], None]
_LONGEST_MESSAGE = 400
_CASES_FOR_AN_ORDER = 6  # the smallest ones; an order that passes these is reported


def describe(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")[:_LONGEST_MESSAGE]


def _is_out_of_memory(error: BaseException) -> bool:
    # torch's allocator for the CPU raises a plain RuntimeError.
    words = ("out of memory", "can't allocate memory", "ALLOC_FAILED")
    return (
        isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__ or any(w in str(error) for w in words)
    )


def _loaded_files() -> set[str]:
    """Return the libraries and Python files that this process has loaded."""
    with open("/proc/self/maps", "rb") as maps:
        files = {os.fsdecode(line[line.find(b"/") : -1]) for line in maps if b" r-xp " in line and b".so" in line}
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(file, str) and os.path.isabs(file):
            files.add(file)
    return files


class KernelRaised(Exception):
    """Marks an error as the candidate's, and not ours or the operation's."""


class Trial:
    """Runs one candidate on cases."""

    def __init__(self, operation: Operation, function: Any, device: Device, send: Send) -> None:
        self._operation = operation
        self._function = function
        self._device = device
        self._send = send

    def _in_kernel(self, work: Callable[[], Any]) -> Any:
        """Do work that calls the candidate. The time limit of a case applies to this alone."""
        self._send({"step": "kernel"})
        try:
            result = work()
            self._device.synchronize()
        except (Exception, SystemExit) as error:
            raise KernelRaised from error
        self._send({"step": "own work"})
        return result

    def _side_effect(self, inputs: dict[str, Any], placed: DeviceInputs, call: calling.Call) -> str | None:
        for name, buffer in (placed.buffers | call.result_buffers).items():
            if buffer.was_written_around():
                return f"it wrote outside {name}"
        for name, buffer in placed.buffers.items():
            is_reshaped = placed.values[name].shape != inputs[name].shape
            if is_reshaped or (
                name not in self._operation.writes and not torch.equal(buffer.tensor.cpu(), inputs[name])
            ):
                return f"it changed its input {name}"
        return None

    def _check(
        self, form: dict[str, Any], sizes: dict[str, Any], variant: int, inputs: dict[str, Any], placed: DeviceInputs
    ) -> tuple[Verdict, dict[str, Any]]:
        """Call the candidate once, and return the verdict with its outputs."""
        expected = self._operation.expected(sizes, variant, inputs)
        call = calling.Call(self._operation, self._function, form, placed.values)
        outputs = self._in_kernel(lambda: call.outputs(call.run()))
        verdict = comparing.compare(self._operation, sizes, inputs, outputs, expected)
        side_effect = self._side_effect(inputs, placed, call)
        if side_effect:
            verdict = Verdict(verdict.error, "; ".join(filter(None, [side_effect, verdict.message])))
        return verdict, outputs

    def _check_again(
        self, form: dict[str, Any], sizes: dict[str, Any], placed: DeviceInputs, results: dict[str, torch.Tensor]
    ) -> Verdict:
        """Check new values in the same memory, which shows a kernel that keeps state between calls."""
        earlier = {name: tensor.clone() for name, tensor in results.items()}
        inputs = self._operation.inputs(sizes, variant=1)
        if placed.fits(inputs):
            placed.fill(inputs)
        else:
            placed = DeviceInputs(inputs, self._device.device)
        verdict, _ = self._check(form, sizes, 1, inputs, placed)
        if verdict.is_wrong:
            return Verdict(verdict.error, f"on a later call, {verdict.message}")
        for name, tensor in results.items():
            if not torch.equal(tensor, earlier[name]):
                return Verdict(verdict.error, f"a later call overwrote the {name} that it had returned")
        return verdict

    def _run(self, form: dict[str, Any], sizes: dict[str, Any], *, is_timed: bool) -> dict[str, Any]:
        inputs = self._operation.inputs(sizes, variant=0)
        placed = DeviceInputs(inputs, self._device.device)
        verdict, outputs = self._check(form, sizes, 0, inputs, placed)
        timed = {}
        if is_timed and not verdict.is_wrong:
            call = calling.Call(self._operation, self._function, form, placed.values)
            latency, spread = self._in_kernel(lambda: self._device.measure(call.run))
            timed = {"latency_ms": latency, "spread_ms": spread}
            results = {name: outputs[name] for name in self._operation.results}
            verdict = comparing.worst_of([verdict, self._check_again(form, sizes, placed, results)])
        if verdict.is_wrong:
            return {"status": "wrong", "error": verdict.error, "message": verdict.message}
        return {"status": "passed", "error": verdict.error, **timed}

    def _is_device_lost(self) -> bool:
        try:
            self._device.check_health()
        except Exception as error:
            return not _is_out_of_memory(error)
        return False

    def run_case(self, form: dict[str, Any], sizes: dict[str, Any], *, is_timed: bool = True) -> dict[str, Any]:
        for flag, value in form["fixed"].items():
            if sizes.get(flag, value) != value and not form["finish"]:
                return {"status": "refused", "message": f"it always acts as if {flag} were {value}"}
        try:
            return self._run(form, sizes, is_timed=is_timed)
        except Exception as raised:
            is_the_kernels = isinstance(raised, KernelRaised)
            error = raised.__cause__ if is_the_kernels and raised.__cause__ else raised
            if _is_out_of_memory(error):
                return {"status": "not-run", "message": "the memory ran out"}
            if self._is_device_lost():
                return {"status": "crashed", "message": describe(error)}
            if is_the_kernels:
                return {"status": "refused", "message": describe(error)}
            return {"status": "not-run", "message": f"the operation's own code raised {describe(error)}"}

    def time_reference(self, sizes: dict[str, Any]) -> float | None:
        try:
            values = DeviceInputs(self._operation.inputs(sizes, variant=0), self._device.device).values.values()
            self._operation.reference(*values)
            return self._device.measure(lambda: self._operation.reference(*values))[0]
        except Exception:
            return None


def _start(job: dict[str, Any], send: Send) -> Device:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a crash is expected, and its core file would be gigabytes
    torch.set_grad_enabled(False)
    sys.path[:0] = job["import_folders"]
    device = Device(job["device"])
    send({"device": device.describe()})
    return device


def _run_candidate(job: dict[str, Any], operation: Operation, device: Device, send: Send) -> None:
    before = _loaded_files()
    send({"step": "loading"})
    function, imports = loading.function_of(job["candidate"]["source"])
    index = calling.choose_form(job["candidate"]["forms"], function)
    if index is None:
        names = ", ".join(loading.parameters_of(function) or ["..."])
        send({"reason": f"no known form fits its parameters ({names}); give it a `call`"})
        return
    send({"form": index, "imports": imports, "source_file": loading.source_file(function), "step": "own work"})
    trial = Trial(operation, function, device, send)
    for number, sizes in enumerate(job["cases"]):
        send({"begins": number})
        result = trial.run_case(job["candidate"]["forms"][index], sizes)
        send({"case": result, "files": sorted(_loaded_files() - before) if number == 0 else []})
        if result["status"] == "crashed":
            return
    send({"files": sorted(_loaded_files() - before)})


def _search_orders(job: dict[str, Any], operation: Operation, device: Device, send: Send) -> None:
    """Try other argument orders, from the one numbered `first_order` on, until one is right."""
    send({"step": "loading"})
    trial = Trial(operation, loading.function_of(job["candidate"]["source"])[0], device, send)
    form = job["candidate"]["forms"][job["form"]]
    orders = enumerate(calling.other_orders(form["arguments"]))
    for number, arguments in itertools.islice(orders, job["first_order"], None):
        send({"begins": number, "step": "own work"})
        for sizes in job["cases"][:_CASES_FOR_AN_ORDER] + job["failed_cases"][:1]:
            status = trial.run_case({**form, "arguments": arguments}, sizes, is_timed=False)["status"]
            if status == "crashed":
                os._exit(1)  # the supervisor goes on with the next order, in a new process
            if status != "passed":
                break
        else:
            send({"right_order": arguments})
            return


def _time_reference(job: dict[str, Any], operation: Operation, device: Device, send: Send) -> None:
    trial = Trial(operation, operation.reference, device, send)
    for sizes in job["cases"]:
        send({"latency_ms": trial.time_reference(sizes)})


_TASKS = {"candidate": _run_candidate, "orders": _search_orders, "reference": _time_reference}


def main(job: dict[str, Any], pipe: Any) -> None:
    try:
        device = _start(job, pipe.send)
        if job["task"] in _TASKS:
            _TASKS[job["task"]](job, Operation(job["operation"], job["folder"]), device, pipe.send)
    except (Exception, SystemExit) as error:
        pipe.send({"reason": describe(error)})
    pipe.send({"done": True})
    os._exit(0)  # the exit handlers of a kernel's library could hang
