"""The table's keys as flags, and `crm bound --estimate` on the one reader."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
import yaml

ROWS = "".join(f"{13 + n // 24}/05/2024,{n % 24}.00,r{n},{n % 5}.5,{'ab'[n % 7 > 2]}\n" for n in range(48))
NO_HEADER = ("--no-header", "--label", "column 5", "--time", "column 1,column 2")


def test_flags_reach_the_config_the_saved_model_and_the_command_that_repeats_the_run(crm):
    Path("days").mkdir()
    Path("days/1.csv").write_text(ROWS)
    flags = ("--timezone", "Asia/Tokyo", "--id", "column 3", "--positive", "a", "--jobs", 1)
    result = crm("evaluate", "days", *NO_HEADER, *flags, "--save", "m.crm")
    assert (
        "Time: 2024-05-13 00:00 to 2024-05-14 23:00 in Asia/Tokyo, usually 1h apart. 48 steps"
        in result.output
    )
    data = yaml.safe_load(Path("results/days/resolved-config.yaml").read_text())["data"]
    assert (data["header"], data["id"], data["positive"]) == (False, "column 3", "a")
    command = json.loads(Path("results/days/manifest.json").read_text())["command"]
    assert {"--no-header", "--time", "column 1,column 2"} <= set(shlex.split(command))

    Path("new.csv").write_text("01/06/2024,9.00,r99,1.5,\n")
    assert "Time: 2024-06-01 09:00 to" in crm("predict", "m.crm", "new.csv").stderr
    assert "Time: 2024-06-01 18:00 to" in crm("predict", "m.crm", "new.csv", "--timezone", "UTC").stderr
    assert "would overwrite an input" in crm("predict", "m.crm", "days", "--out", "days/1.csv").stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (NO_HEADER[1:], "If there is no header, set --no-header"),
        ((*NO_HEADER, "--max-classes", 1), "If it is a quantity, set --target number"),
        ((*NO_HEADER, "--target", "number"), "line 1: 'a' is not a number"),
        ((*NO_HEADER, "--loss", "squared"), "--loss applies only with --target number"),
        ((*NO_HEADER, "--positive", "c"), "--positive is 'c', which is no class"),
        ((*NO_HEADER, "--timezone", "Tokio/Asia"), "--timezone: 'Tokio/Asia' is not a time zone"),
        ((*NO_HEADER[:3], "--time", "column 1", "--time", "column 3"), "'r0' is not a time of day"),
    ],
)
def test_messages_name_flags(crm, flags, message):
    Path("t.csv").write_text(ROWS)
    assert message in crm("evaluate", "t.csv", *flags).stderr


STATES = [["light rain", "dry spell"][n] for n in np.cumsum(np.random.default_rng(0).random(400) < 0.1) % 2]
NOISE = np.random.default_rng(1).integers(0, 2, 400)
FILES = {
    "one column": (["state", *STATES], ()),
    "R": (
        ['"other","state"', *(f'"{n}",{NOISE[n]},"{s}"' for n, s in enumerate(STATES))],
        ("--column", "state"),
    ),
    "R with spaces": (['"x"', *(f'"{n}" "{s}"' for n, s in enumerate(STATES))], ()),
    "pandas": ([",0", *(f"{n},{int(s == STATES[0])}" for n, s in enumerate(STATES))], ()),
    "title": (["Weather", "a;State", *(f"1,5;{s}" for s in STATES)], ("--column", "state")),
    "no header": ([state[0] for state in STATES], ("--no-header",)),
}


def estimate(crm, rows, *flags):
    Path("states.csv").write_text("\n".join(rows) + "\n")
    return crm("bound", "--samples", 10**5, "--hypotheses", 5, "--estimate", "states.csv", *flags)


@pytest.mark.parametrize("name", FILES)
def test_bound_finds_the_states(crm, name):
    rows, flags = FILES[name]
    expected = estimate(crm, ["n,s", *(f"0,{state[0]}" for state in STATES)], "--column", "s").stdout
    assert "an estimate" in expected
    assert estimate(crm, rows, *flags).stdout == expected


def test_bound_refuses_a_gap(crm):
    assert "line 3: 'NA' is no state" in estimate(crm, ["s", "a", "NA", *STATES]).stderr
