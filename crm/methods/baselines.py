"""The baselines: `single`, `majority` and `no-change`."""

from collections.abc import Sequence

import numpy as np

from crm.core.arrays import count_by_part
from crm.core.stream import Block
from crm.learners.base import FRESH, OLD, Learner, Routes
from crm.methods.base import Engine, Method, Outcome, Setting, Variant


class Single(Method):
    """One model of each learner, trained on everything: the thesis's "SR"."""

    name = "single"

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name, learner.name, learner_params=learner.params) for learner in learners]

    def start(self, setting: Setting) -> Engine:
        return _SingleEngine(setting)


class Majority(Method):
    """The commonest label revealed so far."""

    name = "majority"

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name)]

    def start(self, setting: Setting) -> Engine:
        return _MajorityEngine(setting.shape.classes)


class NoChange(Method):
    """The commonest label of the latest non-empty batch."""

    name = "no-change"

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name)]

    def start(self, setting: Setting) -> Engine:
        return _NoChangeEngine(setting.shape.classes)


def single_routes(block: Block) -> Routes:
    """Routes on which one model learns and predicts everything."""
    active = np.zeros((block.steps, 1), np.int64)
    parents = np.full_like(active, OLD)
    if block.first_step == 0:
        parents[0] = FRESH
    first = np.zeros_like(block.batch_y)
    return Routes(1, active, parents, np.zeros(1, np.int64), first, first + 1)


class _SingleEngine:
    def __init__(self, setting: Setting) -> None:
        self._pools = [learner.pool(setting.shape, "none") for learner in setting.learners]

    def advance(self, block: Block) -> list[Outcome]:
        routes = single_routes(block)
        scores = (pool.replay(block, routes)[:, 0] for pool in self._pools)
        return [Outcome(score.argmax(axis=1), routes.active[:, 0], scores=score) for score in scores]


class _MajorityEngine:
    def __init__(self, classes: int) -> None:
        self._counts = np.zeros(classes, np.int64)

    def advance(self, block: Block) -> list[Outcome]:
        counts = self._counts + count_by_part(block.batch_edges, block.batch_y, len(self._counts)).cumsum(
            axis=0
        )
        self._counts = counts[-1].copy()
        return [Outcome(np.repeat(counts.argmax(axis=1), np.diff(block.edges)))]


class _NoChangeEngine:
    def __init__(self, classes: int) -> None:
        self._classes, self._latest = classes, 0

    def advance(self, block: Block) -> list[Outcome]:
        counts = count_by_part(block.batch_edges, block.batch_y, self._classes)
        filled = counts.any(axis=1)
        labels = np.append(self._latest, counts[filled].argmax(axis=1))[filled.cumsum()]
        self._latest = int(labels[-1])
        return [Outcome(np.repeat(labels, np.diff(block.edges)))]
