"""How an expert corrects another, its *base*: by *margins* that are added to the base's scores.

Two classes have one margin, more have one each, and a number has one, measured in its group's spread. The
two links have the same methods, so the experts that use one work for classes and numbers alike.
"""

import math
from typing import NamedTuple

from crm.core.arrays import Floats, Ints, Singles
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled
from crm.engine.maths import clipped, first_highest, sigmoid, softmax
from crm.engine.stages import Work
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST
from crm.features.labels import FARTHEST, NumberLabels
from crm.learners.boosting import ABSOLUTE, LOG_LOSS, SQUARED

SUREST = 12.0  # the largest margin of classes
BASE, SPREAD = range(2)  # of the notes of a number
# For each loss of numbers: the residual, in spreads, that gives the largest gradient step ...
STEEPEST_ABSOLUTE, STEEPEST_SQUARED = 1.0, 5.0
HUBER_ABSOLUTE, HUBER_SQUARED = 0.7, 8.0  # ... and the usual errors beyond which a row weighs less in a fit


@compiled
class ClassLink(NamedTuple):
    bases: Scratch[Ints]  # the experts that are corrected ...
    first: int  # ... and the first of those that correct them
    outputs: int  # margins

    @property
    def loss(self) -> int:
        return LOG_LOSS

    def noted(self) -> int:
        """How many values `note` writes."""
        return max(2, self.outputs)

    def note(self, work: Work, row: int, at: int, notes: Floats) -> None:
        """What the other methods need of the base `bases[at]`: its own margins."""
        scores = work.scores[row, self.bases[at]]
        if self.outputs == 1:
            notes[0] = clipped(scores[-1] - scores[0], SUREST)
            notes[1] = 1.0
        else:
            top = scores[first_highest(scores)]
            for label in range(len(scores)):
                notes[label] = max(scores[label] - top, -SUREST)

    def correct(self, work: Work, row: int, at: int, margins: Floats) -> None:
        """Write the scores of the expert that adds these margins to `bases[at]`."""
        scores = work.scores[row, self.first + at]
        copy_into(scores, work.scores[row, self.bases[at]])
        for output in range(len(margins)):
            scores[len(scores) - len(margins) + output] += clipped(margins[output], FARTHEST)

    def residuals(self, notes: Floats, label: float, margins: Floats) -> float:
        """Replace margins by the label's vector less its prediction. Returns the loss's mean curvature."""
        if len(margins) == 1:
            chance = sigmoid(clipped(notes[0] + margins[0], SUREST))
            margins[0] = label - chance
            return chance * (1 - chance)
        for at in range(len(margins)):
            margins[at] += notes[at]
        softmax(margins, margins)
        curvature = 0.0
        for at in range(len(margins)):
            curvature += margins[at] * (1 - margins[at])
            margins[at] = (at == label) - margins[at]
        return curvature / (len(margins) - 1)

    def steepest(self) -> float:
        """The most that a residual counts as in a gradient step."""
        return 1.0

    def weight_in_fit(self, curvature: float, error: float, usual_error: float) -> float:
        """That of a row in least squares."""
        return curvature

    def make_example(self, notes: Floats, label: float, example: Singles) -> None:
        """Turn a copy of all bases' notes into their margins, and end it with the label to boost for."""
        example[-1] = label


@compiled
class NumberLink(NamedTuple):
    bases: Scratch[Ints]
    first: int
    labels: NumberLabels
    squared: bool
    outputs: int = 1

    @property
    def loss(self) -> int:
        return SQUARED if self.squared else ABSOLUTE

    def noted(self) -> int:
        return 2

    def note(self, work: Work, row: int, at: int, notes: Floats) -> None:
        notes[BASE] = work.scores[row, self.bases[at], FORECAST]
        notes[SPREAD] = self.labels.spread(work, row)

    def correct(self, work: Work, row: int, at: int, margins: Floats) -> None:
        scores, spread = work.scores[row, self.first + at], self.labels.spread(work, row)
        copy_into(scores, work.scores[row, self.bases[at]])
        if not math.isnan(spread):
            scores[FORECAST] += spread * clipped(margins[0], FARTHEST)

    def residuals(self, notes: Floats, label: float, margins: Floats) -> float:
        """The residual is NaN for a row that was predicted before the first label."""
        margins[0] = clipped((label - notes[BASE]) / notes[SPREAD], FARTHEST) - margins[0]
        return 1.0

    def steepest(self) -> float:
        return STEEPEST_SQUARED if self.squared else STEEPEST_ABSOLUTE

    def weight_in_fit(self, curvature: float, error: float, usual_error: float) -> float:
        """Huber's."""
        reach = HUBER_SQUARED if self.squared else HUBER_ABSOLUTE
        return min(1.0, reach * usual_error / error) if error else 1.0

    def make_example(self, notes: Floats, label: float, example: Singles) -> None:
        """Margins are measured from the label, which is then 0."""
        for at in range(0, len(notes), self.noted()):
            example[at] = clipped((notes[at + BASE] - label) / notes[at + SPREAD], FARTHEST)
        example[-1] = 0


Link = ClassLink | NumberLink
