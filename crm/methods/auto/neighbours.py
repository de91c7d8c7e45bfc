"""An expert with no model at all: a vote among the nearest of the latest revealed rows."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, no_start, replay
from crm.methods.auto.network import Singles, single

REMEMBERED = 1024
VOTES = np.arange(1, 11) ** -0.7  # of the nearest row, the second nearest and so on
PRIOR = 0.2  # the vote that every class has anyway


class Neighbours(NamedTuple):
    x: Singles  # (features, REMEMBERED): a ring of rows
    y: Ints
    seen: Ints  # one number: the rows so far
    classes: int
    squares: Singles  # scratch: each remembered row's squared distance ...
    nearest: Ints  # ... and the nearest rows in order

    @classmethod
    def fresh(cls, shape: Shape) -> "Neighbours":
        x, y = np.zeros((shape.features, REMEMBERED), np.float32), np.zeros(REMEMBERED, np.int64)
        return cls(
            x, y, np.zeros(1, np.int64), shape.classes, x[0].copy(), np.zeros(len(VOTES) + 1, np.int64)
        )

    def replay(self, block: Block, routes: Routes) -> Floats:
        votes = np.full((len(block.x), 1, self.classes), PRIOR)
        _run(self, block, routes, votes)
        np.log(votes, out=votes)
        return votes


@inlined
def _learn(ring: Neighbours, models: Ints, block: Block, row: int) -> None:
    place = ring.seen[0] % len(ring.y)
    for j in range(len(ring.x)):
        ring.x[j, place] = single(block.batch_x, row, j)
    ring.y[place] = block.batch_y[row]
    ring.seen[0] += 1


@inlined
def _score(ring: Neighbours, models: Ints, block: Block, row: int, votes: Floats) -> None:
    squares, nearest, size = ring.squares, ring.nearest, min(ring.seen[0], len(ring.y))
    squares[:] = 0
    for j in range(len(ring.x)):
        value, column = single(block.x, row, j), ring.x[j]
        for place in range(len(column)):
            squares[place] += (column[place] - value) * (column[place] - value)
    # Latest first, so that a tie goes to the latest row, and since near rows tend to be recent.
    found, furthest, latest = 0, np.float32(math.inf), (ring.seen[0] - 1) % len(ring.y)
    for age in range(size):
        slot = np.uint64(latest - age + (len(ring.y) if age > latest else 0))  # unsigned spares a check
        if squares[slot] < furthest:
            rank = found
            while rank > 0 and squares[nearest[rank - 1]] > squares[slot]:
                nearest[rank], rank = nearest[rank - 1], rank - 1
            nearest[rank], found = slot, min(found + 1, len(VOTES))
            if found == len(VOTES):
                furthest = squares[nearest[found - 1]]
    for rank in range(found):
        votes[row, 0, ring.y[nearest[rank]]] += VOTES[rank]


@lean_kernel
def _run(ring: Neighbours, block: Block, routes: Routes, votes: Floats) -> None:
    replay(_learn, no_start, _score, ring, block, routes, votes)
