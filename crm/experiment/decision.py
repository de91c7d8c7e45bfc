"""The positive class, and the probability from which it pays to flag it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.datasets.source import Source
from crm.errors import CrmError
from crm.streams.stream import Stream
from crm.tables.keys import TableKeys
from crm.tables.labels import find_positive


class Decision(NamedTuple):
    positive: int | None = None  # a position among the classes
    threshold: float | None = None

    def decide(self, predictions: Floats, probabilities: Floats) -> Floats:
        """With a threshold: the positive class from there on, and below it the likeliest of the others.

        >>> Decision(0, 0.2).decide(np.ones(2), np.array([[0.2, 0.7, 0.1], [0.1, 0.4, 0.5]])).tolist()
        [0.0, 2.0]
        """
        if self.threshold is None:
            return predictions
        ranks = probabilities.copy()
        ranks[:, self.positive] = np.where(ranks[:, self.positive] >= self.threshold, 2, -1)
        return np.asarray(ranks.argmax(axis=1), float)

    def or_rarer(self, stream: Stream) -> "Decision":
        """Where none is named, the rarer of two classes is the positive one, or in a tie the last."""
        if self.positive is not None or len(stream.classes or ()) != 2:
            return self
        first, last = np.bincount(stream.y[stream.labelled], minlength=2)
        return self._replace(positive=int(last <= first))


def decision_of(source: Source, stream: Stream) -> Decision:
    """What a table's keys ask for.

    Flagging a row of probability p costs (1 − p) · false alarm, and passing it p · miss. The threshold is
    where those are equal, so it takes no hindsight.
    """
    if not isinstance(source, TableKeys) or stream.classes is None:
        return Decision()
    classes: Sequence[object] = stream.classes
    label = find_positive(source, stream.classes)
    decision = Decision(None if label is None else classes.index(label))
    if source.miss_cost is None or source.false_alarm_cost is None:
        return decision
    if (positive := decision.or_rarer(stream).positive) is None:
        raise CrmError("Costs need `positive`, the class to flag, unless there are just two classes.")
    return Decision(positive, source.false_alarm_cost / (source.false_alarm_cost + source.miss_cost))
