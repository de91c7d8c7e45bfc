"""The sources `airline` and `nyc`: one stream per airport of origin."""

from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import AfterValidator, Field, field_validator

from crm.core.options import SomeOf
from crm.datasets import store
from crm.datasets.flights.manifest import DATA_EXPO_YEARS, NYC_YEAR, THESIS_YEAR, YearManifest
from crm.datasets.flights.streams import Clock, load_stream
from crm.datasets.source import Dataset, StreamSource
from crm.errors import CrmError, Damaged, suggest

ALL = "all"


def _spelling(airport: str) -> str:
    airport = airport.strip()
    return ALL if airport.lower() == ALL else airport.upper()


Airports = Annotated[
    SomeOf[Annotated[str, AfterValidator(_spelling)]],
    Field(description="A code, a list of codes, or all, in any letter case."),
]


class _Flights(StreamSource):
    title: ClassVar[str]
    with_duration: ClassVar[bool]

    airports: Airports = Field(default=[ALL])
    clock: Clock = "actual"

    @field_validator("airports")
    @classmethod
    def _all_stands_alone(cls, airports: list[str]) -> list[str]:
        if ALL in airports and len(airports) > 1:
            raise ValueError("give either 'all' or a list of airports")
        return airports

    @property
    def knows_delays(self) -> bool:
        return True

    @abstractmethod
    def _command(self, data_dir: Path, location: str | None = None) -> str:
        """The command that gets this data, from `location` if there is one."""

    def _stored(self, folder: Path, data_dir: Path) -> Dataset | None:
        """The data in `folder`, once every file that is asked for has been checked."""
        manifest = None
        try:
            manifest = store.read_manifest(folder, YearManifest)
            if manifest is None:
                return None
            files = {airport: f"{airport}.parquet" for airport in self._chosen(manifest)}
            store.verify(folder, manifest, files.values())
        except Damaged as error:
            command = self._command(data_dir, manifest.source.location if manifest else None)
            raise Damaged(f"{error} Convert the data again with: {command}") from error
        return Dataset(
            self._caption(manifest),
            {
                airport: partial(load_stream, folder.absolute() / name, self.clock, self.with_duration)
                for airport, name in files.items()
            },
            details={"flights": manifest.flights},
        )

    def _chosen(self, manifest: YearManifest) -> list[str]:
        if self.airports == [ALL]:
            return sorted(manifest.airports)
        for airport in self.airports:
            if airport not in manifest.airports:
                advice = suggest(airport, sorted(manifest.airports))
                raise CrmError(f"No airport {airport!r} in {self._caption(manifest)}. {advice}")
        return self.airports

    def _caption(self, manifest: YearManifest) -> str:
        unofficial = f" (converted from {manifest.source.name})" if manifest.source.location else ""
        clock = ", by the timetable's clock" if self.clock == "scheduled" else ""
        return f"{self.title}, {manifest.period}{clock}{unofficial}"


class Airline(_Flights):
    """A year of US domestic flights that `crm fetch-data airline` has converted."""

    title = "US flights"
    with_duration = True

    year: int = Field(default=THESIS_YEAR, ge=1900, lt=2200, description="Any year that has been converted.")
    airports: Airports = Field(default=["ATL", "ORD", "DFW", "DEN"])

    def open(self, data_dir: Path) -> Dataset:
        parent = data_dir / "airline"
        if dataset := self._stored(parent / str(self.year), data_dir):
            return dataset
        lack = f"{parent} has no flights of {self.year}"
        years = sorted(path.parent.name for path in parent.glob(f"[0-9]*/{store.MANIFEST}"))
        if not years:
            raise CrmError(f"{lack}. Get them with: {self._command(data_dir)}")
        raise CrmError(
            f"{lack}, only of {', '.join(years)}.\n"
            f"To use those of {years[-1]}, add: --set data.year={years[-1]}\n"
            f"To get those of {self.year}, run: {self._command(data_dir)}"
        )

    def _command(self, data_dir: Path, location: str | None = None) -> str:
        if location is None and self.year not in DATA_EXPO_YEARS:
            location = "FOLDER_OF_BTS_FILES"
        return store.fetch_command(data_dir, "airline", "--year", str(self.year), location=location)


class Nyc(_Flights):
    """The flights that left New York in 2013. They need no download, and are converted on first use."""

    title = "New York flights"
    with_duration = False

    def open(self, data_dir: Path) -> Dataset:
        folder = data_dir / "nyc" / str(NYC_YEAR)
        while (dataset := self._stored(folder, data_dir)) is None:
            from crm.datasets.flights.fetch import fetch_nyc

            fetch_nyc(store.Request(data_dir))
        return dataset

    def _command(self, data_dir: Path, location: str | None = None) -> str:
        return store.fetch_command(data_dir, "nyc", location=location)
