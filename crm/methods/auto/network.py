"""An expert for concepts that no line separates: a hidden layer of rectified neurons, trained by AdaGrad."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Singles
from crm.distances import Window
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled, part
from crm.engine.maths import clipped, to_residuals
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch

NEURONS = 32  # of which the first is always 1, and so is the output's intercept
RATE = np.float32(0.1)
FIRST_SQUARES = 1e-3
INPUT_LIMIT = 1e6  # inputs are clipped here, so that single precision cannot overflow


@part
def single(x: Any, j: int) -> np.float32:
    """An input in single precision. After the last comes a 1, for the intercept."""
    return np.float32(min(max(x[j], -INPUT_LIMIT), INPUT_LIMIT) if j < len(x) else 1.0)


@compiled
class Network(NamedTuple):
    inner: Singles  # (features + 1, neurons)
    outer: Singles  # (classes, neurons)
    inner_squares: Singles  # of the gradients so far
    outer_squares: Singles
    neurons: Scratch[Singles]  # the hidden layer ...
    slopes: Scratch[Singles]  # ... the loss's derivative by each neuron ...
    outputs: Scratch[Floats]  # ... and the scores

    @staticmethod
    def fresh(features: int, classes: int) -> "Network":
        inner = np.random.default_rng(0).normal(size=(features + 1, NEURONS)) / math.sqrt(features)
        outer = np.zeros((classes, NEURONS), np.float32)
        return Network(
            inner=inner.astype(np.float32),
            outer=outer,
            inner_squares=np.full(inner.shape, FIRST_SQUARES, np.float32),
            outer_squares=np.full(outer.shape, FIRST_SQUARES, np.float32),
            neurons=np.zeros(NEURONS, np.float32),
            slopes=np.zeros(NEURONS, np.float32),
            outputs=np.zeros(classes),
        )

    def forward(self, x: Any) -> None:
        neurons, inner = self.neurons, self.inner
        neurons[:] = 0
        for j in range(len(inner)):
            value = single(x, j)
            if value:
                for neuron in range(len(neurons)):
                    neurons[neuron] += inner[j, neuron] * value
        for neuron in range(len(neurons)):
            neurons[neuron] = max(neurons[neuron], np.float32(0))
        neurons[0] = 1
        for label in range(len(self.outer)):
            total = np.float32(0)
            for neuron in range(len(neurons)):
                total += self.outer[label, neuron] * neurons[neuron]
            self.outputs[label] = total

    def backward(self, x: Any, label: float) -> None:
        self.forward(x)
        to_residuals(self.outputs, label)
        slopes = self.slopes
        slopes[:] = 0
        for output in range(len(self.outer)):
            residual = np.float32(self.outputs[output])
            for neuron in range(len(slopes)):
                slopes[neuron] += residual * self.outer[output, neuron] * np.float32(self.neurons[neuron] > 0)
            _descend(self.outer[output], self.outer_squares[output], residual, self.neurons)
        for j in range(len(self.inner)):
            _descend(self.inner[j], self.inner_squares[j], single(x, j), slopes)


@part
def _descend(weights: Singles, squares: Singles, factor: np.float32, vector: Singles) -> None:
    if not factor:
        return
    for neuron in range(len(vector)):
        gradient = factor * vector[neuron]
        squares[neuron] += gradient * gradient
        weights[neuron] -= RATE * gradient / np.sqrt(squares[neuron])


@stepping
class PlainNetwork(NamedTuple):
    network: Network
    expert: int

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            self.network.backward(block.batch_x[row], block.batch_y[row])

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            self.network.forward(block.x[row])
            copy_into(work.scores[row, self.expert], self.network.outputs)


@stepping
class ContextNetwork(NamedTuple):
    """It also sees how the row differs from the mean row of the step before, and the recent label shares."""

    network: Network
    before: Any
    shares: int  # the first of the experts whose scores are twice those shares
    expert: int

    def learn_row(self, block: Block, row: int, work: Work, notes: Singles) -> None:
        self.network.backward(notes, block.batch_y[row])

    def predict(self, block: Block, step: int, work: Work) -> None:
        if block.begins(step):
            self.before.begin(block, step)
        self.before.see(block, step)

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Singles) -> None:
        """The notes are the network's inputs."""
        width, classes = block.x.shape[1], work.scores.shape[2]
        for j in range(width):
            change = clipped(block.x[row, j] - self.before.history[j], INPUT_LIMIT)
            notes[j] = single(block.x[row], j)
            notes[width + j] = change
            notes[2 * width + j] = abs(change)
        shares = notes[3 * width :]
        for j in range(len(shares)):
            shares[j] = work.scores[row, self.shares + j // classes, j % classes] / 2
        self.network.forward(notes)
        copy_into(work.scores[row, self.expert], self.network.outputs)


def context_network(shape: Shape, shares: int, histories: int, expert: int) -> Stage:
    """`shares` is the first of so many experts, one for each length of history."""
    inputs = 3 * shape.features + histories * shape.target.scores
    state = ContextNetwork(
        Network.fresh(inputs, shape.target.scores), Window(shape, 1).past(), shares, expert
    )
    return Stage(with_notes(state, inputs, np.float32))
