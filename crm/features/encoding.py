"""The first stage of every method: from raw rows to feature vectors, by the past alone."""

import math
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.engine.blocks import OWN_SLOTS, SHARED_SLOTS, SLOTS, Block, Shape
from crm.engine.buffers import copy_into
from crm.engine.kernels import compiled, kernel, part, reference
from crm.engine.notes import with_notes
from crm.engine.stages import Stage, Work, stepping
from crm.features.scaling import MEAN, MOMENTS, deviation, observe, observe_robustly, standardised
from crm.streams.stream import Scale

FREE = -1.0  # in a slot that no category has yet


@compiled
class Encoder(NamedTuple):
    """The features are the numbers, and then `SLOTS` one-hot slots per category column.

    A step's numbers are standardised by all rows up to and including it. A missing number is the running
    mean, and a missing category fills no slot.

    >>> encoder = Encoder.fresh(1, 1, "running")
    >>> encoded(encoder, np.array([[1, 77], [3, 99], [np.nan, np.nan]]))[:, :3]
    array([[-1.,  1.,  0.],
           [ 1.,  0.,  1.],
           [ 0.,  0.,  0.]])
    """

    moments: Floats  # of each number column
    owners: Floats  # (category columns, OWN_SLOTS): the code that has each slot
    scales: bool
    robust: bool

    @staticmethod
    def fresh(numbers: int, categories: int, scale: Scale) -> "Encoder":
        owners = np.full((categories, OWN_SLOTS), FREE)
        return Encoder(np.zeros((numbers, MOMENTS)), owners, scale != "none", scale == "robust")

    def copy(self) -> "Encoder":
        return self._replace(moments=self.moments.copy(), owners=self.owners.copy())

    def encode(self, raw: Floats, x: Floats) -> None:
        """Fill in the features of one step."""
        numbers = len(self.moments)
        for row in range(len(raw)):
            for j in range(numbers):
                value = x[row, j] = raw[row, j]
                if math.isnan(value):
                    x[row, j] = self.moments[j, MEAN]
                elif self.robust:
                    observe_robustly(self.moments[j], value)
                else:
                    observe(self.moments[j], value)
            x[row, numbers:] = 0
            for j in range(len(self.owners)):
                if not math.isnan(raw[row, numbers + j]):
                    x[row, numbers + j * SLOTS + _slot(self.owners[j], raw[row, numbers + j])] = 1
        if not self.scales:
            return
        for j in range(numbers):
            moments, spread = self.moments[j], deviation(self.moments[j])
            for row in range(len(raw)):
                if math.isnan(raw[row, j]):
                    x[row, j] = 0
                elif self.robust:
                    x[row, j] = standardised(moments, raw[row, j])
                else:
                    x[row, j] = (raw[row, j] - moments[MEAN]) / spread


@part
def _slot(owners: Floats, code: float) -> int:
    for slot in range(OWN_SLOTS):
        if owners[slot] == code or owners[slot] == FREE:
            owners[slot] = code
            return slot
    return OWN_SLOTS + int(code) % SHARED_SLOTS


@kernel
def encoded(encoder: Encoder, raw: Floats) -> Floats:
    """The features of these rows as the encoder's next step."""
    x = np.empty((len(raw), len(encoder.moments) + SLOTS * len(encoder.owners)))
    reference(encoder).encode(raw, x)
    return x


@stepping
class Inputs(NamedTuple):
    """Fills in a block's `x`, and notes each row's features for the `batch_x` in which its label comes."""

    encoder: Encoder

    def predict(self, block: Block, step: int, work: Work) -> None:
        start, stop = block.edges[step], block.edges[step + 1]
        self.encoder.encode(block.raw[start:stop], block.x[start:stop])

    def predict_row(self, block: Block, step: int, row: int, work: Work, notes: Floats) -> None:
        copy_into(notes, block.x[row])

    def learn_row(self, block: Block, row: int, work: Work, notes: Floats) -> None:
        copy_into(block.batch_x[row], notes)


def inputs_stage(shape: Shape, scale: Scale) -> Stage:
    return Stage(with_notes(Inputs(Encoder.fresh(shape.numbers, shape.categories, scale)), shape.features))
