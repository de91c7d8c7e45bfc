"""The user's own simulated process, named by its import path."""

import numpy as np

from crm.core.plugins import Imported, blaming
from crm.datasets.processes.base import MAX_CLASSES, Process, Realisation
from crm.errors import CrmError


class PluginProcess(Imported, Process):  # type: ignore[override]
    """An object whose `sample(random, steps)` returns labels, their laws, and perhaps features."""

    needs = ("sample",)

    def sample(self, random: np.random.Generator, steps: int) -> Realisation:
        own = self.made()
        with blaming(self.path):
            drawn = own.sample(random, steps)
        try:
            labels, laws, *more = (np.array(part, np.float64) for part in drawn)
            (features,) = more if more else (None,)
        except (TypeError, ValueError):
            raise self._refusal("(labels, laws) or (labels, laws, features), as arrays of numbers") from None
        if laws.ndim != 2 or len(laws) != steps or not 2 <= laws.shape[1] <= MAX_CLASSES:
            raise self._refusal(f"laws of shape ({steps}, classes), with 2 to {MAX_CLASSES} classes")
        if not (laws.min() >= 0 and abs(laws.sum(axis=1) - 1).max() < 1e-6):
            raise self._refusal("laws whose rows are probabilities that sum to 1")
        if labels.shape != (steps,) or not np.isin(labels, np.arange(laws.shape[1])).all():
            raise self._refusal(f"{steps} labels from 0 to {laws.shape[1] - 1}")
        if features is not None and not (features.shape[:-1] == (steps,) and np.isfinite(features).all()):
            raise self._refusal(f"finite features of shape ({steps}, columns)")
        return Realisation(labels.astype(np.int64), laws, features)

    def _refusal(self, wanted: str) -> CrmError:
        return CrmError(f"{self.path}: `sample` must return {wanted}.")
