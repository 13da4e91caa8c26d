"""Keep secrets out of everything that ixprobe writes.

`redact` runs on the way to every output: screens and pages, YAML, JSON and a report's tables. It hides only what
surely is a secret, since it must not change a symbol or a path. Two kinds of text are riskier, and get a stricter
pass as they are read: source code, and the messages of other programs.
"""

import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence

HIDDEN = "(hidden)"
Setting = Sequence[str]  # the name and value of an environment variable or a flag

# Each pattern starts with plain text, which `re` finds quickly in a large table. None matches a quote or a brace,
# so source code still parses after it is redacted.
_URL_CREDENTIALS = re.compile(r"""://(?!git@)[^/\s'"{}\\?#]{1,500}(?=@)""")
_URL_PARAMETER = re.compile(r"""(?i)([?&][\w-]{0,30}(?:token|key|secret|signature|sig|password)=)[^\s&'"{}\\]{8,}""")
_AUTHORIZATION = re.compile(r"(Bearer +|Basic +)(?=[\w.~+/=-]{0,200}\d)[\w.~+/=-]{12,}")
_TOKEN_SHAPES = {
    "hf_": r"[A-Za-z0-9]{30,}\b",
    "sk-": r"(?=[\w-]{0,200}\d)[\w-]{16,}",
    "ghp_": r"[A-Za-z0-9]{30,}\b",
    "gho_": r"[A-Za-z0-9]{30,}\b",
    "ghs_": r"[A-Za-z0-9]{30,}\b",
    "github_pat_": r"\w{30,}",
    "glpat-": r"[\w-]{16,}",
    "nvapi-": r"[\w-]{16,}",
    "pypi-AgE": r"[\w-]{16,}",
    "xox": r"[a-z]-[\w-]{16,}",
    "AKIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35}",
    "eyJ": r"[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,}",
}
_TOKENS = {start: re.compile(rf"{start}(?<!\w{start}){rest}") for start, rest in _TOKEN_SHAPES.items()}
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----(?:[\s\w+/=]|\\n){40,}")

_SECRET_NAME = re.compile(r"(?i)(^|[_-])(KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|CREDENTIALS?)([_-]|$)")
_MAYBE_SECRET_NAME = re.compile(r"(?i)key|token|secret|passw|credential|auth|cookie|session|signature|private|_pwd")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^\s@]+)@")
_URL_QUERY = re.compile(r"""(://[^\s?]{1,500}\?)[^\s'"]+""")
_SECRET_WORD = r"(?i:api[_-]?key|access[_-]?key|secret(?:[_-]?key)?|passw(?:or)?d|token)"
_STATED_SECRET = re.compile(rf"""({_SECRET_WORD}['"]? *[=:] *['"]?)[^\s'",)]{{6,}}""")
# As in `password = "..."`, `token: str = "..."`, `{"api_key": "..."}` and `getenv("HF_TOKEN", "...")`.
_ASSIGNMENT = r"""((?:: *[\w\[\]| .]{1,40}?)? ?= ?|['"]\]? ?[=:,] ?)"""
_ASSIGNED_SECRET = re.compile(rf"""({_SECRET_WORD}){_ASSIGNMENT}(['"])([\w$!#@*][^\s'"\\{{}}]{{3,}})\3""")
# What the lower-case form of every such text holds. These start with plain text, so they are far faster to search for.
_SIGNS_OF_AN_ASSIGNED_SECRET = [
    re.compile(rf"""{word}{_ASSIGNMENT}['"]""") for word in ("key", "secret", "password", "passwd", "token")
]
# A whole string literal in the alphabet of keys. A mangled C++ name has that alphabet too.
_KEY_LIKE_LITERAL = re.compile(r"""(['"])(?!_Z)([A-Za-z0-9+/=_-]{32,200})\1""")
_LONG_HEX_NUMBER = re.compile(r"(?i)(?=.*\d)(?=.*[a-f])[\da-f-]{32,}")
# The minimum lengths of a value that is hidden.
_SHORTEST_IN_A_MESSAGE = 4  # in another program's message
_SHORTEST_ANYWHERE = 8  # in every output
_SHORTEST_UNNAMED = 12  # in a message, where the name of the setting does not suggest a secret


def is_secret_name(name: str) -> bool:
    """Tell whether a variable's name says that it holds a secret. VLLM_MAX_TOKENS does not."""
    return _SECRET_NAME.search(name) is not None


def may_name_a_secret(name: str) -> bool:
    """Tell whether a name in source code could be that of a secret or of an account."""
    return (
        is_secret_name(name) or re.search(r"(?i)secret|passw|credential|licen[cs]e|auth|serial|user", name) is not None
    )


def _looks_random(value: str) -> bool:
    """Tell whether a value looks like a credential, and not like a word, a number or a path."""
    # Words, numbers and paths also occur in symbols and file names, which must stay unchanged.
    if len(value) < _SHORTEST_ANYWHERE or value.startswith("/"):
        return False
    return re.search(r"[A-Za-z]", value) is not None and re.search(r"[^A-Za-z_.-]", value) is not None


@functools.cache
def _environment_secrets() -> list[str]:
    """Return the secret values in this process's environment, also in JSON and YAML escaping, longest first."""
    spellings = set()
    for name, value in os.environ.items():
        secret = value.strip()
        if is_secret_name(name) and _looks_random(secret):
            spellings |= {secret, json.dumps(secret)[1:-1], secret.replace("'", "''")}
    return sorted(spellings, key=len, reverse=True)


def _hide_private_key(match: re.Match[str]) -> str:
    """Replace the body of a PEM key. Its line breaks are kept, so that later lines keep their numbers."""
    return "PRIVATE KEY-----" + HIDDEN + "\n" * match[0].count("\n")


def redact(text: str) -> str:
    """Hide what surely is a secret: URL credentials, well-known tokens, and secret environment variables."""
    for value in _environment_secrets():
        text = text.replace(value, HIDDEN)
    if "://" in text:
        text = _URL_CREDENTIALS.sub(f"://{HIDDEN}", text)
        text = _URL_PARAMETER.sub(rf"\1{HIDDEN}", text)
    if "Bearer " in text or "Basic " in text:
        text = _AUTHORIZATION.sub(rf"\1{HIDDEN}", text)
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(_hide_private_key, text)
    for start, pattern in _TOKENS.items():
        if start in text:
            text = pattern.sub(HIDDEN, text)
    return text


def _is_credential(name: str, value: str) -> bool:
    """Tell whether a string that source code assigns to a name such as `password` is a real credential."""
    if re.fullmatch(r"[A-Z_]+|[a-z]+(_[a-z]+)+", value):  # the name of a variable or a field
        return False
    if name.lower() == "token":  # mostly a tokenizer's, such as "endoftext"
        return _looks_random(value) and any(map(str.isdigit, value))
    return True


def _hide_assigned_secret(match: re.Match[str]) -> str:
    name, operator, quote, value = match.groups()
    if not _is_credential(name, value):
        return match[0]
    return f"{name}{operator}{quote}{HIDDEN}{quote}"


def _is_generated_key(value: str) -> bool:
    """Tell whether a string is made like a key: a long hex number, or letters of both cases and digits in no order."""
    if _LONG_HEX_NUMBER.fullmatch(value):
        return True
    runs = re.findall(r"[a-z]+|[A-Z]+|\d+", value)
    has_all_kinds = all(any(map(is_kind, runs)) for is_kind in (str.islower, str.isupper, str.isdigit))
    changes_often = len(runs) >= len(value) / 2
    in_words = sum(map(len, re.findall(r"[a-z]{3,}", value)))  # as in the class name Sm90SwapABSwigluFp8Kernel
    return has_all_kinds and changes_often and in_words < len(value) / 3


def _hide_generated_key(match: re.Match[str]) -> str:
    quote, value = match.groups()
    return f"{quote}{HIDDEN}{quote}" if _is_generated_key(value) else match[0]


def redact_source(source: str) -> str:
    """Apply `redact`, and also hide strings that look like keys or are assigned to a name such as `password`.

    Lines keep their numbers.
    """
    source = _KEY_LIKE_LITERAL.sub(_hide_generated_key, source)
    lowered = source.lower()
    if any(sign.search(lowered) for sign in _SIGNS_OF_AN_ASSIGNED_SECRET):
        source = _ASSIGNED_SECRET.sub(_hide_assigned_secret, source)
    return redact(source)


def _may_be_secret(name: str, value: str) -> bool:
    """Tell whether the value of an environment variable or a flag could be a secret. This errs towards yes."""
    if value.startswith("/") and " " not in value:  # a message needs its paths
        return False
    if _MAYBE_SECRET_NAME.search(name) or is_secret_name(name):
        return len(value) >= _SHORTEST_IN_A_MESSAGE and value.lower() not in ("true", "false")
    if name.startswith("-") or re.fullmatch(r"v?\d+\.\d[\w.+-]*", value):  # a model's name, or a version
        return False
    return len(value) >= _SHORTEST_UNNAMED and any(map(str.isdigit, value))


def _possible_secrets(settings: Iterable[Setting]) -> Iterator[str]:
    """Yield each string to hide for these settings: URL passwords, and suspect values whole, escaped and by word."""
    for name, raw_value in settings:
        value = raw_value.strip()
        for password in _URL_PASSWORD.findall(value):
            if len(password) >= _SHORTEST_IN_A_MESSAGE:
                yield password
        if _may_be_secret(name, value):
            yield value
            yield repr(value)[1:-1]
            yield from (word for word in value.split() if len(word) >= _SHORTEST_UNNAMED)


def redact_message(message: str, settings: Iterable[Setting] = ()) -> str:
    """Apply `redact` to another program's message, and also hide whatever could be a secret.

    `settings` are the variables and flags that the program had beyond this process's environment.
    """
    for value in sorted(_possible_secrets([*os.environ.items(), *settings]), key=len, reverse=True):
        message = message.replace(value, HIDDEN)
    message = _URL_QUERY.sub(rf"\1{HIDDEN}", redact(message))
    return _STATED_SECRET.sub(_hide_stated_secret, message)


def _hide_stated_secret(match: re.Match[str]) -> str:
    if match[0].endswith(HIDDEN[:-1]):  # already hidden; the pattern stops before the closing bracket
        return match[0]
    return match[1] + HIDDEN
