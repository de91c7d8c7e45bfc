"""What a model was trained on, how it has done since, and whether anything needs attention."""

from typing import Any

import numpy as np

from crm.core.arrays import Ints
from crm.features.columns import named
from crm.live.daily.journal import Journal
from crm.live.daily.record import figures
from crm.live.reading import shown
from crm.live.state import ModelState

QUIET_TIME, QUIET_STEPS, QUIET_UPDATES = 3 * 86_400 * 10**6, 3, 3  # more than a weekend, in microseconds
MISSED_LABELS = 5  # that would usually have come during a silence


def status_of(state: ModelState) -> dict[str, Any]:
    """The status of a model's `state`, in JSON's types. `docs/daily.md` lists the keys."""
    recipe, journal, keys = state.recipe, state.journal, state.table.keys if state.table else {}
    classes = recipe.classes and [c if isinstance(c, int | float) else str(c) for c in recipe.classes]
    found: dict[str, Any] = {
        "method": recipe.method.variants([recipe.learner])[-1].method,
        "label": keys.get("label"),
        "classes": classes,
        "features": dict(state.columns.kinds or {}),
        "groups": len(state.groups),
        "rows": state.tickets.rows,
        **dict.fromkeys(("trained", "since", "open", "expired")),
        "warnings": warnings_of(state),
    }
    if journal is None or state.table is None:
        return found

    def when(micros: Any) -> str | None:
        return shown(np.datetime64(int(micros), "us")) if "time" in keys else None

    progress = journal.progress
    if progress.trained_rows:
        first, last = map(when, progress.trained_span)
        found["trained"] = {
            "file": state.table.path,
            "rows": progress.trained_rows,
            "first": first,
            "last": last,
        }
        found["trained"] |= figures(journal.record.trained, recipe.target)
    found["since"] = {"updates": progress.updates, "rows": progress.rows - progress.trained_rows}
    found["since"] |= {"last": when(journal.now)} | figures(journal.record.since, recipe.target)
    return found | {"open": int(journal.ledger.open.sum()), "expired": progress.expired}


def warnings_of(state: ModelState) -> list[dict[str, str]]:
    """What needs attention in a model's `state`. Each has a `kind`, a `message` and perhaps a `column`."""
    journal, kinds = state.journal, state.columns.kinds or {}
    if journal is None or state.table is None:
        return []
    timed = "time" in state.table.keys
    messages = {
        "worse": journal.record.decline(journal.target),
        "no labels": _silence(journal, timed) or _never_due(journal),
    }
    found = [{"kind": kind, "message": message} for kind, message in messages.items() if message]
    if journal.progress.updates and journal.progress.rows:
        numbers = named(kinds, "number")
        gone = journal.progress.absent + journal.watch.missing(numbers + named(kinds, "category"))
        for name in dict.fromkeys(gone):
            found.append({"kind": "missing", "column": name, "message": f"{name!r} has gone missing."})
        for name, change in journal.watch.rescaled(numbers).items():
            message = f"{name!r} has changed its scale: in the latest rows {change}."
            found.append({"kind": "scale", "column": name, "message": message})
    return found


def _silence(journal: Journal, timed: bool) -> str | None:
    """No label has come for unusually long, and by the waits of earlier labels several should have."""
    progress, ledger, now = journal.progress, journal.ledger, journal.now
    times, labelled = ledger.time.astype(np.int64), ~ledger.open
    last_time, last_updates = progress.last_silence
    long = progress.silent_updates >= max(QUIET_UPDATES, 2 * last_updates + 1)
    gaps: Ints = np.diff(np.unique(times)).astype(np.int64)
    if timed and len(gaps):
        long |= now - progress.heard > max(QUIET_TIME, QUIET_STEPS * float(np.median(gaps)), 2 * last_time)
    if not long:
        return None
    missed = float((~labelled).sum())
    if labelled.any():
        waits = np.sort(ledger.due.view(np.int64)[labelled] - times[labelled])
        then, by_now = (
            np.searchsorted(waits, time - times[~labelled], "right") for time in (progress.heard, now)
        )
        missed = float((by_now - then).sum() / max(len(waits), (times <= progress.heard).sum()))
    if missed < MISSED_LABELS:
        return None
    since = f"since {shown(np.datetime64(progress.heard, 'us'))}" if timed else "in the last updates"
    return f"Labels have stopped coming: none {since}, where about {missed:,.0f} would be usual."


def _never_due(journal: Journal) -> str | None:
    due = journal.ledger.due[~journal.ledger.open].view(np.int64)
    if len(due) and due.min() > journal.now + 1:
        return "No label has fallen due, so nothing is learned. Check `known_at` or `delay`."
    return None
