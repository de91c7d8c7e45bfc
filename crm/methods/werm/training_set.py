"""WERM's training set: the revealed rows, by the history of their step.

Steps with equal histories share a *cell*, since their rows always weigh the same. A cell holds *terms*: its
rows, or one mean per class where the learner needs no more. A *budget* is the most terms that a fit uses.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.distances.base import Past
from crm.engine.buffers import Ragged, copy_into
from crm.engine.kernels import allocating, compiled, part
from crm.engine.stages import NONE

CELLS_PER_BUDGET = 4  # recent histories, and again old ones, that are remembered for each term of a budget
GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly over the interval from 0 to 1
SPARE = 64  # terms and cells, so that a small set does not grow at every step

# Of a cell: its latest term or NONE, its number in the order of founding, and when it last got a row.
LATEST, SERIAL, TOUCHED = range(3)
AGED = 0  # in place of that time, for a cell that is no longer among the recent ones
TERMS, FOUNDED, CLOCK, RECENT, OLD, COUNTS = range(6)


@compiled
class TrainingSet(NamedTuple):
    """A cell's terms form a list, latest first. One with no terms has been forgotten.

    With a budget, it keeps the cells that got a row last, and as many more spread evenly over all the older
    ones, since any of them may be the heaviest of a later step.
    """

    histories: Ragged  # of each cell
    cells: Ints  # (cells, 3)
    x: Floats  # of each term
    y: Floats
    rows: Floats  # that the term stands for
    earlier: Ints  # the next term of its list
    counts: Ints
    budget: int  # or 0
    merges: bool  # whether a row absorbs its cell's term of the same class

    @staticmethod
    def empty(features: int, budget: int, merges: bool) -> "TrainingSet":
        return TrainingSet(
            histories=Ragged.of(),
            cells=np.zeros((0, 3), np.int64),
            x=np.zeros((0, features)),
            y=np.zeros(0),
            rows=np.zeros(0),
            earlier=counters(0),
            counts=counters(COUNTS),
            budget=budget,
            merges=merges,
        )

    def add_revealed(self, history: Floats, x: Floats, label: float) -> None:
        cell, counts, term = _cell_of(self, history), self.counts, self.counts[TERMS]
        counts[TERMS] += 1
        counts[CLOCK] += 1
        copy_into(self.x[term], x)
        self.y[term] = label
        self.rows[term] = 1.0
        self.earlier[term] = self.cells[cell, LATEST]
        self.cells[cell, LATEST] = term
        if self.merges:
            _merge(self, term)
        if self.cells[cell, TOUCHED] != AGED:
            self.cells[cell, TOUCHED] = counts[CLOCK]
        if self.budget and counts[RECENT] > CELLS_PER_BUDGET * self.budget:
            _retire(self)

    def measure_cells(self, past: Past, history: Floats, distances: Floats) -> None:
        values, edges = self.histories.values, self.histories.edges
        for cell in range(self.histories.number[0]):
            if self.cells[cell, LATEST] != NONE:
                distances[cell] = past.between(history, values[edges[cell] : edges[cell + 1]])

    def fits_batch(self, rows: int, length: int) -> bool:
        """Whether there is room for so many rows, whose histories have this length in all."""
        return bool(
            self.counts[TERMS] + rows <= len(self.y)
            and self.histories.number[0] + rows < min(len(self.histories.edges), len(self.cells))
            and self.histories.takes(length)
        )

    def room_for_batch(self, rows: int, length: int) -> "TrainingSet":
        """With twice the room that is needed, since dropping the waste takes time."""
        kept = _without_waste(self) if self.budget or self.merges else self
        count = kept.histories.number[0]
        terms, cells = 2 * (kept.counts[TERMS] + rows) + SPARE, 2 * (count + rows) + SPARE
        used = kept.histories.edges[: count + 1].max(initial=0)
        return kept._replace(
            histories=kept.histories.room_for(cells // 2 + 1, used + 2 * length),
            cells=with_room(kept.cells, cells),
            x=with_room(kept.x, terms),
            y=with_room(kept.y, terms),
            rows=with_room(kept.rows, terms),
            earlier=with_room(kept.earlier, terms),
        )


@allocating
def heaviest_terms(
    exponents: list[tuple[float, int]], earlier: Ints, rows: Floats, budget: int
) -> tuple[Ints, Floats]:
    """The terms of some cells with their weights: all of them, or within a budget the heaviest.

    A cell is given as (e, −its latest term), and each of its rows weighs exp(−e). So among equal weights,
    the latest come first.
    """
    most = min(len(rows), budget or len(rows))
    if budget:
        heapq.heapify(exponents)
    terms, weights, size = np.empty(most, np.int64), np.empty(most), 0
    while exponents and size < most:
        exponent, negated = heapq.heappop(exponents) if budget else exponents.pop()
        weight, term = math.exp(-exponent), -negated
        while weight > 0 and term != NONE and size < most:
            terms[size] = term
            weights[size] = weight * rows[term]
            size += 1
            term = earlier[term]
    return terms[:size], weights[:size]


@part
def _cell_of(self: TrainingSet, history: Floats) -> int:
    """The cell with this history, which is founded if there is none."""
    edges, values, count = self.histories.edges, self.histories.values, self.histories.number[0]
    for cell in range(count - 1, -1, -1):
        if self.cells[cell, LATEST] != NONE and edges[cell + 1] - edges[cell] == len(history):
            at = 0
            while at < len(history) and values[edges[cell] + at] == history[at]:
                at += 1
            if at == len(history):
                return cell
    self.histories.append(history)
    self.cells[count, LATEST] = NONE
    self.cells[count, SERIAL] = self.counts[FOUNDED]
    self.cells[count, TOUCHED] = AGED + 1
    self.counts[FOUNDED] += 1
    self.counts[RECENT] += 1
    return int(count)


@part
def _merge(self: TrainingSet, term: int) -> None:
    """Make a new row the mean of itself and its cell's term of the same class, which leaves the list."""
    before = term
    while self.earlier[before] != NONE:
        other = self.earlier[before]
        if self.y[other] == self.y[term]:
            self.rows[term] = self.rows[other] + 1
            self.earlier[before] = self.earlier[other]
            for j in range(self.x.shape[1]):
                self.x[term, j] = self.x[other, j] + (self.x[term, j] - self.x[other, j]) / self.rows[term]
            return
        before = other


@part
def _retire(self: TrainingSet) -> None:
    """Move a cell from the recent to the old, and if those are too many, forget the lowest lot."""
    cells, stalest = self.cells[: self.histories.number[0]], NONE
    for cell in range(len(cells)):
        touched = cells[cell, TOUCHED]
        if touched != AGED and (stalest == NONE or touched < cells[stalest, TOUCHED]):
            stalest = cell
    cells[stalest, TOUCHED] = AGED
    self.counts[RECENT] -= 1
    if self.counts[OLD] < CELLS_PER_BUDGET * self.budget:
        self.counts[OLD] += 1
        return
    unluckiest, lowest = NONE, math.inf
    for cell in range(len(cells)):
        lot = cells[cell, SERIAL] * GOLDEN % 1
        if cells[cell, TOUCHED] == AGED and cells[cell, LATEST] != NONE and lot < lowest:
            unluckiest, lowest = cell, lot
    cells[unluckiest, LATEST] = NONE


def _without_waste(self: TrainingSet) -> TrainingSet:
    """Without forgotten cells, merged terms, and the terms that no sample within the budget can reach."""
    alive, earlier = np.flatnonzero(self.cells[: self.histories.number[0], LATEST] != NONE), self.earlier
    reached, terms = list[Ints](), self.cells[alive, LATEST]
    while len(terms) and (not self.budget or len(reached) < self.budget):
        reached.append(terms)
        terms = earlier[terms][earlier[terms] != NONE]
    kept, vectors = np.sort(np.concatenate([terms[:0], *reached])), self.histories.vectors()
    renamed = np.full(len(earlier) + 1, NONE)  # NONE is -1, so it picks the last
    renamed[kept] = np.arange(len(kept))
    cells, counts = self.cells[alive], self.counts.copy()
    cells[:, LATEST] = renamed[cells[:, LATEST]]
    counts[TERMS] = len(kept)
    return self._replace(
        histories=Ragged.of(*(vectors[cell] for cell in alive)),
        cells=cells,
        x=self.x[kept],
        y=self.y[kept],
        rows=self.rows[kept],
        earlier=renamed[earlier[kept]],
        counts=counts,
    )
