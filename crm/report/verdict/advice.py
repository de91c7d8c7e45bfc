"""The first screen, for someone who has never heard of MACRO, and `verdict.json` for programs."""

import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from crm.errors import CrmError
from crm.experiment.profiles import TOPS, Curve
from crm.experiment.results import Experiment
from crm.io.messages import counted
from crm.report.bootstrap import Interval
from crm.report.formats import significant
from crm.report.streams.metrics import RMSE
from crm.report.streams.series import comparisons, realistic
from crm.report.verdict.ladder import HELPS, SMALLEST_GAIN, Entry, Ladder, Step, entries_of
from crm.tables.command import evaluate_command

FEW_ROWS, FEW_HITS = 1000, 50
RARE = 0.2  # a class of interest with a smaller share is judged by what the top scores catch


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


class Verdict(NamedTuple):
    ladder: Ladder

    @property
    def recommended(self) -> str:
        """The method to deploy, as the summary and `--method` name it."""
        return self.ladder.recommended.method

    def as_dict(self) -> dict[str, Any]:
        """What `verdict.json` holds."""
        return _as_dict(self.ladder)


def verdict_of(experiment: Experiment) -> Verdict:
    """The verdict on an experiment that ran the methods of `crm evaluate` on one table."""
    found = comparisons(experiment)
    ladder = Ladder.of(experiment, entries_of(experiment, realistic(found))) if found else None
    if ladder is None:
        raise CrmError(f"{experiment.folder} lacks results that the verdict of `crm evaluate` needs.")
    return Verdict(ladder)


def first_screen(ladder: Ladder) -> list[str]:
    """What to deploy, how good it is, whether history helps, what could make that wrong, and the command."""
    phrase, doubts = PLAIN[ladder.recommended.method].phrase, list(cautions(ladder))
    return [
        f"Deploy: {phrase}.",
        f"Quality: {_quality(ladder)}.",
        f"History: {_history(ladder)}.",
        f"Caution: {'; '.join(doubts) or 'this holds only while the future is like this table'}.",
        f"Command: {deploy_command(ladder)}",
    ]


def _quality(ladder: Ladder) -> str:
    entry, trivial, curve = ladder.recommended, ladder.trivial, ladder.recommended.profile.curve
    if curve and (costs := costs_of(ladder.experiment, curve)):
        policy = min(("never", "always"), key=costs.__getitem__)
        return (
            f"flagging {positive_of(ladder.experiment, curve)!r} from a probability of "
            f"{100 * costs['threshold']:.3g}% costs {significant(costs['at_threshold'])} a row, against "
            f"{significant(costs[policy])} for {policy} flagging"
        )
    if curve is None:
        own = f"a {ladder.metric.name} of {significant(ladder.loss(entry))}"
        plain = f"{significant(ladder.loss(trivial))} for the mean so far"
    elif _is_rare(curve) and entry is not trivial:
        caught = f"{curve.tops[TOPS.index(0.05)] / curve.hits[0]:.0%}"
        own = f"its top 5% of scores hold {caught} of the rows of {positive_of(ladder.experiment, curve)!r}"
        plain = "5% by chance"
    else:
        own = f"{entry.measure('error_rate'):.1%} errors"
        plain = f"{trivial.measure('error_rate'):.1%} for the commonest class so far"
    return f"{own}, and no model does clearly better" if entry is trivial else f"{own}, against {plain}"


def _history(ladder: Ladder) -> str:
    step, latest = ladder.steps["history"], ladder.entries.get("no-change")
    if not ladder.has_intervals:
        return "no clear gain, as there are too few steps to tell"
    sentence = f"{step.verdict}; it makes the {ladder.metric.name} {describe(step.gain)}"
    if step.verdict == HELPS and latest and not ladder.beats(step.upper, latest):
        return f"{sentence}, but just repeating the latest label does as well"
    if step.verdict == HELPS and ladder.recommended.method not in ("auto-history", "auto"):
        return f"{sentence}, but the simpler model is not clearly worse"
    if step.verdict != HELPS and latest and ladder.beats(latest, step.lower) and ladder.beats(latest, None):
        return f"{sentence}, yet repeating the latest label is clearly better than the columns alone"
    return f"{sentence}, but {step.doubt}" if step.doubt else sentence


def describe(gain: Interval) -> str:
    """
    >>> describe(Interval(-0.02, -0.031, 0.001))
    '2.0% higher (95% interval -0.1% to 3.1%)'
    """
    low, high = sorted(math.copysign(1, gain.value) * limit for limit in gain[1:])
    direction = "higher" if gain.value < 0 else "lower"
    return f"{abs(gain.value):.1%} {direction} (95% interval {low:z.1%} to {high:z.1%})"


def cautions(ladder: Ladder) -> Iterator[str]:
    """A few words on each doubt, the gravest first. The reader's warnings follow in full further down."""
    experiment, entry, curve = ladder.experiment, ladder.recommended, ladder.recommended.profile.curve
    for text in experiment.manifest.notes:
        if leak := re.match(
            r"(?:Warning: )?(.*) (?:all but gives the label away|is the strongest col)", text
        ):
            yield f"{leak[1]} may leak the label"
        elif text.startswith("Warning: "):
            yield re.split(r"\. (?=[A-Z])", text.removeprefix("Warning: "))[0].rstrip(".")
    if entry is not ladder.trivial and ladder.constant_suffices(entry):
        yield "one constant answer, chosen in hindsight, would have done as well"
    later = (sum(entry.profile.losses) / entry.rows) ** (0.5 if ladder.metric == RMSE else 1)
    if entry.profile.blind and ladder.loss(entry) > 1.1 * later:
        early = counted(entry.profile.blind, "row")
        yield f"without the {early} before the first label, forecast as 0, its error is {significant(later)}"
    if not {"known_at", "delay"} & _keys(experiment).keys():
        yield "labels count as known at once (else give --delay or --known-at)"
    if not ladder.has_intervals:
        yield f"only {len(entry.profile.rows)} steps have labels"
    elif entry.rows < FEW_ROWS:
        yield f"only {entry.rows:,} rows have labels"
    if entry.profile.by_group:
        yield "with so few steps, the groups were taken as independent"
    if curve and _is_rare(curve):
        share = (
            f"only {curve.hits[0]} rows" if curve.hits[0] < FEW_HITS else f"{curve.hits[0] / entry.rows:.1%}"
        )
        yield f"{positive_of(experiment, curve)!r} is rare ({share}), so error rates mislead"
    if curve and (costs := costs_of(experiment, curve)):
        if costs["at_threshold"] >= min(costs["never"], costs["always"]):
            yield "at these costs the scores save nothing"
    elif ladder.gain(ladder.best, entry).value > 10 * SMALLEST_GAIN:
        yield "another method scored better, which may be chance"
    if curve is None and not 0.85 <= (held := entry.measure("interval_coverage")) <= 0.95:
        yield f"its 90% intervals held {held:.0%} of the labels"


def _is_rare(curve: Curve) -> bool:
    return curve.positive is not None and 0 < curve.hits[0] < RARE * curve.flagged[0]


def _keys(experiment: Experiment) -> dict[str, Any]:
    return dict(experiment.manifest.details.get("keys", {}))


def positive_of(experiment: Experiment, curve: Curve) -> Any:
    return None if curve.positive is None else (experiment.manifest.streams[0].classes or [])[curve.positive]


def costs_of(experiment: Experiment, curve: Curve) -> dict[str, float] | None:
    """The threshold, and the mean cost of a row: with it, if none is flagged, and if all are."""
    if curve.chosen is None:
        return None
    miss, false_alarm = (_keys(experiment)[key] for key in ("miss_cost", "false_alarm_cost"))
    rows, positives = curve.flagged[0], curve.hits[0]

    def cost(flagged: int, hits: int) -> float:
        return float(miss * (positives - hits) + false_alarm * (flagged - hits)) / rows

    return {
        "threshold": curve.thresholds[curve.chosen],
        "at_threshold": cost(curve.flagged[curve.chosen], curve.hits[curve.chosen]),
        "never": cost(0, 0),
        "always": cost(rows, positives),
    }


def deploy_command(ladder: Ladder) -> str:
    command, keys = ladder.experiment.manifest.command, _keys(ladder.experiment)
    if not command.startswith("crm evaluate "):
        keys.setdefault("scale", "running")  # a config's default, which is not that of `evaluate`
        command = evaluate_command(keys.pop("path"), keys)
    method = ladder.recommended.method
    return f"{command} --save model.crm" + ("" if method == "auto" else f" --method {method}")


def _as_dict(ladder: Ladder) -> dict[str, Any]:
    experiment, entry, curve = ladder.experiment, ladder.recommended, ladder.recommended.profile.curve
    return {
        "metric": ladder.metric.column,
        "recommended": entry.method,
        **{rung: step.verdict for rung, step in ladder.steps.items()},
        "command": deploy_command(ladder),
        "cautions": list(cautions(ladder)),
        "rows": entry.rows,
        "losses": {name: _finite(ladder.loss(one)) for name, one in ladder.entries.items()},
        "gains": {rung: _gain(step) for rung, step in ladder.steps.items()},
        "positive": curve and positive_of(experiment, curve),
        "costs": curve and costs_of(experiment, curve),
        "lines": first_screen(ladder),
    }


def _gain(step: Step) -> dict[str, Any]:
    limits = {key: _finite(value) for key, value in step.gain._asdict().items()}
    return {"method": step.upper.method, "over": step.lower.method, **limits}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def pictured(ladder: Ladder) -> Iterator[tuple[Entry, str, str]]:
    """Each bar of the first screen's picture: its entry, its label, and the words at its end."""
    verdicts = {step.upper: step.verdict for step in ladder.steps.values()}
    for entry in ladder.entries.values():
        words = [significant(ladder.loss(entry)), verdicts.get(entry, "")]
        yield entry, PLAIN[entry.method].label, " ".join(filter(None, words))
