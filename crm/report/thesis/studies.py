"""Recognising the thesis's experiments among saved results, by their data and not by their folders' names."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import yaml

from crm.core.options import as_list
from crm.datasets.breakfast.videos import ACTIVITIES
from crm.datasets.flights.manifest import THESIS_YEAR
from crm.experiment.results import Experiment
from crm.io.messages import counted
from crm.report.comparison import Comparison, Panels

Subject = Literal["flights", "coarse", "fine"]  # the last two are Breakfast Actions, by its labels

WHOLE_YEAR = 7_000_000  # flights, at least: 2007 has 7.45 million, of which the cancelled ones are dropped
ALL_VIDEOS = {"coarse": 503, "fine": 257}  # pairs of a person and an activity that have such labels
CONFIGS = {"flights": "airline", "coarse": "breakfast", "fine": "breakfast-fine"}


@dataclass(frozen=True, eq=False)
class Study:
    """The results on one of the thesis's data sets, or on one that stands in for it, under one feedback."""

    comparison: Comparison
    keys: dict[str, Any]  # the config's `data`
    description: str
    panels: Panels  # the streams of each airport or activity

    @property
    def subject(self) -> Subject:
        if self.keys["source"] != "breakfast":
            return "flights"
        return "fine" if self.keys.get("annotation") == "fine" else "coarse"

    @property
    def by_timetable(self) -> bool:
        return self.keys.get("clock") == "scheduled"

    @property
    def streams(self) -> list[str]:
        return [stream for streams in self.panels.values() for stream in streams]

    @property
    def missing_panels(self) -> int:
        """The thesis has every activity. Our copy of it does not name all its airports."""
        return 0 if self.subject == "flights" or self.has_thesis_data else len(ACTIVITIES) - len(self.panels)

    @property
    def _has_thesis_months(self) -> bool:
        return self.keys["source"] == "airline" and f"January to December {THESIS_YEAR}" in self.description

    @property
    def _flights(self) -> int:
        """Of all airports in the converted year. Results that do not say are taken to have all."""
        return int(self.comparison.experiment.manifest.details.get("flights", WHOLE_YEAR))

    @property
    def has_thesis_data(self) -> bool:
        if self.subject == "flights":
            return self._has_thesis_months and self._flights >= WHOLE_YEAR
        is_whole_download = "converted from" not in self.description and "activities" not in self.keys
        return is_whole_download or len(self.streams) >= ALL_VIDEOS[self.subject]

    @property
    def data(self) -> str:
        """Which data this is, and what it stands in for."""
        if self.has_thesis_data:
            return self.description
        if self._has_thesis_months:
            return f"{self.description}, with only {self._flights:,} of the thesis's seven million flights"
        if self.subject == "flights":
            return f"{self.description}, in place of the thesis's flights of {THESIS_YEAR}"
        return f"{self.description}, in place of all {ALL_VIDEOS[self.subject]} videos"

    def rows(self, streams: Collection[str]) -> int:
        return sum(self.comparison.experiment.streams[stream].rows for stream in streams)

    def size(self, streams: Collection[str]) -> str:
        """How much data these of its streams hold."""
        rows = self.rows(streams)
        panels = sum(not set(own).isdisjoint(streams) for own in self.panels.values())
        if self.subject == "flights":
            return f"{counted(rows, 'flight')} at {counted(panels, 'airport')}"
        videos = f"{counted(len(streams), 'video')} with {self.subject} labels ({rows:,} frames)"
        return f"{videos}, of {panels} of the {len(ACTIVITIES)} activities"


def studies_in(found: Sequence[Comparison]) -> Iterator[Study]:
    """Among the comparisons of one experiment, which may have several data sets."""
    for comparison in found:
        experiment = comparison.experiment
        manifest = experiment.manifest
        for keys in _data_keys(experiment):
            if keys.get("source") not in ("airline", "nyc", "breakfast"):
                continue
            name = keys.get("name", "")
            panels: Panels = {}
            for record in (record for record in manifest.streams if record.dataset == name):
                panels.setdefault(record.panel.removeprefix(f"{name}/"), []).append(record.name)
            notes = (
                note.removeprefix(f"{name}: ") for note in manifest.notes if note.startswith(f"{name}: ")
            )
            if panels:
                yield Study(comparison, keys, next(notes, manifest.description), panels)


def _data_keys(experiment: Experiment) -> list[dict[str, Any]]:
    """Those of each data set. A folder that has lost its config is not recognised."""
    try:
        config = yaml.safe_load((experiment.folder / "resolved-config.yaml").read_bytes())
        return [dict(keys) for keys in as_list(config["data"])]
    except (OSError, yaml.YAMLError, KeyError, TypeError, ValueError):
        return []


def how_to_run(config: str, studies: Sequence[Study] = (), stand_in: bool = True) -> str:
    """The commands that give a shipped config's results, going by the data that these studies used.

    With `stand_in`, data that is at hand will do though it is not the thesis's.
    """
    run = f"crm run configs/{config}.yaml"
    source = config.partition("-")[0]
    used = [study for study in studies if study.keys["source"] == source]
    if any(study.has_thesis_data for study in used):
        return run
    if used and stand_in and config != CONFIGS["fine"]:
        year = used[0].keys.get("year", THESIS_YEAR)
        return run if year == THESIS_YEAR else f"{run} --set data.year={year}"
    is_replacing = any(study.keys.get("year", THESIS_YEAR) == THESIS_YEAR for study in used)
    return f"crm fetch-data {source}{' --force' if is_replacing else ''} && {run}"
