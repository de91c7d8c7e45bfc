"""An expert for concepts that no line separates: one hidden layer of rectified units, trained by AdaGrad."""

import math
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Singles
from crm.distances import Window
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import OpenRows, copy_into
from crm.engine.kernels import compiled, part
from crm.engine.stages import Work, stepping
from crm.engine.state import Scratch
from crm.learners.linear import to_residuals

UNITS = 32  # of which the first is always 1, and so is the output's intercept
RATE = np.float32(0.1)
LARGEST = 1e6  # inputs are clipped here, so that single precision cannot overflow


@part
def single(x: Any, j: int) -> np.float32:
    return np.float32(min(max(x[j], -LARGEST), LARGEST) if j < len(x) else 1.0)


@compiled
class Network(NamedTuple):
    inner: Singles  # (features + 1, units)
    outer: Singles  # (classes, units)
    inner_squares: Singles  # of the gradients so far
    outer_squares: Singles
    units: Scratch[Singles]  # the hidden layer ...
    slopes: Scratch[Singles]  # ... the loss's derivative by each unit ...
    outputs: Scratch[Floats]  # ... and the scores

    @staticmethod
    def fresh(features: int, classes: int) -> "Network":
        inner = np.random.default_rng(0).normal(size=(features + 1, UNITS)) / math.sqrt(features)
        layers = [inner.astype(np.float32), np.zeros((classes, UNITS), np.float32)]
        squares = [np.full_like(layer, 1e-3) for layer in layers]
        return Network._make([*layers, *squares, *np.zeros((2, UNITS), np.float32), np.zeros(classes)])

    def forward(self, x: Any) -> None:
        units, inner = self.units, self.inner
        units[:] = 0
        for j in range(len(inner)):
            value = single(x, j)
            for unit in range(len(units) if value else 0):
                units[unit] += inner[j, unit] * value
        for unit in range(len(units)):
            units[unit] = max(units[unit], np.float32(0))
        units[0] = 1
        for label in range(len(self.outer)):
            total = np.float32(0)
            for unit in range(len(units)):
                total += self.outer[label, unit] * units[unit]
            self.outputs[label] = total

    def backward(self, x: Any, label: float) -> None:
        self.forward(x)
        to_residuals(self.outputs, label)
        slopes = self.slopes
        slopes[:] = 0
        for output in range(len(self.outer)):
            residual = np.float32(self.outputs[output])
            for unit in range(len(slopes)):
                slopes[unit] += residual * self.outer[output, unit] * np.float32(self.units[unit] > 0)
            _descend(self.outer[output], self.outer_squares[output], residual, self.units)
        for j in range(len(self.inner)):
            _descend(self.inner[j], self.inner_squares[j], single(x, j), slopes)


@part
def _descend(weights: Singles, squares: Singles, factor: np.float32, vector: Singles) -> None:
    for unit in range(len(vector) if factor else 0):
        gradient = factor * vector[unit]
        squares[unit] += gradient * gradient
        weights[unit] -= RATE * gradient / np.sqrt(squares[unit])


@stepping
class PlainNetwork(NamedTuple):
    network: Network
    column: int

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            self.network.backward(block.batch_x[row], block.batch_y[row])

    def predict(self, block: Block, step: int, work: Work) -> None:
        for row in block.predicted(step):
            self.network.forward(block.x[row])
            copy_into(work.scores[row, self.column], self.network.outputs)


@stepping
class ContextNetwork(NamedTuple):
    """It also sees how the row differs from the mean row of the step before, and the recent label shares."""

    network: Network
    before: Any
    open: OpenRows
    inputs: Scratch[Singles]
    shares: int  # the first of the columns that hold twice those shares
    column: int

    @staticmethod
    def fresh(shape: Shape, shares: int, histories: int, column: int) -> "ContextNetwork":
        width = 3 * shape.features + histories * shape.target.scores
        network, before = Network.fresh(width, shape.target.scores), Window(shape, 1).past()
        return ContextNetwork(
            network, before, OpenRows.empty(np.float32), np.zeros(width, np.float32), shares, column
        )

    def has_room(self, block: Block, step: int) -> bool:
        return self.open.fits_each(block, step, len(self.inputs))

    def grown(self, block: Block, step: int) -> "ContextNetwork":
        return self._replace(open=self.open.room_for_each(block, step, len(self.inputs)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            start, stop = self.open.take(block.batch_rows[row])
            self.network.backward(self.open.values[start:stop], block.batch_y[row])
        self.open.tidy()

    def predict(self, block: Block, step: int, work: Work) -> None:
        if block.begins(step):
            self.before.begin(block, step)
        self.before.see(block, step)
        inputs, width, classes = self.inputs, block.x.shape[1], work.scores.shape[2]
        for row in block.predicted(step):
            for j in range(width):
                change = min(max(block.x[row, j] - self.before.history[j], -LARGEST), LARGEST)
                inputs[j], inputs[width + j], inputs[2 * width + j] = (
                    single(block.x[row], j),
                    change,
                    abs(change),
                )
            for j in range(len(inputs) - 3 * width):
                inputs[3 * width + j] = work.scores[row, self.shares + j // classes, j % classes] / 2
            self.network.forward(inputs)
            copy_into(work.scores[row, self.column], self.network.outputs)
            self.open.put(block.rows[row], inputs)
