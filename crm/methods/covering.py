"""The loops of MACRO's routing: covering steps with a pool's anchors, and growing it where they fail."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import kernel
from crm.learners.base import FRESH, OLD


class Anchored(NamedTuple):
    """For each model, oldest first. The arrays have room to spare."""

    instance: Ints  # its threshold's position
    anchor: Ints  # its column among the distances
    number: Ints  # its position among the models of its instance
    sizes: Ints  # for each instance, how many models it has
    cap: int  # an instance with this many starts no more, and its nearest model stands in

    def copy(self) -> "Anchored":
        return Anchored._make([*(array.copy() for array in self[:4]), self.cap])


class Slice(NamedTuple):
    """The routes of some steps, as the kernel fills them in."""

    active: Ints
    parents: Ints
    members: Ints  # the close sets ...
    edges: Ints  # ... and their edges


@kernel
def count_uncovered(distances: Floats, slack: float, thresholds: Floats, pool: Anchored) -> Ints:
    """For each step, the number of instances that have room, and no model that is surely close to it."""
    counts = np.full(len(distances), (pool.sizes < pool.cap).sum(), np.int64)
    covered = np.full(len(thresholds), -1, np.int64)
    models = pool.sizes.sum()
    for step in range(len(distances)):
        for model in range(models):
            instance = pool.instance[model]
            if (
                covered[instance] != step
                and distances[step, pool.anchor[model]] + slack <= thresholds[instance]
            ):
                covered[instance] = step
                counts[step] -= pool.sizes[instance] < pool.cap
    return counts


@kernel
def grow(
    distances: Floats,
    slack: float,
    thresholds: Floats,
    pool: Anchored,
    old: int,
    columns: Ints,
    first: int,
    settled: int,
    out: Slice,
) -> int:
    """Route the steps from `first` on and return -1, or return the first that rounding could decide.

    `columns` says where each step that may become an anchor is among the distances. Those of the first `old`
    models are exact already where they are near a threshold.
    """
    best, second = np.empty(len(thresholds)), np.empty(len(thresholds))
    models = pool.sizes.sum()
    for step in range(first, len(distances)):
        end, doubt = out.edges[step], False
        for instance in range(len(thresholds)):
            best[instance] = second[instance] = np.inf
            out.active[step, instance] = FRESH
        for model in range(models):
            instance, distance = pool.instance[model], distances[step, pool.anchor[model]]
            doubt |= model >= old and abs(distance - thresholds[instance]) <= slack
            if distance <= thresholds[instance]:
                out.members[end] = model
                end += 1
            second[instance] = min(second[instance], max(best[instance], distance))
            if distance < best[instance]:  # strictly, so that a tie goes to the oldest
                best[instance], out.active[step, instance] = distance, model
        for instance in range(len(thresholds)):
            doubt |= second[instance] - best[instance] <= 2 * slack
        if doubt and slack > 0 and step != settled:
            return step
        for instance in range(len(thresholds)):
            out.parents[step, instance] = OLD
            if best[instance] <= thresholds[instance]:
                continue
            if pool.sizes[instance] < pool.cap:
                out.parents[step, instance] = out.active[step, instance]
                out.active[step, instance] = models
                pool.instance[models], pool.anchor[models] = instance, columns[step]
                pool.number[models] = pool.sizes[instance]
                pool.sizes[instance] += 1
                models += 1
            out.members[end] = out.active[step, instance]
            end += 1
        out.edges[step + 1] = end
    return -1


def in_doubt(distances: Floats, slack: float, thresholds: Floats, pool: Anchored) -> Ints:
    """The anchors whose distances to a step are within rounding of a threshold or of a tie."""
    instance, anchor = pool.instance[: pool.sizes.sum()], pool.anchor[: pool.sizes.sum()]
    values, nearest = distances[anchor], np.full(len(thresholds), np.inf)
    np.minimum.at(nearest, instance, values)
    return np.unique(
        anchor[(abs(values - thresholds[instance]) <= slack) | (values - nearest[instance] <= 2 * slack)]
    )
