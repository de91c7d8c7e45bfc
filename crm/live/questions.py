"""Which step a label belongs to, for a caller that has no tickets and hands the row in again."""

import math
import warnings
from collections import OrderedDict, deque
from collections.abc import Mapping
from itertools import islice
from typing import Any

Row = Mapping[Any, Any]

CREDIT = 10  # a label whose row has moved only a little adds 1, and any other takes 2
RIVALS = 64  # of the latest waiting rows are held against the one just asked about
MISSES = 10  # labels in a row that fit no waiting step, after which the caller is warned


class Questions:
    """The steps with no label yet, by their rows.

    A transformer that learns, such as a scaler, changes a row between the question and the label. Such a
    row is still the one just asked about if it lies far nearer to that than to other rows. A few may move
    further, as a scaler's first rows and its outliers do, so long as most do not.
    """

    def __init__(self) -> None:
        self._rows: OrderedDict[int, tuple[str, Row]] = OrderedDict()
        self._steps: dict[str, list[int]] = {}
        self._labelled: deque[Row] = deque(maxlen=8)
        self._credit, self._misses = CREDIT, 0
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

    def answer(self, x: Row, asked: Row | None) -> int | None:
        """Stop waiting for the step that the row `x` belongs to, and give it. None if there is none.

        `asked` is the latest question's own dict, unless a label has come since.
        """
        steps, step = self._steps.get(key_of(x)), None
        self.rows_move = False
        if steps:
            step = steps[-1 if asked is x else 0]
        elif asked is not None and self._rows and self._is_latest_moved(x):
            step, self.rows_move = next(reversed(self._rows)), True
        else:
            self._credit = max(self._credit - 2, 0)
        self._labelled.append(dict(x))
        if step is not None:
            self._take(step)
            self._misses = min(self._misses, 0)
        elif asked is not None and self._misses >= 0:
            self._miss()
        return step

    def _is_latest_moved(self, x: Row) -> bool:
        (key, latest), *others = islice(reversed(self._rows.values()), RIVALS)
        moved = _distance(latest, x)
        if moved == math.inf:
            return False
        usual = [gap for row in self._labelled if (gap := _distance(row, x)) < math.inf]
        near = bool(usual) and moved < sum(usual) / len(usual) / 2
        if rivals := [_distance(row, x) for other, row in others if other != key]:
            return near and moved < min(rivals) / 10
        self._credit = min(self._credit + 1, CREDIT) if near else max(self._credit - 2, 0)
        return near or self._credit > 0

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
    """Infinite unless all that differs is numbers, and keys that were added."""
    total = 0.0
    for name, value in before.items():
        if name not in after:
            return math.inf
        if str(other := after[name]) != str(value):
            try:
                total += abs(other - value)
            except TypeError:
                return math.inf
    return total if isinstance(total, float) and not math.isnan(total) else math.inf
