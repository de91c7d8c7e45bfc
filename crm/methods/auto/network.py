"""An expert for concepts that no line separates: one hidden layer of rectified units, trained by AdaGrad."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.core.kernels import inlined, lean_kernel
from crm.core.stream import Block, Shape
from crm.learners.base import Routes, no_start, replay
from crm.learners.linear import to_residuals

Singles = NDArray[np.float32]

UNITS = 32  # of which the first is always 1, and so is the output's intercept
RATE = np.float32(0.1)
LARGEST = 1e6  # inputs are clipped here, so that single precision cannot overflow


class Network(NamedTuple):
    inner: Singles  # (features + 1, units)
    outer: Singles  # (classes, units)
    inner_squares: Singles  # of the gradients so far
    outer_squares: Singles
    units: Singles  # scratch: the hidden layer ...
    slopes: Singles  # ... the loss's derivative by each unit ...
    outputs: Floats  # ... and the scores

    @classmethod
    def fresh(cls, shape: Shape) -> "Network":
        inner = np.random.default_rng(0).normal(size=(shape.features + 1, UNITS)) / math.sqrt(shape.features)
        layers = [inner.astype(np.float32), np.zeros((shape.classes, UNITS), np.float32)]
        squares = [np.full_like(layer, 1e-3) for layer in layers]
        return cls._make([*layers, *squares, *np.zeros((2, UNITS), np.float32), np.zeros(shape.classes)])

    def replay(self, block: Block, routes: Routes) -> Floats:
        scores = np.zeros((len(block.x), 1, len(self.outer)))
        _run(self, block, routes, scores)
        return scores


@inlined
def single(x: Floats, row: int, j: int) -> np.float32:
    return np.float32(min(max(x[row, j], -LARGEST), LARGEST) if j < x.shape[1] else 1.0)


@inlined
def _forward(net: Network, x: Floats, row: int) -> None:
    units, inner = net.units, net.inner
    units[:] = 0
    for j in range(len(inner)):
        value = single(x, row, j)
        for unit in range(len(units)):
            units[unit] += inner[j, unit] * value
    for unit in range(len(units)):
        units[unit] = max(units[unit], np.float32(0))
    units[0] = 1
    for label in range(len(net.outer)):
        total = np.float32(0)
        for unit in range(len(units)):
            total += net.outer[label, unit] * units[unit]
        net.outputs[label] = total


@inlined
def _descend(weights: Singles, squares: Singles, at: int, factor: np.float32, vector: Singles) -> None:
    for unit in range(len(vector)):
        gradient = factor * vector[unit]
        squares[at, unit] += gradient * gradient
        weights[at, unit] -= RATE * gradient / np.sqrt(squares[at, unit])


@inlined
def _learn(net: Network, models: Ints, block: Block, row: int) -> None:
    _forward(net, block.batch_x, row)
    to_residuals(net.outputs, block.batch_y[row])
    slopes = net.slopes
    slopes[:] = 0
    for label in range(len(net.outer)):
        residual = np.float32(net.outputs[label])
        for unit in range(len(slopes)):
            slopes[unit] += residual * net.outer[label, unit] * np.float32(net.units[unit] > 0)
        _descend(net.outer, net.outer_squares, label, residual, net.units)
    for j in range(len(net.inner)):
        _descend(net.inner, net.inner_squares, j, single(block.batch_x, row, j), slopes)


@inlined
def _score(net: Network, models: Ints, block: Block, row: int, scores: Floats) -> None:
    _forward(net, block.x, row)
    for label in range(len(net.outer)):
        scores[row, 0, label] = net.outputs[label]


@lean_kernel
def _run(net: Network, block: Block, routes: Routes, scores: Floats) -> None:
    replay(_learn, no_start, _score, net, block, routes, scores)
