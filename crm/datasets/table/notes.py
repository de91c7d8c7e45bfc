"""Warnings of what would make a table's results meaningless."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Ints
from crm.core.stream import UNLABELLED

SAMPLE = 50_000  # rows that the one-column rules are tried on
BINS = 32
GIVES_AWAY, STRONG = 0.1, 0.45  # a rule's errors, as a share of those of the commonest label
EVIDENCE = 8  # the commonest label must make this many errors for that share to mean anything


def warn_of_leaks(columns: Mapping[str, NDArray[Any]], y: Ints) -> list[str]:
    """A note for each column that predicts the label suspiciously well on its own."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(y != UNLABELLED))[:SAMPLE]
    y = y[rows]
    baseline = len(y) - np.bincount(y).max()
    if baseline < EVIDENCE:
        return []
    errors = {name: _errors(_bins(values[rows], y), y) for name, values in columns.items()}
    notes = []
    for rank, name in enumerate(sorted(errors, key=errors.__getitem__)[:5]):
        score = (
            f"a rule on it alone gets {errors[name] / len(y):.1%} of the rows wrong, and the commonest label "
            f"{baseline / len(y):.1%}. Unless it is known before the label, leave it out of `features`."
        )
        if errors[name] <= GIVES_AWAY * baseline:
            notes.append(f"Warning: {name!r} all but gives the label away: {score}")
        elif errors[name] <= STRONG * baseline and rank == 0:
            notes.append(f"{name!r} is the strongest column: {score}")
    return notes


def warn_of_labels(y: Ints, groups: int) -> list[str]:
    """Warnings of labels, in the order of the rows, that make any error rate meaningless."""
    y = y[y != UNLABELLED]
    counts = np.bincount(y)
    if (counts == 1).sum() > max(EVIDENCE, len(counts) / 2):
        return [
            "Warning: most labels occur only once. If the label is a measurement, put its values into bins."
        ]
    if groups == 1 and len(y) > 2 * EVIDENCE and 1 < len(counts) == 1 + np.count_nonzero(np.diff(y)):
        return [
            "Warning: each label comes in one run. If the rows are sorted by label, any history looks useful."
        ]
    return []


def _bins(values: NDArray[Any], y: Ints) -> Ints:
    """A bin per category. Numbers are cut at quantiles and where each class begins, and NaN stands apart."""
    if values.dtype == object:
        codes: dict[str | None, int] = {}
        return np.array([codes.setdefault(value, len(codes)) for value in values])
    lowest = np.full(y.max() + 1, np.nan)
    np.fmin.at(lowest, y, values)
    return np.searchsorted(
        np.unique([*lowest, *np.sort(values)[:: max(10, len(y) // BINS)], np.nan]), values, "right"
    )


def _errors(bins: Ints, y: Ints) -> int:
    """Of predicting for each row the commonest label among the other rows of its bin. Ties are errors."""
    classes = y.max() + 1
    cells, counts = np.unique(bins * classes + y, return_counts=True)
    order = np.lexsort((-counts, cells // classes))
    owners, counts = (cells // classes)[order], counts[order]
    first = np.append(True, owners[1:] != owners[:-1])
    runner_up = np.append(np.where(first[1:], 0, counts[1:]), 0)
    return len(y) - int(counts[first & (counts - 1 > runner_up)].sum())
