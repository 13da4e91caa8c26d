"""Guess the usual causes of an error when the stack that failed was not scanned. Every guess has severity `unknown`."""

import os
from collections.abc import Iterator

from ixprobe.analysis.causes.unconfirmed import FromLog
from ixprobe.analysis.loader import unread_providers
from ixprobe.analysis.lookups.exports import wanted_symbol
from ixprobe.analysis.packages import built_for
from ixprobe.findings.problem import Fault, Wanted
from ixprobe.formats.cxx.spelling import short
from ixprobe.formats.logs import LoggedError

_SETTLE_IT = "in the environment that failed, run: ixprobe explain - < this.log"

Guesses = dict[str, str]  # a sentence for each possible cause, the likeliest first


def _symbol_guesses(error: LoggedError) -> Guesses:
    """Return the usual causes of an undefined symbol."""
    symbol = wanted_symbol(error.name, error.version)
    owner = unread_providers.owner(symbol)
    user = os.path.basename(error.file) or "the file"
    if owner is None or owner.package is None:
        return {
            "not-linked": f"{user} may not be linked to the library that has {short(symbol.name)}",
            "shadowed-library": "another version of that library may be the one that loads",
        }
    guesses = {"requirement": f"{user} may be built for another version of {owner.package}"}
    # std::string is mangled with `__cxx11` in the C++11 ABI, and as `Ss` in the old one.
    if "__cxx11" in error.name or "Ss" in error.name:
        guesses["cxx11-abi"] = f"or for a {owner.package} with the other C++ string ABI"
    return guesses


def _library_guesses(error: LoggedError) -> Guesses:
    """Return the usual causes of a shared library that was not found."""
    flavour = built_for.flavour_with(error.name)
    runtime = built_for.runtime_needed([error.name])
    if flavour:
        return {
            "flavour": f"the installed torch is probably no {built_for.title(flavour)} build, so it lacks {error.name}"
        }
    guesses = {}
    if runtime:
        guesses["flavour"] = f"a package is built for {built_for.title(runtime[0])} {runtime[1]}, and torch may not be"
    guesses["library-missing"] = f"{error.name} is not installed, or its folder is not on the loader's path"
    return guesses


def _guesses(error: LoggedError) -> Guesses:
    """Return the usual causes of an error. Some kinds of error have none."""
    name = ".".join(filter(None, [error.owner, error.name]))
    package = name.partition(".")[0]
    shadowed = {"shadowed-package": f"a folder or file named {package} may be imported in place of the package"}
    if error.kind == "symbol":
        return _symbol_guesses(error)
    if error.kind == "library":
        return _library_guesses(error)
    by_kind = {
        "lookup": {"flavour": f"the package may have loaded its CPU library, which lacks {error.name}"},
        "module": {"module": f"{name} is not installed, or is built for another Python"} | shadowed,
        "attribute": {"attribute": f"{package} may be another version than its caller was written for"} | shadowed,
        "member": {"attribute": f"the package of {error.owner} may have moved ahead of its caller"},
        "op": {
            "op": f"the library that registers {error.owner}::{error.name} failed to load, or was built without it",
            "requirement": "that library may be built for another torch",
        },
        "backend": {"flavour": f"{error.owner} may be a build without {error.version} kernels"},
        "name": {"undefined-name": f"the import that binds {name} may have been skipped, or have failed in silence"},
        "arguments": {"arguments": f"{name or 'the op'} may be of another version than its caller was written for"},
    }
    return by_kind.get(error.kind, {})


def causes_of(error: LoggedError) -> Iterator[Fault]:
    """Yield an unconfirmed fault for each usual cause of the error, the likeliest first."""
    subject = "::".join(filter(None, [error.owner, error.name]))
    wanted: tuple[Wanted, ...] = ()
    if error.kind in ("symbol", "lookup"):
        symbol = wanted_symbol(error.name, error.version)
        subject = symbol.name
        wanted = (Wanted(symbol.mangled, symbol.name),)
    elif error.kind not in ("op", "backend"):
        subject = subject.replace("::", ".")
    for cause, observation in _guesses(error).items():
        yield FromLog(cause=cause, subject=subject, observation=observation, next_step=_SETTLE_IT, wanted=wanted)
