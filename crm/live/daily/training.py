"""A model's first table."""

from collections.abc import Iterator
from dataclasses import replace

from crm.errors import CrmError
from crm.live.daily.baseline import baseline_predictions
from crm.live.daily.files import first_file
from crm.live.daily.identity import occurrences
from crm.live.daily.memory import Naming, Progress, TableMemory
from crm.live.daily.replay import Replay
from crm.live.daily.watch import Watch
from crm.live.predictions import Cells
from crm.live.rows import TRAINING, UNJUDGED
from crm.live.state import ModelState
from crm.methods.base import Assembly
from crm.methods.engine import Outcome
from crm.tables.axis import TimeAxis
from crm.tables.horizon import leads_of
from crm.tables.keys import TableKeys
from crm.tables.python_rows import RowReader
from crm.tables.streams import whole_stream
from crm.tables.table import Table, read_options
from crm.tables.warm_up import AUTO

REPEATED_IDS = (
    "Warning: ids repeat, so `crm update` cannot find a row by its id. It treats the table as if it had none."
)


class Training:
    """Trains a model that has seen no rows. Making it changes nothing, and it can be sent to a worker.

    Args:
        state: The model's.
        table: As it was read.
        keys: The table's, which hold for later files too. Without a `warm_up`, one is chosen.
        path: Its file, if it has one.

    Attributes:
        predictions: After `run`, what the model said of each row when it came.
        labels: After `run`, how many it has taken.
    """

    def __init__(self, state: ModelState, table: Table, keys: TableKeys, path: str | None) -> None:
        keys = keys.model_copy(update=table.implied)
        self.state, self.keys, self.path = state, keys.model_copy(update={"sheet": None}), path
        self.reader = RowReader([*table.kinds], table.kinds, None, read_options(self.keys), table.habits)
        repeats = table.ids is not None and len(set(table.ids)) < len(table.ids)
        self.notes = [REPEATED_IDS] if repeats else []
        self.naming = naming_for(keys, ids=not repeats)
        judging = keys.model_copy(update={"warm_up": AUTO}) if keys.warm_up is None else keys
        whole = whole_stream(table, judging)
        self.warm_up = whole.warm_up
        self.origins: list[int] = [] if whole.origins is None else whole.origins.tolist()
        self.leads = (
            None
            if whole.origins is None
            else leads_of(whole, "delayed" if keys.knows_delays else "immediate")
        )
        recipe = replace(state.recipe, outlook=whole.outlook)
        self.file = first_file(ModelState(recipe, self.reader), table, keys, self.naming)
        if self.naming == "time" and occurrences(self.file.lines.key).any():
            self.naming = "features"
        if later := self.file.recipe.later_classes:
            raise CrmError(f"The label {later[0]!r} is not among the classes {state.recipe.classes}.")
        self.predictions: Cells = {}
        self.labels = 0

    def run(self) -> Iterator[list[Outcome]]:
        """Train it, and give each variant's outcome for one piece of the stream after another."""
        state, file, size = self.state, self.file, len(self.file.lines)
        state.recipe = file.recipe
        state.start_again(self.reader)
        progress = Progress(self.naming, size, rows=size, arrivals=size, warm_up=self.warm_up)
        state.table = table = TableMemory(self.keys, self.path, progress, TimeAxis.of(file.habits))
        replay = Replay(state, file.lines, file.groups, movable=0)
        replay.rows.period[: self.warm_up] = UNJUDGED
        replay.rows.period[self.warm_up :] = TRAINING
        for _, outcomes in replay.run(self.origins, file.explainer(state)):
            yield outcomes
        rows, recipe = state.rows, state.recipe
        rows.baseline[:] = baseline_predictions(rows, len(recipe.classes or ()), self.origins)
        table.progress.heard = table.now(rows)
        table.progress.trained_span = [int(table.moments(rows).min()), table.progress.heard]
        # An update predicts step by step, so a decline shows only against such predictions.
        said = replay.step_by_step
        comparable = replace(rows, prediction=said.prediction, answers=said.answers)
        table.record = table.record.trained_on(table.matured(comparable), recipe.target)
        table.watch = Watch.of(rows.x)
        lines = file.lines.arrival.argsort()[rows.arrival]
        self.predictions = file.output(
            lines,
            recipe.interest.decide(rows.prediction, rows.answers),
            rows.answers,
            replay.reasons,
            self.leads,
        )
        self.labels = int((~table.is_open(rows)).sum())
        self.file = replace(file, lines=file.lines[:0])
        state.sweep()
        table.progress.expired = 0

    def finished(self) -> "Training":
        """Itself, once it has run."""
        for _ in self.run():
            pass
        return self

    @property
    def assembly(self) -> Assembly:
        """The stages of its first engine."""
        return self.state.lanes[0].engine.assembly


def naming_for(keys: TableKeys, ids: bool = True) -> Naming:
    """What tells the rows of a table apart, so long as none repeat. `ids` is whether those can."""
    if keys.id and ids:
        return "id"
    return "time" if keys.time else "order"
