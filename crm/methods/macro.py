"""`macro`: the Meta-learning Algorithm for Conditional Risk minimisation (thesis section 3.8.2)."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Self, cast, get_args

from pydantic import Field, model_validator

from crm.core.options import one_of
from crm.core.stream import Block, Shape, Size
from crm.distances import DistanceOptions
from crm.learners.base import Learner, Pool, WarmStart
from crm.learners.compiled import CompiledLearner
from crm.methods.base import Cost, Engine, Outcome, Setting, Variant
from crm.methods.routing import Router
from crm.methods.selection import Grid, GridValues
from crm.methods.subroutines import SUBROUTINES, SubroutinePool

# Without `max_models`, these bound a grid's pool. Each step costs a distance per model.
POOL_MODELS = 20_000
POOL_BYTES = 3 << 30

_OPTIONS = {"lowest-score": {"delta": 0.05}, "erm": {"penalty": 1e-3}}  # of each subroutine, with defaults


class Macro(Grid, DistanceOptions):
    """A pool of models, each anchored at the history of the step that started it.

    The models within the threshold of a step's history learn its rows, and the nearest predicts them.
    Where there is none, a new model starts from the nearest.
    """

    name = "macro"

    thresholds: GridValues
    warm_start: Annotated[WarmStart, one_of("warm start", get_args(WarmStart))] = "parameters"
    max_models: int | None = Field(default=None, ge=1, le=10**9)
    subroutine: Annotated[str, one_of("subroutine", ["last", *SUBROUTINES])] = "last"
    delta: float | None = Field(default=None, gt=0, le=1)
    penalty: float | None = Field(default=None, ge=1e-9)

    @model_validator(mode="after")
    def _options_fit_the_subroutine(self) -> Self:
        for subroutine, options in _OPTIONS.items():
            for key in options:
                if getattr(self, key) is not None and subroutine != self.subroutine:
                    raise ValueError(f"{key} applies to `subroutine: {subroutine}`")
        return self

    def objection(self, learner: Learner) -> str | None:
        if self.subroutine != "last" and not isinstance(learner, CompiledLearner):
            return f"`subroutine: {self.subroutine}` needs hypotheses that it keeps to itself"
        if self.subroutine == "averaged" and not cast(CompiledLearner, learner).convex:
            return "`subroutine: averaged` needs a convex loss"
        return None

    @property
    def _subroutine_options(self) -> dict[str, float]:
        return {
            key: getattr(self, key) or default for key, default in _OPTIONS.get(self.subroutine, {}).items()
        }

    @property
    def _params(self) -> dict[str, Any]:
        subroutine = {} if self.subroutine == "last" else {"subroutine": self.subroutine}
        return (
            self.distance_params
            | self.model_dump(include={"warm_start", "max_models"}, exclude_none=True)
            | subroutine
            | self._subroutine_options
        )

    def instances(self, learner: Learner) -> list[Variant]:
        return [
            Variant(self.name, learner.name, self.distance, threshold, self._params, learner.params)
            for threshold in self.thresholds
        ]

    def selected(self, learner: Learner, method: str) -> Variant:
        params = self._params | {"thresholds": self.thresholds}
        return Variant(method, learner.name, self.distance, None, params, learner.params)

    def cost(self, size: Size, learners: Sequence[Learner]) -> Cost | None:
        if self.subroutine not in ("erm", "lowest-score"):
            return None
        compiled = cast(Sequence[CompiledLearner], learners)
        if self.subroutine == "erm":
            per_row = size.steps * sum(learner.seconds_per_term(size.shape) for learner in compiled)
        else:
            per_row = size.rows * len(learners) * 1e-9 * (20 + size.shape.features * size.shape.classes)
        advice = f"`subroutine: {self.subroutine}` keeps going over a model's rows; `last` does not."
        return Cost(len(self.thresholds) * size.rows / 2 * per_row, advice)

    def pool(self, learner: Learner, shape: Shape) -> Pool:
        if self.subroutine == "last":
            return learner.pool(shape, self.warm_start)
        compiled = cast(CompiledLearner, learner)
        make = partial(SUBROUTINES[self.subroutine], compiled, shape, self._subroutine_options)
        return SubroutinePool(make, compiled.models(shape, "parameters").padded(1), shape, self.warm_start)

    def start_instances(self, setting: Setting) -> Engine:
        anchor = 8 * (self.history or 1) * setting.shape.features
        room = POOL_BYTES // sum(anchor + learner.model_bytes(setting.shape) for learner in setting.learners)
        limit, distance = max(1, min(POOL_MODELS, room)), self.follow(setting.shape)
        if self.max_models or setting.endless:
            router = Router(distance, self.thresholds, cap=self.max_models or limit)
        else:
            router = Router(distance, self.thresholds, limit=limit)
        return _MacroEngine(router, [self.pool(learner, setting.shape) for learner in setting.learners])


class _MacroEngine:
    def __init__(self, router: Router, pools: list[Pool]) -> None:
        self._router, self._pools = router, pools

    def advance(self, block: Block) -> list[Outcome]:
        routes = self._router.route(block)
        models, outcomes = self._router.numbers(routes.active), []
        for pool in self._pools:
            scores = pool.replay(block, routes)
            predictions = scores.argmax(axis=2)
            outcomes += [
                Outcome(predictions[:, k], models[:, k], None, scores[:, k]) for k in range(models.shape[1])
            ]
        return outcomes
