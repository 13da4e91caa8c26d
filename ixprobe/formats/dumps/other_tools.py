"""Rewrite a line of `objdump -T` or `readelf --dyn-syms` as `nm -D -S` would print it."""

import re

_OBJDUMP = re.compile(
    r"(?P<address>[0-9a-f]{8,16}) (?P<scope>[lgu! ])(?P<weak>[w ])[C ][W ](?P<indirect>[iI ])[Dd ](?P<type>[FfO ]) "
    r"(?P<section>\S+)\s+(?P<size>[0-9a-f]{8,16}) (?P<rest>.+)"
)
# The version has a column of its own, in brackets if it is not the default. A file without versions has no column.
_OBJDUMP_NAME = re.compile(r"(?: (?P<default>\S+) +|\((?P<other>\S+)\) +| *)(?:\.protected )?(?P<name>\S.*)")
_READELF = re.compile(
    r"\s*\d+: (?P<address>[0-9a-f]{8,16}) +(?P<size>0x[0-9a-f]{1,16}|\d{1,18}) (?P<type>[A-Z]+) +(?P<binding>[A-Z]+) +"
    r"(?P<visibility>[A-Z]+) +(?:\[[^\]]*\] +)?(?P<section>\w+)(?: (?P<name>.*?))?(?: \(\d+\))?"
)
_LOCAL_LETTER = "t"


def _nm_letter(*, is_import: bool, binding: str, kind: str) -> str:
    """Return nm's type letter for a symbol. `binding` and `kind` are spelled as readelf prints them."""
    if binding == "LOCAL":
        return _LOCAL_LETTER
    if binding == "WEAK":
        letter = "V" if kind == "OBJECT" else "W"
        return letter.lower() if is_import else letter
    if is_import:
        return "U"
    if binding == "UNIQUE":
        return "u"
    return {"FUNC": "T", "IFUNC": "i", "NOTYPE": "T"}.get(kind, "D")


def _objdump_binding(row: re.Match[str]) -> str:
    if row["weak"] == "w":
        return "WEAK"
    return {"l": "LOCAL", "u": "UNIQUE"}.get(row["scope"], "GLOBAL")


def _objdump_kind(row: re.Match[str]) -> str:
    if row["indirect"] == "i":
        return "IFUNC"
    if row["type"] == "F" or row["section"] == ".text":
        return "FUNC"
    return "OBJECT"


def _convert_objdump(row: re.Match[str]) -> str:
    named = _OBJDUMP_NAME.fullmatch(row["rest"])
    if named is None:
        return row[0]
    is_import = row["section"] == "*UND*"
    version = named["default"] or named["other"]
    tag = ""
    if version not in (None, "Base"):  # objdump prints Base for a symbol without a version
        tag = f"@{version}" if is_import or named["other"] else f"@@{version}"
    letter = _nm_letter(is_import=is_import, binding=_objdump_binding(row), kind=_objdump_kind(row))
    return f"{row['address']} {row['size']} {letter} {named['name']}{tag}"


def _convert_readelf(row: re.Match[str]) -> str:
    is_visible = row["name"] and row["visibility"] in ("DEFAULT", "PROTECTED")
    binding = row["binding"] if is_visible else "LOCAL"
    letter = _nm_letter(is_import=row["section"] == "UND", binding=binding, kind=row["type"])
    size = int(row["size"], 16 if "x" in row["size"] else 10)  # readelf prints large sizes in hexadecimal
    return f"{row['address']} {size:016x} {letter} {row['name'] or '-'}"


def as_nm(line: str) -> str:
    """Return a line of objdump or readelf in nm's format, and any other line unchanged."""
    objdump = _OBJDUMP.fullmatch(line)
    if objdump:
        return _convert_objdump(objdump)
    readelf = _READELF.fullmatch(line)
    if readelf:
        return _convert_readelf(readelf)
    return line
