"""The method `auto`."""

from collections.abc import Sequence

from crm.core.targets import Classes
from crm.learners.base import Learner
from crm.methods.auto.leader import add_leader
from crm.methods.auto.online import STEADY, add_macro_experts, add_plain_experts
from crm.methods.auto.stack import add_stacks
from crm.methods.base import Assembly, Method, Setting, Variant


class Auto(Method):
    """One predictor with no parameters, whatever the learners are."""

    name = "auto"
    targets = (Classes,)

    share: bool = False

    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        return [Variant(self.name, role="online")]

    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        experts = add_plain_experts(setting.shape, assembly) + add_macro_experts(setting.shape, assembly)
        add_stacks(assembly, setting.shape.target.scores, {"steady stack": STEADY, "full stack": experts})
        add_leader(assembly, column := assembly.new_columns("auto"), 1 << 62)
        return [column]


class Format1Auto(Auto):
    pass
