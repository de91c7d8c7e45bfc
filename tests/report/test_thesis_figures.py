"""Figures 4.1 to 4.6: which results give them, and that their text can be read at a column's width."""

import shutil
import subprocess
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import made_up
import pytest
from matplotlib import rc_context
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pypdf import PdfReader

from crm.experiment.results import Experiment
from crm.methods.base import Variant
from crm.report.comparison import comparisons
from crm.report.labels import Labels
from crm.report.marks import OWN_COLOURS
from crm.report.page import page_of
from crm.report.paper.choosing import Renamer
from crm.report.streams.error_panels import Layout, drawn
from crm.report.streams.error_rates import error_charts
from crm.report.style import STYLE
from crm.report.thesis.figures import thesis_charts

SGD = {"learner_params": {"rate": 0.05}, "role": "online", "rule": "ftl"}
ACROSS = Variant("macro-all-ftl", "sgd", family="macro-all", **SGD)
AUTO = {"history": 1, "warm_start": "parameters", "thresholds": "auto"}
AUTO_GRID = Variant("macro-ftl", "sgd", "bottleneck", None, AUTO, family="macro", **SGD)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made-up") / "results"
    made_up.flights(folder / "airline", more=[made_up.OWN])
    made_up.videos(folder / "breakfast", more=[made_up.OWN], persons=2)
    made_up.videos(folder / "breakfast-fine", annotation="fine", persons=2)
    return folder


def charts(*folders):
    found = (comparisons(made_up.Experiment.open(folder)) for folder in folders)
    return dict(pair for own in found for pair in thesis_charts(own))


@rc_context(STYLE)
def figure_of(chart, **layout):
    figure = drawn(chart, Layout(**layout)).figure
    figure.draw_without_rendering()
    return figure


def ticks(figure):
    return [tick.get_text() for tick in figure.axes[-1].get_xticklabels()]


def faults(figure):
    """Texts that overlap, leave the figure or are tiny, and a legend that lies on a panel."""
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent().padded(-0.25)) for text in dict.fromkeys(texts)]
    found = [f"{a} on {b}" for (a, first), (b, second) in combinations(boxes, 2) if first.overlaps(second)]
    found += [f"{text} is cut" for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    found += [f"{text.get_text()} is tiny" for text in texts if text.get_fontsize() < 5]
    legend = figure.legends[0].get_window_extent()
    return found + ["the legend covers data" for axes in figure.axes if legend.overlaps(axes.bbox)]


@pytest.mark.parametrize("width", [3.3, None])
@pytest.mark.parametrize("number", ["4.1", "4.2", "4.3", "4.6"])  # the other two are laid out as the last two
def test_every_label_is_there_and_can_be_read(results, number, width):
    chart = charts(*results.iterdir())[number]
    figure = figure_of(chart, width=width)
    assert faults(figure) == []
    assert len(ticks(figure)) == len(chart.places)
    assert min(tick.get_fontsize() for tick in figure.axes[-1].get_xticklabels()) >= 6.5
    assert figure.get_figheight() < 9
    assert sum(axes.bbox.height for axes in figure.axes if not axes.get_subplotspec().colspan.start) > (
        figure.bbox.height / 2
    )


def test_the_measuring_finds_text_that_does_not_fit(results):
    figure = figure_of(charts(results / "airline")["4.2"], width=3.3)
    figure.set_figwidth(1.6)
    figure.draw_without_rendering()
    assert {"ERM-0.01 on ERM-0.03", "single model is cut"} <= set(faults(figure))


def test_a_crowded_axis_skips_thresholds_and_keeps_the_rest(tmp_path):
    grids = {"bottleneck": list(range(1, 31))}
    made_up.flights(tmp_path, grids=grids, airports=["ATL"], more=[made_up.OWN], steps=20)
    figure = figure_of(charts(tmp_path)["4.1"], width=3.3)
    assert faults(figure) == []
    assert {"ERM-SR", "ERM-FTL", "VW-SR", "VW-FTL", "Shares"} < set(ticks(figure))


def test_the_layout_is_the_thesis_s_and_an_own_method_has_its_own_mark(results):
    found = charts(*results.iterdir())
    assert {number: (chart.name, chart.grids[0].distance) for number, chart in found.items()} == {
        f"4.{at}": (f"figure-4.{at}", distance)
        for at, distance in enumerate(
            ["bottleneck", "label-share", "window", "window"] + ["label-share"] * 2, 1
        )
    }
    assert [number for number in sorted(found) if "fine" in found[number].caption] == ["4.4", "4.6"]
    assert "January to April 2008, in place of the thesis's flights of 2007" in found["4.1"].caption
    assert "20 videos, coarse labels (converted from made-up), in place of all 503" in found["4.3"].caption

    figure = figure_of(found["4.1"], width=3.3)
    assert [axes.get_title("left") for axes in figure.axes] == made_up.AIRPORTS
    assert [axes.get_subplotspec().rowspan.start for axes in figure.axes] == [0, 1, 2, 3]
    settings = ["SR", "0.45", "0.7", "1", "1.4", "2", "3", "5", "FTL", "EWA"]
    assert ticks(figure) == [*(f"{learner}-{one}" for learner in ("ERM", "VW") for one in settings), "Shares"]

    lines = figure.axes[0].lines
    (own,) = (line for line in lines if line.get_marker() == "*")
    assert own.get_xydata().tolist() == [
        [21, found["4.1"].comparison.reference("mine.Shares").error(["ATL"])]
    ]
    assert sum(to_hex(line.get_color()) == to_hex(own.get_color()) for line in lines) == 2  # and its level
    erm, vw = (line for line in lines if len(line.get_xdata()) == 7)
    assert erm.get_linestyle() != vw.get_linestyle() and vw.get_markerfacecolor() == "white"  # for grey


def test_the_thesis_s_own_data_stands_in_for_nothing_and_late_labels_are_named(tmp_path):
    made_up.flights(tmp_path, year=2007, airports=["ATL"], feedback="delayed", steps=20)
    caption = charts(tmp_path)["4.1"].caption
    assert "in place of" not in caption and "delayed labels where the thesis has immediate ones" in caption


def test_a_figure_is_named_by_its_number_among_several_experiments(crm, results):
    done = crm("plot", results, "--figures", "4.1,4.4", "--width", 3.3, "--format", "pdf", "--out", "paper")
    assert done.stdout.split() == ["paper/airline/figure-4.1.pdf", "paper/breakfast-fine/figure-4.4.pdf"]
    assert PdfReader("paper/airline/figure-4.1.pdf").pages[0].mediabox.width == pytest.approx(3.3 * 72)

    done = crm("plot", results / "airline", "--figures", "4.3")
    assert done.exit_code == 1
    assert "crm fetch-data breakfast && crm run configs/breakfast.yaml" in done.output


def test_rules_across_distances_and_grids_that_find_their_thresholds_are_shown(crm):
    lone = replace(ACROSS, learner="adagrad", learner_params={})  # a learner that has no single model
    experiment = made_up.flights("t", more=[ACROSS, AUTO_GRID, lone], airports=["ATL"], steps=20)
    (comparison,) = comparisons(experiment)
    for chart in [charts(Path("t"))["4.1"], next(error_charts([comparison]))]:
        labels = ticks(figure_of(chart))
        assert labels[8:12] == ["ERM-FTL", "ERM-EWA", "ERM-FTL auto", "ERM-all-FTL"]
        assert labels[-1] == "AdaGrad-all-FTL"
    text = crm("table", "t", "--format", "latex", "--against", "sgd macro-all ftl").stdout
    assert "MACRO-FTL (ERM, all distances) &" in text and "MACRO-FTL (ERM, bottleneck, auto grid) &" in text


def test_labels_are_distinct_and_follow_a_renaming(tmp_path):
    twins = [
        Variant(path, method_params={"half_life": at}, role="online") for at, path in enumerate(["a.Net"] * 2)
    ]
    others = [Variant("b.Net", role="online"), made_up.OWN]
    (comparison,) = comparisons(made_up.flights(tmp_path, more=twins + others, airports=["ATL"], steps=20))
    names = [Labels(comparison).full(row) for row in comparison.rows(fixed=True)]
    assert len(set(names)) == len(names)
    renamed = Labels(comparison, Renamer(["a.Net=ours"]))
    assert renamed.short(comparison.reference("a.Net")) == "ours half_life=0"
    assert names[:7] == [
        *["Majority", "No change", "a.Net (half life = 0)", "a.Net (half life = 1)", "b.Net", "Shares"],
        "Single model (ERM)",
    ]
    assert {"MACRO (VW, label share, ε = 0.00001)", "MACRO (ERM, bottleneck), best in hindsight"} < set(names)


def test_the_report_opens_with_them_and_an_own_method_looks_the_same_throughout(crm, root):
    Path("guessing.py").write_text(
        "class Never:\n"
        "    def __init__(self, *, features, classes): self.guess = 0\n"
        "    def learn(self, x, y): pass\n"
        "    def predict(self, x): return [self.guess] * len(x)\n"
        "class Coin(Never):\n"
        "    def __init__(self, *, features, classes, seed): self.guess = seed % 2\n"
    )
    shutil.copy(root / "configs" / "toy.csv", "toy.csv")
    grid = "macro: {distance: label-share, thresholds: [0.03, 0.3], select: ftl}"
    data = "data: {source: table, path: toy.csv, label: state, features: load}"
    Path("t.yaml").write_text(
        f"seed: [0, 1]\n{data}\nmethods: [single, guessing.Never, guessing.Coin, {grid}]"
    )
    assert crm("run", "t.yaml", "--jobs", 1).exit_code == 0
    Path("results/t/resolved-config.yaml").write_text("data: {source: nyc}")  # as if they were flights

    marks = {}
    for name, figure, _ in page_of(made_up.Experiment.open(Path("results/t"))).drawings:
        lines = (line for axes in figure.axes for line in axes.lines)
        marks[name] = {
            (line.get_marker(), line.get_color()) for line in lines if line.get_marker() in ("*", "P")
        }
    never, coin = zip("*P", OWN_COLOURS, strict=False)
    for name in ("figure-4.2", "errors-label-share-immediate", "thresholds", "stream-1"):
        assert marks[name] == {never, coin}, name
    assert (marks["loss-over-time"], marks["seeds-immediate"]) == ({never}, {coin})  # each shows only the one

    done = crm("plot", "results")
    assert done.stdout.startswith("results/t/figures/figure-4.2.png")
    assert "no results for Figure 4.1. Get them with: crm fetch-data airline && crm run" in done.output
    page = Path("results/t/report.html").read_text()
    assert page.index("Figure 4.2 of") < page.index('id="verdict"')


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_figures_and_tables_fit_a_two_column_paper(crm, results):
    crm("plot", results / "airline", "--figures", "4.1", "--width", 3.3, "--format", "latex", "--out", ".")
    choices = [[], ["--against", "ERM-SR", "--bold"], ["--columns", "ATL", "--rows", "single,Shares"]]
    tables = [crm("table", results / "airline", "--format", "latex", *own).stdout for own in choices]
    tables.append(crm("table", results / "breakfast", "--format", "latex").stdout)
    assert [table.startswith(r"\begin{table*}") for table in tables[:3]] == [True, True, False]
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(
        "\n".join([preamble, r"Text. \input{figure-4.1.tex}", *tables, r"\end{document}"])
    )
    done = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, text=True, input="")
    assert done.returncode == 0 and "Overfull" not in done.stdout and "too large" not in done.stdout, (
        done.stdout
    )
    text = " ".join(page.extract_text() for page in PdfReader("paper.pdf").pages)
    assert "ERM-SR" in text and "Shares" in text


@pytest.mark.parametrize(("count", "is_sample"), [(2176, True), (7_275_288, False)])
def test_a_sample_of_the_thesis_s_year_is_called_that(tmp_path, count, is_sample):
    made_up.flights(tmp_path / "airline", year=2007, airports=["ATL"])
    Experiment.open(tmp_path / "airline").noting(flights=count)
    caption = charts(tmp_path / "airline")["4.1"].caption
    assert ("with only 2,176 of the thesis's seven million flights" in caption) == is_sample
    assert "in place of" not in caption
