"""`crm predict`: scoring a table with a saved model, which stays as it is."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from crm.core.arrays import Floats
from crm.errors import CrmError
from crm.io.files import write_text
from crm.io.messages import counted
from crm.live.daily.classes import by_classes_of
from crm.live.daily.files import ABSENT_COLUMNS, File, later_file, novelties, sheet_for
from crm.live.daily.memory import Progress, TableMemory
from crm.live.daily.reach import Reach
from crm.live.daily.replay import Replay
from crm.live.forecasts import AS_HISTORY, ColumnsNeeded, Future, Origin
from crm.live.outputs import check_scores
from crm.live.predictions import Cells, as_csv
from crm.live.rows import NOT_DUE, TABLE, Mask, Rows
from crm.live.saving import load_state
from crm.live.state import ModelState
from crm.tables.axis import TimeAxis
from crm.tables.keys import TableKeys
from crm.tables.labels import BLANKS


class Scored(NamedTuple):
    csv: str
    notes: list[str]


def score_file(
    model: Path, path: Path | None, given: Mapping[str, Any], learn: bool, totals: bool, out: Path | None
) -> Scored:
    """Predict the rows that follow a saved model's last.

    Args:
        model: Its file.
        path: The table of those rows. Without one, they are the horizon of every group.
        given: Table keys in place of the model's.
        learn: Whether the table's labels are handed in as they fall due.
        totals: Whether to give each group's sum in place of its rows.
        out: Where to write the predictions, if anywhere.
    """
    if learn and (totals or path is None):
        raise CrmError("--learn needs a file with labels, and does not go with --totals.")
    if path and "horizon" in given:
        raise CrmError("Give a file of rows to forecast, or --horizon, but not both.")
    state = load_state(model)
    check_scores(out, model, path or model, (state.table and state.table.path) or None)
    if state.reader.kinds is None:
        raise CrmError("The model has seen no rows yet.")
    origin, notes, file = Origin(state, given), [], None
    by_steps = not totals and (learn or not _is_forecast(origin))
    if path:
        file = _read(state, path, origin.keys, needs_all_columns=by_steps or bool(state.recipe.classes))
        notes = [note for note in file.reading if not note.startswith(BLANKS)] + novelties(state, file)
        unseen = _are_unseen(origin, file)
    if file and path and by_steps:
        if _is_forecast(origin):
            origin.check_columns(file.lines)
        columns, predictions = _as_next_steps(state, file, path, learn, notes)
    else:
        future = origin.future_in(file) if file else _horizon(origin, model)
        predictions, answers = origin.answers(future)
        columns = origin.totals(future) if totals else origin.columns(future, predictions, answers)
        notes = [note for note in notes if not note.startswith(ABSENT_COLUMNS)] + origin.warnings(future)
    if file and (labelled := file.lines.labelled & unseen).any():
        labels = by_classes_of(state.recipe, file.recipe, file.lines).y
        notes.append(_score(state, predictions[labelled], labels[labelled], learn))
    scored = Scored(as_csv(columns), notes)
    if out:
        write_text(out, scored.csv)
    return scored


def _read(state: ModelState, path: Path, keys: TableKeys, needs_all_columns: bool) -> File:
    sheet, keys = sheet_for(state, path, keys)
    if needs_all_columns:
        for name in state.reader.kinds or ():
            if name not in keys.past:
                sheet[name]  # which says so if the column is absent
    return later_file(state, sheet, keys, "order")


def _are_unseen(origin: Origin, file: File) -> Mask:
    """False for a line before its group's last label, since the model may have learned its label."""
    lasts = np.full(len(file.groups), "NaT", "M8[us]")
    np.fmax.at(lasts, origin.known.group, origin.known.time)
    if _is_forecast(origin):  # a series has one row for each time
        return np.asarray(~(file.lines.time <= lasts[file.lines.group]))
    return np.asarray(~(file.lines.time < lasts[file.lines.group]))


def _is_forecast(origin: Origin) -> bool:
    """Whether later rows are steps of a series, which are all forecast from the last labels."""
    keys = origin.keys
    return bool(origin.grid and keys.time and (keys.horizon or keys.target == "number"))


def _horizon(origin: Origin, model: Path) -> Future:
    """If the user must fill in some columns first, write a template for those beside the `model`."""
    try:
        return origin.future()
    except ColumnsNeeded as needed:
        names = (model.with_name(f"{model.stem}-future{'' if at == 1 else f'-{at}'}.csv") for at in count(1))
        text = as_csv(needed.template)
        path = next(one for one in names if not one.exists() or one.read_bytes() == text.encode())
        write_text(path, text)
        command = shlex.join(["crm", "predict", str(model), str(path)])
        raise CrmError(
            f"The model needs these columns for the steps ahead: {needed.names}. {path} has a row for each "
            f"forecast. Fill them in there, and run: {command}\n{AS_HISTORY}"
        ) from None


def _as_next_steps(
    state: ModelState, file: File, path: Path, learn: bool, notes: list[str]
) -> tuple[Cells, Floats]:
    """The output and each line's prediction, as the model goes through them. It may add `notes`."""
    keys, lines = file.keys, by_classes_of(state.recipe, file.recipe, file.lines)
    if learn:
        _check_labels(state, file, path)
    else:
        lines = replace(lines, y=state.blank_rows(len(lines)).y)
    table = state.table = state.table or TableMemory(keys, None, Progress("order"), TimeAxis.of(file.habits))
    held = _before(state, table, lines)
    if keys.time and len(held) and lines.time.min() < (reached := np.datetime64(table.now(held), "us")):
        notes.append(
            f"Warning: the file starts before {table.axis.shown(reached)}, which the model has reached. "
            "The scores of the earlier rows have the benefit of hindsight."
        )
    replay = Replay(state, held + lines, file.groups, len(held))
    for _ in replay.run(explainer=file.explainer(state)):
        pass

    rows = state.rows[len(held) :]
    if learn and (rows.due == NOT_DUE).all():
        notes.append("Warning: none of the file's labels falls due before its last step, so none is learned.")
    order = lines.arrival.argsort()[rows.arrival].argsort()
    rows, reasons = rows[order], replay.reasons[len(held) :][order]
    predictions = state.recipe.interest.decide(rows.prediction, rows.answers)
    return replace(file, recipe=state.recipe).output(
        np.arange(len(rows)), predictions, rows.answers, reasons
    ), predictions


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
        score = f"The model made {counted(int(losses.sum()), 'error')} ({losses.mean():.2%})"
    else:
        score = f"The model had a mean {state.recipe.loss} error of {losses.mean():.4g}"
    how = "It did not learn from them. With --learn, it learns each label once that is known."
    if learn:
        how = "It learned each label once that was known."
    return f"{score} on the file's {counted(len(losses), 'label')}. {how}"
