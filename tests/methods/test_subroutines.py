"""MACRO's other subroutines against their equations, written out."""

import copy
import math

import numpy as np
import plain
import pytest
from generated import outcomes, stream

from crm.learners import LEARNERS
from crm.methods import Macro


class Equations:
    """A plain model that remembers all its rows z₁ … zₛ and iterates h₁ … hₛ."""

    def __init__(self, subroutine, learner, shape):
        self.subroutine, self.learner, self.shape = subroutine, learner, shape
        self.start, self.rows, self.iterates = plain.model(learner, *shape), [], []

    def learn(self, x, y):
        self.rows.append((x, y))
        self.iterates.append(copy.deepcopy(self.iterates[-1] if self.iterates else self.start))
        self.iterates[-1].learn(x, y)

    def forget(self):
        self.start, self.rows, self.iterates = self.output(), [], []
        self.start.forget()

    def scores(self, x):
        return self.output().scores(x)

    def output(self):
        s = len(self.rows)
        if s == 0:
            return self.start
        if self.subroutine == "erm":  # equation 3.32
            x, y = map(np.array, zip(*self.rows, strict=True))
            return plain.minimiser(self.learner, x, y, np.ones(s), self.shape[1])
        if self.subroutine == "averaged":  # Theorem 3.8.9
            mean = copy.deepcopy(self.iterates[-1])
            mean.weights = sum(iterate.weights for iterate in self.iterates) / s
            return mean

        def u(i):  # equations 3.35 and 3.36
            loss = sum(self.iterates[i - 1].scores(x).argmax() != y for x, y in self.rows[i:])
            return loss / (s - i) + math.sqrt(math.log(s**3 * (s + 1) / 0.5) / (2 * (s - i + 1)))

        return self.iterates[min(range(1, s), key=u, default=1) - 1]


@pytest.mark.parametrize("warm_start", ["parameters", "state", "none"])
@pytest.mark.parametrize(
    ("subroutine", "learner", "classes"),
    [
        ("averaged", "sgd", 2),
        ("averaged", "adagrad", 3),
        ("lowest-score", "sgd", 2),
        ("lowest-score", "nearest-mean", 3),
        ("erm", "sgd", 3),
        ("erm", "nearest-mean", 2),
    ],
)
def test_scores_follow_the_equations(subroutine, learner, classes, warm_start):
    data, delta = stream(classes, steps=28, classes=classes), 0.5 if subroutine == "lowest-score" else None
    macro = Macro(
        distance="label-share",
        history=2,
        thresholds=0.2,
        warm_start=warm_start,
        subroutine=subroutine,
        delta=delta,
    )
    (fast,) = outcomes(macro, data, "delayed", [LEARNERS[learner]()])

    routes = plain.routes(data, "delayed", "label-share", 2, 0.2)
    slow = plain.macro(
        data, "delayed", routes, lambda: Equations(subroutine, learner, (3, classes)), warm_start
    )
    assert max(route[1] for route in routes) > 0
    assert fast.predictions == slow.round(5).argmax(axis=1).tolist()
    if learner != "nearest-mean":  # whose scores only rank the classes
        np.testing.assert_allclose(fast.scores, slow, atol=1e-5)
