"""Plug-ins for tests that name them in a config: plain ones, and ones that break their contract."""

import numpy as np
import pandas as pd
from troubles import Constant

CALLS = []


class LastBatch:
    """The baseline no-change."""

    def __init__(self, *, features, classes):
        self.classes, self.last = classes, 0

    def learn(self, x, y):
        self.last = np.bincount(y).argmax() if self.classes else y.mean()

    def predict(self, x):
        return [self.last] * len(x)


class Spy:
    def __init__(self, **given):
        CALLS.append(("made", given))

    def learn(self, x, y):
        CALLS.append(("learn", x[:, 0].tolist(), y.tolist()))

    def predict(self, x):
        CALLS.append(("predict", x[:, 0].tolist()))
        x[:] = 99  # which must not reach the rows that it learns later
        return np.zeros(len(x))


class Guess:
    def __init__(self, *, features, classes, seed, bias=1.0):
        self.random, self.weights = np.random.default_rng(seed), np.full(classes, bias)

    def learn(self, x, y):
        np.add.at(self.weights, y, 0.01)

    def predict(self, x):
        return self.random.dirichlet(self.weights, len(x))


class Says(LastBatch):
    def __init__(self, *, features, classes, answer):
        self.classes, self.answer = classes, answer

    def predict(self, x):
        return [self.answer] * len(x)


class Unseeded(LastBatch):
    def predict(self, x):
        return np.random.default_rng().integers(self.classes, size=len(x))


class Forgetful(Guess):
    def __setstate__(self, state):
        vars(self).update(state, weights=np.ones(len(state["weights"])))


class Leader:
    """The rule ftl."""

    def __init__(self, *, instances, shift=0):
        self.losses, self.shift = np.zeros(instances), shift

    def learn(self, losses):
        self.losses += losses.sum(axis=0)

    def choose(self):
        return self.losses.argmin() + self.shift


class SeededLearner(Constant):
    def __init__(self, seed):
        self.label = seed % 2

    def predict_proba_one(self, x):
        return {self.label: 1.0}


class OldLearner(Constant):
    """It hands its options on to a class that takes none."""

    def __init__(self, **options):
        super().__init__(**options)

    def learn_one(self, x, y):
        CALLS.append(y)


class LateLaws:
    """Its laws are those of the label before."""

    def sample(self, random, steps):
        ones = random.uniform(size=steps + 1)
        return random.random(steps) < ones[1:], np.column_stack([1 - ones, ones])[:-1]


def noise(seed, rows=60, growing=False):
    x = np.random.default_rng(seed).normal(size=rows + (seed if growing else 0))
    return pd.DataFrame({"x": x, "y": x > 0})
