"""Importing the stack's packages in a child of the target interpreter, which the python and ops probes share."""

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ixprobe import profiles
from ixprobe.findings.problem import Site
from ixprobe.scanning import children, workers
from ixprobe.scanning.scan import Focus, Scan
from ixprobe.scanning.stack import discovery, python_files
from ixprobe.support import paths
from ixprobe.support.scratch import Scratch
from ixprobe.support.secrets import redact_message
from ixprobe.support.text import version_key, without_colours, without_uuids

PROBE = "python"  # the first that asks for the imports
_OLDEST = (3, 8)
_NEVER_IMPORTED = re.compile(r"(^|\.)(__main__|setup|conftest|tests?|test_\w+|examples?|benchmarks?|scripts?)(\.|$)")
_MOST_RESTARTS = 20
_MOST_FRAMES = 30
# The steps that import nothing: they report what the others loaded.
REPORT_MODULES, REPORT_OPS = "<modules>", "<ops>"


@dataclass(frozen=True)
class LiveModule:
    file: str
    members: dict[str, list[Any]]
    classes: dict[str, dict[str, list[Any]]]


@dataclass
class Imports:
    modules: dict[str, LiveModule] = field(default_factory=dict)
    ops: list[list[Any]] | None = None
    failures: dict[str, str] = field(default_factory=dict)
    frames: dict[str, list[Site]] = field(default_factory=dict)  # of each failure
    absent: dict[str, str] = field(default_factory=dict)  # names that were asked for, with their module's file


def _with_parents(names: list[str]) -> list[str]:
    """Each package before what is in it, so that a failure is blamed on the module that has it."""
    steps = []
    for name in names:
        parts = name.partition(":")[0].split(".")
        steps += [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
        steps.append(name)
    return list(dict.fromkeys(steps))


def _needed_modules(package: str, modules: dict[str, str]) -> list[str]:
    """Of a vendor's package only what its framework would load is imported, since the rest may run anything."""
    named = [
        *profiles.packages().imports,
        *(name for names in profiles.entry_points() for name in names),
        *profiles.wrapper_modules(),
    ]
    on_the_way = [name for name in modules if any(paths.is_within(each, name) for each in named)]
    compiled = [name for name, file in modules.items() if paths.is_shared_object_name(file)]
    return [package, *on_the_way, *compiled]


def _all_modules(package: str, modules: dict[str, str]) -> list[str]:
    importable = (name for name, file in modules.items() if not file.endswith(".pyi"))
    return [name for name in importable if not _NEVER_IMPORTED.search(name[len(package) :])]


def _steps_for_an_error(scan: Scan, focus: Focus) -> list[str]:
    stack, files = scan.once(discovery.find), scan.once(python_files.find)
    steps = [module for module in sorted(focus.modules) if module.partition(".")[0] in files]
    if focus.is_about_ops:
        compiled = (name for modules in files.values() for name, file in modules.items() if file.endswith(".so"))
        torch = [name for name in stack.library_packages if name == profiles.tensor_library().package]
        steps = [*torch, *steps, *(plugin.target for plugin in stack.plugins), *compiled]
    asked = [f"?{name}" for name in sorted(focus.names) if stack.site.winner(name.partition(".")[0])]
    if not steps and not asked:
        return []
    return [*_with_parents(steps), *asked, REPORT_MODULES, *([REPORT_OPS] if focus.is_about_ops else [])]


def _steps(scan: Scan) -> list[str]:
    if scan.options.focus:
        return _steps_for_an_error(scan, scan.options.focus)
    stack, files = scan.once(discovery.find), scan.once(python_files.find)
    # torch comes first where it is installed, as in vllm itself; its ops are wanted too.
    steps = [name for name in stack.library_packages if name == profiles.tensor_library().package]
    steps += files
    if files:
        steps += [plugin.target for plugin in stack.plugins]
    for package, modules in files.items():
        steps += _needed_modules(package, modules)
    for package in scan.once(discovery.find).requested:
        steps += _all_modules(package, files.get(package, {}))
    if not steps:
        return []
    return [*_with_parents(steps), REPORT_MODULES, REPORT_OPS]


def _reason(text: str) -> str:
    return without_uuids(" ".join(redact_message(without_colours(text)).split())[:1500])


def _run_child(scan: Scan, steps: list[str], imports: Imports) -> str | None:
    """Returns the step in which the child died."""
    stack, scratch, seconds = scan.once(discovery.find), Scratch(), scan.options.timeout
    assert stack.python
    log, request = scratch.path / "log", scratch.path / "request.json"
    log.touch()
    wanted = {"path": list(stack.site.folders), "packages": stack.api_packages, "steps": steps, "seconds": seconds}
    request.write_text(json.dumps({**wanted, "log": str(log)}))
    command = scan.python_command(stack.python.path, "import_packages", str(request))
    outcome = children.run(command, seconds * (len(steps) + 1), stack.child_environment())
    current = steps[0]
    for line in log.read_text(encoding="utf-8").splitlines():
        with contextlib.suppress(ValueError):  # the last line of a child that was killed
            event, *data = json.loads(line)
            if event == "end":
                return None
            if event == "begin":
                current = data[0]
            elif event == "failed":
                imports.failures[data[0]] = _reason(f"importing it raised {data[1]}")
                imports.frames[data[0]] = [Site(*frame) for frame in data[2][-_MOST_FRAMES:]]
            elif event == "absent":
                imports.absent[data[0]] = data[1]
            elif event == "module":
                imports.modules[data[0]] = LiveModule(*data[1:])
            elif event == "ops":
                imports.ops = data[0]
    hung = outcome.timed_out or "Timeout (" in outcome.stderr
    why = outcome.failure or "exited with status 0"
    if hung:
        why = f"did not finish in {seconds:g} s (see --timeout)"
    imports.failures[current] = _reason(f"importing it failed: the interpreter {why}")
    return current


def find(scan: Scan) -> Imports:
    imports, python = Imports(), scan.once(discovery.find).python
    if not scan.live or python is None:
        return imports
    steps = _steps(scan)
    if steps and version_key(python.version) < _OLDEST:
        imports.failures[python.path] = f"nothing was imported: Python {python.version} is older than 3.8"
        return imports
    for _ in range(_MOST_RESTARTS):
        fatal = _run_child(scan, steps, imports) if steps else None
        if fatal is None:
            return imports
        steps = [step for step in steps if step != fatal and not step.startswith((f"{fatal}.", f"{fatal}:"))]
    imports.failures[REPORT_MODULES] = f"importing was given up after {_MOST_RESTARTS} crashes"
    return imports


@contextlib.contextmanager
def started_early(scan: Scan) -> Iterator[None]:
    scan.probe, steps = PROBE, []
    with contextlib.suppress(Exception):  # the probe meets the same trouble again, and tells of it
        steps = _steps(scan)
    if not steps:
        yield
        return
    with workers.meanwhile(lambda: find(scan)) as started:

        def result() -> Imports:
            imports = started.wait()
            return imports if isinstance(imports, Imports) else find(scan)

        scan.promise(find, workers.Started(is_done=started.is_done, wait=result))
        yield
