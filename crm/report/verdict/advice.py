"""The first screen, for someone who has never heard of MACRO, and `verdict.json` for programs."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, cast

from crm.errors import CrmError
from crm.experiment.measures import (
    AUC,
    AVERAGE_PRECISION,
    BRIER,
    COVERAGE,
    ERROR_RATE,
    LOG_LOSS,
    OF_NUMBERS,
    Measure,
)
from crm.experiment.profiles import TOPS, Curve
from crm.experiment.results import Experiment
from crm.io.messages import counted
from crm.report.bootstrap import Interval
from crm.report.comparison import Comparison, comparisons, realistic
from crm.report.tables import significant
from crm.report.verdict.ladder import HELPS, SMALLEST_GAIN, Ladder, Rung
from crm.tables.command import evaluate_command

FEW_ROWS, FEW_HITS = 1000, 50
RARE = 0.2  # a class of interest with a smaller share is judged by what the top scores catch


class Bar(NamedTuple):
    label: str
    length: float
    words: str  # at its end
    highlighted: bool = True


class Words(NamedTuple):
    label: str  # in the picture
    phrase: str


PLAIN = {
    "majority": Words("class shares", "no model, just the class shares so far"),
    "mean": Words("mean", "no model, just the mean so far"),
    "no-change": Words("latest label", "no model, just repeat the latest label"),
    "seasonal": Words("last season", "no model, just repeat the label of a day, week or year ago"),
    "single-ftl": Words("linear model", "one linear model that tunes its own learning rate"),
    "auto-features": Words("features", "a model of each row's own columns and the calendar"),
    "auto-history": Words("+ history", "a model of each row's columns and the recent history"),
    "auto": Words("+ regimes", "a model of the columns, the recent history and situations that recur"),
}


class Verdict(ABC):
    """What to deploy on a table, and why. A subclass has the words for its target."""

    measures: ClassVar[tuple[Measure, ...]]  # in the page's table of all methods ...
    brief_measures: ClassVar[tuple[Measure, ...]]  # ... and in the terminal's

    def __init__(self, experiment: Experiment, ladder: Ladder) -> None:
        self.experiment = experiment
        self.ladder = ladder
        self._chosen = ladder.recommended
        self._profile = ladder.profiles[self._chosen]
        self._rows = sum(self._profile.rows)

    @property
    def recommended(self) -> str:
        """The method to deploy, as the summary and `--method` name it."""
        return self._chosen.variant.method

    def lines(self) -> list[str]:
        """The first screen."""
        cautions = "; ".join(self.cautions()) or "this holds only while the future is like this table"
        return [
            f"Deploy: {PLAIN[self.recommended].phrase}.",
            f"Quality: {self._quality()}.",
            f"History: {self._history()}.",
            f"Caution: {cautions}.",
            f"Command: {self.command()}",
        ]

    def as_dict(self) -> dict[str, Any]:
        """What `verdict.json` holds."""
        ladder = self.ladder
        return {
            "metric": ladder.measure.key,
            "recommended": self.recommended,
            **{name: rung.finding for name, rung in ladder.rungs.items()},
            "command": self.command(),
            "cautions": list(self.cautions()),
            "rows": self._rows,
            "losses": {method: _finite(ladder.loss(one)) for method, one in ladder.candidates.items()},
            "gains": {name: _gain(rung) for name, rung in ladder.rungs.items()},
            "positive": None,
            "costs": None,
            "lines": self.lines(),
        }

    def bars(self) -> Iterator[Bar]:
        """Of the first screen's picture."""
        findings = {rung.upper: rung.finding for rung in self.ladder.rungs.values()}
        for method, candidate in self.ladder.candidates.items():
            loss = self.ladder.loss(candidate)
            words = f"{significant(loss)} {findings.get(candidate, '')}".strip()
            yield Bar(PLAIN[method].label, loss, words, highlighted=candidate is self._chosen)

    def command(self) -> str:
        """The one that trains and saves the recommended method."""
        command = self.experiment.manifest.command
        if not command.startswith("crm evaluate "):
            keys = self.experiment.table_keys
            keys.setdefault("scale", "running")  # a config's default, which is not that of `evaluate`
            command = evaluate_command(keys.pop("path"), keys)
        method = "" if self.recommended == "auto" else f" --method {self.recommended}"
        return f"{command} --save model.crm{method}"

    def cautions(self) -> Iterator[str]:
        """A few words on each doubt, the gravest first. The reader's warnings follow in full further down."""
        ladder = self.ladder
        yield from _warnings_in(self.experiment.manifest.notes)
        if self._chosen is not ladder.trivial and ladder.constant_suffices(self._chosen):
            yield "one constant answer, chosen in hindsight, would have done as well"
        later = ladder.measure.from_mean(sum(self._profile.losses) / self._rows)
        if self._profile.blind and ladder.loss(self._chosen) > 1.1 * later:
            early = counted(self._profile.blind, "row")
            error = significant(later)
            yield f"without the {early} before the first label, forecast as 0, its error is {error}"
        if not {"known_at", "delay"} & self.experiment.table_keys.keys():
            yield "labels count as known at once (else give --delay or --known-at)"
        if not ladder.has_intervals:
            yield f"only {len(self._profile.rows)} steps have labels"
        elif self._rows < FEW_ROWS:
            yield f"only {self._rows:,} rows have labels"
        if self._profile.by_group:
            yield "with so few steps, the groups were taken as independent"
        yield from self._target_cautions()

    @abstractmethod
    def _quality(self) -> str: ...

    @abstractmethod
    def _target_cautions(self) -> Iterator[str]: ...

    def _against(self, own: str, trivial: str) -> str:
        if self._chosen is self.ladder.trivial:
            return f"{own}, and no model does clearly better"
        return f"{own}, against {trivial}"

    def _if_outscored(self) -> Iterator[str]:
        if self.ladder.gain(self.ladder.best, self._chosen).value > 10 * SMALLEST_GAIN:
            yield "another method scored better, which may be chance"

    def _history(self) -> str:
        ladder = self.ladder
        if not ladder.has_intervals:
            return "no clear gain, as there are too few steps to tell"
        rung = ladder.rungs["history"]
        latest = ladder.candidates.get("no-change")
        sentence = f"{rung.finding}; it makes the {ladder.measure.name} {describe(rung.gain)}"
        if rung.finding == HELPS:
            if latest and not ladder.beats(rung.upper, latest):
                return f"{sentence}, but just repeating the latest label does as well"
            if self.recommended not in ("auto-history", "auto"):
                return f"{sentence}, but the simpler model is not clearly worse"
        elif latest and ladder.beats(latest, rung.lower) and ladder.beats(latest, None):
            return f"{sentence}, yet repeating the latest label is clearly better than the columns alone"
        return f"{sentence}, but {rung.doubt}" if rung.doubt else sentence


class ClassVerdict(Verdict):
    measures = (ERROR_RATE, LOG_LOSS, BRIER, AUC, AVERAGE_PRECISION)
    brief_measures = (ERROR_RATE, LOG_LOSS, AUC)

    def __init__(self, experiment: Experiment, ladder: Ladder) -> None:
        super().__init__(experiment, ladder)
        self._curve = curve = cast(Curve, self._profile.curve)
        self._positive = positive_of(experiment, curve)
        self._costs = costs_of(experiment, curve)
        self._is_rare = curve.positive is not None and 0 < curve.positives < RARE * curve.rows

    def as_dict(self) -> dict[str, Any]:
        return super().as_dict() | {"positive": self._positive, "costs": self._costs}

    def _quality(self) -> str:
        if costs := self._costs:
            policy = min(("never", "always"), key=costs.__getitem__)
            return (
                f"flagging {self._positive!r} from a probability of "
                f"{100 * costs['threshold']:.3g}% costs {significant(costs['at_threshold'])} a row, against "
                f"{significant(costs[policy])} for {policy} flagging"
            )
        if self._is_rare and self._chosen is not self.ladder.trivial:
            caught = self._curve.tops[TOPS.index(0.05)] / self._curve.positives
            own = f"its top 5% of scores hold {caught:.0%} of the rows of {self._positive!r}"
            return self._against(own, "5% by chance")
        trivial = f"{self.ladder.trivial.pooled(ERROR_RATE):.1%} for the commonest class so far"
        return self._against(f"{self._chosen.pooled(ERROR_RATE):.1%} errors", trivial)

    def _target_cautions(self) -> Iterator[str]:
        if self._is_rare:
            positives = self._curve.positives
            share = f"only {positives} rows" if positives < FEW_HITS else f"{positives / self._rows:.1%}"
            yield f"{self._positive!r} is rare ({share}), so error rates mislead"
        if self._costs is None:
            yield from self._if_outscored()
        elif self._costs["at_threshold"] >= min(self._costs["never"], self._costs["always"]):
            yield "at these costs the scores save nothing"


class NumberVerdict(Verdict):
    measures = brief_measures = OF_NUMBERS

    def _quality(self) -> str:
        own = f"a {self.ladder.measure.name} of {significant(self.ladder.loss(self._chosen))}"
        return self._against(own, f"{significant(self.ladder.loss(self.ladder.trivial))} for the mean so far")

    def _target_cautions(self) -> Iterator[str]:
        yield from self._if_outscored()
        if not 0.85 <= (held := self._chosen.pooled(COVERAGE)) <= 0.95:
            yield f"its 90% intervals held {held:.0%} of the labels"


VERDICTS: dict[str, type[Verdict]] = {"class": ClassVerdict, "number": NumberVerdict}


def verdict_on(comparison: Comparison) -> Verdict | None:
    """None unless all the ladder's rungs ran."""
    ladder = Ladder.of(comparison)
    return VERDICTS[comparison.target.name](comparison.experiment, ladder) if ladder else None


def verdict_of(experiment: Experiment) -> Verdict:
    """The verdict on an experiment that ran the methods of `crm evaluate` on one table."""
    found = comparisons(experiment)
    if found and (verdict := verdict_on(realistic(found))):
        return verdict
    raise CrmError(f"{experiment.folder} lacks results that the verdict of `crm evaluate` needs.")


def describe(gain: Interval) -> str:
    """
    >>> describe(Interval(-0.02, -0.031, 0.001))
    '2.0% higher (95% interval -0.1% to 3.1%)'
    """
    size, low, high = gain.size()
    direction = "higher" if gain.value < 0 else "lower"
    return f"{size:.1%} {direction} (95% interval {low:z.1%} to {high:z.1%})"


def _warnings_in(notes: list[str]) -> Iterator[str]:
    """The first sentence of each warning that reading the table gave."""
    for text in notes:
        if leak := re.match(
            r"(?:Warning: )?(.*) (?:all but gives the label away|is the strongest col)", text
        ):
            yield f"{leak[1]} may leak the label"
        elif text.startswith("Warning: "):
            yield re.split(r"\. (?=[A-Z])", text.removeprefix("Warning: "))[0].rstrip(".")


def positive_of(experiment: Experiment, curve: Curve) -> Any:
    return None if curve.positive is None else (experiment.manifest.streams[0].classes or [])[curve.positive]


def costs_of(experiment: Experiment, curve: Curve) -> dict[str, float] | None:
    """The threshold, and the mean cost of a row: with it, if none is flagged, and if all are."""
    if curve.chosen is None:
        return None
    miss = experiment.table_keys["miss_cost"]
    false_alarm = experiment.table_keys["false_alarm_cost"]

    def cost(flagged: int, hits: int) -> float:
        return float(miss * (curve.positives - hits) + false_alarm * (flagged - hits)) / curve.rows

    return {
        "threshold": curve.thresholds[curve.chosen],
        "at_threshold": cost(curve.flagged[curve.chosen], curve.hits[curve.chosen]),
        "never": cost(flagged=0, hits=0),
        "always": cost(curve.rows, curve.positives),
    }


def _gain(rung: Rung) -> dict[str, Any]:
    limits = {key: _finite(value) for key, value in rung.gain._asdict().items()}
    return {"method": rung.upper.variant.method, "over": rung.lower.variant.method, **limits}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
