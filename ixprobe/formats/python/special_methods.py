"""The special methods that Python calls for a piece of syntax or a builtin, after its "Data model" chapter."""

import ast

Methods = tuple[str, ...]

ITERATION = ("__iter__", "__next__", "__aiter__", "__anext__")
CONTEXT = ("__enter__", "__exit__", "__aenter__", "__aexit__")
TRUTH = ("__bool__", "__len__")
_TEXT = ("__str__", "__repr__")
FORMATTING = ("__format__", *_TEXT)

_ARITHMETIC = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.MatMult: "matmul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
}
OF_UNARY: dict[type, Methods] = {
    ast.USub: ("__neg__",),
    ast.UAdd: ("__pos__",),
    ast.Invert: ("__invert__",),
    ast.Not: TRUTH,
}
OF_COMPARISON: dict[type, Methods] = {
    ast.Eq: ("__eq__",),
    ast.NotEq: ("__ne__", "__eq__"),
    ast.Lt: ("__lt__",),
    ast.LtE: ("__le__",),
    ast.Gt: ("__gt__",),
    ast.GtE: ("__ge__",),
}
# By the name of a builtin, the methods that it calls on its first argument.
OF_BUILTIN: dict[str, Methods] = {
    **{name: (f"__{name}__",) for name in "abs float hash int len next repr reversed round".split()},
    **dict.fromkeys("all any enumerate iter list max min set sorted sum tuple zip".split(), ITERATION),
    "bool": TRUTH,
    "format": FORMATTING,
    "print": _TEXT,
    "str": _TEXT,
}


def of_left_operand(operator: ast.operator) -> Methods:
    return (f"__{_ARITHMETIC[type(operator)]}__",)


def of_right_operand(operator: ast.operator) -> Methods:
    return (f"__r{_ARITHMETIC[type(operator)]}__",)


def in_place(operator: ast.operator) -> Methods:
    """Return the methods behind an augmented assignment, such as `+=`."""
    return (f"__i{_ARITHMETIC[type(operator)]}__", *of_left_operand(operator))
