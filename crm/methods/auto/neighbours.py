"""An expert with no model at all: a vote among the nearest of the latest revealed rows."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints, Singles, counters
from crm.engine.blocks import Block, Shape
from crm.engine.kernels import part
from crm.engine.stages import Work, stepping
from crm.engine.state import Scratch
from crm.methods.auto.network import single

REMEMBERED = 1024
VOTES = np.arange(1, 11) ** -0.7  # of the nearest row, the second nearest and so on
PRIOR = 0.2  # the vote that every class has anyway


@stepping
class Neighbours(NamedTuple):
    x: Singles  # (features, REMEMBERED): a ring of rows
    y: Ints
    seen: Ints  # one number: the rows so far
    squares: Scratch[Singles]  # each remembered row's squared distance ...
    nearest: Scratch[Ints]  # ... and the nearest rows in order
    expert: int

    @staticmethod
    def fresh(shape: Shape, expert: int, remembered: int = REMEMBERED) -> "Neighbours":
        x = np.zeros((shape.features, remembered), np.float32)
        return Neighbours(x, counters(remembered), counters(), x[0].copy(), counters(len(VOTES) + 1), expert)

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            place = self.seen[0] % len(self.y)
            for j in range(len(self.x)):
                self.x[j, place] = single(block.batch_x[row], j)
            self.y[place] = block.batch_y[row]
            self.seen[0] += 1

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            self.squares[:] = 0
            for j in range(len(self.x)):
                value, others, squares = single(block.x[row], j), self.x[j], self.squares
                for place in range(len(others)):
                    squares[place] += (others[place] - value) * (others[place] - value)
            votes = work.scores[row, self.expert]
            votes[:] = PRIOR
            for rank in range(_find_nearest(self)):
                votes[self.y[self.nearest[rank]]] += VOTES[rank]
            for label in range(len(votes)):
                votes[label] = math.log(votes[label])


@part
def _find_nearest(ring: Neighbours) -> int:
    """Latest first, so that a tie goes to the latest row, and since near rows tend to be recent."""
    squares, nearest = ring.squares, ring.nearest
    found, furthest, latest = 0, np.float32(math.inf), (ring.seen[0] - 1) % len(ring.y)
    for age in range(min(ring.seen[0], len(ring.y))):
        slot = np.uint64(latest - age + (len(ring.y) if age > latest else 0))  # unsigned spares a check
        if squares[slot] < furthest:
            rank = found
            while rank > 0 and squares[nearest[rank - 1]] > squares[slot]:
                nearest[rank] = nearest[rank - 1]
                rank -= 1
            nearest[rank] = slot
            found = min(found + 1, len(VOTES))
            if found == len(VOTES):
                furthest = squares[nearest[found - 1]]
    return found
