"""Which columns name an *entity*: a customer, a device, or whatever else recurs and has a history."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.engine.blocks import OWN_SLOTS

NOUNS = (
    "account|acct|agent|borrower|buyer|card|client|courier|cust|customer|device|doctor|driver|employee|guest|"
    "host|household|item|machine|member|merchant|patient|payee|payer|player|policy|product|seller|sensor|shop|"
    "sku|store|student|subscriber|supplier|terminal|user|vehicle|vendor|zip|postcode"
)
ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?(id|uuid|key)|id[\W_]\w[^\W_]*|({NOUNS})[\W_]?(id|no|nr|num|number|code))|.*[a-z]I[dD]"
)
MEASURE_NAME = re.compile(  # of what is measured or counted about an id, once it is in snake case
    r"(.*_)?(since|until|per|same)_.*|(n|count|avg|mean|median|sum|total|min|max|distinct|has|is)_.+"
    r"|(seconds|minutes|hours|days|weeks|months|years)_.+|id_(age|count|days|freq|length|ratio|risk|score)"
)
NOUN_NAME = re.compile(rf"(?i){NOUNS}")
RECURRING = 0.1  # of a column's rows must have a value that an earlier row had
MANY = 100  # different whole numbers, from which on they can look like a numbering
UNEVEN = 0.15  # the largest gap between their distribution and an even one
MOST_ENTITIES = 6  # that are found; `entities` can list more


def recurs(present: NDArray[Any]) -> bool:
    """Whether enough of a column's values, which are not blank, are those of an earlier row."""
    return 1 < _distinct(present) <= (1 - RECURRING) * len(present)


def is_named_as_entity(name: str) -> bool:
    return _is_named_as_id(name) or bool(NOUN_NAME.fullmatch(name))


def is_named_as_measure(name: str) -> bool:
    """Whether a name speaks of a quantity, though it may end like that of an id.

    >>> [is_named_as_measure(name) for name in ("days_since_id", "OrdersPerUserId", "ID count", "day_id")]
    [True, True, True, False]
    """
    return bool(MEASURE_NAME.fullmatch(re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def _is_named_as_id(name: str) -> bool:
    return bool(ID_NAME.fullmatch(name)) and not is_named_as_measure(name)


def holds_ids(name: str, values: NDArray[Any]) -> bool:
    """Whether a column of numbers names things, by its name. A few such numbers may be fractions by mistake.

    >>> numbers = np.arange(100.0) % 30
    >>> [holds_ids(name, numbers) for name in ("PatientId", "card_no", "store", "paid", "items")]
    [True, True, True, False, False]
    """
    if not is_named_as_entity(name):
        return False
    present = _present(values)
    if not recurs(present) or np.mean(present != np.round(present)) > 0.01:
        return False
    return _is_named_as_id(name) or _distinct(present) > OWN_SLOTS


def find_entities(columns: Mapping[str, NDArray[Any]]) -> list[str]:
    """The features that have many recurring values, and are categories or look like a numbering."""
    sizes = {}
    for name, values in columns.items():
        present = _present(values)
        if values.dtype == object:
            is_entity = _distinct(present) > OWN_SLOTS or _is_named_as_id(name)
        else:
            is_entity = _is_numbering(present) and not is_named_as_measure(name)
        if is_entity and recurs(present):
            sizes[name] = values.dtype == object, _distinct(present)
    chosen = sorted(sizes, key=sizes.__getitem__, reverse=True)[:MOST_ENTITIES]
    return [name for name in columns if name in chosen]


def _is_numbering(present: NDArray[Any]) -> bool:
    """Ids spread evenly over their range, in no order. A quantity has a hump, and a clock a trend."""
    if (present != np.round(present)).any() or _distinct(present) < MANY:
        return False
    places = (present - present.min()) / np.ptp(present)
    is_even = abs(np.sort(places) - np.linspace(0, 1, len(places))).max() < UNEVEN
    return bool(is_even and np.median(abs(np.diff(places))) > UNEVEN)


def _present(values: NDArray[Any]) -> NDArray[Any]:
    is_there = np.not_equal(values, np.array(None)) if values.dtype == object else ~np.isnan(values)
    return np.asarray(values[is_there])


def _distinct(present: NDArray[Any]) -> int:
    return len(set(present) if present.dtype == object else np.unique(present))
