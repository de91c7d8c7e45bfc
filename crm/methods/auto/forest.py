"""The experts that are boosted trees. Those of one stage share a window of labelled rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Singles, with_room
from crm.engine.blocks import Block
from crm.engine.buffers import copy_into
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.learners.boosting import boost
from crm.learners.trees import Binned, Plan, Trees
from crm.methods.auto.link import Link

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
        example, size = self.window[self.counts[LABELS] % self.capacity], len(self.inputs)
        copy_into(example, notes)
        self.link.make_example(notes[size:], block.batch_y[row], example[size:])
        self.counts[LABELS] += 1

    def pauses(self) -> bool:
        wait = min(max(GROWTH * self.counts[FITTED], FIRST_FIT), LONGEST_WAIT)
        return bool(self.counts[LABELS] >= self.counts[FITTED] + wait)

    def resumed(self) -> "Forest":
        size, labels = len(self.inputs), int(self.counts[LABELS])
        rows = np.roll(self.window[:labels], -labels, axis=0)
        data, y, link = Binned.of(rows[:, :size]), rows[:, -1].astype(float), self.link
        bases = (
            rows[:, at : at + link.outputs].astype(float)
            for at in range(size, rows.shape[1] - 1, link.noted())
        )
        fitted = [boost(data, y, base, link.loss, self.plan, (labels, at)) for at, base in enumerate(bases)]
        self.counts[FITTED] = labels
        return self._replace(trees=Trees._make(map(np.concatenate, zip(*fitted, strict=True))))

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        for at, feature in enumerate(self.inputs):
            notes[at] = self.x[at] = work.features[row, feature]
        for expert in range(len(self.link.bases)):
            self.link.note(work, row, expert, notes[len(self.inputs) + expert * self.link.noted() :])
            self.trees.margins_of(self.x, expert, self.margins)
            self.link.correct(work, row, expert, self.margins)


def forest(link: Link, features: Sequence[int], plan: Plan) -> Stage:
    size, notes = len(features), len(features) + len(link.bases) * link.noted()
    state = Forest(
        trees=Trees.empty(plan.depth, size, models=len(link.bases)),
        window=np.zeros((0, notes + 1), np.float32),
        counts=np.zeros(2, np.int64),
        inputs=np.array(features, np.int64),
        x=np.zeros(size, np.float32),
        margins=np.zeros(link.outputs),
        link=link,
        plan=plan,
        capacity=min(max(WINDOW_CELLS // size, FEWEST_ROWS), MOST_ROWS),
    )
    return Stage(with_notes(state, notes))
