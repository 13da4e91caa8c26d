"""Choose what to try: the packages that the user asked for, their usual imports, and the trials that profiles list."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ixprobe import profiles
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.formats import dist_info, readme
from ixprobe.profiles.model import TrialRule
from ixprobe.report.model import Installed
from ixprobe.report.reader import ReportReader
from ixprobe.scanning.stack.interpreter import python_path
from ixprobe.scanning.stack_context import StackContext
from ixprobe.support import paths

from .hardware import Hardware

_NOT_PUBLIC = re.compile(r"_.*|tests?|testing|test_\w+|docs?|examples?|benchmarks?|scripts?|tools|samples|setup|build")
_INSTALLERS = ("pip", "setuptools", "wheel", "uv", "conda", "ixprobe")  # no model needs them
_SYSTEM_INSTALLERS = ("debian", "rpm")
_DEVICE_KINDS = ("compute", "compile", "communicate")
_MOST_README_IMPORTS = 6  # the first ones are the usual ones, and each may take seconds


@dataclass(frozen=True)
class Step:
    """One trial, as the child runs it."""

    name: str
    kind: str
    imports: str | None = None  # a module, or `module:name`
    script: str | None = None
    skipped_because: str | None = None
    is_optional: bool = field(default=False, compare=False)  # True if it may need an extra, and then is not tried


@dataclass(frozen=True)
class Batch:
    """The trials of one package, which run in order in one child. The first imports the package."""

    package: str
    steps: list[Step]
    environment: dict[str, str]
    expects_a_device: bool


def _import_step(target: str) -> Step:
    module, _, name = target.partition(":")
    return Step(f"from {module} import {name}" if name else f"import {module}", "import", imports=target)


def _required_by_no_other(inventory: Inventory) -> Iterator[Installed]:
    """Yield the distributions that the user must have asked for. Of some that only require each other, one counts."""
    required = {need.name for need in inventory.all_needs if need.name != need.by}
    asked_for = [name for name in inventory.by_name if name not in required]
    reached = {need.name for need in inventory.transitive_needs(asked_for)}
    for name, installed in inventory.by_name.items():
        if name in asked_for or name not in reached:
            reached.update(need.name for need in inventory.transitive_needs([name]))
            yield installed


def _is_public_part(target: str, package: str) -> bool:
    """Tell whether `module` or `module:name` lies inside a package, and outside its tests, examples and the like."""
    top_level, *parts = re.split("[.:]", target)
    return top_level == package and bool(parts) and not any(map(_NOT_PUBLIC.fullmatch, parts))


def _is_a_library(source: str) -> bool:
    """Tell whether a lone module declares its version or its public names, and does not read a command line."""
    declares_itself = re.search(r"(?m)^__(version|all)__ *[:=]", source) is not None
    return declares_itself and re.search("argv|parse_args", source) is None


def _has_one_sure_command(installed: Installed) -> bool:
    """Tell whether a distribution has one command, and no extras that the command could need."""
    has_extras = any(re.search(r";.*\bextra\b", requirement) for requirement in installed.requires)
    return len(installed.scripts) == 1 and not has_extras


class _Chooser:
    """The choice of trials for one stack."""

    def __init__(self, context: StackContext, report: ReportReader, hardware: Hardware) -> None:
        self._context = context
        self._stack = context.stack
        self._site = context.stack.site
        self._inventory = Inventory.of(report)
        self._hardware = hardware
        self._rules: list[TrialRule] = []
        for framework in profiles.frameworks():
            self._rules += [rule for rule in framework.trials if all(map(self._is_regular, rule.needs))]

    def _is_regular(self, name: str) -> bool:
        return any(hit.is_regular for hit in self._site.hits(name))

    def _is_a_package(self, name: str) -> bool:
        """Tell whether a name is meant for import. A lone .py file may be a script, and run on import."""
        if not self._is_regular(name):
            return False
        path = str(self._site.winner(name))
        return not path.endswith(".py") or _is_a_library(self._site.text(path))

    def _public_packages(self, installed: Installed) -> list[str]:
        """Return the package that is named like a distribution, or else each that looks meant for import."""
        packages = [name for name in installed.modules if not _NOT_PUBLIC.fullmatch(name) and self._is_a_package(name)]
        named = [name for name in packages if name.lower() == installed.name.replace("-", "_")]
        return named or packages

    def _is_left_alone(self, installed: Installed) -> bool:
        """Tell whether a distribution is the system's, an installer, a project under work, or a plug-in."""
        if installed.name in _INSTALLERS or installed.editable:
            return True
        if installed.installer in _SYSTEM_INSTALLERS or installed.site.startswith("/usr/lib/python3/"):
            return True
        plugins = self._site.plugins(profiles.packages().plugin_groups)
        return any(plugin.distribution == installed.name for plugin in plugins)

    def _is_loaded_by_its_host(self, package: str) -> bool:
        """Tell whether a package is no plug-in, or one whose framework is installed."""
        plugins = self._site.plugins(profiles.packages().plugin_groups)
        hosts = [plugin.group.partition(".")[0] for plugin in plugins if plugin.package == package]
        return not hosts or package in self._stack.requested or any(map(self._is_regular, hosts))

    def _packages(self) -> list[str]:
        """Return the top-level packages to import: the stack's, those named, and those that no other requires."""
        stack = [*self._stack.api_packages, *profiles.packages().marks_a_stack]
        packages = [name for name in stack if self._is_regular(name) and self._is_loaded_by_its_host(name)]
        packages += [rule.needs[0] for rule in self._rules]
        for installed in _required_by_no_other(self._inventory):
            if not self._is_left_alone(installed):
                packages += self._public_packages(installed)
        return list(dict.fromkeys(packages))

    def _has_module(self, dotted: str) -> bool:
        package, _, rest = dotted.partition(".")
        path = os.path.join(self._site.winner(package) or "", rest.replace(".", "/"))
        return not rest or self._context.files.is_dir(path) or self._context.files.is_file(f"{path}.py")

    def _command_modules(self, package: str) -> list[str]:
        """Return the modules behind those of a package's console scripts that have to work."""
        owner = self._inventory.owner_of_module(package)
        if owner is None:
            return []
        if package not in self._stack.api_packages and not _has_one_sure_command(owner):
            return []
        return [module for module in owner.scripts if paths.is_within(module, package) and "__main__" not in module]

    def _readme_steps(self, package: str) -> list[Step]:
        """Return the first imports from a package that its README shows. They load what a lazy package puts off."""
        owner = self._inventory.owner_of_module(package)
        if owner is None:
            return []
        description = dist_info.MetadataFolder(owner.path, self._site.text).whole_text()
        targets = [target for target in readme.imports_in(description) if _is_public_part(target, package)]
        return [replace(_import_step(target), is_optional=True) for target in targets[:_MOST_README_IMPORTS]]

    def _step_of(self, rule: TrialRule) -> Step:
        if rule.imports:
            return _import_step(rule.imports)
        is_kept_off = (
            rule.kind in _DEVICE_KINDS and self._hardware.all_are_busy and self._hardware.expects_a_device(rule)
        )
        why = "a job holds every card" if is_kept_off else None
        return Step(rule.name or "", rule.kind, script=rule.script, skipped_because=why)

    def _adapter_steps(self, package: str) -> list[Step]:
        """Return the import of the adapter that adds a vendor's device to torch, which its trials need."""
        vendor = self._inventory.vendor_of_torch
        if package != profiles.tensor_library().package or vendor is None or vendor.builds.adapter is None:
            return []
        return [_import_step(vendor.builds.adapter.distribution.replace("-", "_"))]

    def _batch(self, package: str) -> Batch:
        rules = [rule for rule in self._rules if rule.needs[0] == package]
        rules = [rule for rule in rules if self._has_module((rule.imports or package).partition(":")[0])]
        steps = [_import_step(package), *self._adapter_steps(package), *map(self._step_of, rules)]
        steps += map(_import_step, self._command_modules(package))
        steps += self._readme_steps(package)
        environment = {**os.environ, "PYTHONPATH": ":".join(python_path(os.environ))}
        if any(rule.kind in _DEVICE_KINDS for rule in rules):
            environment = self._hardware.only_free_cards(environment)
        expects_a_device = any(self._hardware.expects_a_device(rule) for rule in rules if rule.script)
        return Batch(package, list(dict.fromkeys(steps)), environment, expects_a_device)

    def batches(self) -> list[Batch]:
        """Return the batches, the longest first. A serving framework takes longer to import than any other."""
        frameworks = profiles.packages().api
        batches = map(self._batch, self._packages())
        return sorted(batches, key=lambda batch: (batch.package not in frameworks, -len(batch.steps)))


def batches(context: StackContext, report: ReportReader, hardware: Hardware) -> list[Batch]:
    """Return the trials for the stack that a scan has found."""
    return _Chooser(context, report, hardware).batches()
