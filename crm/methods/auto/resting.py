"""MACRO's experts rest while they earn no weight, which saves a quarter of the time of a live row.

They begin with a *trial*. If the mix has given them next to no weight throughout a trial, they and that mix
rest, and the rung below answers in their place. They get a new trial when the errors change, and at the
latest after a fixed rest. They keep what they have learned, and to them the steps of a rest never happened.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters
from crm.engine.assembly import Assembly
from crm.engine.blocks import Block
from crm.engine.buffers import copy_into
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.targets import Target

PERIOD = 1000  # labels between two reviews, at least
TRIAL, REST = 5, 12  # periods
LEAST_WEIGHT = 0.05  # of all the experts together
CHANGE = 1.2  # the factor by which errors must differ from all at which the experts were tried in vain

# RESTING is 0 or 1. IDLE counts the periods of a rest, or those of a trial in which no weight was earned.
RESTING, IDLE, LABELS, JUDGED, REVIEWS, SKIPPED_STEPS, COUNTS = range(7)
TOTAL, LOWEST, HIGHEST = range(3)  # of the losses: this period's sum, and the range of those means


@stepping
class Watch(NamedTuple):
    """It follows the errors of the `stand_in`, and notes each row's prediction and whether it was resting."""

    counts: Ints
    losses: Floats
    target: Any
    stand_in: int
    expert: int  # the mix's

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.counts[LABELS] += len(block.revealed(step))
        if block.begins(step):
            self.counts[SKIPPED_STEPS] += self.counts[RESTING]

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        notes[0] = self.target.decide(work.scores[row, self.stand_in])
        notes[1] = self.counts[RESTING]
        if self.counts[RESTING]:
            copy_into(work.scores[row, self.expert], work.scores[row, self.stand_in])

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        """A trial counts only the labels of rows that the experts have seen."""
        loss = self.target.loss(notes[0], block.batch_y[row])
        if (self.counts[RESTING] or not notes[1]) and not math.isnan(loss):
            self.losses[TOTAL] += loss
            self.counts[JUDGED] += 1


class Resting(Stage):
    """Runs its `inner` stages, unless they rest. The last of them is the mix."""

    def __init__(self, watch: Watch, inner: Sequence[str], own_weights: Sequence[int]) -> None:
        super().__init__(with_notes(watch, 2))
        self.inner, self._own_weights = tuple(inner), list(own_weights)

    def run(self, block: Block, work: Work) -> Work:
        counts, start, steps = self.state.own.counts, 0, len(block.edges) - 1
        while start < steps:
            if counts.item(LABELS) >= PERIOD and block.begins(start):
                self._review(self.state.own)
            stop = steps if steps == 1 else self._next_review(block, start)
            piece = block if stop - start == steps else block.between_steps(start, stop)
            if not counts.item(RESTING):
                self._run_inner(piece, work, counts.item(SKIPPED_STEPS))
            Stage.run(self, piece, work)
            start = stop
        return work

    def _next_review(self, block: Block, start: int) -> int:
        """The step after the one whose labels complete the period, or the end of the block."""
        complete = block.batch_edges[start] + PERIOD - self.state.own.counts[LABELS]
        return int(np.clip(block.batch_edges.searchsorted(complete), start + 1, block.steps))

    def _run_inner(self, block: Block, work: Work, skipped_steps: int) -> None:
        if skipped_steps:
            block = block._replace(first_step=block.first_step - skipped_steps)
        for stage in self.inner_stages:
            work = stage.run(block, work)

    def _review(self, watch: Watch) -> None:
        counts, losses = watch.counts, watch.losses
        counts[LABELS] = 0
        if counts[JUDGED] < PERIOD // 2:  # as after a rest, until late labels begin to come
            return
        loss = losses[TOTAL] / counts[JUDGED]
        counts[JUDGED] = losses[TOTAL] = 0
        counts[REVIEWS] += 1
        if counts[REVIEWS] == 1:  # the errors of a cold start say nothing
            return
        counts[IDLE] += 1
        if counts[RESTING]:
            if counts[IDLE] >= REST or not losses[LOWEST] / CHANGE <= loss <= losses[HIGHEST] * CHANGE:
                counts[RESTING] = counts[IDLE] = 0
        elif self.inner_stages[-1].state.own.weights[self._own_weights].sum() >= LEAST_WEIGHT:
            counts[IDLE] = 0
        else:
            losses[LOWEST], losses[HIGHEST] = min(losses[LOWEST], loss), max(losses[HIGHEST], loss)
            if counts[IDLE] >= TRIAL:
                self._begin_rest(counts)

    def _begin_rest(self, counts: Ints) -> None:
        counts[RESTING], counts[IDLE] = 1, 0
        for stage in self.inner_stages:  # they will miss the labels of their open rows
            stage.keep_open(counters(0))


def let_rest(assembly: Assembly, target: Target, first: int, experts: Sequence[str], stand_in: str) -> None:
    """Let the stages from the position `first` on rest. The last is the mix that weighs the `experts`."""
    inner = list(assembly.stages)[first:]
    weighed = assembly.layouts[inner[-1]].experts
    own_weights = [at for at, name in enumerate(weighed) if name in experts]
    watch = Watch(
        counters(COUNTS),
        np.array([0, math.inf, 0]),
        target,
        assembly.experts[stand_in],
        len(assembly.experts) - 1,
    )
    assembly.add("resting", Resting(watch, inner, own_weights), experts=[stand_in])
