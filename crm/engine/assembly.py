"""How a method is put together: its stages, and the features and experts through which they talk."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crm.engine.stages import Stage


class Feature(NamedTuple):
    """One of the values that `Work.features` has for each row."""

    name: str  # unique; a saved model knows the feature by it, so a new meaning needs a new name
    part: str  # what is made of the column or of the labels, for the report; empty for a column as it is
    column: int | None = None  # of the raw rows, if it comes from one
    history: bool = True  # whether it depends on the order of the earlier rows
    ordered: bool = True  # whether more of it means more of something, as a line would assume


class Layout(NamedTuple):
    """All that gives a stage's arrays their meaning. It is saved beside them."""

    version: int = 1  # of the stage's own rule
    features: tuple[str, ...] = ()  # that it reads, in order
    experts: tuple[str, ...] = ()  # likewise
    tied_to: str | None = None  # the stage whose numbers it uses, as a pool uses its router's for the models

    def lines(self) -> list[str]:
        """
        >>> Layout(1, ("hour",), ("trees",), "router").lines()
        ['version: 1', 'feature: hour', 'expert: trees', 'tied to: router']
        """
        return [
            f"version: {self.version}",
            *(f"feature: {name}" for name in self.features),
            *(f"expert: {name}" for name in self.experts),
            *([f"tied to: {self.tied_to}"] if self.tied_to else []),
        ]


@dataclass
class Assembly:
    """A method's stages in their order. Stages, features and experts each have a name of their own."""

    stages: dict[str, Stage] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)  # of each stage
    experts: dict[str, int] = field(default_factory=dict)  # each expert's position in `Work.scores`
    features: list[Feature] = field(default_factory=list)  # in the order of `Work.features`
    instances: int = 0  # of the widest router

    def add(
        self,
        name: str,
        stage: Stage,
        features: Iterable[str] = (),
        experts: Iterable[str] = (),
        tied_to: str | None = None,
    ) -> None:
        """Add a stage after the others. The last arguments say what it reads, as `Layout` has them."""
        _check_unique([*self.stages, name])
        self.stages[name] = stage
        self.layouts[name] = Layout(stage.version, tuple(features), tuple(experts), tied_to)

    def new_experts(self, *names: str) -> int:
        """Add experts side by side, and give the position of the first."""
        _check_unique([*self.experts, *names])
        first = len(self.experts)
        self.experts.update({name: first + at for at, name in enumerate(names)})
        return first

    def new_features(self, features: Sequence[Feature]) -> int:
        """Add features side by side, and give the position of the first."""
        _check_unique([feature.name for feature in (*self.features, *features)])
        self.features += features
        return len(self.features) - len(features)

    def position_of(self, feature: str) -> int:
        return [one.name for one in self.features].index(feature)


def _check_unique(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(f"the name {Counter(names).most_common(1)[0][0]!r} is taken")


def distinct_names(parts: Sequence[tuple[str, Mapping[str, Any]]]) -> list[str]:
    """A name for each of some parts, such as learners. Those of one kind are told apart by their options.

    >>> distinct_names([("vw", {}), ("sgd", {"rate": 0.1}), ("sgd", {"rate": 0.5})])
    ['vw', 'sgd rate=0.1', 'sgd rate=0.5']
    """
    kinds, names = Counter(kind for kind, _ in parts), list[str]()
    for kind, options in parts:
        name = kind
        if kinds[kind] > 1:
            name += "".join(f" {key}={value}" for key, value in options.items())
        while name in names:
            name += " again"
        names.append(name)
    return names
