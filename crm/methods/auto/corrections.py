"""Experts that learn what another gets wrong: linear models by group or by regime, and fading means."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import part
from crm.engine.maths import clipped
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.learners.linear import margin
from crm.methods.auto.link import Link

GROUP, HEAD = range(2)  # of a row's notes, which go on with the link's
ALL = 0  # the row of means over all groups, and the rate that is theirs
LARGEST_ERROR, LEAST_CURVATURE = 3.0, 0.2  # that a fading mean counts


@stepping
class Corrections(NamedTuple):
    """Trained by AdaGrad. With `most` they follow the latest router, and otherwise the groups."""

    weights: Floats  # (models, outputs, features + 1)
    squares: Floats  # of their gradients so far
    margins: Scratch[Floats]
    group: Scratch[Ints]  # the row's, as a close set of one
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
        self.group[0] = notes[GROUP]
        models = work.members[work.spans[row, 0] : work.spans[row, 1]] if self.most else self.group
        for model in models:
            _evaluate(self, model, x)
            self.link.residuals(notes[HEAD:], block.batch_y[row], margins)
            if math.isnan(margins[0]):
                continue
            for output in range(len(margins)):
                residual = clipped(margins[output], self.link.steepest())
                _ascend(self.weights[model, output], self.squares[model, output], x, residual, self.rate)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[GROUP] = block.groups[row]
        self.link.note(work, row, 0, notes[HEAD:])
        for at in range(len(self.link.bases)):
            _evaluate(self, work.active[step, at] if self.most else block.groups[row], block.x[row])
            self.link.correct(work, row, at, self.margins)


@part
def _evaluate(self: Corrections, model: int, x: Floats) -> None:
    for output in range(len(self.margins)):
        self.margins[output] = margin(self.weights[model, output], x)


@part
def _ascend(weights: Floats, squares: Floats, x: Floats, residual: float, rate: float) -> None:
    for j in range(len(weights)):
        slope = residual * (x[j] if j < len(x) else 1.0)
        if slope:
            squares[j] += slope * slope
            weights[j] += rate * slope / math.sqrt(1 + squares[j])


def corrections(shape: Shape, link: Link, rate: float, most: int = 0) -> Stage:
    """With `most`, each expert of the link is an instance of a router, with at most so many models."""
    weights, squares = np.zeros((2, 0, link.outputs, shape.features + 1))
    state = Corrections(
        weights, squares, np.zeros(link.outputs), counters(), link, rate, len(link.bases) * most
    )
    return Stage(with_notes(state, HEAD + link.noted()))


@stepping
class RecentErrors(NamedTuple):
    """An expert plus fading means of its errors: one over all groups, and the others for the row's group."""

    means: Floats  # (1 + groups, rates, outputs)
    rates: Scratch[Floats]
    margins: Scratch[Floats]
    link: Link

    def has_room(self, block: Block, step: int) -> bool:
        return block.groups_in(step) < len(self.means)

    def grown(self, block: Block, step: int) -> "RecentErrors":
        return self._replace(means=with_room(self.means, block.groups_in(step) + 1))

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        for at, rate in enumerate(self.rates):
            means = self.means[ALL if at == ALL else int(notes[GROUP]), at]
            copy_into(self.margins, means)
            curvature = self.link.residuals(notes[HEAD:], block.batch_y[row], self.margins)
            if math.isnan(self.margins[0]):
                continue
            for output, error in enumerate(self.margins):
                means[output] += rate * clipped(error, LARGEST_ERROR) / max(curvature, LEAST_CURVATURE)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[GROUP] = group = block.groups[row] + 1
        self.link.note(work, row, 0, notes[HEAD:])
        for at in range(len(self.rates)):
            self.link.correct(work, row, at, self.means[ALL if at == ALL else group, at])


def recent_errors(link: Link, rates: Sequence[float]) -> Stage:
    state = RecentErrors(
        np.zeros((0, len(rates), link.outputs)), np.array(rates), np.zeros(link.outputs), link
    )
    return Stage(with_notes(state, HEAD + link.noted()))
