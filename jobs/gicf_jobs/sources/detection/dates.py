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
_DATE_IN_PHRASE = re.compile(
    r"(?:\b\d\d?\w{0,2}\.? (?:de |of )?)?[^\W\d]{3,}\.?,? (?:de |\d\d?\w{0,2},? )?\d{4}\b"  # 5 de marzo de 2024
    r"|\b\d\d?[-/ ][^\W\d]{3,}\.?[-/ ](?:\d{4}|\d\d(?=$|\D+\d\d?:))"  # 5-févr.-24
    r"|\d{4}[-./](?:0?[1-9]|1[0-2])[-./]\d\d?"
)
_EAST_ASIAN_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월](?: ?(\d\d?) ?[日일])?")
# 18:40, 18h40, 18.40 or 6 pm, and what follows, such as the seconds and the zone.
_TIME = re.compile(r"(\d\d?)(?:[:h](\d\d)|\.(\d\d)(?!\S)|(?= ?[ap]\.?m\b))(.*?)(?: uhr)?\s*$", re.IGNORECASE)
_RELATIVE = re.compile(r"(?:edited )?(?:(?:\w+ ){1,3}ago|(?:vor|il y a|hace) \w+ \w+|yesterday|today|last \w+)", re.I)
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "id"]
_LANGUAGES += ["cs", "da", "fi", "ro", "el", "uk"]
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

    plain = _EAST_ASIAN_DATE.sub(lambda date: f" {date[1]}-{date[2]}-{date[3] or 1} ", plain)
    numbers = _DAY_AND_MONTH.findall(plain)
    if len(numbers) == 1:
        first, second, year = numbers[0]
        rest = _DAY_AND_MONTH.sub(" ", plain)
        return DateReadings(_from_parts(first, second, year, rest), _from_parts(second, first, year, rest))
    moment = None if numbers else _from_english(plain) or _from_phrase(plain)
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


def _from_parts(day: str, month: str, year: str, rest: str) -> int | None:
    """Read this day at the time that the `rest` of its cell gives, in any language; at midnight if it gives none."""
    if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
        return None
    if len(year) == 2:
        year = ("19" if int(year) >= FIRST_SHORT_YEAR else "20") + year
    time = _TIME.search(rest)
    clock = f"{time[1]}:{time[2] or time[3] or '00'}{time[4]}" if time else ""
    afternoon = " pm" if time and re.search("下午|午後|오후", rest) else ""
    return _from_english(f"{year}-{month:0>2}-{day:0>2} {clock}{afternoon}")


def _from_english(plain: str) -> int | None:
    """Read a date in any form that dateutil knows; None unless it states both a year and a month."""
    # dateutil reads GMT+2 in the POSIX way, as two hours behind, and cannot read a zone's name after its offset.
    plain = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$|(?<=[+-]\d{4}) [A-Z]+$", "", plain)
    # It fills gaps from the default. The year 4 is then out of range, and a missing month follows the default's.
    with suppress(ValueError, OverflowError, ArithmeticError):
        moment = parser.parse(plain, default=datetime(4, 1, 1), tzinfos=_zone_offset)
        states_month = moment.month != 1 or parser.parse(plain, default=datetime(4, 3, 1), ignoretz=True).month == 1
        if states_month:
            return _microseconds(moment)
    return None


def _from_phrase(plain: str) -> int | None:
    """Read the one date in a phrase such as `Stayed in March 2024` or `3 déc. 2024 à 18:40`."""
    dates = _DATE_IN_PHRASE.findall(plain)
    if len(dates) != 1:
        return None
    midnight = _from_english(dates[0]) or _in_any_language(dates[0])
    if midnight is None:
        return None
    date = _EPOCH + timedelta(microseconds=midnight)
    return _from_parts(str(date.day), str(date.month), str(date.year), rest=plain.replace(dates[0], " "))


@lru_cache(maxsize=16_384)
def _in_any_language(date: str) -> int | None:
    """Read a date whose month is named in one of `_LANGUAGES`. Without a day, it is the month's first."""
    import dateparser  # Slow to load and to run, so it gets only what dateutil cannot read.

    wanted: Any = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"}
    moment = dateparser.parse(date, languages=_LANGUAGES, settings={**wanted, "DATE_ORDER": "DMY"})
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
