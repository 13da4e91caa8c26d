"""Import the stack's packages in a child of the target interpreter. The python and ops probes share the result.

The child, `scripts/import_packages.py`, runs a list of steps. A step is a module to import, a `module:function`
entry point to call, a `?dotted.name` to look up, or one of the two reporting steps.
"""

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
from ixprobe.scanning.stack import discovery, python_files, sandbox
from ixprobe.support import paths
from ixprobe.support.scratch import Scratch
from ixprobe.support.secrets import redact_message
from ixprobe.support.text import version_key, without_colours, without_uuids

PROBE = "python"  # the first probe that needs the imports
_OLDEST_PYTHON = (3, 8)
_NEVER_IMPORTED = re.compile(r"(^|\.)(__main__|setup|conftest|tests?|test_\w+|examples?|benchmarks?|scripts?)(\.|$)")
_MOST_RESTARTS = 20
_MOST_FRAMES = 30
# The steps that import nothing: they report what the others loaded.
REPORT_MODULES, REPORT_OPS = "<modules>", "<ops>"


@dataclass(frozen=True)
class LiveModule:
    """The members of an imported module, as the child describes them."""

    file: str
    members: dict[str, list[Any]]
    classes: dict[str, dict[str, list[Any]]]  # the members of each class that the module defines


@dataclass
class Imports:
    """The results of importing the stack."""

    modules: dict[str, LiveModule] = field(default_factory=dict)
    ops: list[list[Any]] | None = None  # torch's op registry; None if it was not listed
    failures: dict[str, str] = field(default_factory=dict)  # the reason for each failed step
    frames: dict[str, list[Site]] = field(default_factory=dict)  # the traceback of each step that raised
    returns_a_value: dict[str, bool] = field(default_factory=dict)  # by each entry point that was called
    absent: dict[str, str] = field(default_factory=dict)  # looked-up names that are missing, with their module's file


def _add_parent_packages(names: list[str]) -> list[str]:
    """Put each name's parent packages before it, so that a failure is blamed on the module that causes it."""
    steps = []
    for name in names:
        parts = name.partition(":")[0].split(".")
        steps += [".".join(parts[:end]) for end in range(1, len(parts) + 1)]
        steps.append(name)
    return list(dict.fromkeys(steps))


def _needed_modules(package: str, modules: dict[str, str]) -> list[str]:
    """Return the modules of a package that its framework would load: those that profiles name, and compiled ones.

    The others are not imported, since they may run anything.
    """
    in_profiles = list(profiles.packages().imports)
    for names in profiles.entry_points():
        in_profiles += names
    in_profiles += profiles.wrapper_modules()

    def holds_a_profile_name(module: str) -> bool:
        return any(paths.is_within(name, module) for name in in_profiles)

    compiled = [name for name, file in modules.items() if paths.is_shared_object_name(file)]
    return [package, *filter(holds_a_profile_name, modules), *compiled]


def _all_modules(package: str, modules: dict[str, str]) -> list[str]:
    """Return all modules of a package, except stubs, tests, examples and scripts."""
    importable = (name for name, file in modules.items() if not file.endswith(".pyi"))
    return [name for name in importable if not _NEVER_IMPORTED.search(name[len(package) :])]


def _torch_step(stack: discovery.Stack) -> list[str]:
    """Return the step that imports torch, or an empty list if torch is not installed."""
    return [name for name in stack.library_packages if name == profiles.tensor_library().package]


def _steps_for_an_error(scan: Scan, focus: Focus) -> list[str]:
    """Return only the steps that are needed to explain a logged error."""
    stack = scan.once(discovery.find)
    files = scan.once(python_files.find)
    steps = [module for module in sorted(focus.modules) if module.partition(".")[0] in files]
    reports = [REPORT_MODULES]
    if focus.is_about_ops:  # any plug-in or extension module may register the op
        steps = _torch_step(stack) + steps
        steps += [plugin.target for plugin in stack.plugins]
        for modules in files.values():
            steps += [name for name, file in modules.items() if file.endswith(".so")]
        reports.append(REPORT_OPS)
    lookups = [f"?{name}" for name in sorted(focus.names) if stack.site.winner(name.partition(".")[0])]
    if not steps and not lookups:
        return []
    return [*_add_parent_packages(steps), *lookups, *reports]


def _steps(scan: Scan) -> list[str]:
    """Return the steps for the child in order, or an empty list if there is nothing to import."""
    if scan.options.focus:
        return _steps_for_an_error(scan, scan.options.focus)
    stack = scan.once(discovery.find)
    files = scan.once(python_files.find)
    # torch comes first where it is installed, as in vllm itself; its ops are wanted too.
    steps = _torch_step(stack)
    steps += files
    if files:
        steps += [plugin.target for plugin in stack.plugins]
    for package, modules in files.items():
        steps += _needed_modules(package, modules)
    for package in stack.requested:
        steps += _all_modules(package, files.get(package, {}))
    if not steps:
        return []
    return [*_add_parent_packages(steps), REPORT_MODULES, REPORT_OPS]


def _clean_reason(text: str) -> str:
    """Return a failure's text as one line of limited length, without colours, secrets or UUIDs."""
    return without_uuids(" ".join(redact_message(without_colours(text)).split())[:1500])


def _run_child(scan: Scan, steps: list[str], imports: Imports) -> str | None:
    """Run the steps in one child, and add its results to `imports`. Return the step in which it died, or None."""
    stack = scan.once(discovery.find)
    scratch = Scratch()
    seconds = scan.options.timeout
    assert stack.python
    log = scratch.path / "log"
    request = scratch.path / "request.json"
    log.touch()
    wanted = {"path": list(stack.site.folders), "packages": stack.api_packages, "steps": steps, "seconds": seconds}
    request.write_text(json.dumps({**wanted, "log": str(log)}))
    command = scan.python_command(stack.python.path, "import_packages", str(request))
    environment = sandbox.environment(stack.child_environment(), home=scratch.path)
    outcome = children.run(command, seconds * (len(steps) + 1), environment)
    current = steps[0]
    for line in log.read_text(encoding="utf-8").splitlines():
        with contextlib.suppress(ValueError):  # the last line of a child that was killed
            event, *data = json.loads(line)
            if event == "end":
                return None
            if event == "begin":
                current = data[0]
            elif event == "failed":
                imports.failures[data[0]] = _clean_reason(f"importing it raised {data[1]}")
                imports.frames[data[0]] = [Site(*frame) for frame in data[2][-_MOST_FRAMES:]]
            elif event == "called":
                imports.returns_a_value[data[0]] = data[1]
            elif event == "absent":
                imports.absent[data[0]] = data[1]
            elif event == "module":
                imports.modules[data[0]] = LiveModule(*data[1:])
            elif event == "ops":
                imports.ops = data[0]
    hung = outcome.timed_out or "Timeout (" in outcome.stderr  # faulthandler prints this when a step times out
    why = outcome.failure or "exited with status 0"
    if hung:
        why = f"did not finish in {seconds:g} s"
    imports.failures[current] = _clean_reason(f"importing it failed: the interpreter {why}")
    return current


def find(scan: Scan) -> Imports:
    """Import the stack. After a crash or a hang, start a new child without the step that caused it."""
    imports = Imports()
    python = scan.once(discovery.find).python
    if not scan.live or python is None:
        return imports
    steps = _steps(scan)
    if steps and version_key(python.version) < _OLDEST_PYTHON:
        imports.failures[python.path] = f"nothing was imported: Python {python.version} is older than 3.8"
        return imports
    for _ in range(_MOST_RESTARTS):
        if not steps:
            return imports
        fatal = _run_child(scan, steps, imports)
        if fatal is None:
            return imports
        steps = [step for step in steps if step != fatal and not step.startswith((f"{fatal}.", f"{fatal}:"))]
    imports.failures[REPORT_MODULES] = f"importing was given up after {_MOST_RESTARTS} crashes"
    return imports


@contextlib.contextmanager
def start_in_background(scan: Scan) -> Iterator[None]:
    """Run `find` in a worker while the `with` block runs, so that `scan.once(find)` only waits for its result."""
    scan.probe = PROBE  # the gaps found on the way belong to that probe
    steps = []
    with contextlib.suppress(Exception):  # the probe meets the same error again, and reports it
        steps = _steps(scan)
    if not steps:
        yield
        return
    with workers.in_background(lambda: find(scan)) as started:

        def result() -> Imports:
            imports = started.wait()
            if isinstance(imports, Imports):
                return imports
            return find(scan)  # the worker failed, so try again in this process

        scan.promise(find, workers.Started(is_done=started.is_done, wait=result))
        yield
