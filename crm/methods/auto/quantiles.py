"""MACRO's routing for a distance whose scale is not known beforehand."""

import sys
from collections.abc import Sequence

import numpy as np

from crm.core.arrays import Ints
from crm.distances.base import Distance, Histories
from crm.methods.routing import Router

FIRST_REVIEW = 16
SAMPLE = 64


class QuantileRouter(Router):
    """Its thresholds are quantiles of the distances among the histories so far.

    They are reviewed whenever the number of steps has doubled, on histories evenly spread over all of those
    steps. Until the first review, each instance has one model.
    """

    def __init__(self, distance: Distance, quantiles: Sequence[float], cap: int) -> None:
        super().__init__(distance, [sys.float_info.max] * len(quantiles), cap)
        self._quantiles = quantiles
        self._sample: list[Histories] = []
        self._steps, self._review = 0, FIRST_REVIEW

    def _route_slice(self, histories: Histories, active: Ints, parents: Ints) -> None:
        length, stride = min(len(histories), self._review - self._steps), max(1, self._review // SAMPLE)
        super()._route_slice(histories[:length], active[:length], parents[:length])
        self._sample += list(histories[-self._steps % stride : length : stride].copy())
        self._steps += length
        if self._steps == self._review:
            sample = np.array(self._sample)
            distances = self._distance.between(sample, sample)[np.triu_indices(len(sample), 1)]
            self._thresholds = np.quantile(distances, self._quantiles)
            self._sample = self._sample[:: 2 if len(sample) == SAMPLE else 1]
            self._review *= 2
        if length < len(histories):
            self._route_slice(histories[length:], active[length:], parents[length:])
