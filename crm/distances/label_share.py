"""`label-share`: the thesis's Δ₂ (section 4.1)."""

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import lean_kernel
from crm.core.stream import Block, Shape
from crm.distances.base import Distance, Histories


class LabelShare(Distance):
    """The squared Euclidean distance between class shares in the last `history` non-empty batches.

    It is rounded to 12 decimals, so that equal gaps between shares tie.
    """

    default_history = 5

    def __init__(self, shape: Shape, history: int) -> None:
        self._recent = np.zeros((history + 1, shape.classes), np.int64)
        self._batches = 0

    def histories(self, block: Block) -> Histories:
        shares = np.zeros((block.steps, self._recent.shape[1]))
        self._batches = _shares(block.batch_edges, block.batch_y, self._recent, self._batches, shares)
        return shares

    def between(self, a: Histories, b: Histories) -> Floats:
        squares: Floats = np.square(a[:, :1] - b[:, 0])
        for label in range(1, a.shape[1]):
            squares += np.square(a[:, label, None] - b[:, label])
        return squares.round(12, out=squares)


@lean_kernel
def _shares(edges: Ints, y: Ints, recent: Ints, batches: int, shares: Floats) -> int:
    """`recent` is a ring of batches' class counts, followed by their sum. Returns the batches so far."""
    total = recent[-1]
    for step in range(len(shares)):
        if edges[step + 1] > edges[step]:
            oldest = recent[batches % (len(recent) - 1)]
            for label in range(len(total)):
                total[label] -= oldest[label]
                oldest[label] = 0
            for label in y[edges[step] : edges[step + 1]]:
                total[label] += 1
                oldest[label] += 1
            batches += 1
        rows = max(total.sum(), 1)
        for label in range(len(total)):
            shares[step, label] = total[label] / rows
    return batches
