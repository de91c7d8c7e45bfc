"""A model that was trained on a table, and scoring another table with it."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from crm.core.arrays import Floats
from crm.core.groups import Groups
from crm.core.stream import UNLABELLED, Feedback, Stream
from crm.core.targets import HIGH, LOW
from crm.datasets.labels import typed
from crm.datasets.table.rows import LoadedTable, Observations, read_rows
from crm.datasets.table.source import TableSource
from crm.datasets.table.streams import whole_stream
from crm.errors import CrmError
from crm.experiment.checking import Checker
from crm.experiment.config import as_written
from crm.experiment.document import Document
from crm.experiment.jobs import Kept
from crm.experiment.kinds.streams import Trained
from crm.experiment.summary import as_text
from crm.features.columns import named
from crm.features.encoding import FREE
from crm.live.lane import ROW
from crm.live.model import OnlineModel

NO_COLUMN = "(no label)"  # for a model that was never told where a table has its labels


def check_target(target: Path, inputs: Sequence[Path]) -> None:
    if target.is_dir():
        raise CrmError(f"{target} is a folder. Name a file.")
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise CrmError(f"Writing {target} would overwrite an input. Name another file.")


def trained_model(
    source: TableSource, table: LoadedTable, groups: Groups, kept: Kept, trained: Mapping[str, Trained]
) -> OnlineModel:
    """The model that a run has trained, with the keys that read its table."""
    whole = groups.whole
    model = OnlineModel(
        whole.classes,
        as_written(kept.method),
        target="number" if whole.classes is None else "class",
        loss=whole.loss,
        features=table.kinds,
        scale=source.scale,
        patience=kept.rows,
        name=whole.name,
    )
    streams = [whole] if model._shares else groups.members
    names = whole.group_names if model._shares else [member.name for member in streams]
    for name in names if source.group else [""]:
        model._number(name)
    for lane, stream in zip(model._lanes, streams, strict=True):
        lane.engine = trained[stream.name].engine
        lane.hold(stream, trained[stream.name].rows, kept.feedback)
        lane.held = lane.held[lane.held[:, ROW] >= len(whole.y) - kept.rows]
    model._tickets.skip(whole.steps, len(whole.y))
    keys = source.model_dump(mode="json", exclude={"path", "sheet", "classes"}, exclude_defaults=True)
    ends = {member.name: str(member.starts[-1]) for member in groups.members if member.starts is not None}
    model._table = {"keys": keys | {"classes": whole.classes}, "habits": table.habits, "ends": ends}
    return model


def trained_predictions(
    source: TableSource, table: LoadedTable, whole: Stream, trained: Mapping[str, Trained]
) -> str:
    """What the run's method said of each row when it came, as CSV."""
    rows = whole_stream(table, source)[1].take(np.concatenate([one.rows for one in trained.values()]))
    predictions, answers = (np.concatenate([one.outcome[at] for one in trained.values()]) for at in (0, 1))
    return as_csv(rows, table.group_names if source.group else (), whole.classes, predictions, answers)


def as_csv(
    rows: Observations,
    groups: Sequence[str],
    classes: Sequence[Any] | None,
    predictions: Floats,
    answers: Floats,
) -> str:
    """One line per row, in the file's order."""
    columns: dict[str, Any] = {"row": rows.positions + 1}
    if rows.ids is not None:
        columns["id"] = [as_text(name) for name in rows.ids]
    if groups:
        columns["group"] = np.array([as_text(name) for name in groups], object)[rows.groups]
    if classes is None:
        columns |= {
            "prediction": _digits(predictions),
            "low": _digits(answers[:, LOW]),
            "high": _digits(answers[:, HIGH]),
        }
    else:
        cells = np.array([as_text(label) if isinstance(label, str) else label for label in classes], object)
        columns["prediction"] = cells[predictions.astype(np.int64)]
        columns |= {f"p_{label}": _digits(answers[:, at]) for at, label in enumerate(classes)}
    lines, text = list(zip(*columns.values(), strict=True)), io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [list(columns), *(lines[at] for at in rows.positions.argsort())]
    )
    return text.getvalue()


def _digits(values: Floats) -> list[str]:
    return [f"{value:.9g}" for value in values.tolist()]


@dataclass(frozen=True)
class ScoredFile:
    csv: str
    notes: list[str]


def score_table(model_file: Path, path: Path, keys: Mapping[str, Any], learn: bool) -> ScoredFile:
    """Predict a table's rows as the steps that follow the model's last. The model's file stays as it is."""
    model = OnlineModel.load(model_file)
    saved = model._table or {"keys": {} if model.classes else {"target": "number"}, "habits": {}, "ends": {}}
    checker = Checker(Document(""))
    source = checker.options(
        TableSource, {"label": NO_COLUMN, **saved["keys"], **keys, "path": path}, ("data",)
    )
    if source is None:
        raise checker.failure()
    if model.features is None:
        raise CrmError(f"The model in {model_file} has seen no rows yet.")
    table = read_rows(source, model.features, saved["habits"])
    stream, rows = whole_stream(table, source)
    if learn and not rows.labelled.any():
        raise CrmError(f"--learn needs labels, and {path} has none in the column {source.label!r}.")
    notes = [note for note in table.notes if "blank label" not in note] + _doubts(
        model, table, stream, saved["ends"]
    )
    truth = _in_classes(stream, model, strict=learn)
    unlabelled = np.full_like(truth.y, UNLABELLED if model.classes else np.nan)
    feedback: Feedback = "delayed" if source.knows_delays else "immediate"
    predictions, answers = model._follow(
        truth if learn else replace(truth, y=unlabelled), feedback, source.step
    )
    if (labelled := rows.labelled).any():
        losses = truth.shape.target.loss(predictions, truth.y)[labelled]
        score = f"{losses.sum():,.0f} errors ({losses.mean():.2%})"
        score = score if model.classes else f"A mean {truth.loss} error of {losses.mean():.4g}"
        how = (
            "each learned when it was due"
            if learn
            else "which were not handed in; --learn does that when they are due"
        )
        notes.append(f"{score} on the file's {len(losses):,} labels, {how}.")
    groups = table.group_names if source.group else ()
    return ScoredFile(as_csv(rows, groups, truth.classes, predictions, answers), notes)


def _in_classes(stream: Stream, model: OnlineModel, strict: bool) -> Stream:
    """The stream with the model's classes. Unless `strict`, a label that is none of them becomes a blank."""
    if stream.classes is None:
        return replace(stream, loss=model._recipe.loss)
    spelled = [str(label).lower() if isinstance(label, bool) else label for label in model.classes]
    both = typed([*spelled, *stream.classes])
    positions = {label: position for position, label in enumerate(both[: len(spelled)])}
    own = [positions.get(label, UNLABELLED) for label in both[len(spelled) :]]
    if strict and UNLABELLED in own:
        raise CrmError(
            f"The model cannot learn the label {stream.classes[own.index(UNLABELLED)]!r}. It knows "
            f"{model.classes}; give all labels to --classes when you save it."
        )
    return replace(stream, y=np.array([*own, UNLABELLED])[stream.y], classes=model.classes)


def _doubts(model: OnlineModel, table: LoadedTable, stream: Stream, ends: Mapping[str, str]) -> list[str]:
    """Warnings that a file does not follow on from what the model has seen."""
    notes, categories = [], named(table.kinds, "category")
    for name, rows in table.groups.items():
        end = ends.get(name, "NaT") if stream.group_names else next(iter(ends.values()), "NaT")
        if rows.times is not None and rows.times[0] < np.datetime64(end):
            notes.append(
                f"Warning: {name!r} starts before {end[:19]}, and the model has had labels up to then."
            )
    if new := [name for name in stream.group_names if name not in model._groups]:
        notes.append(f"Groups that are new to the model: {len(new):,}, such as {new[0]!r}.")
    for at, column in enumerate(categories if model._lanes else ()):
        owners = np.array([lane.engine.inputs.state.encoder.owners[at] for lane in model._lanes])
        codes = stream.x[:, at - len(categories)]
        few = (owners[:, 0] != FREE).any() and (owners[:, -1] == FREE).all()
        if few and np.mean(~np.isnan(codes) & ~np.isin(codes, owners)) > 0.5:
            notes.append(f"Warning: most values of {column!r} are new to the model.")
    return notes
