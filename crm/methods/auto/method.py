"""The method `auto`."""

from collections.abc import Sequence
from typing import Annotated

from crm.core.options import SomeOf, one_of
from crm.core.targets import Classes
from crm.learners.base import Learner
from crm.methods.auto.leader import add_leader
from crm.methods.auto.online import STEADY, add_macro_experts, add_plain_experts
from crm.methods.auto.stack import add_stacks
from crm.methods.base import Assembly, Method, Setting, Variant

RUNGS = {"features": "auto-features", "history": "auto-history", "regimes": "auto"}


class Auto(Method):
    """One predictor with no parameters, whatever the learners are."""

    name = "auto"
    targets = (Classes,)

    share: bool = False
    rungs: SomeOf[Annotated[str, one_of("rung", RUNGS)]] = ["regimes"]  # noqa: RUF012

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(RUNGS[rung], role="online", family=self.name) for rung in RUNGS if rung in self.rungs]

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        plain = add_plain_experts(setting.shape, assembly)
        experts = plain + add_macro_experts(setting.shape, assembly)
        add_stacks(
            assembly,
            setting.shape.target.scores,
            {"steady stack": STEADY, "plain stack": plain, "full stack": experts},
        )
        add_leader(assembly, column := assembly.new_columns("auto"), 1 << 62)
        columns = assembly.columns["steady stack"], assembly.columns["plain stack"], column
        return [at for rung, at in zip(RUNGS, columns, strict=True) if rung in self.rungs]


class Format1Auto(Auto):
    pass
