"""`crm predict`: scoring a table with a saved model, which stays as it is."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.errors import CrmError
from crm.io.files import write_text
from crm.live.daily.classes import by_classes_of
from crm.live.daily.files import File, keys_for, later_file, novelties, sheet_for
from crm.live.daily.memory import Progress, TableMemory
from crm.live.daily.reach import Reach
from crm.live.daily.replay import Replay
from crm.live.outputs import check_scores
from crm.live.predictions import as_csv
from crm.live.rows import NOT_DUE, TABLE, Rows
from crm.live.saving import load_state
from crm.live.state import ModelState
from crm.tables.axis import TimeAxis


class Scored(NamedTuple):
    csv: str
    notes: list[str]


def score_file(model: Path, path: Path, given: Mapping[str, Any], learn: bool, out: Path | None) -> Scored:
    """Predict a table's rows as the steps that follow a saved model's last.

    Args:
        model: Its file.
        path: The table.
        given: Table keys in place of the model's.
        learn: Whether the table's labels are handed in as they fall due.
        out: Where to write the predictions, if anywhere.
    """
    state = load_state(model)
    check_scores(out, model, path, (state.table and state.table.path) or None)
    if state.reader.kinds is None:
        raise CrmError("The model has seen no rows yet.")
    sheet, keys = sheet_for(state, path, keys_for(state, given))
    for name in state.reader.kinds if state.recipe.classes else ():
        sheet[name]  # which says so if the column is absent
    file = later_file(state, sheet, keys, "order")
    lines = by_classes_of(state.recipe, file.recipe, file.lines)
    labels = lines.y.copy()
    if learn:
        _check_labels(state, file, path)
    else:
        lines.y = state.blank_rows(len(lines)).y
    notes = [note for note in file.reading if "blank label" not in note] + novelties(state, file)
    table = state.table = state.table or TableMemory(keys, None, Progress("order"), TimeAxis.of(file.habits))
    held = _before(state, table, lines)
    if keys.time and len(held) and lines.time.min() < (reached := np.datetime64(table.now(held), "us")):
        notes.append(
            f"Warning: the file starts before {table.axis.shown(reached)}, which the model has reached."
        )
    for _ in Replay(state, held + lines, file.groups, len(held)).run():
        pass

    rows = state.rows[len(held) :]
    if learn and (rows.due == NOT_DUE).all():
        notes.append("Warning: none of the file's labels falls due before its last step, so none is learned.")
    order = lines.arrival.argsort()[rows.arrival]
    predictions, labelled = (
        state.recipe.interest.decide(rows.prediction, rows.answers),
        file.lines.labelled[order],
    )
    if labelled.any():
        notes.append(_score(state, predictions[labelled], labels[order][labelled], learn))
    scored = Scored(
        as_csv(replace(file, recipe=state.recipe).output(order, predictions, rows.answers)), notes
    )
    if out:
        write_text(out, scored.csv)
    return scored


def _check_labels(state: ModelState, file: File, path: Path) -> None:
    if not file.lines.labelled.any():
        raise CrmError(f"--learn needs labels, and {path} has none in the column {file.keys.label!r}.")
    if new := file.recipe.later_classes[len(state.recipe.later_classes) :]:
        raise CrmError(
            f"The model cannot learn the label {new[0]!r} here. It knows {state.recipe.classes}, and "
            "`crm update` teaches it more. Or give all labels to --classes when you save it."
        )


def _before(state: ModelState, table: TableMemory, lines: Rows) -> Rows:
    """The held rows, without those from the future whose place the file's `lines` take.

    Those are the rows from the file's start on, if none has a label or only one with a mistyped date does.
    """
    rows, movable = state.rows, Reach(state, table).first_movable
    later = np.flatnonzero(rows.time[movable:] >= lines.time.min())
    stop = rows.position_of(rows.step[movable + later[0]]) if len(later) else len(rows)
    past = rows.labelled & (rows.origin == TABLE) & (table.moments(rows) <= table.now(rows))
    return rows[np.arange(len(rows) if past[stop:].any() else stop)]


def _score(state: ModelState, predictions: Any, labels: Any, learn: bool) -> str:
    losses = state.recipe.target.loss(predictions, labels)
    if state.recipe.classes:
        score = f"{losses.sum():,.0f} errors ({losses.mean():.2%})"
    else:
        score = f"A mean {state.recipe.loss} error of {losses.mean():.4g}"
    how = "which were not handed in; --learn does that when they are due"
    if learn:
        how = "each learned when it was due"
    return f"{score} on the file's {len(losses):,} labels, {how}."
