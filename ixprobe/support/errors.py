"""The one exception that callers are meant to catch, and the wording of exceptions for the user."""

BAD_INPUT = 2  # the exit code


class InputError(Exception):
    """Bad usage or input. The message is written for the user."""


def describe(error: BaseException) -> str:
    """Return a one-line description of an exception."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    text = " ".join(str(error).split())
    if isinstance(error, InputError):
        return text
    return f"{type(error).__name__}: {text}"
