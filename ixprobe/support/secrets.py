"""Messages of scanned code, without the secrets that they may quote."""

import re
from collections.abc import Iterator, Mapping

SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth|cookie|session|signature|private|_pwd|_pass\b")
_HIDDEN = "(hidden)"
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^\s@]+)@")
_PATTERNS = (
    re.compile(r"(?P<before>://)[^/\s@]+(?=@)|(?P<query>://[^\s?]+\?)[^\s'\"]+"),
    re.compile(r"(?i)(?P<before>\b(?:bearer|basic) +)[\w.~+/=-]{12,}"),
    re.compile(r"(?i)(?P<before>(?:api[_-]?key|token|secret|password|passwd)['\"]? *[=:] *['\"]?)[^\s'\",)]{6,}"),
    re.compile(r"(?P<before>\b)(?:hf_|sk-|gh[pousr]_|glpat-|xox[a-z]-|AKIA|eyJ)(?=[\w.-]*[A-Z\d])[\w.-]{16,}"),
)
_SHORTEST_NAMED, _SHORTEST_UNNAMED = 4, 12


def _may_be_secret(name: str, value: str) -> bool:
    """Paths and plain words stay, since a message needs them to be of use."""
    if value.startswith("/") and " " not in value:
        return False
    if SECRET_NAME.search(name):
        return len(value) >= _SHORTEST_NAMED and value.lower() not in ("true", "false")
    is_a_version = re.fullmatch(r"v?\d+\.\d[\w.+-]*", value) is not None
    return len(value) >= _SHORTEST_UNNAMED and any(map(str.isdigit, value)) and not is_a_version


def _values(environment: Mapping[str, str]) -> Iterator[str]:
    for name, value in environment.items():
        yield from (each for each in _URL_PASSWORD.findall(value) if len(each) >= _SHORTEST_NAMED)
        if _may_be_secret(name, value.strip()):
            yield from (
                value.strip(),
                repr(value.strip())[1:-1],
                *(word for word in value.split() if len(word) >= _SHORTEST_UNNAMED),
            )


def without_secrets(text: str, environment: Mapping[str, str]) -> str:
    for value in sorted(_values(environment), key=len, reverse=True):
        text = text.replace(value, _HIDDEN)
    for pattern in _PATTERNS:
        text = pattern.sub(lambda found: "".join(filter(None, found.groups())) + _HIDDEN, text)
    return text
