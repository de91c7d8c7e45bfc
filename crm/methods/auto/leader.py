"""The last word in `auto`: follow the leader among the models, or else `no-change`."""

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Backlog, Floats, Ints, parts_of
from crm.core.kernels import kernel
from crm.core.stream import Block
from crm.methods.base import Outcome
from crm.methods.selection import Selector

MEMORY = 5000  # revealed rows, over which the record against `no-change` fades by a factor of e


class Leader:
    """Follows the model with the fewest errors, unless `no-change` has lately done as well or better.

    That record fades because models go wrong in spells, such as a day of storms, and `no-change` does not.
    A tie goes to `no-change`: where labels come in runs, nothing else starts as well.
    """

    def __init__(self, models: int) -> None:
        self._selector = Selector(["ftl"], models, (0,))
        self._finalists = Backlog((2,))  # of rows with labels to come
        self._lead = np.zeros(1)

    def advance(self, block: Block, models: Ints, no_change: Ints) -> Ints:
        """Each row's prediction, given the models' (rows, models)."""
        (best,) = self._selector.advance(block, [Outcome(predictions) for predictions in models.T])
        self._finalists.extend(np.column_stack([best.predictions, no_change]))
        right = self._finalists[block.batch_rows] == block.batch_y[:, None]
        self._finalists.forget_before(block.open_row)
        ahead = _ahead(right, block.batch_edges, self._lead)
        return np.where(ahead[parts_of(block.edges)], best.predictions, no_change)


@kernel
def _ahead(right: NDArray[np.bool_], edges: Ints, lead: Floats) -> NDArray[np.bool_]:
    """For each step, whether the first finalist leads after that step's batch."""
    ahead = np.empty(len(edges) - 1, np.bool_)
    for step in range(len(ahead)):
        for row in range(edges[step], edges[step + 1]):
            lead[0] = lead[0] * (1 - 1 / MEMORY) + (int(right[row, 0]) - int(right[row, 1]))
        ahead[step] = lead[0] > 0
    return ahead
