"""The one loop over steps. Every method is a short list of *stages* that it runs on each block.

A stage's state is a named tuple of arrays, whose compiled methods make up its step:

1. `has_room(block, step)`. If not, Python calls `grown(block, step)` for a state that has.
2. `reveal(block, step, work)` learns the step's batch.
3. `pauses()` says whether Python has something to do in mid-step, such as fitting trees.
4. `predict(block, step, work)` writes the step's part of `work`.

Only the last is required. A stage reads what earlier stages wrote for the same step, never a later one.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.kernels import Specialised, compiled
from crm.engine.references import reference
from crm.engine.state import Arrays, arrays_of, keep_open, restored

C = TypeVar("C", bound=type)

NONE = -1  # in place of a model or a choice
FRESH = -1  # the parent of a model that starts from nothing
OLD = -2  # in place of a parent, where the active model is not new


class Work(NamedTuple):
    """What stages write for a block. A *column* is a result, or an expert that a later stage listens to."""

    scores: Floats  # (rows, columns, scores of the target)
    model: Ints  # (steps, columns): the active model, counted from 0 in the order of starting
    choice: Ints  # (steps, columns): the position in its grid of the instance that a rule selected
    active: Ints  # (steps, instances): the latest router's model that predicts ...
    parents: Ints  # ... where that model comes from ...
    numbers: Ints  # ... and its position among the models of its own instance
    members: Ints  # revealed row r trains the models members[spans[r, 0]:spans[r, 1]]
    spans: Ints
    features: NDArray[np.float32]  # (rows, any): history as features

    @staticmethod
    def empty(
        block: Block, columns: int = 0, scores: int = 0, instances: int = 0, features: int = 0
    ) -> "Work":
        rows, steps = len(block.rows), block.steps
        return Work._make(
            [
                np.zeros((rows, columns, scores)),
                *np.full((2, steps, columns), NONE),
                *np.zeros((3, steps, instances), np.int64),
                np.zeros(0, np.int64),
                np.zeros((len(block.batch_rows), 2), np.int64),
                np.zeros((rows, features), np.float32),
            ]
        )


class _Defaults:
    def has_room(self, block: Block, step: int) -> bool:
        return True

    def grown(self, block: Block, step: int) -> Any:
        return self

    def reveal(self, block: Block, step: int, work: Work) -> None:
        pass

    def pauses(self) -> bool:
        return False


def stepping(cls: C) -> C:
    """Compile a state's methods, and give it those of a step that it leaves out."""
    for name in ("has_room", "grown", "reveal", "pauses"):
        if not hasattr(cls, name):
            setattr(cls, name, getattr(_Defaults, name))
    return compiled(cls)


def _steps(state: Any, block: Block, work: Work, move: int) -> int:
    """Make the moves from this one on, two to a step. Returns the first that needs Python, or else -1."""
    state, block, work = reference(state), reference(block), reference(work)
    for step in range(move // 2, len(block.edges) - 1):
        if 2 * step >= move:
            if not state.has_room(block, step):
                return 2 * step
            state.reveal(block, step, work)
            if state.pauses():
                return 2 * step + 1
        state.predict(block, step, work)
    return -1


class Stage:
    """Runs a state over blocks.

    Args:
        state: As it is before the first step.
        in_python: Run the same step uncompiled, as it must around outside code.
        version: Of its rule. Raise it when arrays that were saved earlier would now be misread.
    """

    def __init__(self, state: Any, in_python: bool = False, version: int = 1) -> None:
        self.state, self.version = state, version
        self._kernel = None if in_python else Specialised(_steps, state)
        self._checked: Any = None  # the state whose types the kernel has checked

    def run(self, block: Block, work: Work) -> Work:
        move, kernel = 0, self._kernel
        while True:
            if kernel is None:
                move = _steps(self.state, block, work, move)
            elif self.state is self._checked:
                move = kernel.unchecked(self.state, block, work, move)
            else:
                move, self._checked = kernel(self.state, block, work, move), self.state
            if move < 0:
                return work
            (self.pause if move % 2 else self.grow)(block, move // 2)

    def grow(self, block: Block, step: int) -> None:
        self.state = self.state.grown(block, step)

    def pause(self, block: Block, step: int) -> None:
        self.state = self.state.resumed()

    def keep_open(self, rows: Ints) -> None:
        keep_open(self.state, rows)

    def arrays(self, path: str) -> Arrays:
        return arrays_of(self.state, path)

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        self.state = restored(self.state, arrays, path)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_checked": None}
