"""Which of a file's lines are rows that the model holds, and which are new."""

from typing import NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints
from crm.errors import CrmError
from crm.live.daily.files import File
from crm.live.daily.identity import ABSENT, counts_among, mixed, numbered, occurrences, positions
from crm.live.daily.memory import Naming, TableMemory
from crm.live.daily.reach import Reach
from crm.live.rows import TABLE, Mask, Rows

SAME_TABLE = 0.9  # of the held rows must be in their places, for a file to be the table once more
FEW = 50  # rows, which may be the same by chance
MOST_PAIRS = 1 << 22  # of lines and rows of one time, among which the most alike are looked for


class Match(NamedTuple):
    """Each array has an entry for each line."""

    entries: Ints  # its position among the held rows, or ABSENT
    new: Mask  # it is a row that the model has not had
    forgotten: Mask  # it lies further back than the model remembers, so it may be either


def match(file: File, lines: Rows, held: Rows, table: TableMemory, reach: Reach) -> Match:
    """For the `lines` of a `file`, with the keys that they would have among the `held` rows."""
    entries = find(file, lines, held, table.progress.naming)
    forgotten = (entries == ABSENT) & _are_forgotten(file, lines, entries, table, reach)
    unknown = file.placed & (entries == ABSENT) & ~forgotten & (file.digest not in table.receipts)
    return Match(entries, _are_rows(file, lines, held, table, unknown), forgotten)


def find(file: File, lines: Rows, held: Rows, naming: Naming) -> Ints:
    """The position of each line among the `held` rows, or ABSENT."""
    own = np.flatnonzero(held.origin == TABLE)
    if naming in ("id", "order"):
        return np.append(own, ABSENT)[positions(held.key[own], lines.key)]
    own = own[np.isin(held.key[own], lines.key)]
    own, order = own[np.argsort(held.arrival[own])], np.argsort(lines.arrival)
    found = np.empty(len(lines), np.int64)
    found[order] = _by_time(held[own], lines[order], file.whole[order], naming)
    return np.append(own, ABSENT)[found]


def first_place(lines: Rows, held: Rows, table: TableMemory) -> int:
    """With neither ids nor times, a file is the whole table once more, or else all its rows are new.

    Raises:
        CrmError: It has most of the held rows, but in other places.
    """
    progress, held = table.progress, held[held.origin == TABLE]
    telling = 2 * len(np.unique(held.content)) > len(held)  # whether the features tell most rows apart
    known = held[held.key < len(lines)]
    if len(known) and len(lines) >= max(progress.trained_rows, min(progress.rows, FEW)):
        same = lines.content[known.key] == known.content
        if not telling:
            same &= ~known.labelled | (lines.y[known.key] == known.y)
        if same.mean() >= SAME_TABLE:
            return 0
    if telling and len(held) > FEW and np.isin(held.content, lines.content).mean() >= SAME_TABLE:
        raise CrmError(
            "The file has most of the model's rows again, but in other places, and without `id` or `time` a "
            "row is known only by its place. Send only the new rows, or train with `id`."
        )
    return progress.rows


def _by_time(held: Rows, lines: Rows, whole: Mask, naming: Naming) -> Ints:
    """Whole lines go by their features too, and equal ones by their order. Others go by time alone."""
    found = np.full(len(lines), ABSENT)
    exact = numbered(mixed(held.key, held.content)), numbered(mixed(lines.key, lines.content)[whole])
    found[whole] = positions(*exact)
    counts = counts_among(held.key, lines.key)
    found = np.where(~whole & (counts == 1), positions(held.key, lines.key), found)

    # A line whose features were mended is the same row, if the file has all the rows of its time.
    listed = counts_among(lines.key[whole], lines.key)
    left = np.setdiff1d(np.arange(len(held)), found[whole])
    mended = whole & (found == ABSENT) & (listed >= counts) & np.isin(lines.key, held.key[left])
    paired = np.flatnonzero(mended & (listed == counts))
    pairs = left[positions(numbered(held.key[left]), numbered(lines.key[paired]))]
    sure = (naming == "time") | np.isin(lines.key[paired], lines.key[whole & (found != ABSENT)])
    sure |= _likeness(lines.x[paired], held.x[pairs]) >= 0.5
    found[paired[sure]] = pairs[sure]
    for key in np.unique(lines.key[mended & (listed > counts)]):
        own, rows = np.flatnonzero(mended & (lines.key == key)), left[held.key[left] == key]
        if len(own) * len(rows) <= MOST_PAIRS:
            found[own] = np.append(rows, ABSENT)[_most_alike(lines.x[own], held.x[rows])]
    return found


def _likeness(a: Floats, b: Floats) -> Floats:
    """The share of cells that are equal."""
    return np.asarray(((a == b) | (np.isnan(a) & np.isnan(b))).mean(axis=-1))


def _most_alike(lines: Floats, rows: Floats) -> Ints:
    """For each line a row that has at least half of its cells, or ABSENT. No row serves two lines."""
    found = np.full(len(lines), ABSENT)
    for at, row in enumerate(rows):
        likeness = np.where(found == ABSENT, _likeness(lines, row), 0)
        if likeness.max() >= 0.5:
            found[likeness.argmax()] = at
    return found


def _are_forgotten(file: File, lines: Rows, entries: Ints, table: TableMemory, reach: Reach) -> Mask:
    progress = table.progress
    if progress.naming == "order":
        return np.asarray(lines.key < progress.rows)
    if table.keys.time:
        return reach.is_forgotten(lines.time)
    forgotten = np.isin(lines.key, table.forgotten_ids)
    if len(table.forgotten_ids) + (reach.rows.origin == TABLE).sum() < progress.rows:
        # Some ids are gone for good. In an export, their rows come before the oldest that is held.
        oldest = np.flatnonzero((entries == np.argmax(reach.rows.origin == TABLE)) & ~file.bare)
        forgotten[: oldest.max(initial=0)] = True
    return forgotten


def _are_rows(file: File, lines: Rows, held: Rows, table: TableMemory, unknown: Mask) -> Mask:
    """Which of the `unknown` lines are rows, and not just labels for rows that have yet to come."""
    naming = table.progress.naming
    if file.recipe.classes and file.absent and file.bare.all():  # it is a file of labels
        if unknown.any() and not lines.labelled.any():
            raise CrmError(f"The file has new rows, and no column {file.absent[0]!r} or any other feature.")
        return np.zeros(len(lines), bool)
    new, lone_label = unknown.copy(), file.bare & lines.labelled
    if naming != "order":  # such a line is a row only if it moves the model's clock on
        new &= ~lone_label | (lines.time > np.datetime64(table.clock(held), "us"))
    if naming in ("time", "features"):
        new &= file.whole | ~np.isin(lines.key, held.key[held.origin == TABLE])
    new &= ~(lone_label & np.isin(lines.key, lines.key[new & ~lone_label]))
    if naming == "id":
        new[new] = occurrences(lines.key[new]) == 0
    return new
