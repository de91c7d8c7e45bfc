"""Which step a label belongs to, for a caller that has no tickets and hands the row in again."""

import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

Row = Mapping[Any, Any]

RIVALS = 64  # of the latest waiting rows are held against the one just asked about
MISSES = 10  # labels in a row that fit no waiting step, after which the caller is warned


class Questions:
    """The steps with no label yet, by their rows.

    In a pipeline, a transformer that learns changes a row between the question and the label. The label is
    then that of the step just asked about, if questions and labels take turns and no other step waits, or if
    the row is far nearer to that step's than to any other that waits.
    """

    def __init__(self) -> None:
        self._rows: OrderedDict[int, tuple[str, Row]] = OrderedDict()
        self._steps: dict[str, list[int]] = {}
        self._taking_turns, self._misses = True, 0
        self.rows_move = False  # whether the last label's row had

    def add(self, step: int, x: Row) -> None:
        """Wait for the label of `step`, whose row is `x`."""
        key = key_of(x)
        self._rows[step] = key, dict(x)
        self._steps.setdefault(key, []).append(step)

    def forget_before(self, step: int) -> None:
        """Stop waiting for the steps before `step`."""
        while self._rows and (oldest := next(iter(self._rows))) < step:
            self._take(oldest)

    def answer(self, x: Row, asked: Row | None, in_pipeline: Callable[[], bool]) -> int | None:
        """Stop waiting for the step that a label's row belongs to, and give it. None if there is none.

        Args:
            x: The row.
            asked: The latest question's own dict, unless a label has come since.
            in_pipeline: Says whether the row may have been transformed anew.
        """
        steps, step = self._steps.get(key_of(x)), None
        if steps:
            step = steps[-1 if asked is x else 0]
        elif asked is not None and self._rows and in_pipeline():
            step = self._latest_if_moved(x)
        self.rows_move, self._taking_turns = step is not None and not steps, asked is not None
        if step is not None:
            self._take(step)
            self._misses = min(self._misses, 0)
        elif asked is not None and self._misses >= 0:
            self._miss()
        return step

    def _latest_if_moved(self, x: Row) -> int | None:
        (step, (key, latest)), *others = islice(reversed(self._rows.items()), RIVALS)
        if rivals := [_distance(row, x) for _, (other, row) in others if other != key]:
            return step if _distance(latest, x) < min(rivals) / 10 else None
        if not self._taking_turns:  # perhaps a lone question, which must not stand in the way of later ones
            self._take(step)
            return None
        return step

    def _miss(self) -> None:
        self._misses += 1
        if self._misses == MISSES:
            self._misses = -1  # once is enough
            warnings.warn(
                "Labels come with rows that were never asked about, so each row takes two steps, which "
                "spoils the history. With delayed labels, put no transformer that learns in front of this "
                "model: it scales and encodes rows by itself.",
                stacklevel=4,
            )

    def _take(self, step: int) -> None:
        key = self._rows.pop(step)[0]
        self._steps[key].remove(step)
        if not self._steps[key]:
            del self._steps[key]


def key_of(x: Row) -> str:
    """The row `x` as text, since NaN does not equal itself."""
    return repr(sorted((str(name), str(value)) for name, value in x.items()))


def _distance(before: Row, after: Row) -> float:
    """Over the keys that both rows have. A change in anything but a number counts as 1."""
    pairs = ((before[name], after[name]) for name in before.keys() & after.keys())
    return sum(
        abs(a - b) if isinstance(a, float) and isinstance(b, float) else 1
        for a, b in pairs
        if str(a) != str(b)
    )
