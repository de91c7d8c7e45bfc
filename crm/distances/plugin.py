"""The user's own distance: a function of two histories, named by its import path."""

from collections import deque
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.core.plugins import blaming, imported
from crm.core.stream import Block, Shape, Size
from crm.distances.base import Distance, Histories
from crm.errors import CrmError


class History(NamedTuple):
    """What a step's recent past is to a user's distance. Early in a stream, the arrays can be empty."""

    x: Floats  # the rows of the last `history` non-empty batches, oldest first ...
    y: Ints  # ... and their classes, as positions
    recent: Floats  # the rows of the `history` steps before this one, whether their labels are known or not
    classes: int


class PluginDistance(Distance):
    def __init__(self, path: str, shape: Shape, history: int) -> None:
        self._path, self._classes = path, shape.classes
        none = np.zeros((0, shape.features))
        self._batches = deque([(none, np.zeros(0, np.int64))], maxlen=history)
        self._steps = deque([none], maxlen=history)

    def histories(self, block: Block) -> Histories:
        histories = np.empty(block.steps, object)
        for step, (start, stop) in enumerate(pairwise(block.batch_edges)):
            if stop > start:
                self._batches.append((block.batch_x[start:stop], block.batch_y[start:stop]))
            x, y = map(np.concatenate, zip(*self._batches, strict=True))
            histories[step] = History(x, y, np.concatenate(self._steps), self._classes)
            self._steps.append(block.x[block.edges[step] : block.edges[step + 1]])
        return histories

    def keys(self, histories: Histories) -> list[bytes]:
        return [len(h.y).to_bytes(8) + h.x.tobytes() + h.y.tobytes() + h.recent.tobytes() for h in histories]

    def between(self, a: Histories, b: Histories) -> Floats:
        function = imported(self._path)
        with blaming(self._path):
            returned = [function(s, t) for s in a for t in b]
        try:
            values = np.array([float(value) for value in returned]).reshape(len(a), len(b))
        except (TypeError, ValueError) as error:
            raise CrmError(f"{self._path} must return one number: {error}.") from None
        if (bad := values[~np.isfinite(values) | (values < 0)]).size:
            raise CrmError(
                f"{self._path} returned {bad[0]}. A distance is finite and ≥ 0, for empty histories too."
            )
        return values

    def seconds_per_pair(self, size: Size) -> float:
        return 1e-5
