"""How long a newcomer waits for a verdict on a small table, against another installation of `crm`."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from .harness import CRM, ROOT, Race, Skipped, process, race

ROWS = 600
FLAGS = ("--label", "state", "--time", "time", "--known-at", "known_at")


def _race(folder: Path, compiles: bool, turns: int) -> Race:
    if not (other := os.environ.get("OTHER_CRM")):
        raise Skipped("Set OTHER_CRM to the `crm` command of another installation.")
    pd.read_csv(ROOT / "configs" / "toy.csv", nrows=ROWS).to_csv(table := folder / "small.csv", index=False)

    def has_report(command: str) -> bool:
        with TemporaryDirectory() as out:
            empty_cache = {"NUMBA_CACHE_DIR": out, "XDG_CACHE_HOME": out} if compiles else {}
            process(command, "evaluate", table, *FLAGS, "--out", out, **empty_cache)
            return Path(out, "small", "report.html").is_file()

    has_report(other)  # which writes its bytecode, as `race` lets ours do
    return race(
        lambda: has_report(CRM), lambda: has_report(other), lambda ours, theirs: ours and theirs, turns
    )


def first_evaluate(folder: Path) -> Race:
    return _race(folder, compiles=True, turns=1)


def later_evaluate(folder: Path) -> Race:
    return _race(folder, compiles=False, turns=5)
