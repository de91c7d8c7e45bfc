"""The empirical claims of the thesis's chapter 4, each with the rule that decides it.

A case is one airport or activity with one learner and one distance. Like the thesis, the rules compare error
rates as they are, and an activity's is the mean over its videos.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pandas as pd

from crm.report.comparison import Comparison, Grid
from crm.report.tables import fixed

CLOSE = 0.5  # percentage points
THESIS_FLIGHTS = 300_000  # at ATL


@dataclass
class Case:
    panel: str
    streams: list[str]
    grid: Grid

    @property
    def errors(self) -> list[float]:
        """At the thresholds that give more than one model. The others are the single model."""
        pooled = (p for p in self.grid.fixed if any((r.models or 0) > 1 for r in p.on(self.streams)))
        return [one.error(self.streams) for one in pooled]

    @property
    def best(self) -> float:
        return min(one.error(self.streams) for one in self.grid.fixed)

    @property
    def single(self) -> float:
        return next(one.single.error(self.streams) for one in self.grid.fixed if one.single)

    @property
    def cut(self) -> float:
        """The percentage of the single model's errors that the best threshold saves."""
        return 100 * (1 - self.best / self.single)

    def rule(self, name: str) -> float:
        return next(one.error(self.streams) for one in self.grid.selected if one.variant.rule == name)


def cases_of(comparison: Comparison) -> list[Case]:
    grids = [grid for grid in comparison.grids if grid.family == "macro"]
    return [Case(*panel, grid) for panel in comparison.panels.items() for grid in grids]


class Finding(NamedTuple):
    holds: bool | None  # None where the data cannot say
    tally: str
    detail: str = ""


def _count(flags: Sequence[bool], what: str = "cases") -> str:
    return f"{sum(flags)} of {len(flags)} {what}"


def _most(flags: Sequence[bool]) -> bool:
    return 4 * sum(flags) >= 3 * len(flags)


def _span(values: Sequence[float], decimals: int = 2) -> str:
    return " to ".join(dict.fromkeys(fixed(value, decimals) for value in (min(values), max(values))))


def _with(cases: Sequence[Case], distance: str) -> list[Case]:
    return [case for case in cases if case.grid.distance == distance]


def _pairs(cases: Sequence[Case], first: Callable[[Grid], bool], shared: str) -> list[tuple[Case, Case]]:
    """Each case that is `first`, with the other of its panel that has the same `shared` attribute."""
    found = {(case.panel, getattr(case.grid, shared), first(case.grid)): case for case in cases}
    return [(case, found[panel, value, False]) for (panel, value, leads), case in found.items() if leads]


def _vw_and_erm(cases: Sequence[Case]) -> list[tuple[Case, Case]]:
    return _pairs(cases, lambda grid: grid.learner == "vw", "distance")


def wide_range(cases: Sequence[Case]) -> Finding:
    wins = [[error < case.single for error in case.errors] for case in cases]
    wide = [2 * sum(own) >= len(own) > 0 for own in wins]
    failing = defaultdict(list)
    for case in (case for case, passed in zip(cases, wide, strict=True) if not passed):
        failing[f"`{case.grid.learner}` with `{case.grid.distance}`"].append(case.panel)
    where = ", ".join(f"not {what} at {', '.join(panels)}" for what, panels in failing.items())
    return Finding(all(wide), _count(wide), where)


def vw_gains_most(cases: Sequence[Case]) -> Finding:
    vw, erm = ([pair[side].single - pair[side].best for pair in _vw_and_erm(cases)] for side in (0, 1))
    larger = [a > b for a, b in zip(vw, erm, strict=True)]
    return Finding(_most(larger), _count(larger, "pairs"), f"VW gains {_span(vw)} points, ERM {_span(erm)}")


def vw_is_behind(cases: Sequence[Case]) -> Finding:
    gaps = list({vw.panel: vw.single - erm.single for vw, erm in _vw_and_erm(cases)}.values())
    behind = [gap > CLOSE for gap in gaps]
    return Finding(_most(behind), _count(behind, "airports"), f"by {_span(gaps)} points")


def vw_reaches_erm(cases: Sequence[Case]) -> Finding:
    pairs = _vw_and_erm(cases)
    behind = [(vw, erm) for vw, erm in pairs if vw.single - erm.single > CLOSE]
    if 2 * len(behind) <= len(pairs):
        return Finding(None, "nothing to lift at most airports")
    gaps = [vw.best - erm.best for vw, erm in behind]
    level = [gap <= CLOSE for gap in gaps]
    return Finding(_most(level), _count(level, "pairs"), f"VW stays {_span(gaps)} points behind")


def is_close(rule: str, cases: Sequence[Case]) -> Finding:
    gaps = [case.rule(rule) - case.best for case in cases]
    worst = cases[int(np.argmax(gaps))]
    detail = f"at worst {worst.rule(rule):.2f}% against {worst.best:.2f}%"
    return Finding(max(gaps) <= CLOSE, _count([gap <= CLOSE for gap in gaps]), detail)


def on_each_distance(rule: str, cases: Sequence[Case]) -> Finding:
    found = {name: is_close(rule, _with(cases, name)) for name in ("window", "label-share")}
    details = (f"`{name}` {one.detail.removeprefix('at worst ')}" for name, one in found.items())
    return is_close(rule, cases)._replace(detail=", ".join(details))


def ftl_beats_ewa(always: bool, cases: Sequence[Case]) -> Finding:
    wins = [case.rule("ftl") < case.rule("ewa") for case in cases]
    return Finding(all(wins) if always else 2 * sum(wins) > len(wins), _count(wins))


def rules_beat_single(cases: Sequence[Case]) -> Finding:
    ftl, ewa = ([case.rule(rule) < case.single for case in cases] for rule in ("ftl", "ewa"))
    return Finding(_most(ftl) and _most(ewa), f"FTL in {_count(ftl)}, EWA in {sum(ewa)}")


def some_threshold_wins(distance: str, cases: Sequence[Case]) -> Finding:
    own = _with(cases, distance)
    wins = [case.best < case.single for case in own]
    videos = [Case(case.panel, [video], case.grid) for case in own for video in case.streams]
    return Finding(all(wins), _count(wins), _count([one.best < one.single for one in videos], "videos"))


def over_70_percent(cases: Sequence[Case]) -> Finding:
    cuts = [case.cut for case in _with(cases, "window")]
    return Finding(max(cuts) > 70, f"it saves {_span(cuts, 0)}%")


def history_matters_little(cases: Sequence[Case]) -> Finding:
    cuts: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for case in cases:
        cuts[case.grid.distance][case.panel].append(case.cut)
    window, labels = (max(map(np.ptp, cuts[name].values())) for name in ("window", "label-share"))
    detail = f"with `label-share`, of which the thesis does not say it, by {labels:.1f}"
    return Finding(bool(window <= 10), f"the saving varies by {window:.1f} points", detail)


def fine_is_harder(coarse: Sequence[Case], fine: Sequence[Case]) -> Finding:
    errors = [
        [fmean(getattr(case, name) for case in own) for own in (coarse, fine)] for name in ("single", "best")
    ]
    single, macro = (f"{a:.1f}% to {b:.1f}%" for a, b in errors)
    return Finding(
        all(a < b for a, b in errors), f"the single model goes from {single}, and MACRO from {macro}"
    )


def labels_are_steadier(cases: Sequence[Case]) -> Finding:
    pairs = _pairs(cases, lambda grid: grid.distance == "label-share", "learner")
    labels, features = ([max(p[side].errors) - min(p[side].errors) for p in pairs] for side in (0, 1))
    steadier = [a < b for a, b in zip(labels, features, strict=True)]
    detail = f"a range of {_span(labels)} points against {_span(features)}"
    return Finding(_most(steadier), _count(steadier, "pairs"), detail)


def macro_wins_throughout(*experiments: Sequence[Case]) -> Finding:
    cases = [case for own in experiments for case in own]
    wins = [case.rule("ftl") < case.single for case in cases]
    least = min(case.single - case.rule("ftl") for case in cases)
    return Finding(all(wins), _count(wins), f"the least gain is {fixed(least, 2)} points")


def werm_does_not_scale(times: pd.DataFrame) -> Finding:
    """`times` is what scripts/werm_scaling.py measured."""
    werm, macro = (times[times.method.str.startswith(name)].tail(3) for name in ("WERM, exact", "MACRO"))
    slow, fast = (np.polyfit(np.log(own.rows), np.log(own.seconds), 1)[0] for own in (werm, macro))
    rows = werm.rows.iloc[-1]
    seconds = werm.seconds.iloc[-1]
    count = f"{seconds:.0f} s against {macro.seconds.iloc[-1]:.2f} s for {rows:,} New York flights"
    minutes = seconds * (THESIS_FLIGHTS / rows) ** 2 / 60
    detail = (
        f"time grows as n^{slow:.1f} and n^{fast:.1f}, so {THESIS_FLIGHTS:,} would take WERM about "
        f"{minutes:.0f} minutes. Our [`budget`](werm.md) makes it linear"
    )
    return Finding(bool(slow >= 1.7 and fast <= 1.3), count, detail)


class Claim(NamedTuple):
    text: str
    rule: str
    test: Callable[..., Finding]
    needs: Sequence[str]  # what its test takes: the cases of these experiments, or `werm-scaling`


EVERY_CASE = "in every case"
FLIGHTS = ("airline",)
VIDEOS = ("breakfast",)
CLAIMS = {
    "Flights (section 4.1)": [
        Claim(
            "MACRO beats the single model at every airport, for a wide range of thresholds",
            "in every case, at least half of the thresholds that give several models err less",
            wide_range,
            FLIGHTS,
        ),
        Claim(
            "The effect is largest with VW",
            "in most pairs of cases, the best threshold gains more with VW than with ERM",
            vw_gains_most,
            FLIGHTS,
        ),
        Claim(
            "VW alone does worse than ERM",
            "at most airports, its single model is not close to ERM's",
            vw_is_behind,
            FLIGHTS,
        ),
        Claim(
            "MACRO lifts VW to ERM's level",
            "in most pairs where VW starts behind, its best threshold is close to ERM's",
            vw_reaches_erm,
            FLIGHTS,
        ),
        Claim(
            "FTL and EWA generally beat the single model",
            "each errs less in most cases",
            rules_beat_single,
            FLIGHTS,
        ),
        Claim("FTL usually beats EWA", "in over half of the cases", partial(ftl_beats_ewa, False), FLIGHTS),
        Claim("FTL is close to the best threshold", EVERY_CASE, partial(is_close, "ftl"), FLIGHTS),
    ],
    "Breakfast (section 4.2)": [
        Claim(
            "With `window`, the history's length matters little",
            "the best threshold's saving of errors varies by at most 10 points over lengths 1 to 20",
            history_matters_little,
            ["breakfast-history"],
        ),
        Claim(
            "Fine labels are harder",
            "the single model and the best threshold both err more",
            fine_is_harder,
            ["breakfast", "breakfast-fine"],
        ),
        Claim(
            "With `window`, some threshold always wins",
            EVERY_CASE,
            partial(some_threshold_wins, "window"),
            VIDEOS,
        ),
        Claim(
            "So it does with fine labels",
            EVERY_CASE,
            partial(some_threshold_wins, "window"),
            ["breakfast-fine"],
        ),
        Claim(
            "At times it wins by over 70%",
            "of the single model's errors, in some case",
            over_70_percent,
            VIDEOS,
        ),
        Claim("FTL is close to the best threshold", EVERY_CASE, partial(on_each_distance, "ftl"), VIDEOS),
        Claim("EWA is close to the best threshold", EVERY_CASE, partial(on_each_distance, "ewa"), VIDEOS),
        Claim("FTL consistently beats EWA", EVERY_CASE, partial(ftl_beats_ewa, True), VIDEOS),
        Claim(
            "`label-share` is more uniform over thresholds",
            "in most pairs, its errors have the smaller range; the two grids are ours, with no common scale",
            labels_are_steadier,
            VIDEOS,
        ),
        Claim(
            "With `label-share` too, some threshold always wins",
            EVERY_CASE,
            partial(some_threshold_wins, "label-share"),
            VIDEOS,
        ),
    ],
    "Conclusion (section 4.3)": [
        Claim(
            "MACRO consistently beats the online learners on both data sets",
            "with FTL, it errs less than its learner's single model in every case",
            macro_wins_throughout,
            FLIGHTS + VIDEOS,
        ),
        Claim(
            "MACRO scales to data that WERM cannot handle",
            "exact WERM's time grows at least as n^1.7, and MACRO's at most as n^1.3",
            werm_does_not_scale,
            ["werm-scaling"],
        ),
    ],
}
