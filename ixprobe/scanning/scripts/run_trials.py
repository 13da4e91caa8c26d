"""Run in a child of the target interpreter: try some things in order, and log how each went.

The argument is a JSON request from the trials probe. Each event is a line of JSON in a file, so a crash loses none.
"""

import faulthandler
import gc
import importlib
import json
import os
import sys
import traceback
from typing import Any

from ixprobe_trials import NotTried, Passed, optional

SCRIPTS = os.path.dirname(os.path.abspath(__file__))


def take_attribute(module: str, name: str) -> None:
    """Do what `from module import name` does. If the name is simply not there, this is another kind of package."""
    try:
        getattr(__import__(module, fromlist=[name]), name)  # the name may be a submodule's
    except AttributeError as error:
        if any(frame.name == "<module>" for frame in traceback.extract_tb(error.__traceback__)):
            raise  # a lazy module imported something, and that failed
        raise NotTried(f"this {module} has no {name}") from error


def run_step(step: Any, expects_a_device: bool) -> Passed:
    """Run a trial's script, or import its module."""
    if step["script"]:
        result: Passed = importlib.import_module("ixprobe_trials." + step["script"]).run(expects_a_device)
        return result
    module, _, attribute = step["imports"].partition(":")
    importlib.import_module(module)
    if attribute:
        take_attribute(module, attribute)
    return Passed()


def traceback_text(error: BaseException) -> str:
    """Return an error's traceback as Python prints it, with a placeholder for each frame of these scripts."""
    pieces = traceback.format_exception(type(error), error, error.__traceback__)
    ours = f'  File "{SCRIPTS}/'
    return "".join('  File "trial", line 1, in run\n' if piece.startswith(ours) else piece for piece in pieces)


def outcome_of(step: Any, expects_a_device: bool) -> Any:
    """Run one trial, and return the fields of its result."""
    try:
        passed = run_step(step, expects_a_device)
    except NotTried as reason:
        return {"status": "not-tried", "reason": str(reason)}
    except BaseException as error:
        is_excused = step["is_optional"] and optional.may_need_an_extra(step["imports"], error)
        status = "not-tried" if is_excused else "failed"
        return {"status": status, "reason": f"{type(error).__name__}: {error}", "traceback": traceback_text(error)}
    return {"status": "passed", "reason": passed.shown, "on_a_device": passed.on_a_device}


def main() -> None:
    """Run the request's steps, each under the time limit, until one raises."""
    with open(sys.argv.pop(1), encoding="utf-8") as file:
        request = json.load(file)
    sys.path.remove(SCRIPTS)
    gc.set_threshold(4_000_000)  # imports leave little garbage, and collecting would take a sixth of their time
    faulthandler.enable()
    with open(request["log"], "a", encoding="utf-8", buffering=1) as log:
        for step in request["steps"]:
            os.write(2, b"\f")  # it parts this step's output from that of the one before
            faulthandler.dump_traceback_later(request["seconds"], exit=True, file=2)
            outcome = outcome_of(step, request["expects_a_device"])
            log.write(json.dumps(outcome) + "\n")
            if "traceback" in outcome:
                break  # it may have left this process in any state
    os._exit(0)  # threads and exit handlers of what was imported could hang


if __name__ == "__main__":
    main()
