"""A table's classes are those that the model was made with, and any other that one of its rows has."""

from dataclasses import replace

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.live.checkpoints import Checkpoint
from crm.live.daily.memory import Receipt
from crm.live.recipe import Recipe
from crm.live.rows import Rows
from crm.live.state import ModelState
from crm.streams.labels import position_among
from crm.streams.stream import UNLABELLED

ENOUGH = 20_000  # labelled rows, or half of all, from which a model may start again for a new class


def by_classes_of(new: Recipe, old: Recipe, rows: Rows) -> Rows:
    """A copy of `rows`, whose labels and answers go by the classes of `old`, with those of `new`."""
    rows = rows[np.arange(len(rows))]
    if new.classes == old.classes:
        return rows
    places = _places(new, old)
    return replace(
        rows,
        y=places[rows.y],
        prediction=_renumbered(rows.prediction, places),
        baseline=_renumbered(rows.baseline, places),
        answers=_rearranged(rows.answers, places, new),
    )


def without_unused_classes(state: ModelState, recipe: Recipe, rows: Rows) -> Recipe:
    """A later class goes again once no row has it, as after a mended typing error."""
    forgetful = state.table is not None and state.table.progress.forgotten is not None
    kept = [
        label
        for label in recipe.later_classes
        if (rows.y == position_among(recipe.classes, label)).any()
        or (forgetful and label in state.recipe.later_classes)
    ]
    return recipe.with_later_classes(kept)


def can_start_again(state: ModelState) -> bool:
    """Whether the model holds enough rows that it would lose little by learning only from those."""
    rows = state.rows
    return bool(rows.has_cells.sum() >= min(ENOUGH, state.count / 2) and rows.has_cells[rows.noted].all())


def start_again(state: ModelState, recipe: Recipe, rows: Rows) -> None:
    """Give the model the classes of `recipe`, for which it needs fresh engines that replay its `rows`."""
    assert state.table is not None
    places = _places(recipe, state.recipe)
    state.table.receipts = {
        digest: Receipt(
            one.lines, _renumbered(one.predictions, places), _rearranged(one.answers, places, recipe)
        )
        for digest, one in state.table.receipts.items()
        if (_renumbered(one.predictions, places) != UNLABELLED).all()
    }
    state.recipe, first = recipe, int(rows.step[0])
    groups = state.checkpoints[0].groups if state.checkpoints else len(state.groups)
    state.checkpoints = [Checkpoint(first, groups)]


def _places(new: Recipe, old: Recipe) -> Ints:
    """Where each old class is among the new, followed by UNLABELLED, which an index of -1 picks."""
    return np.array([*(position_among(new.classes, label) for label in old.classes or ()), UNLABELLED])


def _renumbered(predictions: Floats, places: Ints) -> Floats:
    return np.where(np.isnan(predictions), np.nan, places[np.nan_to_num(predictions).astype(np.int64)])


def _rearranged(answers: Floats, places: Ints, new: Recipe) -> Floats:
    """A class that came later had no chance in an earlier answer."""
    found = np.zeros((len(answers), len(new.classes or ()) + 1))
    found[:, places[:-1]] = answers
    return found[:, :-1].copy()
