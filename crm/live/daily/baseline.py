"""The trivial prediction that a model's record is shown beside."""

import numpy as np

from crm.core.arrays import Floats, Ints, Times
from crm.live.daily.ledger import Ledger, occurrences, taken


def trivial_predictions(ledger: Ledger, groups: Ints, starts: Times, classes: int) -> Floats:
    """For each row its group's commonest class, or for numbers its latest label; 0 before any label.

    Args:
        ledger: The labels. Each counts from when it is due, and those due together are averaged.
        groups: Of the rows to predict.
        starts: Of their steps.
        classes: How many there are, or 0 for numbers.
    """
    known = taken(ledger, ~ledger.open)
    if not len(known.label):
        return np.zeros(len(groups))
    known = taken(known, np.lexsort((known.due, known.group)))
    moments = np.unique(np.append(known.due, starts))
    order = known.group * len(moments) + np.searchsorted(moments, known.due)
    if classes:
        labels = known.label.astype(np.int64)
        counts = occurrences(known.group * classes + labels)
        standing = (known.group * len(labels) + counts) * classes - labels  # a tie goes to the lowest class
        guesses = (-np.maximum.accumulate(standing) % classes).astype(float)
    else:
        batches = np.unique(order, return_inverse=True)[1]
        guesses = (np.bincount(batches, known.label) / np.bincount(batches))[batches]
    latest = np.searchsorted(order, groups * len(moments) + np.searchsorted(moments, starts), "right") - 1
    return np.where((latest >= 0) & (known.group[latest] == groups), guesses[latest], 0.0)
