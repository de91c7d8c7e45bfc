"""The methods that a config can run on tasks."""

from typing import Annotated, Any, ClassVar

from pydantic import ConfigDict, Field

from crm.core.options import Options, SomeOf, one_of
from crm.methods.base import Variant

FAMILY_KEYS = {"finite": {"hypotheses"}, "linear": set(), "network": {"hidden"}}
DISTANCES = ("discrepancy", "labelled", "unlabelled")


class TaskMethod(Options):
    model_config = ConfigDict(defer_build=True)  # so that other kinds of experiment start no slower

    name: ClassVar[str]

    family: SomeOf[Annotated[str, one_of("family", FAMILY_KEYS)]] = Field(
        default=["linear"], description="The Gibbs predictors: finite, linear or network."
    )
    eta: float | None = Field(default=None, gt=0, le=1e9, description="The weight of a task's mean loss.")
    hypotheses: int = Field(default=32, ge=2, le=4096, description="The size of the finite class.")
    hidden: int = Field(default=16, ge=1, le=256, description="The network's hidden units.")

    def _params(self, family: str) -> dict[str, Any]:
        return {
            "method_params": self.model_dump(include={"eta"}, exclude_none=True),
            "learner_params": self.model_dump(include=FAMILY_KEYS[family]),
        }

    def variants(self) -> list[Variant]:
        return [Variant(self.name, family, None, None, **self._params(family)) for family in self.family]


class IndependentMethod(TaskMethod):
    """Each task alone, from the prior."""

    name = "independent"


class PooledMethod(TaskMethod):
    """One predictor, fitted to all samples so far."""

    name = "pooled"


class MtlabMethod(TaskMethod):
    """One online learner across the boundaries between tasks."""

    name = "mtlab"


class MtlabMsMethod(TaskMethod):
    """MTLAB on each of several sequences of similar tasks."""

    name = "mtlab-ms"

    distance: Annotated[str, one_of("task distance", DISTANCES)] = Field(
        default="labelled", description="discrepancy (simulated tasks only), labelled or unlabelled."
    )
    thresholds: Annotated[SomeOf[Annotated[float, Field(ge=0, le=1)]], Field(max_length=200)] = Field(
        default=[0.3], description="How far a task may be from its sequence's first. Each gives a result."
    )

    def variants(self) -> list[Variant]:
        return [
            Variant(self.name, family, self.distance, threshold, **self._params(family))
            for family in self.family
            for threshold in self.thresholds
        ]


METHODS: dict[str, type[Options]] = {
    method.name: method for method in (IndependentMethod, PooledMethod, MtlabMethod, MtlabMsMethod)
}
