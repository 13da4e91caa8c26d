"""Emulate the code that runs when a library is loaded and imported, and send each call to its model."""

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
_DEPENDS_ON_HOST = re.compile(r"(secure_)?getenv|access|f?stat(64)?|f?open(64)?|dlopen|dlsym|sysconf|getauxval")


def _is_runtime_symbol(name: str) -> bool:
    """Tell whether a symbol belongs to the C library, the C++ runtime or Python's C API."""
    return bool(_CXX_RUNTIME.match(name)) or python_api.is_api(name) or c_runtime.has(name)


class StartUp:
    """The emulation of one library's start-up code. It is the walk's observer, and owns all the models."""

    def __init__(self, image: Image) -> None:
        self.image = image
        marks = set(image.strings_containing(OWN_TYPES_MARK))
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
        registering = self._registering_functions()
        self._own_type_makers = self._find_own_type_makers(marks, class_makers) - registering
        self._walk = self._new_walk(registering)
        self._seed_runtime_data()

    def _find_own_type_makers(self, marks: set[int], class_makers: set[int]) -> set[int]:
        """Return the functions that create pybind11's internal types.

        Any use of pybind11 may lead to them, but they add no name to a module, so the walk skips them.
        """
        mark_users: set[int] = set()
        for mark in marks:
            mark_users |= self.references.users(mark)
        return (mark_users & class_makers) - closure(self._function_makers, self.references.callers)

    def _imports_matching(self, *patterns: re.Pattern[str]) -> set[int]:
        """Return the addresses of the imports whose names match one of the patterns."""
        addresses = set()
        for address, name in self.image.imports.items():
            if any(pattern.fullmatch(name) for pattern in patterns):
                addresses.add(address)
        return addresses

    def _callers_of(self, names: Iterable[str]) -> set[int]:
        """Return the functions that directly call one of the named imports."""
        callers: set[int] = set()
        for target in self._imports_matching(re.compile("|".join(names))):
            callers |= self.references.callers(target)
        return callers

    def _registering_functions(self) -> set[int]:
        """Return the imports that register a module name, an op or a kernel, and all their transitive callers."""
        sinks = self._imports_matching(
            python_api.FILLS_A_MODULE, torch_ops.DEFINES, torch_ops.IMPLEMENTS, kernels.REGISTERS
        )
        return closure(sinks, self.references.callers)

    def _attribute_setters(self) -> set[int]:
        """Return the imports that set an attribute, and their transitive callers outside pybind11's internals."""
        sinks = self._imports_matching(python_api.SETS_AN_ATTRIBUTE)
        if "PyModule_GetDict" in self.image.imports.values():
            sinks |= self._imports_matching(python_api.SETS_AN_ITEM)
        pybind11_internals = self._own_type_makers | self._function_makers
        return closure(sinks, lambda function: self.references.callers(function) - pybind11_internals)

    def _new_walk(self, registering: set[int]) -> Walk:
        noted = registering | self._attribute_setters()
        leading = noted | self._function_makers
        registrars = closure(leading, lambda function: self.references.users(function) - self._own_type_makers)
        return Walk(self.image, self.blocks, self, registrars=registrars, noted=noted)

    def _seed_runtime_data(self) -> None:
        """Give values to the imported variables that start-up code reads."""
        for address, name in self.image.imports.items():
            if name == "__stack_chk_guard":
                self._walk.memory.store(address, STACK_CANARY)
            elif name == std_string.OLD_EMPTY_STRING:
                self._walk.memory.fill(address, 0, 32)

    def _find_model_by_name(self, call: Call) -> Model | None:
        name = call.name
        is_imported = call.target in self.image.imports
        model = (
            self.ops.model_named(name)
            or self.kernels.model_named(name)
            or std_string.model_named(name)
            or c_library.model_named(name, is_imported=is_imported)
        )
        if model is None and is_imported:
            return self.python.model_named(name)
        return model

    def model_of(self, call: Call) -> Model | None:
        """Return the model for a call, chosen by the function's name or else by the call's arguments."""
        if call.name not in self._models:
            self._models[call.name] = self._find_model_by_name(call)
        model = self._models[call.name] or self._pybind11.model_of(call) or self.kernels.model_of(call)
        if model is None and call.target in self._own_type_makers:
            return c_library.does_nothing
        return model

    @cached_property
    def _reaching_other_libraries(self) -> set[int]:
        """The imports from libraries other than the runtimes, and their transitive callers."""
        foreign = [address for address, name in self.image.imports.items() if not _is_runtime_symbol(name)]
        return closure(foreign, self.references.callers)

    def on_unfollowed(self, call: Call) -> None:
        if call.target is None or call.target in self._reaching_other_libraries:
            self.python.doubt_modules_in(call)

    def may_depend_on_host(self, name: str) -> bool:
        return bool(_DEPENDS_ON_HOST.fullmatch(name)) or not _is_runtime_symbol(name)

    def _kernel_only_registrars(self) -> set[int]:
        """Return the functions that register kernels and nothing else. The compiler generates such constructors."""
        kernel_registrars = closure(self._imports_matching(kernels.REGISTERS), self.references.callers)
        others = self._imports_matching(python_api.FILLS_A_MODULE, torch_ops.DEFINES, torch_ops.IMPLEMENTS)
        return kernel_registrars - closure(others, self.references.users)

    def load(self, *, with_kernels: bool) -> None:
        """Emulate the static constructors, as dlopen would run them."""
        skipped = set() if with_kernels else self._kernel_only_registrars()
        for initializer in self.image.initializers:
            if initializer not in skipped:
                self._walk.run(initializer)

    def _run_multi_phase_init(self, definition: Word) -> PythonObject:
        """Create a module from its PyModuleDef and run its slots, as Python does for multi-phase initialisation."""
        python = self.python
        memory = self._walk.memory
        module = python.module_from(memory, definition)
        creator = python.creator(memory, definition)
        if isinstance(creator, int) and creator:
            self._walk.run(creator, PythonObject(), definition)
        # A Py_mod_create function may return any object, so it is trusted only if it created an empty module.
        is_plain = creator == 0 or any(not created.members for created in python.modules[1:])
        if not is_plain:
            module.doubts += 1
        for filler in python.fillers(memory, definition, module):
            self._walk.run(filler, module)
        return module

    def import_module(self, init: int) -> PythonObject | None:
        """Emulate a PyInit_ function, and return its module; None if the walk found no module."""
        python = self.python
        python.modules = []
        python.definitions = []
        result = self._walk.run(init)
        if isinstance(result, PythonObject) and result.kind == "module":
            return result
        if python.definitions:
            return self._run_multi_phase_init(python.definitions[0])
        if python.modules:  # the walk saw a module created, but not returned
            module = python.modules[0]
            module.doubts += 1
            return module
        return None

    def _missed_sites(self, targets: set[int], *, excluded: set[int]) -> set[int]:
        """Return the call sites that lead to a target and that the walk never reached, outside excluded functions."""
        leading = closure(targets, lambda function: self.references.callers(function) - excluded)
        sites: set[int] = set()
        for function in leading - self.image.imports.keys():
            sites.update(self.references.sites_in(function, calling=leading))
        return sites - self._walk.visited_sites

    def missed_op_sites(self) -> int:
        """Count the call sites that may define an op and that the walk never reached."""
        return len(self._missed_sites(self._imports_matching(torch_ops.DEFINES), excluded=set()))

    def missed_kernel_sites(self) -> int:
        """Count the kernel registrations that the walk never reached or could not read."""
        return len(self._missed_sites(self._imports_matching(kernels.REGISTERS), excluded=set())) + self.kernels.unread

    def missed_module_sites(self, entries: Iterable[int]) -> int:
        """Count the places that may add a name to a module and that the walk missed or could not read.

        `entries` are the module's bound functions. Code that only they reach does not run at import, and is left out.
        """
        walked = {self.image.function_around(site - 1).start for site in self._walk.visited_sites}
        call_time_only = closure(entries, self.references.used_by) - walked
        filling = self._imports_matching(python_api.FILLS_A_MODULE) | self._pybind11.class_registrars
        missed = self._missed_sites(filling, excluded=call_time_only) | self._walk.skipped_sites
        return len(missed) + len(self._walk.unfinished) + self.python.lost_names
