"""The exceptions that stand for a fault which the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class CrmError(Exception):
    """Bad input, missing data or a failed download. The command line prints it without a traceback."""


class Damaged(CrmError):
    """A file does not hold what it should. Fetching it again may help."""


class NoRows(Damaged):
    """A table is empty."""


def suggest(word: str, valid: Iterable[str], most: int = 20) -> str:
    """A sentence that gives the nearest valid spelling of `word`, or else lists the choices.

    >>> suggest("treshold", ["history", "thresholds"])
    "Did you mean 'thresholds'?"
    >>> suggest("x", ["sgd", "vw"])
    'Choose from: sgd, vw.'
    """
    choices = list(valid)
    folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), folded, n=1):
        return f"Did you mean {folded[near[0]]!r}?"
    more = f" and {len(choices) - most} more" if len(choices) > most else ""
    return f"Choose from: {', '.join(choices[:most])}{more}."
