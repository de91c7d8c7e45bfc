"""A model's engines as they stood before some step, and which such checkpoints are worth keeping."""

from dataclasses import dataclass, field

import numpy as np

from crm.core.arrays import Ints
from crm.engine.state import Arrays
from crm.live.lane import UNSTARTED
from crm.live.rows import NOT_DUE, Mask, Rows
from crm.live.storage import packed, unpacked

MOST_CHECKPOINTS = 4


@dataclass(eq=False)
class Checkpoint:
    """With nothing but a step, it stands for fresh engines that are to start there."""

    step: int  # the first that its engines have not predicted
    groups: int = 0  # how many they have met
    last_steps: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # of each lane
    noted: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # the rows that they can still learn
    content: Arrays | bytes = field(default_factory=dict)  # their arrays, packed if they come from a file

    def engines(self) -> dict[int, Arrays]:
        """The arrays of each lane that has started."""
        arrays = unpacked(self.content) if isinstance(self.content, bytes) else self.content
        found: dict[int, Arrays] = {}
        for path, array in arrays.items():
            lane, name = path.split("/", 1)
            found.setdefault(int(lane), {})[name] = array
        return found

    def packed(self) -> bytes:
        if not isinstance(self.content, bytes):
            self.content = packed(self.content)
        return self.content

    def last_step_of(self, lanes: Ints) -> Ints:
        """Of each of these lanes, some of which may have started later."""
        return np.append(self.last_steps, UNSTARTED)[np.minimum(lanes, len(self.last_steps))]

    def can_learn(self, rows: Rows) -> Mask:
        """Which rows its engines have notes of, or have yet to predict."""
        return np.asarray((rows.step >= self.step) | np.isin(rows.number, self.noted))

    def can_follow(self, rows: Rows, lanes: Ints) -> bool:
        """Whether its engines can learn all the labels that fall due after them."""
        coming = (rows.due != NOT_DUE) & (rows.due > self.last_step_of(lanes)) & (rows.step < self.step)
        return bool(np.isin(rows.number[coming], self.noted).all())


def thinned(checkpoints: list[Checkpoint], end: int) -> list[Checkpoint]:
    """The oldest, the newest, and between them some whose ages, counted from the step `end`, grow evenly.

    >>> [one.step for one in thinned([Checkpoint(step) for step in (0, 70, 96, 98, 99)], 100)]
    [0, 70, 96, 99]
    """
    kept = list(checkpoints)

    def loss(at: int) -> float:
        """How much further back than itself a change may have to go without this checkpoint."""
        return (end - kept[at - 1].step) / max(end - kept[at + 1].step, 1)

    while len(kept) > MOST_CHECKPOINTS:
        del kept[min(range(1, len(kept) - 1), key=loss)]
    return kept
