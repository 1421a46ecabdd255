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


class Readings(NamedTuple):
    """A date read both ways, since only the whole column can show which is meant. Most read alike."""

    day_first: int | None
    month_first: int | None


class Clock(NamedTuple):
    """A way of counting time. The ranges do not overlap, so a number's size tells its unit."""

    low: int
    high: int
    nanoseconds_per_unit: int
    zero_us: int = 0


CLOCKS = (
    Clock(20_000, 80_000, 86_400 * 10**9, -25_569 * 86_400 * 10**6),  # a spreadsheet's days
    Clock(10**8, 10**10, 10**9),
    Clock(10**11, 10**13, 10**6),
    Clock(10**14, 10**16, 10**3),
    Clock(10**17, 9 * 10**18, 1),
)
COMPACT_DATES = range(1900_01_01, 2200_01_01)
YEARS = range(1900, 2200)

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_DAY_AND_MONTH = re.compile(r"(?<![\w:./+-])(\d\d?)[./ -] ?(\d\d?)[./ ,-] ?(\d{4}|\d\d)(?![\d:])")
_LEAD_IN = re.compile(r"^[^\W\d][^\d]*(?: on| am| le| el|:) |^(?:reviewed|written|posted|published|updated) ", re.I)
_NAMED_MONTH = re.compile(r"(?:\b\d\d?\w{0,2}\.? (?:de |of )?)?[^\W\d]{3,}\.?,? (?:de |\d\d?\w{0,2},? )?\d{4}\b")
_RELATIVE = re.compile(r"(?:edited )?(?:(?:\w+ ){1,3}ago|(?:vor|il y a|hace) \w+ \w+|yesterday|today|last \w+)", re.I)
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "pl", "sv", "tr", "ru", "id"]
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"BST": 1, "CET": 1, "CEST": 2, "JST": 9}


@lru_cache(maxsize=16_384)
def parse_date(written: str | None) -> Readings | None:
    """None where no date is given; a reading is None where the date cannot be read that way."""
    plain = unicodedata.normalize("NFKC", (written or "")[:200]).strip()
    if plain.lower() in PLACEHOLDERS:
        return None
    if _NUMBER.fullmatch(plain):
        moment = _from_number(Decimal(plain.replace(",", ".")))
        return Readings(moment, moment)
    try:
        moment = _microseconds(datetime.fromisoformat(plain))
    except ValueError:
        plain = _LEAD_IN.sub("", plain)
        if match := _DAY_AND_MONTH.search(plain):
            return Readings(_reordered(match, 1, 2), _reordered(match, 2, 1))
        moment = _spelled_out(plain)
        if moment is None and len(found := _NAMED_MONTH.findall(plain)) == 1 and not re.search(r"\d:\d", plain):
            moment = _in_any_language(found[0])
    return Readings(moment, moment)


def is_relative(written: str) -> bool:
    """Such a date counts from the day of the export, which the file does not state."""
    return _RELATIVE.fullmatch(written) is not None


@lru_cache(maxsize=16_384)
def _in_any_language(date: str) -> int | None:
    import dateparser  # Slow to load and to run, so it gets only what dateutil cannot read.

    wanted: Any = {"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"}
    moment = dateparser.parse(date, languages=_LANGUAGES, settings=wanted)
    return _microseconds(moment) if moment else None


def settle_order(only_day_first: int, only_month_first: int) -> DateOrder | None:
    """The column's order, from the counts of dates that can be read one way only."""
    if bool(only_day_first) == bool(only_month_first):
        return None
    return "day-first" if only_day_first else "month-first"


def _from_number(number: Decimal) -> int | None:
    if int(number) in COMPACT_DATES:
        with suppress(ValueError):
            return _microseconds(datetime.fromisoformat(str(int(number))))
    for clock in CLOCKS:
        if clock.low <= number < clock.high:
            return int(number * clock.nanoseconds_per_unit / 1000) + clock.zero_us
    return None


def _reordered(match: re.Match[str], day_group: int, month_group: int) -> int | None:
    day, month = int(match[day_group]), int(match[month_group])
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    year = match[3] if len(match[3]) == 4 else ("20" if int(match[3]) < 69 else "19") + match[3]
    before, after = match.string[: match.start()], match.string[match.end() :]
    return _spelled_out(f"{before}{year}-{month:02}-{day:02}{after}")


def _spelled_out(plain: str) -> int | None:
    # dateutil fills gaps from the default: its year is out of range, and its month shows a lone year.
    with suppress(ValueError, OverflowError, ArithmeticError):
        # dateutil reads GMT+2 in the POSIX way, as two hours behind.
        plain = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([A-Za-z ]+\)$", "", plain)
        moment = parser.parse(plain, default=datetime(4, 1, 1), tzinfos=_zone_offset)
        if moment.month != 1 or parser.parse(plain, default=datetime(4, 3, 1), ignoretz=True).month == 1:
            return _microseconds(moment)
    return None


def _zone_offset(name: str | None, offset: int | None) -> int:
    if offset is not None or name is None:
        return offset or 0
    if name not in _ZONE_HOURS:
        raise ValueError(f"unknown time zone {name}")
    return _ZONE_HOURS[name] * 3600


def _microseconds(moment: datetime) -> int | None:
    if moment.year not in YEARS:
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
