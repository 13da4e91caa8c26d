"""How a file may really be loaded: on its own, after `import torch`, or by its package or a file beside it."""

import fnmatch
from collections.abc import Sequence
from functools import cached_property

from ixprobe import profiles
from ixprobe.analysis.loader.attempt import Attempt
from ixprobe.analysis.loader.files import Files
from ixprobe.analysis.loader.objects import Object, is_python_api
from ixprobe.analysis.loader.preloads import Beforehand
from ixprobe.analysis.loader.process import Loaded, Process
from ixprobe.profiles import families
from ixprobe.support import paths


class Ways:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._torch = profiles.tensor_library()
        self.beforehand = Beforehand(files)
        self._interpreter = files.object_at(files.python.executable) if files.python else None

    @cached_property
    def _python(self) -> Process:
        return Process(self._files, self._interpreter)

    @cached_property
    def _stack(self) -> dict[str, Object]:
        installed = (each for each in self._files.objects if each.report is self._files.target)
        return {each.path: each for each in installed if each.library.role == "stack"}

    def _in_stack(self, glob: str) -> list[Object]:
        return [self._stack[path] for path in fnmatch.filter(self._stack, glob)]

    @cached_property
    def _after_torch(self) -> Process | None:
        """torch loads its runtimes for everyone, and then its own libraries, which others reach by soname alone."""
        preloading, rule = self._torch.preloading, f"import {self._torch.package}"
        own = next(filter(None, map(self._in_stack, preloading.own)), None)
        if own is None:
            return None
        process = self._python.fork()
        self._open_from_the_sdk(process, rule)
        for each in self._in_stack(preloading.for_everyone)[:1]:
            # If this fails for want of a wheel's library, torch opens those by path and tries again.
            if self._attempt(process.fork().open(each, each.path)).lost:
                self._open_from_wheels(process, rule)
            process.open(each, each.path, for_everyone=True, rule=rule)
            self._open_from_wheels(process, rule)
        for each in own:
            process.open(each, each.path, rule=rule)
        return process

    def _open_from_the_sdk(self, process: Process, rule: str) -> None:
        """An SDK that pip installed is on no path, so torch first opens what it will need of it."""
        preloading = self._torch.preloading
        needed = {name for glob in preloading.own for each in self._in_stack(glob) for name in each.library.needed}
        offered = [each for folder in preloading.sdk_folders for each in self._in_stack(f"{folder}/*")]
        for each in offered:
            if not needed.isdisjoint(each.library.names):
                process.open(each, each.path, for_everyone=True, rule=rule)

    def _open_from_wheels(self, process: Process, rule: str) -> None:
        preloading, python = self._torch.preloading, self._files.python
        folders = list(map(self._files.resolve, python.search_path)) if python else []
        for stem in preloading.from_wheels:
            copies = [each for folder in preloading.wheel_folders for each in self._in_stack(f"{folder}/{stem}.so.*")]
            on_path = [each for folder in folders for each in copies if paths.is_under(each.path, folder)]
            for each in on_path[:1]:
                process.open(each, each.path, rule=rule)

    def _attempt(self, root: Loaded, note: str | None = None) -> Attempt:
        return Attempt(self._files, root, has_interpreter=self._interpreter is not None, note=note)

    def _needs_torch(self, subject: Object) -> bool:
        return any(families.package_of(name) == self._torch.package for name in subject.library.needed)

    def _alone(self, subject: Object, path: str) -> Attempt:
        if self._needs_torch(subject) or subject.is_python_module or any(map(is_python_api, subject.imports)):
            return self._attempt(self._python.fork().open(subject, path))
        return self._attempt(Process(self._files, program=None).open(subject, path))

    def _with_torch(self, subject: Object, path: str, alone: Attempt) -> Attempt:
        if (alone.is_clean and not self._needs_torch(subject)) or self._after_torch is None:
            return alone
        after = self._attempt(self._after_torch.fork().open(subject, path))
        if alone.is_clean:  # what needs torch is loaded after it, for better or worse
            return after
        if after.is_clean:
            after.note = f"it loads only after `import {self._torch.package}`"
        return min(alone, after, key=lambda attempt: attempt.trouble)

    def _through(self, subject: Object, companion: Object) -> list[Attempt]:
        first = (self._after_torch or self._python).fork().open(companion, companion.path)
        note = f"it loads as a dependency of {companion.name}, not on its own"
        return [self._attempt(each, note) for each in first.closure() if each.object is subject]

    def _after_its_package(self, subject: Object, path: str, failed: Attempt) -> Attempt:
        earlier = self.beforehand.helping(subject, failed)
        if not earlier:
            return failed
        process = (self._after_torch or self._python).fork()
        # Those that need fewer of the others come first, as they must in the package.
        for each in sorted(earlier, key=lambda each: len(each.object.library.needed)):
            process.open(each.object, each.object.path, for_everyone=each.for_everyone, rule=each.because)
        after = self._attempt(process.open(subject, path), note=f"it loads only after {earlier[0].because}")
        return min(failed, after, key=lambda attempt: attempt.trouble)

    def best(self, subject: Object, path: str, companions: Sequence[Object] = ()) -> Attempt:
        """`companions` are the files beside it that need it, and may bring what it lacks."""
        best = self._with_torch(subject, path, self._alone(subject, path))
        if not best.is_clean:
            best = self._after_its_package(subject, path, best)
        if best.is_clean:
            return best
        others = [attempt for companion in companions for attempt in self._through(subject, companion)]
        return min([best, *others], key=lambda attempt: attempt.trouble)
