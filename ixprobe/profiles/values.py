"""The kinds of text in a profile. Each has a check, which raises ValueError with the rest of a sentence."""

import re
from collections.abc import Callable
from typing import Annotated

from pydantic import AfterValidator


def _compiled(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"is no regular expression: {error}") from error


def _has_a_group(text: str) -> None:
    if not _compiled(text).groups:
        raise ValueError("needs a (group) around the value that it reads")


def _is_a_name(text: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,63}", text):
        raise ValueError("must be a word in lower-case letters, digits, - and _")


def _is_absolute(text: str) -> None:
    if not text.startswith(("/", "~/")):
        raise ValueError("must start with / or ~/")


def _is_a_bare_program(text: str) -> None:
    if re.search(r"[/\s]", text):
        raise ValueError("must be a program's name alone, without a folder or arguments")


def _is_a_pci_number(text: str) -> None:
    if not re.fullmatch(r"0x[0-9a-fA-F]{2,6}", text):
        raise ValueError("must be a number as sysfs writes it, such as 0x10de")


def _takes_three_numbers(text: str) -> None:
    try:
        text.format(0, 0, 0)
    except (ValueError, LookupError, AttributeError, TypeError) as error:
        raise ValueError("may hold only {0}, {1} and {2}") from error


def _is_a_range(text: str) -> None:
    clause = r"\s*(?:[<>]=?|[=!]=)\s*\d+(?:\.\d+)*\s*"
    if text != ANY_VERSION and not re.fullmatch(f"{clause}(?:,{clause})*", text):
        raise ValueError(f'must be `{ANY_VERSION}`, or a range such as ">=4,<5"')


def _checked_by(check: Callable[[str], object]) -> AfterValidator:
    def validate(text: str) -> str:
        check(text)
        return text

    return AfterValidator(validate)


ANY_VERSION = "any"

Pattern = Annotated[str, _checked_by(_compiled)]  # a regular expression
ValuePattern = Annotated[str, _checked_by(_has_a_group)]  # one whose first group is a value
Name = Annotated[str, _checked_by(_is_a_name)]
AbsolutePath = Annotated[str, _checked_by(_is_absolute)]
ProgramName = Annotated[str, _checked_by(_is_a_bare_program)]
PciNumber = Annotated[str, _checked_by(_is_a_pci_number)]
Range = Annotated[str, _checked_by(_is_a_range)]
Form = Annotated[str, _checked_by(_takes_three_numbers)]
