"""The method `auto`."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, parts_of
from crm.core.stream import Block, Shape
from crm.learners.base import Learner
from crm.methods.auto.experts import NO_CHANGE, Experts, Substitute
from crm.methods.auto.leader import Leader
from crm.methods.auto.stack import Stack, to_opinions
from crm.methods.base import Engine, Method, Outcome, Setting, Variant
from crm.methods.baselines import single_routes

USUAL_SILENCE = 10  # steps without a label that are never taken for an outage


class Auto(Method):
    """One predictor with no parameters, whatever the learners are."""

    name = "auto"

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name)]

    def outputs(self, learners: Sequence[Learner]) -> int:
        return 100  # 25 experts, whose scores are copied on their way to the stack

    def start(self, setting: Setting) -> Engine:
        return AutoEngine(setting.shape)


class AutoEngine:
    def __init__(self, shape: Shape, without: Collection[str] = ()) -> None:
        self._experts = Experts(shape, without)
        size = self._experts.size
        self._opinions = Substitute(size * shape.classes)
        self._stack = Stack.fresh(size, shape.classes, np.arange(size))
        self._steady_stack = Stack.fresh(size, shape.classes, np.array(self._experts.steady))
        self._leader = Leader(1 + len(self._experts.single))
        self._last_batch, self._longest_silence = 0, USUAL_SILENCE

    def advance(self, block: Block) -> list[Outcome]:
        single = single_routes(block)
        opinions = self._experts.scores(block, single)
        votes = to_opinions(opinions)
        stacked = self._opinions(block, opinions.reshape(len(opinions), -1))
        scores = self._stack.replay(stacked, single)[:, 0]
        models = np.column_stack([scores.argmax(axis=1), votes[:, self._experts.single]])
        scores = _favouring(scores, self._leader.advance(block, models, votes[:, NO_CHANGE]))

        outage = self._outage(block)[parts_of(block.edges), None]
        scores = np.where(outage, self._steady_stack.replay(stacked, single)[:, 0], scores)
        return [Outcome(scores.argmax(axis=1), scores=scores)]

    def _outage(self, block: Block) -> NDArray[np.bool_]:
        """For each step, whether labels have been missing for over twice as long as they ever were.

        The experts that lead then are likely to be those that live on fresh labels.
        """
        steps, filled = block.first_step + np.arange(block.steps), np.diff(block.batch_edges) > 0
        batches = np.append(self._last_batch, steps[filled])
        longest = np.maximum.accumulate(np.append(self._longest_silence, np.diff(batches)))
        self._last_batch, self._longest_silence = int(batches[-1]), int(longest[-1])
        latest = filled.cumsum()
        outage: NDArray[np.bool_] = steps - batches[latest] > 2 * longest[latest]
        return outage


def _favouring(scores: Floats, predictions: Ints) -> Floats:
    """The scores, with the predicted class raised just above the others where it was not their best."""
    rows = np.flatnonzero(scores.argmax(axis=1) != predictions)
    scores[rows, predictions[rows]] = scores[rows].max(axis=1) + 0.01
    return scores
