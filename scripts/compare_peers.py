"""Print a Markdown table of the errors of `auto`, its ablations and its peers, in percent.

Every contestant gets the same blocks, and so the same features, and the same labels at the same steps.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from river.forest import ARFClassifier

from crm.core.stream import UNLABELLED, Block, Feedback, Stream
from crm.errors import CrmError
from crm.experiment.config import check_config, load_config
from crm.experiment.document import Document
from crm.experiment.jobs import Config
from crm.learners import LEARNERS
from crm.methods import NoChange, Single
from crm.methods.auto.method import AutoEngine
from crm.methods.base import Engine, Outcome, Setting

ABLATIONS = {
    "`auto`": (),
    "without MACRO": ("macro",),
    "without nonlinear": ("nonlinear",),
    "without both": ("macro", "nonlinear"),
}
COLUMNS = ["Stream", "Feedback", "Rows", "single `sgd`", "best `single`", "`no-change`", "ARF", *ABLATIONS]


class Forest:
    """River's adaptive random forest with its defaults, as an engine."""

    def __init__(self, seed: int) -> None:
        self._forest = ARFClassifier(seed=seed)

    def advance(self, block: Block) -> list[Outcome]:
        predictions = []
        for (first, last), (start, stop) in zip(
            pairwise(block.batch_edges), pairwise(block.edges), strict=True
        ):
            for x, y in zip(block.batch_x[first:last].tolist(), block.batch_y[first:last], strict=True):
                self._forest.learn_one(dict(enumerate(x)), int(y))
            for x in block.x[start:stop].tolist():
                predictions.append(self._forest.predict_one(dict(enumerate(x))) or 0)
        return [Outcome(np.array(predictions))]


def errors(engine: Engine, stream: Stream, feedback: Feedback) -> list[float]:
    blocks = [[outcome.predictions for outcome in engine.advance(block)] for block in stream.blocks(feedback)]
    wrong = np.hstack(blocks) != stream.y
    return list(100 * wrong[:, stream.y != UNLABELLED].mean(axis=1))


def contest(stream: Stream, feedback: Feedback, seed: int, forest: bool) -> dict[str, float]:
    setting = Setting(stream.shape, [learner() for learner in LEARNERS.values()])
    found = dict(zip(LEARNERS, errors(Single().start(setting), stream, feedback), strict=True))
    engines: dict[str, Engine] = {name: AutoEngine(stream.shape, parts) for name, parts in ABLATIONS.items()}
    engines |= {"no-change": NoChange().start(setting), **({"ARF": Forest(seed)} if forest else {})}
    return found | {name: errors(engine, stream, feedback)[0] for name, engine in engines.items()}


def table_rows(
    config: Config, data_dir: Path, modes: Sequence[Feedback], forest: bool
) -> Iterator[list[str]]:
    """Streams that share a panel, as the videos of one activity do, are averaged."""
    panels: dict[str, list[Stream]] = defaultdict(list)
    for load in config.data.dataset(data_dir, config.seed).streams.values():
        stream = load()
        panels[stream.panel or stream.name].append(stream)
    for name, streams in panels.items():
        for feedback in modes:
            results = [contest(stream, feedback, config.seed, forest) for stream in streams]
            mean = {key: float(np.mean([result[key] for result in results])) for key in results[0]}
            cells = {key: f"{value:.2f}" for key, value in mean.items()}
            best = min(LEARNERS, key=mean.__getitem__)
            yield [
                name,
                feedback,
                f"{sum(len(stream.y) for stream in streams):,}",
                cells["sgd"],
                f"{cells[best]} `{best}`",
                *(cells.get(key, "not run") for key in ("no-change", "ARF", *ABLATIONS)),
            ]


def config_of(argument: str) -> Config:
    if not argument.startswith("{"):
        return load_config(Path(argument))
    document = Document("", {"name": "peers", "methods": ["auto"]})
    document.set(f"data={argument}")
    return check_config(document, Path())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", nargs="+", help="a config, or its `data` section: '{source: table, path: a.csv, label: y}'"
    )
    parser.add_argument("--data-dir", type=Path, default=Path("data"))
    parser.add_argument("--feedback", choices=["immediate", "delayed"], help="by default, all the data has")
    parser.add_argument(
        "--no-forest", action="store_true", help="leave out ARF, which takes most of the time"
    )
    arguments = parser.parse_args()
    configs = [config_of(argument) for argument in arguments.data]
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for config in configs:
        modes: list[Feedback] = ["immediate", "delayed"] if config.data.knows_delays else ["immediate"]
        modes = [arguments.feedback] if arguments.feedback else modes
        for row in table_rows(config, arguments.data_dir, modes, not arguments.no_forest):
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    try:
        main()
    except CrmError as error:
        sys.exit(str(error))
