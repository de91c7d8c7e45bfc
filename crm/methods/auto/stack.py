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
from crm.engine.kernels import part
from crm.engine.maths import first_highest, to_residuals
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.methods.base import Assembly

RATE = 0.1  # of AdaGrad, whose sums of squares start at 1
LOWEST_OPINION = -4.0  # a score counts as at most this far below the best
STEP_CELLS = 1 << 24  # opinions that are kept of one step; a huge step's other rows are not learned


@stepping
class Stacks(NamedTuple):
    """It notes the opinions: each expert's scores, less its best."""

    weights: Floats  # for each stack: of all experts, and then each class's bias
    squares: Floats
    experts: Scratch[Ints]
    heeds: Scratch[Ints]  # (stacks, experts): 1 where the stack listens to the expert
    outputs: Scratch[Floats]
    rows: Scratch[Ints]  # of the current step so far
    first: int  # the expert that is the first stack

    def learn_row(self, block: Block, row: int, work: Work, notes: Singles) -> None:
        for stack in range(len(self.weights)):
            _learn(self, stack, notes, block.batch_y[row])

    def predict(self, block: Block, step: int, work: Work) -> None:
        if block.begins(step):
            self.rows[0] = 0

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Singles) -> None:
        classes = len(self.outputs)
        self.rows[0] += 1
        for at, expert in enumerate(self.experts):
            scores = work.scores[row, expert]
            best = scores[first_highest(scores)]
            for label in range(classes):
                gap = scores[label] - best  # an expert with no idea gives NaN
                notes[at * classes + label] = gap if gap > LOWEST_OPINION else LOWEST_OPINION
        for stack in range(len(self.weights)):
            _forward(self, stack, notes, work.scores[row, self.first + stack])

    def keeps_notes(self) -> bool:
        return bool((self.rows[0] - 1) * len(self.experts) * len(self.outputs) < STEP_CELLS)


@part
def _forward(self: Stacks, stack: int, opinions: Singles, scores: Floats) -> None:
    weights, classes, experts = self.weights[stack], len(scores), len(self.experts)
    for label in range(classes):
        scores[label] = weights[experts + label]
    for expert in range(experts):
        if self.heeds[stack, expert]:
            for label in range(classes):
                scores[label] += weights[expert] * opinions[expert * classes + label]


@part
def _learn(self: Stacks, stack: int, opinions: Singles, true: float) -> None:
    residuals, classes, experts = self.outputs, len(self.outputs), len(self.experts)
    _forward(self, stack, opinions, residuals)
    to_residuals(residuals, true)
    for at in range(experts + classes):
        gradient = 0.0
        if at >= experts:
            gradient = residuals[at - experts]
        elif self.heeds[stack, at]:
            for label in range(classes):
                gradient += residuals[label] * opinions[at * classes + label]
        if gradient:
            self.squares[stack, at] += gradient * gradient
            self.weights[stack, at] -= RATE * gradient / math.sqrt(self.squares[stack, at])


def add_stacks(
    assembly: Assembly, classes: int, stacks: Mapping[str, Sequence[str]], stage: str = "stacks"
) -> None:
    """Add an expert for each stack, which listens to the named experts and starts from their mean."""
    names = [name for name in assembly.experts if any(name in heeded for heeded in stacks.values())]
    heeds = np.array([[name in heeded for name in names] for heeded in stacks.values()], np.int64)
    weights = np.hstack([heeds / heeds.sum(axis=1, keepdims=True), np.zeros((len(stacks), classes))])
    state = Stacks(
        weights=weights,
        squares=np.ones_like(weights),
        experts=np.array([assembly.experts[name] for name in names]),
        heeds=heeds,
        outputs=np.zeros(classes),
        rows=counters(),
        first=assembly.new_experts(*stacks),
    )
    heeded = [f"{name} for {stack}" for name in names for stack in stacks if name in stacks[stack]]
    assembly.add(stage, Stage(with_notes(state, len(names) * classes, np.float32)), experts=heeded)
