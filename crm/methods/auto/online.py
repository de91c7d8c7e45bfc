"""The experts of `auto` that learn classes one row at a time. Each writes a named column of scores."""

from typing import Any, NamedTuple

from crm.distances import LabelShare, Window
from crm.engine.blocks import Block, Shape
from crm.engine.stages import Stage, Work, stepping
from crm.learners import Adagrad, NearestMean, Sgd
from crm.learners.base import Learner
from crm.methods.auto.neighbours import Neighbours
from crm.methods.auto.network import ContextNetwork, Network, PlainNetwork
from crm.methods.auto.quantiles import QuantileRouter
from crm.methods.base import Assembly
from crm.methods.routing import Router

HISTORIES = (1, 5, 20)
THRESHOLDS = (0.01, 0.1)  # on label shares, whose scale is known
QUANTILES = (0.03, 0.2)  # of the distances between steps' mean rows
POOL_CAP = 64

SHARES = [f"shares {history}" for history in HISTORIES]
SINGLES: dict[str, Learner] = {
    "slow sgd": Sgd(rate=0.005),
    "adagrad": Adagrad(),
    "sgd": Sgd(),
    "fast sgd": Sgd(rate=0.5),
    "nearest-mean": NearestMean(),
}
NONLINEAR = ["neighbours", "network", "context network"]
STEADY = ["slow sgd", "adagrad", "neighbours", "network"]  # the experts that need no fresh labels


@stepping
class Shares(NamedTuple):
    past: Any
    column: int

    def predict(self, block: Block, step: int, work: Work) -> None:
        self.past.begin(block, step)
        for row in block.predicted(step):
            for label, share in enumerate(self.past.history):
                work.scores[row, self.column, label] = 2 * share


def add_plain_experts(shape: Shape, assembly: Assembly) -> list[str]:
    """Recent label shares, single models, and the nonlinear ones. Returns their names."""
    add, column = assembly.add, assembly.new_columns
    for name, history in zip(SHARES, HISTORIES, strict=True):
        add(name, Stage(Shares(LabelShare(shape, history).past(), column(name))))
    for name, learner in SINGLES.items():
        add(name, learner.stage(shape, learner.pool(shape, "none"), column(name), ranks=True))
    add("neighbours", Stage(Neighbours.fresh(shape, column("neighbours"))))
    add("network", Stage(PlainNetwork(Network.fresh(shape.features, shape.target.scores), column("network"))))
    context = ContextNetwork.fresh(shape, assembly.columns[SHARES[0]], len(SHARES), column("context network"))
    add("context network", Stage(context), experts=SHARES)
    return [*SHARES, *SINGLES, *NONLINEAR]


def add_macro_experts(shape: Shape, assembly: Assembly) -> list[str]:
    """MACRO on the recent labels, and on the rows of the step before. Returns their names."""
    grids = [
        (
            f"macro {history}",
            Router(LabelShare(shape, history), THRESHOLDS, POOL_CAP, direct=True),
            ["sgd", "adagrad"],
        )
        for history in HISTORIES
    ]
    grids.append(("macro window", QuantileRouter(Window(shape, 1), QUANTILES, POOL_CAP), ["sgd"]))
    names, assembly.instances = [], 2
    for grid, router, learners in grids:
        assembly.add(grid, router)
        for name in learners:
            names += (own := [f"{grid} {name} {size}" for size in ("narrow", "wide")])
            pool, column = SINGLES[name].pool(shape, "parameters"), assembly.new_columns(*own)
            assembly.add(f"{grid} {name}", SINGLES[name].stage(shape, pool, column, len(own)), tied_to=grid)
    return names
