"""Run the jobs of a plan in worker processes, and append each result to a file as a line of JSON.

This process imports torch and never computes, so that its forks start quickly and can each open the device.
"""

import json
import multiprocessing
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from typing import Any

from . import worker

_OWN_WORK_SECONDS = 600  # for imports, inputs and the reference, none of which is the kernel's fault
_HEALTH_SECONDS = 120
_MOST_CRASHES_IN_A_SEARCH = 5


def _ending_of(process: Any) -> dict[str, Any]:
    process.join(5)
    code = process.exitcode or 0
    if code < 0:
        return {"status": "crashed", "message": f"it was killed by a signal ({signal.strsignal(-code)})"}
    return {"status": "crashed", "message": f"it ended the process with status {code}"}


def _oom_kills() -> int:
    """Return how many processes the Linux kernel has killed for lack of memory."""
    with open("/proc/vmstat") as counters:
        return sum(int(line.split()[1]) for line in counters if line.startswith("oom_kill "))


def _may_be_the_order(statuses: set[str]) -> bool:
    """Tell whether a wrong order of arguments could explain these statuses. A hang would make the search too slow."""
    return "hung" not in statuses and ("wrong" in statuses or "passed" not in statuses)


class Supervisor:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._plan = plan
        self._start_method = "fork"
        self._stopped_because: str | None = None

    def _emit(self, **event: Any) -> None:
        with open(self._plan["events"], "a", encoding="utf-8") as events:
            events.write(json.dumps(event) + "\n")

    def _messages(self, **job: Any) -> Iterator[dict[str, Any]]:
        """Run a job, and yield what its worker sends. If the worker dies or hangs, the last message is `ending`."""
        context: Any = multiprocessing.get_context(self._start_method)
        ours, theirs = context.Pipe(duplex=False)
        settings = {key: self._plan[key] for key in ("device", "import_folders")}
        process = context.Process(target=worker.main, args=(job | settings, theirs))
        process.start()
        theirs.close()
        own_limit = _HEALTH_SECONDS if job["task"] == "health" else max(_OWN_WORK_SECONDS, self._plan["timeout"])
        step, oom_kills = "own work", _oom_kills()
        try:
            while True:
                limit = self._plan["timeout"] if step == "kernel" else own_limit
                if not ours.poll(limit):
                    yield {"ending": {"status": "hung", "message": f"it did not finish in {limit:g} s"}, "step": step}
                    return
                message = ours.recv()
                if "done" in message:
                    return
                step = message.get("step", step)
                yield message
        except EOFError:
            ending = _ending_of(process)
            if process.exitcode == -signal.SIGKILL and _oom_kills() > oom_kills:
                ending = {"status": "not-run", "message": "the memory ran out"}
            yield {"ending": ending, "step": step}
        finally:
            process.kill()
            process.join(5)  # a process that waits for a hung device cannot be killed

    def _ask_device(self) -> dict[str, Any]:
        answer: dict[str, Any] = {}
        for message in self._messages(task="health"):
            answer |= message
        return answer

    def open_device(self) -> bool:
        answer = self._ask_device()
        if "device" not in answer:  # a torch that starts its driver on import cannot use it in a fork
            self._start_method = "spawn"
            answer = self._ask_device()
        if "device" not in answer:
            self._emit(no_device=answer.get("reason") or answer["ending"]["message"])
            return False
        self._emit(device=answer["device"])
        return True

    def _right_order(self, job: dict[str, Any], result: dict[str, Any]) -> Any:
        """Search for an argument order in which a failing candidate is right. A wrong order may crash it."""
        outcomes = zip(job["cases"], result["cases"], strict=False)
        failed = [sizes for sizes, case in outcomes if case["status"] != "passed"]
        search = job | {"task": "orders", "form": result["form"], "failed_cases": failed}
        first_order = 0
        for _ in range(_MOST_CRASHES_IN_A_SEARCH):
            last: dict[str, Any] = {}
            for message in self._messages(**search, first_order=first_order):
                last |= message
            if last.get("ending", {}).get("status") != "crashed" or "begins" not in last:
                return last.get("right_order")
            first_order = last["begins"] + 1
        return None

    def _run_candidate(self, job: dict[str, Any]) -> dict[str, Any]:
        result: dict[str, Any] = {"cases": [], "files": [], "form": None, "imports": [], "reason": None}
        for message in self._messages(**job):
            result |= {key: message[key] for key in ("form", "imports", "source_file", "reason") if key in message}
            result["files"] = message.get("files") or result["files"]
            if "begins" in message:
                self._emit(progress=message["begins"])
            if "case" in message:
                result["cases"].append(message["case"])
            if "ending" in message:
                result["cases"].append(_as_case(message["ending"], message["step"]))
        return result

    def _check_candidate(self, job: dict[str, Any]) -> dict[str, Any]:
        result = self._run_candidate(job)
        statuses = {case["status"] for case in result["cases"]}
        if statuses & {"crashed", "hung"} and "device" not in self._ask_device():
            self._stopped_because = f"the device stopped working after the candidate {job['candidate']['id']}"
        elif job["candidate"]["may_reorder"] and result["form"] is not None and _may_be_the_order(statuses):
            result["right_order"] = self._right_order(job, result)
        return result

    def run_kernel(self, kernel: dict[str, Any]) -> None:
        folder = tempfile.mkdtemp(dir=os.path.dirname(self._plan["events"]))
        job = {"operation": kernel["operation"], "cases": kernel["cases"], "folder": folder}
        if not self._stopped_because:
            self._emit(starts=f"{kernel['name']}: the reference", cases=len(kernel["cases"]))
            messages = self._messages(**job, task="reference")
            self._emit(
                kernel=kernel["name"], reference=[each["latency_ms"] for each in messages if "latency_ms" in each]
            )
        for candidate in kernel["candidates"]:
            self._emit(starts=f"{kernel['name']}: {candidate['id']}", cases=len(kernel["cases"]))
            if self._stopped_because:
                result = {"cases": [], "reason": self._stopped_because}
            else:
                result = self._check_candidate(job | {"task": "candidate", "candidate": candidate})
            self._emit(kernel=kernel["name"], candidate=candidate["id"], result=result)
        shutil.rmtree(folder)


def _as_case(ending: dict[str, Any], step: str) -> dict[str, Any]:
    """Turn the end of a worker into the result of the case that it was on."""
    if step == "loading":
        return ending | {"message": f"while it was loaded, {ending['message']}"}
    if step == "own work" and ending["status"] == "hung":
        return {"status": "not-run", "message": "the reference took too long"}
    return ending


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        plan = json.load(file)
    supervisor = Supervisor(plan)
    if supervisor.open_device():
        for kernel in plan["kernels"]:
            supervisor.run_kernel(kernel)
    os._exit(0)  # multiprocessing would wait for a worker that cannot be killed
