"""A line of `objdump -T` or `readelf --dyn-syms`, as `nm -D -S` would have written it."""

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
_LOCAL = "t"


def _letter(*, is_import: bool, binding: str, kind: str) -> str:
    if binding == "LOCAL":
        return _LOCAL
    if binding == "WEAK":
        letter = "V" if kind == "OBJECT" else "W"
        return letter.lower() if is_import else letter
    if is_import:
        return "U"
    if binding == "UNIQUE":
        return "u"
    return {"FUNC": "T", "IFUNC": "i", "NOTYPE": "T"}.get(kind, "D")


def _of_objdump(row: re.Match[str]) -> str:
    named = _OBJDUMP_NAME.fullmatch(row["rest"])
    if named is None:
        return row[0]
    binding = "WEAK" if row["weak"] == "w" else {"l": "LOCAL", "u": "UNIQUE"}.get(row["scope"], "GLOBAL")
    is_code = row["type"] == "F" or row["section"] == ".text"
    kind = "IFUNC" if row["indirect"] == "i" else ("OBJECT", "FUNC")[is_code]
    is_import, version = row["section"] == "*UND*", named["default"] or named["other"]
    tag = ""
    if version not in (None, "Base"):
        tag = f"@{version}" if is_import or named["other"] else f"@@{version}"
    letter = _letter(is_import=is_import, binding=binding, kind=kind)
    return f"{row['address']} {row['size']} {letter} {named['name']}{tag}"


def _of_readelf(row: re.Match[str]) -> str:
    is_visible = row["name"] and row["visibility"] in ("DEFAULT", "PROTECTED")
    binding = row["binding"] if is_visible else "LOCAL"
    letter = _letter(is_import=row["section"] == "UND", binding=binding, kind=row["type"])
    size = int(row["size"], 16 if "x" in row["size"] else 10)
    return f"{row['address']} {size:016x} {letter} {row['name'] or '-'}"


def as_nm(line: str) -> str:
    """Any other line stays as it is."""
    objdump = _OBJDUMP.fullmatch(line)
    if objdump:
        return _of_objdump(objdump)
    readelf = _READELF.fullmatch(line)
    return _of_readelf(readelf) if readelf else line
