"""How people write times: a text taken apart into its date, its time of day and its zone."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from crm.core.durations import DAY, HOUR, SECOND

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH = f"({'|'.join(MONTHS)})[a-z]*"
MONTH_NAME = (  # and no other word that starts like one
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    "|nov(ember)?|dec(ember)?)"
)
SHORT_MONTH = re.compile(rf"(?i){MONTH_NAME}\.?[-/ ']{{0,2}}\d\d|\d\d?[-/ ]{MONTH_NAME}")  # Jan-15
WEEK = (
    re.compile(r"(?i)(?P<year>\d{4})[-/_ ]?(?:w|wk|week|kw) ?(?P<week>\d\d?)(?:-?(?P<day>[1-7]))?"),
    re.compile(r"(?i)(?:w|wk|week|kw) ?(?P<week>\d\d?)[-/_, ]+(?P<year>\d{4})"),
)
DATE = re.compile(
    rf"(?i)\d{{4}}[./-]\d\d?[./-]\d|^\d{{4}}-\d\d$|^\d{{8}}[T ]\d\d|^\d\d?[./-]\d\d?[./-]\d{{4}}\b"
    rf"|^\d\d?[./-]\d\d[./-]\d\d\b|^\d\d?/\d\d?/\d\d\b|\b{MONTH}\W+(\d\d?\w*\W.*)?\d{{4}}|\d\W?{MONTH}\W?\d\d"
    rf"|^\d{{4}}\W?({MONTH}|M\d\d?|Q[1-4])$|^Q[1-4]\W\d{{4}}$"
)
NUMERIC_DATE = re.compile(
    r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)"
)  # the year comes last

_HALF = r"(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?"
_OFFSET = r"(?:UTC|GMT)? ?(?P<offset>[+-]\d\d?(?::?\d\d)?)(?![\d./-])(?: ?\(.*\)| ?\[.*\]| [A-Z]{2,5}\b)?"
_ZONE = rf"(?: ?{_OFFSET}| ?\(?(?!(?i:{MONTH}))(?P<name>[Zz]|utc|[A-Z]{{2,5}})\b\)?)?"
_WITH_COLON = re.compile(rf"(?<![\d+])\d\d?:\d\d(?:[:.]\d\d(?:[.,:]\d+)?)?{_HALF}{_ZONE}")
_CLOCK = (
    rf"(?P<hour>\d\d?)(?:[:.h]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d)(?:[.,:](?P<fraction>\d+))?)?)?h?"
    rf"{_HALF}{_ZONE}"
)
_ONLY_CLOCK, _LAST_CLOCK = re.compile(_CLOCK), re.compile(rf"(?<=[T _-]){_CLOCK}$")
_PERIOD = re.compile(
    rf"(?i)(?P<year>\d{{4}})\W?((?P<name>{MONTH})|M(?P<number>\d\d?)(D(?P<day>\d\d))?"
    r"|Q(?P<quarter>[1-4])|[SH](?P<half>[12]))"
)
_FISCAL_YEAR = re.compile(r"(?i)(?:FY ?)?(?P<first>(?:1[5-9]|2[01])\d\d) ?[-–/] ?(?P<second>\d\d|\d{4})")
_RANGE = re.compile(r"(.+)(?: - | to |–|(?<=[\dZ])/(?=\d{4}-))(.+)")
_TIGHT_RANGE = re.compile(r"((?:.*[T ])?(\d\d?):(\d\d)(?::\d\d)?)-(\d\d?):(\d\d)(?::\d\d)?")


class TimeOfDay(NamedTuple):
    micros: int  # since midnight
    zone: str  # an offset such as +0200, a name, or nothing


def split_time(text: str) -> tuple[str, str]:
    """The date, and the time of day with any zone.

    >>> split_time("25.10.2024 18.00.00"), split_time("Fri Oct 25 2:00 CEST 2024"), split_time("25 Oct 24")
    (('25.10.2024', '18.00.00'), ('Fri Oct 25 2024', '2:00 CEST'), ('25 Oct 24', ''))
    """
    if not (clock := _WITH_COLON.search(text)):
        clock = _LAST_CLOCK.search(text)
        before = text[: clock.start() - 1] if clock else ""
        if not clock or not (re.fullmatch(r"\d{8}", before) or _is_whole_date(before)):
            return text, ""
    before = text[: clock.start()].removesuffix("T").removesuffix(" at ").rstrip(" ,:_-")
    return f"{before} {text[clock.end() :].strip(' ,-')}".strip(), clock[0]


def is_date(text: str) -> bool:
    """Whether `text` names a day or a longer period, other than by a bare number."""
    spelled = SHORT_MONTH.fullmatch(text) or any(week.fullmatch(text) for week in WEEK)
    return bool(spelled or fiscal_year(text) or DATE.search(first_day(text)))


def fiscal_year(text: str) -> int | None:
    """The first of two calendar years in a row, if `text` can name those.

    >>> [fiscal_year(text) for text in ("1999-00", "FY 2012/13", "2003-2004", "2003-05")]
    [1999, 2012, 2003, None]
    """
    found = _FISCAL_YEAR.fullmatch(text)
    if found and str(int(found["first"]) + 1).endswith(found["second"]):
        return int(found["first"])
    return None


def _is_whole_date(text: str) -> bool:
    return bool(
        NUMERIC_DATE.search(text) or (DATE.search(text) and len(re.findall(r"\d+|[^\W\d]+", text)) > 2)
    )


def first_day(text: str) -> str:
    """A month, a quarter or half a year as its first day. Any other text stays as it is.

    >>> [first_day(text) for text in ("2024 Mar", "2024M03", "2024-Q2", "Q2 2024", "25 Oct 24")]
    ['2024-03-01', '2024-03-01', '2024-04-01', '2024-04-01', '25 Oct 24']
    """
    if not (found := _PERIOD.fullmatch(re.sub(r"(?i)^(Q\d)\W(\d{4})$", r"\2\1", text))):
        return text
    if found["name"]:
        month = MONTHS.index(found["name"][:3].lower()) + 1
    elif found["half"]:
        month = 6 * int(found["half"]) - 5
    else:
        month = int(found["number"] or 3 * int(found["quarter"]) - 2)
    return f"{found['year']}-{month:02}-{found['day'] or '01'}"


def parse_clock(text: str) -> TimeOfDay | None:
    """A time of day, or None if it is none. `24:00` is the day's end.

    >>> [parse_clock(text).micros / HOUR for text in ("18.30", "6:30 pm", "1830", "18", "24:00")]
    [18.5, 18.5, 18.5, 18.0, 24.0]
    """
    if not (found := _ONLY_CLOCK.fullmatch(text)):
        return None
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] in "Pp" else 0)
    micros = hour * HOUR + (60 * minute + second) * SECOND + int((found["fraction"] or "").ljust(6, "0")[:6])
    valid = minute < 60 and second <= 60 and micros <= DAY
    return TimeOfDay(micros, found["offset"] or found["name"] or "") if valid else None


def range_start(text: str, tight: bool) -> str:
    """Where a range such as `00:00 - 01:00` starts. With `tight`, `00:00-01:00` is one too."""
    if tight and (found := _TIGHT_RANGE.fullmatch(text)):
        return found[1]
    if (found := _RANGE.fullmatch(text)) and (
        all(":" in end for end in found.groups())
        or all(_is_whole_date(end.strip()) for end in found.groups())
    ):
        return found[1].strip()
    return text


def are_tight_ranges(texts: Sequence[str]) -> bool:
    """Whether what looks like an offset, as in `02:00-03:00`, moves along with the time before it."""
    found = [match for text in texts if (match := _TIGHT_RANGE.fullmatch(text))]
    spans = {(60 * int(match[2]) + int(match[3]), 60 * int(match[4]) + int(match[5])) for match in found}
    return len(spans) > 1 and len({(end - start) % 1440 for start, end in spans}) == 1
