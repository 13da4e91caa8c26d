"""Find the torch ops that C++ source defines with TORCH_LIBRARY and its variants."""

import re

_COMMENT = re.compile(r"//.*|/\*(?s:.*?)(?:\*/|\Z)")
_BLOCK = re.compile(r"\b\w*TORCH_LIBRARY\w*\s*\(\s*([^,]*),")
_DEFINITION = re.compile(r'\.def\(\s*(?:\w+\(\s*)?"(?:\w+::)?(\w+)')
_BY_A_MACRO = re.compile(r".*([A-Z_]{5}|\().*")


def defined_ops(text: str) -> set[str]:
    """Return each op as namespace::name. The namespace is `*` where a macro of the build gives it."""
    _, *pieces = _BLOCK.split(_COMMENT.sub("", text))
    ops: set[str] = set()
    for namespace, body in zip(pieces[::2], pieces[1::2], strict=True):
        name = "*" if _BY_A_MACRO.fullmatch(namespace.strip()) else namespace.strip()
        ops.update(f"{name}::{op}" for op in _DEFINITION.findall(body))
    return ops
