"""The stages that run MACRO's rule, and make room for it as its pool grows."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from crm.distances.base import Distance
from crm.engine.blocks import Block
from crm.engine.stages import FRESH, OLD, Stage, Work, stepping
from crm.engine.state import Inline
from crm.errors import CrmError
from crm.learners.base import Conversion, Pool, PythonPool
from crm.methods.macro.bookkeeping import Anchored
from crm.methods.macro.estimates import FEW, Distances
from crm.methods.macro.rule import Learning, Routing
from crm.methods.thresholds import UNBOUNDED, HistorySample, Search

UNLIMITED = sys.maxsize // 2


@stepping
class GrowingRouting(Routing):
    def has_room(self, block: Block, step: int) -> bool:
        models, distances = self.models, self.distances
        return bool(
            self.past.has_room(block, step)
            and models.size() <= models.limit
            and models.fits_step(len(block.predicted(step)), len(self.past.history))
            and not distances.wants_estimates(block, step, models.anchors)
        )

    def grown(self, block: Block, step: int) -> "GrowingRouting":
        past = self.past.grown(block, step)
        models = self.models.room_for_step(block.edges[-1] - block.edges[step], len(past.history))
        return self._replace(past=past, models=models, distances=self.distances.with_room_for(models))


class Rerouting(Stage):
    """A stage that makes a `Work` with other routes. A live model's next step can use that again."""

    _routed: Work | None = None

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_routed": None}


class Router(Rerouting):
    """The stage of `Routing`.

    Args:
        distance, thresholds: As the rule has them.
        most: An instance with so many models starts no more, and its nearest stands in.
        limit: More models in all are an error.
        direct: Never estimate distances, which suits a small pool.
    """

    advice = "Raise the smallest of `thresholds`, or set `max_models`."  # on reaching the limit

    def __init__(
        self,
        distance: Distance,
        thresholds: Sequence[float],
        most: int = UNLIMITED,
        limit: int = UNLIMITED,
        direct: bool = False,
    ) -> None:
        few = UNLIMITED if direct else FEW
        routing = GrowingRouting(
            past=distance.past(),
            thresholds=np.array(thresholds, float),
            models=Anchored.none(len(thresholds), most, limit),
            distances=Distances(0 if distance.in_python else few),
        )
        super().__init__(self.state_around(routing))
        self._distance = distance

    def state_around(self, routing: GrowingRouting) -> Any:
        """The stage's state, for a router that adds to the rule."""
        return routing

    @property
    def routing(self) -> GrowingRouting:
        routing: GrowingRouting = self.state
        return routing

    def run(self, block: Block, work: Work) -> Work:
        Stage.run(self, block, work)
        members, routed = self.routing.models.close.values, self._routed
        if routed is None or routed.scores is not work.scores or routed.members is not members:
            routed = work._replace(members=members)
            self._routed = routed if len(work.model) == 1 else None
        return routed

    def grow(self, block: Block, step: int) -> None:
        self.state = self._routing_for(block, step)

    def _routing_for(self, block: Block, step: int) -> GrowingRouting:
        """With the room and the estimates that this step needs."""
        models = self.routing.models
        if models.size() > models.limit:
            raise CrmError(
                f"MACRO has started more than {models.limit:,} models in {block.first_step + step:,} steps, "
                f"most at the threshold {self.routing.thresholds[models.sizes.argmax()]:g}. {self.advice}"
            )
        routing = self.routing.grown(block, step)
        distances, anchors = routing.distances, routing.models.anchors
        if distances.wants_estimates(block, step, anchors):
            distances = distances.estimated(self._distance, routing.past, anchors, block, step)
        return routing._replace(distances=distances)


@stepping
class SampledRouting(NamedTuple):
    routing: GrowingRouting
    histories: Inline[HistorySample]

    def has_room(self, block: Block, step: int) -> bool:
        return self.histories.is_ready(block, step, self.routing.past) and self.routing.has_room(block, step)

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.routing.reveal(block, step, work)

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.routing.predict(block, step, work)
        self.histories.take_history(block, step, self.routing.past)


class SearchingRouter(Router):
    """Finds its own thresholds, as `methods/thresholds.py` describes. A review keeps all models."""

    advice = "Set a smaller `max_models`."

    def __init__(
        self, search: Search, most: int = UNLIMITED, limit: int = UNLIMITED, direct: bool = False
    ) -> None:
        self._search = search
        super().__init__(search.distance, [UNBOUNDED] * search.instances, most, limit, direct)

    def state_around(self, routing: GrowingRouting) -> SampledRouting:
        return SampledRouting(routing, HistorySample.empty(self._search, routing.past))

    @property
    def routing(self) -> GrowingRouting:
        routing: GrowingRouting = self.state.routing
        return routing

    def grow(self, block: Block, step: int) -> None:
        routing = self._routing_for(block, step)
        histories = self.state.histories.prepared(self._search, routing.thresholds, block, step, routing.past)
        self.state = SampledRouting(routing, histories)


@stepping
class GrowingLearning(Learning):
    def has_room(self, block: Block, step: int) -> bool:
        return bool(self.pool.can_start(self.instances))

    def grown(self, block: Block, step: int) -> "GrowingLearning":
        return self._replace(pool=self.pool.with_models(self.instances))


class Follower(Stage):
    """The stage of `Learning`, which follows the latest router. Its instances are experts from `first` on."""

    def __init__(self, pool: Pool, conversion: Conversion, first: int, instances: int) -> None:
        state = GrowingLearning(pool, conversion, instances, first)
        super().__init__(state, in_python=isinstance(pool, PythonPool))


class OneModel(Follower, Rerouting):
    """A single model: MACRO with routes that start it at once, and have it in every close set."""

    def __init__(self, pool: Pool, conversion: Conversion, expert: int) -> None:
        super().__init__(pool, conversion, expert, instances=1)

    def run(self, block: Block, work: Work) -> Work:
        routed = self._routed
        if routed is None or routed.scores is not work.scores:
            steps, batch = len(work.model), len(work.spans)
            routed = work._replace(
                active=np.zeros((steps, 1), np.int64),
                parents=np.full((steps, 1), OLD),
                numbers=np.zeros((steps, 1), np.int64),
                members=np.zeros(1, np.int64),
                spans=np.full((batch, 2), (0, 1)),
            )
            if not self.state.pool.size():
                routed.parents[0] = FRESH
            elif steps == 1:
                self._routed = routed
        Stage.run(self, block, routed)
        return work
