"""The verdict on a table, for `crm evaluate` and for Python."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from os.path import expanduser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from crm.datasets.table import TableSource
from crm.engine.targets import HIGH, LOW
from crm.errors import CrmError
from crm.experiment import folders
from crm.experiment.checking import Checker
from crm.experiment.config import as_written, check_config
from crm.experiment.decision import decision_of
from crm.experiment.document import Document
from crm.experiment.frames import load_results
from crm.experiment.jobs import Config, Kept
from crm.experiment.ladder import ladder_methods
from crm.experiment.results import Experiment
from crm.experiment.runner import Runner
from crm.io.files import write_text
from crm.live.daily.training import Training
from crm.live.forecasts import Future, Origin
from crm.live.model import PATIENCE, OnlineModel, model_of
from crm.live.outputs import check_outputs
from crm.live.predictions import as_csv, as_frame
from crm.live.recipe import checked
from crm.live.saving import save_state
from crm.live.state import ModelState
from crm.live.storage import locked
from crm.methods import Auto
from crm.methods.base import Setting
from crm.methods.engine import Engine
from crm.report.verdict import Verdict, verdict_of
from crm.report.verdict.deployment import Ahead, Call, Delivered
from crm.streams.groups import Groups
from crm.streams.stream import Stream
from crm.tables.formats.files import files_at, stem_of
from crm.tables.formats.frames import FRAME
from crm.tables.keys import TableKeys
from crm.tables.negatives import check_old_enough
from crm.tables.python_rows import RowReader
from crm.tables.table import Table, is_path, read_table
from crm.tables.warm_up import AUTO

USUAL_OUT = Path("results")
FEW_ROWS = 5000  # of a table for which further processes do not pay
PAST_HORIZONS = 3  # that the picture of the future shows before it


@dataclass(frozen=True)
class Evaluation:
    """What `crm.evaluate` found.

    Attributes:
        verdict: What `verdict.json` holds. Its `lines` are the sentences that the command prints first.
        summary: The measures of every method that was compared, as in `summary.csv`.
        predictions: What the model said of each row when it came, in the table's order.
        model: Trained on the whole table, and ready for `update`, `predict` and `save`.
        notes: How the table was read. What needs attention starts with "Warning".
    """

    verdict: dict[str, Any]
    summary: pd.DataFrame
    predictions: pd.DataFrame
    model: OnlineModel
    notes: list[str]

    def __repr__(self) -> str:
        return "\n".join(self.verdict["lines"])


def evaluate(
    table: Any,
    *,
    method: str = "auto",
    out: str | PathLike[str] | None = None,
    name: str | None = None,
    jobs: int = 1,
    **keys: Any,
) -> Evaluation:
    """Say what to deploy on a table, how good it is, and whether history helps.

    Args:
        table: A file's path, or a pandas, Polars or Arrow table.
        method: Whose model and predictions to give. The verdict's `recommended` names one.
        out: A folder for the results and the report, which go to a folder of their own in it. Without one,
            nothing is written.
        name: Of that folder; by default the file's name, or "table".
        jobs: Processes to use. With more than one, a script needs `if __name__ == "__main__":`.
        **keys: The keys of a table, such as `label`, `time`, `delay`, `group` and `target`.

    Raises:
        CrmError: The table cannot be read with these keys.
    """
    with TemporaryDirectory() as scratch:
        runner = Runner(Path(scratch if out is None else out), jobs=jobs)
        where = {"name": name, "out": None if out is None else runner.out}
        comparison = Comparison(table, keys, method, where)
        done = comparison.run(runner, Delivered(method=method), draw=out is not None)
        summary = load_results(done.experiment.folder).summary
        verdict = done.verdict.as_dict()
    training = cast(Training, done.training)
    predictions, notes = as_frame(training.predictions, table), comparison.table.notes + training.notes
    return Evaluation(verdict, summary, predictions, model_of(training.state), notes)


class Compared(NamedTuple):
    experiment: Experiment
    verdict: Verdict
    training: Training | None


def evaluate_file(
    path: Path,
    keys: Mapping[str, Any],
    method: str,
    name: str | None,
    runner: Runner,
    save: Path | None,
    predictions: Path | None,
) -> Compared:
    """What the command does. It trains a model only to `save` it or to write its `predictions`."""
    check_outputs(files_at(path), save, predictions)

    def write(training: Training) -> None:
        if save:
            with locked(save):
                save_state(training.state, save)
        if predictions:
            write_text(predictions, as_csv(training.predictions))

    comparison = Comparison(path, keys, method, {"name": name, "out": runner.out})
    wanted = Delivered(method=method, file=save, predictions=predictions) if save or predictions else None
    return comparison.run(runner, wanted, draw=True, when_trained=write)


class Comparison:
    """The methods that `evaluate` compares, on one table. Making it reads the table and writes nothing.

    Args:
        data: A path or a data frame.
        keys: The table's.
        method: The one whose model may be wanted.
        where: The `name` and `out` of the results, each None if it is the usual one.
    """

    def __init__(self, data: Any, keys: Mapping[str, Any], method: str, where: Mapping[str, Any]) -> None:
        # Unlike `Path.expanduser`, this leaves a file alone that is called ~sales.csv.
        self.path = Path(expanduser(data)) if is_path(data) else None  # noqa: PTH111
        given = {key: value for key, value in keys.items() if value is not None}
        checker = Checker(Document(""))
        own = checker.options(TableKeys, {"scale": "robust", "warm_up": AUTO, **given}, ("data",))
        if own is None:
            raise checker.failure()
        title = stem_of(self.path) if self.path else "table"
        self.table: Table = read_table(self.path or data, own)
        self.keys = own.model_copy(update=self.table.implied)
        times = None if self.table.axis.whole_numbers else self.table.times
        methods, chosen = ladder_methods(self.keys, times, method)
        place = self.path.absolute() if self.path else FRAME
        document = {
            "name": where["name"] or re.sub(r"[^\w\-. ]", "_", title).strip(". ")[:60] or "table",
            "data": {"source": "table", "path": place, **own.model_dump(exclude_unset=True)},
            "methods": methods,
        }
        config = check_config(Document("", document), Path())
        source = cast(TableSource, config.data)
        if self.keys.group and not own.classes:  # a group may yet meet another group's class
            source = source.model_copy(update={"classes": self.table.classes})
        if "positive" in self.table.implied:
            source = source.model_copy(update={"positive": self.keys.positive})
        self.config: Config = replace(config, data=source)
        self.method, self.method_name = config.methods[chosen], method
        self.dataset = source.dataset_of(self.table, self.path.name if self.path else FRAME)
        self.groups = Groups.of(self.dataset.streams[self.table.name]())
        check_old_enough(self.keys, self.groups.whole, self.table.axis)
        self.interest = decision_of(source, self.groups.whole)  # a fault of the keys must move no results
        written = own.model_dump(mode="json")
        arguments = {key: written[key] for key in given}
        arguments |= {key: str(value) for key, value in where.items() if value not in (None, USUAL_OUT)}
        self.call = Call(path=self.path, arguments=arguments)

    def run(
        self,
        runner: Runner,
        wanted: Delivered | None,
        draw: bool,
        when_trained: Callable[[Training], None] | None = None,
    ) -> Compared:
        """Run the methods, one of which ends as any model that is `wanted`. With `draw` there is a report."""
        config, trained = self.config, list[Training]()
        training = self._training(self.groups.whole) if wanted or self.keys.horizon else None
        if training and self.method.shares_groups:  # it takes long, so the run's own pass trains it
            config = replace(config, kept=Kept(self.method, training))
        runner = replace(runner, command=self.call.text(), deliver=trained.append, has_lock=True)
        if runner.jobs is None and self._is_quick():
            runner = replace(runner, jobs=1)
        folder = runner.folder(config)
        with folders.locked(folder):
            if aside := folders.set_aside(folder, folders.data_digest([self.groups])):
                runner.notify(f"{folder} held results of other data or flags. Those are now in {aside}.")
            experiment = runner.run(config, self.dataset)
            if failures := experiment.manifest.failures:
                raise CrmError("\n".join([f"{len(failures):,} of the results failed:", *failures[:10]]))
            if training:
                training = trained[0] if trained else training.finished()
                if when_trained:
                    when_trained(training)
            ahead = _ahead(training.state, self.method_name) if training and draw else None
            experiment = experiment.noting(call=self.call, model=wanted, ahead=ahead)
            if draw:
                from crm.report.page import write_report  # which imports Matplotlib

                write_report(experiment, ["png"])  # PDFs take twice as long, and `crm plot` draws them
            return Compared(experiment, verdict_of(experiment), training)

    def _is_quick(self) -> bool:
        """Whether all methods would be done before more processes had started. Compiling is never quick."""
        whole = self.groups.whole
        if len(whole.y) > FEW_ROWS:
            return False
        engine = Engine(Auto(), Setting(whole.shape, [], outlook=whole.outlook))
        return all(kernel.is_compiled() for kernel in engine.kernels())

    def _training(self, whole: Stream) -> Training:
        keys, method = self.keys, as_written(self.method)
        recipe = checked(
            whole.classes, method, "sgd", keys.target, keys.loss, keys.scale, PATIENCE, whole.name, 0
        )
        state = ModelState(replace(recipe, interest=self.interest), RowReader())
        return Training(state, self.table, keys, str(self.path.resolve()) if self.path else None)


def _ahead(state: ModelState, method: str) -> Ahead | None:
    """For the report, the horizon of the group with the largest recent labels, if the table is a series."""
    if state.recipe.classes:
        return None
    origin = Origin(state, {})
    if origin.grid is None:
        return None
    known = origin.known
    recent = known[known.time >= np.sort(known.time)[len(known) * 9 // 10]]
    group = int(max(np.unique(recent.group), key=np.bincount(recent.group, abs(recent.y)).__getitem__))
    rows = origin.horizon([group]).rows
    predictions, answers = origin.answers(Future(rows, list(state.groups)))
    known = known[known.group == group][-PAST_HORIZONS * max(len(rows), 8) :]
    before, after = (origin.axis.as_written(own.time) for own in (known, rows))
    if not origin.axis.whole_numbers:
        before, after = (own.astype("M8[s]").astype(np.int64) for own in (before, after))
    return Ahead(
        method=method,
        group=list(state.groups)[group],
        whole_numbers=origin.axis.whole_numbers,
        lacks_columns=origin.lacks_columns(rows),
        known=before.tolist(),
        labels=known.y.tolist(),
        times=after.tolist(),
        forecast=predictions.tolist(),
        low=answers[:, LOW].tolist(),
        high=answers[:, HIGH].tolist(),
    )
