"""Sharing nothing and sharing everything. Both minimise the PAC-Bayes bound 5.6 on the rows that they have.

For N rows that is √N · (mean loss) + KL(Q | P). A given `eta` means what it does to MTLAB, the weight of
one task, so that √N becomes `eta` times the number of tasks.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from crm.multitask.family import Family, Predictor, checked_eta
from crm.multitask.finite import Finite
from crm.streams.task import Sample, checked_sample


class Independent:
    """Fits each task alone, from the prior.

    Args:
        family: the distributions to choose from: `Finite`, `Linear` or `Network`.
        eta: the weight of the mean loss against the KL divergence; by default √rows.
    """

    def __init__(self, family: Family, eta: float | None = None) -> None:
        self.family, self.eta = family, None if eta is None else checked_eta(eta)

    def learn(self, x: ArrayLike, y: ArrayLike) -> Predictor:
        """The predictor for a task with the rows `x` and the classes `y`."""
        return Pooled(self.family, self.eta).learn(x, y)


class Pooled:
    """Fits one predictor to the rows of all tasks so far. It keeps them, except for a finite class.

    Args:
        family: the distributions to choose from: `Finite`, `Linear` or `Network`.
        eta: the weight of each task's mean loss; by default all together weigh √rows.
    """

    def __init__(self, family: Family, eta: float | None = None) -> None:
        self.family, self.eta = family, None if eta is None else checked_eta(eta)
        self.state = family.prior
        self.tasks = self.rows = 0
        self._x, self._y = np.zeros((0, family.shape.features)), np.zeros(0, np.int64)
        self._mistakes = np.zeros(len(family.prior))  # of each hypothesis of a finite class

    def learn(self, x: ArrayLike, y: ArrayLike) -> Predictor:
        """The predictor after one more task, with the rows `x` and the classes `y`."""
        sample = checked_sample(x, y, None, self.family.shape)
        self.tasks, self.rows = self.tasks + 1, self.rows + len(sample.y)
        weight = math.sqrt(self.rows) if self.eta is None else self.eta * self.tasks
        if isinstance(self.family, Finite):
            self._mistakes += len(sample.y) * self.family.risks(sample)
            self.state = self.family.posterior(weight / self.rows * self._mistakes)
        else:
            self._x, self._y = np.vstack([self._x, sample.x]), np.append(self._y, sample.y)
            self.state = self.family.fit(Sample.of(self._x, self._y), weight, self.state)
        return Predictor(self.family, self.state[None], np.ones(1))
