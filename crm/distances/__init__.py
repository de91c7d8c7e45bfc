"""Distances between the histories of two steps."""

from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from crm.core.options import Options, check_name
from crm.core.plugins import imported, is_import_path
from crm.distances.base import Distance
from crm.distances.bottleneck import Bottleneck
from crm.distances.label_share import LabelMean, LabelShare
from crm.distances.plugin import PluginDistance
from crm.distances.window import Window
from crm.engine.blocks import Shape
from crm.engine.targets import Target

DISTANCES: dict[str, type[Distance]] = {
    "label-share": LabelShare,
    "label-mean": LabelMean,
    "bottleneck": Bottleneck,
    "window": Window,
}

_MISMATCHES = {
    "classes": "is for numbers; use label-share",
    "numbers": "is for classes; use label-mean or window",
}
_SCHEMA: dict[str, Any] = {"anyOf": [{"enum": list(DISTANCES)}, {"pattern": "[.:]"}]}


def _known(name: Any) -> Any:
    if not is_import_path(name):
        return check_name("distance", DISTANCES, name)
    imported(name)
    return name


class DistanceOptions(Options):
    """The keys by which a method names its distance."""

    distance: Annotated[str, BeforeValidator(_known), Field(json_schema_extra=_SCHEMA)] = Field(
        description="label-share, label-mean, bottleneck, window or an import path."
    )
    history: int | None = Field(
        default=None, ge=1, le=10_000, description="How many batches or steps the distance looks back."
    )
    empty_cost: float | None = Field(
        default=None, ge=0, description="For bottleneck, the cost of a class that only one side has."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.empty_cost is not None and DISTANCES.get(self.distance) is not Bottleneck:
            raise ValueError(f"empty_cost applies to the distance bottleneck, not to {self.distance}")
        if self.history is None:
            object.__setattr__(self, "history", DISTANCES.get(self.distance, Distance).default_history)
        return self

    @property
    def distance_params(self) -> dict[str, Any]:
        return self.model_dump(include={"history", "empty_cost"}, exclude_none=True)

    def distance_objection(self, target: Target) -> str | None:
        if isinstance(target, DISTANCES.get(self.distance, Distance).targets):
            return None
        return f"the distance {self.distance} {_MISMATCHES[target.kind]}"

    def distance_for(self, shape: Shape) -> Distance:
        make: Any = DISTANCES.get(self.distance, partial(PluginDistance, self.distance))
        distance: Distance = make(shape, **self.distance_params)
        return distance
