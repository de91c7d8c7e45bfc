"""Which experts `auto` has. Each rung ends in an expert of its own name, and builds on the one below."""

from collections.abc import Collection
from typing import cast

from crm.core.arrays import Ints
from crm.distances import LabelMean, LabelShare
from crm.engine.assembly import Assembly
from crm.engine.blocks import Shape
from crm.engine.maturing import MATURING, Maturing
from crm.engine.side_by_side import SideBySide
from crm.engine.targets import Numbers
from crm.features import recent_labels, seasons
from crm.features.entities import add_entities
from crm.features.labels import ClassLabels, NumberLabels
from crm.learners.trees import Plan
from crm.methods.auto.builder import Builder
from crm.methods.auto.direct import DIRECT, add_direct
from crm.methods.auto.link import ClassLink, NumberLink
from crm.methods.auto.mixed_targets import ClassMix, NumberMix
from crm.methods.auto.online import STEADY, add_macro_experts, add_plain_experts
from crm.methods.auto.resting import let_rest
from crm.methods.auto.simple import GROUP_EXPERTS, GROUP_LIFT, add_group_shares, add_sums
from crm.methods.auto.stack import add_stacks
from crm.methods.auto.value_shares import VALUE_SHARES, add_value_shares
from crm.streams.outlook import ONE_STEP, Outlook

MOST_CLASSES = 10  # for which there are features, and with them trees, regressions and corrections
EVER = 100_000  # labels, as the memory of a regression that is not meant to follow a drift
NUMBER_PLAN = Plan(rounds=100, depth=5, rate=0.13, features=32)


class ClassBuilder(Builder):
    mix_type = ClassMix
    label_distance = LabelShare

    def add_experts(self, top: str) -> None:
        shape, assembly, classes = self.shape, self.assembly, self.shape.target.scores
        plain = add_plain_experts(shape, assembly)
        add_stacks(assembly, classes, {"steady stack": STEADY, "plain stack": plain})
        add_group_shares(assembly, classes)
        few = classes <= MOST_CLASSES

        if few:
            self.features()
            own, with_history = self._add_fitted_experts(history=top != "features")
        else:
            add_value_shares(assembly, shape)
            own, with_history = [VALUE_SHARES], []
        experts = ["steady stack", "group shares", *own]
        self.mix("features", ["steady stack"], experts, stand_in="own trees")
        assembly.add(MATURING, Maturing(classes, self.outlook.reported))
        if top == "features":
            return

        experts += [*GROUP_EXPERTS[1:], *with_history]
        stand_in = "entity trees" if "entity trees" in experts else "trees"
        self.mix("blend", ["plain stack", "latest label"], experts, stand_in=stand_in)
        corrections = self.single_corrections("blend") if few else []
        self.rung("history", corrections, steady="features")
        if top == "history":
            return

        first = len(assembly.stages)
        macro = add_macro_experts(shape, assembly)
        add_stacks(assembly, classes, {"full stack": plain + macro}, stage="full stack")
        regimes = ["full stack", *(self.macro_corrections("blend") if few else [])]
        self.rung("regimes", corrections + regimes, steady="features")
        let_rest(assembly, shape.target, first, regimes, stand_in="history")

    def _add_fitted_experts(self, history: bool) -> tuple[list[str], list[str]]:
        """Regressions and trees. Returns the names of those without history, and of those with it."""
        plan, with_history = self._plan(), []
        if history:
            self.regression("regression", GROUP_LIFT, memory=5000, penalty=20)
        own = _own_experts(self, GROUP_LIFT, plan, group_rate=0.2)
        if history:
            self.trees({"trees": GROUP_LIFT, "boosted": "regression"}, plan._replace(newest=1.5))
            forests, with_history = ["own trees", "trees"], ["regression", "trees", "boosted"]
            if self.outlook.entities:
                self.entity_trees("entity trees", GROUP_LIFT, plan._replace(newest=1.5))
                forests.append("entity trees")
                with_history.append("entity trees")
            self.assembly.add("all trees", SideBySide(forests))
        return own, with_history

    def add_features_without_runs(self) -> None:
        first = ["neighbours", VALUE_SHARES]
        if self.shape.target.scores <= MOST_CLASSES:
            self.trees({"own boosted": "own regression"}, self._plan(), history=False)
            first = ["own regression", "own trees", "own boosted"]
        self.mix("features without runs", first, ["group shares"], stand_in="own trees")

    def _plan(self) -> Plan:
        rounds = 90 if self.shape.target.scores <= 3 else 45
        return Plan(rounds, depth=4, rate=7.2 / rounds)

    def labels(self, history: bool = True) -> ClassLabels:
        return ClassLabels(self.shape.target.outputs)

    def link(self, bases: Ints, first: int, history: bool) -> ClassLink:
        return ClassLink(bases, first, self.shape.target.outputs)

    def recent_labels(self) -> None:
        recent_labels.add_recent_classes(self.assembly, self.labels())
        add_entities(self.assembly, self.shape, self.outlook.entities, self.shape.target.scores)


class NumberBuilder(Builder):
    mix_type = NumberMix
    label_distance = LabelMean

    def add_experts(self, top: str) -> None:
        self.features()
        plan = NUMBER_PLAN
        experts = _own_experts(self, "whole level", plan, group_rate=0.05)
        self.mix("features", ["whole level", "own regression"], experts)
        if top == "features":
            return

        forecasts = recent_labels.FORECASTS | seasons.forecasts()
        add_sums(self.assembly, self.labels(), forecasts)
        self.mix("steady", ["latest label"], ["level", *forecasts, "features"])
        self.regression("regression", "level", memory=3000, penalty=50)
        self.regression("fast regression", "level", memory=300, penalty=30)
        self.trees({"trees": "level", "boosted": "steady"}, plan._replace(newest=1.5))
        add_direct(self.assembly, self.shape, self.outlook, self._squared, stand_in="steady")
        experts = ["latest label", "features", "regression", "fast regression", "trees", "boosted"]
        self.mix("blend", ["steady", DIRECT], experts)
        corrections = self.single_corrections("blend")
        self.rung("history", corrections, steady="steady")
        if top == "history":
            return

        first = len(self.assembly.stages)
        regimes = self.macro_corrections("blend")
        self.rung("regimes", corrections + regimes, steady="steady")
        let_rest(self.assembly, self.shape.target, first, regimes, stand_in="history")

    def add_features_without_runs(self) -> None:
        self.mix("features to boost", ["whole level", "own regression"], ["own trees"])
        self.trees({"own boosted": "features to boost"}, NUMBER_PLAN, history=False)
        self.mix(
            "features without runs", ["features to boost"], ["own boosted", "own regression", "own trees"]
        )

    def labels(self, history: bool = True) -> NumberLabels:
        return NumberLabels(self.assembly.experts["level" if history else "whole level"])

    def link(self, bases: Ints, first: int, history: bool) -> NumberLink:
        return NumberLink(bases, first, self.labels(history), self._squared)

    @property
    def _squared(self) -> bool:
        return cast(Numbers, self.shape.target).squared

    def recent_labels(self) -> None:
        self.assembly.new_experts("level", "whole level")
        recent_labels.add_recent_numbers(self.assembly, self.labels())
        add_entities(self.assembly, self.shape, self.outlook.entities, classes=0)


def _own_experts(build: Builder, base: str, plan: Plan, group_rate: float) -> list[str]:
    """Those on the row's own columns and the calendar."""
    build.regression("own regression", base, memory=EVER, penalty=4, history=False)
    build.trees({"own trees": base}, plan, history=False)
    build.by_group("group model", "own regression", group_rate, history=False)
    return ["own regression", "own trees", "group model"]


_BUILDERS: dict[str, type[Builder]] = {"classes": ClassBuilder, "numbers": NumberBuilder}


def builder_for(
    shape: Shape, assembly: Assembly, without: Collection[str] = (), outlook: Outlook = ONE_STEP
) -> Builder:
    return _BUILDERS[shape.target.kind](shape, assembly, without, outlook)
