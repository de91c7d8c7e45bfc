from pathlib import Path

import pandas as pd
import pytest

from crm import load_results


@pytest.fixture
def experiment(crm, root):
    """Runs a config beside the first 300 rows of `toy.csv`, and gives its results."""
    pd.read_csv(root / "configs" / "toy.csv").head(300).to_csv("toy.csv", index=False)

    def run(config, *arguments, name="run", fails=None):
        Path(f"{name}.yml").write_text(config)
        result = crm("run", f"{name}.yml", "--jobs", 1, *arguments)
        run.output = result.output
        assert result.exit_code == (1 if fails else 0), result.output
        if fails:
            assert fails in result.output
            return None
        results = load_results(f"results/{name}")
        assert len(results.summary)
        return results

    return run
