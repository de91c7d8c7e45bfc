"""The stage that runs WERM's rule, and makes room for it as its training set grows."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from crm.distances.base import Distance
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows, Ragged
from crm.engine.stages import Stage, stepping
from crm.learners.compiled import CompiledLearner
from crm.methods.werm.rule import Smoothing, Weighting
from crm.methods.werm.training_set import TERMS, TrainingSet


@stepping
class GrowingWeighting(Weighting):
    def has_room(self, block: Block, step: int) -> bool:
        return bool(
            self.past.has_room(block, step)
            and self.origins.fits(len(block.predicted(step)), len(self.past.history))
            and self.store.fits_batch(len(block.revealed(step)), self.origins.end())
            and len(self.store.cells) <= len(self.M)
        )

    def grown(self, block: Block, step: int) -> "GrowingWeighting":
        past = self.past.grown(block, step)
        store = self.store.room_for_batch(len(block.revealed(step)), self.origins.end())
        origins = self.origins.room_for(len(block.predicted(step)), len(past.history))
        return self._replace(past=past, origins=origins, store=store, M=np.zeros(len(store.cells)))

    def pauses(self) -> bool:
        return bool(self.store.counts[TERMS])


class Weigher(Stage):
    """Pauses each step to fit the instances' hypotheses.

    Args:
        smoothings_at: Gives each instance's smoothing function for the step with some number.
        first: The expert that is the first instance.
    """

    def __init__(
        self,
        learner: CompiledLearner,
        distance: Distance,
        smoothings_at: Callable[[int], Sequence[Smoothing]],
        budget: int,
        penalty: float,
        first: int,
    ) -> None:
        shape, instances = distance.shape, len(smoothings_at(0))
        outputs, width, memory = learner.sizes(shape)
        state = GrowingWeighting(
            past=distance.past(),
            origins=OpenRows.empty(),
            store=TrainingSet.empty(shape.features, budget, learner.needs_only_means),
            rule=learner.rule(shape),
            hypotheses=np.zeros((instances, outputs, width)),
            memories=np.zeros((instances, outputs, memory)),
            M=np.zeros(0),
            first=first,
            certain=not learner.gives_probabilities,
            in_python=distance.in_python,
        )
        super().__init__(state)
        self._distance = distance
        self._smoothings_at = smoothings_at
        self._minimise = partial(learner.minimise, shape.target, penalty=penalty)

    def pause(self, block: Block, step: int) -> None:
        if not block.begins(step):
            return
        state = self.state
        if state.in_python:
            history = Ragged.of(state.past.history[: state.past.length()])
            (distances,) = self._distance.estimate(history, state.store.histories).values
            state.M[: len(distances)] = distances
        state.fit_all(self._smoothings_at(block.first_step + step), self._minimise)
