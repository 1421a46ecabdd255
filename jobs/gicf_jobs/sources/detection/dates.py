"""Dates as people write them, as microseconds since 1970 in UTC."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from dateutil import parser

from gicf_jobs.sources.detection.ratings import PLACEHOLDERS
from gicf_jobs.sources.settings import DateOrder


class DateReadings(NamedTuple):
    """A date read both ways, since only the whole column can show which is meant. Most read alike."""

    day_first: int | None
    month_first: int | None


class Clock(NamedTuple):
    """A way of counting time. The ranges do not overlap, so a number's size tells its unit."""

    low: int
    high: int
    nanoseconds_per_unit: int
    zero_us: int = 0
    """When its count starts, in microseconds since 1970."""


CLOCKS = (
    Clock(20_000, 80_000, 86_400 * 10**9, -25_569 * 86_400 * 10**6),  # a spreadsheet's days
    Clock(10**8, 10**10, 10**9),  # seconds
    Clock(10**11, 10**13, 10**6),  # milliseconds
    Clock(10**14, 10**16, 10**3),  # microseconds
    Clock(10**17, 9 * 10**18, 1),  # nanoseconds
)
COMPACT_DATES = range(1900_01_01, 2200_01_01)
YEARS = range(1900, 2200)
FIRST_SHORT_YEAR = 69
"""A year of two digits is from 1969 to 2068, as in POSIX."""
LONGEST_CELL_CHARS = 200
"""No more of a cell is read."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
# 5/3/2024 or 05.03.24: two numbers that are the day and the month in either order, and the year.
_DAY_AND_MONTH = re.compile(r"(?<![\w:./+-])(\d\d?)[./ -] ?(\d\d?)[./ ,-] ?(\d{4}|\d\d)(?![\d:])")
# The words before the date in "Reviewed in Spain on 5 March 2024" or "Posted 5 March 2024".
_LEAD_IN = re.compile(r"^[^\W\d][^\d]*(?: on| am| le| el|:) |^(?:reviewed|written|posted|published|updated) ", re.I)
# A word and a year, perhaps with a day: "5 de marzo de 2024", "March 5th, 2024" or "mars 2024".
_NAMED_MONTH = re.compile(r"(?:\b\d\d?\w{0,2}\.? (?:de |of )?)?[^\W\d]{3,}\.?,? (?:de |\d\d?\w{0,2},? )?\d{4}\b")
# A time of the 24-hour clock with no zone after it: "18:40", "18h40" or "18:40:05 Uhr".
_FINAL_TIME = re.compile(r"(?<=\s)([01]?\d|2[0-3])[:h]([0-5]\d)(?::([0-5]\d))?(?: uhr)?$", re.IGNORECASE)
_RELATIVE = re.compile(r"(?:edited )?(?:(?:\w+ ){1,3}ago|(?:vor|il y a|hace) \w+ \w+|yesterday|today|last \w+)", re.I)
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "id"]
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "JST": 9}


@lru_cache(maxsize=16_384)
def parse_date(written: str | None) -> DateReadings | None:
    """Read a cell as a date, both with the day first and with the month first.

    Return None if it is empty or a placeholder. A reading is None where the cell cannot be read in that way.
    """
    plain = unicodedata.normalize("NFKC", (written or "")[:LONGEST_CELL_CHARS]).strip()
    if plain.lower() in PLACEHOLDERS:
        return None
    if _NUMBER.fullmatch(plain):
        moment = _from_number(Decimal(plain.replace(",", ".")))
        return DateReadings(moment, moment)
    with suppress(ValueError):
        moment = _microseconds(datetime.fromisoformat(plain))
        return DateReadings(moment, moment)

    plain = _LEAD_IN.sub("", plain)
    numbers = _DAY_AND_MONTH.search(plain)
    if numbers:
        first = int(numbers[1])
        second = int(numbers[2])
        return DateReadings(_read_as(numbers, day=first, month=second), _read_as(numbers, day=second, month=first))
    moment = _from_english(plain)
    if moment is None:
        moment = _from_phrase(plain)
    return DateReadings(moment, moment)


def is_relative(written: str) -> bool:
    """Whether a cell is like `3 weeks ago`, which counts from the day of the export, and so cannot be read."""
    return _RELATIVE.fullmatch(written) is not None


def settle_order(only_day_first: int, only_month_first: int) -> DateOrder | None:
    """Return a column's order, given how many of its dates can be read only one way; None if both or neither occur."""
    if only_day_first and not only_month_first:
        return "day-first"
    if only_month_first and not only_day_first:
        return "month-first"
    return None


def _from_number(number: Decimal) -> int | None:
    """Read a number as a date such as 20240305, or else on the clock whose range holds it."""
    if int(number) in COMPACT_DATES:
        with suppress(ValueError):
            return _microseconds(datetime.fromisoformat(str(int(number))))
    for clock in CLOCKS:
        if clock.low <= number < clock.high:
            return int(number * clock.nanoseconds_per_unit / 1000) + clock.zero_us
    return None


def _read_as(numbers: re.Match[str], day: int, month: int) -> int | None:
    """Read the cell in which `_DAY_AND_MONTH` matched as this day and month, with its own year and time."""
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    year = numbers[3]
    if len(year) == 2:
        century = "19" if int(year) >= FIRST_SHORT_YEAR else "20"
        year = century + year
    before = numbers.string[: numbers.start()]
    after = numbers.string[numbers.end() :]
    return _from_english(f"{before}{year}-{month:02}-{day:02}{after}")


def _from_english(plain: str) -> int | None:
    """Read a date in any form that dateutil knows; None unless it states both a year and a month."""
    # dateutil reads GMT+2 in the POSIX way, as two hours behind, and cannot read a zone's name in brackets.
    plain = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$", "", plain)
    # It fills gaps from the default. The year 4 is then out of range, and a missing month follows the default's.
    with suppress(ValueError, OverflowError, ArithmeticError):
        moment = parser.parse(plain, default=datetime(4, 1, 1), tzinfos=_zone_offset)
        states_month = moment.month != 1 or parser.parse(plain, default=datetime(4, 3, 1), ignoretz=True).month == 1
        if states_month:
            return _microseconds(moment)
    return None


def _from_phrase(plain: str) -> int | None:
    """Read the one date in a phrase such as `Stayed in March 2024` or `3 déc. 2024 à 18:40`.

    Return None if it has a time of day in any other form, which would be lost.
    """
    time = _FINAL_TIME.search(plain)
    before_time = plain[: time.start()] if time else plain
    dates = _NAMED_MONTH.findall(before_time)
    if len(dates) != 1 or re.search(r"\d:\d", before_time):
        return None
    midnight = _in_any_language(dates[0])
    if midnight is None or time is None:
        return midnight
    hours, minutes, seconds = map(int, time.groups(default="0"))
    return midnight + timedelta(hours=hours, minutes=minutes, seconds=seconds) // timedelta(microseconds=1)


@lru_cache(maxsize=16_384)
def _in_any_language(date: str) -> int | None:
    """Read a date whose month is named in one of `_LANGUAGES`. Without a day, it is the month's first."""
    import dateparser  # Slow to load and to run, so it gets only what dateutil cannot read.

    wanted: Any = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"}
    moment = dateparser.parse(date, languages=_LANGUAGES, settings=wanted)
    return _microseconds(moment) if moment else None


def _zone_offset(name: str | None, offset: int | None) -> int:
    """Give dateutil a time zone's seconds ahead of UTC. Raise for an unknown name, which it would take for none."""
    if offset is not None:
        return offset
    if name is None:
        return 0
    if name not in _ZONE_HOURS:
        raise ValueError(f"unknown time zone {name}")
    return _ZONE_HOURS[name] * 3600


def _microseconds(moment: datetime) -> int | None:
    """Count the microseconds since 1970, taking a time without a zone as UTC; None if the year is implausible."""
    if moment.year not in YEARS:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
