"""A model that a run has trained on a table, and scoring another table with it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, parts_of
from crm.datasets.table import TableSource
from crm.errors import CrmError
from crm.experiment.config import as_written
from crm.experiment.interest import interest_of
from crm.experiment.jobs import Kept
from crm.experiment.kinds.streams import Trained
from crm.live.daily.training import start_journal
from crm.live.inputs import ColumnMap
from crm.live.predictions import as_csv, prediction_columns
from crm.live.reading import (
    absent_note,
    as_labels,
    model_times,
    novelties,
    sheet_for,
    shown,
    source_for,
    with_blank_columns,
    with_labels,
)
from crm.live.recipe import checked
from crm.live.state import ModelState
from crm.streams.groups import Groups
from crm.streams.stream import UNLABELLED, Stream
from crm.tables.rows import LoadedTable, read_rows
from crm.tables.streams import members_of, whole_stream


def trained_model(
    source: TableSource, table: LoadedTable, groups: Groups, kept: Kept, trained: Mapping[str, Trained]
) -> ModelState:
    """The model that a run has trained, which knows how to read its table and remembers the last rows.

    Args:
        source: The table's keys.
        table: As it was read.
        groups: Its streams.
        kept: The method, and how many rows can still get their labels.
        trained: What the run handed back for each stream.
    """
    whole, size = groups.whole, len(groups.whole.y)
    method, target = as_written(kept.method), source.target
    recipe = checked(whole.classes, method, "sgd", target, whole.loss, source.scale, kept.rows, whole.name, 0)
    state = ModelState(replace(recipe, interest=interest_of(source, whole)), ColumnMap(table.kinds))
    state.groups_of(whole)
    state.tickets.skip(whole.steps, size)
    streams: Mapping[str, tuple[Stream, Ints]] = {whole.name: (whole, np.arange(size))}
    apart = bool(source.group) and not state.shares
    predictions, answers = np.empty(size), np.empty((size, recipe.target.scores))
    for name, (stream, rows) in (members_of(whole, source.step) if apart else streams).items():
        lane = state.lanes[state.groups[name] if apart else 0]
        if name in trained:
            lane.engine, outcome = trained[name].engine, trained[name].outcome
            lane.hold_later(stream, rows, source.step, size - kept.rows)
        else:  # a run leaves out a group that has no labels yet
            outcome = lane.follow(stream, rows, source.step, size - kept.rows)
        predictions[rows], answers[rows] = outcome.predictions, outcome.answers
    start_journal(state, source, table, (whole, whole_stream(table, source)[1]), (predictions, answers))
    return state


def trained_predictions(
    source: TableSource, table: LoadedTable, whole: Stream, trained: Mapping[str, Trained]
) -> str:
    """What the run's method said of each row when it came, as CSV. The arguments are `trained_model`'s."""
    rows = whole_stream(table, source)[1].take(np.concatenate([one.rows for one in trained.values()]))
    predictions = np.concatenate([one.outcome.predictions for one in trained.values()])
    answers = np.concatenate([one.outcome.answers for one in trained.values()])
    groups = table.group_names if source.group else ()
    return as_csv(prediction_columns(rows, groups, whole.classes, predictions, answers))


class ScoredFile(NamedTuple):
    csv: str
    notes: list[str]


def score_table(state: ModelState, path: Path, keys: Mapping[str, Any], learn: bool) -> ScoredFile:
    """Predict a table's rows as the steps that follow a model's last.

    Args:
        state: The model's. It moves on, and is not to be saved.
        path: The table.
        keys: Table keys in place of the model's.
        learn: Whether the table's labels are handed in as they fall due.
    """
    source, kinds = source_for(state, path, keys), state.columns.kinds
    if kinds is None:
        raise CrmError("The model has seen no rows yet.")
    sheet = sheet_for(state, source)
    absent = [] if state.recipe.classes else [name for name in kinds if not sheet.find(name)]
    table = read_rows(source, kinds, sheet=with_blank_columns(sheet, absent))
    stream, rows = whole_stream(table, source)
    labels = as_labels(rows.y, rows.classes, state)
    if learn and not rows.labelled.any():
        raise CrmError(f"--learn needs labels, and {path} has none in the column {source.label!r}.")
    if learn and rows.classes and (new := rows.y[np.isnan(labels) & (rows.y != UNLABELLED)]).size:
        raise CrmError(
            f"The model cannot learn the label {rows.classes[new[0]]!r}. It knows {state.recipe.classes}; "
            "give all labels to --classes when you save it."
        )
    notes = [note for note in table.notes if "blank label" not in note] + novelties(state, stream)
    if absent:
        notes.append(absent_note(absent))
    if stream.starts is not None:
        ends = model_times(state, stream)
        if (early := stream.starts[parts_of(stream.edges)] < ends).any():
            notes.append(
                f"Warning: the file starts before {shown(ends[early][0])}, which the model has reached."
            )
    stream = with_labels(stream, labels if learn else np.full_like(labels, np.nan), state)
    if learn and (stream.due("delayed" if source.knows_delays else "immediate") == stream.steps).all():
        notes.append("Warning: none of the file's labels falls due before its last step, so none is learned.")
    predictions, answers = state.follow(stream, source.step)
    if (labelled := rows.labelled).any():
        notes.append(_score(state, predictions[labelled], labels[labelled], learn))
    groups = table.group_names if source.group else ()
    return ScoredFile(as_csv(prediction_columns(rows, groups, stream.classes, predictions, answers)), notes)


def _score(state: ModelState, predictions: Floats, labels: Floats, learn: bool) -> str:
    losses = state.recipe.target.loss(predictions, labels)
    if state.recipe.classes:
        score = f"{losses.sum():,.0f} errors ({losses.mean():.2%})"
    else:
        score = f"A mean {state.recipe.loss} error of {losses.mean():.4g}"
    how = (
        "each learned when it was due"
        if learn
        else "which were not handed in; --learn does that when they are due"
    )
    return f"{score} on the file's {len(losses):,} labels, {how}."
