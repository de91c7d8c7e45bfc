"""The first screen, for someone who has never heard of MACRO, and `verdict.json` for programs."""

import math
import re
from collections.abc import Iterator
from typing import Any

from crm.errors import CrmError
from crm.experiment.ladder import SIMPLE
from crm.experiment.results import Experiment
from crm.io.messages import counted
from crm.report.comparison import Comparison, comparisons, realistic
from crm.report.verdict.deployment import USUAL_FILE, Call, Delivered
from crm.report.verdict.ladder import Ladder, Rung
from crm.report.verdict.quality import quality_of
from crm.report.verdict.recommendation import FULL, margin_of, recommend
from crm.report.verdict.words import Name, change, figure, limits, name_of

FEW_ROWS, FEW_ORIGINS = 500, 4
CLOSE = 0.01  # the share by which two losses may differ, and be called as good
WORTH_HAVING = 0.1  # a gain, as a share of the loss


class Verdict:
    """What to deploy on a table, and why.

    Attributes:
        ladder: Goes by the loss, and says whether features, history and regimes help.
        ranking: Decides what is recommended. It is the ladder, but goes by the cost if the table has costs.
        delivered: The model that the user got, if any.
        shown: The method whose quality, scores and thresholds are given: that one, or else the recommended.
    """

    def __init__(self, experiment: Experiment, ladder: Ladder) -> None:
        self.experiment = experiment
        self.ladder = ladder
        self.ranking = ladder.by_cost() or ladder
        self.recommendation = recommend(self.ranking)
        self.recommended = self.recommendation.method
        self.best_simple = min(ladder.simple, key=self.ranking.total)
        self.call = Call.of(experiment)
        self.delivered = Delivered.of(experiment)
        self.shown = self.delivered.method if self.delivered else self.recommended
        self.quality = quality_of(experiment, ladder, self.shown)
        self.period = experiment.manifest.details.get("judged", {"warm_up": 0})
        self.rows = sum(result.rows for result in ladder.results[FULL].results.values())

    def name(self, method: str) -> Name:
        return name_of(self.ladder, method)

    def findings(self) -> list[str]:
        """The first screen, without the command."""
        lines = [f"Deploy: {self.name(self.recommended).advice} ({self.recommended})."]
        if self.delivered:
            lines.append(self._delivery(self.delivered))
        lines += [
            f"Quality: {self.quality.sentences()}",
            *self.quality.reviews(),
            f"Why: {' '.join(self._reasons())}",
            f"History: {self._history()}",
            f"Judged: {self._judged()}",
        ]
        if horizon := self._horizon():
            lines.append(f"Horizon: {horizon}")
        if cautions := " ".join(self.cautions()):
            lines.append(f"Caution: {cautions}")
        return lines

    def command(self) -> str:
        """What trains and saves the recommended method: a command, or for a data frame a line of Python."""
        file = self.delivered and self.delivered.file
        return self.call.deploying(self.recommended, str(file or USUAL_FILE))

    def lines(self) -> list[str]:
        """The first screen."""
        return [*self.findings(), f"Command: {self.command()}"]

    def as_dict(self) -> dict[str, Any]:
        """What `verdict.json` holds."""
        rungs = self.ladder.rungs
        return {
            "metric": self.ranking.measure.key,
            "recommended": self.recommended,
            **{name: rung.finding for name, rung in rungs.items()},
            "warm_up": self.period["warm_up"],
            "immature": self.period.get("immature", 0),
            "rows": self.rows,
            "model": self.delivered and self.delivered.method,
            "best_simple": self.best_simple,
            "command": self.command(),
            "cautions": list(self.cautions()),
            "losses": {method: _finite(self.ranking.loss(method)) for method in self.ranking.profiles},
            "gains": {name: _gain(rung) for name, rung in rungs.items()},
            **self.quality.as_dict(),
            "lines": self.lines(),
        }

    def cautions(self) -> Iterator[str]:
        """A sentence on each doubt, the gravest first. The reader's warnings follow in full further down."""
        yield from _warnings_in(self.experiment.manifest.notes)
        keys = self.experiment.table_keys
        if not {"known_at", "delay", "horizon"} & keys.keys():
            delay, known_at, horizon = map(self.call.key, ("delay", "known_at", "horizon"))
            yield f"Labels were taken as known at once. If yours come later, give {delay} or {known_at}."
            is_series = all(stream.rows == stream.steps for stream in self.experiment.manifest.streams)
            if keys.get("target") == "number" and "time" in keys and is_series:
                yield f"These errors are for one step ahead. To test a longer forecast, give {horizon}."
        if (tested := self.ladder.profiles[FULL].by_lead) and tested.leads[-1] < tested.horizon:
            steps = counted(tested.leads[-1], "step")
            yield f"The table is too short to test more than {steps} of the horizon."
        if self.ladder.profiles[FULL].by_group:
            yield "The table has few steps in time, so the groups were taken as independent samples."
        yield from self.quality.cautions()

    def _delivery(self, delivered: Delivered) -> str:
        what = f"{self.name(delivered.method).phrase} ({delivered.method})"
        if delivered.file:
            said = f"Saved: {delivered.file} holds {what}."
        elif delivered.predictions:
            said = f"Saved: {delivered.predictions} holds the predictions of {what}."
        else:
            said = f"Returned: the model and the predictions are those of {what}."
        if delivered.method == self.recommended:
            return said
        if self.ranking.total(delivered.method) <= (1 + CLOSE) * self.ranking.total(self.recommended):
            return f"{said} It is about as good as the recommended one, so you can keep it."
        comparison = self._compared(delivered.method, self.recommended)
        return f"{said} Its {self.ranking.measure.name} is {comparison} the recommended method's."

    def _compared(self, method: str, other: str) -> str:
        own, theirs = self.ranking.loss(method), self.ranking.loss(other)
        if theirs == 0:
            return change(-math.inf if own else 0)
        return change(1 - own / theirs)

    def _loss(self, method: str) -> str:
        return figure(self.ranking.measure, self.ranking.loss(method))

    def _reasons(self) -> Iterator[str]:
        """The gain over the strongest rival of the other kind, and why a lower loss was passed over."""
        chosen, lowest, doubt = self.recommendation
        ranking = self.ranking
        if chosen in SIMPLE:
            rival = min((method for method in ranking.candidates if method not in SIMPLE), key=ranking.total)
            whose = "the best model"
        else:
            rival = self.best_simple
            whose = f"the best simple answer, {self.name(rival).phrase}"
        own = "its" if chosen == self.shown else "the recommended method's"
        yield (
            f"{own} {ranking.measure.name} of {self._loss(chosen)} is {self._compared(chosen, rival)} the "
            f"{self._loss(rival)} of {whose}."
        )
        if lowest != chosen and doubt:
            passed_over = self.name(lowest).phrase
            yield f"At {self._loss(lowest)}, {passed_over} did better overall, but {doubt}."
        elif lowest != chosen and ranking.total(lowest) < ranking.total(chosen):
            yield f"No more complex method is more than {margin_of(chosen):.0%} better."
        if self._is_thin(chosen, rival):
            yield "The evidence is thin, but this is the best bet."

    def _is_thin(self, chosen: str, rival: str) -> bool:
        """Whether a model may be no better than a simple answer, or a simple answer far behind a model."""
        if chosen in SIMPLE:
            return not self.ranking.gain(rival, chosen).high < WORTH_HAVING
        return not self.ranking.beats(chosen, rival)

    def _history(self) -> str:
        if not self.ladder.has_intervals:
            return "no clear gain. There are too few steps in time to tell."
        rung = self.ladder.rungs["history"]
        doubt = f", but {rung.doubt}" if rung.doubt else ""
        return (
            f"{rung.finding}. With the recent history, a model's {self.ladder.measure.name} is "
            f"{change(rung.gain.value)} without it{limits(rung.gain)}{doubt}."
        )

    def _horizon(self) -> str | None:
        if (by_lead := self.ladder.profiles[self.shown].by_lead) is None:
            return None
        first, last = by_lead.usual_range()
        steps = counted(last, "step") if first == last else f"{first:,} to {last:,} steps"
        said = f"the rows were forecast {steps} after the last known label, on "
        said += f"{counted(by_lead.origins, 'occasion')}."
        if by_lead.origins < FEW_ORIGINS:
            said += " With so few occasions, the error is only a rough estimate."
        return said

    def _judged(self) -> str:
        rows = counted(self.rows, "row")
        span = ", from {first} to {last}".format(**self.period) if "first" in self.period else ""
        immature = self.period.get("immature")
        last, every = ("", "") if immature else ("the last ", "all ")
        if warm_up := self.period["warm_up"]:
            said = f"{last}{rows}{span}. The first {counted(warm_up, 'row')} served only for learning."
        else:
            said = f"{every}{rows}{span}, even the first, when no method had learned anything."
        if immature:
            young = counted(immature, "row")
            said += f" That leaves out the last {young} as too young to judge, since some labels take longer."
        if self.rows < FEW_ROWS:
            said += " With so few rows, every figure is only a rough estimate."
        return said


def verdict_on(comparison: Comparison) -> Verdict | None:
    """None unless all the ladder's rungs ran."""
    ladder = Ladder.of(comparison)
    return Verdict(comparison.experiment, ladder) if ladder else None


def verdict_of(experiment: Experiment) -> Verdict:
    """The verdict on an experiment that ran the methods of `crm evaluate` on one table."""
    found = comparisons(experiment)
    if found and (verdict := verdict_on(realistic(found))):
        return verdict
    raise CrmError(f"{experiment.folder} lacks results that the verdict of `crm evaluate` needs.")


def _warnings_in(notes: list[str]) -> Iterator[str]:
    """The first sentence of each warning that reading the table gave."""
    for text in notes:
        if leak := re.match(
            r"(?:Warning: )?(.*) (?:all but gives the label away|is the strongest col)", text
        ):
            yield f"The column {leak[1]} alone predicts the label well. Check that it is known in advance."
        elif text.startswith("Warning: "):
            first = re.split(r"\. (?=[A-Z])", text.removeprefix("Warning: "))[0].rstrip(".")
            yield f"{first[0].upper()}{first[1:]}."


def _gain(rung: Rung) -> dict[str, Any]:
    limits = {key: _finite(value) for key, value in rung.gain._asdict().items()}
    return {"method": rung.upper, "over": rung.lower, **limits}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
