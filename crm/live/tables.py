"""Training a model on a table, and scoring another table with it."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from crm.core.arrays import Ints
from crm.core.stream import UNLABELLED, Feedback, Stream
from crm.datasets.labels import typed
from crm.datasets.table.rows import Observations as Group
from crm.datasets.table.rows import read_rows
from crm.datasets.table.source import TableSource
from crm.datasets.table.streams import steps_of
from crm.errors import CrmError, suggest
from crm.experiment.checking import Checker
from crm.experiment.document import Document
from crm.experiment.jobs import Config
from crm.experiment.summary import as_text
from crm.live.model import OnlineModel
from crm.live.storage import read_models, write_models
from crm.methods.base import Outcome

NO_COLUMN = "(no label)"  # for a model that was never told where a table has its labels


def check_target(target: Path, inputs: Sequence[Path]) -> None:
    if target.is_dir():
        raise CrmError(f"{target} is a folder. Name a file.")
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise CrmError(f"Writing {target} would overwrite an input. Name another file.")


def save_trained(config: Config, target: Path) -> None:
    """Save `auto` as it stands at the end of each of a table's streams, with the keys that read the table."""
    source = cast(TableSource, config.data)
    rows, models = read_rows(source), {}
    seen = [label for group in rows.groups.values() for label in group.classes]
    classes = typed(source.classes) if source.classes else seen  # a group may yet meet another group's class
    for name, group in rows.groups.items():
        models[name] = OnlineModel(classes, features=rows.kinds, scale=source.scale)
        _follow(models[name], group, source, learn=True)
    keys = source.model_dump(mode="json", exclude={"path", "sheet"}, exclude_defaults=True)
    keys["classes"] = models[name].classes
    ends = {name: str(_last_news(group)) for name, group in rows.groups.items() if group.times is not None}
    write_models(target, models, {"keys": keys, "habits": rows.habits, "ends": ends})


def _last_news(group: Group) -> np.datetime64:
    """The time of the latest row or label."""
    times = np.concatenate([times for times in (group.times, group.known_at) if times is not None])
    last: np.datetime64 = times[~np.isnat(times)].max()
    return last


@dataclass(frozen=True)
class Scored:
    csv: str
    notes: list[str]


def score_table(model_file: Path, path: Path, keys: Mapping[str, Any], learn: bool) -> Scored:
    """Predict a table's rows as the steps that follow the model's last. The model's file stays as it is."""
    models, saved = read_models(model_file)
    saved = saved or {"keys": {}, "habits": {}, "ends": {}}
    checker = Checker(Document(""))
    source = checker.options(
        TableSource, {"label": NO_COLUMN, **saved["keys"], **keys, "path": path}, ("data",)
    )
    if source is None:
        raise checker.failure()
    if (kinds := next(iter(models.values())).features) is None:
        raise CrmError(f"The model in {model_file} has seen no rows yet.")
    rows = read_rows(source, kinds, saved["habits"])
    if learn and not any(group.classes for group in rows.groups.values()):
        raise CrmError(f"--learn needs labels, and {path} has none in the column {source.label!r}.")
    classes = list(dict.fromkeys(label for model in models.values() for label in model.classes))
    lines, wrong = {}, []
    notes = [note for note in rows.notes if "blank label" not in note]
    for name, group in rows.groups.items():
        own_name = next(iter(models)) if source.group is None else name
        model = models.get(own_name)
        if model is None:
            raise CrmError(f"The model knows no group {name!r}. {suggest(name, models)}")
        if group.times is not None and group.times[0] < np.datetime64(
            end := saved["ends"].get(own_name, "NaT")
        ):
            notes.append(
                f"Warning: {name!r} starts before {end[:19]}, and the model has had labels up to then."
            )
        for column in model._encoder(kinds).unseen(group.columns):
            notes.append(f"Warning: most values of {column!r} in {name!r} are new to the model.")
        outcomes, truth = _follow(model, group, source, learn), _classes(model, group)
        predictions = np.concatenate([outcome.predictions for outcome in outcomes])
        wrong += (predictions != truth)[group.y != UNLABELLED].tolist()
        chances = np.zeros((len(predictions), len(classes)))
        own = [classes.index(label) for label in model.classes]
        chances[:, own] = np.concatenate([model._probabilities(outcome) for outcome in outcomes]).round(6)
        where = [as_text(name)] * (source.group is not None)
        for position, prediction, row in zip(
            group.positions.tolist(), predictions, chances.tolist(), strict=True
        ):
            lines[position] = [position + 1, *where, _cell(model.classes[prediction]), *row]

    text = io.StringIO()
    header = [
        "row",
        *["group"] * (source.group is not None),
        "prediction",
        *(f"p_{label}" for label in classes),
    ]
    csv.writer(text, lineterminator="\n").writerows(
        [header, *(lines[position] for position in sorted(lines))]
    )
    if wrong:
        how = (
            "each learned when it was due"
            if learn
            else "which were not handed in; --learn does that when they are due"
        )
        notes.append(
            f"{sum(wrong):,} errors ({np.mean(wrong):.2%}) on the file's {len(wrong):,} labels, {how}."
        )
    return Scored(text.getvalue(), notes)


def _cell(label: Any) -> Any:
    return as_text(label) if isinstance(label, str) else label


def _bare(group: Group, source: TableSource) -> Stream:
    edges, starts = steps_of(len(group.y), group.times, source.step)
    return Stream("", np.zeros((len(group.y), 0)), group.y, [], edges, starts, group.known_at)


def _classes(model: OnlineModel, group: Group) -> Ints:
    """Each row's label among the model's classes. One that is blank or not among them is UNLABELLED."""
    spelled = [str(label).lower() if isinstance(label, bool) else label for label in model.classes]
    both = typed([*spelled, *group.classes])
    positions = {label: position for position, label in enumerate(both[: len(spelled)])}
    return np.array([*(positions.get(label, UNLABELLED) for label in both[len(spelled) :]), UNLABELLED])[
        group.y
    ]


def _follow(model: OnlineModel, group: Group, source: TableSource, learn: bool) -> list[Outcome]:
    y = _classes(model, group) if learn else np.full_like(group.y, UNLABELLED)
    if learn and (unknown := group.y[(y == UNLABELLED) & (group.y != UNLABELLED)]).size:
        raise CrmError(
            f"The model cannot learn the label {group.classes[unknown[0]]!r}. It knows {model.classes}; "
            "give all labels to --classes when you save it."
        )
    stream = replace(_bare(group, source), y=y, classes=model.classes)
    feedback: Feedback = "delayed" if source.knows_delays else "immediate"
    return model._follow(model._encoder(model.features or {}), group.columns, stream, feedback)
