"""Take the fix from an error's own words: a pip command that it quotes, or a sentence that says what to do."""

import re

from packaging.utils import canonicalize_name

from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.analysis.packages.pip import Pip
from ixprobe.findings.problem import Fix

_ADVICE = re.compile(r"(?i)(?:^|(?<=[.!;,] ))(?:please|try|you (?:can|need|must|may)|run|install|upgrade|set)\b.*")
_REQUIREMENT = r"""["']?[A-Za-z][\w.\[\]-]*(?:[<>=!~]=?[\d.*]*\d,?)*["']?"""
_END_OF_COMMAND = r"(?=[`.,]{0,2}(?:\s|$))(?! -)"
_PIP_INSTALL = re.compile(rf"pip3? install ((?:-U |--upgrade )?{_REQUIREMENT}){_END_OF_COMMAND}")
_PIP_UNINSTALL = re.compile(rf"pip3? uninstall (?:-y )?([A-Za-z](?:[\w.-]*\w)?){_END_OF_COMMAND}")


def _removal_in(text: str, inventory: Inventory) -> list[str]:
    """Return the command that removes a package that the text says to, unless another package requires it."""
    uninstall = _PIP_UNINSTALL.search(text)
    installed = inventory.by_name.get(canonicalize_name(uninstall[1])) if uninstall else None
    pip = Pip(inventory)
    if installed is None or inventory.needs_on(installed.name) or not pip.may_replace(installed):
        return []
    return [pip.uninstall(installed.name)]


def commands_in(message: str, inventory: Inventory) -> Fix | None:
    """Return a plain `pip install` in a message as a command for this environment, after any removal before it."""
    install = _PIP_INSTALL.search(message)
    if install is None:
        return None
    words = [word.strip("\"'.") for word in install[1].split()]
    removal = _removal_in(message[: install.start()], inventory)
    return Fix("as it says", (*removal, Pip(inventory).install(*words)))


def sentence_in(message: str) -> Fix | None:
    """Return the sentence in which a message tells its reader what to do."""
    sentence = _ADVICE.search(message)
    return Fix(f"as it says: {sentence[0]}") if sentence else None
