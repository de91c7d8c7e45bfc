"""The distances that MACRO's rule reads, found quickly.

NumPy estimates the distances from a *slice* of coming steps to all anchors at once, within a known *slack*.
Wherever that could decide a threshold or a tie, the exact distance takes the estimate's place. So the rule
decides just what it would with exact distances alone. All instances share the estimates.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, with_room
from crm.distances.base import Distance, Past, histories_ahead
from crm.engine.blocks import Block
from crm.engine.buffers import Ragged
from crm.engine.kernels import compiled, part
from crm.methods.macro.bookkeeping import ANCHOR, Anchored

FEW = 16  # steps in a block, or values in all anchors, for which exact distances are quicker than NumPy
SHORTEST_SLICE, LONGEST_SLICE = 32, 2048  # steps
SLICE_GROWTH = 4  # from one to the next, at most
SLICE_CELLS = 1 << 22  # steps × anchors whose distances are held at once
ANCHORS_PER_NEW = 8  # a slice should add about one anchor to so many, and some more to a small pool


@compiled
class Distances(NamedTuple):
    few: int  # as FEW
    M: Floats = np.zeros(0)  # from the current step to each model of one instance ...
    to_anchors: Floats = np.zeros(0)  # ... and to each anchor
    estimates: Floats = np.zeros((0, 0))  # (steps of the slice, anchors that there were before it)
    slack: float = 0.0
    first_step: int = 0  # of the slice

    def covers(self, step: int) -> bool:
        """Whether the slice has the step with this number."""
        return 0 <= step - self.first_step < len(self.estimates)

    def measure(self, past: Past, history: Floats, models: Anchored, step: int) -> None:
        """Fill in `to_anchors`, exactly where there is no estimate."""
        estimated = self.estimates.shape[1] if self.covers(step) else 0
        for anchor in range(estimated):
            self.to_anchors[anchor] = self.estimates[step - self.first_step, anchor]
        for anchor in range(estimated, models.anchors.number[0]):
            self.to_anchors[anchor] = _exact(past, history, models.anchors, anchor)

    def pick(self, past: Past, history: Floats, models: Anchored, instance: int, epsilon: float) -> int:
        """Fill in `M` for an instance with the threshold `epsilon`, and give the number of its models."""
        M, own, slack = self.M[: models.sizes[instance]], models.by_number[instance], self.slack
        if not slack:
            for j in range(len(M)):
                M[j] = self.to_anchors[own[j, ANCHOR]]
            return len(M)
        least = second = math.inf
        for j in range(len(M)):
            distance = self.to_anchors[own[j, ANCHOR]]
            if abs(distance - epsilon) <= slack:  # it may lie on the wrong side of the threshold
                distance = _exact(past, history, models.anchors, own[j, ANCHOR])
            if distance < second:
                second = max(least, distance)
                least = min(least, distance)
            M[j] = distance
        if second <= least + 2 * slack:  # another model may be the nearest
            for j in range(len(M)):
                if M[j] <= least + 2 * slack:
                    M[j] = _exact(past, history, models.anchors, own[j, ANCHOR])
        return len(M)

    def wants_estimates(self, block: Block, step: int, anchors: Ragged) -> bool:
        count, steps = anchors.number[0], len(block.edges) - 1 - step
        if count == 0 or self.covers(block.first_step + step):
            return False
        return bool(min(steps, anchors.edges[count]) > self.few)

    def with_room_for(self, models: Anchored) -> "Distances":
        """For as many models and anchors as `models` has room for."""
        M = with_room(self.M, models.by_number.shape[1])
        return self._replace(M=M, to_anchors=with_room(self.to_anchors, len(models.models)))

    def estimated(
        self, distance: Distance, past: Any, anchors: Ragged, block: Block, step: int
    ) -> "Distances":
        """With the estimates for a slice from this step on."""
        steps = 1 if distance.in_python else _slice_length(self.estimates, anchors.number[0])
        values, slack = distance.estimate(
            histories_ahead(past, block.between_steps(step, step + steps)), anchors
        )
        estimates = np.ascontiguousarray(values)
        return self._replace(estimates=estimates, slack=slack, first_step=block.first_step + step)


@part
def _exact(past: Past, history: Floats, anchors: Ragged, anchor: int) -> float:
    return past.between(history, anchors.values[anchors.edges[anchor] : anchors.edges[anchor + 1]])


def _slice_length(last_estimates: Floats, anchors: int) -> int:
    """An anchor that starts within a slice needs exact distances, so many new ones make slices short."""
    steps, earlier = last_estimates.shape
    wanted = steps * (SHORTEST_SLICE + anchors // ANCHORS_PER_NEW) // max(anchors - earlier, 1)
    most = min(SLICE_GROWTH * steps + SHORTEST_SLICE, LONGEST_SLICE, SLICE_CELLS // anchors)
    return int(max(1, min(max(wanted, SHORTEST_SLICE), most)))
