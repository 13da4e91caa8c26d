"""Finds a library on LD_LIBRARY_PATH that loads in the place of the one that torch brings along.

Every symbol may resolve, and the wrong release of cuDNN or NCCL still fails once it is used.
"""

import fnmatch
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from ixprobe import profiles
from ixprobe.analysis.load_check.single_file import Judge
from ixprobe.analysis.loader.process import Loaded
from ixprobe.analysis.packages.inventory import Inventory
from ixprobe.findings.problem import Fault, Fix, Severity
from ixprobe.report.model import Installed
from ixprobe.support import paths
from ixprobe.support.text import version_key


@dataclass(frozen=True, kw_only=True)
class ShadowedBundled(Fault):
    """A copy of a library that wins over the one in a wheel."""

    cause: str = "shadowed-library"
    severity: Severity = field(default="warning", compare=False)  # an error once something has failed
    soname: str
    winner: str
    loser: str
    folder: str  # the entry of LD_LIBRARY_PATH that has the winner
    other_folders: tuple[str, ...] = field(compare=False)

    def name(self) -> str:
        return self.soname

    def summary(self) -> str:
        return f"{self.winner} loads in the place of torch's own {self.soname}"

    def details(self) -> list[str]:
        return [f"it hides {self.loser}"]

    def fix(self) -> Fix:
        command = "unset LD_LIBRARY_PATH"
        if self.other_folders:
            command = f"export LD_LIBRARY_PATH={shlex.quote(':'.join(self.other_folders))}"
        return Fix(f"take {self.folder} off LD_LIBRARY_PATH", (command,))


def _is_new_enough(winner: str, wheel: Installed) -> bool:
    """Tell whether a file's name, such as libcudnn.so.9.10.2, shows it to be no older than the library's own wheel."""
    in_name = re.search(r"\.so\.(\d+\.\d[\d.]*)$", winner)
    if in_name is None or wheel.name == profiles.tensor_library().package:
        return False
    return version_key(in_name[1])[:2] >= version_key(wheel.version)[:2]


def _loaded_by_torch(judge: Judge) -> Iterator[Loaded]:
    own_module = profiles.tensor_library().preloading.own[0]
    for binary in judge.files.objects:
        attempt = judge.judge(binary).attempt if fnmatch.fnmatchcase(binary.path, own_module) else None
        if attempt:
            yield from attempt.closure


def shadowed(judge: Judge) -> Iterator[ShadowedBundled]:
    """Yield a fault for each library of torch's that LD_LIBRARY_PATH replaces with one that may be older."""
    files = judge.files
    library_path = files.loader.library_path if files.loader else []
    inventory = Inventory.of(files.target)
    for loaded in _loaded_by_torch(judge) if library_path else ():
        winner = loaded.object
        folder = os.path.dirname(loaded.place.path)
        is_sensitive = paths.library_stem(winner.path) in profiles.tensor_library().version_sensitive
        if not is_sensitive or folder not in library_path or inventory.owner_of_path(winner.path):
            continue
        for copy in files.all_named(winner.soname):
            wheel = inventory.owner_of_path(copy.path)
            is_the_same = copy.library.build_id is not None and copy.library.build_id == winner.library.build_id
            if wheel and not is_the_same and not _is_new_enough(winner.path, wheel):
                others = tuple(other for other in library_path if other != folder)
                yield ShadowedBundled(
                    soname=winner.soname, winner=winner.path, loser=copy.path, folder=folder, other_folders=others
                )
