"""The options of `crm table`, each held against the summary."""

import io
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from crm.experiment.published import open_any, publish
from crm.experiment.results import Experiment
from crm.report.comparison import comparisons

GRID = {"macro": {"distance": "label-share", "thresholds": [0.03, 0.3], "select": ["ftl", "ewa"]}}


@pytest.fixture
def table(crm):
    """The first table that the command prints, as text cells by row and column."""

    def run(*arguments):
        result = crm("table", *arguments)
        assert result.exit_code == 0, result.output
        lines = result.stdout.split("\n\n")[1].splitlines()
        head, _, *rows = ([cell.strip() for cell in line[1:-1].split("|")] for line in lines)
        return pd.DataFrame(rows, columns=head).set_index("Result")

    return run


def test_rows_columns_and_measures_are_chosen_renamed_and_marked(crm, saved, regimes, table):
    saved(regimes(600, ["A", "B"]))
    summary = pd.read_csv("results/t/summary.csv")
    chosen = ("--rows", "*ftl,single", "--columns", "B,mean", "--measures", "error_rate,log_loss")
    cells = table(
        "results", *chosen, "--no-intervals", "--bold", "--rename", "sgd single=SR", "--decimals", 4
    )
    assert list(cells.index) == ["sgd macro label-share ftl", "SR"]
    assert list(cells) == ["B error rate (%)", "B log loss", "mean error rate (%)", "mean log loss"]
    own = summary[summary.method.isin(["single", "macro-ftl"])].assign(rate=lambda t: 100 * t.error_rate)
    expected = [
        o.groupby("method")[m].mean() for o in (own[own.stream == "B"], own) for m in ("rate", "log_loss")
    ]
    for column, values in zip(cells, expected, strict=True):
        assert list(cells[column]) == [f"**{v:.4f}**" if v == values.min() else f"{v:.4f}" for v in values]
    assert (
        not table("results", "--bold")
        .loc["sgd macro label-share best in hindsight"]
        .str.contains(r"\*")
        .any()
    )

    text = crm(
        "table", "results", *chosen, "--bold", "--format", "latex", "--caption", "5% ε", "--label", "tab:a"
    )
    assert r"\caption{5\% $\epsilon$}\label{tab:a}" in text.stdout
    assert text.stdout.count(r"\textbf{") == 4
    assert "found no 'nothing'" in crm("table", "results", "--rename", "nothing=x").output
    for flag in ("--rows", "--columns", "--measures", "--feedback", "--rename", "--label"):
        assert crm("table", "results", flag, "no such").exit_code == 1


def test_seeds_give_a_mean_and_a_deviation_where_they_differ(crm, saved, regimes, table):
    saved(regimes(600, ["A", "B"]), seed=[0, 1, 2])
    summary = pd.read_csv("results/t/summary.csv")
    means = 100 * summary.query("method == 'macro-ewa'").groupby("seed").error_rate.mean()
    cells = table("results", "--columns", "mean")["mean"]
    assert cells["sgd macro label-share ewa"] == f"{means.mean():.2f} ± {means.std():.2f}"
    assert cells.str.contains("±").sum() == 1
    long = pd.read_csv(io.StringIO(crm("table", "results", "--format", "csv", "--columns", "mean").stdout))
    assert long.error_rate_sd.max() == pytest.approx(means.std() / 100)


def test_ranks_count_each_data_set_once_however_many_streams_it_has(crm, regimes, table):
    pd.DataFrame(regimes(600, ["A", "B", "C"])).to_csv("many.csv", index=False)
    pd.DataFrame(regimes(300)).assign(y=lambda rows: rows.x > 0).to_csv("one.csv", index=False)
    data = "{source: table, path: many.csv, label: y, group: site}, {source: table, path: one.csv, label: y}"
    Path("t.yaml").write_text(f"data: [{data}]\nmethods: [single, majority, no-change]")
    crm("run", "t.yaml", "--jobs", 1)
    summary = pd.read_csv("results/t/summary.csv")
    means = summary.groupby([summary.stream.str.partition("/")[0], "method"]).error_rate.mean().unstack()
    cells = table("results")
    assert list(cells) == ["many", "one", "Mean rank"]
    assert list(cells["Mean rank"]) == [f"{rank:.2f}" for rank in means.rank(axis=1).mean()]
    assert crm("plot", "results").exit_code == 0
    assert "over 2 data sets" in Path("results/t/report.html").read_text()


def test_numbers_are_shown_in_their_own_unit(saved, regimes, table):
    rows = regimes(300)
    saved(rows | {"y": 1000 * rows["x"]}, ["mean", "no-change"], {"target": "number", "loss": "squared"})
    rmse = pd.read_csv("results/t/summary.csv").rmse
    for cell, value in zip(table("results")["t"], rmse, strict=True):
        shown, low, high = map(float, cell.translate(str.maketrans("", "", "(,)")).split())
        assert low < shown == pytest.approx(value, abs=0.5)
        assert shown < high


@pytest.mark.parametrize(
    ("config", "measure"),
    [
        (
            f"data: {{source: table, path: t.csv, label: y}}\nmethods: [single, no-change, {GRID}]",
            "error_rate",
        ),
        ("data: {source: processes, processes: [iid, markov], steps: 50}\nmethods: no-change", "excess_risk"),
        (
            "data: {source: simulated-tasks, patterns: iid, tasks: 6}\nmethods: {mtlab: {family: finite}}",
            "risk",
        ),
        ("data: {source: mixing-chains, sizes: 100, paths: 3}\nmethods: theorem-1", "bound"),
    ],
    ids=["streams", "processes", "tasks", "bounds"],
)
def test_every_kind_has_a_table_and_keeps_it_when_published(crm, regimes, table, config, measure):
    pd.DataFrame(regimes(300)).to_csv("t.csv", index=False)
    Path("t.yaml").write_text(f"seed: [0, 1]\n{config}")
    assert crm("run", "t.yaml", "--jobs", 1).exit_code == 0
    first = pd.read_csv("results/t/summary.csv")[measure][:2].mean() * (100 if measure == "error_rate" else 1)
    cells = table("results", "--decimals", 5)
    assert f"{first:.5f}" in [cell.split()[0] for cell in cells.iloc[:, 0]]

    experiment = Experiment.open(Path("results/t"))
    publish(experiment, Path("published/t"))
    shutil.copytree("published/t", "published/bare", ignore=shutil.ignore_patterns("*.json"))
    assert crm("table", "published/t").stdout == crm("table", "results").stdout
    assert table("published/bare", "--decimals", 5).equals(cells)
    assert [r.variant.role for r in open_any(Path("published/t")).manifest.results] == [
        r.variant.role for r in experiment.manifest.results
    ]
    both = pd.read_csv(io.StringIO(crm("table", "published", "--format", "csv").stdout))
    assert set(both.experiment) == {"t", "bare"}


def test_the_published_results_have_tables(crm, root):
    result = crm("table", root / "results" / "published", "--format", "latex", "--label", "t")
    assert result.exit_code == 0, result.output
    assert r"\label{t-2}" in result.stdout


def test_plot_draws_the_chosen_figure_with_its_methods_names_and_size(crm, saved, regimes):
    saved(regimes(600))
    look = "--width", 3, "--height", 4, "--font-size", 6, "--no-title", "--format", "svg", "--out", "paper"
    chosen = "--figures", "errors", "--methods", "single,macro-ftl", "--rename", "sgd=Logit & <co>"
    assert crm("plot", "results/t", *chosen, *look).exit_code == 0
    (path,) = Path("paper").iterdir()
    assert path.name == "errors-label-share-immediate.svg"
    picture = ElementTree.parse(path).getroot()
    assert (picture.get("width"), picture.get("height")) == ("216pt", "288pt")
    words = " ".join(text.text or "" for text in picture.findall(".//{*}text"))
    assert "Logit & <co>-SR" in words and "Logit & <co>-FTL" in words
    assert not any(word in words for word in ("sgd", "ERM", "EWA", "no-change", "t.csv"))
    assert not Path("results/t/report.html").exists()


@pytest.mark.parametrize(
    ("flag", "meant"), [("--figures=treshold", "thresholds"), ("--methods=singel", "single")]
)
def test_plot_names_what_was_probably_meant(crm, saved, regimes, flag, meant):
    saved(regimes(200))
    result = crm("plot", "results/t", flag)
    assert result.exit_code == 1 and meant in result.output


def test_against_gives_paired_differences_from_one_result(crm, saved, regimes, table):
    experiment = saved(regimes(600, ["A", "B"]))
    rows = {row.name: row for row in comparisons(experiment)[0].rows()}
    errors = (
        100 * pd.read_csv("results/t/summary.csv").query("stream == 'A'").groupby("method").error_rate.min()
    )
    cells = table("results", "--against", "no-change", "--rows", "macro-ftl,*hindsight")["A"]
    assert cells.index[0] == "no-change" and cells.iloc[0].startswith(f"{errors['no-change']:.2f} (")
    for name, method, among in zip(cells.index[1:], ["macro-ftl", "macro"], [1, 2], strict=True):
        _, low, high = rows[name].pick(["A"]).minus(rows["no-change"], ["A"], among)
        expected = f"{errors[method] - errors['no-change']:+.2f} ({100 * low:.2f}, {100 * high:.2f})"
        assert cells[name] == expected.replace("-", "−")

    full, own = (
        pd.read_csv(io.StringIO(crm("table", "results", "--format", "csv", *more).stdout)).set_index(
            ["stream", "result"]
        )
        for more in ([], ["--against", "no-change"])
    )
    for end in ("", "_low", "_high"):
        assert list(own[f"difference{end}"]) == pytest.approx(
            list(full[f"minus_no_change{end}"][own.index]), nan_ok=True
        )

    publish(experiment, Path("published"))
    assert "no intervals" in crm("table", "published", "--against", "single").output
    assert list(table("published", "--against", "no-change")["A"])[2] == (
        f"{errors['single'] - errors['no-change']:+.2f}".replace("-", "−")
    )
    assert "matches 2: 'sgd macro" in crm("table", "results", "--against", "macro-ftl,macro-ewa").output
    assert "Did you mean" in crm("table", "results", "--against", "no-chnage").output


def test_latex_names_results_as_a_paper_would_and_still_takes_new_names(crm, saved, regimes):
    saved(regimes(200))

    def names(*more):
        text = crm(
            "table", "results", "--format", "latex", "--rows", "single,macro-ftl,no-change", *more
        ).stdout
        return [line.split(" & ")[0] for line in text.splitlines() if " & " in line][1:]

    assert names() == ["Single model (ERM)", "MACRO-FTL (ERM, label share)", "No change"]
    assert names("--rename", "sgd=Logit")[:2] == ["Single model (Logit)", "MACRO-FTL (Logit, label share)"]
    assert names("--rename", "sgd single=SR", "--rename", "no-change=last_one")[::2] == ["SR", r"last\_one"]
    assert names("--rename", "No change=Persistence")[2] == "Persistence"


@pytest.mark.parametrize(
    "config",
    [
        "data: {source: simulated-tasks, patterns: iid, tasks: 3}\n"
        "methods: {independent: {family: [linear, network], hidden: 2}}",
        "data: {source: table, path: t.csv, label: x, target: number}\nlearners: [sgd, ridge]\n"
        "methods: {werm: {distance: window, gamma: 1, penalty: [0.1, 2], budget: [5, 6]}}",
    ],
    ids=["a learner's option in the method", "an option that both have"],
)
def test_published_results_keep_their_names(crm, regimes, config):
    pd.DataFrame(regimes(30)).to_csv("t.csv", index=False)
    Path("t.yaml").write_text(config)
    assert crm("run", "t.yaml", "--jobs", 1).exit_code == 0
    publish(Experiment.open(Path("results/t")), Path("published"))
    assert crm("table", "published").stdout == crm("table", "results", "--no-intervals").stdout
