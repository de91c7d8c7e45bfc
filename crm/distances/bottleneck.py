"""`bottleneck`: the thesis's Δ₁ (equation 4.3)."""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from crm.core.arrays import Floats, Ints, count_by_part, edges_of, parts_of
from crm.core.stream import Block, Shape, Size
from crm.distances.base import Distance, Estimate, Histories
from crm.distances.euclidean import CACHE_CELLS, direct, factors, roots
from crm.errors import CrmError

MAX_ROWS = 8000  # two such sets have half a gigabyte of distances


class Bottleneck(Distance):
    """Compares, class by class, the rows S and T of the last `history` non-empty batches.

    A class contributes the mean of the max(|S|, |T|) smallest of all |S|·|T| Euclidean distances:
    0 if both sides are empty, and `empty_cost` if one is. The distance is the mean over the classes.
    A history is one array of rows per class.
    """

    default_history = 1

    def __init__(self, shape: Shape, history: int, empty_cost: float | None = None) -> None:
        self._shape = shape
        self._empty_cost = float(np.sqrt(2 * shape.features)) if empty_cost is None else empty_cost
        self._recent = deque([[np.zeros((0, shape.features))] * shape.classes], maxlen=history)

    def histories(self, block: Block) -> Histories:
        classes = self._shape.classes
        rows = block.batch_x[np.lexsort((block.batch_y, parts_of(block.batch_edges)))]
        counts = count_by_part(block.batch_edges, block.batch_y, classes)
        edges = edges_of(counts.ravel()).tolist()
        histories = np.empty((block.steps, classes), object)
        for step, revealed in enumerate(np.diff(block.batch_edges).tolist()):
            if revealed:
                bounds = pairwise(edges[step * classes : (step + 1) * classes + 1])
                self._recent.append([rows[start:stop] for start, stop in bounds])
            for label, parts in enumerate(zip(*self._recent, strict=True)):
                histories[step, label] = np.concatenate(parts) if len(parts) > 1 else parts[0]
                if len(histories[step, label]) > MAX_ROWS:
                    raise CrmError(
                        f"A history has more than {MAX_ROWS:,} rows of one class, and `bottleneck` "
                        "compares all pairs. Use a smaller `step` or `history`, or another distance."
                    )
        return histories

    def keys(self, histories: Histories) -> list[bytes]:
        return [b"".join(len(rows).to_bytes(8) + rows.tobytes() for rows in sets) for sets in histories]

    def seconds_per_pair(self, size: Size) -> float:
        rows = (self._recent.maxlen or 1) * size.rows / size.steps
        return rows * rows * super().seconds_per_pair(size) / 2

    def between(self, a: Histories, b: Histories) -> Floats:
        return self._compare(a, b, lambda s, t: (s, t, 0.0), _sum_exactly).values

    def estimate(self, a: Histories, b: Histories) -> Estimate:
        values, slack = self._compare(a, b, factors, _sum_quickly)
        return Estimate(values, slack + 4 * float(np.spacing(values.max(initial=0))))

    def _compare(
        self,
        a: Histories,
        b: Histories,
        lift: Callable[[Floats, Floats], tuple[Floats, Floats, float]],
        sum_smallest: Callable[[Floats, Floats, int], Floats],
    ) -> Estimate:
        total, slack = np.zeros((len(a), len(b))), 0.0
        for sets_a, sets_b in zip(a.T, b.T, strict=True) if total.size else ():
            sizes_a, sizes_b = (np.fromiter(map(len, sets), np.int64) for sets in (sets_a, sets_b))
            total += self._empty_cost * ((sizes_a == 0)[:, None] != (sizes_b == 0))
            left, right, error = lift(np.concatenate(list(sets_a)), np.concatenate(list(sets_b)))
            slack = max(slack, error)
            for (rows, s), (columns, t) in product(_by_size(left, sizes_a), _by_size(right, sizes_b)):
                total[rows[:, None], columns] += _mean_smallest(s, t, sum_smallest)
        return Estimate(total / self._shape.classes, slack)


def _by_size(points: Floats, sizes: Ints) -> Iterator[tuple[Ints, Floats]]:
    """The non-empty sets in stacks of equal size: their positions, and an array (sets, size, width)."""
    edges = edges_of(sizes)
    for size in np.unique(sizes[sizes > 0]):
        positions = np.flatnonzero(sizes == size)
        yield positions, points[edges[positions, None] + np.arange(size)]


def _mean_smallest(s: Floats, t: Floats, sum_smallest: Callable[[Floats, Floats, int], Floats]) -> Floats:
    """One class's term for every pair of sets from two stacks, a few at a time."""
    kept = max(s.shape[1], t.shape[1])
    means = np.empty((len(s), len(t)))
    columns = max(1, CACHE_CELLS // (s.shape[1] * t.shape[1]))
    rows = max(1, columns // len(t))
    for row, column in product(range(0, len(s), rows), range(0, len(t), columns)):
        part = slice(row, row + rows), slice(column, column + columns)
        means[part] = sum_smallest(s[part[0]], t[part[1]], kept) / kept
    return means


def _sum_exactly(s: Floats, t: Floats, kept: int) -> Floats:
    distances = direct(s.reshape(-1, s.shape[2]), t.reshape(-1, t.shape[2]))
    distances = distances.reshape(*s.shape[:2], *t.shape[:2]).swapaxes(1, 2).reshape(len(s), len(t), -1)
    sums: Floats = np.sort(distances)[..., :kept].cumsum(axis=2)[..., -1]  # in one fixed order
    return sums


def _sum_quickly(s: Floats, t: Floats, kept: int) -> Floats:
    squares = (t.reshape(-1, t.shape[2]) @ s.swapaxes(1, 2)).reshape(len(s) * len(t), -1)
    if kept < squares.shape[1]:
        squares.partition(kept - 1)
    return (roots(np.ascontiguousarray(squares[:, :kept])) @ np.ones(kept)).reshape(len(s), len(t))
