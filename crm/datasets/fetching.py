"""`crm fetch-data`: which data sets a request means, and fetching them one after another."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pkgutil import resolve_name

from crm.datasets.store import Request
from crm.errors import CrmError, suggest
from crm.io.messages import Progress

# Each takes a `Request` and returns the lines of its summary. Only those that are used are imported.
FETCHERS = {
    "airline": "crm.datasets.flights.fetch:fetch_airline",
    "breakfast": "crm.datasets.breakfast.fetch:fetch_breakfast",
    "nyc": "crm.datasets.flights.fetch:fetch_nyc",
}


def fetch(
    names: Sequence[str], request: Request, showing_progress: Callable[[], AbstractContextManager[Progress]]
) -> Iterator[str]:
    """The lines of each data set's summary, once its display of progress has ended."""
    is_plain = request.location is None and request.year is None
    default = ["airline", "breakfast"] if is_plain else ["airline"]
    names = list(dict.fromkeys(names or default))
    for name in names:
        if name not in FETCHERS:
            raise CrmError(f"There is no data set {name!r}. {suggest(name, FETCHERS)}")
    if request.location is not None and len(names) > 1:
        raise CrmError("--from holds one data set. Fetch each with a command of its own.")
    if request.year is not None and "airline" not in names:
        raise CrmError("--year applies to airline only.")
    for name in names:
        with showing_progress() as progress:
            summary = resolve_name(FETCHERS[name])(replace(request, progress=progress))
        yield from summary
