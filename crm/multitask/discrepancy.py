"""Distances between tasks.

Both are exact for a finite class. Otherwise the supremum is over some hypotheses, and can be too low.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.multitask.family import Family
from crm.streams.task import Sample, checked_rows, checked_sample

Probe = tuple[ArrayLike, ArrayLike] | tuple[ArrayLike, ArrayLike, ArrayLike] | ArrayLike

PAIRED = 64  # witnesses of an infinite class whose pairs are compared
MAX_PAIRED = 512  # hypotheses of a finite one


class Profile(NamedTuple):
    """What is kept of a task. Two tasks are as far apart as their `values` are at most."""

    values: Floats
    probe: Sample | None = None
    own: Floats | None = None  # a state fitted to the probe, which is one more witness ...
    own_risk: float = 0.0  # ... and its mean predictor's error there


class TaskDistance(ABC):
    def __init__(self, family: Family) -> None:
        self._family = family

    @abstractmethod
    def profile(self, probe: Probe) -> Profile: ...

    def gap(self, one: Profile, other: Profile) -> float:
        return float(abs(one.values - other.values).max(initial=0))


class Labelled(TaskDistance):
    """sup over h of the gap between its errors on two probes (5.16).

    Where the probes are whole distributions, this is the true discrepancy (5.13). Random hypotheses miss
    the largest gap in many dimensions, so each of the two tasks adds a hypothesis fitted to its own probe.
    """

    def profile(self, probe: Probe) -> Profile:
        if not isinstance(probe, tuple) or len(probe) not in (2, 3):
            raise CrmError("The labelled distance needs `probe=(x, y)`: rows that are not trained on.")
        family = self._family
        sample = checked_sample(probe[0], probe[1], probe[2] if len(probe) == 3 else None, family.shape)
        risks = (family.witnesses(sample.x) != sample.y) @ sample.weights
        if family.exact:
            return Profile(risks)
        own = family.fit(sample, math.sqrt(len(sample.y)), family.prior)
        return Profile(risks, sample, own, self._error(own, sample))

    def _error(self, state: Floats, sample: Sample) -> float:
        return float(sample.weights @ (self._family.decide(state[None], np.ones(1), sample.x) != sample.y))

    def gap(self, one: Profile, other: Profile) -> float:
        fitted = [
            abs(self._error(a.own, b.probe) - a.own_risk)
            for a, b in ((one, other), (other, one))
            if a.own is not None and b.probe is not None
        ]
        return max([super().gap(one, other), *fitted])


class Unlabelled(TaskDistance):
    """sup over pairs of hypotheses of the gap between how often they disagree on two sets of rows (5.21)."""

    def __init__(self, family: Family) -> None:
        if family.exact and len(family.prior) > MAX_PAIRED:
            raise CrmError(f"The unlabelled distance compares all pairs of at most {MAX_PAIRED} hypotheses.")
        super().__init__(family)

    def profile(self, probe: Probe) -> Profile:
        if isinstance(probe, tuple):
            raise CrmError("The unlabelled distance needs `probe=x`: rows without their labels.")
        given = self._family.witnesses(checked_rows(probe, self._family.shape))
        given = given if self._family.exact else given[:PAIRED]
        says = ((given == label).astype(np.float64) for label in range(self._family.shape.classes))
        agree = np.sum([votes @ votes.T for votes in says], axis=0) / given.shape[1]
        return Profile(1 - agree[np.tri(len(given), k=-1, dtype=bool)])


DISTANCES: dict[str, type[Labelled | Unlabelled]] = {"labelled": Labelled, "unlabelled": Unlabelled}
