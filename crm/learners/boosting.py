"""Gradient-boosted trees on binned features, with Newton steps (Friedman, 2001; Chen and Guestrin, 2016).

A tree is complete, and stored level by level: node n has the children 2n + 1 and 2n + 2. A node that does
not split sends every row left.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Singles
from crm.engine.kernels import compiled, kernel, part
from crm.engine.targets import softmax

Bytes = NDArray[np.uint8]

BINS = 32  # the first is for missing values
# The bins' edges are these quantiles, which lie closer in the tails, where rare events are.
QUANTILES = (1 - np.cos(np.linspace(0, np.pi, BINS)[1:-1])) / 2
LOG_LOSS, ABSOLUTE, SQUARED = range(3)


class Plan(NamedTuple):
    rounds: int
    depth: int
    rate: float
    penalty: float = 5.0  # on a leaf's squared value, in units of curvature
    rows: int = 4500  # the most that one tree sees
    features: int = 24  # likewise
    newest: float = 1.0  # how much likelier the newest row is to be drawn than the average one


@compiled
class Trees(NamedTuple):
    """Some models of equally many trees. A model's trees add to its outputs in turn."""

    features: NDArray[np.int32]  # (trees, inner nodes)
    thresholds: Singles  # a larger value goes right
    missing: Singles  # stands in for a missing value: ∞ or −∞
    leaves: Singles
    gains: Floats  # (models, features): what each feature's splits gained

    @staticmethod
    def empty(depth: int, features: int, trees: int = 0, models: int = 1) -> "Trees":
        inner = (trees, 2**depth - 1)
        splits = np.zeros(inner, np.int32), np.full(inner, np.inf, np.float32), np.zeros(inner, np.float32)
        return Trees(*splits, np.zeros((trees, 2**depth), np.float32), np.zeros((models, features)))

    def margins_of(self, x: Singles, model: int, margins: Floats) -> None:
        inner, each, output = self.features.shape[1], len(self.leaves) // len(self.gains), 0
        margins[:] = 0
        for tree in range(model * each, (model + 1) * each):
            node = 0
            while node < inner:
                value = x[np.uint32(self.features[tree, node])]
                value = self.missing[tree, node] if math.isnan(value) else value
                node = 2 * node + 1 + (value > self.thresholds[tree, node])
            margins[output] += self.leaves[tree, node - inner]
            output = 0 if output + 1 == len(margins) else output + 1


class Binned(NamedTuple):
    bins: Bytes  # (rows, features)
    edges: Singles  # (features, BINS): bin b from 1 on ends at edges[b], and the last is ∞
    varying: Ints  # the features that have more than one bin

    @staticmethod
    def of(x: Singles) -> "Binned":
        sample = np.sort(x[:: 1 + len(x) // 3000].T)  # NaN sorts last
        places = QUANTILES * np.maximum((~np.isnan(sample)).sum(axis=1, keepdims=True) - 1, 0)
        edges = np.full((x.shape[1], BINS), np.inf, np.float32)
        edges[:, 1:-1] = np.nan_to_num(np.take_along_axis(sample, places.astype(np.int64), axis=1))
        bins = _bins(x, edges)
        return Binned(bins, edges, np.flatnonzero(bins.min(axis=0) < bins.max(axis=0)))


@kernel
def _bins(x: Singles, edges: Singles) -> Bytes:
    bins = np.empty(x.shape, np.uint8)
    for row in range(len(x)):
        for feature in range(x.shape[1]):
            value, found = x[row, feature], 0
            for step in (16, 8, 4, 2, 1):
                found += step * (value > edges[feature, found + step])
            bins[row, feature] = 0 if math.isnan(value) else found + 1
    return bins


def boost(data: Binned, y: Floats, base: Floats, loss: int, plan: Plan, seed: Sequence[int]) -> Trees:
    """A model whose margins correct `base`, which has a column per output.

    The rows are in the order of their age, the oldest first. For the log loss, `y` holds the classes.
    """
    random, outputs = np.random.default_rng(seed), base.shape[1]
    features = data.varying
    rounds = plan.rounds if len(features) else 0
    trees, margins = Trees.empty(plan.depth, len(data.edges), rounds * outputs), base.copy()
    rows, width = min(plan.rows, math.ceil(0.7 * len(y))), min(plan.features, len(features) // 2 + 2)
    slopes, order = np.empty((outputs, rows, 2), np.float32), np.empty((2, rows), np.uint32)
    nodes = 2 ** (plan.depth + 1) - 1
    spans, sums, cuts = np.zeros((nodes, 2), np.int64), np.zeros((nodes, 2)), np.zeros((nodes, 2), np.uint8)
    histograms = np.empty((nodes // 2, min(width, len(features)), BINS, 2), np.float32)
    room = _Room(order, np.empty((rows, histograms.shape[1]), np.uint8), histograms, spans, sums, cuts)
    for round_ in range(rounds):
        spread = (np.arange(rows, 0, -1) - random.random(rows)) / rows  # one row from each span of time
        ages = spread * (spread + (1 - spread) / plan.newest)
        sample = np.minimum((1 - ages) * len(y), len(y) - 1).astype(np.int64)
        _differentiate(y, margins, sample, loss, slopes)
        for output in range(outputs):
            chosen = np.sort(random.permutation(features)[:width])
            _grow(data, sample, chosen, slopes[output], room, plan, trees, round_ * outputs + output, margins)
    return trees


class _Room(NamedTuple):
    order: NDArray[np.uint32]  # the sample's rows, by node, and a spare row
    bins: Bytes  # of the sample's rows and the chosen features
    histograms: Singles  # (inner nodes, chosen features, BINS): the sums of residuals and curvatures
    spans: Ints  # of each node's rows in `order`
    sums: Floats  # of each node
    cuts: Bytes  # of each node: bin − shift > limit goes right, and a shift of 1 takes bin 0 round to 255


@kernel
def _differentiate(y: Floats, margins: Floats, sample: Ints, loss: int, slopes: Singles) -> None:
    """Fill in each sampled row's residual and curvature. The absolute error is rounded off near 0."""
    chances, usual = np.empty(margins.shape[1]), 1e-9
    for row in sample[: 0 if loss == LOG_LOSS else len(sample)]:
        usual += abs(y[row] - margins[row, 0]) / len(sample)
    for at, row in enumerate(sample):
        if loss != LOG_LOSS:
            error = y[row] - margins[row, 0]
            weight = 1.0 if loss == SQUARED else usual / max(abs(error), 0.3 * usual)
            slopes[0, at, 0], slopes[0, at, 1] = error * weight, 1.0 if loss == SQUARED else weight / 2 + 0.3
        elif len(chances) == 1:
            chance = 1 / (1 + math.exp(-margins[row, 0]))
            slopes[0, at, 0], slopes[0, at, 1] = y[row] - chance, chance * (1 - chance)
        else:
            softmax(margins[row], chances)
            for output, chance in enumerate(chances):
                slopes[output, at, 0], slopes[output, at, 1] = (
                    (y[row] == output) - chance,
                    chance * (1 - chance),
                )


@kernel
def _grow(
    data: Binned,
    sample: Ints,
    chosen: Ints,
    slopes: Singles,
    room: _Room,
    plan: Plan,
    trees: Trees,
    tree: int,
    margins: Floats,
) -> None:
    """Grow one tree, and add it to the margins of all rows."""
    order, bins, histograms, spans, sums, cuts = room
    inner, all_bins, features = len(histograms), data.bins, trees.features[tree]
    sums[0, 0] = sums[0, 1] = 0
    for at in range(len(sample)):
        order[0, at], own = at, all_bins[sample[at]]
        sums[0, 0], sums[0, 1] = sums[0, 0] + slopes[at, 0], sums[0, 1] + slopes[at, 1]
        for j in range(len(chosen)):
            bins[at, j] = own[np.uint64(chosen[j])]
    spans[0, 0], spans[0, 1] = 0, len(sample)
    _count(histograms[0], order[0], bins, slopes)
    for node in range(inner):
        (start, stop), left, right = spans[node], 2 * node + 1, 2 * node + 2
        gain, j, limit, shift, residual, curvature = 0.0, 0, 255, 0, sums[node, 0], sums[node, 1]
        if stop - start > 1 and (node == 0 or cuts[(node - 1) // 2, 1] != 255):
            gain, j, limit, shift, residual, curvature = _best_split(
                histograms[node], sums[node], plan.penalty
            )
        cuts[node, 0], cuts[node, 1], features[node] = shift, limit, chosen[j]
        sums[left, 0], sums[left, 1] = residual, curvature
        sums[right, 0], sums[right, 1] = sums[node, 0] - residual, sums[node, 1] - curvature
        spans[left, 0] = spans[left, 1] = spans[right, 0] = spans[right, 1] = 0
        if not gain:
            continue
        trees.gains[0, chosen[j]] += gain
        trees.thresholds[tree, node] = data.edges[chosen[j], limit + shift] if limit + shift else -math.inf
        trees.missing[tree, node] = math.inf if shift else -math.inf
        if left < inner:
            middle = start + _partition(order[0, start:stop], order[1], bins[:, j], shift, limit)
            spans[left, 0], spans[left, 1], spans[right, 0], spans[right, 1] = start, middle, middle, stop
            small, large = (left, right) if 2 * middle < start + stop else (right, left)
            _count(histograms[small], order[0, spans[small, 0] : spans[small, 1]], bins, slopes)
            whole, own_sums, rest = (
                histograms[node].ravel(),
                histograms[small].ravel(),
                histograms[large].ravel(),
            )
            for at in range(len(whole)):
                rest[at] = whole[at] - own_sums[at]
    leaves, output = trees.leaves[tree], tree % margins.shape[1]
    for leaf in range(len(leaves)):
        leaves[leaf] = plan.rate * sums[inner + leaf, 0] / (max(sums[inner + leaf, 1], 0.0) + plan.penalty)
    for first in range(0, len(margins), len(sample)):  # level by level, so that the rows do not wait in turn
        nodes = order[0, : len(margins) - first]
        nodes[:] = 0
        for _ in range(plan.depth):
            for at in range(len(nodes)):
                here = nodes[at]
                own_bin = np.uint8(all_bins[np.uint64(first + at), np.uint32(features[here])] - cuts[here, 0])
                nodes[at] = 2 * here + 1 + (own_bin > cuts[here, 1])
        for at in range(len(nodes)):
            margins[first + at, output] += leaves[nodes[at] - inner]


@part
def _count(histogram: Singles, rows: NDArray[np.uint32], bins: Bytes, slopes: Singles) -> None:
    cells, pairs = histogram.reshape(-1).view(np.complex64), slopes.reshape(-1).view(np.complex64)
    cells[:] = 0
    for row in rows:
        own, pair = bins[row], pairs[row]
        for j in range(len(own)):
            cells[np.uint64(j * BINS + own[j])] += pair


@part
def _partition(
    rows: NDArray[np.uint32], spare: NDArray[np.uint32], bins: Bytes, shift: int, limit: int
) -> int:
    """Put the rows that go left first, and give their number."""
    left = right = 0
    for row in rows:
        goes_right = np.uint8(bins[row] - shift) > limit
        rows[np.uint64(left)], spare[np.uint64(right)] = row, row
        left, right = left + 1 - int(goes_right), right + int(goes_right)
    for at in range(right):
        rows[left + at] = spare[at]
    return left


@part
def _best_split(
    histogram: Singles, sums: Floats, penalty: float
) -> tuple[float, int, int, int, float, float]:
    """Its gain, feature, limit and shift, and the sums on its left.

    Where no value was missing, a missing one will join the larger side.
    """
    residuals, curvatures, least = sums[0], sums[1], penalty / 2
    whole = residuals * residuals / (curvatures + penalty)
    best, found = whole * (1 + 1e-6) + 1e-12, (0.0, 0, 255, 0, residuals, curvatures)
    for j in range(len(histogram)):
        own, missing = histogram[j], histogram[j, 0, 1] > 1e-3
        for shift in range(1 + missing):
            residual = curvature = 0.0
            for last in range(shift, BINS - 1):
                residual, curvature = residual + own[last, 0], curvature + own[last, 1]
                rest, left, right = (
                    residuals - residual,
                    curvature + penalty,
                    curvatures - curvature + penalty,
                )
                score = residual * residual * right + rest * rest * left
                if score > best * left * right and min(left, right) > penalty + least:
                    best, side = score / (left * right), shift if missing else int(right > left and last > 0)
                    found = (best - whole, j, last - side, side, residual, curvature)
    return found
