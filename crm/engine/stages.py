"""The one loop over steps. Every method is a short list of *stages* that it runs on each block.

A stage's state is a named tuple of arrays, whose compiled methods make up its step:

1. `has_room(block, step)`. If not, Python calls `grown(block, step)` for a state that has.
2. `reveal(block, step, work)` learns the step's batch.
3. `pauses()` says whether Python has something to do in mid-step, such as fitting trees.
4. `predict(block, step, work)` writes the step's part of `work`.

It may leave out any of them. A stage reads what earlier stages wrote for the same step, never a later one.
`docs/engine.md` has an example.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.kernels import COMPILES, Specialised, Version, compiled, part, reference
from crm.engine.state import Arrays, arrays_of, keep_open, restored

C = TypeVar("C", bound=type)

NONE = -1  # in place of a model or a choice
FRESH = -1  # the parent of a model that starts from nothing
OLD = -2  # in place of a parent, where the active model is not new


class Work(NamedTuple):
    """What stages write for a block. An *expert* is anything that scores rows: a result, or a part of one."""

    scores: Floats  # (rows, experts, scores of the target)
    model: Ints  # (steps, experts): the active model, counted from 0 in the order of starting
    choice: Ints  # (steps, experts): the position in its grid of the instance that a rule selected
    active: Ints  # (steps, instances): the latest router's model that predicts ...
    parents: Ints  # ... where that model comes from ...
    numbers: Ints  # ... and its position among the models of its own instance
    members: Ints  # revealed row r trains the models members[spans[r, 0]:spans[r, 1]]
    spans: Ints
    features: NDArray[np.float32]  # (rows, any): history as features

    @staticmethod
    def empty(
        block: Block, experts: int = 0, scores: int = 0, instances: int = 0, features: int = 0
    ) -> "Work":
        rows, steps = len(block.rows), block.steps
        model, choice = np.full((2, steps, experts), NONE)
        active, parents, numbers = np.zeros((3, steps, instances), np.int64)
        return Work(
            scores=np.zeros((rows, experts, scores)),
            model=model,
            choice=choice,
            active=active,
            parents=parents,
            numbers=numbers,
            members=np.zeros(0, np.int64),
            spans=np.zeros((len(block.batch_rows), 2), np.int64),
            features=np.zeros((rows, features), np.float32),
        )


@part
def _always_has_room(block: Block, step: int) -> bool:
    return True


@part
def _does_nothing(block: Block, step: int, work: Work) -> None:
    pass


@part
def _never_pauses() -> bool:
    return False


@part
def _keeps_all_notes() -> bool:
    return True


_DEFAULTS: dict[str, Any] = {
    "has_room": staticmethod(_always_has_room),
    "grown": lambda self, block, step: self,
    "reveal": staticmethod(_does_nothing),
    "pauses": staticmethod(_never_pauses),
    "predict": staticmethod(_does_nothing),
    "keeps_notes": staticmethod(_keeps_all_notes),  # see `notes.py`
}


def stepping(cls: C) -> C:
    """Compile a state's methods, and give it those of a step that it leaves out."""
    for name, default in _DEFAULTS.items():
        if not hasattr(cls, name):
            setattr(cls, name, default)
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

    sees_past_columns = False  # any other stage gets blanks for what is known only with a row's label
    sees_early_labels = False  # any other gets a label only once its row has matured; see `maturing.py`
    inner: tuple[str, ...] = ()  # the names of the stages that this one runs, in place of the engine ...
    inner_stages: Sequence["Stage"] = ()  # ... and those stages, which the engine hands it

    def __init__(self, state: Any, in_python: bool = False, version: int = 1) -> None:
        self.state, self.version = state, version
        self._kernel = None if in_python else Specialised(_steps, state)
        self._checked: Any = None  # the state whose types `_code` is for
        self._code: Callable[..., int] = _steps

    def run(self, block: Block, work: Work) -> Work:
        move = 0
        while True:
            if self.state is not self._checked and self._kernel:
                self._code = self._kernel.code_for(self.state, block, work, move)
                self._checked = self.state
            move = self._code(self.state, block, work, move)
            if move < 0:
                return work
            if move % 2:
                self.pause(block, move // 2)
            else:
                self.grow(block, move // 2)

    def versions(self, block: Block, work: Work) -> list[Version]:
        """Of the kernels that it needs for a block."""
        return [self._kernel.version_for(self.state, block, work, 0)] if self._kernel and COMPILES else []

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
        return vars(self) | {"_checked": None, "_code": _steps}
