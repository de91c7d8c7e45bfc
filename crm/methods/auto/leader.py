"""How `auto` chooses its labels in a model saved in format 1, until new labels have come.

It follows the leader among the stack and the single experts, unless `no-change` has lately done as well.
"""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, copy_into
from crm.engine.stages import Stage, Work, stepping
from crm.engine.state import Scratch
from crm.engine.targets import first_highest
from crm.methods.auto.online import NONLINEAR, SHARES, SINGLES
from crm.methods.base import Assembly

MEMORY = 5000  # revealed rows, over which the record against `no-change` fades by a factor of e
LAST_BATCH, LONGEST_SILENCE, LABELS_LEFT, FIRST_NEW_ROW = range(4)


@stepping
class Leader(NamedTuple):
    errors: Floats  # of each model
    lead: Floats  # of the best over `no-change`
    counts: Ints
    open: OpenRows
    models: Scratch[Ints]  # their columns, the stack's first, and then that of `no-change`
    votes: Scratch[Floats]  # each model's, `no-change`'s and the best model's
    steady: int  # the column of the stack that stands in when labels stop coming
    column: int

    def has_room(self, block: Block, step: int) -> bool:
        return self.open.fits_each(block, step, len(self.votes))

    def grown(self, block: Block, step: int) -> "Leader":
        return self._replace(open=self.open.room_for_each(block, step, len(self.votes)))

    def reveal(self, block: Block, step: int, work: Work) -> None:
        counts, number = self.counts, block.first_step + step
        for row in block.revealed(step):
            (start, stop), label = self.open.take(block.batch_rows[row]), block.batch_y[row]
            if stop > start:
                votes = self.open.values[start:stop]
                for model in range(len(self.errors)):
                    self.errors[model] += votes[model] != label
                self.lead[0] = (
                    self.lead[0] * (1 - 1 / MEMORY) + int(votes[-1] == label) - int(votes[-2] == label)
                )
            counts[LONGEST_SILENCE] = max(counts[LONGEST_SILENCE], number - counts[LAST_BATCH])
            counts[LAST_BATCH] = number
            counts[LABELS_LEFT] -= block.batch_rows[row] >= counts[FIRST_NEW_ROW]
        self.open.tidy(block.open_row)

    def predict(self, block: Block, step: int, work: Work) -> None:
        leader, votes, counts = 0, self.votes, self.counts
        for model in range(len(self.errors)):
            leader = model if self.errors[model] < self.errors[leader] else leader
        outage = block.first_step + step - counts[LAST_BATCH] > 2 * counts[LONGEST_SILENCE]
        for row in block.predicted(step):
            if counts[LABELS_LEFT] <= 0:
                break
            for model, column in enumerate(self.models):
                votes[model] = first_highest(work.scores[row, column])
            votes[-1] = votes[leader]
            self.open.put(block.rows[row], votes)
            scores, label = work.scores[row, self.column], int(votes[-1 if self.lead[0] > 0 else -2])
            copy_into(scores, work.scores[row, self.steady if outage else self.models[0]])
            if not outage and label != votes[0]:
                scores[label] = scores[int(votes[0])] + 0.01


def add_leader(assembly: Assembly, column: int, labels: int) -> None:
    """Overwrite `column` until so many new labels have come."""
    models = np.array([assembly.columns[name] for name in ("full stack", *SINGLES, *NONLINEAR, SHARES[0])])
    record = np.zeros(len(models) - 1), np.zeros(1), np.array([0, 10, labels, 0]), OpenRows.empty()
    state = Leader(*record, models, np.zeros(len(models) + 1), assembly.columns["steady stack"], column)
    assembly.stages["leader"] = Stage(state)
