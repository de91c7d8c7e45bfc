import os
from typing import NamedTuple

import numpy as np
import pytest
from generated import blocks, stream

from crm.core.arrays import Floats
from crm.engine.buffers import copy_into
from crm.engine.kernels import Specialised, reference
from crm.engine.stages import Stage, Work, stepping


@stepping
class Copying(NamedTuple):
    kept: Floats

    def predict(self, block, step, work):
        copy_into(self.kept, block.times[: block.first_step + 1])


@pytest.mark.uncompiled
@pytest.mark.bounds
@pytest.mark.skipif(
    not {"NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT"} & os.environ.keys(), reason="for `make careful`"
)
def test_an_index_out_of_range_is_caught_in_a_part_of_a_stage():
    room, (block,) = np.zeros(2), blocks(stream(0), "immediate")
    stage = Stage(Copying(room[:1]))  # without the check, it would write to the other half
    stage.run(block, Work.empty(block))
    with pytest.raises(IndexError):
        stage.run(block._replace(first_step=1), Work.empty(block))
    assert room[0] and not room[1]


class Mixed(NamedTuple):
    inner: Copying
    place: int
    factor: float
    flag: bool
    table: Floats


def _sum_up(state):
    state = reference(state)
    if not state.flag:
        return 0.0
    return state.factor * state.inner.kept[state.place] + state.table[4, 1] + 100 * state.table.shape[0]


def test_a_kernel_reads_what_python_holds():
    grid = np.arange(24.0).reshape(4, 6)
    for values in (grid[1], grid[::-1, 3]):
        state = Mixed(Copying(values), np.int64(2), 0.5, True, grid[1:].T)
        assert Specialised(_sum_up, state)(state) == _sum_up(state)
        assert Specialised(_sum_up, state)(state._replace(flag=False)) == 0
