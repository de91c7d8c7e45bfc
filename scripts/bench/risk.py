"""The races of risk scores, on tables with entities."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import risk_tables
from peers import risk_team
from sklearn.metrics import log_loss

from crm import OnlineModel

from .commands import evaluated, tenfold
from .harness import Race, Skipped, race


def fraud(folder: Path) -> Race:
    """Ours scores every row and the peer the second half, on which our log loss must be no higher."""
    if not (path := os.environ.get("FRAUD")):
        raise Skipped("Set FRAUD to the table of card payments that docs/risk.md describes.")
    table = pd.read_csv(path, parse_dates=["time", "known_at"]).drop(columns="id", errors="ignore")
    half = len(table) // 2

    def ours() -> float:
        said = OnlineModel([0, 1]).update(table, label="target", time="time", known_at="known_at").predictions
        return float(log_loss(table.target[half:], said.p_1[half:]))

    def theirs() -> float:
        said = risk_team.second_half(table, ["customer_id", "terminal_id"], "amount", 0, days_between_fits=1)
        return float(log_loss(table.target[half:], said))

    found = race(ours, theirs, lambda loss, their_loss: loss <= their_loss, turns=1)
    return replace(found, note=f"{len(table):,} payments")


def more_entities(folder: Path) -> Race:
    """There is a card for every 60 payments, and a shop for every 150."""
    runs = []
    for rows in (300_000, 30_000):
        risk_tables.payments(rows).to_csv(path := folder / f"payments-{rows}.csv", index=False)
        runs.append(partial(evaluated, path, "--label", "target", "--time", "time", "--known-at", "known_at"))
    return tenfold(*runs)
