"""What every data source provides."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from crm.core.options import Options, SomeOf
from crm.engine.targets import Classes, Target
from crm.streams.labels import with_classes
from crm.streams.stream import Label, Stream


@dataclass(frozen=True)
class Dataset:
    """Streams that are known to exist. Each is loaded when called, so that one at a time is in memory."""

    description: str  # which data this is, for the caption of a figure
    streams: Mapping[str, Callable[[], Any]]  # a `Stream`, or what another kind of experiment works on
    notes: Sequence[str] = ()  # what the user should know of how it was read
    details: Mapping[str, Any] = field(default_factory=dict)  # for the report, as JSON
    origins: Mapping[str, str] = field(default_factory=dict)  # with several data sets, that of each stream


class Source(Options):
    """The `data` section of a config, without its `source` key."""

    @property
    def knows_delays(self) -> bool:
        """Whether the data says when each label becomes known."""
        return False

    @property
    def is_random(self) -> bool:
        """Whether the data may depend on the seed."""
        return True

    @property
    def predicts(self) -> Target:
        """The kind of its target. How many classes there are is not known until it is read."""
        return Classes(2)

    @abstractmethod
    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        """Find the data, or raise a `CrmError` that says how to get it. Simulated data follows `seed`."""

    def relative_to(self, folder: Path) -> Self:
        """The same source with its paths resolved from the config's folder."""
        return self


class StreamSource(Source):
    """A source of recorded streams."""

    classes: SomeOf[Label] | None = Field(
        default=None, description="The labels that can occur; by default each stream's own."
    )

    @property
    def is_random(self) -> bool:
        return False

    @abstractmethod
    def open(self, data_dir: Path) -> Dataset:
        """The streams, with their own labels as classes."""

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        found = self.open(data_dir)
        return replace(
            found, streams={name: partial(self._load, load) for name, load in found.streams.items()}
        )

    def _load(self, load: Callable[[], Any]) -> Any:
        found = load()
        return with_classes(found, self.classes) if isinstance(found, Stream) else found
