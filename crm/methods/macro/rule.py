"""MACRO's rule (thesis section 3.8.2).

MACRO keeps N models, which the thesis calls subroutines. Each is *anchored* at the history of the step that
started it, and M[j] is the distance from the current step's history to the anchor of model j. At each step:

1. Find the *close set*: the models with M[j] ≤ ε.
2. If it is empty, start a model here, as a copy of the nearest.
3. Predict with the nearest model of the close set, which is the thesis's Iₙ.
4. When a label of the step is revealed, update all models of the close set.

Deciding this never looks at a learner. So `Routing` decides it once for all learners, and `Learning` carries
it out for each. Both run a grid of thresholds side by side, and an *instance* is MACRO with one of them.
"""

from typing import Any, NamedTuple

from crm.core.arrays import Floats
from crm.engine.blocks import Block
from crm.engine.kernels import compiled, part
from crm.engine.stages import NONE, OLD, Work
from crm.engine.state import Inline, Scratch
from crm.learners.base import Conversion
from crm.methods.macro.bookkeeping import Anchored
from crm.methods.macro.estimates import Distances


@part
def route(models: Anchored, instance: int, history: Floats, M: Floats, epsilon: float) -> int:
    """Decide one step of one instance: list its close set, and return the model that predicts."""
    nearest, least = NONE, 0.0
    for j in range(len(M)):
        if M[j] <= epsilon:
            models.add_to_close_set(instance, j)
        if nearest == NONE or M[j] < least:  # a tie goes to the oldest
            nearest, least = j, M[j]
    if nearest != NONE and least <= epsilon:
        return nearest
    if len(M) < models.most:  # with `max_models` reached, the nearest stands in
        nearest = models.start_model(instance, history, nearest)
    models.add_to_close_set(instance, nearest)
    return nearest


@compiled
class Routing(NamedTuple):
    """Writes into `work` which model predicts each step, which are new, and which learn each revealed row."""

    past: Any  # the distance's state, which makes each step's history
    thresholds: Floats  # the ε of each instance
    models: Inline[Anchored]
    distances: Scratch[Distances]

    def reveal(self, block: Block, step: int, work: Work) -> None:
        self.models.recall_close_sets(block, step, work)

    def predict(self, block: Block, step: int, work: Work) -> None:
        past, models, distances = self.past, self.models, self.distances
        if block.begins(step):  # a huge step comes in pieces
            past.begin(block, step)
            history = past.history[: past.length()]
            distances.measure(past, history, models, block.first_step + step)
            models.clear_close_set()
            for instance, epsilon in enumerate(self.thresholds):
                N = distances.pick(past, history, models, instance, epsilon)
                models.activate(instance, route(models, instance, history, distances.M[:N], epsilon))
        past.see(block, step)
        models.record_step(block, step, work)


@compiled
class Learning(NamedTuple):
    """One learner's models, which do what `Routing` has written into `work`."""

    pool: Any  # the models of all instances
    conversion: Inline[Conversion]
    instances: int
    first: int  # the expert in `work.scores` that is the first instance

    def reveal(self, block: Block, step: int, work: Work) -> None:
        for row in block.revealed(step):
            close_set = work.members[work.spans[row, 0] : work.spans[row, 1]]  # of the row's own step
            self.pool.learn(close_set, block, row, self.conversion.label_to_learn(block.batch_y[row]))

    def predict(self, block: Block, step: int, work: Work) -> None:
        for instance in range(self.instances):
            if work.parents[step, instance] != OLD:
                self.pool.start(work.parents[step, instance])
            work.model[step, self.first + instance] = work.numbers[step, instance]
        active = work.active[step, : self.instances]
        for row in block.predicted(step):
            scores = work.scores[row, self.first : self.first + self.instances]
            self.pool.score(active, block, row, scores)
            self.conversion.convert_scores(scores)
