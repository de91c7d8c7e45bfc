"""What an update says of the lines that it did not simply take, and of what it replayed."""

import numpy as np

from crm.io.messages import counted, listing
from crm.live.daily.changes import Changes
from crm.live.daily.identity import ABSENT, occurrences
from crm.live.daily.memory import TableMemory
from crm.live.recipe import Recipe
from crm.live.rows import NOT_DUE, TABLE, Rows
from crm.streams.labels import position_among
from crm.streams.stream import UNLABELLED
from crm.tables.command import evaluate_command

CHANGES = {  # by the names in `Changes.counts`
    "labels": "{} corrected",
    "withdrawn": "{} withdrawn",
    "features": "the features of {}",
    "times": "the time or group of {}",
    "earlier rows": "{} added before the latest",
}


def retraining(table: TableMemory) -> str:
    """The sentence that says how to train the model anew."""
    keys = table.keys.model_dump(mode="json", exclude_defaults=True, exclude={"classes"})
    if keys.pop("scale", "running") == "none":
        keys["scale"] = "none"
    return f"To train on the whole table: {evaluate_command('TABLE', keys)} --save MODEL"


def report_lines(changes: Changes) -> None:
    """Add to the file's notes what became of each line that was not simply a new row or a label."""
    file, lines, entries, table = changes.file, changes.lines, changes.entries, changes.table
    if changes.naming != table.progress.naming:
        file.notes.append(
            "Warning: rows now share a time and group, so from here on their features tell them apart. "
            "Train with `id` to be safe."
        )
    if not file.has_labels:
        file.notes.append(f"The file has no column {file.keys.label!r}, so it brings no labels.")
    whole = np.where(file.bare, ABSENT, entries)
    file.say(
        (whole != ABSENT) & (occurrences(whole) > 0),
        "Warning: rows that are in the file twice, of which the last counts",
    )
    if file.has_known_at:
        undated = lines.labelled & np.isnat(lines.known_at) & (entries != ABSENT)
        file.say(undated, "Labels that are not learned until they have a `known_at`")
    if table.keys.time and changes.new.any():
        stray = changes.new & (lines.time > np.datetime64(table.now(changes.rows), "us"))
        file.say(stray, "Warning: rows that lie far after all others, as with a mistyped date")

    if not changes.retry:
        advice = retraining(table)
        file.say(changes.out_of_reach, f"Warning: changes left out, since {_reach(changes)}", advice)
        file.say(
            changes.too_old,
            f"Rows left out, since {_reach(changes)}",
            f"That matters only if they have changed. {advice}",
        )
    lost = (entries == ABSENT) & ~changes.too_old & ~changes.out_of_reach
    lost &= not changes.retry or changes.naming != "order"
    shared = lost & np.isin(lines.key, changes.rows.key[changes.rows.origin == TABLE])
    file.say(shared, "Warning: rows skipped because several rows have their time, and there is no id")
    name = "id" if changes.naming == "id" else "time"
    file.say(lost & ~shared, f"Warning: rows skipped because their {name} is unknown or has expired")


def _reach(changes: Changes) -> str:
    within = changes.rows[changes.movable : changes.held]
    if not len(within):
        return "the model cannot go back before its last row"
    if changes.table.keys.time:
        return f"the model can go back only to {changes.table.axis.shown(within.time.min())}"
    return f"the model can go back only {counted(len(within), 'row')}"


def report_replay(changes: Changes, rows: Rows, start: int, steps: int) -> None:
    """Note in one line what changed, and how far back it went: to the step `start`, of the `steps` it had."""
    notes, keys = changes.file.notes, changes.table.keys
    said = [
        words.format(counted(count, "label" if name in ("labels", "withdrawn") else "row"))
        for name, words in CHANGES.items()
        if (count := changes.counts[name])
    ]
    sentences = [f"Changed: {listing(said)}."] if said else []
    if start < steps:
        again = rows[rows.position_of(start) :]
        since = f", from {changes.table.axis.shown(again.time[0])} on" if keys.time else ""
        sentences.append(f"Replayed {counted(len(again), 'row')}{since}.")
    if sentences:
        notes.append(" ".join(sentences))
    held = (rows.origin == TABLE) & ~changes.table.is_open(rows) & (rows.due == NOT_DUE)
    if keys.knows_delays and changes.counts["new labels"] and held.any():
        notes.append(f"Labels that are not due yet, and are held until then: {held.sum():,}.")


def new_classes(old: Recipe, new: Recipe) -> str:
    """The sentence on a change of the classes."""
    parts = []
    for words, own, others in (("New", new, old), ("No row has any more", old, new)):
        labels = [c for c in own.classes or () if position_among(others.classes, c) == UNLABELLED]
        if labels:
            parts.append(
                f"{words} {'class' if len(labels) == 1 else 'classes'}: {listing([*map(repr, labels)], 5)}."
            )
    return f"Warning: the classes have changed, so the model learned its rows again. {' '.join(parts)}"
