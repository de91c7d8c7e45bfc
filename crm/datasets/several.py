"""Several data sets in one experiment."""

from pathlib import Path
from typing import Any, Self

from crm.datasets.source import Dataset, Source
from crm.engine.targets import Target


class Several(Source):
    """Sources by name, which all predict the same kind of target."""

    members: dict[str, Any]

    @property
    def knows_delays(self) -> bool:
        return any(member.knows_delays for member in self.members.values())

    @property
    def is_random(self) -> bool:
        return any(member.is_random for member in self.members.values())

    @property
    def predicts(self) -> Target:
        first: Source = next(iter(self.members.values()))
        return first.predicts

    def relative_to(self, folder: Path) -> Self:
        return type(self)(members={name: one.relative_to(folder) for name, one in self.members.items()})

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        streams, origins, notes = {}, {}, []
        for name, member in self.members.items():
            found = member.dataset(data_dir, seed)
            for key, load in found.streams.items():
                streams[f"{name}/{key}"], origins[f"{name}/{key}"] = load, name
            notes += [f"{name}: {note}" for note in (found.description, *found.notes)]
            if self.knows_delays and not member.knows_delays:
                notes.append(f"{name} does not say when its labels are known, so none of them is delayed.")
        shared = {
            key: value for key, value in found.details.get("keys", {}).items() if key in ("target", "loss")
        }
        return Dataset(", ".join(self.members), streams, notes, {"keys": shared}, origins)
