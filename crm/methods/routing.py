"""MACRO's routing: which models are close to each step, which one predicts, and when a new one starts.

It never looks at a learner. One router serves all thresholds of a grid, which share their distances.
"""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Backlog, Ints, with_room
from crm.core.stream import Block
from crm.distances.base import Distance, Estimate, Histories
from crm.errors import CrmError
from crm.learners.base import OLD, Routes
from crm.methods.covering import Anchored, Slice, count_uncovered, grow, in_doubt

SLICE_STEPS = 2048
REHEARSED = 32  # candidates for new anchors, above which they are routed alone first
SLICE_CELLS = 1 << 22  # steps × models whose distances are held at once


class _Decided(NamedTuple):
    pool: Anchored
    anchors: Histories
    routes: Slice


class Router:
    """An instance stops growing at `cap` models. More than `limit` models in all are an error."""

    def __init__(
        self,
        distance: Distance,
        thresholds: Sequence[float],
        cap: int = sys.maxsize,
        limit: int = sys.maxsize,
    ) -> None:
        self._distance, self._limit = distance, limit
        self.models = 0
        self._thresholds = np.array(thresholds, float)
        self._anchors: Histories | None = None  # each once, however many instances have a model there
        self._pool = Anchored._make([*np.zeros((3, 0), np.int64), np.zeros(len(thresholds), np.int64), cap])
        self._members, self._edges = Backlog(), Backlog()  # the close sets of steps with labels to come
        self._edges.extend(np.zeros(1, np.int64))

    @property
    def instances(self) -> int:
        return len(self._thresholds)

    def numbers(self, models: Ints) -> Ints:
        """The models' positions within their own instances."""
        return self._pool.number[models]

    def route(self, block: Block) -> Routes:
        histories = self._distance.histories(block)
        active, parents = np.empty((2, block.steps, len(self._thresholds)), np.int64)
        start = 0
        while start < block.steps:
            # Most early steps could become anchors, which costs a slice its length squared: begin short.
            length = min(
                SLICE_STEPS, 64 + (block.first_step + start) // 2, 1 + SLICE_CELLS // (1 + self.models)
            )
            steps = slice(start, start + length)
            self._route_slice(histories[steps], active[steps], parents[steps])
            start = min(start + length, block.steps)
            if self.models > self._limit:
                raise CrmError(
                    f"MACRO has started more than {self._limit:,} models in {block.first_step + start:,} "
                    f"steps, most at the threshold {self._thresholds[self._pool.sizes.argmax()]:g}. "
                    "Raise the smallest of `thresholds`, or set `max_models`."
                )
        first, last = (self._edges[block.batch_steps + end] - self._members.start for end in (0, 1))
        routes = Routes(self.models, active, parents, self._members.items, first, last)
        self._members.forget_before(int(self._edges[block.open_step]))
        self._edges.forget_before(block.open_step)
        return routes

    def _route_slice(self, histories: Histories, active: Ints, parents: Ints) -> None:
        anchors = histories[:0] if self._anchors is None else self._anchors
        known = self._distance.estimate(histories, anchors)
        # Only a step that some instance's old models do not cover can become an anchor.
        births = count_uncovered(known.values, known.slack, self._thresholds, self._pool)
        candidates = births.nonzero()[0]
        if REHEARSED < len(candidates) < len(histories) // 2:
            # Most cover each other. Routing them alone finds the few that all steps must be compared with.
            own = Estimate(known.values[candidates], known.slack)
            trial = self._decide(self._pool.copy(), histories[candidates], births[candidates], anchors, own)
            births[candidates] = (trial.routes.parents != OLD).sum(axis=1)
        self._pool, anchors, routes = self._decide(self._pool, histories, births, anchors, known)
        active[:], parents[:] = routes.active, routes.parents
        self._edges.extend(self._members.end + routes.edges[1:])
        self._members.extend(routes.members[: routes.edges[-1]])
        if len(candidates):
            self.models = int(self._pool.sizes.sum())
            columns = self._pool.anchor[: self.models]
            used, columns[:] = np.unique(columns, return_inverse=True)
            self._anchors = anchors[used]

    def _decide(
        self, pool: Anchored, histories: Histories, births: Ints, anchors: Histories, known: Estimate
    ) -> _Decided:
        """Route steps, each starting at most `births` models, given their distances to the `anchors`."""
        (distances, slack), steps, instances = known, len(histories), len(self._thresholds)
        columns, most = births, self.models + int(births.sum())
        if most > self.models:
            columns = len(anchors) + (births > 0).cumsum() - 1
            more = self._distance.estimate(histories, candidates := histories[births > 0])
            distances, slack = np.hstack([distances, more.values]), max(slack, more.slack)
            anchors = np.concatenate([anchors, candidates])
            pool = Anchored._make([*(with_room(array, most) for array in pool[:3]), *pool[3:]])
        active, parents = np.empty((2, steps, instances), np.int64)
        out = Slice(
            active, parents, np.empty(steps * (most + instances), np.int64), np.zeros(steps + 1, np.int64)
        )
        if slack:  # an old anchor can sit on a threshold for many steps, so those are settled together
            old, own = pool.anchor[: self.models], self._thresholds[pool.instance[: self.models]]
            near = abs(distances[:, old] - own) <= slack
            for model in np.flatnonzero(near.any(axis=0)):
                rows, column = np.flatnonzero(near[:, model]), old[model]
                distances[rows, column] = self._distance.between(histories[rows], anchors[[column]])[:, 0]
        step, settled = 0, -1
        while (
            step := grow(distances, slack, self._thresholds, pool, self.models, columns, step, settled, out)
        ) >= 0:
            doubtful = in_doubt(distances[step], slack, self._thresholds, pool)
            distances[step, doubtful] = self._distance.between(histories[step : step + 1], anchors[doubtful])[
                0
            ]
            settled = step
        return _Decided(pool, anchors, out)
