"""Experts that learn what another gets wrong: linear models by group or by regime, and fading means."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, with_room
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import part
from crm.engine.remembering import remembering
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.features.units import clipped
from crm.learners.linear import margin
from crm.methods.auto.link import Link


@stepping
class Corrections(NamedTuple):
    """Trained by AdaGrad. With `most` they follow the latest router, and otherwise the groups."""

    weights: Floats  # (models, outputs, features + 1)
    squares: Floats  # of their gradients so far
    margins: Scratch[Floats]
    link: Link
    rate: float
    most: int  # models that a router can start

    def has_room(self, block: Block, step: int) -> bool:
        return (self.most or block.groups_in(step)) <= len(self.weights)

    def grown(self, block: Block, step: int) -> "Corrections":
        models = self.most or block.groups_in(step)
        return self._replace(weights=with_room(self.weights, models), squares=with_room(self.squares, models))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        x, margins = block.batch_x[row], self.margins
        for place in range(work.spans[row, 0], work.spans[row, 1]) if self.most else range(1):
            model = work.members[place] if self.most else int(notes[0])
            _evaluate(self, model, x)
            self.link.residuals(notes[1:], block.batch_y[row], margins)
            for output in range(0 if math.isnan(margins[0]) else len(margins)):
                weights, squares = self.weights[model, output], self.squares[model, output]
                residual = clipped(margins[output], 5.0 if self.link.squared else 1.0)
                for j in range(len(weights)):
                    slope = residual * (x[j] if j < len(x) else 1.0)
                    if slope:
                        squares[j] += slope * slope
                        weights[j] += self.rate * slope / math.sqrt(1 + squares[j])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[0] = block.groups[row]
        self.link.note(work, row, 0, notes[1:])
        for at in range(len(self.link.bases)):
            _evaluate(self, work.active[step, at] if self.most else block.groups[row], block.x[row])
            self.link.write(work, row, at, self.margins)


@part
def _evaluate(self: Corrections, model: int, x: Floats) -> None:
    for output in range(len(self.margins)):
        self.margins[output] = margin(self.weights[model, output], x)


def corrections(shape: Shape, link: Link, rate: float, cap: int = 0) -> Stage:
    """With `cap`, each expert of the link is an instance of a router, with at most so many models."""
    weights, squares = np.zeros((2, 0, link.units.size, shape.features + 1))
    state = Corrections(weights, squares, np.zeros(link.units.size), link, rate, len(link.bases) * cap)
    return remembering(state, 1 + link.noted())


@stepping
class RecentErrors(NamedTuple):
    """An expert plus fading means of its errors: two for the row's group, and one over all groups."""

    means: Floats  # (1 + groups, rates, outputs); the first row is that of all groups
    rates: Scratch[Floats]
    margins: Scratch[Floats]
    link: Link

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) < len(self.means)

    def grown(self, block: Block, step: int) -> "RecentErrors":
        return self._replace(means=with_room(self.means, block.groups_in(step) + 1))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        for at, rate in enumerate(self.rates):
            means = self.means[int(notes[0]) if at else 0, at]
            copy_into(self.margins, means)
            curvature = self.link.residuals(notes[1:], block.batch_y[row], self.margins)
            for output in range(0 if math.isnan(self.margins[0]) else len(means)):
                means[output] += rate * clipped(self.margins[output], 3.0) / max(curvature, 0.2)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[0] = group = block.groups[row] + 1
        self.link.note(work, row, 0, notes[1:])
        for at in range(len(self.rates)):
            self.link.write(work, row, at, self.means[group if at else 0, at])


def recent_errors(link: Link, rates: Sequence[float]) -> Stage:
    outputs = link.units.size
    state = RecentErrors(np.zeros((0, len(rates), outputs)), np.array(rates), np.zeros(outputs), link)
    return remembering(state, 1 + link.noted())
