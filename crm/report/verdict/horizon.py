"""What the page shows of a horizon: the forecast of the future, and the error at each lead."""

from collections.abc import Iterator

import numpy as np
from matplotlib.ticker import MaxNLocator

from crm.report.page import Section
from crm.report.streams.timeline import date_ticks
from crm.report.style import COLOURS, Drawing, legible
from crm.report.verdict.advice import Verdict
from crm.report.verdict.charts import titled_axes
from crm.report.verdict.deployment import Ahead

LEADS = (
    "The lead is the number of steps from a group's last known label to the row. Each point is the mean over "
    "all groups and all forecasts of the test."
)
WITHOUT_COLUMNS = " The table's columns are not known for those steps, so only their past values were used."


def horizon_section(verdict: Verdict) -> Section:
    ahead = Ahead.of(verdict.experiment)
    future = [_future_picture(verdict, ahead)] if ahead else []
    return Section("The steps ahead", figures=[*future, *_lead_pictures(verdict)])


def _future_picture(verdict: Verdict, ahead: Ahead) -> Drawing:
    whose = f" of group {legible(ahead.group, 20)}" if ahead.group else ""
    figure, axes = titled_axes(f"The next {len(ahead.forecast)} steps{whose}", 2.9)
    past, future = (
        np.array(own, None if ahead.whole_numbers else "M8[s]") for own in (ahead.known, ahead.times)
    )
    axes.plot(past, ahead.labels, color="0.1", lw=0.8, label="labels")
    axes.plot(future, ahead.forecast, ".-", color=COLOURS[0], lw=1, markersize=2, label="forecast")
    axes.fill_between(future, ahead.low, ahead.high, color=COLOURS[5], alpha=0.4, lw=0, label="90% interval")
    if ahead.whole_numbers:
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    else:
        date_ticks(axes)
    axes.set(ylabel=legible(verdict.experiment.table_keys["label"], 30))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, columnspacing=1, handlelength=1.4)
    caption = f"This is what {verdict.name(ahead.method).phrase} forecasts from the table's last label."
    return Drawing("future", figure, caption + WITHOUT_COLUMNS * ahead.lacks_columns)


def _lead_pictures(verdict: Verdict) -> Iterator[Drawing]:
    ladder = verdict.ladder
    shown = ladder.profiles[verdict.shown].by_lead
    if shown is None or len(shown.leads) < 2:
        return
    figure, axes = titled_axes(f"{ladder.measure.name.capitalize()} at each lead", 2.9)
    methods = [one for one in (verdict.shown, "seasonal", verdict.best_simple) if one in ladder.profiles]
    for method, colour, line in zip(dict.fromkeys(methods), COLOURS, ("-", "--", ":"), strict=False):
        own = ladder.profiles[method].by_lead
        assert own is not None
        usual = np.array(own.leads) <= shown.usual_range()[1]
        means = ladder.measure.from_mean(np.array(own.losses) / own.rows)
        label = verdict.name(method).label
        axes.plot(np.array(own.leads)[usual], means[usual], line, color=colour, lw=1.2, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    axes.set(xlabel="lead (steps)", ylim=(0, 1.05 * axes.get_ylim()[1]))
    axes.grid(axis="y")
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    yield Drawing("error-by-lead", figure, LEADS)
