"""From a method's outcomes to what is saved of a result: its measures, and a record of each step."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, edges_of
from crm.engine.stages import NONE
from crm.engine.targets import HIGH, LOW
from crm.experiment.jobs import Measured, Totals
from crm.experiment.units import ragged
from crm.methods.engine import Outcome
from crm.streams.groups import Groups
from crm.streams.stream import Stream

LEAST = 1e-4  # a smaller probability of the true class counts as this in the log loss
MOST_CELLS = 1 << 25  # of the probabilities that a job holds for more than two classes


def ranking_measures(positives: Floats, negatives: Floats, weight: float = 1) -> tuple[float, float]:
    """The area under the ROC curve and the average precision. Each negative score counts `weight` times.

    >>> ranking_measures(np.array([0.9, 0.4]), np.array([0.4, 0.1]))
    (0.875, 0.8333333333333333)
    """
    positives, negatives = np.sort(positives), np.sort(negatives)
    below, up_to = negatives.searchsorted(positives, "left"), negatives.searchsorted(positives, "right")
    hits = len(positives) - positives.searchsorted(positives, "left")
    precisions = hits / (hits + weight * (len(negatives) - below))
    return float((below + up_to).mean() / 2 / len(negatives)), float(precisions.mean())


def agreement(true: Ints, predicted: Ints, right: Ints) -> dict[str, float | None]:
    """Balanced accuracy and Cohen's kappa, from each class's rows, predictions and right predictions."""
    rows = int(true.sum())
    by_chance = 1 - int(true @ predicted) / rows**2
    return {
        "balanced_accuracy": float(np.mean(right[true > 0] / true[true > 0])),
        "kappa": 1 - (1 - int(right.sum()) / rows) / by_chance if by_chance > 0 else None,
    }


class Scores:
    """What is kept of one variant's answers while it runs, by the rows of the whole table."""

    def __init__(self, whole: Stream, kind: Any) -> None:
        self.whole, self.predictions = whole, np.zeros(len(whole.y), kind)
        self.models: list[Ints] = []  # for each stream that was run: the active model at each step ...
        self.choices: list[Ints] = []  # ... and a rule's choice; empty where the method has none

    def add(self, rows: Ints, outcome: Outcome, positions: Ints | None) -> None:
        """Take the outcome of some rows. `positions` are those of their stream's classes in the table's."""
        raise NotImplementedError

    def losses(self, rows: Ints) -> Floats:
        """Of these labelled rows: the log loss, or for numbers the loss that the config chose."""
        raise NotImplementedError

    def measures(self, rows: Ints) -> dict[str, float | None]:
        """The summary's further columns, over these labelled rows."""
        raise NotImplementedError

    def add_steps(self, pieces: Sequence[tuple[Ints, Ints]]) -> None:
        """Take the `model` and `choice` of each of a stream's outcomes."""
        for kept, own in zip((self.models, self.choices), zip(*pieces, strict=True), strict=True):
            kept.append(np.concatenate(own))

    def measured(self, groups: Groups) -> Measured:
        """The result on each group, whose steps follow one another in its columns."""
        whole, order, labelled = self.whole, np.concatenate(groups.rows), self.whole.labelled
        edges = edges_of(np.concatenate([np.diff(member.edges) for member in groups.members]))
        wrong = None if whole.classes is None else labelled & (self.predictions != whole.y)
        model, choice = np.concatenate(self.models), np.concatenate(self.choices)
        columns = {
            "errors": None if wrong is None else np.add.reduceat(wrong[order], edges[:-1], dtype=np.int32),
            "model": model if len(model) == len(edges) - 1 else None,
            "choice": choice if len(choice) == len(edges) - 1 else None,
            "predictions": ragged(edges, self.predictions[order]),
        }
        totals, pooled = [], columns["model"] is not None and not len(choice)
        for at, rows in enumerate(groups.rows):
            own, errors = rows[labelled[rows]], None if wrong is None else int(wrong[rows].sum())
            # Every model is active when it starts.
            models = int(self.models[at % len(self.models)].max()) + 1 if pooled else None
            totals.append(Totals(len(own), errors, models, self.measures(own)))
        return Measured(columns, totals=totals)


def steps_of(outcome: Outcome) -> tuple[Ints, Ints]:
    """Its `model` and `choice`, each empty if the method has none."""
    model, choice = (own[: 0 if (own[:1] == NONE).all() else None] for own in (outcome.model, outcome.choice))
    return model, choice


class Forecasts(Scores):
    def __init__(self, whole: Stream) -> None:
        super().__init__(whole, float)
        self.low, self.high = np.zeros((2, len(whole.y)))

    def add(self, rows: Ints, outcome: Outcome, positions: Ints | None) -> None:
        self.predictions[rows] = outcome.predictions
        self.low[rows], self.high[rows] = outcome.answers[:, LOW], outcome.answers[:, HIGH]

    def losses(self, rows: Ints) -> Floats:
        return np.asarray(self.whole.shape.target.loss(self.predictions[rows], self.whole.y[rows]))

    def measures(self, rows: Ints) -> dict[str, float | None]:
        y = self.whole.y[rows]
        return {
            "mae": float(abs(self.predictions[rows] - y).mean()),
            "rmse": float(np.sqrt(np.square(self.predictions[rows] - y).mean())),
            "interval_coverage": float(((self.low[rows] <= y) & (y <= self.high[rows])).mean()),
        }


class Probabilities(Scores):
    """For two classes, the probability of the positive one says it all."""

    def __init__(self, whole: Stream, positive: int | None) -> None:
        self.classes, self.positive = len(whole.classes or ()), positive
        super().__init__(whole, np.min_scalar_type(-self.classes))
        self.scores = np.zeros(len(whole.y))  # of the positive class, or without one of the predicted

    def add(self, rows: Ints, outcome: Outcome, positions: Ints | None) -> None:
        predictions, probabilities = outcome.predictions.astype(np.int64), outcome.answers
        if positions is not None and len(positions) < self.classes:
            predictions, probabilities = positions[predictions], np.zeros((len(rows), self.classes))
            probabilities[:, positions] = outcome.answers
        self.predictions[rows] = predictions
        self._keep(rows, probabilities)

    def _keep(self, rows: Ints, probabilities: Floats) -> None:
        positive = self.positive
        self.scores[rows] = probabilities.max(axis=1) if positive is None else probabilities[:, positive]

    def hits(self, rows: Ints) -> NDArray[np.bool_]:
        """Whether each row is of the class whose probability `scores` has."""
        meant = self.predictions[rows] if self.positive is None else self.positive
        return np.asarray(self.whole.y[rows] == meant)

    def losses(self, rows: Ints) -> Floats:
        return np.asarray(-np.log(self._of_truth(rows).clip(LEAST, 1)))

    def measures(self, rows: Ints) -> dict[str, float | None]:
        y, predictions, ranked = self.whole.y[rows], self.predictions[rows], self._rankings(rows)
        counts = (np.bincount(own, minlength=self.classes) for own in (y, predictions, y[y == predictions]))
        auc, precision = map(fmean, zip(*ranked, strict=True)) if ranked else (None, None)
        return {
            "log_loss": float(self.losses(rows).mean()) + 0.0,
            "brier": self._brier(rows),
            "auc": auc,
            "average_precision": precision,
            **agreement(*counts),
        }

    def _of_truth(self, rows: Ints) -> Floats:
        return np.where(self.hits(rows), self.scores[rows], 1 - self.scores[rows])

    def _brier(self, rows: Ints) -> float:
        return float(np.square(self.scores[rows] - self.hits(rows)).mean())

    def _rankings(self, rows: Ints) -> list[tuple[float, float]]:
        hits, scores = self.hits(rows), self.scores[rows]
        return [ranking_measures(scores[hits], scores[~hits])] if 0 < hits.sum() < len(hits) else []


class ManyProbabilities(Probabilities):
    """Where all probabilities would take over `cells`, a class's rows are ranked against a sample of rows."""

    def __init__(self, whole: Stream, positive: int | None, cells: int) -> None:
        super().__init__(whole, positive)
        size = len(whole.y)
        self.true, self.squares = np.zeros((2, size))
        self.sampled = np.random.default_rng(0).random(size) < cells / (size * self.classes)
        self.places = self.sampled.cumsum() - 1
        self.sample = np.zeros((self.classes, int(self.sampled.sum())))

    def _keep(self, rows: Ints, probabilities: Floats) -> None:
        super()._keep(rows, probabilities)
        self.true[rows] = probabilities[np.arange(len(rows)), self.whole.y[rows]]
        self.squares[rows] = np.square(probabilities).sum(axis=1)
        self.sample[:, self.places[rows[self.sampled[rows]]]] = probabilities[self.sampled[rows]].T

    def _of_truth(self, rows: Ints) -> Floats:
        return self.true[rows]

    def _brier(self, rows: Ints) -> float:
        return float((self.squares[rows] - 2 * self.true[rows] + 1).mean())

    def _rankings(self, rows: Ints) -> list[tuple[float, float]]:
        y, true, sampled, found = self.whole.y[rows], self.true[rows], rows[self.sampled[rows]], []
        places, labels = self.places[sampled], self.whole.y[sampled]
        for label in np.unique(y):
            positives, negatives = true[y == label], self.sample[label, places[labels != label]]
            if len(negatives):
                found.append(
                    ranking_measures(positives, negatives, (len(y) - len(positives)) / len(negatives))
                )
        return found


def scores_for(whole: Stream, positive: int | None, variants: int) -> Scores:
    """For one of a job's `variants`. With two classes, `positive` must be given."""
    if whole.classes is None:
        return Forecasts(whole)
    if len(whole.classes) == 2:
        return Probabilities(whole, positive)
    return ManyProbabilities(whole, positive, math.ceil(MOST_CELLS / variants))
