"""What an update says of the lines that it did not simply take, and of what it replayed."""

import numpy as np

from crm.experiment.ladder import CANDIDATES
from crm.io.messages import counted, listing
from crm.live.daily.changes import MANY_WITHDRAWN, Changes
from crm.live.daily.identity import ABSENT, occurrences
from crm.live.daily.memory import TableMemory
from crm.live.recipe import Recipe
from crm.live.rows import NOT_DUE, TABLE, Rows
from crm.live.state import ModelState
from crm.streams.labels import position_among
from crm.streams.stream import UNLABELLED
from crm.tables.command import evaluate_command

CHANGES = {  # by the names in `Changes.counts`
    "labels": "{} corrected",
    "withdrawn": "{} withdrawn",
    "features": "the features of {}",
    "times": "the time or group of {}",
    "earlier rows": "{} added before the latest label",
}


def retraining(state: ModelState, table: TableMemory) -> str:
    """The sentence that says how to train the model anew."""
    keys = table.keys.model_dump(mode="json", exclude_defaults=True, exclude={"classes", "warm_up"})
    if keys.pop("scale", "running") == "none":
        keys["scale"] = "none"
    method = state.recipe.method.variants([state.recipe.learner])[-1].method
    if method not in CANDIDATES:
        return "To take everything, train a new model on the whole table."
    keys |= {} if method == "auto" else {"method": method}
    return f"To train on the whole table: {evaluate_command('TABLE', keys)} --save MODEL"


def report_lines(changes: Changes) -> None:
    """Add to the file's notes what became of each line that was not simply a new row or a label."""
    file, lines, entries, table = changes.file, changes.lines, changes.entries, changes.table
    if changes.naming != table.progress.naming:
        file.notes.append(
            "Warning: rows now share a time and group, so from here on their features tell them apart. "
            "A column of ids (`id`) would be safer."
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
    file.say(
        changes.outdated,
        "Labels that the model keeps, though this older copy of the table leaves them blank",
        "To withdraw a label, leave it blank on a line without features, or in a file that has newer rows.",
    )
    if table.keys.time and changes.new.any():
        (first, last), times = table.usual_span(changes.rows), lines.time.view(np.int64)
        earlier = table.moments(changes.reach.rows)[changes.reach.rows.origin == TABLE]
        stray = (times < first) & (earlier >= first).all() | (times > last) & (earlier <= last).all()
        file.say(
            changes.new & stray,
            "Warning: rows far from all others in time",
            "If a date is mistyped, mend it.",
        )

    if not changes.retry:
        advice = retraining(changes.state, table)
        file.say(changes.left_out, f"Warning: changes left out, since {_reach(changes)}", advice)
        file.say(
            changes.forgotten,
            f"Rows left out, since {_reach(changes)}",
            f"If any is new or has changed, that is lost. {advice}",
        )
    lost = (entries == ABSENT) & ~changes.forgotten & ~changes.left_out
    lost &= not changes.retry or changes.naming != "order"
    shared = lost & np.isin(lines.key, changes.rows.key[changes.rows.origin == TABLE])
    file.say(shared, "Warning: rows skipped because several rows have their time, and there is no id")
    name = "id" if changes.naming == "id" else "time"
    file.say(lost & ~shared, f"Warning: rows skipped because their {name} is unknown or has expired")


def _reach(changes: Changes) -> str:
    within = changes.reach.rows[changes.reach.first_movable :]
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
    if count := changes.counts["written off"]:
        notes.append(
            f"Rows that now count as negative, with no label after {keys.negative_after}: {count:,}."
        )
    if changes.counts["withdrawn"] >= MANY_WITHDRAWN:
        notes.append(
            "Warning: the file leaves many labels blank that the model had, which withdraws them. If you did "
            "not mean that, send those labels again, and leave the label column out of files that have none."
        )
    held = (rows.origin == TABLE) & ~changes.table.is_open(rows) & (rows.due == NOT_DUE)
    if keys.knows_delays and changes.counts["new labels"] and held.any():
        notes.append(
            f"Labels that become known only after the latest row, and are held until then: {held.sum():,}."
        )


def new_classes(old: Recipe, new: Recipe) -> str:
    """The sentence on a change of the classes."""
    said = "Warning: the classes have changed, so the model learned its rows again."
    for words, own, others in (("New", new, old), ("Gone, since no row has it now", old, new)):
        labels = [label for label in own.classes or () if position_among(others.classes, label) == UNLABELLED]
        if labels:
            said += f" {words}: {listing([*map(repr, labels)], 5)}."
    return said
