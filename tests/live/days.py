"""A synthetic table of bookings, and the files that a daily job would get of it."""

from itertools import pairwise

import numpy as np
import pandas as pd

from crm import OnlineModel

START = pd.Timestamp("2024-03-01")
FEATURES = ["a", "b", "kind"]
KEYS = {"label": "y", "time": "at", "id": "id", "features": FEATURES}


def bookings(rows=400, seed=0, numbers=False, ties=True):
    """Labels come up to three days late, and some never. The site 'east' opens in the second half."""
    random = np.random.default_rng(seed)
    at = START + pd.to_timedelta(random.integers(0 if ties else 1, 4, rows).cumsum() * 30, "min")
    site = np.array(["north", "south", "east"])[random.integers(0, 2 + (np.arange(rows) > rows // 2))]
    a, b = random.normal(size=rows).round(3), (100 + 10 * random.normal(size=rows)).round(1)
    score = 2 * a + (site == "south") + np.sin(np.arange(rows) / 30) + random.normal(size=rows) / 2
    table = pd.DataFrame({"id": [f"b{row}" for row in range(rows)], "at": at, "site": site, "a": a, "b": b})
    table["kind"] = random.choice(["web", "phone"], rows)
    table["y"] = (20 + score).round(2) if numbers else np.where(score > 0.5, "gone", "kept")
    table["known"] = at + pd.to_timedelta(random.integers(0, 144, rows) * 30, "min")
    table.loc[random.random(rows) < 0.05, "b"] = None
    table.loc[random.random(rows) < 0.05, ["y", "known"]] = None
    return table


def when_known(table, keys):
    if "known_at" in keys:
        return table.known
    return table["at"] + pd.Timedelta(keys.get("delay", 0))


def as_of(table, keys, now):
    """The table as it could be exported just before `now`."""
    so_far = table[table["at"] < now].copy()
    so_far.loc[~(when_known(so_far, keys) <= now), ["y", "known"]] = None
    return so_far


def files(table, keys, cuts, random):
    """Files for the time from each cut to the next, each day in another of the forms that they can have."""
    names = ["id"] if "id" in keys else ["at", "site"]
    for before, now in pairwise(cuts):
        old, export = as_of(table, keys, before), as_of(table, keys, now)
        new, came = export[len(old) :], export[: len(old)][lambda rows: rows.y.notna() & old.y.isna()]  # noqa: B023
        short = "id" in keys or not table.duplicated(["at", "site"] if "group" in keys else "at").any()
        labels = came[[*names, "y", "known"]] if short else came
        yield from [
            [export],
            [labels.sample(frac=1, random_state=0), new],
            [pd.concat([new, labels])],
            [pd.concat([labels, new])],
            [table[table["at"] < now]],  # with labels from the future, as when a history is replayed
        ][random.integers(5)]


def started(table, method="single", numbers=False, patience=200_000, **keys):
    """A model that was trained on the table, whose keys are `KEYS` with these. One of None is left out."""
    options = {"target": "number"} if numbers else {"classes": ["gone", "kept"]}
    model = OnlineModel(method=method, patience=patience, **options)
    model.update(table, **{key: value for key, value in (KEYS | keys).items() if value is not None})
    return model


def said(update):
    return "\n".join(update.notes)
