"""MACRO and WERM as they are, with the further distances that a simulated process allows."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import PrivateAttr, model_validator

from crm.core.blocks import Shape
from crm.core.options import one_of
from crm.datasets.processes.base import Realisation
from crm.distances import DistanceOptions
from crm.distances.base import Distance
from crm.distances.simulated import DetectedChanges, Known, LastLabels
from crm.methods.base import Method
from crm.methods.baselines import NoChange, Single
from crm.methods.macro import Macro
from crm.methods.werm import Werm

ORACLES = ("oracle", "change-points")
METRICS = (*ORACLES, "detected-changes", "last-labels")


class ProcessDistance(DistanceOptions):
    distance: Annotated[str, one_of("distance", (*METRICS, "label-share", "window"))]
    _truth: Realisation | None = PrivateAttr(default=None)

    @model_validator(mode="before")
    @classmethod
    def _window(cls, values: Any) -> Any:
        detects = isinstance(values, dict) and values.get("distance") == "detected-changes"
        return {"history": DetectedChanges.default_history, **values} if detects else values

    @property
    def distance_params(self) -> dict[str, Any]:
        return {} if self.distance in ORACLES else super().distance_params

    def knowing(self, truth: Realisation) -> Self:
        """The same method, whose oracles read this realisation's laws."""
        method = self.model_copy()
        method._truth = truth
        return method

    def distance_for(self, shape: Shape) -> Distance:
        _, laws, _, segments = self._truth or Realisation(
            np.zeros(0, np.int64), np.zeros((0, shape.target.scores))
        )
        match self.distance:
            case "oracle":
                return Known(shape, laws)
            case "change-points":
                return Known(shape, np.zeros((len(laws), 1)) if segments is None else segments[:, None])
            case "detected-changes":
                return DetectedChanges(shape, **self.distance_params)
            case "last-labels":
                return LastLabels(shape, **self.distance_params)
        return super().distance_for(shape)


class ProcessMacro(ProcessDistance, Macro):
    @model_validator(mode="after")
    def _exact(self) -> Self:
        if self.subroutine == "averaged":
            raise ValueError("`subroutine: averaged` needs a convex loss, and here it is the 0-1 loss")
        return self


class ProcessWerm(ProcessDistance, Werm):
    pass


METHODS: dict[str, type[Method]] = {kind.name: kind for kind in (Single, NoChange, ProcessMacro, ProcessWerm)}
