"""Python's C API, as an init function uses it to fill its module."""

import re
from collections.abc import Iterator

from ixprobe.formats.extensions import python_objects
from ixprobe.formats.extensions.python_objects import PythonObject
from ixprobe.formats.machine.interpreter import Call, Model
from ixprobe.formats.machine.memory import Memory
from ixprobe.formats.machine.values import Token, Word

# Every call of these must have been followed before a name is called absent.
FILLS_A_MODULE = re.compile(r"PyModule_(Add\w*|Create2|New\w*)|PyModuleDef_Init|PyImport_AddModule\w*")
# These also serve any other object, so only the calls on the walk's way count.
SETS_AN_ATTRIBUTE = re.compile(r"PyObject_SetAttr(String)?")
SETS_AN_ITEM = re.compile(r"PyDict_SetItem(String)?")
MAKES_A_FUNCTION = ("PyCFunction_NewEx", "PyCMethod_New")
MAKES_A_CLASS = ("PyType_Ready",)
# Given the module or its __dict__, these may add any name.
_HANDS_ON = re.compile(
    r"_?Py(Run_|Eval_Eval|Object_(Call|Vectorcall|GenericSet)|Dict_(Update|Merge|SetDefault)|Tuple_(Set|Pack)|_BuildValue)"
)
# Null is a usual result of these, so they give no object that is known to be there.
_MAY_GIVE_NULL = re.compile(
    r"_?Py(Dict_Get|Iter_Next|Type_Lookup|Thread_|ThreadState_|GILState_|Sys_Get|State_Find|Eval_)"
)
_HAS_OUTPUTS = re.compile(r"Err_(Fetch|Normalize)|Ref$|AndSize$|Optional|Arg_")
_API = re.compile(r"_?Py[A-Z_]")
# From the start of a PyModuleDef. A build without the GIL has a longer header before them.
_MODULE_NAME, _MODULE_METHODS, _MODULE_SLOTS = 40, 64, 72
_LONGER_HEADER = 16
_SLOT_CREATE, _SLOT_EXEC = 1, 2
_PLACE_OF_SPEC = {"PyType_FromSpec": 0, "PyType_FromSpecWithBases": 0, "PyType_FromModuleAndSpec": 1}
_PLACE_OF_SPEC |= {"PyType_FromMetaclass": 2}


def is_api(name: str) -> bool:
    return bool(_API.match(name))


def _fields_of(memory: Memory, definition: Word) -> Word:
    if isinstance(definition, int) and not memory.text(memory.field(definition, _MODULE_NAME)):
        return definition + _LONGER_HEADER
    return definition


class PythonApi:
    def __init__(self) -> None:
        self.modules: list[PythonObject] = []
        self.definitions: list[Word] = []  # those of modules that Python makes, and then has filled
        self.lost_names = 0  # set on an object that the walk had lost track of
        self._others: dict[int | Token, PythonObject] = {}
        self._models: dict[str, Model] = {
            **dict.fromkeys(("PyModule_AddObject", "PyModule_AddObjectRef", "PyModule_Add"), self._set_by_text),
            **dict.fromkeys(("PyObject_SetAttrString", "PyDict_SetItemString"), self._set_by_text),
            **dict.fromkeys(("PyObject_SetAttr", "PyDict_SetItem", "PyObject_SetItem"), self._set_by_object),
            **dict.fromkeys(("PyModule_AddIntConstant", "PyModule_AddStringConstant"), self._add_constant),
            **dict.fromkeys(("PyObject_DelAttrString", "PyDict_DelItemString"), self._delete),
            **dict.fromkeys(("PyImport_AddModule", "PyImport_AddModuleRef"), lambda _: self._module()),
            **dict.fromkeys(("PyModule_New", "PyModule_NewObject"), lambda _: self._module()),
            **dict.fromkeys(("PyUnicode_FromString", "PyUnicode_InternFromString"), _string),
            **dict.fromkeys(("PyUnicode_FromStringAndSize", "PyUnicode_DecodeUTF8"), _string_of_size),
            **dict.fromkeys(("PyObject_Str", "PyStaticMethod_New", "PyClassMethod_New"), _its_argument),
            **dict.fromkeys(("PyInstanceMethod_New", "Py_NewRef", "Py_XNewRef"), _its_argument),
            **dict.fromkeys(MAKES_A_FUNCTION, lambda call: python_objects.function_at(call.memory, call.arguments[0])),
            **dict.fromkeys(_PLACE_OF_SPEC, _type_from_spec),
            "PyModule_Create2": lambda call: self.module_from(call.memory, call.arguments[0]),
            "PyModuleDef_Init": self._note_definition,
            "PyModule_AddFunctions": self._add_functions,
            "PyModule_AddType": self._add_type,
            "PyModule_GetDict": lambda call: self._get(call.arguments[0], "__dict__"),
            "PyObject_GetAttrString": lambda call: self._get(call.arguments[0], call.text(1)),
            "PyObject_GetAttr": lambda call: self._get(call.arguments[0], _text_of(call.arguments[1])),
            "PyObject_HasAttrString": self._has,
            "PyType_Ready": self._ready,
            "PyList_New": lambda call: PythonObject("list", has_items=call.arguments[0] != 0),
            "PyList_Append": self._append,
            "PyErr_Occurred": lambda call: 0,
            "PyGILState_Check": lambda call: 1,
            "PyDict_New": lambda call: PythonObject("dict"),
            "PyDict_Contains": self._contains,
            "PyDict_Next": _next_item,
        }

    def model_named(self, name: str) -> Model | None:
        if not is_api(name) or name.startswith("PyInit"):
            return None
        return self._models.get(name, self._any_other)

    def _any_other(self, call: Call) -> Word:
        given = call.arguments[1]
        if (
            call.name == "PyObject_CallFunctionObjArgs"
            and isinstance(given, PythonObject)
            and given.kind == "dict"
            and not given.owner
        ):
            return given  # dict(x), where the walk could not tell that x is one already
        if _HANDS_ON.match(call.name):
            self.doubt_modules_in(call)
        for pointer in call.arguments[:4] if _HAS_OUTPUTS.search(call.name) else ():
            if call.memory.load(pointer) == 0:
                call.memory.store(pointer, None)
        if _MAY_GIVE_NULL.match(call.name):
            return None
        return PythonObject()

    def doubt_modules_in(self, call: Call) -> None:
        """Code that is not followed may add names to a module that it is given, by value or by reference."""
        given = call.arguments[:3]
        for value in {*given, *map(call.memory.load, given)}:
            if isinstance(value, PythonObject) and (value.owner or value).kind == "module":
                (value.owner or value).doubts += 1

    def _object(self, value: Word) -> PythonObject:
        if isinstance(value, PythonObject):
            return value
        if isinstance(value, int | Token):
            return self._others.setdefault(value, PythonObject())
        return PythonObject()

    def _module(self) -> PythonObject:
        self.modules.append(PythonObject("module"))
        return self.modules[-1]

    def module_from(self, memory: Memory, definition: Word) -> PythonObject:
        module = self._module()
        python_objects.add_methods(memory, module, memory.field(_fields_of(memory, definition), _MODULE_METHODS))
        return module

    @staticmethod
    def creator(memory: Memory, definition: Word) -> Word:
        """The function that makes the module object in Python's place; 0 if there is none."""
        slots = python_objects.slots(memory, memory.field(_fields_of(memory, definition), _MODULE_SLOTS))
        return next((code for number, code in slots if number == _SLOT_CREATE), 0)

    @staticmethod
    def fillers(memory: Memory, definition: Word, module: PythonObject) -> Iterator[int]:
        """The functions that Python calls with the new module."""
        for number, code in python_objects.slots(memory, memory.field(_fields_of(memory, definition), _MODULE_SLOTS)):
            if number == _SLOT_EXEC and isinstance(code, int):
                yield code
            elif number == _SLOT_EXEC or not isinstance(number, int):
                module.doubts += 1

    def _note_definition(self, call: Call) -> Word:
        self.definitions.append(call.arguments[0])
        return call.arguments[0]

    def set(self, target: Word, name: str | None, value: Word) -> Word:
        if not isinstance(target, int | Token):
            self.lost_names += not (name or "").startswith("__")
            return 0
        owner = self._object(target)
        owner, new = owner.owner or owner, self._object(value)
        if name is None:
            owner.doubts += 1
        elif name.startswith("__") and new.kind not in ("function", "dict"):
            pass  # such as __doc__, or a note of pybind11's own
        elif value == 0:
            owner.members.pop(name, None)
        else:
            old = owner.members.get(name)
            # pybind11 chains a function to the one that had its name.
            if old and old is not new and old.kind == new.kind == "function" and old.name == new.name:
                new.overloads = old.overloads + new.overloads
            owner.members[name] = new
        return 0

    def _set_by_text(self, call: Call) -> Word:
        return self._set_as_called(call, call.text(1))

    def _set_by_object(self, call: Call) -> Word:
        return self._set_as_called(call, _text_of(call.arguments[1]))

    def _set_as_called(self, call: Call, name: str | None) -> Word:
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
        self.lost_names += call.arguments[0] is None
        python_objects.add_methods(call.memory, self._object(call.arguments[0]), call.arguments[1])
        return 0

    def _add_type(self, call: Call) -> Word:
        self._note_type(call.memory, call.arguments[1])
        return self.set(call.arguments[0], self._object(call.arguments[1]).name, call.arguments[1])

    def _note_type(self, memory: Memory, value: Word) -> None:
        if isinstance(value, int) and self._object(value).kind != "class":
            self._others[value] = python_objects.static_type_at(memory, value)
        elif isinstance(value, Token):
            self._object(value).kind = "class"

    def _ready(self, call: Call) -> Word:
        self._note_type(call.memory, call.arguments[0])
        return 0

    def _get(self, target: Word, name: str | None) -> Word:
        owner = self._object(target)
        if owner.kind == "dict" and name != "__contains__":  # such as `update`
            (owner.owner or owner).doubts += 1
        if name == "__dict__":
            return PythonObject("dict", owner=owner)
        if name == "__name__" and owner.kind in ("function", "class"):
            return PythonObject("str", owner.name)
        return owner.members.get(name or "") or PythonObject()

    def _has(self, call: Call) -> Word:
        owner, name = self._object(call.arguments[0]), call.text(1)
        if name in owner.members:
            return 1
        if owner.kind == "module" and name and not name.startswith("__") and not owner.doubts:
            return 0
        return None

    def _contains(self, call: Call) -> Word:
        """This is the first import, so the caches that it asks are empty."""
        asked = self._object(call.arguments[0])
        return int(_text_of(call.arguments[1]) in (asked.owner or asked).members)

    def _append(self, call: Call) -> Word:
        self._object(call.arguments[0]).has_items = True
        return 0


def _next_item(call: Call) -> Word:
    """An enum copies its values into its module so."""
    items, counter, key, value = call.arguments[:4]
    place = call.memory.load(counter)
    is_known = isinstance(items, PythonObject) and items.kind == "dict" and not items.doubts and not items.owner
    if not is_known or not isinstance(items, PythonObject) or not isinstance(place, int):
        call.memory.store(counter, None)
        call.memory.store(key, None)
        call.memory.store(value, None)
        return None
    if place >= len(items.members):
        return 0
    name, member = list(items.members.items())[place]
    call.memory.store(counter, place + 1)
    call.memory.store(key, PythonObject("str", name))
    call.memory.store(value, member)
    return 1


def _its_argument(call: Call) -> Word:
    return call.arguments[0]


def _string(call: Call) -> Word:
    return PythonObject("str", call.text(0))


def _string_of_size(call: Call) -> Word:
    text = call.memory.known_bytes(call.arguments[0], call.arguments[1])
    if text is None:
        return PythonObject("str")
    return PythonObject("str", text.decode(errors="replace"))


def _text_of(value: Word) -> str | None:
    if isinstance(value, PythonObject) and value.kind == "str":
        return value.name
    return None


def _type_from_spec(call: Call) -> Word:
    return python_objects.type_from_spec(call.memory, call.arguments[_PLACE_OF_SPEC[call.name]])
