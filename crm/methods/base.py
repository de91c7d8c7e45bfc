"""The contract of a method."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from crm.core.options import Options
from crm.engine.assembly import Assembly, distinct_names
from crm.engine.blocks import Shape
from crm.engine.targets import Classes, Numbers, Target
from crm.learners.base import Learner
from crm.streams.outlook import ONE_STEP, Outlook
from crm.streams.stream import Scale

Role = Literal["baseline", "single", "fixed", "online"]

_MISMATCHES = {
    "classes": "it predicts numbers, which needs `target: number`",
    "numbers": "it predicts classes; the baselines for numbers are mean, no-change and seasonal",
}


@dataclass(frozen=True)
class Variant:
    """What sets one result apart from the others on the same stream under the same feedback."""

    method: str  # as the summary has it: the family, and any rule after a hyphen
    learner: str | None = None
    distance: str | None = None
    threshold: float | None = None
    method_params: dict[str, Any] = field(default_factory=dict)
    learner_params: dict[str, Any] = field(default_factory=dict)
    role: Role = "fixed"  # a baseline, a single model, a fixed setting, or one that chooses online
    family: str = ""  # the method's name in a config
    rule: str | None = None  # that selects among a grid's instances
    code: str | None = None  # a hash of its plug-in, so that saved results end with an edit
    seed: int | None = None  # while a run is planned: the one that it depends on, if any

    def __post_init__(self) -> None:
        object.__setattr__(self, "family", self.family or self.method)

    @property
    def params(self) -> str:
        return json.dumps(self.method_params | self.learner_params, sort_keys=True, default=str)

    @property
    def identity(self) -> dict[str, Any]:
        """The fields from which the others follow. It is the same for every seed."""
        others = {"role", "family", "rule", "seed"} | (set() if self.code else {"code"})
        return {name: value for name, value in vars(self).items() if name not in others}


class Setting(NamedTuple):
    """All that a method is told before a stream starts."""

    shape: Shape
    learners: Sequence[Learner]
    seed: Sequence[int] = (0,)
    scale: Scale = "none"
    endless: bool = False  # a deployed model must go on where an experiment would stop at a limit
    group: str = ""  # the name of the stream's rows, where it is one of a table's groups
    whole_numbers: bool = False  # whether its times only count steps
    outlook: Outlook = ONE_STEP

    @property
    def named_learners(self) -> dict[str, Learner]:
        names = distinct_names([(learner.name, learner.params) for learner in self.learners])
        return dict(zip(names, self.learners, strict=True))


def seed_of(seed: int, stream: str) -> tuple[int, int]:
    """What a stream's random draws depend on: the config's seed and the stream's name."""
    return seed, int.from_bytes(hashlib.sha256(stream.encode()).digest()[:8])


class Size(NamedTuple):
    """What the cost of running a method on a stream can be guessed from."""

    shape: Shape
    steps: int
    rows: int


class Cost(NamedTuple):
    seconds: float  # a rough upper guess
    advice: str  # on how to make it less

    @staticmethod
    def total(costs: Iterable["Cost | None"]) -> "Cost | None":
        """Of those that are known, with the advice of the largest."""
        known = [cost for cost in costs if cost]
        return Cost(sum(cost.seconds for cost in known), max(known).advice) if known else None


class Importance(NamedTuple):
    """An input's share of what a method has learned."""

    column: int | None  # of `Stream.x`, if it comes from one
    part: str  # what is made of that column or of the labels; empty for the column as it is
    history: bool  # whether it needs earlier rows
    share: float


class Method(Options):
    """One entry of a config's `methods`."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it with any change to its results, so that saved ones are not reused
    targets: ClassVar[tuple[type, ...]] = (Classes, Numbers)  # that it can predict
    takes_learners: ClassVar[bool] = False

    @abstractmethod
    def variants(self, learners: Sequence[Learner]) -> list[Variant]:
        """The results that it gives."""

    @abstractmethod
    def assemble(self, setting: Setting, assembly: Assembly) -> list[int]:
        """Add its stages as they are before the first step. Returns the expert of each variant."""

    def draws(self, variant: Variant) -> bool:
        """Whether this result depends on the seed, apart from what its learner does."""
        return False

    def scale(self, asked: Scale) -> Scale:
        """How its features are scaled, where the data asks for this."""
        return asked

    @property
    def shares_groups(self) -> bool:
        """Whether one model takes all of a table's groups."""
        return False

    def importances(self, assembly: Assembly) -> list[Importance]:
        """What its inputs were worth, at the point that its stages have reached. Only `auto` can say."""
        return []

    def objection(self, target: Target) -> str | None:
        """Why it cannot predict this target, if it cannot."""
        return None if isinstance(target, self.targets) else _MISMATCHES[target.kind]

    def check_look_ahead(self, setting: Setting) -> None:
        """Raise a `CrmError` unless it can forecast rows of several later times as one step."""

    def learner_objection(self, learner: Learner, target: Target) -> str | None:
        """Why it cannot work with this learner, if it cannot. It is then never started with it."""
        return None

    def learners_among(self, learners: Sequence[Learner]) -> Sequence[Learner]:
        """Those that are meant for it, where the config has these at its top level."""
        return learners

    def usable(self, learners: Sequence[Learner], target: Target) -> list[Learner]:
        return [one for one in self.learners_among(learners) if self.learner_objection(one, target) is None]

    def cost(self, size: Size, learners: Sequence[Learner]) -> Cost | None:
        """The time that it takes, where that can be long."""
        return None


class LearningMethod(Method):
    """A method that gives results for each of some learners."""

    takes_learners = True

    learners: Any = Field(default=None, description="Its own learners, in place of the config's.")

    def learners_among(self, learners: Sequence[Learner]) -> Sequence[Learner]:
        own: Sequence[Learner] | None = self.learners
        return learners if own is None else own

    def learner_objection(self, learner: Learner, target: Target) -> str | None:
        return learner.objection(target)
