"""One regression tree on binned features, with Newton steps (Chen and Guestrin, 2016).

A tree is complete, and stored level by level: node n has the children 2n + 1 and 2n + 2. A node that does
not split sends every row left. Unsigned indices spare the hot loops a check for negative ones.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Singles
from crm.core.cores import cores, side_by_side
from crm.engine.kernels import compiled, long_kernel, part

Bytes = NDArray[np.uint8]

BINS = 32  # the first is for missing values
# The bins' edges are these quantiles, which lie closer in the tails, where rare events are.
QUANTILES = (1 - np.cos(np.linspace(0, np.pi, BINS)[1:-1])) / 2
EDGE_ROWS = 3000  # about so many rows decide the edges
BINNED_AT_ONCE = 512  # rows, which stay in the processor's cache
RESIDUAL, CURVATURE = range(2)  # of a row's slopes, and of their sums
START, STOP = range(2)  # of a span
SHIFT, LIMIT = range(2)  # of a cut
NO_LIMIT = 255  # that of a node which does not split
SOME_MISSING = 1e-3  # the curvature in the first bin that is more than rounding


class Plan(NamedTuple):
    rounds: int
    depth: int
    rate: float
    penalty: float = 5.0  # on a leaf's squared value; it adds to the leaf's curvature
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
        return Trees(
            features=np.zeros(inner, np.int32),
            thresholds=np.full(inner, np.inf, np.float32),
            missing=np.zeros(inner, np.float32),
            leaves=np.zeros((trees, 2**depth), np.float32),
            gains=np.zeros((models, features)),
        )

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
    columns: Bytes  # the same, transposed
    edges: Singles  # (features, BINS): bin b from 1 on ends at edges[b], and the last is ∞
    varying: Ints  # the features that have more than one bin

    @staticmethod
    def of(x: Singles, deciding: Ints | None = None) -> "Binned":
        """The edges are the quantiles of the `deciding` rows, or else of some from all over `x`."""
        rows = x[:: 1 + len(x) // EDGE_ROWS] if deciding is None else x[deciding]
        sample = np.sort(rows.T)  # NaN sorts last
        places = QUANTILES * np.maximum((~np.isnan(sample)).sum(axis=1, keepdims=True) - 1, 0)
        edges = np.full((x.shape[1], BINS), np.inf, np.float32)
        edges[:, 1:-1] = np.nan_to_num(np.take_along_axis(sample, places.astype(np.int64), axis=1))
        bins, columns = np.empty(x.shape, np.uint8), np.empty(x.shape[::-1], np.uint8)
        x, share = np.ascontiguousarray(x), max(math.ceil(len(x) / cores()), 8 * BINNED_AT_ONCE)
        side_by_side(
            [
                partial(
                    _bin,
                    x[: first + share],
                    first,
                    edges,
                    np.empty(BINNED_AT_ONCE, np.float32),
                    bins,
                    columns,
                )
                for first in range(0, len(x), share)
            ]
        )
        return Binned(bins, columns, edges, np.flatnonzero(columns.min(axis=1) < columns.max(axis=1)))


@long_kernel
def _bin(x: Singles, first: int, edges: Singles, values: Singles, bins: Bytes, columns: Bytes) -> None:
    """From the `first` row on, count the edges below each value, for many `values` at once."""
    for start in range(first, len(x), len(values)):
        rows, row_bins = x[start : start + len(values)], bins[start:]
        for feature in range(len(edges)):
            found = columns[feature, start:]
            for row in range(len(rows)):
                values[row] = rows[row, feature]
                found[row] = not math.isnan(values[row])
            for edge in edges[feature, 1:-1]:
                for row in range(len(rows)):
                    found[row] += values[row] > edge
            for row in range(len(rows)):
                row_bins[row, feature] = found[row]


class Room(NamedTuple):
    """What growing a tree works in."""

    order: NDArray[np.uint32]  # the sample's rows, by node, and a spare row
    bins: Bytes  # of the sample's rows and the chosen features
    histograms: Singles  # (inner nodes, chosen features, BINS): the sums of residuals and curvatures
    spans: Ints  # of each node's rows in `order`
    sums: Floats  # of each node
    cuts: Bytes  # of each node: bin − shift > limit goes right, and a shift of 1 takes bin 0 round to 255
    nodes: Bytes  # where each row of the data is in the tree, which can therefore have seven levels

    @staticmethod
    def of(data: Binned, rows: int, features: int, depth: int) -> "Room":
        nodes = 2 ** (depth + 1) - 1
        return Room(
            order=np.empty((2, rows), np.uint32),
            bins=np.empty((rows, features), np.uint8),
            histograms=np.empty((nodes // 2, features, BINS, 2), np.float32),
            spans=np.zeros((nodes, 2), np.int64),
            sums=np.zeros((nodes, 2)),
            cuts=np.zeros((nodes, 2), np.uint8),
            nodes=np.empty(len(data.bins), np.uint8),
        )


@part
def grow(
    data: Binned,
    sample: Ints,
    chosen: Ints,
    slopes: Singles,
    room: Room,
    plan: Plan,
    trees: Trees,
    tree: int,
    margins: Floats,
) -> None:
    """Grow one tree on a sample of rows and the chosen features, and add it to the margins of all rows."""
    order, bins, histograms, spans, sums, cuts, nodes = room
    inner, features, leaves = len(histograms), trees.features[tree], trees.leaves[tree]
    spans[:] = 0
    spans[0, STOP] = len(sample)
    _gather(data.bins, sample, chosen, slopes, order[0], bins, sums[0])
    _count(histograms[0], order[0], bins, slopes)
    for node in range(inner):
        start, stop, left, right = spans[node, START], spans[node, STOP], 2 * node + 1, 2 * node + 2
        split = _no_split(sums[node])
        if stop - start > 1 and _can_split(sums[node], plan.penalty):
            split = _best_split(histograms[node], sums[node], plan.penalty)
        gain, j, limit, shift, residual, curvature = split
        features[node] = chosen[j]
        cuts[node, SHIFT] = shift
        cuts[node, LIMIT] = limit
        sums[left, RESIDUAL] = residual
        sums[left, CURVATURE] = curvature
        sums[right, RESIDUAL] = sums[node, RESIDUAL] - residual
        sums[right, CURVATURE] = sums[node, CURVATURE] - curvature
        if not gain:
            continue
        trees.gains[0, chosen[j]] += gain
        trees.thresholds[tree, node] = data.edges[chosen[j], limit + shift] if limit + shift else -math.inf
        trees.missing[tree, node] = math.inf if shift else -math.inf
        if left < inner and (_can_split(sums[left], plan.penalty) or _can_split(sums[right], plan.penalty)):
            middle = start + _partition(order[0, start:stop], order[1], bins[:, j], shift, limit)
            spans[left, START] = start
            spans[left, STOP] = spans[right, START] = middle
            spans[right, STOP] = stop
            small, large = (left, right) if 2 * middle < start + stop else (right, left)
            _count(histograms[small], order[0, spans[small, START] : spans[small, STOP]], bins, slopes)
            _subtract(histograms[node], histograms[small], histograms[large])
    for leaf in range(len(leaves)):
        curvature = max(sums[inner + leaf, CURVATURE], 0.0)
        leaves[leaf] = plan.rate * sums[inner + leaf, RESIDUAL] / (curvature + plan.penalty)
    output = tree % margins.shape[1]
    nodes[:] = 0
    for node in range(inner):
        _pass_on(nodes, node, data.columns[features[node]], cuts[node, SHIFT], cuts[node, LIMIT])
    for row in range(len(nodes)):
        margins[row, output] += leaves[np.uint64(nodes[row] - inner)]


@part
def _gather(
    all_bins: Bytes,
    sample: Ints,
    chosen: Ints,
    slopes: Singles,
    order: NDArray[np.uint32],
    bins: Bytes,
    sums: Floats,
) -> None:
    """Fill in the root's rows, their bins and their sums."""
    sums[:] = 0
    for at in range(len(sample)):
        order[at] = at
        sums[RESIDUAL] += slopes[at, RESIDUAL]
        sums[CURVATURE] += slopes[at, CURVATURE]
        own = all_bins[sample[at]]
        for j in range(len(chosen)):
            bins[at, j] = own[np.uint64(chosen[j])]


@part
def _count(histogram: Singles, rows: NDArray[np.uint32], bins: Bytes, slopes: Singles) -> None:
    """A residual and its curvature are added in one go, as a complex number."""
    cells, pairs = histogram.reshape(-1).view(np.complex64), slopes.reshape(-1).view(np.complex64)
    cells[:] = 0
    for row in rows:
        own, pair = bins[row], pairs[row]
        for j in range(len(own)):
            cells[np.uint64(j * BINS + int(own[j]))] += pair


@part
def _subtract(whole: Singles, own: Singles, rest: Singles) -> None:
    whole, own, rest = whole.reshape(whole.size), own.reshape(own.size), rest.reshape(rest.size)
    for at in range(len(whole)):
        rest[at] = whole[at] - own[at]


@part
def _goes_right(own_bin: int, shift: int, limit: int) -> bool:
    return bool(np.uint8(own_bin - shift) > limit)


@part
def _partition(
    rows: NDArray[np.uint32], spare: NDArray[np.uint32], bins: Bytes, shift: int, limit: int
) -> int:
    """Put the rows that go left first, and give their number. Writing to both sides spares a branch."""
    left = right = 0
    for row in rows:
        goes_right = int(_goes_right(bins[row], shift, limit))
        rows[np.uint64(left)] = row
        spare[np.uint64(right)] = row
        left += 1 - goes_right
        right += goes_right
    for at in range(right):
        rows[left + at] = spare[at]
    return left


@part
def _pass_on(nodes: Bytes, node: int, bins: Bytes, shift: int, limit: int) -> None:
    """Move the rows of a node to its children. The processor takes many rows at once."""
    here, left = np.uint8(node), np.uint8(2 * node + 1)
    for row in range(len(nodes)):
        child = np.uint8(left + _goes_right(bins[row], shift, limit))
        nodes[row] = child if nodes[row] == here else nodes[row]


Split = tuple[float, int, int, int, float, float]  # its gain, feature, limit and shift, and the left's sums


@part
def _can_split(sums: Floats, penalty: float) -> bool:
    """Each side of a split needs a curvature of over half the penalty."""
    return bool(sums[CURVATURE] > penalty)


@part
def _no_split(sums: Floats) -> Split:
    return 0.0, 0, NO_LIMIT, 0, sums[RESIDUAL], sums[CURVATURE]


@part
def _best_split(histogram: Singles, sums: Floats, penalty: float) -> Split:
    """Where no value was missing, a missing one will join the larger side."""
    residuals, curvatures, least = sums[RESIDUAL], sums[CURVATURE], penalty + penalty / 2
    whole = residuals * residuals / (curvatures + penalty)
    best, found = whole * (1 + 1e-6) + 1e-12, _no_split(sums)  # a split must gain more than rounding
    for j in range(len(histogram)):
        own = histogram[j]
        missing = np.float64(own[0, CURVATURE]) > SOME_MISSING
        for shift in range(1 + missing):
            residual = curvature = 0.0
            for last in range(shift, BINS - 1):
                residual += np.float64(own[last, RESIDUAL])
                curvature += np.float64(own[last, CURVATURE])
                rest = residuals - residual
                left, right = curvature + penalty, curvatures - curvature + penalty
                score = residual * residual * right + rest * rest * left
                if score > best * left * right and min(left, right) > least:
                    best = score / (left * right)
                    side = shift if missing else int(right > left and last > 0)
                    found = (best - whole, j, last - side, side, residual, curvature)
    return found
