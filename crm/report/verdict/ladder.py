"""Whether features, history and regimes help, and what to deploy. `docs/evaluate.md` has the rules."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crm.experiment.ladder import SIMPLE, candidates
from crm.experiment.profiles import Profile
from crm.experiment.results import Experiment
from crm.experiment.units import note
from crm.methods.auto.method import RUNGS
from crm.report.bootstrap import Interval, amount_interval, spread
from crm.report.streams.metrics import ERROR_RATE, LOG_LOSS, RMSE, Metric, metric_of
from crm.report.streams.series import Comparison, Point

HELPS, UNCLEAR, HURTS = "helps", "no clear gain", "hurts"
SMALLEST_GAIN = 0.005  # of the loss; with many rows, less can be told from chance and still not matter
FEWEST_PARTS = 8


@dataclass(eq=False)
class Entry:
    """A result over all rows of a table, whatever their groups."""

    point: Point
    profile: Profile

    @property
    def method(self) -> str:
        return self.point.variant.method

    @property
    def rows(self) -> int:
        return sum(self.profile.rows)

    def measure(self, column: str) -> float:
        """A column of the summary, with each group weighted by its rows. NaN if no group has it."""
        metric, power = Metric(column, ""), 2 if column == RMSE.column else 1
        own = [(metric.of(result) ** power, result.rows) for result in self.point.results.values()]
        known = [pair for pair in own if not math.isnan(pair[0])] or [(math.nan, 1)]
        values, rows = zip(*known, strict=True)
        return float(np.average(values, weights=rows) ** (1 / power))


def entries_of(experiment: Experiment, comparison: Comparison) -> list[Entry]:
    """The results that have a profile, which takes an experiment on one table, and no luck of a seed."""
    found = []
    for point in comparison.points(fixed=False):
        files = {run.file for result in point.results.values() for run in result.repeats or [result]}
        whole = len(files) == 1 and len(point.results) == len(comparison.streams)
        if whole and (profile := note(experiment.content(files.pop()), "profile")):
            found.append(Entry(point, Profile.model_validate(profile)))
    return found


class Step(NamedTuple):
    """From one rung to the next."""

    upper: Entry
    lower: Entry
    gain: Interval  # as a share of the lower one's loss
    verdict: str
    doubt: str  # why a gain whose interval lies above 0 does not count, or ""


@dataclass
class Ladder:
    experiment: Experiment
    metric: Metric
    entries: dict[str, Entry]  # by the summary's name, from the simplest on

    @staticmethod
    def of(experiment: Experiment, entries: list[Entry]) -> "Ladder | None":
        """None unless all the rungs ran."""
        metric = metric_of(experiment)
        target = "class" if metric == ERROR_RATE else "number"
        fair = {
            entry.method: entry
            for entry in reversed(entries)
            if target == "number"
            or entry.point.variant.role != "baseline"
            or entry.point.variant.method_params.get("calibrated")
        }
        if not {next(iter(SIMPLE[target])), *RUNGS.values()} <= fair.keys():
            return None
        found = {name: fair[name] for name in candidates(target) if name in fair}
        return Ladder(experiment, LOG_LOSS if metric == ERROR_RATE else metric, found)

    @property
    def trivial(self) -> Entry:
        return next(iter(self.entries.values()))

    def loss(self, entry: Entry) -> float:
        return entry.measure(self.metric.column)

    def gain(self, entry: Entry, other: Entry | None) -> Interval:
        """The share of the other's loss that an entry saves. None stands for the best constant answer."""
        rows = np.array(entry.profile.rows, float)
        theirs = np.array(other.profile.losses if other else self.trivial.profile.constant)
        saved = theirs - entry.profile.losses
        found, scale = spread(saved[:, None], rows, fewest=FEWEST_PARTS), theirs.sum() / rows.sum()
        amounts = amount_interval(saved.sum() / rows.sum(), math.sqrt(found.covariance[0, 0]), found.freedom)
        shares = np.minimum(np.array(amounts) / max(scale, 1e-300), 1)
        return Interval(*(1 - np.sqrt(1 - shares) if self.metric == RMSE else shares).tolist())

    def beats(self, entry: Entry, other: Entry | None) -> bool:
        gain = self.gain(entry, other)
        return gain.low > 0 and gain.value >= SMALLEST_GAIN

    def constant_suffices(self, entry: Entry) -> bool:
        """Whether the best constant answer in hindsight is about as good."""
        return self.gain(entry, None).value < SMALLEST_GAIN

    @cached_property
    def steps(self) -> dict[str, Step]:
        """A rung helps only if it beats all below it, for it may otherwise just undo their harm."""
        below, found = [self.trivial], {}
        for rung, method in RUNGS.items():
            upper, lower = self.entries[method], below[-1]
            gain, doubt = self.gain(upper, lower), ""
            if 0 < gain.low <= gain.value < SMALLEST_GAIN:
                doubt = "that is too little to matter"
            elif gain.low > 0 and self.constant_suffices(upper):
                doubt = "one constant answer would have done as well"
            elif gain.low > 0 and lower is self.trivial and self._latest_label_suffices():
                doubt = "its learners may just be following the latest label, which does as well alone"
            elif gain.low > 0 and not all(self.beats(upper, other) for other in below):
                doubt = "it is not clearly better than a lower rung"
            verdict = HELPS if gain.low > 0 and not doubt else HURTS if self.beats(lower, upper) else UNCLEAR
            found[rung] = Step(upper, lower, gain, verdict, doubt)
            below.append(upper)
        return found

    def _latest_label_suffices(self) -> bool:
        """A learner that is updated row by row follows runs of labels, even if all columns are noise."""
        return self.recommended.method == "no-change"

    @cached_property
    def recommended(self) -> Entry:
        """The simplest that no other clearly beats."""
        entries = self.entries.values()
        return next(one for one in entries if not any(self.beats(other, one) for other in entries))

    @property
    def best(self) -> Entry:
        return min(self.entries.values(), key=self.loss)

    @property
    def has_intervals(self) -> bool:
        return len(self.trivial.profile.rows) >= FEWEST_PARTS
