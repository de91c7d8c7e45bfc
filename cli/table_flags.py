"""The keys of `source: table` as flags."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from crm.errors import CrmError


def key_flag(text: str, metavar: str, panel: str = "The table") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel)


FORECASTS = "Forecasts"
Horizon = Annotated[
    str | None,
    key_flag(
        "How far beyond the last label to forecast: a number of steps, or a duration such as 28d.",
        "LENGTH",
        FORECASTS,
    ),
]
Quantiles = Annotated[
    list[str] | None,
    key_flag("The quantiles to forecast, in addition to the 90% interval.", "0.1,0.9", FORECASTS),
]

RISK = "Risk scores"
Reviews = Annotated[
    int | None,
    key_flag(
        "How many rows your team can review in a day. That many of each day's highest scores are marked.",
        "N",
        RISK,
    ),
]
Explain = Annotated[
    bool | None,
    typer.Option(
        "--explain/--no-explain",
        help="Whether each prediction comes with its main reasons.",
        rich_help_panel=RISK,
        show_default=False,
    ),
]

LISTS = ("features", "entities", "classes", "categories", "missing", "quantiles", "past")
FORMAT = "Where the file is ambiguous"
Decimal = Annotated[
    str | None, key_flag("The decimal mark in the file's numbers, which is . or ,", "MARK", FORMAT)
]
TimeFormat = Annotated[
    str | None,
    key_flag(
        "How the times are written: day-first, month-first, iso-weeks, sunday-weeks or a strptime"
        " pattern. For numbers: steps, s, ms, us, ns or excel.",
        "FORMAT",
        FORMAT,
    ),
]
Encoding = Annotated[str | None, key_flag("The file's text encoding, if it is not UTF-8.", "NAME", FORMAT)]
Sheet = Annotated[str | None, key_flag("The sheet to read, if the file is a workbook.", "NAME", FORMAT)]
Timezone = Annotated[
    str | None, key_flag("The time zone of the times that state none, such as Europe/Berlin.", "ZONE", FORMAT)
]
Wide = Annotated[
    bool | None,
    typer.Option(
        "--wide/--no-wide",
        help="Whether the table has a column for each time. --label is then your name for its values.",
        rich_help_panel=FORMAT,
        show_default=False,
    ),
]
HeaderFlag = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether the first row names the columns. If not, they are called 'column 1' and so on.",
        rich_help_panel=FORMAT,
        show_default=False,
    ),
]


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


@contextmanager
def flags_for_keys(keys: Iterable[str]) -> Iterator[None]:
    """Messages about a table name its config keys, and these ones are flags here."""
    try:
        yield
    except CrmError as error:
        named = re.compile(r"`({0})(?:: (\w+))?`|^data\.({0})\b".format("|".join(keys)), re.MULTILINE)
        text = named.sub(lambda match: _as_flag(match[1] or match[3], match[2]), str(error))
        raise CrmError(re.sub("^data: | A `path` in a config .*", "", text, flags=re.MULTILINE)) from error


def _as_flag(key: str, value: str | None) -> str:
    if value in ("true", "false"):
        return flag(key if value == "true" else f"no_{key}")
    return f"{flag(key)} {value}" if value else flag(key)


@contextmanager
def table_keys(context: typer.Context) -> Iterator[dict[str, Any]]:
    """The table's keys that the command was given as flags. Errors in the block name the flags."""
    from crm.tables.keys import TableKeys

    keys = {key: value for key, value in context.params.items() if key in TableKeys.model_fields}
    with flags_for_keys(keys):
        given = {key: value for key, value in keys.items() if value not in (None, (), [])}
        yield given | {key: _listed(given[key]) for key in LISTS if key in given}


def _listed(values: list[str]) -> list[str]:
    """One value is split at its commas. A flag that is repeated takes each value whole."""
    if len(values) > 1:
        return list(dict.fromkeys(values))
    return [part.strip() for part in values[0].split(",") if part.strip()]
