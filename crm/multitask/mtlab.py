"""MTLAB (Figure 5.2) and MTLAB.MS (Figure 5.3)."""

import math

import numpy as np
from numpy.typing import ArrayLike

from crm.errors import CrmError, suggest
from crm.multitask.discrepancy import DISTANCES, Probe, Profile
from crm.multitask.family import Family, Predictor, checked_eta, is_number
from crm.streams.task import checked_sample


def default_eta(sizes: ArrayLike) -> float:
    """√(m̄ / n), for n tasks whose sizes have the harmonic mean m̄ (Corollary 5.2.2).

    Args:
        sizes: the number of rows of each task.

    >>> round(default_eta([10] * 1000), 9)
    0.1
    """
    rows = np.asarray(sizes, np.float64)
    if rows.ndim != 1 or not len(rows) or not ((rows >= 1) & np.isfinite(rows)).all():
        raise CrmError("`sizes` must list the number of rows of each task, each at least 1.")
    return 1 / math.sqrt((1 / rows).sum())


class Mtlab:
    """Takes a proximal step per row (5.2), straight across the boundaries between tasks.

    Args:
        family: the distributions to choose from: `Finite`, `Linear` or `Network`.
        eta: the weight of a task's mean loss against the KL divergence; see `default_eta`.
        lifelong: whether to keep what `average` needs. Except for a finite class, that is a state per row.
    """

    def __init__(self, family: Family, eta: float, lifelong: bool = True) -> None:
        self.family, self.eta = family, checked_eta(eta)
        self.state = family.prior  # the last iterate, where the next task starts
        self.tasks = 0
        self._lifelong = lifelong
        self._kept: list[Predictor] = []

    def learn(self, x: ArrayLike, y: ArrayLike) -> Predictor:
        """The next task's predictor: the uniform mixture of the iterates on its sample.

        Args:
            x: the task's rows, as (rows, features).
            y: their classes, counted from 0.
        """
        sample = checked_sample(x, y, None, self.family.shape)
        iterates = self.family.iterates(self.state, sample, self.eta)
        predictor = self.family.mix(iterates, sample.weights)
        if self._lifelong and self.family.exact and self._kept:
            self._kept = [Predictor.average([self._kept[0], predictor], [self.tasks, 1])]
        elif self._lifelong:
            self._kept.append(predictor)
        self.state, self.tasks = iterates[-1].copy(), self.tasks + 1
        return predictor

    def average(self) -> Predictor:
        """The lifelong predictor (section 5.4): the uniform mixture of all tasks' predictors so far."""
        if not self._kept:
            raise CrmError("There is no average before the first task, or with `lifelong=False`.")
        return Predictor.average(self._kept, [1] * len(self._kept))


class MtlabMs:
    """Splits the tasks into sequences, and runs MTLAB on each.

    A task joins the sequence whose first task is nearest, the oldest in a tie. If none is within
    `threshold`, it starts a sequence from the prior. Only the sequence that it joins learns from it.

    Args:
        family: the distributions to choose from: `Finite`, `Linear` or `Network`.
        eta: as for `Mtlab`.
        threshold: the largest distance to a sequence's first task, from 0 to 1.
        distance: `labelled` (5.16) or `unlabelled` (5.21).
        lifelong: whether to keep what `average` needs. Except for a finite class, that is a state per row.
    """

    def __init__(
        self, family: Family, eta: float, threshold: float, distance: str = "labelled", lifelong: bool = True
    ) -> None:
        if distance not in DISTANCES:
            raise CrmError(f"Unknown distance {distance!r}. {suggest(str(distance), DISTANCES)}")
        if not is_number(threshold) or not 0 <= threshold <= 1:
            raise CrmError(f"`threshold` is a gap between error rates, from 0 to 1; got {threshold!r}.")
        self.family, self.eta, self._lifelong = family, checked_eta(eta), lifelong
        self.sequences: list[Mtlab] = []
        self.active = -1  # the position of the latest task's sequence
        self.tasks = 0
        self._distance = DISTANCES[distance](family)
        self._threshold = threshold
        self._firsts: list[Profile] = []  # of each sequence

    def learn(self, x: ArrayLike, y: ArrayLike, probe: Probe) -> Predictor:
        """The next task's predictor.

        Args:
            x: the task's rows, as (rows, features).
            y: their classes, counted from 0.
            probe: further rows, which choose the sequence and are never trained on. They are `(x, y)` or
                `(x, y, weights)` if the distance is labelled, and else `x`.
        """
        checked_sample(x, y, None, self.family.shape)  # before a sequence can start
        profile = self._distance.profile(probe)
        # Rounded, so that a gap of exactly the threshold is within it.
        gaps = np.round([self._distance.gap(profile, first) for first in self._firsts], 12)
        self.active = int(gaps.argmin()) if (gaps <= self._threshold).any() else len(gaps)
        self.tasks += 1
        if self.active == len(self.sequences):
            self._firsts.append(profile)
            self.sequences.append(Mtlab(self.family, self.eta, self._lifelong))
        return self.sequences[self.active].learn(x, y)

    def average(self) -> Predictor:
        """The mixture of the predictors of the latest task's sequence, which section 5.6 bounds."""
        if not self.sequences:
            raise CrmError("There is no average before the first task.")
        return self.sequences[self.active].average()
