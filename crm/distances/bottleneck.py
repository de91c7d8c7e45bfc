"""`bottleneck`: the thesis's Δ₁ (equation 4.3)."""

import heapq
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, edges_of, parts_of, with_room
from crm.distances.base import Distance, Estimate, Past
from crm.distances.euclidean import CACHE_CELLS, direct, factors, roots
from crm.distances.recent import RecentRows
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import Ragged, copy_into
from crm.engine.kernels import allocating
from crm.engine.stages import stepping
from crm.engine.targets import Classes
from crm.errors import CrmError

MAX_ROWS = 8000  # two such sets have half a gigabyte of distances


@stepping
class RecentSets(NamedTuple):
    history: Floats  # the number of rows of each class, and then the rows, class by class
    batches: RecentRows
    places: Ints  # one for each class
    empty_cost: float

    def length(self) -> int:
        return int(len(self.places) + self.batches.size() * (self.batches.rows.shape[1] - 1))

    def has_room(self, block: Block, step: int) -> bool:
        rows = self.batches.size_after(len(block.revealed(step)))
        fits = len(self.history) > 0 and rows <= len(self.batches.rows)
        return fits and (rows <= MAX_ROWS or self.largest(block, step) <= MAX_ROWS)

    def largest(self, block: Block, step: int) -> int:
        """The most rows that one class will have after the step's batch."""
        counts, largest, new = self.places, 0, len(block.revealed(step))
        counts[:] = 0
        for row in range(self.batches.size() + new - self.batches.size_after(new), self.batches.size()):
            counts[int(self.batches.rows[row, -1])] += 1
        for row in block.revealed(step):
            counts[int(block.batch_y[row])] += 1
        for count in counts:
            largest = max(largest, count)
        return largest

    def grown(self, block: Block, step: int) -> "RecentSets":
        batches = self.batches.with_rows(self.batches.size_after(len(block.revealed(step))))
        if len(batches.rows) > MAX_ROWS and self.largest(block, step) > MAX_ROWS:
            raise CrmError(
                f"A history has more than {MAX_ROWS:,} rows of one class, and `bottleneck` "
                "compares all pairs. Use a smaller `step` or `history`, or another distance."
            )
        history = with_room(self.history, len(self.places) + batches.rows.size)
        return self._replace(history=history, batches=batches)

    def begin(self, block: Block, step: int) -> None:
        if not len(block.revealed(step)):
            return
        self.batches.add_batch(block, step)
        rows, classes = self.batches.rows[: self.batches.size()], len(self.places)
        width, end = rows.shape[1] - 1, classes
        self.history[:classes] = 0
        for row in range(len(rows)):
            self.history[int(rows[row, width])] += 1
        for label in range(classes):
            self.places[label] = end
            end += int(self.history[label]) * width
        for row in range(len(rows)):
            label = int(rows[row, width])
            copy_into(self.history[self.places[label] :], rows[row, :width])
            self.places[label] += width

    def see(self, block: Block, step: int) -> None:
        pass

    def between(self, a: Floats, b: Floats) -> float:
        classes, width = len(self.places), self.batches.rows.shape[1] - 1
        total, at_a, at_b = 0.0, classes, classes
        for label in range(classes):
            end_a, end_b = at_a + int(a[label]) * width, at_b + int(b[label]) * width
            if a[label] and b[label]:
                total += _exact_term(a[at_a:end_a], b[at_b:end_b], width)
            elif a[label] or b[label]:
                total += self.empty_cost
            at_a, at_b = end_a, end_b
        return total / classes


@allocating
def _exact_term(s: Floats, t: Floats, width: int) -> float:
    kept = max(len(s), len(t)) // width
    heap = [-np.inf] * kept  # the smallest distances so far, negated
    for i in range(0, len(s), width):
        for j in range(0, len(t), width):
            negated = -direct(s[i : i + width], t[j : j + width])
            if negated > heap[0]:
                heapq.heapreplace(heap, negated)
    falling, total = [-heapq.heappop(heap) for _ in range(kept)], 0.0
    for at in range(kept):  # in one fixed order
        total += falling[kept - 1 - at]
    return total / kept


class Bottleneck(Distance):
    """Compares, class by class, the rows S and T of the last `history` non-empty batches.

    A class contributes the mean of the max(|S|, |T|) smallest of all |S|·|T| Euclidean distances:
    0 if both sides are empty, and `empty_cost` if one is. The distance is the mean over the classes.
    """

    targets = (Classes,)

    def __init__(self, shape: Shape, history: int, empty_cost: float | None = None) -> None:
        super().__init__(shape, history)
        self._empty_cost = float(np.sqrt(2 * shape.features) if empty_cost is None else empty_cost)

    def past(self) -> Past:
        batches = RecentRows.empty(self.history, self.shape.features)
        return RecentSets(np.zeros(0), batches, counters(self.shape.target.scores), self._empty_cost)

    def seconds_per_pair(self, rows_per_step: float) -> float:
        return (self.history * rows_per_step) ** 2 * super().seconds_per_pair(rows_per_step) / 2

    def estimate(self, a: Ragged, b: Ragged) -> Estimate:
        total, slack = np.zeros((a.number[0], b.number[0])), 0.0
        for (points_a, sizes_a), (points_b, sizes_b) in zip(self._sets(a), self._sets(b), strict=True):
            total += self._empty_cost * ((sizes_a == 0)[:, None] != (sizes_b == 0))
            left, right, error = factors(points_a, points_b)
            slack = max(slack, error)
            for (in_a, s), (in_b, t) in product(_by_size(left, sizes_a), _by_size(right, sizes_b)):
                total[in_a[:, None], in_b] += _mean_smallest(s, t)
        total /= self.shape.target.scores
        return Estimate(total, slack + 4 * float(np.spacing(total.max())))

    def _sets(self, histories: Ragged) -> Iterator[tuple[Floats, Ints]]:
        """For each class: its rows in all the histories, and how many each history has."""
        classes, edges = self.shape.target.scores, histories.edges[: histories.number[0] + 1]
        heads = edges[:-1, None] + np.arange(classes)
        sizes = histories.values[heads].astype(np.int64)
        points = np.delete(histories.values[: edges[-1]], heads.ravel()).reshape(-1, self.shape.features)
        labels = parts_of(edges_of(sizes.ravel())) % classes
        return ((points[labels == label], sizes[:, label]) for label in range(classes))


def _by_size(points: Floats, sizes: Ints) -> Iterator[tuple[Ints, Floats]]:
    """The non-empty sets in stacks of equal size: their positions, and an array (sets, size, width)."""
    edges = edges_of(sizes)
    for size in np.unique(sizes[sizes > 0]):
        positions = np.flatnonzero(sizes == size)
        yield positions, points[edges[positions, None] + np.arange(size)]


def _mean_smallest(s: Floats, t: Floats) -> Floats:
    """One class's term for every pair of sets from two stacks, a few at a time."""
    kept = max(s.shape[1], t.shape[1])
    means = np.empty((len(s), len(t)))
    t_sets = max(1, CACHE_CELLS // (s.shape[1] * t.shape[1]))
    s_sets = max(1, t_sets // len(t))
    for s_start, t_start in product(range(0, len(s), s_sets), range(0, len(t), t_sets)):
        of_s, of_t = slice(s_start, s_start + s_sets), slice(t_start, t_start + t_sets)
        means[of_s, of_t] = _sum_smallest(s[of_s], t[of_t], kept) / kept
    return means


def _sum_smallest(s: Floats, t: Floats, kept: int) -> Floats:
    squares = (t.reshape(-1, t.shape[2]) @ s.swapaxes(1, 2)).reshape(len(s) * len(t), -1)
    if kept < squares.shape[1]:
        squares.partition(kept - 1)
    return (roots(np.ascontiguousarray(squares[:, :kept])) @ np.ones(kept)).reshape(len(s), len(t))
