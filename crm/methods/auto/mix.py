"""A mix: non-negative weights on experts' forecasts or log-probabilities.

Each label adds a quadratic approximation of its loss to a fading sum, from the experts' opinions as they
were when the row was predicted. The weights follow that sum's minimum, by moves between pairs of experts.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.kernels import part
from crm.engine.remembering import remembering
from crm.engine.stages import NONE, Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, Target, first_highest, softmax
from crm.features.units import FARTHEST, clipped
from crm.methods.auto.link import Link

SHORTEST_MEMORY = 100  # labels
SPARE = 0.5  # for classes, weight that starts on an expert with no opinion, so that the mix can grow surer
LEAST = -9.0  # a log-probability counts as at least this
HEDGE = 0.4
LABELS, ERROR, NEWEST, USUAL_AGE, ROWS, NEWEST_ROW, LONGEST_WAIT, COUNTS = range(8)
STEP, AGE, UNIT, ROW, HEAD = range(5)  # of a row's notes, which the opinions follow


class Trust(NamedTuple):
    prior: int  # the pull towards the first weights
    memory: int  # the most labels over which a term fades by a factor of e; early on, half of all so far
    hedges: bool = False  # whether classes' probabilities allow for labels that are a biased sample


@stepping
class Mix(NamedTuple):
    weights: Floats
    curvature: Floats  # of the sum ...
    gradient: Floats  # ... and its gradient at the weights
    counts: Floats
    experts: Scratch[Ints]  # their columns; for classes the last weight is the spare one
    first_weights: Scratch[Floats]
    chances: Scratch[Floats]
    means: Scratch[Floats]  # of each expert's opinion under the chances
    slopes: Scratch[Floats]
    link: Link
    trust: Trust
    steady: int  # the column that takes over as the labels grow older than usual

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        counts, opinions, prior = self.counts, notes[HEAD:], self.trust.prior
        if notes[STEP] > counts[NEWEST]:
            counts[NEWEST], counts[USUAL_AGE] = notes[STEP], counts[USUAL_AGE] * 0.999
        if math.isnan(notes[UNIT]):
            return
        counts[LABELS], counts[USUAL_AGE] = counts[LABELS] + 1, max(counts[USUAL_AGE], notes[AGE])
        counts[NEWEST_ROW] = max(counts[NEWEST_ROW], notes[ROW])
        counts[LONGEST_WAIT] = max(counts[LONGEST_WAIT], counts[NEWEST] - notes[STEP])
        kept = 1 - 1 / min(max(counts[LABELS] / 2, SHORTEST_MEMORY), self.trust.memory)
        for i in range(len(self.weights)):
            pull = prior * (self.weights[i] - self.first_weights[i])
            self.gradient[i] = kept * self.gradient[i] + (1 - kept) * pull
            for j in range(len(self.weights)):
                self.curvature[i, j] = kept * self.curvature[i, j] + (1 - kept) * prior * (i == j)
        # A late label judges the experts as they once were. Forecasts far ahead overlap, so each says less.
        weight = kept ** (counts[NEWEST_ROW] - notes[ROW])
        if self.link.units.numbers:
            weight /= math.sqrt(max(notes[AGE], 1))
            _add_number(self, opinions, block.batch_y[row], notes[UNIT], weight)
        else:
            _add_class(self, opinions, int(block.batch_y[row]), weight)
        for _ in range(2):
            _move_weight(self)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        opinions, width, scores = notes[HEAD:], len(self.chances), work.scores[row, self.link.column]
        notes[STEP], notes[UNIT] = block.first_step + step, self.link.units.unit(work, row)
        notes[AGE] = notes[STEP] - self.counts[NEWEST] if self.counts[LABELS] else 0
        self.counts[ROWS] += 1
        notes[ROW] = self.counts[ROWS]
        for expert, column in enumerate(self.experts):
            own = work.scores[row, column]
            top = own[first_highest(own)]
            for at in range(width):
                gap = own[at] - top
                opinions[expert * width + at] = (
                    own[at] if self.link.units.numbers else gap if gap > LEAST else LEAST
                )
        _combine(self, opinions, scores)
        usual = self.counts[USUAL_AGE] if self.link.units.numbers else max(2 * self.counts[USUAL_AGE], 20)
        if self.steady != NONE and notes[AGE] > max(usual, 1) and self.counts[USUAL_AGE]:
            for at in range(width):
                steady = work.scores[row, self.steady, at]
                scores[at] = steady + (scores[at] - steady) * (max(usual, 1) / notes[AGE]) ** 2
        if self.trust.hedges and self.counts[LONGEST_WAIT] and not self.link.units.numbers:
            _hedge(self.counts, scores)


@part
def _hedge(counts: Floats, scores: Floats) -> None:
    """Move towards equal chances while the labels are those of the rows that happen to be settled quickly.

    That is so while many rows have been overtaken, and the longest wait is nearly the age of the stream.
    """
    overtaken = 1 - counts[LABELS] / counts[NEWEST_ROW]
    doubt = HEDGE * overtaken**3 * (counts[LONGEST_WAIT] / counts[NEWEST]) ** 2
    softmax(scores, scores)
    for at in range(len(scores)):
        scores[at] = math.log((1 - doubt) * scores[at] + doubt / len(scores))


@part
def _combine(self: Mix, opinions: Floats, scores: Floats) -> None:
    """Forecasts are combined as gaps to the first, so that equal ones give exactly that value."""
    width = len(self.chances)
    for at in range(width):
        first, total = opinions[at] if self.link.units.numbers else 0.0, 0.0
        for expert in range(len(self.experts)):
            total += self.weights[expert] * (opinions[expert * width + at] - first)
        scores[at] = first + total


@part
def _add_number(self: Mix, forecasts: Floats, label: float, unit: float, weight: float) -> None:
    """Errors count in their usual size. The absolute error gets its average curvature, or less far out."""
    counts, gaps = self.counts, self.means
    _combine(self, forecasts, self.chances)
    error = clipped((label - self.chances[FORECAST]) / unit, FARTHEST)
    counts[ERROR] += max(1 / counts[LABELS], 0.01) * (abs(error) - counts[ERROR])
    usual = max(counts[ERROR], 1e-6)
    slope = clipped(error / usual, FARTHEST) if self.link.squared else clipped(10 * error / usual, 1.0)
    for i in range(len(gaps)):
        gaps[i] = clipped((forecasts[i] - self.chances[FORECAST]) / unit / usual, FARTHEST)
    bend = 1.0 if self.link.squared else 0.5 / max(1.0, min(abs(error) / usual, FARTHEST) / 2)
    for i in range(len(gaps)):
        self.gradient[i] -= weight * slope * gaps[i]
        for j in range(len(gaps)):
            self.curvature[i, j] += weight * gaps[i] * gaps[j] * bend


@part
def _add_class(self: Mix, opinions: Floats, label: int, weight: float) -> None:
    """The curvature is the mean of the true one and the squared gradient, which damps a surprise."""
    chances, means, slopes, width = self.chances, self.means, self.slopes, len(self.chances)
    _combine(self, opinions, chances)
    softmax(chances, chances)
    for i in range(len(self.experts)):
        means[i] = 0
        for at in range(width):
            means[i] += chances[at] * opinions[i * width + at]
        slopes[i] = means[i] - opinions[i * width + label]
        self.gradient[i] += weight * slopes[i]
        for j in range(i + 1):
            total = slopes[i] * slopes[j] - means[i] * means[j]
            for at in range(width):
                total += chances[at] * opinions[i * width + at] * opinions[j * width + at]
            self.curvature[j, i] = self.curvature[i, j] = self.curvature[i, j] + weight * total / 2


@part
def _move_weight(self: Mix) -> None:
    """To the expert with the lowest gradient, from the one that gains most by it."""
    gradient, curvature, taker = self.gradient, self.curvature, self.gradient.argmin()
    giver, best, moved = 0, 0.0, 0.0
    for other in range(len(gradient)):
        slope = gradient[other] - gradient[taker]
        bend = curvature[other, other] + curvature[taker, taker] - 2 * curvature[other, taker]
        amount = min(slope / bend, self.weights[other]) if slope > 0 else 0.0
        gain = amount * (slope - bend * amount / 2)
        if gain > best:
            giver, best, moved = other, gain, amount
    self.weights[giver] -= moved
    self.weights[taker] += moved
    for at in range(len(gradient)):
        gradient[at] += moved * (curvature[at, taker] - curvature[at, giver])


def mix(target: Target, link: Link, experts: Mapping[int, float], trust: Trust, steady: int) -> Stage:
    """`experts` gives the first weight of each column. They sum to 1."""
    width = 1 if link.units.numbers else target.scores
    weights = np.array([*experts.values(), *([] if link.units.numbers else [SPARE])], float)
    state = Mix(
        weights=weights.copy(),
        curvature=trust.prior * np.eye(len(weights)),
        gradient=np.zeros(len(weights)),
        counts=np.zeros(COUNTS),
        experts=np.array(list(experts), np.int64),
        first_weights=weights,
        chances=np.zeros(width),
        means=np.zeros(len(experts)),
        slopes=np.zeros(len(experts)),
        link=link,
        trust=trust,
        steady=steady,
    )
    return remembering(state, HEAD + width * len(experts))
