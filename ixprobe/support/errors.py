"""Exit codes, and the one error that callers are meant to catch."""

YES = 0
NO = 1
BAD_INPUT = 2
UNKNOWN = 3


def exit_code(no: bool, unknown: bool) -> int:
    """A firm no outweighs what could not be told."""
    return NO if no else UNKNOWN if unknown else YES


class InputError(Exception):
    """Bad usage or input. The message is written for the user."""


def describe(error: BaseException) -> str:
    """An exception as one line."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}"
