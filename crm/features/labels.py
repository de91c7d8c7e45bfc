"""How a label becomes a feature. What is known of labels is kept as means of short vectors.

The vector of one of two classes is 0 or 1, and above two it is one-hot. The vector of a number is the number.
As a feature, a number is measured from a *level*, which is its group's usual value, and in a *spread*, which
is its usual deviation from that. So large and small groups teach each other.
"""

from typing import NamedTuple

from crm.core.arrays import Floats
from crm.engine.assembly import Feature
from crm.engine.kernels import compiled
from crm.engine.maths import clipped
from crm.engine.stages import Work

LEVEL, SPREAD = range(2)  # in the scores of the expert that gives them; the level is its forecast
FARTHEST = 30.0  # spreads from the level
LARGEST_FEATURE = 1e30  # they are kept in single precision


@compiled
class ClassLabels(NamedTuple):
    size: int  # of a label's vector

    def entry(self, label: float, at: int) -> float:
        """Of the label's vector."""
        return label if self.size == 1 else 1.0 * (label == at)

    def uncentred(self, label: float, at: int) -> float:
        """The entry, if no level takes its mean away."""
        return self.entry(label, at)

    def level(self, work: Work, row: int) -> float:
        return 0.0

    def spread(self, work: Work, row: int) -> float:
        return 1.0

    def relative(self, work: Work, row: int, value: float) -> float:
        """An entry, or a mean of some, in spreads from the row's level."""
        return clipped(value, FARTHEST)

    def typical(self, ordered: Floats, total: float) -> float:
        """Of a few entries, which are given in their order and by their sum: the mean."""
        return total / len(ordered)


@compiled
class NumberLabels(NamedTuple):
    expert: int  # that gives each row's level and spread
    size: int = 1

    def entry(self, label: float, at: int) -> float:
        return label

    def uncentred(self, label: float, at: int) -> float:
        return 0.0

    def level(self, work: Work, row: int) -> float:
        return float(work.scores[row, self.expert, LEVEL])

    def spread(self, work: Work, row: int) -> float:
        """NaN before the first label, when nothing can be learned in it."""
        return float(work.scores[row, self.expert, SPREAD])

    def relative(self, work: Work, row: int, value: float) -> float:
        return clipped((value - self.level(work, row)) / self.spread(work, row), FARTHEST)

    def typical(self, ordered: Floats, total: float) -> float:
        """The median."""
        return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


Labels = ClassLabels | NumberLabels


def vector_of(feature: Feature, labels: Labels) -> list[Feature]:
    """The features that hold a label's vector: this one, or above two classes one for each."""
    if labels.size == 1:
        return [feature]
    return [feature._replace(name=f"{feature.name}, class {at}") for at in range(labels.size)]
