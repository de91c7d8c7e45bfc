"""MACRO's lists: which models there are, where each is anchored, and the close set of each open row.

The rule knows a model by its *number* j among those of its instance. A learner's pool holds the models of all
instances in the order of their starting, and knows one by its *position* there.
"""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, Ragged
from crm.engine.kernels import compiled
from crm.engine.stages import FRESH, NONE, OLD, Work
from crm.engine.state import Scratch

INSTANCE, ANCHOR, NUMBER = range(3)  # of a row of `models`
POSITION = 0  # with ANCHOR, of an entry of `by_number`
ACTIVE, PARENT = range(2)  # of an instance's `decisions`
MEMBERS, NEW_ANCHOR, HEAD = range(3)  # of `current`


@compiled
class Anchored(NamedTuple):
    anchors: Ragged  # histories; each is there once, however many instances have a model at it
    models: Ints  # (positions, 3)
    sizes: Ints  # how many models each instance has
    close: OpenRows  # the close sets of each open row's step, as positions
    by_number: Scratch[Ints]  # (instances, numbers, 2): `models` in the order in which the rule reads them
    decisions: Scratch[Ints]  # (instances, 2): the active model's number, and its parent if it is new
    current: Scratch[Ints]  # the size of this step's close set, the anchor of its new models, and the set
    most: int  # models that an instance may have
    limit: int  # on the models of all instances, beyond which a run stops with an error

    @staticmethod
    def none(instances: int, most: int, limit: int) -> "Anchored":
        return Anchored(
            anchors=Ragged.of(),
            models=np.zeros((0, 3), np.int64),
            sizes=counters(instances),
            close=OpenRows.empty(np.int64),
            by_number=np.zeros((instances, 0, 2), np.int64),
            decisions=np.full((instances, 2), OLD),
            current=counters(0),
            most=most,
            limit=limit,
        )

    def size(self) -> int:
        """The models of all instances. Numba's own sum is slower, and slow to load."""
        total = 0
        for own in self.sizes:
            total += own
        return total

    def clear_close_set(self) -> None:
        self.current[MEMBERS] = 0
        self.current[NEW_ANCHOR] = self.anchors.number[0]

    def add_to_close_set(self, instance: int, j: int) -> None:
        self.current[HEAD + self.current[MEMBERS]] = self.by_number[instance, j, POSITION]
        self.current[MEMBERS] += 1

    def start_model(self, instance: int, history: Floats, parent: int) -> int:
        """Add a model that is anchored at the step's history, and give its number. `parent` may be NONE."""
        anchor, position, j = self.current[NEW_ANCHOR], self.size(), self.sizes[instance]
        if anchor == self.anchors.number[0]:
            self.anchors.append(history)
        self.models[position, INSTANCE] = instance
        self.models[position, ANCHOR] = anchor
        self.models[position, NUMBER] = j
        self.by_number[instance, j, POSITION] = position
        self.by_number[instance, j, ANCHOR] = anchor
        self.decisions[instance, PARENT] = (
            FRESH if parent == NONE else self.by_number[instance, parent, POSITION]
        )
        self.sizes[instance] += 1
        return int(j)

    def activate(self, instance: int, j: int) -> None:
        self.decisions[instance, ACTIVE] = j

    def record_step(self, block: Block, step: int, work: Work) -> None:
        """Tell the learners what was decided, and keep the close set until the rows' labels come."""
        for instance in range(len(self.sizes)):
            j = self.decisions[instance, ACTIVE]
            work.numbers[step, instance] = j
            work.active[step, instance] = self.by_number[instance, j, POSITION]
            work.parents[step, instance] = self.decisions[instance, PARENT]
            self.decisions[instance, PARENT] = OLD
        self.close.share(block, step, self.current[HEAD : HEAD + self.current[MEMBERS]])

    def recall_close_sets(self, block: Block, step: int, work: Work) -> None:
        """Tell the learners where in `close.values` those of the step's batch are."""
        if step == 0:  # only now, since the learners read the block's close sets afterwards
            self.close.tidy()
        for row in block.revealed(step):
            start, stop = self.close.take(block.batch_rows[row])
            work.spans[row, 0] = start
            work.spans[row, 1] = stop

    def fits_step(self, rows: int, history: int) -> bool:
        """Whether there is room for a step of so many rows that starts a model in each instance."""
        for own in self.sizes:
            if own >= self.by_number.shape[1]:
                return False
        models = self.size() + len(self.sizes)
        return (
            self.anchors.takes(history)
            and models <= min(len(self.models), len(self.current) - HEAD)
            and self.close.fits(rows, models)
        )

    def room_for_step(self, rows: int, history: int) -> "Anchored":
        models, by_number = self.size() + len(self.sizes), self.by_number
        if self.sizes.max() >= by_number.shape[1]:
            by_number = np.zeros((len(self.sizes), 2 * self.sizes.max() + 1, 2), np.int64)
            instances, anchors, numbers = self.models[: self.size()].T
            by_number[instances, numbers, POSITION] = np.arange(self.size())
            by_number[instances, numbers, ANCHOR] = anchors
        return self._replace(
            anchors=self.anchors.room_for(1, history),
            models=with_room(self.models, models),
            close=self.close.room_for(rows, models),
            by_number=by_number,
            current=with_room(self.current, HEAD + models),
        )
