"""A pool of Vowpal Wabbit workspaces that share each parsed row.

That workspaces with equal options can share an example, and that it can get its label later, is observed
and not documented. The calls below `Workspace` skip checks that cost more than learning does. The tests hold
all this against workspaces that are handed lines of text.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pylibvw
from numpy.typing import NDArray
from vowpalwabbit import Workspace

from crm.core.arrays import Floats, Ints
from crm.engine.blocks import Block, Shape
from crm.engine.buffers import NEVER
from crm.engine.state import Arrays
from crm.engine.targets import FORECAST, Numbers, Target
from crm.learners.base import PythonPool, WarmStart

CONSTANT_HASH = 11650396  # the intercept's weight is at this index, modulo the size of the table
FEWEST_BITS = 10
KEPT_EXAMPLES = 4096  # one takes 33 kB; a row that waits for its label behind this many is parsed again

_learn, _predict = pylibvw.vw.learn, pylibvw.vw.predict


class _Task(NamedTuple):
    """How Vowpal Wabbit learns a target."""

    options: list[str]
    spell: Callable[[float], str]  # a label
    place: int | None  # of its one prediction among a row's scores, or None if it gives them all
    bits: int = 0  # that its table needs for the classes


def _task_for(target: Target) -> _Task:
    if isinstance(target, Numbers):
        return _Task(
            ["--loss_function", "squared" if target.squared else "quantile"], "{:.6f}".format, FORECAST
        )
    options = ["--loss_function", "logistic"]
    if target.size == 2:
        return _Task(options, lambda label: "1" if label else "-1", place=1)
    # Each class has its own step-size state, and without the last flag only the first one's is saved.
    options += ["--oaa", str(target.size), "--scores", "--per_model_save_load"]
    return _Task(options, lambda label: str(int(label) + 1), place=None, bits=(target.size - 1).bit_length())


class VwPool(PythonPool):
    def __init__(self, shape: Shape, warm_start: WarmStart) -> None:
        super().__init__(shape, warm_start)
        self._task = _task_for(shape.target)
        self._options = _options(self._task, shape.features)
        # Steps are divided by a feature's largest size so far, so a 2e-16 that stands for 0 would earn a
        # huge weight, which a warm start makes permanent. Six decimals make it 0.
        self._line = "|" + "".join(f" {j}:%.6f" for j in range(shape.features))
        self._parser = Workspace(arg_list=self._options)
        self._waiting: dict[int, Any] = {}  # examples that were scored and have no label yet, by row

    def _parse(self, x: Floats) -> Any:
        return self._parser._parse(self._line % tuple(x.tolist()))[0]

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        example, number, place = self._parse(block.x[row]), int(block.rows[row]), self._task.place
        for instance, model in enumerate(models.tolist()):
            _predict(self.models[model], example)
            if place is None:
                scores[instance] = example.get_scalars()
            else:
                scores[instance, place] = example.get_simplelabel_prediction()
        if number != NEVER and len(self._waiting) < KEPT_EXAMPLES:
            self._waiting[number] = example
        else:
            self._parser._finish_example(example)

    def learn(self, models: Ints, block: Block, row: int, label: float) -> None:
        example = self._waiting.pop(int(block.batch_rows[row]), None) or self._parse(block.batch_x[row])
        example.set_label_string(self._parser, self._task.spell(label), pylibvw.vw.lDefault)
        example.set_test_only(False)
        for model in models.tolist():
            _learn(self.models[model], example)
        self._parser._finish_example(example)

    def keep_open(self, rows: Ints) -> None:
        for row in np.setdiff1d(list(self._waiting), rows).tolist():
            self._parser._finish_example(self._waiting.pop(row))

    def fresh(self) -> Any:
        return Workspace(arg_list=self._options)

    def copy(self, parent: Any, forget: bool) -> Any:
        saved = _save(parent)
        if forget:  # only a workspace that was opened with this flag saves its weights alone
            saved = _save(self._load(saved, "--predict_only_model"))
        return self._load(saved)

    def _load(self, saved: bytes, *flags: str) -> Any:
        with TemporaryDirectory() as folder:
            path = Path(folder, "model")
            path.write_bytes(saved)
            # The options are repeated because a saved model does not remember its loss function.
            return Workspace(arg_list=[*self._options, *flags, "--initial_regressor", str(path)])

    def arrays(self, path: str) -> Arrays:
        """Each model is the bytes of Vowpal Wabbit's own file."""
        return {f"{path}/{at}": np.frombuffer(_save(model), np.uint8) for at, model in enumerate(self.models)}

    def restore(self, arrays: Mapping[str, NDArray[Any]], path: str) -> None:
        while (name := f"{path}/{self.size()}") in arrays:
            self.models.append(self._load(arrays[name].tobytes()))

    def __getstate__(self) -> tuple[Shape, WarmStart, Arrays]:
        return self.shape, self.warm_start, self.arrays("")

    def __setstate__(self, state: tuple[Shape, WarmStart, Arrays]) -> None:
        VwPool.__init__(self, *state[:2])
        self.restore(state[2], "")


def _options(task: _Task, features: int) -> list[str]:
    """The defaults, in the smallest table where no two weights collide. That makes a copy quick."""
    bits = FEWEST_BITS
    while CONSTANT_HASH % (1 << bits) < features:
        bits += 1
    return ["--quiet", "--example_queue_limit", "1", *task.options, "--bit_precision", str(bits + task.bits)]


def _save(workspace: Any) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        workspace.save(str(path))
        return path.read_bytes()
