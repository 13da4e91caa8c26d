"""Models of Python's C API, as far as an init function uses it to fill its module."""

import re
from collections.abc import Iterator

from ixprobe.formats.extensions import python_objects
from ixprobe.formats.extensions.python_objects import PythonObject
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Token, Word

# Every call of these must have been followed before a name is reported as absent.
FILLS_A_MODULE = re.compile(r"PyModule_(Add\w*|Create2|New\w*)|PyModuleDef_Init|PyImport_AddModule\w*")
# These are also used on objects other than modules, so only the calls along the walk's path count.
SETS_AN_ATTRIBUTE = re.compile(r"PyObject_SetAttr(String)?")
SETS_AN_ITEM = re.compile(r"PyDict_SetItem(String)?")
MAKES_A_FUNCTION = ("PyCFunction_NewEx", "PyCMethod_New")
MAKES_A_CLASS = ("PyType_Ready",)
# Given the module or its __dict__, these may add any name.
_MAY_ADD_ANY_NAME = re.compile(
    r"_?Py(Run_|Eval_Eval|Object_(Call|Vectorcall|GenericSet)|Dict_(Update|Merge|SetDefault)|Tuple_(Set|Pack)|_BuildValue)"
)
# NULL is a normal result of these, so their result is unknown instead of being some object.
_MAY_RETURN_NULL = re.compile(
    r"_?Py(Dict_Get|Iter_Next|Type_Lookup|Thread_|ThreadState_|GILState_|Sys_Get|State_Find|Eval_)"
)
_HAS_OUTPUT_ARGUMENTS = re.compile(r"Err_(Fetch|Normalize)|Ref$|AndSize$|Optional|Arg_")
_API = re.compile(r"_?Py[A-Z_]")
# Offsets in a PyModuleDef. A free-threaded build (without the GIL) has a longer object header before them.
_MODULE_NAME, _MODULE_METHODS, _MODULE_SLOTS = 40, 64, 72
_LONGER_HEADER = 16
_SLOT_CREATE, _SLOT_EXEC = 1, 2  # Py_mod_create, Py_mod_exec
_SPEC_ARGUMENT_INDEX = {"PyType_FromSpec": 0, "PyType_FromSpecWithBases": 0, "PyType_FromModuleAndSpec": 1}
_SPEC_ARGUMENT_INDEX |= {"PyType_FromMetaclass": 2}


def is_api(name: str) -> bool:
    """Tell whether a symbol's name looks like one of Python's C API."""
    return bool(_API.match(name))


def _definition_base(memory: Memory, definition: Word) -> Word:
    """Return the address that a PyModuleDef's offsets count from, shifted for a free-threaded build."""
    if isinstance(definition, int) and not memory.text(memory.field(definition, _MODULE_NAME)):
        return definition + _LONGER_HEADER
    return definition


def _module_slots(memory: Memory, definition: Word) -> Iterator[tuple[Word, Word]]:
    table = memory.field(_definition_base(memory, definition), _MODULE_SLOTS)
    return python_objects.slots(memory, table)


class PythonApi:
    """The models of the C API, and the Python objects that they have created during a walk."""

    def __init__(self) -> None:
        self.modules: list[PythonObject] = []
        self.definitions: list[Word] = []  # the PyModuleDefs of modules with multi-phase initialisation
        self.lost_names = 0  # the number of names set on an unknown object
        self._objects_by_pointer: dict[int | Token, PythonObject] = {}
        self._models: dict[str, Model] = {
            **dict.fromkeys(("PyModule_AddObject", "PyModule_AddObjectRef", "PyModule_Add"), self._set_by_text),
            **dict.fromkeys(("PyObject_SetAttrString", "PyDict_SetItemString"), self._set_by_text),
            **dict.fromkeys(("PyObject_SetAttr", "PyDict_SetItem", "PyObject_SetItem"), self._set_by_object),
            **dict.fromkeys(("PyModule_AddIntConstant", "PyModule_AddStringConstant"), self._add_constant),
            **dict.fromkeys(("PyObject_DelAttrString", "PyDict_DelItemString"), self._delete),
            **dict.fromkeys(("PyImport_AddModule", "PyImport_AddModuleRef"), lambda _: self._new_module()),
            **dict.fromkeys(("PyModule_New", "PyModule_NewObject"), lambda _: self._new_module()),
            **dict.fromkeys(("PyUnicode_FromString", "PyUnicode_InternFromString"), _string),
            **dict.fromkeys(("PyUnicode_FromStringAndSize", "PyUnicode_DecodeUTF8"), _string_of_size),
            **dict.fromkeys(("PyObject_Str", "PyStaticMethod_New", "PyClassMethod_New"), _first_argument),
            **dict.fromkeys(("PyInstanceMethod_New", "Py_NewRef", "Py_XNewRef"), _first_argument),
            **dict.fromkeys(MAKES_A_FUNCTION, lambda call: python_objects.function_at(call.memory, call.arguments[0])),
            **dict.fromkeys(_SPEC_ARGUMENT_INDEX, _type_from_spec),
            "PyModule_Create2": lambda call: self.module_from(call.memory, call.arguments[0]),
            "PyModuleDef_Init": self._note_definition,
            "PyModule_AddFunctions": self._add_functions,
            "PyModule_AddType": self._add_type,
            "PyModule_GetDict": lambda call: self._get_attribute(call.arguments[0], "__dict__"),
            "PyObject_GetAttrString": lambda call: self._get_attribute(call.arguments[0], call.text(1)),
            "PyObject_GetAttr": lambda call: self._get_attribute(call.arguments[0], _text_of(call.arguments[1])),
            "PyObject_HasAttrString": self._has_attribute,
            "PyType_Ready": self._type_ready,
            "PyList_New": lambda call: PythonObject("list", has_items=call.arguments[0] != 0),
            "PyList_Append": self._append,
            "PyErr_Occurred": lambda call: 0,
            "PyGILState_Check": lambda call: 1,
            "PyDict_New": lambda call: PythonObject("dict"),
            "PyDict_Contains": self._contains,
            "PyDict_Next": _next_item,
        }

    def model_named(self, name: str) -> Model | None:
        """Return the model of a C API function; None if the name is not part of the API."""
        if not is_api(name) or name.startswith("PyInit"):
            return None
        return self._models.get(name, self._default_model)

    def _default_model(self, call: Call) -> Word:
        """Model an API function that has no model of its own. Most return some new object."""
        if call.name == "PyObject_CallFunctionObjArgs" and _is_plain_dict(call.arguments[1]):
            return call.arguments[1]  # dict(x), where the walk could not tell that x is a dict already
        if _MAY_ADD_ANY_NAME.match(call.name):
            self.doubt_modules_in(call)
        if _HAS_OUTPUT_ARGUMENTS.search(call.name):
            for pointer in call.arguments[:4]:
                if call.memory.load(pointer) == 0:
                    call.memory.store(pointer, None)
        if _MAY_RETURN_NULL.match(call.name):
            return None
        return PythonObject()

    def doubt_modules_in(self, call: Call) -> None:
        """Count a doubt on each module that a call gets, by value or by reference, since it may add names to it."""
        arguments = call.arguments[:3]
        for value in {*arguments, *map(call.memory.load, arguments)}:
            if isinstance(value, PythonObject) and value.attribute_holder.kind == "module":
                value.attribute_holder.doubts += 1

    def _object_for(self, value: Word) -> PythonObject:
        """Return the Python object that a pointer stands for. A known pointer always gives the same object."""
        if isinstance(value, PythonObject):
            return value
        if isinstance(value, int | Token):
            return self._objects_by_pointer.setdefault(value, PythonObject())
        return PythonObject()

    def _new_module(self) -> PythonObject:
        self.modules.append(PythonObject("module"))
        return self.modules[-1]

    def module_from(self, memory: Memory, definition: Word) -> PythonObject:
        """Create a module with the functions that a PyModuleDef lists."""
        module = self._new_module()
        python_objects.add_methods(memory, module, memory.field(_definition_base(memory, definition), _MODULE_METHODS))
        return module

    @staticmethod
    def creator(memory: Memory, definition: Word) -> Word:
        """Return a PyModuleDef's Py_mod_create function; 0 if there is none."""
        for number, code in _module_slots(memory, definition):
            if number == _SLOT_CREATE:
                return code
        return 0

    @staticmethod
    def fillers(memory: Memory, definition: Word, module: PythonObject) -> Iterator[int]:
        """Yield a PyModuleDef's Py_mod_exec functions. Count a doubt on the module for each unreadable slot."""
        for number, code in _module_slots(memory, definition):
            if number == _SLOT_EXEC and isinstance(code, int):
                yield code
            elif number == _SLOT_EXEC or not isinstance(number, int):
                module.doubts += 1

    def _note_definition(self, call: Call) -> Word:
        self.definitions.append(call.arguments[0])
        return call.arguments[0]

    def set(self, target: Word, name: str | None, value: Word) -> Word:
        """Set an attribute, or delete it if the value is NULL. Return 0, the API's code for success."""
        if not isinstance(target, int | Token):
            if name is None or not name.startswith("__"):
                self.lost_names += 1
            return 0
        owner = self._object_for(target).attribute_holder
        new = self._object_for(value)
        if name is None:
            owner.doubts += 1
        elif name.startswith("__") and new.kind not in ("function", "dict"):
            pass  # such as __doc__, or an internal attribute of pybind11
        elif value == 0:
            owner.members.pop(name, None)
        else:
            old = owner.members.get(name)
            # pybind11 adds a function as an overload to the one that already has its name.
            if old and old is not new and old.kind == new.kind == "function" and old.name == new.name:
                new.overloads = old.overloads + new.overloads
            owner.members[name] = new
        return 0

    def _set_by_text(self, call: Call) -> Word:
        return self._set_from_arguments(call, call.text(1))

    def _set_by_object(self, call: Call) -> Word:
        return self._set_from_arguments(call, _text_of(call.arguments[1]))

    def _set_from_arguments(self, call: Call, name: str | None) -> Word:
        """Model a setter that takes (target, name, value). Items count only in a known dict."""
        target = call.arguments[0]
        is_a_known_dict = isinstance(target, PythonObject) and target.kind == "dict"
        if "SetItem" in call.name and not is_a_known_dict:
            return 0
        return self.set(target, name, call.arguments[2])

    def _add_constant(self, call: Call) -> Word:
        return self.set(call.arguments[0], call.text(1), PythonObject())

    def _delete(self, call: Call) -> Word:
        return self.set(call.arguments[0], call.text(1), 0)

    def _add_functions(self, call: Call) -> Word:
        if call.arguments[0] is None:
            self.lost_names += 1
        python_objects.add_methods(call.memory, self._object_for(call.arguments[0]), call.arguments[1])
        return 0

    def _add_type(self, call: Call) -> Word:
        self._note_type(call.memory, call.arguments[1])
        return self.set(call.arguments[0], self._object_for(call.arguments[1]).name, call.arguments[1])

    def _note_type(self, memory: Memory, value: Word) -> None:
        """Record that a pointer is a class. For a static type, also read its name and methods."""
        if isinstance(value, int) and self._object_for(value).kind != "class":
            self._objects_by_pointer[value] = python_objects.static_type_at(memory, value)
        elif isinstance(value, Token):
            self._object_for(value).kind = "class"

    def _type_ready(self, call: Call) -> Word:
        self._note_type(call.memory, call.arguments[0])
        return 0

    def _get_attribute(self, target: Word, name: str | None) -> Word:
        owner = self._object_for(target)
        if owner.kind == "dict" and name != "__contains__":  # a method such as `update` may add names
            owner.attribute_holder.doubts += 1
        if name == "__dict__":
            return PythonObject("dict", owner=owner)
        if name == "__name__" and owner.kind in ("function", "class"):
            return PythonObject("str", owner.name)
        return owner.members.get(name or "") or PythonObject()

    def _has_attribute(self, call: Call) -> Word:
        """Model hasattr. The answer is 0 only for a module whose names are all known."""
        owner = self._object_for(call.arguments[0])
        name = call.text(1)
        if name in owner.members:
            return 1
        if owner.kind == "module" and name and not name.startswith("__") and not owner.doubts:
            return 0
        return None

    def _contains(self, call: Call) -> Word:
        """Model PyDict_Contains. This is the first import, so a cache holds only what the walk put there."""
        dictionary = self._object_for(call.arguments[0])
        return int(_text_of(call.arguments[1]) in dictionary.attribute_holder.members)

    def _append(self, call: Call) -> Word:
        self._object_for(call.arguments[0]).has_items = True
        return 0


def _is_plain_dict(value: Word) -> bool:
    """Tell whether a value is a dict other than an object's __dict__."""
    return isinstance(value, PythonObject) and value.kind == "dict" and not value.owner


def _next_item(call: Call) -> Word:
    """Model PyDict_Next, with which an enum copies its values into its module."""
    items, counter, key, value = call.arguments[:4]
    index = call.memory.load(counter)
    is_known = isinstance(items, PythonObject) and _is_plain_dict(items) and not items.doubts
    if not is_known or not isinstance(items, PythonObject) or not isinstance(index, int):
        call.memory.store(counter, None)
        call.memory.store(key, None)
        call.memory.store(value, None)
        return None
    if index >= len(items.members):
        return 0
    name, member = list(items.members.items())[index]
    call.memory.store(counter, index + 1)
    call.memory.store(key, PythonObject("str", name))
    call.memory.store(value, member)
    return 1


def _first_argument(call: Call) -> Word:
    return call.arguments[0]


def _string(call: Call) -> Word:
    return PythonObject("str", call.text(0))


def _string_of_size(call: Call) -> Word:
    text = call.memory.known_bytes(call.arguments[0], call.arguments[1])
    if text is None:
        return PythonObject("str")
    return PythonObject("str", text.decode(errors="replace"))


def _text_of(value: Word) -> str | None:
    """Return the text of a Python str; None if it is unknown or the value is not a str."""
    if isinstance(value, PythonObject) and value.kind == "str":
        return value.name
    return None


def _type_from_spec(call: Call) -> Word:
    return python_objects.type_from_spec(call.memory, call.arguments[_SPEC_ARGUMENT_INDEX[call.name]])
