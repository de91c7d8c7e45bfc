"""What a model was trained on, how it has done since, and whether anything needs attention."""

from typing import Any

import numpy as np

from crm.features.columns import named
from crm.live.daily.memory import TableMemory
from crm.live.daily.messages import retraining
from crm.live.daily.reach import Reach
from crm.live.daily.record import figures
from crm.live.daily.watch import WINDOW
from crm.live.rows import NOT_DUE, TABLE, Rows
from crm.live.state import ModelState

QUIET_UPDATES = 3  # in a row, which is more than a weekend's
MISSED_LABELS = 5  # that would usually have come during a silence


def status_of(state: ModelState) -> dict[str, Any]:
    """The status of a model's `state`, in JSON's types. `docs/daily.md` lists the keys."""
    recipe, table = state.recipe, state.table
    classes = recipe.classes and [c if isinstance(c, int | float) else str(c) for c in recipe.classes]
    found: dict[str, Any] = {
        "method": recipe.method.variants([recipe.learner])[-1].method,
        "label": table and table.keys.label,
        "classes": classes,
        "features": dict(state.reader.kinds or {}),
        "groups": len(state.groups),
        "rows": state.count,
        **dict.fromkeys(("trained", "since", "open", "immature", "expired", "reach")),
        "warnings": warnings_of(state),
    }
    if table is None or not table.progress.rows:
        return found

    def when(moment: int) -> str | None:
        return table.axis.shown(moment) if table.keys.time else None

    rows, progress = _table_rows(state), table.progress
    matured = table.matured(rows)
    record = table.record.added(matured, recipe.target)
    if progress.trained_rows:
        first, last = map(when, progress.trained_span)
        found["trained"] = {"file": table.path, "rows": progress.trained_rows, "first": first, "last": last}
        found["trained"] |= {"warm_up": progress.warm_up, "horizon": table.keys.horizon}
        found["trained"] |= figures(record.trained, recipe.target)
    found["since"] = {"updates": progress.updates, "rows": progress.rows - progress.trained_rows}
    found["since"] |= {"last": when(table.now(rows))} | figures(record.since, recipe.target)
    within = table.moments(rows)[rows.step >= Reach(state, table).first_step]
    found["reach"] = {"rows": len(within), "first": when(int(within.min())) if len(within) else None}
    found["immature"] = len(rows) - len(matured)
    return found | {"open": int(table.is_open(rows).sum()), "expired": progress.expired}


def warnings_of(state: ModelState) -> list[dict[str, str]]:
    """What needs attention in a model's `state`. Each has a `kind`, a `message` and perhaps a `column`."""
    table, kinds, target = state.table, state.reader.kinds or {}, state.recipe.target
    if table is None:
        return []
    rows = _table_rows(state)
    messages = {
        "worse": table.record.added(table.matured(rows), target).decline(target),
        "new class": _unknown_class(state, table, rows),
        "no labels": _silence(table, rows) or _never_due(table, rows),
    }
    found = [{"kind": kind, "message": message} for kind, message in messages.items() if message]
    with_cells = np.flatnonzero(rows.has_cells)
    if table.progress.updates and len(with_cells) and table.watch.usual.size:
        numbers, latest = named(kinds, "number"), rows.x[with_cells[-WINDOW:]]
        gone = table.progress.absent + table.watch.missing(latest, numbers + named(kinds, "category"))
        for name in dict.fromkeys(gone):
            message = f"{name!r} has gone missing from the latest rows, so their predictions may be worse."
            found.append({"kind": "missing", "column": name, "message": message})
        for name, change in table.watch.rescaled(latest, numbers).items():
            message = f"{name!r} has changed its scale: in the latest rows {change}."
            found.append({"kind": "scale", "column": name, "message": message})
    return found


def _table_rows(state: ModelState) -> Rows:
    rows = state.rows
    own = rows.origin == TABLE
    return rows if own.all() else rows[own]


def _silence(table: TableMemory, rows: Rows) -> str | None:
    """No label has come for unusually long, and by the waits of earlier labels several should have.

    The length counts in updates, since the rows' times may lie in the future.
    """
    progress, now, moments = table.progress, table.now(rows), table.moments(rows)
    if progress.silent_updates < max(QUIET_UPDATES, 2 * progress.last_silence + 1):
        return None
    is_open = table.is_open(rows)
    missed = float(is_open.sum())
    if not is_open.all():
        known = table.label_times(rows).view(np.int64) if table.keys.time else moments + 1
        waits = np.sort((known - moments)[~is_open])
        then, by_now = (
            waits.searchsorted(time - moments[is_open], "right") for time in (progress.heard, now)
        )
        missed = float((by_now - then).sum() / max(len(waits), (moments <= progress.heard).sum()))
    if missed < MISSED_LABELS:
        return None
    since = "in the last updates"
    if table.keys.time:
        since = f"since {table.axis.shown(progress.heard)}"
    return f"Labels have stopped coming. None has come {since}, though about {missed:,.0f} were expected."


def _unknown_class(state: ModelState, table: TableMemory, rows: Rows) -> str | None:
    if not (count := rows.unknown_class.sum()):
        return None
    return f"Labels of a class that the model has not learned: {count:,}. {retraining(state, table)}"


def _never_due(table: TableMemory, rows: Rows) -> str | None:
    if table.keys.knows_delays and not table.is_open(rows).all() and (rows.due == NOT_DUE).all():
        return "No label has fallen due, so nothing is learned. Check `known_at` or `delay`."
    return None
