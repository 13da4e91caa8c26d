"""Tries each way that a file may really be loaded, and keeps the attempt with the fewest failures.

The ways are: alone, after `import torch`, after the libraries that its package preloads, and as a dependency of
another file that is being checked.
"""

import fnmatch
from collections.abc import Sequence
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.loader.attempt import Attempt
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object, is_python_api
from ixprobe.analysis.loader.preloads import PreloadFinder
from ixprobe.analysis.loader.process import Loaded, Process
from ixprobe.profiles import families
from ixprobe.support import paths


def _fewest_failures(*attempts: Attempt) -> Attempt:
    """Return the attempt with the fewest failures. The earlier one wins a tie."""
    return min(attempts, key=lambda attempt: attempt.failure_counts)


class Scenarios:
    """The ways of loading files on one host. The processes that they start from are built once and then forked."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._torch = profiles.tensor_library()
        self._preloads = PreloadFinder(files)
        self._interpreter = files.object_at(files.python.executable) if files.python else None

    @cached_property
    def _python(self) -> Process:
        """Return the process of an interpreter that has just started."""
        return Process(self._files, self._interpreter)

    @cached_property
    def _stack(self) -> dict[str, Object]:
        """Return the libraries of the target host's stack, by path."""
        installed = (binary for binary in self._files.objects if binary.report is self._files.target)
        return {binary.path: binary for binary in installed if binary.library.role == "stack"}

    def _in_stack(self, glob: str) -> list[Object]:
        """Return the stack's libraries whose paths match a glob."""
        return [self._stack[path] for path in fnmatch.filter(self._stack, glob)]

    def _torch_libraries(self) -> list[Object]:
        """Return torch's own libraries: the matches of the first glob in its profile that matches anything."""
        for glob in self._torch.preloading.own:
            libraries = self._in_stack(glob)
            if libraries:
                return libraries
        return []

    @cached_property
    def _after_torch(self) -> Process | None:
        """Return the process after `import torch`, or None if the stack has no torch.

        torch loads its runtimes with RTLD_GLOBAL. Then it loads its own libraries, which others find by soname alone.
        """
        rule = f"import {self._torch.package}"
        torch_libraries = self._torch_libraries()
        if not torch_libraries:
            return None
        process = self._python.fork()
        self._open_from_the_sdk(process, rule)
        matches = self._in_stack(self._torch.preloading.for_everyone)
        if matches:
            global_deps = matches[0]
            # If a dependency of this library is not found, torch opens the wheels' libraries by path and tries again.
            if self._attempt(process.fork().open(global_deps, global_deps.path)).lost:
                self._open_from_wheels(process, rule)
            process.open(global_deps, global_deps.path, rtld_global=True, rule=rule)
            self._open_from_wheels(process, rule)
        for library in torch_libraries:
            process.open(library, library.path, rule=rule)
        return process

    def _open_from_the_sdk(self, process: Process, rule: str) -> None:
        """Open the libraries that torch needs from an SDK that pip installed. Such an SDK is on no search path."""
        preloading = self._torch.preloading
        needed_names: set[str] = set()
        for glob in preloading.own:
            for binary in self._in_stack(glob):
                needed_names.update(binary.library.needed)
        for folder in preloading.sdk_folders:
            for binary in self._in_stack(f"{folder}/*"):
                if not needed_names.isdisjoint(binary.library.names):
                    process.open(binary, binary.path, rtld_global=True, rule=rule)

    def _first_wheel_copy(self, stem: str, site_folders: list[str]) -> Object | None:
        """Return the copy of a runtime library that comes first on sys.path, among those that wheels installed."""
        copies = []
        for folder in self._torch.preloading.wheel_folders:
            copies += self._in_stack(f"{folder}/{stem}.so.*")
        for folder in site_folders:
            for copy in copies:
                if paths.is_under(copy.path, folder):
                    return copy
        return None

    def _open_from_wheels(self, process: Process, rule: str) -> None:
        """Open the runtime libraries that torch takes by path from other wheels, in torch's order."""
        python = self._files.python
        site_folders = list(map(self._files.resolve, python.search_path)) if python else []
        for stem in self._torch.preloading.from_wheels:
            library = self._first_wheel_copy(stem, site_folders)
            if library:
                process.open(library, library.path, rule=rule)

    def _attempt(self, root: Loaded, note: str | None = None) -> Attempt:
        return Attempt(self._files, root, has_interpreter=self._interpreter is not None, note=note)

    def _needs_torch(self, subject: Object) -> bool:
        return any(families.package_of(name) == self._torch.package for name in subject.library.needed)

    def _fork_python(self) -> Process:
        """Return a new interpreter process that has imported torch, if the stack has torch."""
        return (self._after_torch or self._python).fork()

    def _load_alone(self, subject: Object, path: str) -> Attempt:
        """Load the file into a fresh interpreter if it uses Python or torch, and otherwise into a plain C program."""
        if self._needs_torch(subject) or subject.is_python_module or any(map(is_python_api, subject.imports)):
            return self._attempt(self._python.fork().open(subject, path))
        return self._attempt(Process(self._files, program=None).open(subject, path))

    def _load_after_torch(self, subject: Object, path: str, alone: Attempt) -> Attempt:
        """Load the file after `import torch` if it needs torch or failed alone. Return the attempt that counts."""
        if alone.is_clean and not self._needs_torch(subject):
            return alone
        if self._after_torch is None:
            return alone
        after = self._attempt(self._after_torch.fork().open(subject, path))
        if alone.is_clean:  # a file that needs torch is always loaded after it, even if that makes it fail
            return after
        if after.is_clean:
            after.note = f"it loads only after `import {self._torch.package}`"
        return _fewest_failures(alone, after)

    def _load_as_dependency(self, subject: Object, companion: Object) -> list[Attempt]:
        """Load the companion, and return the subject's attempt within it. Return none if it does not load that file."""
        root = self._fork_python().open(companion, companion.path)
        note = f"it loads as a dependency of {companion.name}, not on its own"
        return [self._attempt(loaded, note) for loaded in root.closure() if loaded.object is subject]

    def _load_after_preloads(self, subject: Object, path: str, failed: Attempt) -> Attempt:
        """Load the file after the libraries that its package preloads. Return the better of this and `failed`."""
        preloads = self._preloads.find(subject, failed)
        if not preloads:
            return failed
        process = self._fork_python()
        # The package must open a library after its dependencies, so those with the fewest dependencies come first.
        for preload in sorted(preloads, key=lambda preload: len(preload.object.library.needed)):
            process.open(preload.object, preload.object.path, rtld_global=preload.for_everyone, rule=preload.because)
        after = self._attempt(process.open(subject, path), note=f"it loads only after {preloads[0].because}")
        return _fewest_failures(failed, after)

    def best_attempt(self, subject: Object, path: str, companions: Sequence[Object] = ()) -> Attempt:
        """Return the way of loading a file that has the fewest failures.

        `companions` are the other files being checked that depend on it. Loading one of them may supply what it lacks.
        """
        best = self._load_after_torch(subject, path, self._load_alone(subject, path))
        if not best.is_clean:
            best = self._load_after_preloads(subject, path, best)
        if best.is_clean:
            return best
        as_dependency = []
        for companion in companions:
            as_dependency += self._load_as_dependency(subject, companion)
        return _fewest_failures(best, *as_dependency)
