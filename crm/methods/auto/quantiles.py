"""MACRO's routing for a distance whose scale is not known beforehand."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.distances.base import Distance
from crm.engine.blocks import Block
from crm.engine.buffers import copy_into
from crm.engine.stages import Work, stepping
from crm.methods.macro.stages import GrowingRouting, Router

FIRST_REVIEW = 16
SAMPLE = 64
SAMPLED, REVIEW, STEPS = range(3)


@stepping
class ReviewedRouting(NamedTuple):
    routing: GrowingRouting
    sample: Floats  # of histories
    counts: Ints  # the sample's size, the steps after which the next review comes, and the steps so far

    def has_room(self, block: Block, step: int) -> bool:
        due = self.counts[STEPS] == self.counts[REVIEW] and block.begins(step)
        return not due and self.routing.has_room(block, step)

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.routing.reveal(block, step, work)

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.routing.predict(block, step, work)
        if block.begins(step):
            if self.counts[STEPS] % max(1, self.counts[REVIEW] // SAMPLE) == 0:
                copy_into(self.sample[self.counts[SAMPLED]], self.routing.past.history)
                self.counts[SAMPLED] += 1
            self.counts[STEPS] += 1


class QuantileRouter(Router):
    """Its thresholds are quantiles of the Euclidean distances among the histories so far.

    They are reviewed whenever the number of steps has doubled, on histories evenly spread over all of those
    steps. Until the first review, each instance has one model.
    """

    def __init__(self, distance: Distance, quantiles: Sequence[float], most: int) -> None:
        super().__init__(distance, [sys.float_info.max] * len(quantiles), most, direct=True)
        self._quantiles = quantiles

    def state_around(self, routing: GrowingRouting) -> ReviewedRouting:
        sample = np.zeros((SAMPLE, len(routing.past.history)))
        return ReviewedRouting(routing, sample, np.array([0, FIRST_REVIEW, 0]))

    @property
    def routing(self) -> GrowingRouting:
        routing: GrowingRouting = self.state.routing
        return routing

    def grow(self, block: Block, step: int) -> None:
        _, sample, counts = self.state
        if counts[STEPS] == counts[REVIEW] and block.begins(step):
            squares = [np.square(sample[:at] - sample[at]).sum(axis=1) for at in range(counts[SAMPLED])]
            self.routing.thresholds[:] = np.quantile(np.sqrt(np.concatenate(squares)), self._quantiles)
            if counts[SAMPLED] == SAMPLE:
                sample[: SAMPLE // 2] = sample[::2].copy()
                counts[SAMPLED] = SAMPLE // 2
            counts[REVIEW] *= 2
        self.state = self.state._replace(routing=self.routing.grown(block, step))
