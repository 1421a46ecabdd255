"""Which columns could play each role, judged by a sample of their values, with their names as hints.

Each method gives the columns that are left standing. More than one is a doubt, for the user to settle. The numbers here
are round ones; not tuned.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from gicf_core.text.prose import is_prose, word_count
from gicf_jobs.sources.detection import names as hints
from gicf_jobs.sources.detection.dates import is_relative, parse_date
from gicf_jobs.sources.detection.names import best_tier, fold, listed, mentions
from gicf_jobs.sources.detection.ratings import PLACEHOLDERS, parse_rating

SAMPLED_ROWS = 1_000
PARSED_VALUES = 30
"""Parsing is slow, so only this many of a column's values are tried as ratings or dates."""
MOST = 0.75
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
_RECORDS = re.compile(r"""\[?\s*\{\s*["'][^"']+["']\s*:|\[\(?["'].*["'], ?["']""")
_Candidate = TypeVar("_Candidate")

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
        self.records = [name for name in names if self.mostly(name, _RECORDS.match)]
        """The columns whose cells hold whole records or lists of texts, as JSON or as Python prints them."""
        # A page that was saved several times is prose as much as one copy is.
        distinct_rows = dict.fromkeys(zip(*sample.values(), strict=False))
        unrepeated = dict(zip(sample, map(_filled_cells, zip(*distinct_rows, strict=True)), strict=False))
        self.prose = [name for name in names if is_prose(unrepeated.get(name, [])) and not self.mostly(name, _is_coded)]

    def mostly(self, name: str, holds: Callable[[str], object], share: float = MOST) -> bool:
        """Whether the test holds for at least this share of the column's first values; False if it has none."""
        values = self.values[name][:PARSED_VALUES]
        return bool(values) and sum(bool(holds(value)) for value in values) >= share * len(values)

    def texts(self) -> list[tuple[str, ...]]:
        """List the candidates for the text. Pros and cons, or a survey's answers, are one candidate of several."""
        worded = [name for name in self.filled if self._could_be_text(name)]
        by_reviewer = [name for name in worded if not mentions(name, hints.ASIDE_WORDS)]
        prose = [name for name in by_reviewer if name in self.prose]
        usually_named = prefer(best_tier(worded, hints.TEXT), lambda name: name in self.prose)

        answers = [name for name in prose if not self.mostly(name, lambda cell: cell.endswith("?"))]
        parts = [name for name in answers if "?" in name or mentions(name, hints.PART_WORDS)]
        parts += [name for name in by_reviewer if name not in parts and mentions(name, hints.SIDE_WORDS)]
        # A short "Comments" beside pros and cons is one more part.
        has_whole_text = best_tier(worded, hints.TEXT[:2]) or self._words(usually_named) >= self._words(parts)
        if len(parts) > 1 and prose and not has_whole_text:
            verdicts = [name for name in answers if mentions(name, hints.VERDICT_WORDS)]
            return [tuple(name for name in worded if name in [*parts, *verdicts, *usually_named])]
        if usually_named:
            return [(name,) for name in usually_named]

        hinted = [name for name in prose if mentions(name, hints.TEXT_WORDS)]
        prefixed = [name for name in by_reviewer if fold(name).startswith("reviewtext")]
        found = hinted or prose or prefixed or best_tier(self.names, hints.TEXT)
        if len(self.names) == 1 and not (hinted or parts or best_tier(found, hints.TEXT)):
            return []  # The lone name may be the first review of a file without a header.
        words = {name: self._words([name]) for name in found}
        return [(name,) for name in found if words[name] * DOMINANT >= max(words.values())]

    def _words(self, names: Sequence[str]) -> int:
        return sum(word_count(self.values[name]) for name in names)

    def _could_be_text(self, name: str) -> bool:
        """Whether the column holds words that are neither a category nor a rating, or cannot be seen."""
        values = self.values[name]
        if not values:
            return True
        has_few_values = len(values) >= CATEGORY_ROWS and len(set(values)) <= MOST_CATEGORIES
        is_category = has_few_values and word_count(values) < CATEGORY_WORDS * len(values)
        has_words = word_count(values[:WORD_SEARCH_VALUES]) > 0
        return has_words and not is_category and not self.mostly(name, states_scale) and name not in self.records

    def unscored(self, texts: Sequence[str]) -> list[str]:
        """List the columns beside `texts` that hold or are named as text, so that the user can be told of them."""
        others = [name for name in self.filled if name not in [*texts, *self.records]]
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
            if not is_mere_number and not mentions(name, hints.OTHER_DATE_WORDS) and self.mostly(name, is_date):
                dated.append(name)
        for words in hints.DATE_PREFERENCES:
            dated = [name for name in dated if mentions(name, words)] or dated
        return dated

    def has_time_column(self, date: str | None) -> bool:
        """Whether a column other than the `date` gives every review's time of day, alone or after a date."""
        others = [name for name in self.names if name != date]
        return any(self._holds_times(name) for name in others if not mentions(name, hints.OTHER_TIME_WORDS))

    def _holds_times(self, name: str) -> bool:
        """Whether every sampled row has a time of day in this column, and those vary as people's do."""
        values = self.values[name]
        if len(values) < len(self.sample.get(name, ())):
            return False
        if self.mostly(name, _TIME_OF_DAY.fullmatch):
            return len(set(values)) > 1
        times = [_TIME_OF_DAY.search(value[:LONGEST_DATE_CHARS]) for value in values[:PARSED_VALUES]]
        different = {time[0] for time in times if time}
        return all(times) and len(different) > ZONE_MIDNIGHTS and self.mostly(name, is_date)

    def ids(self, texts: Sequence[str]) -> list[str]:
        """List the candidates for the id, by name: a customer's id is unique in a sample too, but not for ever."""
        hinted = [name for name in self.names if self.values[name] and mentions(name, hints.ID_WORDS)]
        unique = [name for name in hinted if len(set(self.values[name])) == self._count_reviews(name, texts)]
        return best_tier(self.names, hints.ID) or unique

    def _count_reviews(self, id_column: str, texts: Sequence[str]) -> int:
        """Count the sampled rows that have an id. One that comes again with its text was only exported twice."""
        ids = self.sample.get(id_column, ())
        rows = zip(ids, *(self.sample.get(name, range(len(ids))) for name in texts), strict=False)
        return len({row for row in rows if _filled_cells(row[:1])})

    def doubt_about_id(self, name: str, texts: Sequence[str], versioned: bool) -> str | None:
        """Say why the column may not identify a review; None if nothing is against it. Versions may share an id."""
        values = self.values[name]
        different = len(set(values))
        reviews = self._count_reviews(name, texts)
        if len(values) > 3 and different <= reviews / 2 and not versioned:
            return f"'{name}' repeats like a product's id"
        # Each sheet or file may count from 1. A number that comes again with its own text is an id, exported twice.
        restarts = different < reviews and not versioned
        if _counts_rows(values) and (different == len(values) or restarts):
            return f"'{name}' looks like a row number"
        return None


def _counts_rows(values: Sequence[str]) -> bool:
    """Whether the values are all the numbers from 0 or 1 up to their highest."""
    if not values or not all(value.isdecimal() and len(value) <= ROW_NUMBER_DIGITS for value in values):
        return False
    numbers = set(map(int, values))
    return min(numbers) <= 1 and max(numbers) - min(numbers) + 1 == len(numbers)


def prefer(candidates: list[_Candidate], is_better: Callable[[_Candidate], bool]) -> list[_Candidate]:
    """Return the candidates that are better, or all of them if none is."""
    return [each for each in candidates if is_better(each)] or candidates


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


def is_date(cell: str) -> bool:
    """Whether the cell can be read as a date, in either order of day and month."""
    if len(cell) >= LONGEST_DATE_CHARS or not any(character.isdigit() for character in cell):
        return False
    readings = parse_date(cell)
    return readings is not None and bool(readings.day_first or readings.month_first)


def _is_coded(cell: str) -> bool:
    """Whether the cell's words only spell out a rating, a date or a record."""
    return states_scale(cell) or is_relative(cell) or is_date(cell) or bool(_RECORDS.match(cell))
