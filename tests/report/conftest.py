import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from crm.experiment.results import Experiment

GRID = {"macro": {"distance": "label-share", "thresholds": [0.03, 0.3], "select": ["ftl", "ewa"]}}


@pytest.fixture
def saved(crm):
    """Run a table with the label `y`, and open its results."""

    def run(table, methods=("single", "majority", "no-change", GRID), data=(), **more):
        pd.DataFrame(table).to_csv("t.csv", index=False)
        source = {"source": "table", "path": "t.csv", "label": "y", **dict(data)}
        source |= {"group": "site"} if "site" in table else {}
        config = {"data": source, "learners": ["sgd"], "methods": list(methods), **more}
        Path("t.yaml").write_text(yaml.safe_dump(config))
        result = crm("run", "t.yaml", "--jobs", 1)
        assert result.exit_code == 0, result.output
        return Experiment.open(Path("results/t"))

    return run


@pytest.fixture
def regimes():
    """A table in which the commoner label and the feature's meaning flip together, every 60 rows."""

    def make(rows=3000, sites=()):
        random, flipped = np.random.default_rng(0), np.arange(rows) // 60 % 2
        x = random.normal(size=rows)
        table = {"x": x, "y": (x > -0.5).astype(int) ^ flipped}
        return table | ({"site": np.repeat(sites, rows // len(sites))} if len(sites) else {})

    return make


@pytest.fixture
def without():
    """Drop some results from an experiment, as failed jobs would."""

    def drop(experiment, failed):
        path = experiment.folder / "manifest.json"
        manifest = json.loads(path.read_text())
        manifest["results"] = [
            r for r in manifest["results"] if not failed(r["stream"], r["variant"]["method"])
        ]
        path.write_text(json.dumps(manifest | {"failures": ["A job ran out of <memory>."]}))
        return Experiment.open(experiment.folder)

    return drop
