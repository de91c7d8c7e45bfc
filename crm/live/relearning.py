"""Opening a model that another version of its method saved, by learning from the rows that it holds."""

from collections.abc import Sequence

import numpy as np

from crm.live.checkpoints import Checkpoint
from crm.live.rows import TABLE, Rows
from crm.live.state import ModelState

AMPLE = 100_000  # rows, beyond which no part of a method remembers much


def relearn(state: ModelState, saved: Checkpoint, groups: Sequence[str]) -> None:
    """Give a `state` that has its rows, and no engines yet, those of today's method.

    Where it holds all its rows, or ample, the model is what today's method makes of those. Otherwise each
    stage that still fits is carried over from the `saved` engines, since it remembers more.
    """
    rows = state.rows
    enough = rows.has_cells.all() and len(rows) >= min(state.count, AMPLE) and (rows.number >= 0).all()
    usable = np.flatnonzero(rows.has_cells)
    start = Checkpoint(int(rows.step[usable[0]]) if len(usable) else saved.step, len(groups))
    state.hold(rows[usable])
    state.go_back(start, groups)
    engines = {} if enough else saved.engines()
    for at, arrays in engines.items():  # so that its notes count steps as the carried stages' do
        own = state.rows.step[state.lanes_of(state.rows) == at]
        state.lanes[at].engine.steps = int(arrays["steps"]) - len(np.unique(own))
    for _ in state.advance(saved.step, np.isin(state.rows.number, saved.noted)):
        pass
    for at, arrays in engines.items():
        state.lanes[at].engine.carry_over(arrays)
        state.lanes[at].last_step = int(saved.last_steps[at])
    rows.noted[:] = np.isin(rows.number, saved.noted)
    state.hold(rows)
    state.checkpoints = [start] if enough and _can_replay(rows) else []


def _can_replay(rows: Rows) -> bool:
    return bool((rows.origin == TABLE).any())
