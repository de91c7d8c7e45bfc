"""The experts that are boosted trees. Those of one stage share a window of labelled rows."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles, with_room
from crm.core.cores import side_by_side
from crm.engine.blocks import Block
from crm.engine.buffers import copy_into
from crm.engine.kernels import part
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.learners.boosting import binned, boost
from crm.learners.trees import Plan, Trees
from crm.methods.auto.link import Link
from crm.methods.auto.thinning import NoThinning, Thinning

FIRST_FIT = 50  # labels, and the fewest between two fits
GROWTH = 0.15  # of the labels between two fits, up to ...
LONGEST_WAIT = 8000  # ... so many
WINDOW_CELLS, FEWEST_ROWS, MOST_ROWS = 4_000_000, 4000, 40_000
LABELS, FITTED = range(2)


@stepping
class Forest(NamedTuple):
    trees: Trees
    window: Singles  # a ring of rows: features, the bases' margins and the label, which for numbers is 0
    counts: Ints
    inputs: Scratch[Ints]  # their places among all features
    x: Scratch[Singles]
    margins: Scratch[Floats]
    thinning: Any
    link: Link
    plan: Plan
    capacity: int  # of the window

    def has_room(self, block: Block, step: int) -> bool:
        return bool(min(self.counts[LABELS] + len(block.revealed(step)), self.capacity) <= len(self.window))

    def grown(self, block: Block, step: int) -> "Forest":
        rows = min(self.counts[LABELS] + len(block.revealed(step)), self.capacity)
        return self._replace(window=with_room(self.window, rows)[: self.capacity])

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        if math.isnan(notes[-1]):  # as a number's spread is before the first label
            return
        size, label = len(self.inputs), block.batch_y[row]
        if not self.thinning.applies(label) or _is_admitted(self, notes, label):
            example = self.window[(self.counts[LABELS] - self.thinning.dropped()) % self.capacity]
            copy_into(example, notes)
            self.link.make_example(notes[size:], label, example[size:])
        self.counts[LABELS] += 1

    def pauses(self) -> bool:
        wait = min(max(GROWTH * self.counts[FITTED], FIRST_FIT), LONGEST_WAIT)
        return bool(self.counts[LABELS] >= self.counts[FITTED] + wait)

    def resumed(self) -> "Forest":
        size, labels = len(self.inputs), int(self.counts[LABELS])
        taken = labels - self.thinning.dropped()
        rows = np.roll(self.window[:taken], -taken, axis=0)
        y, link = rows[:, -1].astype(float), self.link
        data = binned(rows[:, :size], y, link.loss)
        bases = (
            rows[:, at : at + link.outputs].astype(float)
            for at in range(size, rows.shape[1] - 1, link.noted())
        )
        fits = [
            partial(boost, data, y, base, link.loss, self.plan, (labels, at)) for at, base in enumerate(bases)
        ]
        fitted = side_by_side(fits)
        self.counts[FITTED] = labels
        return self._replace(trees=Trees._make(map(np.concatenate, zip(*fitted, strict=True))))

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        for at, feature in enumerate(self.inputs):
            notes[at] = self.x[at] = work.features[row, feature]
        for expert in range(len(self.link.bases)):
            self.link.note(work, row, expert, notes[len(self.inputs) + expert * self.link.noted() :])
            self.trees.margins_of(self.x, expert, self.margins)
            self.link.correct(work, row, expert, self.margins)


@part
def _is_admitted(self: Forest, notes: Floats, label: float) -> bool:
    bases = notes[len(self.inputs) :]
    copy_into(self.x, notes[: len(self.inputs)])
    self.trees.margins_of(self.x, 0, self.margins)
    self.link.residuals(bases, 0.0, self.margins)
    return bool(self.thinning.admitted(label, self.margins, bases))


def forest(link: Link, features: Sequence[int], plan: Plan, classes: int) -> Stage:
    """Numbers have 0 `classes`."""
    size, notes = len(features), len(features) + len(link.bases) * link.noted()
    capacity = min(max(WINDOW_CELLS // size, FEWEST_ROWS), MOST_ROWS)
    state = Forest(
        trees=Trees.empty(plan.depth, size, models=len(link.bases)),
        window=np.zeros((0, notes + 1), np.float32),
        counts=np.zeros(2, np.int64),
        inputs=np.array(features, np.int64),
        x=np.zeros(size, np.float32),
        margins=np.zeros(link.outputs),
        thinning=Thinning.fresh(classes, capacity) if classes > 1 else NoThinning(capacity),
        link=link,
        plan=plan,
        capacity=capacity,
    )
    return Stage(with_notes(state, notes))
