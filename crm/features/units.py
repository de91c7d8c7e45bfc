"""How a label becomes a feature. What is known of labels is kept as means of short vectors.

The vector of a number is the number, that of one of two classes is 0 or 1, and above two it is one-hot.
"""

import math
from typing import NamedTuple

from crm.engine.assembly import Feature
from crm.engine.kernels import compiled, part
from crm.engine.stages import Work
from crm.engine.targets import Classes, Target

LEVEL, UNIT = range(2)  # in a column of scores that gives a number's usual value and its usual deviation
FARTHEST = 30.0  # units from the level


@part
def clipped(value: float, limit: float) -> float:
    """NaN stays NaN."""
    return limit if value > limit else -limit if value < -limit else value


@compiled
class Units(NamedTuple):
    size: int  # of a label's vector
    numbers: bool
    column: int  # of the scores with each row's level and unit

    @staticmethod
    def of(target: Target, column: int) -> "Units":
        if isinstance(target, Classes):
            return Units(target.size if target.size > 2 else 1, False, column)
        return Units(1, True, column)

    def entry(self, label: float, at: int) -> float:
        """Of the label's vector."""
        return label if self.size == 1 else 1.0 * (label == at)

    def level(self, work: Work, row: int) -> float:
        return float(work.scores[row, self.column, LEVEL]) if self.numbers else 0.0

    def unit(self, work: Work, row: int) -> float:
        """NaN before the first label, when nothing can be learned in it."""
        return float(work.scores[row, self.column, UNIT]) if self.numbers else 1.0

    def relative(self, work: Work, row: int, value: float) -> float:
        """A number in units from its group's level, so that large and small groups teach each other."""
        return clipped((value - self.level(work, row)) / self.unit(work, row), FARTHEST)


def vector_of(feature: Feature, units: Units) -> list[Feature]:
    """The features that hold a label's vector: this one, or above two classes one for each."""
    if units.size == 1:
        return [feature]
    return [feature._replace(name=f"{feature.name}, class {at}") for at in range(units.size)]


@part
def fade(mean: float, value: float, rate: float, count: float) -> float:
    """A fading mean after its `count`-th value. Until 1 / rate have come, it is their plain mean."""
    return mean if math.isnan(value) else mean + max(rate, 1 / count) * (value - mean)
