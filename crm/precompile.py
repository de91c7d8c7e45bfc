"""`crm compile`: compile all that the built-in methods need, by running them on small generated tables.

Only running shows which kernels there are, since a stage is compiled for the classes of its state. Methods,
learners and distances come from their registries, so a new one needs a line here only for an option that
leads to other code. `tests/test_precompile.py` finds compiled code that no rehearsal reaches.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crm.core.cores import cores
from crm.distances import DISTANCES
from crm.distances.plugin import History
from crm.engine import compile_cache
from crm.engine.targets import Classes, Numbers, Target
from crm.errors import CrmError
from crm.evaluation import evaluate
from crm.experiment.config import check_config
from crm.experiment.document import Document
from crm.experiment.jobs import ExperimentKind, reason
from crm.experiment.kinds import process_methods, task_methods
from crm.experiment.kinds.processes import Processes
from crm.experiment.kinds.streams import Streams
from crm.experiment.runner import Runner
from crm.experiment.workers import in_process, in_workers
from crm.live.daily.scoring import score_file
from crm.live.model import OnlineModel
from crm.methods.auto.experts import MOST_CLASSES
from crm.methods.macro.subroutines import SUBROUTINES
from crm.methods.selection import RULES, Grid

ROWS = 300  # of a table that is evaluated, which is enough for `auto` to fit its trees
FEW_ROWS = 60  # of one in an experiment, which is enough for MACRO to estimate its distances
TARGETS: dict[str, Target] = {"class": Classes(3), "number": Numbers(squared=True)}
PROCESSES = {"class": ["markov"], "number": ["autoregressive"]}
ROLES: dict[str, Any] = {"label": "y", "time": "time", "group": "site", "id": "id", "delay": "2h"}
OWN_DISTANCE = f"{__name__}.own_distance"

Named = tuple[str, dict[str, Any]]  # a method's name and options


class Rehearsal(NamedTuple):
    """Some use of `crm` in an empty folder. It answers with why it failed, or else with None."""

    title: str
    use: Callable[[Path], None]

    def run(self) -> str | None:
        logger, complaints = logging.getLogger(compile_cache.__name__), _Complaints()
        logger.filters.insert(0, complaints)
        try:
            with TemporaryDirectory() as folder:
                self.use(Path(folder))
        except Exception as error:
            return self.failed(reason(error))
        finally:
            logger.removeFilter(complaints)
        return complaints.first

    def failed(self, why: str) -> str | None:
        return f"Could not compile {self.title}: {why}"


class _Complaints(logging.Filter):
    """Takes the warning that code cannot be kept, which for this command is a failure."""

    first: str | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        self.first = self.first or record.getMessage()
        return False


def compile_all(jobs: int | None, notify: Callable[[str], None]) -> Path:
    """Run all rehearsals in so many processes. Returns the folder that holds the code."""
    try:
        folder = compile_cache.writable_folder()
    except OSError as error:
        raise CrmError(
            f"Cannot write to {error.filename}: {error.strerror}. "
            "Run this as the user who installed crm, or name another folder in NUMBA_CACHE_DIR."
        ) from error
    tasks = [(rehearsal.title, rehearsal) for rehearsal in rehearsals()]
    workers = min(jobs or cores(), len(tasks))
    results = in_workers(tasks, workers) if workers > 1 else in_process(tasks)
    for done, (title, failure) in enumerate(results, 1):
        if failure:
            raise CrmError(failure)
        notify(f"{done} of {len(tasks)}: {title}")
    return folder


def rehearsals() -> Iterator[Rehearsal]:
    """The longest come first."""
    for target in TARGETS:
        yield Rehearsal(f"evaluate and a live model, for a {target}", partial(_deploy, target))
    yield Rehearsal("entities, and many classes", _risk)
    for title, config, target in experiments():
        yield Rehearsal(title, partial(_experiment, config, target))


def experiments() -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each with its title, its config and its target. Each method meets every learner and distance."""
    for target in TARGETS:
        table = {"source": "table", "path": "table.csv", "target": target, **ROLES}
        paths = {"source": "processes", "processes": PROCESSES[target], "steps": FEW_ROWS, "seeds": 1}
        for source, kind, data, distances in (
            ("a table", Streams(), table, list(DISTANCES)),
            ("a process", Processes(), paths, process_methods.NAMES),
        ):
            for name, candidates in _methods_by_distance(kind, distances).items():
                if methods := [{key: own} for key, own in candidates if _suits(kind, key, own, target)]:
                    config = {"data": data, "learners": list(kind.learners), "methods": methods}
                    yield f"{name}, for a {target} in {source}", config, target
    tasks = {"source": "simulated-tasks", "patterns": "iid", "tasks": 3}
    methods = [{name: {"family": list(task_methods.FAMILY_KEYS)}} for name in task_methods.METHODS]
    yield "multi-task learning", {"data": tasks, "methods": methods}, "class"


def _deploy(target: str, folder: Path) -> None:
    """A table's way from the verdict to the daily job and to single rows."""
    table = _table(target, ROWS + 20)
    evaluate(table[:ROWS], target=target, **ROLES).model.save(folder / "model.crm")
    with OnlineModel.editing(folder / "model.crm") as model:
        model.update(table[ROWS:-1])
        row = table.iloc[-1]
        prediction = model.predict(row[["load", "kind"]].to_dict(), row["time"], row["site"])
        model.learn(prediction.ticket, [row["y"]])
    table[-1:].assign(id=-1).to_csv(folder / "next.csv", index=False)
    score_file(folder / "model.crm", folder / "next.csv", {}, learn=False, totals=False, out=None)


def risk_models() -> list[OnlineModel]:
    """Trained on a table with entities: one of two classes, and one of many."""
    table, models = _table("number", ROWS), []
    for labels in (table.y > 1, table.id % (MOST_CLASSES + 1)):
        models.append(OnlineModel(labels))
        models[-1].update(table.assign(y=labels), entities=["kind"], **ROLES)
    return models


def _risk(folder: Path) -> None:
    for model in risk_models():
        model.score({"load": 0.0, "kind": "a"}, group="north")


def _methods_by_distance(kind: ExperimentKind, distances: Sequence[str]) -> dict[str, list[Named]]:
    plain: list[Named] = [(name, {}) for name, method in kind.methods.items() if not issubclass(method, Grid)]
    grids = {distance: _grids(distance) for distance in distances}
    return {"methods without a distance": plain, **grids, "a plug-in distance": _grids(OWN_DISTANCE)}


def _grids(distance: str) -> list[Named]:
    shared = {"distance": distance, "select": list(RULES)}
    macro = shared | {"thresholds": [0, 0.5]}
    return [
        ("werm", shared | {"gamma": [1, 2], "budget": 10}),
        ("werm", shared | {"gamma": "auto", "budget": 10}),
        ("macro", shared | {"thresholds": "auto"}),
        *(("macro", macro | {"subroutine": subroutine}) for subroutine in ("last", *SUBROUTINES)),
    ]


def _suits(kind: ExperimentKind, method: str, options: Mapping[str, Any], target: str) -> bool:
    checked: Any = kind.methods[method].model_validate(options)
    return checked.objection(TARGETS[target]) is None


def _experiment(config: Mapping[str, Any], target: str, folder: Path) -> None:
    _table(target, FEW_ROWS).to_csv(folder / "table.csv", index=False)
    checked = check_config(Document("", {"name": "rehearsal", **config}), folder)
    Runner(folder, jobs=1).run(checked).check_complete()


def _table(target: str, rows: int) -> pd.DataFrame:
    """Hourly rows of two sites, with a number, a category and a label that depends on both."""
    random, position = np.random.default_rng(0), np.arange(rows)
    load, kind = random.normal(size=rows), random.integers(3, size=rows)
    level = load + kind + random.normal(size=rows)
    return pd.DataFrame(
        {
            "id": position,
            "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(position // 2, unit="h"),
            "site": np.array(["north", "south"])[position % 2],
            "load": load,
            "kind": np.array(["a", "b", "c"])[kind],
            "y": level if target == "number" else np.digitize(level, [0, 2]),
        }
    )


def own_distance(a: History, b: History) -> float:
    """Stands for every plug-in distance, since they all run in the same compiled stages."""
    return abs(len(a.y) - len(b.y))
