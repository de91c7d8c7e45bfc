"""The method `auto`."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from crm.core.options import SomeOf, one_of
from crm.learners.base import Learner
from crm.methods.auto.builder import Builder, importances
from crm.methods.auto.direct import add_takeover
from crm.methods.auto.experts import builder_for
from crm.methods.base import Assembly, Cost, Importance, Method, Setting, Size, Variant
from crm.methods.intervals import add_intervals
from crm.streams.stream import Scale

RUNGS = {"features": "auto-features", "history": "auto-history", "regimes": "auto"}  # and their results
WITH_HISTORY = ("history", "regimes")
SECONDS_PER_ROW = {"features": 4e-5, "history": 6e-5, "regimes": 7e-5}  # roughly, for a narrow table
ADAPTIVE = "auto-adaptive"  # the further result of `follow_runs: false`


class Auto(Method):
    """One predictor with no parameters, whatever the learners are."""

    name = "auto"
    version = 3

    share: bool = Field(default=True, description="One model over all groups, or with false one for each.")
    rungs: SomeOf[Annotated[str, one_of("rung", RUNGS)]] = Field(
        default=["regimes"], description="What it may use: a row's features, history too, or MACRO as well."
    )
    follow_runs: bool = Field(
        default=True,
        description="With false, the rung `features` has only learners that cannot follow a run of labels. "
        "A further result, `auto-adaptive`, then has the others too.",
    )

    def _results(self) -> dict[str, str]:
        """The expert that gives each result."""
        found = {name: rung for rung, name in RUNGS.items() if rung in self.rungs}
        if self.follow_runs or "features" not in self.rungs:
            return found
        return {ADAPTIVE: "features adaptive"} | found | {RUNGS["features"]: "features without runs"}

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        params = self.model_dump(exclude_defaults=True, exclude={"rungs"})
        return [
            Variant(name, method_params=params, role="online", family=self.name) for name in self._results()
        ]

    def scale(self, asked: Scale) -> Scale:
        return "robust"

    @property
    def shares_groups(self) -> bool:
        return self.share

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        experts = list(self._results().values())
        builder = self.builder(setting, assembly)
        builder.add_experts(top=[rung for rung in RUNGS if rung in self.rungs][-1])
        if ADAPTIVE in self._results():
            builder.add_features_without_runs()
            builder.mix("features adaptive", ["features", "features without runs"], [])
        add_intervals(setting, assembly, experts)
        add_takeover(assembly, [name for name in experts if name in WITH_HISTORY])
        return [assembly.experts[name] for name in experts]

    def builder(self, setting: Setting, assembly: Assembly) -> Builder:
        return builder_for(setting.shape, assembly, outlook=setting.outlook)

    def cost(self, size: Size, learners: Sequence[Learner]) -> Cost | None:
        seconds = max(SECONDS_PER_ROW[rung] for rung in self.rungs) * size.rows
        return Cost(seconds, "The time of `auto` grows with the rows, so try fewer of those.")

    def importances(self, assembly: Assembly) -> list[Importance]:
        return importances(assembly)
