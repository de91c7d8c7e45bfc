"""How an expert corrects another: by *margins* that are added to that one's scores.

Two classes have one margin, more have one each, and a number has one, measured in its group's unit.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled
from crm.engine.stages import Work
from crm.engine.state import Scratch
from crm.engine.targets import FORECAST, Numbers, Target, first_highest, softmax
from crm.features.units import FARTHEST, Units, clipped

SUREST = 12.0  # the largest margin of classes


@compiled
class Link(NamedTuple):
    units: Units
    squared: bool
    bases: Scratch[Ints]  # the columns that are corrected ...
    column: int  # ... and the first of those that the results go to

    @staticmethod
    def of(target: Target, units: Units, bases: Sequence[int], column: int) -> "Link":
        return Link(units, isinstance(target, Numbers) and target.squared, np.array(bases, np.int64), column)

    def noted(self) -> int:
        """How many values `note` writes."""
        return max(2, self.units.size)

    def note(self, work: Work, row: int, expert: int, notes: Floats) -> None:
        """What `residuals` needs of an expert's base."""
        scores = work.scores[row, self.bases[expert]]
        if self.units.numbers:
            notes[0], notes[1] = scores[FORECAST], self.units.unit(work, row)
        elif self.units.size == 1:
            notes[0], notes[1] = clipped(scores[-1] - scores[0], SUREST), 1.0
        else:
            for at in range(len(scores)):
                notes[at] = max(scores[at] - scores[first_highest(scores)], -SUREST)

    def write(self, work: Work, row: int, expert: int, margins: Floats) -> None:
        scores, unit = work.scores[row, self.column + expert], self.units.unit(work, row)
        copy_into(scores, work.scores[row, self.bases[expert]])
        for at in range(0 if math.isnan(unit) else len(margins)):
            place = FORECAST if self.units.numbers else len(scores) - len(margins) + at
            scores[place] += unit * clipped(margins[at], FARTHEST)

    def residuals(self, notes: Floats, label: float, margins: Floats) -> float:
        """Replace margins by the label's vector less its prediction. Returns the loss's mean curvature."""
        if self.units.numbers:
            margins[0] = clipped((label - notes[0]) / notes[1], FARTHEST) - margins[0]
            return 1.0
        if len(margins) == 1:
            chance = 1 / (1 + math.exp(-clipped(notes[0] + margins[0], SUREST)))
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
