"""Models of the functions that read variables, import modules and match names."""

import fnmatch
import re
from typing import Any

from ixprobe import profiles
from ixprobe.analysis.python.values import External, Missing, Module
from ixprobe.analysis.symbolic.classes import Classes
from ixprobe.analysis.symbolic.library.registry import models
from ixprobe.analysis.symbolic.objects import (
    DATA,
    TENSOR,
    UNKNOWN,
)

_LONGEST_PATTERN = 300


@models("os.getenv", "os.environ.get")
def _getenv(machine: Classes, name: Any, default: Any = None) -> Any:
    """Return a variable. One that the report does not record counts as not set, since that is the usual case."""
    variable = machine.resolver.setting.variable(name) if isinstance(name, str) else None
    return default if variable is None or variable.value is None else variable.value


@models("importlib.import_module")
def _import_module(machine: Classes, name: Any, package: Any = None) -> Any:
    if isinstance(name, str) and isinstance(package, str) and re.match(r"\.\w", name):
        name = package + name
    return machine.present(machine.module_named(name)) if isinstance(name, str) and name[:1].isalpha() else UNKNOWN


@models("importlib.util.find_spec")
def _find_spec(machine: Classes, name: Any) -> Any:
    module = machine.module_named(name) if isinstance(name, str) else UNKNOWN
    if isinstance(module, Missing):
        return None
    is_usual = name in profiles.tensor_library().plain_packages and machine.resolver.can_import(name) is None
    if name in profiles.tensor_library().plain_packages and machine.resolver.can_import(name) is False:
        return None
    is_sure = (
        is_usual or isinstance(module, Module) or (isinstance(module, External) and machine.resolver.can_import(name))
    )
    return True if is_sure else DATA


@models("fnmatch.fnmatch", "fnmatch.fnmatchcase")
def _matches_glob(machine: Classes, text: Any, pattern: Any) -> Any:
    if not isinstance(pattern, str) or not isinstance(text, str) or len(pattern + text) > _LONGEST_PATTERN:
        return TENSOR
    return fnmatch.fnmatchcase(text, pattern)


@models("re.match", "regex.match")
def _match(machine: Classes, pattern: Any, text: Any) -> Any:
    """Tell whether a text matches. A pattern with a repeated group could take forever, so it is not tried."""
    if not isinstance(pattern, str) or not isinstance(text, str) or len(pattern + text) > _LONGEST_PATTERN:
        return DATA
    if re.search(r"\)[*+{]", pattern) or len(re.findall(r"[*+{]", pattern)) > 4:
        return DATA
    try:
        return True if re.match(pattern, text) else None
    except re.error:
        return DATA
