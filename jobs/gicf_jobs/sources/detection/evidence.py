"""Which columns could play each role, judged by a sample of their values, with their names as hints.

Each method gives the columns that are left standing. More than one is a doubt, for the user to settle. The numbers here
are round ones; not tuned.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from gicf_core.text.prose import is_prose, word_count
from gicf_jobs.sources.detection import names as hints
from gicf_jobs.sources.detection.dates import is_relative, parse_date
from gicf_jobs.sources.detection.names import best_tier, fold, listed, mentions
from gicf_jobs.sources.detection.ratings import PLACEHOLDERS, parse_rating

SAMPLED_ROWS = 1_000
PARSED_VALUES = 30
"""Parsing is slow, so only this many of a column's values are tried as ratings or dates."""
MOST = 0.8
SOME = 0.2
DOMINANT = 3
"""A column with this many times the words of any other is the text."""
CATEGORY_ROWS = 50
MOST_CATEGORIES = 5
CATEGORY_WORDS = 3
"""That many rows with only that many different values, of fewer than this many words, are a category and no text."""
WORD_SEARCH_VALUES = 100
LONGEST_DATE_CHARS = 80
ROW_NUMBER_DIGITS = 9
ZONE_MIDNIGHTS = 2
"""A zone's midnight is one of this many times of day in UTC, by the season."""

_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?", re.IGNORECASE)
_RECORD_START = re.compile(r"""\[?\s*\{\s*["'][^"']+["']\s*:""")

Sample = Mapping[str, Sequence[str | None]]
"""By column: the same first rows, as text. A column whose values cannot be seen is left out."""


class Evidence:
    """A sample of a source's columns, and what it shows about the text, the date and the id.

    `rating_evidence` judges the rating.
    """

    def __init__(self, names: Sequence[str], sample: Sample) -> None:
        self.names = names
        self.sample = sample
        self.notes: list[str] = []
        self.values = {name: _filled_cells(sample.get(name, ())) for name in names}
        # A column whose values cannot be seen may well be filled.
        self.filled = [name for name in names if self.values[name] or not sample.get(name)]
        self.prose = [name for name in names if is_prose(self.values[name]) and not self.mostly(name, _is_coded)]

    def mostly(self, name: str, holds: Callable[[str], bool], share: float = MOST) -> bool:
        """Whether the test holds for at least this share of the column's first values; False if it has none."""
        values = self.values[name][:PARSED_VALUES]
        return bool(values) and sum(map(holds, values)) >= share * len(values)

    def texts(self) -> list[tuple[str, ...]]:
        """List the candidates for the text. Pros and cons, or a survey's answers, are one candidate of several."""
        worded = [name for name in self.filled if self._could_be_text(name)]
        usually_named = best_tier(worded, hints.TEXT)
        if usually_named:
            return [(name,) for name in prefer(usually_named, lambda name: name in self.prose)]

        by_reviewer = [name for name in worded if not mentions(name, hints.ASIDE_WORDS)]
        prose = [name for name in by_reviewer if name in self.prose]
        parts = [name for name in prose if "?" in name or mentions(name, hints.PART_WORDS)]
        if len(parts) > 1:
            return [tuple(name for name in prose if name in parts or mentions(name, hints.VERDICT_WORDS))]

        hinted = [name for name in prose if mentions(name, hints.TEXT_WORDS)]
        prefixed = [name for name in by_reviewer if fold(name).startswith("reviewtext")]
        found = hinted or prose or prefixed or best_tier(self.names, hints.TEXT)
        if len(self.names) == 1 and not (hinted or parts or best_tier(found, hints.TEXT)):
            return []  # The lone name may be the first review of a file without a header.
        words = {name: word_count(self.values[name]) for name in found}
        return [(name,) for name in found if words[name] * DOMINANT >= max(words.values())]

    def _could_be_text(self, name: str) -> bool:
        """Whether the column holds words that are neither a category nor a rating, or cannot be seen."""
        values = self.values[name]
        if not values:
            return True
        has_few_values = len(values) >= CATEGORY_ROWS and len(set(values)) <= MOST_CATEGORIES
        is_category = has_few_values and word_count(values) < CATEGORY_WORDS * len(values)
        has_words = word_count(values[:WORD_SEARCH_VALUES]) > 0
        return has_words and not is_category and not self.mostly(name, states_scale)

    def record_columns(self) -> list[str]:
        """List the columns whose cells hold whole records, as JSON or as Python prints a dictionary."""
        return [name for name in self.names if self.mostly(name, _is_record)]

    def unscored(self, texts: Sequence[str]) -> list[str]:
        """List the columns beside `texts` that hold or are named as text, so that the user can be told of them."""
        others = [name for name in self.filled if name not in texts]
        return [name for name in others if name in self.prose or fold(name) in hints.OTHER_TEXT]

    def dates(self, taken: Sequence[str | None], updated: str | None) -> list[str]:
        """List the candidates for the review's date, among the columns that are not `taken` by another role."""
        others = [name for name in self.filled if name not in taken]
        absolute = [name for name in others if not self.mostly(name, is_relative)]
        found = best_tier(absolute, hints.DATE) or self._dates_by_content([name for name in others if name != updated])

        relative = [name for name in found or others if self.mostly(name, is_relative, SOME)]
        if relative:
            self.notes.append(f"Relative dates such as '3 weeks ago' are left empty: {listed(relative)}.")
        return found

    def _dates_by_content(self, names: Sequence[str]) -> list[str]:
        """List the columns that hold dates, apart from those of replies and edits; by preference, those named so."""
        dated = []
        for name in names:
            # A number is a time only under a name that says so.
            is_mere_number = not mentions(name, hints.DATE_WORDS) and self.mostly(name, is_rating)
            if not is_mere_number and not mentions(name, hints.OTHER_DATE_WORDS) and self.mostly(name, _is_date):
                dated.append(name)
        dated = prefer(dated, lambda name: mentions(name, hints.DATE_WORDS))
        return prefer(dated, lambda name: mentions(name, hints.REVIEW_DATE_WORDS))

    def has_time_column(self, date: str | None) -> bool:
        """Whether a column other than the `date` gives every review's time of day, alone or after a date."""
        others = [name for name in self.names if name != date]
        return any(self._holds_times(name) for name in others if not mentions(name, hints.OTHER_TIME_WORDS))

    def _holds_times(self, name: str) -> bool:
        """Whether every sampled row has a time of day in this column, and those vary as people's do."""
        values = self.values[name]
        if len(values) < len(self.sample.get(name, ())):
            return False
        if self.mostly(name, _is_time_of_day):
            return len(set(values)) > 1
        times = [_TIME_OF_DAY.search(value[:LONGEST_DATE_CHARS]) for value in values[:PARSED_VALUES]]
        different = {time[0] for time in times if time}
        return all(times) and len(different) > ZONE_MIDNIGHTS and self.mostly(name, _is_date)

    def ids(self) -> list[str]:
        """List the candidates for the id, by name: a customer's id is unique in a sample too, but not for ever."""
        unique = [name for name, values in self.values.items() if values and len(set(values)) == len(values)]
        return best_tier(self.names, hints.ID) or [name for name in unique if mentions(name, hints.ID_WORDS)]

    def doubt_about_id(self, name: str, versioned: bool) -> str | None:
        """Say why the column may not identify a review; None if nothing is against it. Versions may share an id."""
        values = self.values[name]
        if values and all(value.isdecimal() and len(value) <= ROW_NUMBER_DIGITS for value in values):
            numbers = sorted(map(int, values))
            first = numbers[0]
            if first <= 1 and numbers == list(range(first, first + len(numbers))):
                return f"'{name}' looks like a row number"
        mostly_repeats = len(values) > 3 and len(set(values)) <= len(values) / 2
        if mostly_repeats and not versioned:
            return f"'{name}' repeats like a product's id"
        return None


def prefer(names: list[str], is_better: Callable[[str], bool]) -> list[str]:
    """Return the names that are better, or all of them if none is."""
    return [name for name in names if is_better(name)] or names


def is_rating(cell: str) -> bool:
    """Whether the cell can be read as a rating, as any number can."""
    rating = parse_rating(cell)
    return rating is not None and rating.value is not None


def states_scale(cell: str) -> bool:
    """Whether the cell is a rating that says it is one, as `4 stars` does."""
    return is_rating(cell) and any(sign in cell.lower() for sign in ("star", "★", "⭐", "out of"))


def _filled_cells(cells: Sequence[str | None]) -> list[str]:
    """Trim the cells, and leave out the empty ones and placeholders such as N/A."""
    return [cell.strip() for cell in cells if cell and cell.strip().lower() not in PLACEHOLDERS]


def _is_date(cell: str) -> bool:
    if len(cell) >= LONGEST_DATE_CHARS or not any(character.isdigit() for character in cell):
        return False
    readings = parse_date(cell)
    return readings is not None and bool(readings.day_first or readings.month_first)


def _is_time_of_day(cell: str) -> bool:
    return _TIME_OF_DAY.fullmatch(cell) is not None


def _is_record(cell: str) -> bool:
    return _RECORD_START.match(cell) is not None


def _is_coded(cell: str) -> bool:
    """Whether the cell's words only spell out a rating, a date or a record."""
    return states_scale(cell) or is_relative(cell) or _is_date(cell) or _is_record(cell)
