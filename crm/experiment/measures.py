"""From a method's outcomes to what is saved of a result: its measures, and a record of each step."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, edges_of
from crm.core.stages import NONE
from crm.core.stream import Stream
from crm.core.targets import HIGH, LOW, Classes
from crm.experiment.jobs import Measured, Totals
from crm.experiment.units import ragged
from crm.methods.engine import Outcome

LEAST = 1e-4  # a smaller probability of the true class counts as this in the log loss


class Scored(NamedTuple):
    """What is kept of an outcome while a stream runs. A row's probabilities would take too much memory."""

    predictions: NDArray[Any]
    details: Floats  # per row: its log loss; for numbers, the two ends of its interval
    model: Ints  # per step, or empty where the method has no pool ...
    choice: Ints  # ... or no rule

    @staticmethod
    def joined(parts: Iterable["Scored"]) -> "Scored":
        return Scored._make(map(np.concatenate, zip(*parts, strict=True)))

    def of_rows(self, rows: Ints) -> "Scored":
        return self._replace(predictions=self.predictions[rows], details=self.details[rows])


def scored(outcome: Outcome, y: NDArray[Any], positions: Ints | None) -> Scored:
    """`y` are those rows' labels, and `positions` those of the stream's classes among the table's."""
    model, choice = (
        steps[: 0 if (steps[:1] == NONE).all() else None] for steps in (outcome.model, outcome.choice)
    )
    if positions is None:
        return Scored(outcome.predictions, outcome.answers[:, [LOW, HIGH]], model, choice)
    losses = -np.log(np.maximum(outcome.answers[np.arange(len(y)), y], LEAST))
    return Scored(positions[outcome.predictions.astype(np.int64)], losses[:, None], model, choice)


def measured(
    whole: Stream, members: Sequence[Stream], rows: Sequence[Ints], found: Sequence[Scored]
) -> Measured:
    """One variant's result on each member, whose steps follow one another in its columns."""
    target, order, joined = whole.shape.target, np.concatenate(rows), Scored.joined(found)
    edges = edges_of(np.concatenate([np.diff(member.edges) for member in members]))
    columns = {
        name: steps if len(steps) else None
        for name, steps in (("model", joined.model), ("choice", joined.choice))
    }
    columns["predictions"] = ragged(edges, joined.predictions)
    if isinstance(target, Classes):
        wrong = whole.labelled[order] * target.loss(joined.predictions, whole.y[order])
        columns = {"errors": np.add.reduceat(wrong, edges[:-1]).astype(np.int32), **columns}
    totals = [_totals(whole, own, one) for own, one in zip(rows, found, strict=True)]
    return Measured(columns, totals=totals)


def _totals(whole: Stream, rows: Ints, found: Scored) -> Totals:
    y, target = whole.y[rows], whole.shape.target
    labelled = ~np.isnan(y) if whole.classes is None else y >= 0
    y, predictions, details = y[labelled], found.predictions[labelled], found.details[labelled]
    # Every model is active when it starts.
    models = int(found.model.max()) + 1 if len(found.model) and not len(found.choice) else None
    if isinstance(target, Classes):
        return Totals(
            len(y), int(target.loss(predictions, y).sum()), models, {"log_loss": float(details.mean())}
        )
    measures = {
        "mae": float(abs(predictions - y).mean()),
        "rmse": float(np.sqrt(np.square(predictions - y).mean())),
        "interval_coverage": float(((details[:, 0] <= y) & (y <= details[:, 1])).mean()),
    }
    return Totals(len(y), None, models, measures)
