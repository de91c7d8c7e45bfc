"""Data sources: download, convert and load."""

from crm.datasets.breakfast.source import Breakfast
from crm.datasets.flights.sources import Airline, Nyc
from crm.datasets.source import Source
from crm.datasets.table import TableSource

SOURCES: dict[str, type[Source]] = {
    "airline": Airline,
    "breakfast": Breakfast,
    "nyc": Nyc,
    "table": TableSource,
}
