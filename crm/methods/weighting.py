"""WERM's step: which revealed rows count, how much, and the hypothesis that they give.

Steps with equal histories share a *cell*, since their rows always weigh the same. A cell holds *terms*: its
rows, or one mean per class where the learner needs no more.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.distances.base import Distance
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, Ragged, copy_into
from crm.engine.kernels import compiled, kernel, part
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import make_certain
from crm.learners.compiled import Sample

NONE = -1
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over the unit interval

# Of a cell: its latest term or NONE, its number in the order of founding, and when it last got a row.
LATEST, SERIAL, TOUCHED = range(3)
AGED = 0  # in place of that time, for a cell that is no longer among the recent ones
TERMS, FOUNDED, CLOCK, RECENT, OLD = range(5)  # the counts


@compiled
class Cells(NamedTuple):
    """The distinct histories that have revealed rows. A cell's terms form a list, latest first.

    With a `limit`, it keeps that many that got a row last, and as many more spread evenly over all the older
    ones, since any of them may be the heaviest of a later step.
    """

    histories: Ragged
    cells: Ints  # (cells, 3)
    x: Floats  # of each term
    y: Floats
    rows: Floats  # that the term stands for
    earlier: Ints  # the next term of its list
    counts: Ints
    limit: int
    merges: bool  # whether a row absorbs its cell's term of the same class

    @staticmethod
    def none(features: int, limit: int, merges: bool) -> "Cells":
        terms = np.zeros((0, features)), np.zeros(0), np.zeros(0), counters(0)
        return Cells(Ragged.of(), np.zeros((0, 3), np.int64), *terms, counters(5), limit, merges)

    def absorb(self, history: Floats, x: Floats, label: float) -> None:
        cell, counts = _cell_of(self, history), self.counts
        term = before = counts[TERMS]
        counts[TERMS] += 1
        counts[CLOCK] += 1
        self.y[term], self.rows[term], self.earlier[term] = label, 1.0, self.cells[cell, LATEST]
        self.cells[cell, LATEST] = term
        copy_into(self.x[term], x)
        while self.merges and self.earlier[before] != NONE:
            other = self.earlier[before]
            if self.y[other] == label:
                self.rows[term], self.earlier[before] = self.rows[other] + 1, self.earlier[other]
                for j in range(len(x)):
                    self.x[term, j] = self.x[other, j] + (x[j] - self.x[other, j]) / self.rows[term]
                break
            before = other
        if self.cells[cell, TOUCHED] != AGED:
            self.cells[cell, TOUCHED] = counts[CLOCK]
        if self.limit and counts[RECENT] > self.limit:
            _retire(self)


@part
def _cell_of(self: Cells, history: Floats) -> int:
    edges, values, count = self.histories.edges, self.histories.values, self.histories.number[0]
    for cell in range(count - 1, -1, -1):
        if self.cells[cell, LATEST] != NONE and edges[cell + 1] - edges[cell] == len(history):
            at = 0
            while at < len(history) and values[edges[cell] + at] == history[at]:
                at += 1
            if at == len(history):
                return cell
    self.histories.append(history)
    self.cells[count, LATEST], self.cells[count, SERIAL], self.cells[count, TOUCHED] = (
        NONE,
        self.counts[FOUNDED],
        1,
    )
    self.counts[FOUNDED] += 1
    self.counts[RECENT] += 1
    return int(count)


@part
def _retire(self: Cells) -> None:
    """Move a cell from the recent to the old, and if those are too many, forget the lowest lot."""
    cells, stalest, unluckiest, lowest = self.cells[: self.histories.number[0]], NONE, NONE, math.inf
    for cell in range(len(cells)):
        if cells[cell, TOUCHED] != AGED and (
            stalest == NONE or cells[cell, TOUCHED] < cells[stalest, TOUCHED]
        ):
            stalest = cell
    cells[stalest, TOUCHED] = AGED
    self.counts[RECENT] -= 1
    if self.counts[OLD] < self.limit:
        self.counts[OLD] += 1
        return
    for cell in range(len(cells)):
        lot = cells[cell, SERIAL] * GOLDEN % 1
        if cells[cell, TOUCHED] == AGED and cells[cell, LATEST] != NONE and lot < lowest:
            unluckiest, lowest = cell, lot
    cells[unluckiest, LATEST] = NONE


def _without_waste(self: Cells, budget: int) -> Cells:
    """Without forgotten cells, merged terms, and the terms that no sample within the budget can reach."""
    alive, earlier = np.flatnonzero(self.cells[: self.histories.number[0], LATEST] != NONE), self.earlier
    reached, terms = list[Ints](), self.cells[alive, LATEST]
    while len(terms) and (not budget or len(reached) < budget):
        reached.append(terms)
        terms = earlier[terms][earlier[terms] != NONE]
    kept, vectors = np.sort(np.concatenate([terms[:0], *reached])), self.histories.vectors()
    renamed = np.full(len(earlier) + 1, NONE)  # NONE is -1, so it picks the last
    renamed[kept] = np.arange(len(kept))
    cells, counts = self.cells[alive], self.counts.copy()
    cells[:, LATEST], counts[TERMS] = renamed[cells[:, LATEST]], len(kept)
    histories = Ragged.of(*(vectors[cell] for cell in alive))
    return Cells(
        histories,
        cells,
        self.x[kept],
        self.y[kept],
        self.rows[kept],
        renamed[earlier[kept]],
        counts,
        *self[7:],
    )


@stepping
class Weighting(NamedTuple):
    """It pauses once it has each cell's distance, and Python fits each instance's model."""

    past: Any
    origins: OpenRows  # the history of each open row's step
    store: Cells
    rule: Any
    hypotheses: Floats  # of each instance
    memories: Floats
    distances: Scratch[Floats]  # of the current step to each cell
    budget: int  # or 0
    column: int
    certain: bool
    in_python: bool  # whether `distances` come from Python

    def has_room(self, block: Block, step: int) -> bool:
        store, batch = self.store, len(block.revealed(step))
        return bool(
            self.past.has_room(block, step)
            and self.origins.fits(len(block.predicted(step)), len(self.past.history))
            and store.counts[TERMS] + batch <= len(store.y)
            and store.histories.number[0] + batch < min(len(store.histories.edges), len(self.distances))
            and store.histories.takes(self.origins.used[1])
        )

    def grown(self, block: Block, step: int) -> "Weighting":
        past, store, batch = self.past.grown(block, step), self.store, len(block.revealed(step))
        if self.budget or store.merges:
            store = _without_waste(store, self.budget)
        terms, cells = 2 * (store.counts[TERMS] + batch) + 64, 2 * (store.histories.number[0] + batch) + 64
        length = store.histories.edges[: store.histories.number[0] + 1].max(initial=0)
        store = store._replace(
            histories=store.histories.room_for(cells // 2 + 1, length + 2 * self.origins.used[1]),
            cells=with_room(store.cells, cells),
            x=with_room(store.x, terms),
            y=with_room(store.y, terms),
            rows=with_room(store.rows, terms),
            earlier=with_room(store.earlier, terms),
        )
        origins = self.origins.room_for(len(block.predicted(step)), len(past.history))
        return self._replace(past=past, origins=origins, store=store, distances=np.zeros(cells))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            start, stop = self.origins.take(block.batch_rows[row])
            self.store.absorb(self.origins.values[start:stop], block.batch_x[row], block.batch_y[row])
        self.origins.tidy()
        if block.begins(step):
            self.past.begin(block, step)
        history = self.past.history[: self.past.length()]
        values, edges = self.store.histories.values, self.store.histories.edges
        for cell in range(0 if self.in_python else self.store.histories.number[0]):
            if self.store.cells[cell, LATEST] != NONE:
                self.distances[cell] = self.past.between(history, values[edges[cell] : edges[cell + 1]])

    def pauses(self) -> bool:
        return bool(self.store.counts[TERMS])

    def predict(self, block: Block, step: int, work: Work) -> None:
        history = self.past.history[: self.past.length()]
        start = self.origins.claim(len(history))
        copy_into(self.origins.values[start:], history)
        self.past.see(block, step)
        for row in block.predicted(step):
            self.origins.keep(block.rows[row], start, start + len(history))
            for at in range(len(self.hypotheses)):
                scores = work.scores[row, self.column + at]
                self.rule.evaluate(self.hypotheses[at], self.memories[at], block.x[row], scores)
                if self.certain:
                    make_certain(scores)


@kernel
def _weighted_terms(
    cells: Ints, earlier: Ints, rows: Floats, distances: Floats, gamma: float, radius: float, budget: int
) -> tuple[Ints, Floats]:
    """A distance d weighs exp(−gamma · d) where d ≤ radius, and 0 beyond. A budget keeps the heaviest."""
    latest, nearest = cells[:, LATEST], math.inf
    for cell in range(len(latest)):
        if latest[cell] != NONE:
            nearest = min(nearest, distances[cell])
    # Weights are relative to the nearest cell's, so they cannot all vanish, and it always counts.
    reach, most = max(radius, nearest), min(len(rows), budget or len(rows))
    queue = [
        (gamma * (distances[cell] - nearest), -latest[cell])
        for cell in range(len(latest))
        if latest[cell] != NONE and distances[cell] <= reach
    ]
    if budget:
        heapq.heapify(queue)
    terms, weights, size = np.empty(most, np.int64), np.empty(most), 0
    while queue and size < most:
        exponent, term = heapq.heappop(queue) if budget else queue.pop()
        weight, term = math.exp(-exponent), -term
        while weight > 0 and term != NONE and size < most:
            terms[size], weights[size] = term, weight * rows[term]
            size, term = size + 1, earlier[term]
    return terms[:size], weights[:size]


class Weigher(Stage):
    """`smoothings` are each instance's gamma and radius, and `minimise` is the learner's."""

    def __init__(
        self,
        state: Weighting,
        distance: Distance,
        smoothings: Sequence[tuple[float, float]],
        minimise: Callable[[Floats, Floats, Sample], None],
    ) -> None:
        super().__init__(state)
        self._distance, self._smoothings, self._minimise = distance, smoothings, minimise

    def pause(self, block: Block, step: int) -> None:
        if not block.begins(step):
            return
        state, store = self.state, self.state.store
        cells = store.cells[: store.histories.number[0]]
        if state.in_python:
            history = Ragged.of(state.past.history[: state.past.length()])
            state.distances[: len(cells)] = self._distance.estimate(history, store.histories).values[0]
        for at, smoothing in enumerate(self._smoothings):
            terms = _weighted_terms(
                cells, store.earlier, store.rows, state.distances, *smoothing, state.budget
            )
            self._minimise(state.hypotheses[at], state.memories[at], Sample(store.x, store.y, *terms))
