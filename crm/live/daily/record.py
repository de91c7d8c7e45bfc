"""How good a model's predictions were in training, and how good they have been since."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats
from crm.engine.targets import HIGH, LOW, Classes, Target
from crm.live.rows import SINCE, TRAINING, Rows

LEAST = 1e-4  # a smaller probability of the true class counts as this in the log loss
REFERENCE = 10_000  # of training's last losses are kept ...
STRETCHES = (200, 2000)  # ... to be held against so many of the latest
FEWEST = 30  # losses that say anything
MARGIN, STANDARD_ERRORS = 1.2, 3.0


class Record(NamedTuple):
    trained: Floats  # the count of labels, and the sum of each of their `_measures`
    since: Floats
    reference: NDArray[np.float32]  # the last losses in training, in the order in which the labels came
    recent: NDArray[np.float32]

    @staticmethod
    def empty() -> "Record":
        return Record(np.zeros(6), np.zeros(6), np.zeros(0, np.float32), np.zeros(0, np.float32))

    def added(self, rows: Rows, target: Target) -> "Record":
        """With what was said of these `rows`, judged by their labels as they now stand."""
        trained, since = (_judged(rows, period) for period in (TRAINING, SINCE))
        return self._replace(
            trained=self.trained + _sums(trained, target),
            since=self.since + _sums(since, target),
            recent=np.append(self.recent, _losses(since, target))[-STRETCHES[-1] :],
        )

    def trained_on(self, rows: Rows, target: Target) -> "Record":
        """With the late losses of training as the reference. Its start is worse than a model should be."""
        losses = _losses(_judged(rows, TRAINING), target)
        return self._replace(reference=losses[len(losses) // 4 :][-REFERENCE:])

    def decline(self, target: Target) -> str | None:
        """A sentence if the latest losses are clearly higher than training's.

        That takes a margin over the mean, more than chance would give, and a mean above that of any stretch
        of as many labels in training, since the errors of dependent data come in runs.
        """
        usual = self.reference.astype(float)
        if min(len(usual), len(self.recent)) < FEWEST:
            return None
        for stretch in STRETCHES:
            latest = self.recent[-stretch:].astype(float)
            size, sums = min(len(latest), len(usual)), np.append(0, usual.cumsum())
            worst = (sums[size:] - sums[:-size]).max() / size
            chance = STANDARD_ERRORS * np.sqrt(latest.var() / len(latest) + usual.var() / len(usual))
            if latest.mean() > max(MARGIN * usual.mean(), usual.mean() + chance, MARGIN**0.5 * worst):
                return (
                    f"The model has got worse: its {_loss_name(target)} on the latest {len(latest):,} labels "
                    f"is {latest.mean():.3g}, against {usual.mean():.3g} late in training."
                )
        return None


def figures(sums: Floats, target: Target) -> dict[str, float | None]:
    """The `sums` of a `Record` as means, named as in `summary.csv`. Without labels each is None."""
    means = sums[1:] / max(sums[0], 1)
    if isinstance(target, Classes):
        found = {"error_rate": means[0], "log_loss": means[1], "baseline_error_rate": means[3]}
    else:
        found = {"mae": means[0], "rmse": np.sqrt(means[1]), "interval_coverage": means[2]}
        found |= {"baseline_mae": means[3], "baseline_rmse": np.sqrt(means[4])}
    return {"labels": int(sums[0])} | {name: float(mean) if sums[0] else None for name, mean in found.items()}


def _judged(rows: Rows, period: int) -> Rows:
    """In the order in which their labels fell due."""
    own = np.flatnonzero((rows.period == period) & (rows.labelled | rows.unknown_class))
    rows = rows[own[np.argsort(rows.due[own], kind="stable")]]
    if rows.unknown_class.any():  # such a label counts as a further class, which was given no chance
        rows.y[rows.unknown_class] = rows.answers.shape[1]
        rows.answers = np.column_stack([rows.answers, np.zeros(len(rows))])
    return rows


def _sums(rows: Rows, target: Target) -> Floats:
    return np.array([len(rows), *(measure.sum() for measure in _measures(rows, target))])


def _losses(rows: Rows, target: Target) -> NDArray[np.float32]:
    losses = _measures(rows, target)[1 if isinstance(target, Classes) or target.squared else 0]
    return np.minimum(losses, 1e30).astype(np.float32)


def _measures(rows: Rows, target: Target) -> list[Floats]:
    if isinstance(target, Classes):
        chances = rows.answers[np.arange(len(rows)), rows.y]
        wrong, trivial = target.loss(rows.prediction, rows.y), target.loss(rows.baseline, rows.y)
        return [wrong, -np.log(np.maximum(chances, LEAST)), np.zeros(0), trivial, np.zeros(0)]
    error, trivial = abs(rows.prediction - rows.y), abs(rows.baseline - rows.y)
    covered = (rows.answers[:, LOW] <= rows.y) & (rows.y <= rows.answers[:, HIGH])
    return [error, error**2, covered.astype(float), trivial, trivial**2]


def _loss_name(target: Target) -> str:
    if isinstance(target, Classes):
        return "log loss"
    return "mean squared error" if target.squared else "mean absolute error"
