"""What people paste from a device host: a module's `dir()`, or its functions with `inspect.signature`."""

import re
from dataclasses import dataclass, field

from ixprobe.formats.python.signatures import between_commas
from ixprobe.support.errors import InputError
from ixprobe.support.text import without_colours

_SIGNATURE = re.compile(r"(?:def +)?(?:\w+\.)*(\w+)[\s:=]*(?:<Signature )?(\(.*)")
_WITHOUT_SIGNATURE = re.compile(
    r"(?:\w+\.)*(\w+)\s*:\s*[<(]?(no signature|builtin|built-in|ValueError).*", re.IGNORECASE
)
_NAMES = re.compile(r"""\[?\s*(?:(['"])\w+\1\s*,?\s*)*\]?|\w+(?:\s*[,;\t]\s*\w+)*[,;]?""")
_NO_CONTENT = re.compile(r"$|#|>>>|\.\.\. |\$ |In ?\[\d+\]:|[-=]{3}")


@dataclass
class Listing:
    names: set[str] = field(default_factory=set)
    signatures: dict[str, str] = field(default_factory=dict)  # empty where Python could not tell it

    @property
    def is_whole(self) -> bool:
        """Names beside signatures may be only those that had none."""
        return not self.signatures


def _add(listing: Listing, line: str) -> bool:
    bare, signature = _WITHOUT_SIGNATURE.fullmatch(line), _SIGNATURE.fullmatch(line)
    if bare:
        listing.signatures[bare[1]] = ""
    elif signature and between_commas(signature[2]) is not None:
        listing.signatures[signature[1]] = "" if signature[2].startswith("(...)") else signature[2].rstrip(":")
    elif _NAMES.fullmatch(line):
        listing.names.update(re.findall(r"\w+", line))
    else:
        return False
    return True


def parse(text: str, file: str) -> Listing:
    """Lines before the first entry are a title, or what the import printed."""
    listing = Listing()
    for number, line in enumerate(without_colours(text).splitlines(), 1):
        line = re.sub(r"^Out ?\[\d+\]:", "", line).strip()
        has_begun = bool(listing.names or listing.signatures)
        if not _NO_CONTENT.match(line) and not _add(listing, line) and has_begun:
            raise InputError(f"{file}:{number}: neither a name nor name(parameters); a listing has one on each line")
    if not listing.names and not listing.signatures:
        raise InputError(f"{file}: it holds no names; save the output of dir() or of inspect.signature, one a line")
    if text.count("['") + text.count('["') and listing.is_whole and "]" not in text:
        raise InputError(f"{file}: the list does not close, so it is cut short")
    return listing
