"""WERM's samples: which revealed rows count at a step, and how much. It never looks at a hypothesis.

Steps with equal histories share a *cell*, since their rows always weigh the same. A cell holds *terms*: its
rows, or one mean per class where the learner needs no more.
"""

import heapq
import math
from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, with_room
from crm.core.kernels import inlined, kernel
from crm.distances.base import Distance, Histories
from crm.learners.compiled import Samples

NONE = -1
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over the unit interval


class Arrivals(NamedTuple):
    """The rows revealed during some steps, and the distances of those steps to the cells."""

    edges: Ints  # of each step's batch
    x: Floats
    y: Ints
    cell: Ints  # that each row joins
    evicted: Ints  # the cell that is forgotten to make room for it, or NONE
    distances: Floats  # (steps, cells)
    kept: Ints  # the cells that remain afterwards, which are then numbered in this order


class Cells:
    """The distinct histories that have revealed rows.

    With a `limit`, it keeps that many that got a row last, and as many more spread evenly over all the older
    ones, since any of them may be the heaviest of a later step.
    """

    def __init__(self, distance: Distance, limit: int | None) -> None:
        self._distance, self._limit = distance, limit
        self._histories: Histories | None = None
        self._ids = np.zeros(0, np.int64)  # beside the histories, rising
        self._founded = 0
        self._recent: OrderedDict[bytes, int] = OrderedDict()
        self._old: dict[bytes, int] = {}
        self._lots: list[tuple[float, bytes]] = []  # a heap of the old ones, whose lowest goes first

    def _retire(self) -> int:
        """Move a cell from the recent to the old if there are too many, and return the one that then goes."""
        if self._limit is None or len(self._recent) <= self._limit:
            return NONE
        key, cell = self._recent.popitem(last=False)
        self._old[key] = cell
        heapq.heappush(self._lots, (cell * GOLDEN % 1, key))
        return self._old.pop(heapq.heappop(self._lots)[1]) if len(self._old) > self._limit else NONE

    def advance(self, histories: Histories, edges: Ints, x: Floats, y: Ints, origins: Histories) -> Arrivals:
        """Take in the batches of steps with these `histories`. `origins` are those of the rows' own steps."""
        joined, evicted = [], []
        founders: list[int] = []
        for row, key in enumerate(self._distance.keys(origins)):
            if key in self._recent:
                self._recent.move_to_end(key)
            elif key not in self._old:
                self._recent[key] = self._founded + len(founders)
                founders.append(row)
            joined.append(self._recent[key] if key in self._recent else self._old[key])
            evicted.append(self._retire())
        first, self._founded = self._founded, self._founded + len(founders)
        ids = np.append(self._ids, np.arange(first, self._founded))
        known = np.concatenate(
            [origins[:0] if self._histories is None else self._histories, origins[founders]]
        )
        kept = np.flatnonzero(~np.isin(ids, evicted))
        self._ids, self._histories = ids[kept], known[kept]
        gone = np.where(np.equal(evicted, NONE), NONE, np.searchsorted(ids, evicted))
        return Arrivals(
            edges, x, y, np.searchsorted(ids, joined), gone, self._distance.between(histories, known), kept
        )


class Smoothing(NamedTuple):
    """Instance i weighs a distance d by exp(−gammas[i] · d) where d ≤ radii[i], and by 0 beyond."""

    gammas: Floats
    radii: Floats


class _Store(NamedTuple):
    """Each revealed row makes a term. A cell's terms form a list, latest first."""

    x: Floats
    y: Ints
    rows: Floats  # that the term stands for
    earlier: Ints  # the next term of the list
    latest: Ints  # for each cell, its first term


class Terms:
    def __init__(self, features: int, merge: bool) -> None:
        none = np.zeros(0, np.int64)
        self._store = _Store(np.zeros((0, features)), none, np.zeros(0), none, none)
        self._merge, self._size = merge, 0

    def samples(self, arrivals: Arrivals, smoothing: Smoothing, budget: int | None) -> Samples:
        """A sample for each step and instance, in that order."""
        steps, cells = arrivals.distances.shape
        size = self._size + len(arrivals.y)
        latest = np.append(self._store.latest, np.full(cells - len(self._store.latest), NONE))
        store = _Store._make([*(with_room(array, size) for array in self._store[:4]), latest])
        samples, most = steps * len(smoothing.gammas), min(size, budget or size)
        room = samples * most
        out = Samples(
            store.x, store.y, np.empty(room, np.int64), np.empty(room), np.zeros(samples + 1, np.int64)
        )
        _weigh(store, self._size, self._merge, arrivals, smoothing, budget or 0, out)
        self._store, self._size = store._replace(latest=latest[arrivals.kept]), size
        return out


@inlined
def _add(store: _Store, term: int, cell: int, x: Floats, label: int, merge: bool) -> None:
    """Put a row at the head of its cell's list. It absorbs the cell's term of its class if `merge`."""
    store.y[term], store.rows[term], store.earlier[term] = label, 1.0, store.latest[cell]
    store.latest[cell] = before = term
    for j in range(len(x)):
        store.x[term, j] = x[j]
    while merge and store.earlier[before] != NONE:
        other = store.earlier[before]
        if store.y[other] == label:
            store.rows[term], store.earlier[before] = store.rows[other] + 1, store.earlier[other]
            for j in range(len(x)):
                store.x[term, j] = store.x[other, j] + (x[j] - store.x[other, j]) / store.rows[term]
            break
        before = other


@kernel
def _weigh(
    store: _Store, size: int, merge: bool, new: Arrivals, smoothing: Smoothing, budget: int, out: Samples
) -> None:
    end = sample = 0
    for step, distances in enumerate(new.distances):
        for row in range(new.edges[step], new.edges[step + 1]):
            _add(store, size + row, new.cell[row], new.x[row], new.y[row], merge)
            if new.evicted[row] != NONE:
                store.latest[new.evicted[row]] = NONE
        nearest = math.inf
        for cell in range(len(distances)):
            if store.latest[cell] != NONE:
                nearest = min(nearest, distances[cell])
        for gamma, radius in zip(smoothing.gammas, smoothing.radii):  # noqa: B905
            # Weights are relative to the nearest cell's, so they cannot all vanish, and it always counts.
            reach, stop = max(radius, nearest), end + budget if budget else len(out.terms)
            queue = [
                (gamma * (distances[cell] - nearest), -store.latest[cell])
                for cell in range(len(distances))
                if store.latest[cell] != NONE and distances[cell] <= reach
            ]
            if budget:
                heapq.heapify(queue)
            while queue and end < stop:
                exponent, term = heapq.heappop(queue) if budget else queue.pop()
                weight, term = math.exp(-exponent), -term
                while weight > 0 and term != NONE and end < stop:
                    out.terms[end], out.weights[end] = term, weight * store.rows[term]
                    end, term = end + 1, store.earlier[term]
            sample += 1
            out.edges[sample] = end
