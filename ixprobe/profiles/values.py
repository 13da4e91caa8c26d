"""The string types of a profile's fields, each with its validator.

A validator raises ValueError with the end of a sentence. The name of the key is put before it.
"""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator


def _compile_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is no regular expression: {error}") from error


def _check_has_group(text: str) -> None:
    if not _compile_pattern(text).groups:
        raise ValueError("needs a (group) around the value that it reads")


def _check_name(text: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", text):
        raise ValueError("must be a word in lower-case letters, digits, - and _")


def _check_absolute_path(text: str) -> None:
    if not text.startswith(("/", "~/")):
        raise ValueError("must start with / or ~/")


def _check_program_name(text: str) -> None:
    if re.search(r"[/\s]", text):
        raise ValueError("must be a program's name alone, without a folder or arguments")


def _check_pci_number(text: str) -> None:
    if not re.fullmatch(r"0x[0-9a-fA-F]{2,6}", text):
        raise ValueError("must be a number as sysfs writes it, such as 0x10de")


def _check_format_string(text: str) -> None:
    try:
        text.format(0, 0, 0)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise ValueError("may hold only {0}, {1} and {2}") from error


def _check_version_range(text: str) -> None:
    clause = r"\s*(?:[<>]=?|[=!]=)\s*\d+(?:\.\d+)*\s*"
    if text != ANY_VERSION and not re.fullmatch(f"{clause}(?:,{clause})*", text):
        raise ValueError(f'must be `{ANY_VERSION}`, or a range such as ">=4,<5"')


def _checked_by(check: Callable[[str], object]) -> AfterValidator:
    """Wrap a check as a pydantic validator that leaves the text unchanged."""

    def validate(text: str) -> str:
        check(text)
        return text

    return AfterValidator(validate)


ANY_VERSION = "any"

Pattern = Annotated[str, _checked_by(_compile_pattern)]  # a regular expression
ValuePattern = Annotated[str, _checked_by(_check_has_group)]  # a regular expression whose first group is the value
Name = Annotated[str, _checked_by(_check_name)]
AbsolutePath = Annotated[str, _checked_by(_check_absolute_path)]
ProgramName = Annotated[str, _checked_by(_check_program_name)]
PciNumber = Annotated[str, _checked_by(_check_pci_number)]
Range = Annotated[str, _checked_by(_check_version_range)]  # a range of versions, such as ">=4,<5", or `any`
Form = Annotated[str, _checked_by(_check_format_string)]  # a format string that takes up to three numbers
