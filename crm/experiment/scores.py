"""From a method's outcomes to what is saved of a result: its measures, its steps and its profile."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from statistics import fmean, mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, edges_of, parts_of
from crm.engine.stages import NONE
from crm.experiment.decision import Costs, Decision
from crm.experiment.files import ragged
from crm.experiment.jobs import Measured, Totals
from crm.experiment.measures import COST, agreement, log_losses, measures_of_rows, ranking_measures
from crm.experiment.profiles import ByLead, Curve, Excerpt, Profile, Reviewed, cut_into_parts, rounded
from crm.experiment.reviews import caught_by_reviews, days_of, to_review
from crm.methods.base import Importance
from crm.methods.engine import Outcome
from crm.streams.groups import Groups
from crm.streams.stream import Feedback, Stream, times_of
from crm.tables.horizon import leads_of, steps_of_predicting

LARGE_GROUP = 100  # labels, from which on a group has a constant answer of its own
MOST_CELLS = 1 << 25  # of the probabilities that a job holds for more than two classes


class Scores(ABC):
    """What is kept of one variant's answers while it runs, by the rows of the whole table.

    Its subclasses hold all that differs between classes and numbers in a run.
    """

    def __init__(self, groups: Groups, dtype: Any) -> None:
        self.groups = groups
        self.whole = groups.whole
        self.judged = self.whole.judged  # the rows that count in every measure, and in the profile
        self.predictions = np.zeros(len(self.whole.y), dtype)
        self.models: list[Ints] = []  # for each stream that was run: the active model at each step ...
        self.choices: list[Ints] = []  # ... and a rule's choice; empty where the method has none

    @abstractmethod
    def add(self, stream: Stream, rows: Ints, outcome: Outcome) -> None:
        """Take the outcome of some of a stream's rows, which are these of the whole table."""

    @abstractmethod
    def losses(self, rows: Ints) -> Floats:
        """Of these labelled rows: the log loss, or for numbers the loss that the config chose."""

    @abstractmethod
    def constant_losses(self, labels: NDArray[Any]) -> Floats:
        """The same for the best constant answer to these labels."""

    @abstractmethod
    def measures(self, rows: Ints) -> Mapping[str, float | None]:
        """The summary's further measures, over these labelled rows."""

    @abstractmethod
    def details(self, rows: Ints, parts: Ints) -> dict[str, Any]:
        """The fields of a profile that only this target has, for these rows in these parts."""

    def errors(self, rows: Ints) -> int | None:
        """The wrong predictions among these labelled rows, where a prediction is either right or wrong."""
        return None

    def step_errors(self, rows: Ints, edges: Ints) -> Ints | None:
        """The same for each step of these rows."""
        return None

    def blind_rows(self, rows: Ints, feedback: Feedback) -> int:
        """How many of these first rows the profile leaves out."""
        return 0

    def add_steps(self, outcomes: Sequence[tuple[Ints, Ints]]) -> None:
        """Take the `model` and `choice` of each of a stream's outcomes."""
        self.models.append(np.concatenate([model for model, _ in outcomes]))
        self.choices.append(np.concatenate([choice for _, choice in outcomes]))

    def measured(self) -> Measured:
        """The result on each group, whose steps follow one another in its columns."""
        order = np.concatenate(self.groups.rows)
        edges = edges_of(np.concatenate([np.diff(member.edges) for member in self.groups.members]))
        model = np.concatenate(self.models)
        choice = np.concatenate(self.choices)
        columns = {
            "errors": self.step_errors(order, edges),
            "model": model if len(model) == len(edges) - 1 else None,
            "choice": choice if len(choice) == len(edges) - 1 else None,
            "predictions": ragged(edges, self.predictions[order]),
        }
        has_pool = columns["model"] is not None and not len(choice)
        totals = []
        for at, rows in enumerate(self.groups.rows):
            judged = rows[self.judged[rows]]
            # Every model is active when it starts.
            models = int(self.models[at % len(self.models)].max()) + 1 if has_pool else None
            totals.append(Totals(len(judged), self.errors(judged), models, self.measures(judged)))
        return Measured(columns, totals=totals)

    def profile(self, feedback: Feedback, is_baseline: bool, importances: Sequence[Importance]) -> Profile:
        rows = np.flatnonzero(self.judged)
        blind = self.blind_rows(rows, feedback)
        rows = rows[blind:]
        parts, by_group = cut_into_parts(self.groups, rows)
        last_choices = [int(own[-1]) for own in self.choices if len(own)]
        return Profile(
            by_group=by_group,
            blind=blind,
            rows=np.bincount(parts).tolist(),
            losses=rounded(np.bincount(parts, self.losses(rows))),
            constant=rounded(np.bincount(parts, self._best_constants()[rows])) if is_baseline else [],
            choice=mode(last_choices) if last_choices else None,
            importances=[one._replace(share=round(one.share, 4)) for one in importances if one.share > 5e-4],
            by_lead=self._by_lead(rows, feedback),
            **self.details(rows, parts),
        )

    def _by_lead(self, rows: Ints, feedback: Feedback) -> ByLead | None:
        origins = self.whole.origins
        if origins is None or not (leads := leads_of(self.whole, feedback)[rows]).any():
            return None
        judged_origins = np.unique(steps_of_predicting(parts_of(self.whole.edges)[rows], origins))
        return ByLead.of(len(judged_origins), self.whole.outlook.horizon or 1, leads, self.losses(rows))

    def _best_constants(self) -> Floats:
        """Each row's loss under the best constant answer for the table, or for its group if that is large."""
        groups = (rows[self.judged[rows]] for rows in self.groups.rows)
        large = [rows for rows in groups if len(rows) >= LARGE_GROUP]
        losses = np.zeros(len(self.whole.y))
        for rows in [np.flatnonzero(self.judged), *large]:
            losses[rows] = self.constant_losses(self.whole.y[rows])
        return losses


def steps_of(outcome: Outcome) -> tuple[Ints, Ints]:
    """Its `model` and `choice`, each empty if the method has none."""

    def if_any(values: Ints) -> Ints:
        return values[:0] if (values[:1] == NONE).all() else values

    return if_any(outcome.model), if_any(outcome.choice)


class Forecasts(Scores):
    def __init__(self, groups: Groups) -> None:
        super().__init__(groups, float)
        self.target = self.whole.shape.target
        self.answers = np.zeros((len(self.whole.y), self.target.scores))

    def add(self, stream: Stream, rows: Ints, outcome: Outcome) -> None:
        self.predictions[rows] = outcome.predictions
        self.answers[rows] = outcome.answers

    def losses(self, rows: Ints) -> Floats:
        return np.asarray(self.target.loss(self.predictions[rows], self.whole.y[rows]))

    def constant_losses(self, labels: NDArray[Any]) -> Floats:
        best = labels.mean() if self.whole.loss == "squared" else np.median(labels)
        return np.asarray(self.target.loss(best, labels))

    def measures(self, rows: Ints) -> Mapping[str, float | None]:
        return measures_of_rows(self.target, self.whole.y[rows], self.predictions[rows], self.answers[rows])

    def details(self, rows: Ints, parts: Ints) -> dict[str, Any]:
        return {"excerpt": Excerpt.of(self.groups, self.predictions, self.answers)}

    def blind_rows(self, rows: Ints, feedback: Feedback) -> int:
        """A forecast of 0 before any label, for a large number, would drown all later differences."""
        first_reveal = min(self.whole.due(feedback).min(), self.whole.steps)
        blind = int(rows.searchsorted(self.whole.edges[first_reveal]))
        return blind if blind < len(rows) else 0


class Probabilities(Scores):
    """For two classes, the probability of the positive one says it all."""

    def __init__(
        self, groups: Groups, decision: Decision, costs: Costs | None, reviews: int | None = None
    ) -> None:
        self.positions = {label: position for position, label in enumerate(groups.whole.classes or ())}
        self.classes = len(self.positions)
        super().__init__(groups, np.min_scalar_type(-self.classes))
        self.positive, self.threshold = decision.or_rarer(self.whole)
        self.costs, self.reviews = costs, reviews
        self.scores = np.zeros(len(self.whole.y))  # of the positive class, or without one of the predicted

    def add(self, stream: Stream, rows: Ints, outcome: Outcome) -> None:
        predictions = outcome.predictions.astype(np.int64)
        probabilities = outcome.answers
        if probabilities.shape[1] < self.classes:  # a group that lacks some of the table's classes
            positions = np.array([self.positions[label] for label in stream.classes or ()])
            predictions = positions[predictions]
            probabilities = np.zeros((len(rows), self.classes))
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
        return log_losses(self._of_truth(rows))

    def constant_losses(self, labels: NDArray[Any]) -> Floats:
        return np.asarray(-np.log(np.bincount(labels)[labels] / len(labels)))

    def errors(self, rows: Ints) -> int:
        return int((self.predictions[rows] != self.whole.y[rows]).sum())

    def step_errors(self, rows: Ints, edges: Ints) -> Ints:
        wrong = self.judged & (self.predictions != self.whole.y)
        return np.asarray(np.add.reduceat(wrong[rows], edges[:-1], dtype=np.int32))

    def details(self, rows: Ints, parts: Ints) -> dict[str, Any]:
        scores = self.scores[rows]
        hits = self.hits(rows)
        return {
            "curve": Curve.of(scores, hits, self.positive, self.threshold),
            "costs": rounded(np.bincount(parts, self.costs.of_rows(scores, hits))) if self.costs else [],
            "reviewed": self._reviewed(rows),
        }

    def _reviewed(self, rows: Ints) -> Reviewed | None:
        if self.reviews is None or (times := times_of(self.whole)) is None:
            return None
        scores, days = self.scores[rows], days_of(times[rows], self.whole.outlook.zone)
        caught = caught_by_reviews(scores, days, self.hits(rows), self.reviews)
        return Reviewed(rows=int(to_review(scores, days, self.reviews).sum()), caught=round(caught, 2))

    def measures(self, rows: Ints) -> Mapping[str, float | None]:
        y = self.whole.y[rows]
        predictions = self.predictions[rows]
        ranked = self._rankings(rows)
        counts = (np.bincount(own, minlength=self.classes) for own in (y, predictions, y[y == predictions]))
        found = {
            "log_loss": float(self.losses(rows).mean()) + 0.0,  # which is not -0.0
            "brier": self._brier(rows),
            "auc": fmean(auc for auc, _ in ranked) if ranked else None,
            "average_precision": fmean(precision for _, precision in ranked) if ranked else None,
            **agreement(*counts),
        }
        if self.costs:
            found[COST.key] = float(self.costs.of_rows(self.scores[rows], self.hits(rows)).mean())
        return found

    def _of_truth(self, rows: Ints) -> Floats:
        return np.where(self.hits(rows), self.scores[rows], 1 - self.scores[rows])

    def _brier(self, rows: Ints) -> float:
        return float(np.square(self.scores[rows] - self.hits(rows)).mean())

    def _rankings(self, rows: Ints) -> list[tuple[float, float]]:
        hits = self.hits(rows)
        scores = self.scores[rows]
        return [ranking_measures(scores[hits], scores[~hits])] if 0 < hits.sum() < len(hits) else []


class ManyProbabilities(Probabilities):
    """Where all probabilities would take over `cells`, a class's rows are ranked against a sample of rows."""

    def __init__(
        self, groups: Groups, decision: Decision, costs: Costs | None, cells: int, reviews: int | None = None
    ) -> None:
        super().__init__(groups, decision, costs, reviews)
        size = len(self.whole.y)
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
        y = self.whole.y[rows]
        true = self.true[rows]
        sampled = rows[self.sampled[rows]]
        found = []
        places = self.places[sampled]
        labels = self.whole.y[sampled]
        for label in np.unique(y):
            positives = true[y == label]
            negatives = self.sample[label, places[labels != label]]
            if len(negatives):
                found.append(
                    ranking_measures(positives, negatives, (len(y) - len(positives)) / len(negatives))
                )
        return found


def scores_for(
    groups: Groups, decision: Decision, costs: Costs | None, variants: int, reviews: int | None = None
) -> Scores:
    """For one of a job's `variants`."""
    if groups.whole.classes is None:
        return Forecasts(groups)
    if len(groups.whole.classes) == 2:
        return Probabilities(groups, decision, costs, reviews)
    return ManyProbabilities(groups, decision, costs, math.ceil(MOST_CELLS / variants), reviews)
