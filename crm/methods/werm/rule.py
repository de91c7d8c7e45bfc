"""WERM's rule (thesis section 3.8.1, Figure 3.1).

S is the training set of all revealed rows, and M[s] is the distance from the history of the current step to
that of the step of row s. At each step:

1. Add the rows whose labels are revealed to S.
2. Compute the weights w[s] ∝ g(M[s]), for a smoothing function g.
3. Output the hypothesis h with the least weighted risk Σ w[s] · loss(h, z[s]), and predict with it.

Rows with equal histories have equal weights, so S keeps them together in a *cell*, and M has a distance for
each cell. A grid of smoothing functions runs side by side, and an *instance* is WERM with one of them.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block
from crm.engine.buffers import OpenRows
from crm.engine.kernels import compiled, kernel
from crm.engine.stages import NONE, Work
from crm.engine.state import Scratch
from crm.engine.targets import make_certain
from crm.learners.compiled import Sample
from crm.methods.werm.training_set import LATEST, TrainingSet, heaviest_terms

Minimiser = Callable[[Floats, Floats, Sample], None]  # moves a model to the least risk on a sample


class Smoothing(NamedTuple):
    """g(d) = exp(−gamma · d) where d ≤ radius, and 0 beyond."""

    gamma: float
    radius: float


@kernel
def weights(
    M: Floats, gamma: float, radius: float, cells: Ints, earlier: Ints, rows: Floats, budget: int
) -> tuple[Ints, Floats]:
    """The rows of S that count, and their weights.

    Weights are relative to that of the nearest cell, which always counts, so they cannot all vanish.
    """
    nearest = math.inf
    for cell in range(len(cells)):
        if cells[cell, LATEST] != NONE:
            nearest = min(nearest, M[cell])
    exponents = [
        (gamma * (M[cell] - nearest), -cells[cell, LATEST])
        for cell in range(len(cells))
        if cells[cell, LATEST] != NONE and M[cell] <= max(radius, nearest)
    ]
    return heaviest_terms(exponents, earlier, rows, budget)


@compiled
class Weighting(NamedTuple):
    past: Any  # the distance's state, which makes each step's history
    origins: OpenRows  # the history of each open row's step
    store: TrainingSet  # S
    rule: Any  # the learner's
    hypotheses: Floats  # the h of each instance ...
    memories: Floats  # ... and whatever else the learner keeps of a model
    M: Scratch[Floats]
    first: int  # the expert in `work.scores` that is the first instance
    certain: bool  # whether the best class gets all the probability
    in_python: bool  # whether the distance is a plug-in, for which the stage fills in M

    def reveal(self, block: Block, step: int, work: Work) -> None:
        """Update S, and measure M."""
        past, S = self.past, self.store
        for row in block.revealed(step):
            start, stop = self.origins.take(block.batch_rows[row])
            S.add_revealed(self.origins.values[start:stop], block.batch_x[row], block.batch_y[row])
        self.origins.tidy()
        if block.begins(step):  # a huge step comes in pieces
            past.begin(block, step)
        if not self.in_python:
            S.measure_cells(past, past.history[: past.length()], self.M)

    def fit_all(self, smoothings: Sequence[Smoothing], minimise: Minimiser) -> None:
        """Compute each instance's weights and hypothesis. This runs in Python, between the other two."""
        S = self.store
        cells = S.cells[: S.histories.number[0]]
        for instance, g in enumerate(smoothings):
            terms, w = weights(self.M, g.gamma, g.radius, cells, S.earlier, S.rows, S.budget)
            minimise(self.hypotheses[instance], self.memories[instance], Sample(S.x, S.y, terms, w))

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.origins.share(block, step, self.past.history[: self.past.length()])
        self.past.see(block, step)
        for row in block.predicted(step):
            for instance in range(len(self.hypotheses)):
                scores = work.scores[row, self.first + instance]
                self.rule.evaluate(self.hypotheses[instance], self.memories[instance], block.x[row], scores)
                if self.certain:
                    make_certain(scores)
