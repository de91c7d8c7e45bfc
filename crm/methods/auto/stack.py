"""Logistic regressions on the online experts' scores, as those were when the row was predicted.

score(c) = bias(c) + Σₑ weight(e) · opinion(e, c). The classes share an expert's weight, so that there is as
little to learn with fifty classes as with two.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles, counters
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.kernels import part
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import first_highest
from crm.learners.linear import to_residuals
from crm.methods.base import Assembly

RATE = 0.1  # of AdaGrad, whose sums of squares start at 1
CLIP = 4.0
STEP_CELLS = (
    1 << 24
)  # opinions that are kept of one step; the stacks do not learn from a huge step's other rows


@stepping
class Stacks(NamedTuple):
    weights: Floats  # for each stack: of all experts, and then each class's bias
    squares: Floats
    open: OpenRows
    experts: Scratch[Ints]  # their columns
    heeds: Scratch[Ints]  # (stacks, experts): 1 where the stack listens to the expert
    opinions: Scratch[Singles]  # (experts, classes), flattened
    outputs: Scratch[Floats]
    kept: Scratch[Ints]  # opinions, of the current step
    column: int

    def has_room(self, block: Block, step: int) -> bool:
        return self.open.fits_each(block, step, len(self.opinions))

    def grown(self, block: Block, step: int) -> "Stacks":
        return self._replace(open=self.open.room_for_each(block, step, len(self.opinions)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            start, stop = self.open.take(block.batch_rows[row])
            for stack in range(len(self.weights) if stop > start else 0):
                _learn(self, stack, self.open.values[start:stop], block.batch_y[row])
        self.open.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        classes = len(self.outputs)
        self.kept[0] = 0 if block.begins(step) else self.kept[0]
        for row in block.predicted(step):
            for expert, column in enumerate(self.experts):
                scores = work.scores[row, column]
                best = scores[first_highest(scores)]
                for label in range(classes):
                    gap = scores[label] - best  # an expert with no idea gives NaN
                    self.opinions[expert * classes + label] = gap if gap > -CLIP else -CLIP
            for stack in range(len(self.weights)):
                _forward(self, stack, self.opinions, work.scores[row, self.column + stack])
            if self.kept[0] < STEP_CELLS:
                self.kept[0] += len(self.opinions)
                self.open.put(block.rows[row], self.opinions)


@part
def _forward(self: Stacks, stack: int, opinions: Singles, scores: Floats) -> None:
    weights, classes, experts = self.weights[stack], len(scores), len(self.experts)
    for label in range(classes):
        scores[label] = weights[experts + label]
    for expert in range(experts):
        for label in range(classes if self.heeds[stack, expert] else 0):
            scores[label] += weights[expert] * opinions[expert * classes + label]


@part
def _learn(self: Stacks, stack: int, opinions: Singles, true: float) -> None:
    residuals, classes, experts = self.outputs, len(self.outputs), len(self.experts)
    _forward(self, stack, opinions, residuals)
    to_residuals(residuals, true)
    for at in range(experts + classes):
        gradient = residuals[at - experts] if at >= experts else 0.0
        for label in range(classes if at < experts and self.heeds[stack, at] else 0):
            gradient += residuals[label] * opinions[at * classes + label]
        if gradient:
            self.squares[stack, at] += gradient * gradient
            self.weights[stack, at] -= RATE * gradient / math.sqrt(self.squares[stack, at])


def add_stacks(assembly: Assembly, classes: int, stacks: Mapping[str, Sequence[str]]) -> None:
    """Add a column for each stack, which listens to the named experts and starts from their mean."""
    names = [name for name in assembly.columns if any(name in heeded for heeded in stacks.values())]
    heeds = np.array([[name in heeded for name in names] for heeded in stacks.values()], np.int64)
    weights = np.hstack([heeds / heeds.sum(axis=1, keepdims=True), np.zeros((len(stacks), classes))])
    state = Stacks(
        weights=weights,
        squares=np.ones_like(weights),
        open=OpenRows.empty(np.float32),
        experts=np.array([assembly.columns[name] for name in names]),
        heeds=heeds,
        opinions=np.zeros(len(names) * classes, np.float32),
        outputs=np.zeros(classes),
        kept=counters(),
        column=assembly.new_columns(*stacks),
    )
    heeded = [f"{name} for {stack}" for name in names for stack in stacks if name in stacks[stack]]
    assembly.add("stacks", Stage(state), experts=heeded)
