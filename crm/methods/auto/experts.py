"""The experts of `auto`. Each gives every row a score per class."""

from collections.abc import Collection

import numpy as np

from crm.core.arrays import Backlog, Floats, parts_of
from crm.core.stream import Block, Shape
from crm.distances import LabelShare, Window
from crm.learners import Adagrad, NearestMean, Sgd
from crm.learners.base import Pool, Routes
from crm.methods.auto.neighbours import Neighbours
from crm.methods.auto.network import Network
from crm.methods.auto.quantiles import QuantileRouter
from crm.methods.routing import Router

HISTORIES = (1, 5, 20)
THRESHOLDS = (0.01, 0.1)  # on label shares, whose scale is known
QUANTILES = (0.03, 0.2)  # of the distances between steps' mean rows
POOL_CAP = 64

NO_CHANGE = 0  # the position of the expert that is `no-change`


class Substitute:
    """Gives a block other features, and keeps each row's until its label comes."""

    def __init__(self, width: int) -> None:
        self._rows = Backlog((width,), np.float64)

    def __call__(self, block: Block, x: Floats) -> Block:
        self._rows.extend(x)
        changed = block._replace(x=x, batch_x=self._rows[block.batch_rows])
        self._rows.forget_before(block.open_row)
        return changed


class Experts:
    """In order: recent label shares, single models, the nonlinear ones, and MACRO.

    "macro" and "nonlinear" can be left out, to measure what they bring.
    """

    def __init__(self, shape: Shape, without: Collection[str] = ()) -> None:
        self._shares = [LabelShare(shape, history) for history in HISTORIES]
        learners = [Sgd(rate=0.005), Adagrad(), Sgd(), Sgd(rate=0.5), NearestMean()]
        self._singles: list[Pool] = [learner.pool(shape, "none") for learner in learners]
        self.steady = [len(HISTORIES), len(HISTORIES) + 1]  # the experts that need no fresh labels
        self._context = None
        if "nonlinear" not in without:
            self.steady += [len(HISTORIES) + len(learners) + position for position in range(2)]
            self._singles += [Neighbours.fresh(shape), Network.fresh(shape)]
            width = 3 * shape.features + len(HISTORIES) * shape.classes
            self._context = Window(shape, 1), Substitute(width), Network.fresh(Shape(width, shape.classes))
        self._grids: list[tuple[Router, list[Pool]]] = []
        if "macro" not in without:
            for history in HISTORIES:
                pools = [learner.pool(shape, "parameters") for learner in (Sgd(), Adagrad())]
                self._grids.append((Router(LabelShare(shape, history), THRESHOLDS, POOL_CAP), pools))
            router = QuantileRouter(Window(shape, 1), QUANTILES, POOL_CAP)
            self._grids.append((router, [Sgd().pool(shape, "parameters")]))
        self.size = len(HISTORIES) + len(self._singles) + (self._context is not None)
        self.single = range(len(HISTORIES), self.size)  # the experts that are one model each
        self.size += sum(router.instances * len(pools) for router, pools in self._grids)

    def scores(self, block: Block, single: Routes) -> Floats:
        """(rows, experts, classes)."""
        step_of = parts_of(block.edges)
        shares = [distance.histories(block)[step_of] for distance in self._shares]
        scores = [2 * share[:, None] for share in shares] + [
            pool.replay(block, single) for pool in self._singles
        ]
        if self._context is not None:
            # History as features: how the row differs from the step before, and the recent labels.
            window, substitute, network = self._context
            change = block.x - window.histories(block)[step_of, 0]
            scores.append(
                network.replay(substitute(block, np.hstack([block.x, change, abs(change), *shares])), single)
            )
        for router, pools in self._grids:
            routes = router.route(block)
            scores += [pool.replay(block, routes) for pool in pools]
        return np.concatenate(scores, axis=1)
