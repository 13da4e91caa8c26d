"""The public top-level modules of the standard library, for any Python from 3.8 on.

The running Python lists its own. The tables hold the differences between releases, from each one's "What's New".
"""

import sys

from ixprobe.support.text import version_key

_ADDED_IN = {
    (3, 9): "graphlib zoneinfo",
    (3, 11): "tomllib",
    (3, 14): "annotationlib compression",
}
_REMOVED_IN = {
    (3, 9): "dummy_threading",
    (3, 10): "formatter parser symbol",
    (3, 11): "binhex",
    (3, 12): "asynchat asyncore distutils imp smtpd",
    (3, 13): "aifc audioop cgi cgitb chunk crypt imghdr lib2to3 mailcap msilib nis nntplib ossaudiodev pipes sndhdr"
    " spwd sunau telnetlib uu xdrlib",
}


def _release_by_module(table: dict[tuple[int, int], str]) -> dict[str, tuple[int, int]]:
    return {module: release for release, modules in table.items() for module in modules.split()}


_FIRST_WITH = _release_by_module(_ADDED_IN)
_FIRST_WITHOUT = _release_by_module(_REMOVED_IN)


def has(module: str, version: str | None = None) -> bool:
    """Tell whether the standard library of this version of Python has a module. Without one, whether any has."""
    if module in _FIRST_WITH:
        return version is None or version_key(version) >= _FIRST_WITH[module]
    if module in _FIRST_WITHOUT:
        return version is None or version_key(version) < _FIRST_WITHOUT[module]
    return module in sys.stdlib_module_names
