"""`werm`: weighted empirical risk minimisation (thesis section 3.8.1, Figure 3.1)."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field, model_validator

from crm.core.arrays import Backlog, Floats
from crm.core.options import one_of
from crm.core.stream import Block, Size
from crm.distances import DistanceOptions
from crm.learners.base import Learner
from crm.learners.compiled import CompiledLearner
from crm.methods.base import Cost, Engine, Outcome, Setting, Variant
from crm.methods.selection import Grid, GridValues
from crm.methods.weighting import Cells, Smoothing, Terms

CELLS_PER_BUDGET = 4  # recent histories, and again old ones, that are remembered for each term of a budget
SLICE_STEPS = 128
SLICE_TERMS = 1 << 22  # in the samples that are held at once


class Werm(Grid, DistanceOptions):
    """At each step, the hypothesis with the least weighted risk on the revealed rows.

    A row weighs g(d), where d is the distance between the history of its step and that of this step.
    """

    name = "werm"

    smoothing: Annotated[Literal["exp", "indicator"], one_of("smoothing", ("exp", "indicator"))] = "exp"
    gamma: GridValues | None = None
    thresholds: GridValues | None = None
    budget: int | None = Field(default=None, ge=1, le=10**9)
    penalty: float = Field(default=1e-3, ge=1e-9)

    @model_validator(mode="after")
    def _one_grid(self) -> Self:
        given = [key for key in ("gamma", "thresholds") if getattr(self, key)]
        if given != ["gamma" if self.smoothing == "exp" else "thresholds"]:
            raise ValueError(
                "give `gamma` with `smoothing: exp`, or `thresholds` with `smoothing: indicator`"
            )
        return self

    @property
    def varied(self) -> str:
        return "gamma" if self.gamma else "thresholds"

    def objection(self, learner: Learner) -> str | None:
        return None if isinstance(learner, CompiledLearner) else "it cannot minimise a weighted risk"

    def _params(self, **more: Any) -> dict[str, Any]:
        own = self.model_dump(include={"smoothing", "budget", "penalty"}, exclude_none=True)
        return self.distance_params | own | more

    def instances(self, learner: Learner) -> list[Variant]:
        def variant(threshold: float | None, **more: Any) -> Variant:
            return Variant(
                self.name, learner.name, self.distance, threshold, self._params(**more), learner.params
            )

        return [variant(None, gamma=gamma) for gamma in self.gamma or ()] + [
            *map(variant, self.thresholds or ())
        ]

    def selected(self, learner: Learner, method: str) -> Variant:
        params = self._params(**self.model_dump(include={"gamma", "thresholds"}, exclude_none=True))
        return Variant(method, learner.name, self.distance, None, params, learner.params)

    def cost(self, size: Size, learners: Sequence[Learner]) -> Cost | None:
        budget = self.budget or math.inf
        seconds = min(size.steps / 2, 2 * CELLS_PER_BUDGET * budget) * self.follow(
            size.shape
        ).seconds_per_pair(size)
        for learner in cast(Sequence[CompiledLearner], learners):
            terms = min(size.rows, size.steps * size.shape.classes) if learner.needs_only_means else size.rows
            seconds += (
                min(terms / 2, budget) * len(self.instances(learner)) * learner.seconds_per_term(size.shape)
            )
        exact = "Exact `werm` refits on all rows at each step; `budget: 1000` would bound that."
        return Cost(size.steps * seconds, "A smaller `budget` makes `werm` faster." if self.budget else exact)

    def start_instances(self, setting: Setting) -> Engine:
        return _WermEngine(self, setting)


class _WermEngine:
    def __init__(self, werm: Werm, setting: Setting) -> None:
        self._werm, self._shape = werm, setting.shape
        values = np.array(werm.gamma or werm.thresholds, float)
        self._smoothing = Smoothing(values, values + np.inf) if werm.gamma else Smoothing(values * 0, values)
        self._distance = werm.follow(setting.shape)
        self._cells = Cells(self._distance, werm.budget and CELLS_PER_BUDGET * werm.budget)
        self._histories: Backlog | None = None  # of the steps with labels to come
        self._learners = cast(Sequence[CompiledLearner], setting.learners)
        self._terms = [Terms(setting.shape.features, learner.needs_only_means) for learner in self._learners]
        self._solutions = [
            learner.models(setting.shape, "none").padded(len(values)) for learner in self._learners
        ]

    def advance(self, block: Block) -> list[Outcome]:
        histories = self._distance.histories(block)
        if self._histories is None:
            self._histories = Backlog(histories.shape[1:], histories.dtype.type)
        rows, parts = block.first_row + len(block.x), []
        terms = len(self._smoothing.gammas) * min(rows, self._werm.budget or rows)
        length = min(SLICE_STEPS, 1 + SLICE_TERMS // terms)
        oldest_needed = np.minimum.accumulate(np.append(block.batch_steps, block.open_step)[::-1])[::-1]
        for start in range(0, block.steps, length):
            stop = min(start + length, block.steps)
            self._histories.extend(histories[start:stop])
            parts.append(self._predict(block, start, length, self._histories))
            self._histories.forget_before(min(self._histories.end, oldest_needed[block.batch_edges[stop]]))
        return [
            Outcome(scores.argmax(axis=1), scores=scores) for scores in np.concatenate(parts).swapaxes(0, 1)
        ]

    def _predict(self, block: Block, start: int, length: int, histories: Backlog) -> Floats:
        """Scores (rows, variants, classes) for some of a block's steps."""
        edges, batch_edges = (array[start : start + length + 1] for array in (block.edges, block.batch_edges))
        batch, steps = slice(batch_edges[0], batch_edges[-1]), len(edges) - 1
        arrivals = self._cells.advance(
            histories[block.first_step + start + np.arange(steps)],
            batch_edges - batch_edges[0],
            block.batch_x[batch],
            block.batch_y[batch],
            histories[block.batch_steps[batch]],
        )
        x, scores = block.x[edges[0] : edges[-1]], []
        for position, (learner, terms) in enumerate(zip(self._learners, self._terms, strict=True)):
            before, samples = (
                self._solutions[position],
                terms.samples(arrivals, self._smoothing, self._werm.budget),
            )
            models = learner.minimise(samples, before, self._werm.penalty)
            self._solutions[position] = models.part(-before.size)
            active = np.arange(models.size).reshape(steps, -1)
            scores.append(learner.scores(models, active, edges - edges[0], x, self._shape.classes))
        return np.hstack(scores)
