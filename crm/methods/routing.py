"""MACRO's routing: which models are close to each step, which one predicts, and when a new one starts.

It never looks at a learner. One router serves all thresholds of a grid, which share their distances.
"""

import math
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, counters, with_room
from crm.distances.base import Distance, histories_ahead
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, Ragged, copy_into
from crm.engine.kernels import compiled, part
from crm.engine.stages import FRESH, OLD, Stage, Work, stepping
from crm.engine.state import Scratch
from crm.errors import CrmError

# Of a model: its threshold's position, its anchor's, and its own among that threshold's models.
INSTANCE, ANCHOR, NUMBER = range(3)

FEW = 16  # steps in a block, or values in all anchors, for which direct differences are quicker than NumPy
SLICE_STEPS = 2048
SLICE_CELLS = 1 << 22  # steps × anchors whose distances are held at once


@compiled
class Estimates(NamedTuple):
    """The distances of a slice of steps to the anchors that there were before it, from NumPy."""

    values: Floats = np.zeros((0, 0))
    slack: float = 0.0
    first_step: int = 0


@stepping
class Routing(NamedTuple):
    past: Any
    thresholds: Floats
    anchors: Ragged  # each once, however many instances have a model there
    models: Ints  # (models, 3), oldest first
    sizes: Ints  # how many models each instance has
    close: OpenRows  # the close set of each row's step
    known: Scratch[Estimates]
    distances: Scratch[Floats]  # of the current step to each anchor
    current: Scratch[Ints]  # the current step's close set ...
    members: Scratch[Ints]  # ... and its size
    active: Scratch[Ints]  # the current step's model, for each instance ...
    gaps: Scratch[Floats]  # ... with its distance, and the next smallest
    cap: int  # an instance with this many models starts no more, and its nearest stands in
    limit: int  # more models in all are an error
    few: int

    def pool_size(self) -> int:
        """The models of all instances. Numba's own sum is slower, and slow to load."""
        total = 0
        for own in self.sizes:
            total += own
        return total

    def has_room(self, block: Block, step: int) -> bool:
        most = self.pool_size() + len(self.sizes)
        return bool(
            self.past.has_room(block, step)
            and self.anchors.takes(len(self.past.history))
            and most <= min(len(self.models), len(self.current), self.limit + len(self.sizes))
            and self.close.fits(len(block.predicted(step)), most)
            and not self.wants_estimates(block, step)
        )

    def wants_estimates(self, block: Block, step: int) -> bool:
        covered = 0 <= block.first_step + step - self.known.first_step < len(self.known.values)
        anchors, steps = self.anchors.number[0], len(block.edges) - 1 - step
        return bool(not covered and anchors > 0 and min(steps, self.anchors.edges[anchors]) > self.few)

    def grown(self, block: Block, step: int) -> "Routing":
        past, most = self.past.grown(block, step), self.pool_size() + len(self.sizes)
        current = with_room(self.current, most)
        return self._replace(
            past=past,
            anchors=self.anchors.room_for(1, len(past.history)),
            models=with_room(self.models, most),
            close=self.close.room_for(block.edges[-1] - block.edges[step], most),
            distances=np.zeros(len(current)),
            current=current,
        )

    def reveal(self, block: Block, step: int, work: Work) -> None:
        if step == 0:  # only now, since the pools read the block's close sets afterwards
            self.close.tidy()
        for row in block.revealed(step):
            work.spans[row, 0], work.spans[row, 1] = self.close.take(block.batch_rows[row])

    def predict(self, block: Block, step: int, work: Work) -> None:
        work.parents[step] = OLD
        if block.begins(step):
            self.past.begin(block, step)
            history = self.past.history[: self.past.length()]
            _find_nearest(self, history, block.first_step + step - self.known.first_step)
            _decide(self, history, work.parents[step])
        self.past.see(block, step)
        for instance, model in enumerate(self.active):
            work.active[step, instance], work.numbers[step, instance] = model, self.models[model, NUMBER]
        start = self.close.claim(self.members[0])
        copy_into(self.close.values[start:], self.current[: self.members[0]])
        for row in block.predicted(step):
            self.close.keep(block.rows[row], start, start + self.members[0])


@part
def _find_nearest(self: Routing, history: Floats, place: int) -> None:
    """Fill in `distances`, `active` and `gaps`. Where rounding could decide, direct differences settle it."""
    known, edges, models = self.known, self.anchors.edges, self.models[: self.pool_size()]
    estimated = known.values.shape[1] if 0 <= place < len(known.values) else 0
    for anchor in range(self.anchors.number[0]):
        self.distances[anchor] = known.values[place, anchor] if anchor < estimated else math.nan
    for settling in (False, True):
        for model in range(len(models)):
            instance, anchor = models[model, INSTANCE], models[model, ANCHOR]
            distance, best, second = self.distances[anchor], self.gaps[instance, 0], self.gaps[instance, 1]
            if settling:
                tied = second - best <= 2 * known.slack and distance - best <= 2 * known.slack
                wanted = anchor < estimated and (
                    tied or abs(distance - self.thresholds[instance]) <= known.slack
                )
            else:
                wanted = math.isnan(distance)
            if wanted:
                own = self.anchors.values[edges[anchor] : edges[anchor + 1]]
                self.distances[anchor] = self.past.between(history, own)
        self.gaps[:], self.active[:], doubt = math.inf, FRESH, False
        for model in range(len(models)):
            instance, distance = models[model, INSTANCE], self.distances[models[model, ANCHOR]]
            doubt |= abs(distance - self.thresholds[instance]) <= known.slack
            self.gaps[instance, 1] = min(self.gaps[instance, 1], max(self.gaps[instance, 0], distance))
            # A tie goes to the oldest.
            if distance < self.gaps[instance, 0] or self.active[instance] == FRESH:
                self.gaps[instance, 0], self.active[instance] = distance, model
        for instance in range(len(self.gaps)):
            doubt |= self.gaps[instance, 1] - self.gaps[instance, 0] <= 2 * known.slack
        if not (doubt and estimated and known.slack):
            return


@part
def _decide(self: Routing, history: Floats, parents: Ints) -> None:
    """Find the close set, and start a model for each instance that has none in it."""
    models, count, anchor = self.pool_size(), 0, self.anchors.number[0]
    for model in range(models):
        self.current[count] = model
        count += self.distances[self.models[model, ANCHOR]] <= self.thresholds[self.models[model, INSTANCE]]
    for instance in range(len(self.sizes)):
        if self.gaps[instance, 0] <= self.thresholds[instance]:
            continue
        if self.sizes[instance] < self.cap:
            if anchor == self.anchors.number[0]:
                self.anchors.append(history)
            new = self.models[models]
            new[INSTANCE], new[ANCHOR], new[NUMBER] = instance, anchor, self.sizes[instance]
            parents[instance], self.active[instance] = self.active[instance], models
            self.sizes[instance] += 1
            models += 1
        self.current[count] = self.active[instance]
        count += 1
    self.members[0] = count


class Router(Stage):
    """The stage that routes. With `direct`, it never asks NumPy, which suits a small pool."""

    def __init__(
        self,
        distance: Distance,
        thresholds: Sequence[float],
        cap: int = sys.maxsize // 2,
        limit: int = sys.maxsize // 2,
        direct: bool = False,
    ) -> None:
        size = len(thresholds)
        super().__init__(
            Routing(
                past=distance.past(),
                thresholds=np.array(thresholds, float),
                anchors=Ragged.of(),
                models=np.zeros((0, 3), np.int64),
                sizes=counters(size),
                close=OpenRows.empty(np.int64),
                known=Estimates(),
                distances=np.zeros(0),
                current=counters(0),
                members=counters(),
                active=counters(size),
                gaps=np.zeros((size, 2)),
                cap=cap,
                limit=limit,
                few=0 if distance.in_python else sys.maxsize if direct else FEW,
            )
        )
        self._distance = distance

    @property
    def routing(self) -> Routing:
        routing: Routing = self.state
        return routing

    def run(self, block: Block, work: Work) -> Work:
        Stage.run(self, block, work)
        members = self.routing.close.values
        return work if work.members is members else work._replace(members=members)

    def grow(self, block: Block, step: int) -> None:
        state, number = self.state, block.first_step + step
        if state.pool_size() > state.limit:
            raise CrmError(
                f"MACRO has started more than {state.limit:,} models in {number:,} steps, most at the "
                f"threshold {state.thresholds[state.sizes.argmax()]:g}. "
                "Raise the smallest of `thresholds`, or set `max_models`."
            )
        state = state.grown(block, step)
        if state.wants_estimates(block, step):
            ahead = block.between_steps(step, step + self._slice_length())
            estimate = self._distance.estimate(histories_ahead(state.past, ahead), state.anchors)
            state = state._replace(
                known=Estimates(np.ascontiguousarray(estimate.values), estimate.slack, number)
            )
        self.state = state

    def _slice_length(self) -> int:
        """An anchor that starts within a slice needs direct differences, so many make slices short."""
        if self._distance.in_python:
            return 1
        anchors, (steps, earlier) = self.state.anchors.number[0], self.state.known.values.shape
        wanted = steps * (32 + anchors // 8) // max(anchors - earlier, 1)
        return int(max(1, min(max(wanted, 32), 4 * steps + 32, SLICE_STEPS, SLICE_CELLS // anchors)))
