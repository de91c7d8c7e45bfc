"""`vw`: the real Vowpal Wabbit."""

from functools import cache
from importlib.metadata import version

from crm.engine.blocks import Shape
from crm.learners.base import Learner, Pool, WarmStart


@cache
def _version() -> str:
    return version("vowpalwabbit")


class Vw(Learner):
    """Vowpal Wabbit's defaults with the target's loss; one against all above two classes."""

    name = "vw"

    @property
    def library(self) -> str:
        return _version()

    def pool(self, shape: Shape, warm_start: WarmStart) -> Pool:
        from crm.learners.vw_pool import VwPool  # only a run that uses the library pays for loading it

        return VwPool(shape, warm_start)

    def model_bytes(self, shape: Shape) -> int:
        return 750_000 + 32 * shape.target.scores * max(1024, shape.features)
