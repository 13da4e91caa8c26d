"""Walking all that runs when a file is loaded and imported, with a reader for each thing that it may register."""

import re
from collections.abc import Iterable
from functools import cached_property

from ixprobe.formats.extensions import c_library, kernels, python_api, std_string, torch_ops
from ixprobe.formats.extensions.pybind11 import OWN_TYPES_MARK, Pybind11
from ixprobe.formats.extensions.python_objects import PythonObject
from ixprobe.formats.machine.blocks import Blocks
from ixprobe.formats.machine.image import Image
from ixprobe.formats.machine.interpreter import Call, Model, Walk
from ixprobe.formats.machine.processor import STACK_CANARY
from ixprobe.formats.machine.references import References
from ixprobe.formats.machine.values import Word
from ixprobe.support import c_runtime
from ixprobe.support.graphs import closure

_CXX_RUNTIME = re.compile(r"_ZN?K?(S[tsaiod]|9__gnu_cxx)|_Z(n[wa]|d[la])|__cxa_|_Unwind_|__dynamic_cast|__tls_get_addr")
_ASKS_THE_HOST = re.compile(r"(secure_)?getenv|access|f?stat(64)?|f?open(64)?|dlopen|dlsym|sysconf|getauxval")


def _is_of_a_runtime(name: str) -> bool:
    return bool(_CXX_RUNTIME.match(name)) or python_api.is_api(name) or c_runtime.has(name)


class StartUp:
    def __init__(self, image: Image) -> None:
        self.image = image
        marks = set(image.texts_holding(OWN_TYPES_MARK))
        self.references = References(image, texts=marks)
        self.blocks = Blocks(image, self.references.stubs)
        self.python = python_api.PythonApi()
        self.ops = torch_ops.TorchOps(image)
        self.kernels = kernels.Kernels(image)
        self._function_makers = self._callers_of(python_api.MAKES_A_FUNCTION)
        class_makers = self._callers_of(python_api.MAKES_A_CLASS)
        self._pybind11 = Pybind11(
            image,
            self.python,
            function_makers=self._function_makers,
            class_makers=class_makers,
        )
        self._models: dict[str, Model | None] = {}
        registering = self._registering()
        # Any use of pybind11 may lead to these, and they name nothing in a module.
        marked = {user for mark in marks for user in self.references.users(mark)} & class_makers
        self._own_type_makers = marked - registering - closure(self._function_makers, self.references.callers)
        self._walk = self._new_walk(registering)
        self._seed_runtime_data()

    def _imports(self, *patterns: re.Pattern[str]) -> set[int]:
        imports = self.image.imports
        return {address for address, name in imports.items() if any(each.fullmatch(name) for each in patterns)}

    def _callers_of(self, names: Iterable[str]) -> set[int]:
        targets = self._imports(re.compile("|".join(names)))
        return {caller for target in targets for caller in self.references.callers(target)}

    def _registering(self) -> set[int]:
        sinks = self._imports(python_api.FILLS_A_MODULE, torch_ops.DEFINES, torch_ops.IMPLEMENTS, kernels.REGISTERS)
        return closure(sinks, self.references.callers)

    def _setting_attributes(self) -> set[int]:
        sinks = self._imports(python_api.SETS_AN_ATTRIBUTE)
        if "PyModule_GetDict" in self.image.imports.values():
            sinks |= self._imports(python_api.SETS_AN_ITEM)
        pybind11s = self._own_type_makers | self._function_makers
        return closure(sinks, lambda function: self.references.callers(function) - pybind11s)

    def _new_walk(self, registering: set[int]) -> Walk:
        noted = registering | self._setting_attributes()
        leading = noted | self._function_makers
        registrars = closure(leading, lambda function: self.references.users(function) - self._own_type_makers)
        return Walk(self.image, self.blocks, self, registrars=registrars, noted=noted)

    def _seed_runtime_data(self) -> None:
        for address, name in self.image.imports.items():
            if name == "__stack_chk_guard":
                self._walk.memory.store(address, STACK_CANARY)
            elif name == std_string.OLD_EMPTY_STRING:
                self._walk.memory.fill(address, 0, 32)

    def _model_named(self, call: Call) -> Model | None:
        name = call.name
        if name not in self._models:
            self._models[name] = (
                self.ops.model_named(name)
                or self.kernels.model_named(name)
                or std_string.model_named(name)
                or c_library.model_named(name, is_imported=call.target in self.image.imports)
                or (self.python.model_named(name) if call.target in self.image.imports else None)
            )
        return self._models[name]

    def model_of(self, call: Call) -> Model | None:
        model = self._model_named(call) or self._pybind11.model_of(call) or self.kernels.model_of(call)
        if model is None and call.target in self._own_type_makers:
            return c_library.does_nothing
        return model

    @cached_property
    def _leading_elsewhere(self) -> set[int]:
        """The imports from other libraries than the runtimes, and what calls those."""
        foreign = [address for address, name in self.image.imports.items() if not _is_of_a_runtime(name)]
        return closure(foreign, self.references.callers)

    def on_unfollowed(self, call: Call) -> None:
        if call.target is None or call.target in self._leading_elsewhere:
            self.python.doubt_modules_in(call)

    def is_condition_of_the_host(self, name: str) -> bool:
        return bool(_ASKS_THE_HOST.fullmatch(name)) or not _is_of_a_runtime(name)

    def _registering_only_kernels(self) -> set[int]:
        """The compiler writes a start-up function of its own for that."""
        of_kernels = closure(self._imports(kernels.REGISTERS), self.references.callers)
        others = self._imports(python_api.FILLS_A_MODULE, torch_ops.DEFINES, torch_ops.IMPLEMENTS)
        return of_kernels - closure(others, self.references.users)

    def load(self, *, with_kernels: bool) -> None:
        skipped = set() if with_kernels else self._registering_only_kernels()
        for initializer in self.image.initializers:
            if initializer not in skipped:
                self._walk.run(initializer)

    def _made_in_two_phases(self, definition: Word) -> PythonObject:
        python, memory = self.python, self._walk.memory
        module = python.module_from(memory, definition)
        creator = python.creator(memory, definition)
        if isinstance(creator, int) and creator:
            self._walk.run(creator, PythonObject(), definition)
        is_plain = creator == 0 or any(not each.members for each in python.modules[1:])
        if not is_plain:
            module.doubts += 1
        for filler in python.fillers(memory, definition, module):
            self._walk.run(filler, module)
        return module

    def import_module(self, init: int) -> PythonObject | None:
        python = self.python
        python.modules, python.definitions = [], []
        result = self._walk.run(init)
        if isinstance(result, PythonObject) and result.kind == "module":
            return result
        if python.definitions:
            return self._made_in_two_phases(python.definitions[0])
        for module in python.modules[:1]:  # the walk did not see it returned
            module.doubts += 1
            return module
        return None

    def _missed_sites(self, targets: set[int], *, but_in: set[int]) -> set[int]:
        """The calls that lead to a target and that the walk never came to."""
        leading = closure(targets, lambda function: self.references.callers(function) - but_in)
        callers = leading - self.image.imports.keys()
        sites = {site for function in callers for site in self.references.sites_in(function, calling=leading)}
        return sites - self._walk.visited_sites

    def missed_op_sites(self) -> int:
        return len(self._missed_sites(self._imports(torch_ops.DEFINES), but_in=set()))

    def missed_kernel_sites(self) -> int:
        return len(self._missed_sites(self._imports(kernels.REGISTERS), but_in=set())) + self.kernels.unread

    def missed_module_sites(self, entries: Iterable[int]) -> int:
        """Code that only runs when a function is called, from `entries` on, is no part of the import."""
        walked = {self.image.function_around(site - 1).start for site in self._walk.visited_sites}
        only_later = closure(entries, self.references.used_by) - walked
        filling = self._imports(python_api.FILLS_A_MODULE) | self._pybind11.class_registrars
        missed = self._missed_sites(filling, but_in=only_later) | self._walk.sites_passed_over
        return len(missed) + len(self._walk.unfinished) + self.python.lost_names
