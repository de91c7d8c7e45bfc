"""The stack: a logistic regression on experts' scores, as they were when the row was predicted.

score(c) = bias(c) + Σₑ weight(e) · opinion(e, c). The classes share an expert's weight, so that there is as
little to learn with fifty classes as with two.
"""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, kernel, lean_kernel
from crm.core.stream import Block
from crm.learners.base import Routes, no_start, replay
from crm.learners.linear import to_residuals

RATE = 0.1  # of AdaGrad, whose sums of squares start at 1
CLIP = 4.0


class Stack(NamedTuple):
    """A block's rows are opinions (experts, classes), flattened."""

    weights: Floats  # of all experts, and then each class's bias
    squares: Floats
    heeded: Ints  # the experts that it listens to
    outputs: Floats  # scratch

    @classmethod
    def fresh(cls, experts: int, classes: int, heeded: Ints) -> "Stack":
        weights = np.append(np.full(experts, 1 / len(heeded)), np.zeros(classes))
        return cls(weights, np.ones_like(weights), heeded, np.zeros(classes))

    def replay(self, block: Block, routes: Routes) -> Floats:
        scores = np.zeros((len(block.x), 1, len(self.outputs)))
        _run(self, block, routes, scores)
        return scores


@kernel
def to_opinions(scores: Floats) -> Ints:
    """Replace each score by how far it lies below its expert's best, up to CLIP. Returns the bests."""
    rows, experts, classes = scores.shape
    predictions = np.zeros((rows, experts), np.int64)
    for row in range(rows):
        for expert in range(experts):
            best = -math.inf
            for label in range(classes):
                if scores[row, expert, label] > best:
                    best, predictions[row, expert] = scores[row, expert, label], label
            for label in range(classes):
                gap = scores[row, expert, label] - best
                scores[row, expert, label] = gap if gap > -CLIP else -CLIP  # an expert with no idea gives NaN
    return predictions


@inlined
def _forward(stack: Stack, opinions: Floats, row: int) -> None:
    classes = len(stack.outputs)
    for label in range(classes):
        total = stack.weights[len(stack.weights) - classes + label]
        for expert in stack.heeded:
            total += stack.weights[expert] * opinions[row, expert * classes + label]
        stack.outputs[label] = total


@inlined
def _descend(stack: Stack, at: int, gradient: float) -> None:
    stack.squares[at] += gradient * gradient
    stack.weights[at] -= RATE * gradient / math.sqrt(stack.squares[at])


@inlined
def _learn(stack: Stack, models: Ints, block: Block, row: int) -> None:
    _forward(stack, block.batch_x, row)
    residuals, classes = stack.outputs, len(stack.outputs)
    to_residuals(residuals, block.batch_y[row])
    for label in range(classes):
        _descend(stack, len(stack.weights) - classes + label, residuals[label])
    for expert in stack.heeded:
        gradient = 0.0
        for label in range(classes):
            gradient += residuals[label] * block.batch_x[row, expert * classes + label]
        _descend(stack, expert, gradient)


@inlined
def _score(stack: Stack, models: Ints, block: Block, row: int, scores: Floats) -> None:
    _forward(stack, block.x, row)
    for label in range(len(stack.outputs)):
        scores[row, 0, label] = stack.outputs[label]


@lean_kernel
def _run(stack: Stack, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, no_start, _score, stack, block, routes, scores)
