"""Tables whose negatives come later than their positives, or never.

With `negative_after`, a row that has had no label for so long is *written off* as the other class.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crm.core.arrays import Ints, Times
from crm.errors import CrmError
from crm.io.messages import listing
from crm.streams.labels import position_among, typed
from crm.streams.maturity import NO_WAIT, Maturity
from crm.streams.stream import UNLABELLED, Label, Stream, times_of
from crm.tables.axis import TimeAxis
from crm.tables.keys import TableKeys
from crm.tables.labels import find_positive, positive_among
from crm.tables.timeline import Timeline

OPPOSITES: dict[Label, Label] = {1: 0, "true": "false", "yes": "no", "Yes": "No", "YES": "NO", "Y": "N"}
UNFAIR = 0.5  # of its true share, below which the commonest class is all but missing from the early labels


class WrittenOff(NamedTuple):
    y: Ints
    classes: list[Label]
    known_at: Times
    note: str


def positive_reported(keys: TableKeys, y: Ints, classes: Sequence[Label]) -> Label:
    """For a table with `negative_after`, whose labels may all be of the one class that gets reported."""
    if len(classes) > 2 or len(keys.classes or ()) > 2:
        names = listing([*map(repr, keys.classes or classes)], 6)
        raise CrmError(f"`negative_after` needs at most two classes, and {keys.label!r} has {names}.")
    positive = positive_among(keys, y, classes)
    return classes[0] if positive is None else positive


def reported_class(keys: TableKeys, classes: Sequence[Label]) -> int | None:
    """The position of the class that a feed would report: by the `keys`, or by a name such as 1 or yes."""
    may_be_hindsight = keys.reviews and not keys.negative_after  # `reviews` implies the rarer class
    if keys.positive is not None and not may_be_hindsight:
        return position_among(classes, find_positive(keys, classes))
    return 1 if len(classes) == 2 and classes[1] in OPPOSITES else None


def check_old_enough(keys: TableKeys, whole: Stream, axis: TimeAxis) -> None:
    """Refuse a verdict on a table in which no model has met labels of each kind before the judged rows."""
    if whole.classes is not None:
        _check_both_classes_came(keys, whole, axis)
    _check_a_label_came(whole, axis)


def _check_both_classes_came(keys: TableKeys, whole: Stream, axis: TimeAxis) -> None:
    _check_negatives_came(keys, whole)
    if (times := times_of(whole)) is None:
        return
    if keys.negative_after:
        _check_written_off_in_time(keys.negative_after, times, axis)
    elif keys.known_at and whole.known_at is not None:
        _check_matured_in_time(whole, times, whole.known_at, axis)


def _check_a_label_came(whole: Stream, axis: TimeAxis) -> None:
    """Labels that come only among the rows that are too young to judge leave all methods equal."""
    times = times_of(whole)
    if times is None or whole.known_at is None or not whole.immature:
        return
    first, last = np.nanmin(whole.known_at[whole.labelled]), times[whole.judged].max()
    if last < first:
        raise CrmError(
            f"There can be no verdict. The first label became known at {axis.shown(first)}, and the last row "
            f"that can be judged is of {axis.shown(last)}, so no method could have learned anything by then. "
            "If the table leaves out rows whose labels came earlier, drop all its rows from before that "
            "first label. Otherwise give a longer history."
        )


def _check_negatives_came(keys: TableKeys, whole: Stream) -> None:
    found = np.unique(whole.y[whole.labelled])
    if keys.negative_after or len(found) > 1 or whole.labelled.mean() >= 0.5:
        return
    assert whole.classes is not None
    raise CrmError(
        f"There can be no verdict, because every label in {keys.label!r} is {whole.classes[found[0]]!r} and "
        "the other rows have none. If a row that stays blank for some time belongs to the other class, set "
        "`negative_after` to that time, such as 30d. Otherwise give a history that has both classes."
    )


def _check_written_off_in_time(negative_after: str, times: Times, axis: TimeAxis) -> None:
    """To be judged, a row must have matured, and have come after the first row did."""
    (first,) = axis.after(times.min(keepdims=True), negative_after)
    (needed,) = axis.after(np.array([first]), negative_after)
    if times.max() <= needed:
        raise CrmError(
            f"It is too early for a verdict. With `negative_after` of {negative_after}, a model learns "
            f"its first negatives at {axis.shown(first)}, and its scores from then can be judged only after "
            f"{axis.shown(needed)}. Give a longer history, or a shorter `negative_after`."
        )


def _check_matured_in_time(whole: Stream, times: Times, known_at: Times, axis: TimeAxis) -> None:
    """The labels that were known at the last judged row must be a fair sample, more or less."""
    wait, _ = Maturity.of(times, known_at, whole.y, times.max())
    first, last = times.min() + wait, times[whole.judged].max()
    if wait == NO_WAIT or first <= last:
        return
    shares = np.bincount(whole.y[whole.judged]) / whole.judged.sum()
    commonest = int(shares.argmax())
    early = whole.y[whole.labelled & (known_at <= last)]
    if (early == commonest).sum() > UNFAIR * shares[commonest] * len(early):
        return
    assert whole.classes is not None
    raise CrmError(
        f"It is too early for a verdict. The label {whole.classes[commonest]!r} takes so long to come that "
        f"a model has a fair sample of labels only from {axis.shown(first)} on, and the last row that can be "
        f"judged is of {axis.shown(last)}. Give a longer history."
    )


def written_off(
    keys: TableKeys, y: Ints, classes: Sequence[Label], when: Timeline, positive: Label
) -> WrittenOff:
    """A first table's labels, with the other class for each blank that is old enough by the last row."""
    assert when.times is not None and keys.negative_after is not None
    others = [label for label in typed([*classes, *(keys.classes or ())]) if label != positive]
    negative = others[0] if others else OPPOSITES.get(positive, f"not {positive}")
    both = sorted(typed([positive, negative]))
    y = np.array([*(position_among(both, label) for label in classes), UNLABELLED])[y]
    ends = when.axis.after(when.times, keys.negative_after)
    old = (y == UNLABELLED) & (ends <= when.times.max())
    note = f"Rows that count as {negative!r}, with no label after {keys.negative_after}: {old.sum():,}."
    note += f" Still open: {(~old & (y == UNLABELLED)).sum():,}."
    known_at = np.where(old, ends, when.times if when.known_at is None else when.known_at)
    return WrittenOff(np.where(old, position_among(both, negative), y), both, known_at, note)
