"""A pool of Vowpal Wabbit workspaces that share each parsed row.

That workspaces with equal options can share an example, and that it can get its label later, is observed
and not documented. The calls below `Workspace` skip checks that cost more than learning does. The tests hold
all this against workspaces that are handed lines of text.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pylibvw
from vowpalwabbit import Workspace

from crm.core.arrays import Floats, Ints
from crm.core.stream import Block, Shape
from crm.learners.base import PythonPool, Routes, WarmStart

CONSTANT_HASH = 11650396  # the intercept's weight is at this index, modulo the size of the table
KEPT_EXAMPLES = 4096  # one takes 33 kB; a row that waits for its label behind this many is parsed again

_learn, _predict = pylibvw.vw.learn, pylibvw.vw.predict


class VwPool(PythonPool):
    def __init__(self, shape: Shape, warm_start: WarmStart) -> None:
        super().__init__(shape, warm_start)
        self._options = _options(shape)
        # Steps are divided by a feature's largest size so far, so a 2e-16 that stands for 0 would earn a
        # huge weight, which a warm start makes permanent. Six decimals make it 0.
        self._line = "|" + "".join(f" {j}:%.6f" for j in range(shape.features))
        self._labels = ["-1", "1"] if shape.classes == 2 else [str(c + 1) for c in range(shape.classes)]
        self._parser = Workspace(arg_list=self._options)
        self._models: list[Any] = []
        self._waiting: dict[int, Any] = {}  # examples that were scored and have no label yet, by row

    def replay(self, block: Block, routes: Routes) -> Floats:
        scores = super().replay(block, routes)
        while self._waiting and (oldest := next(iter(self._waiting))) < block.open_row:
            self._parser._finish_example(self._waiting.pop(oldest))
        return scores

    def _parse(self, x: Floats) -> Any:
        return self._parser._parse(self._line % tuple(x.tolist()))[0]

    def score(self, models: Ints, block: Block, row: int, scores: Floats) -> None:
        example = self._parse(block.x[row])
        for instance, model in enumerate(models.tolist()):
            _predict(self._models[model], example)
            if self.shape.classes == 2:
                scores[row, instance, 1] = example.get_simplelabel_prediction()
            else:
                scores[row, instance] = example.get_scalars()
        if len(self._waiting) < KEPT_EXAMPLES:
            self._waiting[block.first_row + row] = example
        else:
            self._parser._finish_example(example)

    def learn(self, models: Ints, block: Block, row: int) -> None:
        example = self._waiting.pop(int(block.batch_rows[row]), None) or self._parse(block.batch_x[row])
        example.set_label_string(self._parser, self._labels[block.batch_y[row]], pylibvw.vw.lDefault)
        example.set_test_only(False)
        for model in models.tolist():
            _learn(self._models[model], example)
        self._parser._finish_example(example)

    def add_fresh(self) -> None:
        self._models.append(Workspace(arg_list=self._options))

    def add_copy(self, parent: int, forget: bool) -> None:
        saved = _save(self._models[parent])
        if forget:  # only a workspace that was opened with this flag saves its weights alone
            saved = _save(self._load(saved, "--predict_only_model"))
        self._models.append(self._load(saved))

    def _load(self, saved: bytes, *flags: str) -> Any:
        with TemporaryDirectory() as folder:
            path = Path(folder, "model")
            path.write_bytes(saved)
            # The options are repeated because a saved model does not remember its loss function.
            return Workspace(arg_list=[*self._options, *flags, "--initial_regressor", str(path)])

    def __getstate__(self) -> tuple[Shape, WarmStart, list[bytes]]:
        return self.shape, self.warm_start, [_save(model) for model in self._models]

    def __setstate__(self, state: tuple[Shape, WarmStart, list[bytes]]) -> None:
        VwPool.__init__(self, *state[:2])
        self._models = [self._load(saved) for saved in state[2]]


def _options(shape: Shape) -> list[str]:
    """The defaults, in the smallest table where no two weights collide. That makes a copy quick."""
    bits = 10
    while CONSTANT_HASH % (1 << bits) < shape.features:
        bits += 1
    options = ["--quiet", "--loss_function", "logistic", "--example_queue_limit", "1"]
    if shape.classes == 2:
        return [*options, "--bit_precision", str(bits)]
    bits += (shape.classes - 1).bit_length()
    # Each class has its own step-size state, and without the last flag only the first one's is saved.
    options += ["--oaa", str(shape.classes), "--scores", "--per_model_save_load"]
    return [*options, "--bit_precision", str(bits)]


def _save(workspace: Any) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model")
        workspace.save(str(path))
        return path.read_bytes()
