"""Whether features, history and regimes help, and what to deploy. `docs/evaluate.md` has the rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crm.experiment.files import note
from crm.experiment.ladder import candidates
from crm.experiment.measures import Measure
from crm.experiment.profiles import Profile
from crm.methods.auto.method import RUNGS
from crm.report.bootstrap import Interval, estimate_of
from crm.report.comparison import Candidate, Comparison

HELPS, UNCLEAR, HURTS = "helps", "no clear gain", "hurts"
SMALLEST_GAIN = 0.005  # of the loss; with many rows, less can be told from chance and still not matter
FEWEST_PARTS = 8


def profiles_of(comparison: Comparison) -> dict[Candidate, Profile]:
    """Of the candidates that have one, which takes an experiment on one table, and no luck of a seed."""
    found = {}
    for candidate in comparison.candidates(fixed=False):
        files = {run.file for result in candidate.results.values() for run in result.repeats or [result]}
        whole = len(files) == 1 and len(candidate.results) == len(comparison.experiment.streams)
        if whole and (profile := note(comparison.experiment.content(files.pop()), "profile")):
            found[candidate] = Profile.model_validate(profile)
    return found


class Rung(NamedTuple):
    """What one rung gains over the one below."""

    upper: Candidate
    lower: Candidate
    gain: Interval  # as a share of the lower one's loss
    finding: str  # HELPS, UNCLEAR or HURTS
    doubt: str  # why a gain whose interval lies above 0 does not count, or ""


@dataclass
class Ladder:
    measure: Measure  # the loss that it goes by
    profiles: dict[Candidate, Profile]  # of all that can be recommended, from the simplest on

    @staticmethod
    def of(comparison: Comparison) -> "Ladder | None":
        """None unless all the rungs ran."""
        target = comparison.target
        profiles = profiles_of(comparison)
        ran = {one.variant.method: one for one in reversed(profiles) if target.has_fair_loss(one.variant)}
        methods = candidates(target.name)
        if not {methods[0], *RUNGS.values()} <= ran.keys():
            return None
        return Ladder(
            target.loss, {ran[method]: profiles[ran[method]] for method in methods if method in ran}
        )

    @cached_property
    def candidates(self) -> dict[str, Candidate]:
        """By the summary's name for each."""
        return {candidate.variant.method: candidate for candidate in self.profiles}

    @property
    def trivial(self) -> Candidate:
        return next(iter(self.profiles))

    def loss(self, candidate: Candidate) -> float:
        return candidate.pooled(self.measure)

    def gain(self, candidate: Candidate, other: Candidate | None) -> Interval:
        """The share of the other's loss that a candidate saves. None stands for the best constant answer."""
        own = self.profiles[candidate]
        rows = np.array(own.rows, float)
        theirs = np.array(self.profiles[other].losses if other else self.profiles[self.trivial].constant)
        saved = estimate_of(theirs - own.losses, rows, FEWEST_PARTS).interval()
        shares = np.minimum(np.array(saved) / max(theirs.sum() / rows.sum(), 1e-300), 1)
        if self.measure.is_root:
            shares = 1 - np.sqrt(1 - shares)
        return Interval(*shares.tolist())

    def beats(self, candidate: Candidate, other: Candidate | None) -> bool:
        gain = self.gain(candidate, other)
        return gain.low > 0 and gain.value >= SMALLEST_GAIN

    def constant_suffices(self, candidate: Candidate) -> bool:
        """Whether the best constant answer in hindsight is about as good."""
        return self.gain(candidate, None).value < SMALLEST_GAIN

    @cached_property
    def rungs(self) -> dict[str, Rung]:
        below = [self.trivial]
        found = {}
        for name, method in RUNGS.items():
            found[name] = self._rung(self.candidates[method], below)
            below.append(self.candidates[method])
        return found

    def _rung(self, upper: Candidate, below: list[Candidate]) -> Rung:
        lower = below[-1]
        gain = self.gain(upper, lower)
        doubt = self._doubt(upper, below, gain) if gain.low > 0 else ""
        if gain.low > 0 and not doubt:
            finding = HELPS
        elif self.beats(lower, upper):
            finding = HURTS
        else:
            finding = UNCLEAR
        return Rung(upper, lower, gain, finding, doubt)

    def _doubt(self, upper: Candidate, below: list[Candidate], gain: Interval) -> str:
        if gain.value < SMALLEST_GAIN:
            return "that is too little to matter"
        if self.constant_suffices(upper):
            return "one constant answer would have done as well"
        # A learner that is updated row by row follows runs of labels, even if all columns are noise.
        if below == [self.trivial] and self.recommended.variant.method == "no-change":
            return "its learners may just be following the latest label, which does as well alone"
        # A rung that does not beat all below it may just undo their harm.
        if not all(self.beats(upper, other) for other in below):
            return "it is not clearly better than a lower rung"
        return ""

    @cached_property
    def recommended(self) -> Candidate:
        """The simplest that no other clearly beats."""
        return next(
            one for one in self.profiles if not any(self.beats(other, one) for other in self.profiles)
        )

    @property
    def best(self) -> Candidate:
        return min(self.profiles, key=self.loss)

    @property
    def has_intervals(self) -> bool:
        return len(self.profiles[self.trivial].rows) >= FEWEST_PARTS
