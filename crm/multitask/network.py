"""A stochastic network with one hidden layer (section 5.5).

Its weights are independent Gaussians (5.10). A state is their means and then their log deviations.
"""

import math
import zlib

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.kernels import kernel
from crm.engine.maths import LARGEST_EXPONENT
from crm.multitask.descent import descend
from crm.multitask.family import WITNESSES, Family, checked_count, with_intercept
from crm.streams.task import Dimensions, Sample

Batch = tuple[Floats, Ints, Floats]  # rows with their intercept, classes, and the weight of each row's loss

ROW_DRAWS, ROW_STEPS = 16, 5  # for the step that one row takes
DRAWS, STEPS = 256, 40  # for a fit to a whole sample; and the draws for a mixture's shares


class Network(Family):
    """`hidden` tanh units, and a score for each class. The highest score wins.

    Training needs a differentiable loss in [0, 1], and uses one minus the softmax of the true class.
    The prior's first layer has random means, drawn from `seed`, or no unit would differ from another.

    Args:
        features: the length of a row.
        classes: how many there are.
        hidden: the number of hidden units.
        seed: of the prior's means and of all draws.
    """

    def __init__(self, features: int, classes: int = 2, hidden: int = 16, seed: int = 0) -> None:
        self.shape = Dimensions(
            checked_count("features", features, 1, 100_000), checked_count("classes", classes, 2, 1000)
        )
        self._hidden, self._seed = checked_count("hidden", hidden, 1, 256), seed
        self._first, second = hidden * (features + 1), classes * (hidden + 1)
        random, spread = np.random.default_rng(seed), 1 / math.sqrt(features + 1)
        means = np.append(2 * spread * random.standard_normal(self._first), np.zeros(second))
        self.prior = np.concatenate([means, np.full(self._first, math.log(spread)), np.zeros(second)])
        self._noise = _paired(random, max(DRAWS, WITNESSES), len(means))

    def _solve(self, centre: Floats, guess: Floats, batch: Batch, noise: Floats, steps: int) -> Floats:
        variances = np.exp(2 * centre[noise.shape[1] :])
        scale = np.append(variances, np.full(len(variances), 0.5))
        return descend(lambda at: objective(at, centre, noise, *batch, self._hidden), guess, scale, steps)

    def iterates(self, start: Floats, sample: Sample, eta: float) -> Floats:
        random = np.random.default_rng([self._seed, zlib.crc32(sample.x.tobytes())])
        x, rate = with_intercept(sample.x), np.array([eta / len(sample.y)])
        states, state = np.empty((len(x), len(start))), start
        for row in range(len(x)):
            noise, batch = _paired(random, ROW_DRAWS, len(start) // 2), (x[[row]], sample.y[[row]], rate)
            states[row] = state = self._solve(state, state, batch, noise, ROW_STEPS)
        return states

    def fit(self, sample: Sample, weight: float, guess: Floats) -> Floats:
        noise = _paired(np.random.default_rng([self._seed, len(sample.y)]), DRAWS, len(guess) // 2)
        batch = with_intercept(sample.x), sample.y, weight * sample.weights
        return self._solve(self.prior, guess, batch, noise, STEPS)

    def _classes(self, networks: Floats, x: Floats) -> Ints:
        """(networks, rows), for networks given by their weights."""
        first = networks[:, : self._first].reshape(len(networks), self._hidden, -1)
        second = networks[:, self._first :].reshape(len(networks), self.shape.classes, -1)
        parts = np.array_split(with_intercept(x), 1 + len(x) // 256)
        scores = (second[..., :-1] @ np.tanh(first @ part.T) + second[..., -1:] for part in parts)
        return np.hstack([part.argmax(axis=1) for part in scores])

    def _drawn(self, states: Floats) -> Floats:
        means, logs = np.split(states, 2, axis=-1)
        drawn: Floats = means + np.exp(logs) * self._noise
        return drawn

    def shares(self, states: Floats, weights: Floats, x: Floats) -> Floats:
        """Estimated from fixed draws, spread evenly over the mixture."""
        chosen = np.searchsorted(weights.cumsum(), (np.arange(len(self._noise)) + 0.5) / len(self._noise))
        given = self._classes(self._drawn(states[chosen]), x)
        return np.column_stack([(given == label).mean(axis=0) for label in range(self.shape.classes)])

    def decide(self, states: Floats, weights: Floats, x: Floats) -> Ints:
        classes: Ints = self._classes((weights @ states)[None, : len(self.prior) // 2], x)[0]
        return classes

    def witnesses(self, x: Floats) -> Ints:
        return self._classes(self._drawn(self.prior), x)


def _paired(random: np.random.Generator, draws: int, size: int) -> Floats:
    """Standard normal draws, each followed by its negative, which cancels much of their error."""
    half = random.standard_normal((draws // 2, size))
    return np.stack([half, -half], axis=1).reshape(draws, size)


@kernel
def objective(
    state: Floats, centre: Floats, noise: Floats, x: Floats, y: Ints, weights: Floats, hidden: int
) -> tuple[float, Floats]:
    """Σ weight · E loss(ω, row) + KL(state | centre) (5.2, 5.11), and its gradient.

    The expectation is a mean over ω = mean + deviation · noise: the reparametrisation trick. Rows take
    the draws in turn, each as many as it takes to use all.
    """
    size, width = noise.shape[1], x.shape[1]
    sigma, old = np.exp(state[size:]), np.exp(2 * centre[size:])
    gap = state[:size] - centre[:size]
    value = (centre[size:] - state[size:] + (sigma**2 + gap**2) / (2 * old) - 0.5).sum()
    networks, slopes = state[:size] + sigma * noise, np.zeros_like(noise)
    first, repeats = hidden * width, -(-len(noise) // len(x))
    units, back, scores = np.ones(hidden + 1), np.empty(hidden + 1), np.empty((size - first) // (hidden + 1))
    for turn in range(repeats * len(x)):
        row, w, slope = turn // repeats, networks[turn % len(noise)], slopes[turn % len(noise)]
        for unit in range(hidden):
            total = 0.0
            for j in range(width):
                total += w[unit * width + j] * x[row, j]
            units[unit] = 1 - 2 / (math.exp(min(2 * total, LARGEST_EXPONENT)) + 1)  # tanh
        scores[:], back[:] = 0, 0
        for label in range(len(scores)):
            for unit in range(hidden + 1):
                scores[label] += w[first + label * (hidden + 1) + unit] * units[unit]
        scores[:] = np.exp(scores - scores.max())
        scores /= scores.sum()
        value += weights[row] / repeats * (1 - scores[y[row]])
        for label in range(len(scores)):
            pull = weights[row] / repeats * scores[y[row]] * (scores[label] - (label == y[row]))
            for unit in range(hidden + 1):
                slope[first + label * (hidden + 1) + unit] += pull * units[unit]
                back[unit] += pull * w[first + label * (hidden + 1) + unit]
        for unit in range(hidden):
            for j in range(width):
                slope[unit * width + j] += back[unit] * (1 - units[unit] ** 2) * x[row, j]
    by_mean = slopes.sum(axis=0) + gap / old
    by_log = (slopes * noise).sum(axis=0) * sigma + sigma**2 / old - 1
    return value, np.concatenate((by_mean, by_log))
