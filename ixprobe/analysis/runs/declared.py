"""Find the fallbacks that a framework's profile declares: functions that run only in the place of a faster one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from ixprobe import profiles
from ixprobe.analysis.python import layer_dispatch
from ixprobe.formats.python.model import Definition
from ixprobe.profiles.model import Fallbacks, SlowFunction
from ixprobe.report.runs import FailedImport, Fallback, Process
from ixprobe.support import paths

DefinitionOf = Callable[[str], Definition | None]  # finds a function's source by its dotted name


def _rule_for(function: str, rules: Fallbacks, definition_of: DefinitionOf) -> SlowFunction | None:
    definition = definition_of(function)
    kernel = definition and layer_dispatch.kernel_named_by_decorator(definition)
    if kernel:
        return SlowFunction(took=function, instead_of=kernel)
    owner = definition and definition.parent
    for rule in rules.functions:
        has_decorator = not rule.class_decorator or (owner and owner.is_decorated(rule.class_decorator))
        if has_decorator and re.search(rule.took, function):
            return rule
    return None


def _is_not_installed(failed: FailedImport, package: str) -> bool:
    has_no_metadata = failed.error.startswith("PackageNotFoundError")
    return has_no_metadata or failed.error == f"ModuleNotFoundError: No module named '{package}'"


def _why_and_fix(process: Process, package: str, rules: Fallbacks) -> tuple[str, str]:
    """Say what became of a kernel package's import, and what to do about it."""
    distribution = rules.distributions.get(package, package)
    failures = [failed for failed in process.failed_imports if paths.is_within(failed.name, package)]
    broken = [failed for failed in failures if not _is_not_installed(failed, package)]
    if broken:
        why = f"{package} is installed, and importing it failed: {broken[0].error}"
        return why, f"`ixprobe doctor` tries that import, and gives the command that mends {distribution}"
    if failures:
        return f"{package} is not installed", f"pip install {distribution}"
    why = f"{package} is not installed, or does not serve this device or these arguments"
    return why, f"install {distribution}, and run on a device that it supports"


def _layer_of(process: Process, function: str) -> str:
    for layer, callees_by_caller in process.calls.items():
        if layer and any(function in callees for callees in callees_by_caller.values()):
            return layer
    return function


def _in_process(process: Process, definition_of: DefinitionOf) -> Iterator[Fallback]:
    for framework in profiles.frameworks():
        functions = [name for name in process.functions if paths.is_within(name, framework.name)]
        for function in functions if framework.fallbacks else ():
            assert framework.fallbacks
            rule = _rule_for(function, framework.fallbacks, definition_of)
            if rule:
                why, fix = _why_and_fix(process, rule.instead_of.partition(".")[0], framework.fallbacks)
                layer = _layer_of(process, function)
                yield Fallback(layer, function, rule.instead_of, rule.why or why, processes=[], fix=rule.fix or fix)


def find(processes: list[Process], definition_of: DefinitionOf) -> list[Fallback]:
    """Return each declared fallback that ran, once, with the indexes of the processes that took it."""
    found: dict[str, Fallback] = {}
    for index, process in enumerate(processes):
        for fallback in _in_process(process, definition_of):
            first = found.get(fallback.took, fallback)
            found[fallback.took] = replace(first, processes=[*first.processes, index])
    return list(found.values())
