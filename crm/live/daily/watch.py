"""Whether a model's columns still look as they did in training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats

WINDOW = 50  # rows, whose level, spread and blanks are held against those of such windows in training
MOST_WINDOWS = 400
FACTOR = 3.0  # by which a spread must lie outside all of training's
MORE_BLANKS = 0.3


class Watch(NamedTuple):
    usual: Floats  # (8, columns): what training's windows had

    @staticmethod
    def empty() -> "Watch":
        """One that has seen no rows yet."""
        return Watch(np.zeros((0, 0)))

    @staticmethod
    def of(x: Floats) -> "Watch":
        """For a model that was trained on the rows `x`."""
        size = min(WINDOW, len(x))
        firsts = np.linspace(0, len(x) - size, min(MOST_WINDOWS, -(-len(x) // size))).astype(np.int64)
        windows = x[firsts + np.arange(size)[:, None]]
        level, spread, blanks = _looks(windows)
        span = np.diff(_quantiles(np.concatenate(windows), 0.01, 0.99), axis=0)
        ranges = [extreme.reduce(look) for look in (level, spread) for extreme in (np.fmin, np.fmax)]
        return Watch(np.array([*ranges, span[0], blanks.mean(axis=0), blanks.max(axis=0)]))

    def missing(self, latest: Floats, names: Sequence[str]) -> list[str]:
        """The columns that were mostly filled, and have far more blanks in the `latest` rows."""
        *_, usual, most = self.usual
        gone = (usual < 0.5) & (np.isnan(latest).mean(axis=0) >= np.minimum(most + MORE_BLANKS, 1))
        return [name for name, flagged in zip(names, gone, strict=False) if flagged]

    def rescaled(self, latest: Floats, names: Sequence[str]) -> dict[str, str]:
        """How each column of numbers has changed its scale in the `latest` rows, if it has."""
        lowest, highest, narrowest, widest, span, *_ = self.usual
        level, spread, blanks = _looks(latest)
        reach = np.where(span > 0, span, np.where(highest != 0, abs(highest), np.inf))
        moved = (level < lowest - reach) | (level > highest + reach)
        stretched = (spread > FACTOR * np.maximum(widest, reach / 2)) | (spread < narrowest / FACTOR)
        return {
            name: (
                f"its median is {level[at]:.4g}, and was {lowest[at]:.4g} to {highest[at]:.4g}"
                if moved[at]
                else f"its spread is {spread[at]:.3g}, and was {narrowest[at]:.3g} to {widest[at]:.3g}"
            )
            for at, name in enumerate(names)
            if (moved[at] or stretched[at]) and blanks[at] <= 0.5
        }


def _looks(rows: Floats) -> tuple[Floats, Floats, Floats]:
    """Over the first axis: the median, the span of the middle 80%, and the share of blanks."""
    low, level, high = _quantiles(rows, 0.1, 0.5, 0.9)
    return level, high - low, np.isnan(rows).mean(axis=0)


def _quantiles(rows: Floats, *shares: float) -> Floats:
    """Over the first axis, leaving out blanks. NumPy's own would loop in Python over the other axes."""
    last = np.maximum((~np.isnan(rows)).sum(axis=0) - 1, 0)
    places = np.rint(np.multiply.outer(shares, last)).astype(np.int64)
    return np.take_along_axis(np.sort(rows, axis=0), places, axis=0)
