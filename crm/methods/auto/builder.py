"""The parts that `auto` is built from, for classes and numbers alike. Each expert is a named column."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, zip_longest

from crm.distances import LabelMean, LabelShare, Window
from crm.engine.blocks import Shape
from crm.engine.remembering import remembering
from crm.engine.stages import NONE, Stage
from crm.engine.targets import Numbers
from crm.features import recent_labels, rows, seasons, values
from crm.features.units import Units
from crm.learners.boosting import Plan
from crm.methods.auto.corrections import corrections, recent_errors
from crm.methods.auto.forest import forest
from crm.methods.auto.link import Link
from crm.methods.auto.mix import Trust, mix
from crm.methods.auto.online import POOL_CAP, QUANTILES, THRESHOLDS
from crm.methods.auto.quantiles import QuantileRouter
from crm.methods.auto.regression import regression
from crm.methods.base import Assembly, Importance
from crm.methods.routing import Router

LINE_INPUTS, TREE_INPUTS = 128, 400  # at most
CORRECTION_RATE = 0.12
ERRORS = {
    "errors of all groups": 0.02,
    "latest errors": 0.5,
    "recent errors": 0.06,
}  # and how fast each fades
# The rungs' mixes choose among small corrections, so they ask for more evidence than those below them.
BOLD, CAUTIOUS = Trust(prior=15, memory=8000), Trust(prior=50, memory=20_000)


class Builder:
    """An expert *with history* has all features, and measures a number from its group's recent level.

    One without has the features that do not depend on the order of the rows. No mix listens to the experts
    in `without`, which shows what they add.
    """

    def __init__(self, shape: Shape, assembly: Assembly, without: Collection[str] = ()) -> None:
        self.shape, self.assembly, self._without = shape, assembly, without
        level = assembly.new_columns("level", "whole level") if isinstance(shape.target, Numbers) else NONE
        self.units, self._whole = Units.of(shape.target, level), Units.of(shape.target, level + 1)

    def features(self) -> dict[str, tuple[int, int]]:
        """Add the stages that write them. Returns the pairs of features whose sums are simple forecasts."""
        shape, units, add, new = self.shape, self.units, self.assembly.add, self.assembly.new_features
        recent = recent_labels.RecentLabels.fresh(units, new(recent_labels.features(units)))
        add("recent labels", remembering(recent, recent_labels.NOTES))
        add("columns", Stage(rows.PlainColumns(new(rows.plain_features(shape)))))
        seasonal = seasons.SeasonalLabels.fresh(units, new(seasons.features(units)))
        add("seasons", remembering(seasonal, seasons.NOTES))
        add("changes", remembering(rows.Changes.fresh(shape, new(rows.change_features(shape))), 1))
        means = values.ValueMeans.fresh(shape, self._whole, units, new(values.features(shape, units)))
        add("values", remembering(means, values.HEAD + len(means.quantities)))
        return recent_labels.forecasts(recent.first) | seasons.forecasts(seasonal.first)

    def regression(self, name: str, base: str, memory: int, penalty: float, history: bool = True) -> None:
        inputs = [at for at in self._inputs(history) if self.assembly.features[at].ordered][:LINE_INPUTS]
        stage = regression(self._link({name: base}, history), inputs, memory, penalty)
        self.assembly.add(name, stage, self._names(inputs), [base])

    def trees(self, bases: Mapping[str, str], plan: Plan, history: bool = True) -> None:
        """An expert for each name in `bases`, which boosts from the expert that is given for it."""
        inputs = self._inputs(history)[:TREE_INPUTS]
        stage = forest(self._link(bases, history), inputs, plan)
        self.assembly.add(next(iter(bases)), stage, self._names(inputs), bases.values())

    def by_group(self, name: str, base: str, rate: float = CORRECTION_RATE, history: bool = True) -> None:
        stage = corrections(self.shape, self._link({name: base}, history), rate)
        self.assembly.add(name, stage, experts=[base])

    def single_corrections(self, base: str) -> list[str]:
        """Experts that each learn what `base` has lately got wrong. Returns their names."""
        listed = self.assembly.features
        inputs = [at for at in self._inputs(True) if listed[at].ordered and listed[at].column is not None]
        stage = regression(self._link({"regression on errors": base}), inputs[:LINE_INPUTS], 150, 15)
        self.assembly.add("regression on errors", stage, self._names(inputs[:LINE_INPUTS]), [base])
        stage = recent_errors(self._link(dict.fromkeys(ERRORS, base)), [*ERRORS.values()])
        self.assembly.add("errors", stage, experts=[base])
        self.by_group("group errors", base)
        return ["regression on errors", *ERRORS, "group errors"]

    def macro_corrections(self, base: str) -> list[str]:
        """MACRO's pools of the model that `group errors` has one of. Returns their names."""
        labels = (LabelMean if self.units.numbers else LabelShare)(self.shape, 5)
        routers = {
            "labels": Router(labels, THRESHOLDS, POOL_CAP, direct=True),
            "rows": QuantileRouter(Window(self.shape, 1), QUANTILES, POOL_CAP),
        }
        names, self.assembly.instances = [], 2
        for kind, router in routers.items():
            names += (own := [f"narrow regimes of {kind}", f"wide regimes of {kind}"])
            link = self._link(dict.fromkeys(own, base))
            self.assembly.add(f"router on {kind}", router)
            stage = corrections(self.shape, link, CORRECTION_RATE, POOL_CAP)
            self.assembly.add(f"regimes of {kind}", stage, experts=[base], tied_to=f"router on {kind}")
        return names

    def mix(self, name: str, first: Sequence[str], others: Sequence[str], trust: Trust = BOLD) -> None:
        """It starts as the mean of the `first` experts."""
        self._mix(name, first, others, trust, NONE)

    def rung(self, name: str, experts: Sequence[str], steady: str) -> None:
        """A mix of `blend` and its corrections, which gives way to `steady` when the labels stop."""
        self._mix(name, ["blend"], experts, CAUTIOUS._replace(hedges=True), self.assembly.columns[steady])

    def _mix(self, name: str, first: Sequence[str], others: Sequence[str], trust: Trust, steady: int) -> None:
        weights = {one: 0.0 for one in others if one not in self._without} | dict.fromkeys(
            first, 1 / len(first)
        )
        experts = {self.assembly.columns[expert]: weight for expert, weight in weights.items()}
        link = self._link({name: first[0]}, history=name != "features")
        self.assembly.add(
            f"{name} mix", mix(self.shape.target, link, experts, trust, steady), experts=weights
        )

    def _link(self, bases: Mapping[str, str], history: bool = True) -> Link:
        columns = [self.assembly.columns[base] for base in bases.values()]
        units = self.units if history else self._whole
        return Link.of(self.shape.target, units, columns, self.assembly.new_columns(*bases))

    def _names(self, features: Sequence[int]) -> list[str]:
        return [self.assembly.features[at].name for at in features]

    def _inputs(self, history: bool) -> list[int]:
        """The two kinds take turns, so that a limit leaves some of each."""
        listed = list(enumerate(self.assembly.features))
        kinds = ([at for at, one in listed if one.history == kind] for kind in {False, history})
        return [at for at in chain(*zip_longest(*kinds)) if at is not None]


def importances(assembly: Assembly) -> list[Importance]:
    """Each input's share of what the splits gained, in the latest trees that started from no other model."""
    if (stage := assembly.stages.get("trees") or assembly.stages.get("own trees")) is None:
        return []
    student, gains = stage.state.student, Counter[tuple[int | None, str, bool]]()
    for at, gain in zip(student.inputs, student.trees.gains[0].tolist(), strict=True):
        feature = assembly.features[at]
        gains[feature.column, feature.part, feature.history] += gain
    return [Importance(*key, gain / gains.total()) for key, gain in gains.most_common() if gain]
