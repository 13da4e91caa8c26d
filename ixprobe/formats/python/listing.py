"""Parse what users paste from a device host: a module's `dir()`, or its functions with their `inspect.signature`."""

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
# A blank line, a comment, a Python, shell or IPython prompt, or a ruler.
_NO_CONTENT = re.compile(r"$|#|>>>|\.\.\. |\$ |In ?\[\d+\]:|[-=]{3}")


@dataclass
class Listing:
    """The members of one module, as a pasted text lists them."""

    names: set[str] = field(default_factory=set)
    signatures: dict[str, str] = field(default_factory=dict)  # by function name; "" if Python could not give one

    @property
    def is_whole(self) -> bool:
        """Tell whether this lists every name of the module, as `dir()` does. A list of signatures may not."""
        return not self.signatures


def _add_line(listing: Listing, line: str) -> bool:
    """Add a line's names or signature to the listing. Return False if the line is neither."""
    if match := _WITHOUT_SIGNATURE.fullmatch(line):
        listing.signatures[match[1]] = ""
        return True
    match = _SIGNATURE.fullmatch(line)
    if match and between_commas(match[2]) is not None:
        name, signature = match.groups()
        listing.signatures[name] = "" if signature.startswith("(...)") else signature.rstrip(":")
        return True
    if _NAMES.fullmatch(line):
        listing.names.update(re.findall(r"\w+", line))
        return True
    return False


def parse(text: str, file: str) -> Listing:
    """Parse a pasted listing. Unknown lines before the first entry, such as a title or import messages, are skipped."""
    listing = Listing()
    for number, line in enumerate(without_colours(text).splitlines(), 1):
        line = re.sub(r"^Out ?\[\d+\]:", "", line).strip()
        if _NO_CONTENT.match(line):
            continue
        has_begun = bool(listing.names or listing.signatures)
        was_added = _add_line(listing, line)
        if has_begun and not was_added:
            raise InputError(f"{file}:{number}: neither a name nor name(parameters); a listing has one on each line")
    if not listing.names and not listing.signatures:
        raise InputError(f"{file}: it holds no names; save the output of dir() or of inspect.signature, one a line")
    opens_a_list = "['" in text or '["' in text
    if opens_a_list and listing.is_whole and "]" not in text:
        raise InputError(f"{file}: the list does not close, so it is cut short")
    return listing
