"""The method `auto`."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from crm.core.options import SomeOf, one_of
from crm.learners.base import Learner
from crm.methods.auto.builder import Builder, importances
from crm.methods.auto.experts import builder_for
from crm.methods.base import Assembly, Importance, Method, Setting, Variant
from crm.methods.intervals import add_intervals
from crm.streams.stream import Scale

RUNGS = {"features": "auto-features", "history": "auto-history", "regimes": "auto"}  # and their results


class Auto(Method):
    """One predictor with no parameters, whatever the learners are."""

    name = "auto"
    version = 2

    share: bool = Field(default=True, description="One model over all groups, or with false one for each.")
    rungs: SomeOf[Annotated[str, one_of("rung", RUNGS)]] = Field(
        default=["regimes"], description="What it may use: a row's features, history too, or MACRO as well."
    )

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        params = {} if self.share else {"share": False}
        names = (name for rung, name in RUNGS.items() if rung in self.rungs)
        return [Variant(name, method_params=params, role="online", family=self.name) for name in names]

    def scale(self, asked: Scale) -> Scale:
        return "robust"

    @property
    def shares_groups(self) -> bool:
        return self.share

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        rungs = [rung for rung in RUNGS if rung in self.rungs]
        self.builder(setting, assembly).add_experts(top=rungs[-1])
        add_intervals(setting, assembly, rungs)
        return [assembly.experts[rung] for rung in rungs]

    def builder(self, setting: Setting, assembly: Assembly) -> Builder:
        return builder_for(setting.shape, assembly)

    def importances(self, assembly: Assembly) -> list[Importance]:
        return importances(assembly)
