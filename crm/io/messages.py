"""How reading reports to the user: progress, notices, and counts and lists in words."""

from collections.abc import Callable, Sequence

Progress = Callable[[str, int, int | None], None]  # a task's name, its work so far, and its total if known
Notify = Callable[[str], None]


def quiet(*_: object) -> None:
    """The `Progress` and `Notify` that show nothing."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown_time(time: object) -> str:
    """A NumPy time to the second."""
    return str(time).replace("T", " ")[: len("2024-03-01 14:30:00")]


def listing(items: Sequence[str], most: int = 30) -> str:
    """The first `most` items, and how many follow.

    >>> listing(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")
