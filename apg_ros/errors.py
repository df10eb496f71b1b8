"""The errors that users see. Each message says what is wrong and what to do about it."""

from collections.abc import Iterable
from difflib import get_close_matches


class ApgError(Exception):
    """Base of every error that is reported without a traceback."""

    exit_status = 1


class InputError(ApgError):
    """A file, parameter or message that cannot be used."""

    exit_status = 2


class ArmError(ApgError):
    """An arm, simulated or real, that cannot be driven."""


def suggestion(word: object, choices: Iterable[str]) -> str:
    """The end of a message about an unknown ``word``: the likely one, or else all of them."""
    choices = list(choices)
    close = get_close_matches(str(word).lower(), choices, n=1)
    return f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(choices)}"
