"""Running several stages at once, on as many cores."""

from collections.abc import Sequence
from functools import partial

from crm.core.cores import side_by_side
from crm.engine.blocks import Block
from crm.engine.stages import Stage, Work

FEW_ROWS = 256  # of a block, for which starting threads would not pay


class SideBySide(Stage):
    """Runs its `inner` stages, none of which may read what another writes, or hand on another `Work`.

    That saves time where they pause for long kernels, since a compiled step lets no other thread run.
    """

    def __init__(self, inner: Sequence[str]) -> None:
        super().__init__(None, in_python=True)
        self.inner = tuple(inner)

    def run(self, block: Block, work: Work) -> Work:
        if len(block.rows) > FEW_ROWS:
            side_by_side([partial(stage.run, block, work) for stage in self.inner_stages])
        else:
            for stage in self.inner_stages:
                stage.run(block, work)
        return work
